"""What the executor refuses, and what it does that no recording can show."""

import gc
import json
import pickle

import numpy as np
import pytest

from paddle_beam import fluid
from paddle_beam.fluid import layers as L
from tests.fluid.building import PLACE, number, repeat, run, started

pytestmark = pytest.mark.timeout(120)

X = np.ones([2, 3], "float32")


def with_lod(lod):
    tensor = fluid.LoDTensor()
    tensor.set(np.ones([lod[-1][-1], 3], "float32"), PLACE)
    tensor.set_lod(lod)
    tensor.set(X, PLACE)
    return tensor


@pytest.mark.parametrize(
    ("feed", "words"),
    [
        ({}, r"needs \['x'\] in its feed"),
        ({"x": X.astype("float64")}, "'x' is declared as float32, but is fed float64"),
        ({"x": X.T}, r"'x' is declared with the shape \[-1, 3\], but is fed \[3, 2\]"),
        ({"x": with_lod([[0, 5]])}, "the LoD of 'x', .*, does not fit"),
        ({"x": fluid.LoDTensor()}, "'x' is fed a LoDTensor that was never set"),
    ],
)
def test_a_bad_feed_is_named(feed, words):
    with pytest.raises(ValueError, match=words):
        run(L.tanh(fluid.data("x", [None, 3])), **feed)


def test_a_parameter_without_a_value_is_named():
    y = L.fc(L.data("x", [3]), 2, bias_attr=False)
    with pytest.raises(RuntimeError, match="'fc_0.w_0' has no value"):
        fluid.Executor(PLACE).run(feed={"x": X}, fetch_list=[y])


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (lambda: "nothing", "no variable named 'nothing'"),
        (lambda: 3, "takes Variables or their names, got int"),
        (lambda: L.create_tensor("float32", "blank"), "nothing in the program writes to 'blank'"),
    ],
)
def test_a_bad_fetch_is_named(target, words):
    with pytest.raises((TypeError, ValueError), match=words):
        run(target())


@pytest.mark.parametrize("use", [lambda x: x, L.tanh])
def test_a_variable_of_a_loop_is_refused_outside_it(use):
    with repeat(2):
        inner = L.scale(number(1, "float32"), name="inner")
    with pytest.raises(ValueError, match="'inner.tmp_0' is made inside a loop"):
        run(use(inner))


def test_a_variable_of_another_program_is_refused():
    x = number(1, "float32")
    with (
        pytest.raises(ValueError, match="'fill_constant_0.tmp_0', which belongs to another"),
        fluid.program_guard(other := fluid.Program()),
    ):
        y = L.tanh(x)
    with pytest.raises(ValueError, match="of another Program"):
        started().run(other, fetch_list=[y])


def test_a_variable_that_a_test_clone_lacks_is_refused():
    loss = L.mean(L.fc(L.data("x", [3]), 2))
    [(_, gradient), _] = fluid.backward.append_backward(loss)
    with pytest.raises(ValueError, match="no variable named .*@GRAD"):
        started().run(fluid.default_main_program().clone(True), {"x": X}, [gradient])


def test_a_result_of_one_element_is_an_ordinary_array():
    [loss] = run(number(0.5, "float32"))
    assert isinstance(loss, np.ndarray)
    assert pickle.loads(pickle.dumps(loss)) == 0.5
    assert json.dumps([loss.tolist(), loss.astype("float64").sum()]) == "[[0.5], 0.5]"
    assert type(loss + X) is np.ndarray
    loss += 1
    assert float(loss) == 1.5


def test_the_lod_that_a_loop_starts_from_can_be_fetched():
    x = L.data("x", [3], lod_level=1)
    state = L.assign(x)
    with repeat(1):
        L.assign(L.sequence_concat([state, state]), state)
    feed = {"x": with_lod([[0, 1, 2]])}
    found = started().run(feed=feed, fetch_list=[x, state], return_numpy=False)
    assert [tensor.lod() for tensor in found] == [[[0, 1, 2]], [[0, 2, 4]]]


def test_results_and_clones_outlive_their_program():
    with fluid.program_guard(original := fluid.Program(), fluid.Program()):
        x = L.data("x", [3])
    twin = original.clone()
    with fluid.program_guard(twin):
        name = (x * 2).name
    del original, x
    gc.collect()
    [result] = started().run(twin, {"x": X}, [name], return_numpy=False)
    del twin
    gc.collect()
    np.testing.assert_array_equal(result, 2 * X)


def test_more_choices_of_fetches_than_are_cached():
    x, executor = L.data("x", [3]), started()
    multiples = [x * n for n in range(40)]
    for n in [*range(40), 0]:
        assert executor.run(feed={"x": X}, fetch_list=[multiples[n]])[0][0, 0] == n
