"""Hands a Step to a C function that takes the StepCall of step_call.h."""

import ctypes

import numpy as np

from tests.kernels.library import pointer
from tests.steps import Selection


class StepCall(ctypes.Structure):
    _fields_ = [
        *[
            (name, ctypes.c_void_p)
            for name in ("pre_ids", "pre_scores", "ids", "scores", "offsets")
        ],
        *[(name, ctypes.c_int64) for name in ("sources", "rows", "width", "beam_size", "end_id")],
        *[(name, ctypes.c_int64) for name in ("is_accumulated", "is_float64")],
        *[(name, ctypes.c_void_p) for name in ("out_ids", "out_scores", "parents", "children")],
    ]


def call_step(function, step):
    """`function` gets a pointer to the call. The outputs have just the room that is promised."""
    rows, width = step.scores.shape
    offsets = np.array(step.source_offsets, "int64")
    capacity = sum(min(step.beam_size, int(n) * max(width, 1)) for n in np.diff(offsets))
    given = step.pre_ids, step.pre_scores, step.ids, step.scores, offsets
    inputs = [None if array is None else np.ascontiguousarray(array) for array in given]
    outputs = [np.full(capacity, -7, dtype) for dtype in ("int64", step.scores.dtype, "int64")]
    child_offsets = np.full(rows + 1, -7, "int64")
    call = StepCall(
        *map(pointer, inputs),
        *(len(offsets) - 1, rows, width, step.beam_size, step.end_id),
        *(step.is_accumulated, int(step.scores.dtype == np.float64)),
        *map(pointer, [*outputs, child_offsets]),
    )
    function(ctypes.byref(call))
    return Selection(*(array[: child_offsets[-1]] for array in outputs), child_offsets.tolist())
