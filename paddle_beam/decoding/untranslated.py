"""Keeps `paddle.jit.to_static` from rewriting code that already works in both of Paddle's modes."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import paddle

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def untranslated(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @paddle.jit.not_to_static  # This covers full_graph=True alone.
    @wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # With full_graph=False, Paddle simulates every Python frame, and crashes on ours.
        simulator = paddle.framework.core.set_eval_frame(None)
        try:
            return function(*args, **kwargs)
        finally:
            paddle.framework.core.set_eval_frame(simulator)

    return wrapper
