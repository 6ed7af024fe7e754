"""Whole searches in a while_loop, under to_static, and exported."""

import json
import subprocess
import sys

import numpy as np
import paddle
import pytest
from paddle.tensor import array_read, array_write

import paddle_beam

pytestmark = pytest.mark.timeout(120)

VOCABULARY, BEAM, START, END, MOST_STEPS = 9, 3, 0, 1, 12


def biases(count, seed):
    """Some sources want to end at once, and some never."""
    rng = np.random.RandomState(seed)
    values = rng.randn(count, VOCABULARY).astype("float32")
    values[:, END] += np.resize([6, 1, -9], count)
    return values


class Search(paddle.nn.Layer):
    """A bigram model with a bias for each source."""

    def __init__(self):
        super().__init__()
        table = np.random.RandomState(0).randn(VOCABULARY, VOCABULARY).astype("float32")
        self.table = self.create_parameter(table.shape, paddle.nn.initializer.Assign(table))

    def advance(self, pre_ids, pre_scores, bias):
        logits = paddle.gather(self.table, pre_ids.reshape([-1])) + bias
        ids, scores, parents = paddle_beam.beam_search(
            pre_ids,
            pre_scores,
            None,
            paddle.nn.functional.softmax(logits),
            BEAM,
            END,
            is_accumulated=False,
            return_parent_idx=True,
        )
        return ids, scores, paddle.gather(bias, parents)

    def forward(self, bias):
        step = paddle.zeros([1], "int64")
        first_ids, first_scores = paddle_beam.start_beams(paddle.shape(bias)[0], START)
        all_ids, all_scores = array_write(first_ids, step), array_write(first_scores, step)

        def unfinished(step, bias):
            return paddle.logical_and(step < MOST_STEPS, paddle.shape(bias)[:1] > 0)

        def body(step, bias):
            ids, scores, bias = self.advance(
                array_read(all_ids, step), array_read(all_scores, step), bias
            )
            array_write(ids, step + 1, all_ids)
            array_write(scores, step + 1, all_scores)
            return [step + 1, bias]

        paddle.static.nn.while_loop(unfinished, body, [step, bias])
        return paddle_beam.beam_search_decode(all_ids, all_scores, BEAM, END)


class PythonLoop(Search):
    def forward(self, bias):
        ids, scores = paddle_beam.start_beams(paddle.shape(bias)[0], START)
        all_ids, all_scores = [ids], [scores]
        while paddle.shape(bias)[0] > 0 and len(all_ids) <= MOST_STEPS:
            # Under full_graph=True, all_ids[-1] would lose its LoD.
            last = paddle.full([1], len(all_ids) - 1, "int64")
            ids, scores, bias = self.advance(
                array_read(all_ids, last), array_read(all_scores, last), bias
            )
            all_ids.append(ids)
            all_scores.append(scores)
        return paddle_beam.beam_search_decode(all_ids, all_scores, BEAM, END)


def eager_result(bias):
    return [paddle_beam.to_nested_lists(x) for x in PythonLoop()(paddle.to_tensor(bias))]


def assert_same(got, expected):
    assert got[0] == expected[0]
    flat = [
        [s for source in scores for tokens in source for s in tokens]
        for scores in (got[1], expected[1])
    ]
    np.testing.assert_allclose(*flat, atol=1e-5)


BATCHES = [biases(7, 1), biases(1, 2), biases(3, 3), biases(1, 2)]


def test_the_batches_end_at_different_steps():
    lengths = [{len(ids) for source in eager_result(bias)[0] for ids in source} for bias in BATCHES]
    assert {2, MOST_STEPS + 1} < lengths[0]
    assert max(lengths[1]) < MOST_STEPS


def build_program():
    paddle.enable_static()
    program, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(program, startup):
        bias = paddle.static.data("bias", [None, VOCABULARY], "float32")
        outputs = list(Search()(bias))
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    return executor, program, bias, outputs


def test_one_while_loop_serves_long_and_short_batches():
    expected = [eager_result(bias) for bias in BATCHES]
    executor, program, _, outputs = build_program()
    for bias, result in zip(BATCHES, expected, strict=True):
        got = executor.run(program, {"bias": bias}, outputs, return_numpy=False)
        assert_same([paddle_beam.to_nested_lists(x) for x in got], result)


SPEC = [paddle.static.InputSpec([None, VOCABULARY], "float32", "bias")]


@pytest.mark.parametrize("full_graph", [True, False])
@pytest.mark.parametrize("model", [Search, PythonLoop])
def test_to_static(model, full_graph):
    compiled = paddle.jit.to_static(model(), input_spec=SPEC, full_graph=full_graph)
    for bias in BATCHES:
        got = [paddle_beam.to_nested_lists(x) for x in compiled(paddle.to_tensor(bias))]
        assert_same(got, eager_result(bias))


PREDICT = """if True:
    import json, sys
    import numpy as np, paddle.inference, paddle_beam

    paddle_beam.load_operators()
    suffix = ".pdmodel" if paddle.__version__ < "3" else ".json"
    config = paddle.inference.Config(sys.argv[1] + suffix, sys.argv[1] + ".pdiparams")
    predictor = paddle.inference.create_predictor(config)
    results = []
    for bias in json.load(sys.stdin):
        predictor.get_input_handle("bias").copy_from_cpu(np.float32(bias))
        predictor.run()
        handles = map(predictor.get_output_handle, predictor.get_output_names())
        results.append([paddle_beam.to_nested_lists(handle) for handle in handles])
    print(json.dumps(results))
"""


def save_static(path):
    executor, program, bias, outputs = build_program()
    paddle.static.save_inference_model(path, [bias], outputs, executor, program=program)


def save_jit(path):
    paddle.jit.save(Search(), path, input_spec=SPEC)


@pytest.mark.parametrize("save", [save_static, save_jit])
def test_one_export_serves_long_and_short_batches_in_a_new_process(save, tmp_path):
    expected = [eager_result(bias) for bias in BATCHES]
    save(str(tmp_path / "search"))
    printed = subprocess.check_output(
        [sys.executable, "-c", PREDICT, tmp_path / "search"],
        input=json.dumps([bias.tolist() for bias in BATCHES]),
        text=True,
    )
    for got, result in zip(json.loads(printed.splitlines()[-1]), expected, strict=True):
        assert_same(got, result)
