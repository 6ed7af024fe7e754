"""Random layers, by their statistics. Each bound is more than six standard errors wide."""

import numpy as np
import pytest

from paddle_beam import fluid
from paddle_beam.fluid import layers
from tests.fluid.layer_call import Call

ROWS = 40_000
INPUTS = {
    "ones": (np.ones([ROWS, 2], "float32"), [[0, 5, ROWS]]),
    "odds": (np.tile(np.float32([0.1, 0.0, 0.6, 0.3]), [ROWS, 1]), []),
}


def draw(text, runs=1):
    call = Call(fluid, text, INPUTS)
    results = [np.array(call.run(call.outputs)[0]) for _ in range(runs)]
    return results if runs > 1 else results[0]


@pytest.mark.parametrize(
    "text",
    [
        f"L.uniform_random([{ROWS}, 3], min=2, max=5)",
        "L.uniform_random_batch_size_like(ones, [-1, 3], min=2.0, max=5.0)",
    ],
)
def test_uniform(text):
    values = draw(text)
    assert (values.shape, values.dtype) == ((ROWS, 3), "float32")
    assert values.min() >= 2 and values.max() <= 5
    shares = np.histogram(values, 6, (2, 5))[0] / values.size
    np.testing.assert_allclose(shares, 1 / 6, atol=0.01)


@pytest.mark.parametrize(
    "text",
    [
        f"L.gaussian_random([{ROWS}, 3], mean=2, std=3, dtype='float64')",
        "L.gaussian_random_batch_size_like(ones, [-1, 3], mean=2.0, std=3.0, dtype='float64')",
    ],
)
def test_gaussian(text):
    values = draw(text)
    assert (values.shape, values.dtype) == ((ROWS, 3), "float64")
    assert (values.mean(), values.std()) == pytest.approx((2, 3), abs=0.06)
    assert (abs(values - 2) < 3).mean() == pytest.approx(0.6827, abs=0.01)


def test_sampling_id():
    shares = np.bincount(draw("L.sampling_id(odds)"), minlength=4) / ROWS
    np.testing.assert_allclose(shares, [0.1, 0, 0.6, 0.3], atol=0.02)
    assert shares[1] == 0


@pytest.mark.parametrize(
    ("mode", "kept_in_training", "in_testing"),
    [("downgrade_in_infer", 1.0, 0.75), ("upscale_in_train", 1 / 0.75, 1.0)],
)
def test_dropout(mode, kept_in_training, in_testing):
    call = Call(fluid, f"L.dropout(ones, 0.25, dropout_implementation='{mode}')", INPUTS)
    for_test = call.program.clone(for_test=True)
    gradients = call.add_gradients(call.outputs[0], np.ones([ROWS, 2], "float32"))
    values, gradient = map(np.array, call.run([*call.outputs, gradients["ones"]]))
    assert (values == 0).mean() == pytest.approx(0.25, abs=0.01)
    np.testing.assert_allclose(values[values != 0], kept_in_training, rtol=1e-6)
    np.testing.assert_allclose(gradient, values, rtol=1e-6)
    call.program = for_test
    np.testing.assert_allclose(np.array(call.run(call.outputs)[0]), in_testing)


@pytest.mark.parametrize(
    "text",
    [
        "L.dropout(ones, 0.5{})",
        "L.uniform_random([99]{})",
        "L.gaussian_random([99]{})",
        "L.sampling_id(odds{})",
    ],
)
def test_only_a_seed_repeats_a_draw(text):
    assert not np.array_equal(*draw(text.format(""), runs=2))
    assert np.array_equal(*draw(text.format(", seed=3"), runs=2))
    assert not np.array_equal(draw(text.format(", seed=3")), draw(text.format(", seed=4")))


def test_the_seed_of_the_program_reaches_dropout():
    fluid.default_main_program().random_seed = 5
    kept = layers.dropout(layers.ones([99], "float32"), 0.5)
    executor = fluid.Executor(fluid.CPUPlace())
    assert np.array_equal(*(executor.run(fetch_list=[kept])[0] for _ in range(2)))


@pytest.mark.parametrize(
    ("text", "deviation"),
    [
        ("L.fc(L.zeros([1, 300], 'float32'), 200, bias_attr=False)", (2 / 500) ** 0.5),
        ("L.embedding(L.zeros([1, 1], 'int64'), [300, 200])", (2 / 500) ** 0.5),
        ("L.conv2d(L.zeros([1, 50, 3, 3], 'float32'), 200, 3, bias_attr=False)", (2 / 450) ** 0.5),
    ],
)
def test_first_weights(text, deviation):
    [weight] = Call(fluid, text).initial.values()
    assert (weight.mean(), weight.std()) == pytest.approx((0, deviation), abs=0.03 * deviation)
