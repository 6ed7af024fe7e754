"""How LoD travels.

Paddle 3's operators pass a tensor's own LoD on unevenly, and its loops drop it. So each variable
points at a `Lod`, a separate tensor of packed offsets. Layers that keep their input's LoD share
that object, which costs nothing when the program runs.
"""

from itertools import accumulate, chain, pairwise

import numpy as np
import paddle
from paddle.pir import Block, Value

from paddle_beam.fluid import _pir
from paddle_beam.fluid._state import state_of

# Their results can have the rows of their input, in another order.
_REORDERING = {f"pd_op.{name}" for name in ("flip", "gather", "gather_nd", "index_select", "roll")}


class Lod:
    """Packed offsets, as `paddle_beam.lod.pack_lod` gives them, and the declared `lod_level`."""

    def __init__(self, packed: Value | None = None, level: int = 0) -> None:
        self._packed = packed
        self.level = level

    @property
    def is_absent(self) -> bool:
        """True if it is certain, before the program runs, that there is no LoD."""
        return self._packed is None

    @property
    def packed(self) -> Value:
        return paddle.zeros([1], "int64") if self._packed is None else self._packed


class LodInLoop(Lod):
    """An outer variable's LoD as a loop's body sees it: the body may yet replace it."""

    def __init__(self, body: Block, level: int) -> None:
        super().__init__(None, level)
        self._body = body

    @property
    def is_absent(self) -> bool:
        return False

    @property
    def is_used(self) -> bool:
        return self._packed is not None

    @property
    def packed(self) -> Value:
        if self._packed is None:
            with _pir.building(self._body.front() if len(self._body) else self._body):
                self._packed = paddle.zeros([1], "int64")
            _pir.set_shape(self._packed, [-1])
        return self._packed

    def resolve(self, packed: Value) -> None:
        """Replace the stand-in, now that the whole body is known."""
        stand_in, self._packed = self.packed, packed
        stand_in.replace_all_uses_with(packed)
        _pir.producer(stand_in).erase()


def packed_offsets(lod: list[list[int]]) -> np.ndarray:
    return np.array([len(lod), *map(len, lod), *chain(*lod)], "int64")


def unpacked_offsets(packed: np.ndarray) -> list[list[int]]:
    levels, *numbers = packed.tolist()
    bounds = accumulate(numbers[:levels], initial=levels)
    return [numbers[start:end] for start, end in pairwise(bounds)]


def lod_of(x: Value) -> Lod:
    """The LoD that `x` has at this point of the program."""
    state = state_of()
    x = state.own(x)
    variable = x if hasattr(x, "_lod") else state.holders.get(x.hash())
    if variable is None or not variable.is_same(x):
        return _inherited_lod(x)
    lod = variable._lod or Lod()
    for frame in state.frames[state.depth_of(x) :]:
        if frame.is_loop:
            read = (variable, LodInLoop(frame.block, lod.level))
            _, lod = frame.lod_reads.setdefault(id(variable), read)
    return lod


def _inherited_lod(x: Value) -> Lod:
    """A result of `paddle.*` has the LoD of its first operand, if it has that operand's rows."""
    holders = state_of().holders
    while (op := _pir.producer(x)) and op.num_operands() and op.name() not in _REORDERING:
        source = op.operand_source(0)
        if op.name() == "pd_op.embedding" or _has_rows_of(x, source):
            holder = holders.get(source.hash())
            if holder is not None and holder.is_same(source):
                return lod_of(holder)
            x = source
        else:
            break
    return Lod()


def _has_rows_of(result: Value, source: Value) -> bool:
    if not _pir.exists(source):
        return False
    if result.is_combine() or source.is_combine():
        return True
    dense = result.is_dense_tensor_type() and source.is_dense_tensor_type()
    return dense and result.shape[:1] == source.shape[:1]
