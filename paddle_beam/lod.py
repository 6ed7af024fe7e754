"""Making, reading and setting LoD. Everything here takes it as offsets, as in `[[0, 2, 5]]`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import paddle
from numpy.typing import ArrayLike

from paddle_beam.native import call_operator, paddle2

Tensor = Any  # An eager tensor, or a variable of a static program.
Lod = Sequence[Sequence[int]]


def make_lod_tensor(values: ArrayLike, lod: Lod) -> Any:
    """Returns `values` with `lod`: a tensor in eager mode, and something to feed in static mode."""
    array = np.asarray(values)
    offsets = _checked_offsets(lod, rows=len(array) if array.ndim else 1)
    if paddle.in_dynamic_mode():
        tensor = paddle.to_tensor(array)
        return set_lod(tensor, offsets) if offsets else tensor
    if offsets and len(offsets[-1]) == 1:
        raise ValueError(
            f"lod is {offsets}, with a level of no sequences; expected at least one, since Paddle "
            "feeds no such LoD. Use set_lod inside the program instead"
        )
    feed = paddle2.new_feed() if paddle2.IS_INSTALLED else paddle.base.core.DenseTensor()
    feed.set(array, paddle.CPUPlace())
    feed.set_lod(offsets)
    return feed


def get_lod(tensor: Any) -> list[list[int]]:
    """The LoD of an eager tensor, a result fetched with `return_numpy=False`, or a predictor's
    output handle."""
    if isinstance(tensor, paddle.Tensor):
        return tensor.get_tensor().lod()
    if isinstance(tensor, paddle.pir.Value | paddle.static.Variable) or not hasattr(tensor, "lod"):
        raise TypeError(
            f"tensor is a {type(tensor).__name__}, which holds no LoD; expected an eager tensor, "
            "a result fetched with return_numpy=False, or a predictor's output handle"
        )
    return tensor.lod()


@paddle.jit.not_to_static
def set_lod(x: Tensor, lod: Lod | Tensor) -> Tensor:
    """A copy of `x` that has `lod`, eagerly or in a program. Gradients pass through.

    `lod` is a list of levels, each a list or a 1-D integer tensor; or a tensor whose LoD to take.
    """
    if not paddle.is_tensor(x):
        raise TypeError(f"x is a {type(x).__name__}; expected a Paddle tensor")
    if paddle.is_tensor(lod):
        return with_packed_lod(x, pack_lod(lod))
    levels = [_level_tensor(level, index) for index, level in enumerate(_levels(lod))]
    sizes = [paddle.shape(level)[:1].astype("int64") for level in levels]
    return with_packed_lod(x, paddle.concat([constant([len(levels)]), *sizes, *levels]))


def to_nested_lists(tensor: Any) -> list[Any]:
    """Splits what `get_lod` accepts by its LoD. For a decoded result, `[source][rank][token]`."""
    lod = get_lod(tensor)
    if not lod:
        raise ValueError("tensor has no LoD; expected one such as beam_search_decode returns")
    is_handle = hasattr(tensor, "copy_to_cpu")
    nested = (tensor.copy_to_cpu() if is_handle else np.array(tensor)).tolist()
    for level in reversed(_checked_offsets(lod, rows=len(nested))):
        nested = [nested[begin:end] for begin, end in pairwise(level)]
    return nested


def pack_lod(x: Tensor) -> Tensor:
    """The LoD of `x` as an ordinary tensor, which a loop variable can carry."""
    return call_operator("paddle_beam_pack_lod", without_gradient(x))[0]


def with_packed_lod(x: Tensor, packed: Tensor) -> Tensor:
    return call_operator("paddle_beam_with_lod", x, packed)[0]


def without_gradient(x: Tensor) -> Tensor:
    """Paddle asks for a gradient operator unless an input is cut off from training."""
    if paddle2.IS_INSTALLED and not paddle.in_dynamic_mode():
        return x  # There detach drops the LoD, so the outputs are cut off instead.
    return x if x.stop_gradient else x.detach()


def constant(values: Sequence[int]) -> Tensor:
    return paddle.assign(np.array(values, "int64"))


def _levels(lod: Any) -> Any:
    if not isinstance(lod, Sequence | np.ndarray):
        raise TypeError(f"lod is {lod!r}; expected a list of levels, such as [[0, 2, 5]]")
    return lod


def _level_tensor(level: Any, index: int) -> Tensor:
    if not paddle.is_tensor(level):
        return constant(_integers(level, index))
    if len(level.shape) != 1 or "int" not in level.dtype.name.lower():
        raise ValueError(
            f"lod[{index}] is a {level.dtype.name.lower()} tensor of shape {list(level.shape)}; "
            "expected integer offsets along one axis"
        )
    return level.astype("int64")


def _integers(level: Any, index: int) -> list[int]:
    offsets = np.asarray(level)
    if offsets.ndim != 1 or offsets.size == 0 or offsets.dtype.kind not in "iu":
        raise ValueError(
            f"lod[{index}] is {level!r}; expected a list of offsets, such as [0, 2, 5]"
        )
    return offsets.tolist()


def _checked_offsets(lod: Lod, rows: int) -> list[list[int]]:
    levels = [_integers(level, index) for index, level in enumerate(_levels(lod))]
    below = rows
    for index, level in reversed(list(enumerate(levels))):
        if level[0] != 0 or level[-1] != below or level != sorted(level):
            raise ValueError(
                f"lod[{index}] is {np.array(level)}; expected offsets (not lengths) that rise "
                f"from 0 to {below}"
            )
        below = len(level) - 1
    return levels
