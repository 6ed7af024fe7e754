"""A step's arguments and results as plain arrays, for every kernel and oracle to share."""

from dataclasses import dataclass

import numpy as np

from tests import recorded


@dataclass
class Step:
    pre_ids: np.ndarray  # [rows]
    pre_scores: np.ndarray  # [rows]
    ids: np.ndarray | None  # [rows, width]
    scores: np.ndarray  # [rows, width]
    source_offsets: list[int]
    beam_size: int
    end_id: int
    is_accumulated: bool = True


@dataclass
class Selection:
    ids: np.ndarray
    scores: np.ndarray
    parents: np.ndarray
    child_offsets: list[int]


def assert_same_selection(got, expected, is_accumulated=True):
    np.testing.assert_array_equal(got.parents, expected.parents)
    np.testing.assert_array_equal(got.ids, expected.ids)
    assert list(got.child_offsets) == list(expected.child_offsets)
    assert got.scores.dtype == expected.scores.dtype
    np.testing.assert_allclose(
        got.scores, expected.scores, rtol=0, atol=0 if is_accumulated else 1e-6
    )


def recorded_steps():
    """Each step that fluid ran, with what it selected."""
    for case in recorded.all_steps():
        inputs, outputs = case["inputs"], case["outputs"]
        pre_ids = recorded.array(inputs["pre_ids"]).ravel()
        source_offsets, child_offsets = outputs["selected_ids"]["lod"]
        step = Step(
            pre_ids,
            recorded.array(inputs["pre_scores"]).ravel(),
            inputs["ids"] and recorded.array(inputs["ids"]).reshape(len(pre_ids), -1),
            recorded.array(inputs["scores"]).reshape(len(pre_ids), -1),
            source_offsets,
            **case["attrs"],
        )
        names = "selected_ids", "selected_scores", "parent_idx"
        arrays = (recorded.array(outputs[name]).ravel() for name in names)
        yield step, Selection(*arrays, child_offsets)
