import numpy as np
import paddle
import pytest

import paddle_beam
from tests.ops.runners import Data, as_array, run_static

START = Data(np.array([[0], [0]]), [[0, 1, 2], [0, 1, 2]])
FIRST = Data(np.array([[4], [5], [6], [1]]), [[0, 1, 2], [0, 3, 4]])
SECOND = Data(np.array([[7], [8]]), [[0, 3, 4], [0, 0, 2, 2, 2]])


def scores_for(ids, dtype="float32"):
    return Data(ids.values.astype(dtype) / 3)


@pytest.fixture(params=[list, as_array], ids=["lists", "arrays"])
def decode(request, run):
    def decode(ids, scores=None, beam_size=2):
        def function(*steps):
            histories = request.param(steps[: len(ids)]), request.param(steps[len(ids) :])
            return paddle_beam.beam_search_decode(*histories, beam_size, end_id=1)

        return run(function, *ids, *(scores or map(scores_for, ids)))

    return decode


@pytest.mark.parametrize("beam_size", [1, 3, 50])
def test_fewer_or_more_hypotheses_than_the_beam(decode, beam_size):
    ids, scores = decode([START, FIRST], beam_size=beam_size)
    assert ids.values.tolist() == [0, 6, 0, 5, 0, 4, 0, 1]
    assert ids.lod == scores.lod == [[0, 3, 4], [0, 2, 4, 6, 8]]


def test_each_source_is_traced_from_its_own_last_step_in_float64(decode):
    steps = [START, FIRST, SECOND]
    ids, scores = decode(steps, [scores_for(step, "float64") for step in steps])
    assert ids.values.tolist() == [0, 5, 8, 0, 5, 7, 0, 1]
    assert scores.values.tolist() == (ids.values / 3).tolist()


def test_the_start_alone(decode):
    assert decode([START])[0].lod == [[0, 1, 2], [0, 1, 2]]


def test_a_nan_score_sorts_last(decode):
    scores = [scores_for(START), Data(np.float32([[np.nan], [-np.inf], [np.nan], [0]]))]
    assert decode([START, FIRST], scores)[0].values.tolist() == [0, 5, 0, 4, 0, 6, 0, 1]


@pytest.mark.parametrize(
    ("ids", "scores", "message"),
    [
        ([START, FIRST], [scores_for(START)], "ids holds 2 steps and scores holds 1"),
        ([START], [scores_for(START)] * 2, "ids holds 1 steps and scores holds 2"),
        ([START, SECOND], None, r"ids\[1\] extends 4 prefixes; expected 2"),
        ([START, Data(FIRST.values)], None, r"ids\[1\] has no LoD"),
        ([START, Data(FIRST.values, [[0, 3, 4]])], None, r"ids\[1\] has a LoD of 1 levels"),
        ([START, FIRST, Data(SECOND.values, [[0, 4], SECOND.lod[1]])], None, r"ids\[2\] divides"),
        (
            [START, FIRST],
            [scores_for(START)] * 2,
            r"scores has shape \[2, 1\]; expected .*\[4, 1\]",
        ),
        ([START], [START], "scores is int64; expected float32 or float64"),
    ],
)
def test_a_broken_history_is_refused(decode, ids, scores, message):
    with pytest.raises(ValueError, match=message):
        decode(ids, scores)


def test_no_steps_are_refused(run):
    def function():
        arrays = [paddle.tensor.create_array(dtype) for dtype in ("int64", "float32")]
        return paddle_beam.beam_search_decode(*arrays, 2, 1)

    with pytest.raises(ValueError, match="ids holds 0 steps"):
        run(function)


def test_a_single_tensor_is_not_a_history():
    with pytest.raises(TypeError, match="expected two lists of steps, or two tensor arrays"):
        run_static(lambda ids: paddle_beam.beam_search_decode(ids, ids, 2, 1), START)
