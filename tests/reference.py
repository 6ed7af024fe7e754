"""The rules of beam_search, written to be read: sort everything, then take the top."""

import ctypes
import ctypes.util
from itertools import pairwise

import numpy as np

from tests.steps import Selection

_libm = ctypes.CDLL(ctypes.util.find_library("m"))
_libm.logf.argtypes, _libm.logf.restype = [ctypes.c_float], ctypes.c_float
_libm.log.argtypes, _libm.log.restype = [ctypes.c_double], ctypes.c_double


def libm_log(values):
    """NumPy's own logarithm differs from fluid's in the last bit, which decides ties."""
    log = _libm.logf if values.dtype == np.float32 else _libm.log
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([log(value) for value in distinct.tolist()], values.dtype)[places.ravel()]


def beam_search(step, log=libm_log):
    ids, scores, parents = [], [], []
    for first_row, end_row in pairwise(step.source_offsets):
        if first_row == end_row:
            continue
        offers = [_candidates(step, row, log) for row in range(first_row, end_row)]
        row, token, score = (np.concatenate(field) for field in zip(*offers, strict=True))
        kept = _keep(row, score, step.beam_size)
        if np.all(step.pre_ids[row[kept]] == step.end_id):
            continue
        for index in sorted(kept, key=lambda index: row[index]):
            ids.append(token[index])
            scores.append(score[index])
            parents.append(row[index])
    child_offsets = np.searchsorted(parents, np.arange(len(step.pre_ids) + 1)).tolist()
    return Selection(
        np.array(ids, "int64"),
        np.array(scores, step.scores.dtype),
        np.array(parents, "int64"),
        child_offsets,
    )


def _candidates(step, row, log):
    if step.pre_ids[row] == step.end_id:
        return [row], [step.end_id], step.pre_scores[row : row + 1]
    scores = step.scores[row]
    if not step.is_accumulated:
        with np.errstate(all="ignore"):
            scores = step.pre_scores[row] + log(scores)
    ids = np.arange(len(scores)) if step.ids is None else step.ids[row]
    return np.full(len(scores), row), ids, scores


def _keep(row, score, beam_size):
    """Indices into candidates that are in row-major order, best first."""
    # Higher score (NaN sorts last), then later row; a stable sort leaves the earlier column first.
    kept = np.lexsort((-row, -score))[:beam_size].tolist()
    if len(kept) == beam_size:
        last = kept[-1]
        ties = np.isnan(score) if np.isnan(score[last]) else score == score[last]
        last_tie = np.flatnonzero(ties & (row == row[last]))[-1]
        if last_tie > max(kept):
            kept[-1] = last_tie
    return kept
