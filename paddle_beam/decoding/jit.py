"""Has `paddle.jit.to_static` rewrite the user's functions, but not ours, which need no help."""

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


def translated(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Under `to_static`, lets a function that we call use Python's `if` and `while` on tensors."""
    if paddle.base.dygraph.base.in_to_static_mode():
        return paddle.jit.dy2static.Call(function)
    return function
