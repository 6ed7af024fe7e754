import numpy as np
import paddle
import pytest

import paddle_beam
from tests.ops.runners import Data, run_static

LOD = [[0, 2, 2, 3], [0, 1, 1, 4]]
VALUES = np.arange(4)


def test_a_lod_tensor_unpacks_into_nested_lists():
    tensor = paddle_beam.make_lod_tensor(VALUES, LOD)
    assert paddle_beam.get_lod(tensor) == LOD
    assert paddle_beam.to_nested_lists(tensor) == [[[0], []], [], [[1, 2, 3]]]


def test_set_lod_takes_lists_tensors_or_another_tensors_lod(run):
    def function(x, donor, level):
        lods = LOD, [LOD[0], level], donor, []
        return [x, *(paddle_beam.set_lod(x, lod) for lod in lods)]

    got = run(function, Data(VALUES, [[0, 4]]), Data(VALUES, LOD), Data(np.int32(LOD[1])))
    assert [result.lod for result in got] == [[[0, 4]], LOD, LOD, LOD, []]
    assert all(result.values.tolist() == [0, 1, 2, 3] for result in got)


def test_gradients_pass_through_set_lod():
    x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    (paddle_beam.set_lod(x, [[0, 2]]) ** 2).sum().backward()
    assert x.grad.tolist() == [2, 4]


def test_gradients_pass_through_set_lod_in_a_program():
    def function(x):
        x.stop_gradient = False
        return paddle.static.gradients((paddle_beam.set_lod(x, [[0, 2]]) ** 2).sum(), x)

    assert run_static(function, Data(np.float32([1, 2])))[0].values.tolist() == [2, 4]


def test_the_lod_of_a_trainable_tensor_is_read(run):
    def function(x, donor):
        donor.stop_gradient = False
        return [paddle_beam.set_lod(x, donor)]

    assert run(function, Data(VALUES), Data(np.float32(VALUES), LOD))[0].lod == LOD


BAD_LODS = [
    [[2, 2]],
    [[0, 3]],
    [[0, 3, 2, 4]],
    [[0, -1, 4]],
    [[0, 3], [0, 4]],
    [0, 4],
    [[]],
    [[0.0, 4.0]],
]


@pytest.mark.parametrize("lod", BAD_LODS, ids=str)
def test_a_lod_that_does_not_fit_is_refused(run, lod):
    with pytest.raises(ValueError, match=r"lod\[0\] is .*; expected"):
        paddle_beam.make_lod_tensor(VALUES, lod)
    with pytest.raises(ValueError, match="expected (a list of )?offsets"):
        run(lambda x: [paddle_beam.set_lod(x, lod)], Data(VALUES))


def test_a_lod_that_was_lost_is_explained():
    with pytest.raises(TypeError, match="return_numpy=False"):
        paddle_beam.to_nested_lists(VALUES)
    with pytest.raises(ValueError, match="has no LoD"):
        paddle_beam.to_nested_lists(paddle.to_tensor(VALUES))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_start_beams(run, count):
    def function(x):
        return [
            *paddle_beam.start_beams(paddle.shape(x)[0], 2**53 - 1),
            *paddle_beam.start_beams(count, 7, "float64"),
        ]

    ids, scores, fixed_ids, fixed_scores = got = run(
        function, Data(np.zeros((count, 2), "float32"))
    )
    assert all(result.lod == [list(range(count + 1))] * 2 for result in got)
    assert (
        ids.values.tolist() == [[2**53 - 1]] * count and fixed_ids.values.tolist() == [[7]] * count
    )
    assert scores.values.tolist() == fixed_scores.values.tolist() == [[0]] * count
    assert (scores.values.dtype, fixed_scores.values.dtype) == ("float32", "float64")


def test_start_beams_refuses_a_batch_in_place_of_its_size(run):
    with pytest.raises(ValueError, match=r"batch_size is .* expected one integer"):
        run(lambda x: paddle_beam.start_beams(x, 0), Data(VALUES))
