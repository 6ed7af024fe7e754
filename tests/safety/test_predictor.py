"""A predictor changes the layout of tensors and the processor's rounding. No answer may change."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np
import paddle
import pytest
from paddle.nn import functional

import paddle_beam
from tests.safety.run import processes

WEIGHT = np.random.RandomState(0).randint(-9, 9, [16, 16, 1, 1]).astype("float32")
IMAGES = np.random.RandomState(1).randint(0, 50, [4, 16, 3, 16]).astype("float32")


def step(scores, is_accumulated=True):
    start = paddle_beam.start_beams(paddle.shape(scores)[0], 0)
    return paddle_beam.beam_search(*start, None, scores, 5, -1, is_accumulated=is_accumulated)


def set_lod(features):
    return [paddle_beam.set_lod(features, [[0, len(IMAGES)]])]


def generate(features):
    def model(ids, state):
        return state.flatten(1), state

    found = paddle_beam.generate(model, features, start_id=0, end_id=1, beam_size=3, max_length=2)
    return found.ids, found.scores


def assert_the_predictor_agrees(function, batches, onednn, folder):
    paddle.enable_static()
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        x = paddle.static.data("x", [None, *batches[0].shape[1:]])
        attribute = paddle.ParamAttr(None, paddle.nn.initializer.Assign(WEIGHT), trainable=False)
        weight = paddle.static.create_parameter(WEIGHT.shape, "float32", attr=attribute)
        outputs = [*function(x, weight), weight * 2]  # An export needs a parameter.
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    paddle.static.save_inference_model(f"{folder}/model", [x], outputs, executor, program=program)

    config = paddle.inference.Config(f"{folder}/model.json", f"{folder}/model.pdiparams")
    config.enable_mkldnn() if onednn else config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    for batch in batches:
        predictor.get_input_handle("x").copy_from_cpu(batch)
        predictor.run()
        expected = executor.run(program, {"x": batch}, outputs, return_numpy=False)
        for name, tensor in zip(predictor.get_output_names(), expected, strict=True):
            got = predictor.get_output_handle(name).copy_to_cpu()
            np.testing.assert_array_equal(got, np.array(tensor), strict=True)


def check_a_convolution(operator, axes, onednn, folder):
    def function(images, weight):
        features = functional.conv2d(images, weight, data_format=axes)
        features.stop_gradient = True  # Detaching it would happen to convert it.
        return operator(features)

    assert_the_predictor_agrees(function, [IMAGES, IMAGES[::-1].copy()], onednn, folder)


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("axes", ["NCHW", "NHWC"])
@pytest.mark.parametrize("operator", [step, set_lod, generate])
def test_the_result_of_a_convolution(operator, axes, onednn, tmp_path):
    # Once any while_loop has run, Paddle carries oneDNN's state from one predictor to the next, and
    # a bare conv2d then comes out with its axes permuted. So each model gets a process.
    with ProcessPoolExecutor(1, processes) as child:
        child.submit(check_a_convolution, operator, axes, onednn, tmp_path).result()


def test_subnormal_probabilities(tmp_path):
    probabilities = np.arange(600, dtype="float32").reshape(2, 300) * np.float32(1e-44)
    assert_the_predictor_agrees(lambda x, _: step(x, False), [probabilities], False, tmp_path)
