"""Tensors with LoD, to feed to a program."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from paddle_beam.fluid.core import LoDTensor

__all__ = ["create_lod_tensor", "create_random_int_lodtensor"]


def create_lod_tensor(data: Any, recursive_seq_lens: Sequence[Sequence[int]], place: Any) -> Any:
    """A `LoDTensor` of an array, of another tensor, or of a list of sequences."""
    lengths = [[int(length) for length in level] for level in recursive_seq_lens]
    if isinstance(data, list):
        found = [[len(sequence) for sequence in data]]
        if found != lengths:
            raise ValueError(f"recursive_seq_lens is {lengths}, but data has the lengths {found}")
        data = np.array([item for sequence in data for item in sequence])[..., None]
    elif not isinstance(data, np.ndarray | LoDTensor):
        raise TypeError(f"data must be an array, a list or a LoDTensor, got {type(data).__name__}")
    if any(length < 0 for level in lengths for length in level):
        raise ValueError(f"recursive_seq_lens must hold no negative length, got {lengths}")
    array = np.asarray(data)
    totals = [*(len(level) for level in lengths[1:]), len(array)]
    for index, (level, total) in enumerate(zip(lengths, totals, strict=False)):
        if sum(level) != total:
            raise ValueError(
                f"level {index} of recursive_seq_lens adds up to {sum(level)}, expected {total}"
            )
    tensor = LoDTensor()
    tensor.set(array, place)
    tensor.set_recursive_sequence_lengths(lengths)
    return tensor


def create_random_int_lodtensor(
    recursive_seq_lens: Sequence[Sequence[int]],
    base_shape: Sequence[int],
    place: Any,
    low: int,
    high: int,
) -> Any:
    """Random int64 values from `low` to `high`, both included."""
    shape = [sum(recursive_seq_lens[-1]), *base_shape]
    return create_lod_tensor(
        np.random.randint(low, high + 1, shape, "int64"), recursive_seq_lens, place
    )
