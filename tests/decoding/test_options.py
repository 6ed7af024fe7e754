"""Every option, against transformers' recorded searches and against a plain reference."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
import paddle
import pytest

from tests.decoding import reference
from tests.decoding.running import (
    DEFAULTS,
    assert_same,
    constant,
    eager,
    ids_of,
    table_step,
    tiny_state,
    tiny_step,
)

RECORDED = Path(__file__).parents[1] / "data" / "transformers" / "searches.jsonl.gz"
CASES = [json.loads(line) for line in gzip.decompress(RECORDED.read_bytes()).splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["seed"])
def test_gives_what_transformers_gave(run, case):
    expected = case["results"]
    results = run(tiny_step, tiny_state(case["seed"], len(expected)), **case["options"])
    assert ids_of(results) == [[hypothesis["ids"] for hypothesis in source] for source in expected]
    for got, wanted in zip(sum(results, []), sum(expected, []), strict=True):
        if "score" in wanted:
            assert got.score == pytest.approx(wanted["score"], rel=1e-5, abs=1e-5)
            assert got.token_scores == pytest.approx(wanted["token_scores"], abs=2e-5)


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_the_reference_on_prefixes_and_both_penalties(run, seed):
    choose = random.Random(seed).choice
    beam_size = choose([1, 2, 3, 5, 30])
    options = DEFAULTS | {
        "end_id": choose([[1], [1, 2], [0]]),
        "beam_size": beam_size,
        "n_best": choose([1, beam_size]),
        "max_length": choose([4, 9]),
        "length_penalty": choose([0, 0.6, 1, 3, -1]),
        "length_penalty_form": choose(["power", "gnmt"]),
        "early_stopping": choose([False, True, "never"]),
        "min_length": choose([0, 4]),
        "banned": choose([[], [[1]], [[4], [5, 6], [0, 3], [3, 8, 8]]]),
        "no_repeat_ngram_size": choose([0, 0, 1, 2]),
        "repetition_penalty": choose([1, 1, 0.7, 2]),
    }
    prefixes = [[choose(range(3, 12)) for _ in range(choose(range(5)))] for _ in range(3)]
    state = tiny_state(seed)
    expected = [
        reference.search(memory, prefix=prefix, **options)
        for memory, prefix in zip(state["memory"], prefixes, strict=True)
    ]
    assert_same(run(tiny_step, state, prefix=prefixes, **options), expected)


def test_the_gnmt_penalty_by_hand(run):
    step = table_step([[0, 0.2, 0.8], [0, 1, 0], [0, 1, 0]])
    [[best]] = run(step, None, length_penalty=0.6, length_penalty_form="gnmt")
    assert best.ids == [2, 1]
    assert best.score == pytest.approx(np.log(0.8) / (7 / 6) ** 0.6)


def test_a_prefix_that_ends_is_scored_as_it_stands(run):
    state = tiny_state(sources=1)
    [[only]] = run(tiny_step, state, prefix=[[4, 7, 1]], n_best=4, min_length=9)
    expected = [
        reference.log_probabilities(state["memory"][0], history)[token]
        for history, token in [([0], 4), ([0, 4], 7), ([0, 4, 7], 1)]
    ]
    assert (only.ids, only.finished) == ([4, 7, 1], True)
    assert only.token_scores == pytest.approx(expected, abs=1e-5)


def test_each_source_can_have_its_own_start_id(run):
    state = tiny_state()
    expected = [
        reference.search(memory, **DEFAULTS | {"start_id": start, "end_id": [1]})
        for memory, start in zip(state["memory"], [3, 0, 9], strict=True)
    ]
    assert_same(run(tiny_step, state, start_id=[3, 0, 9]), expected)


def test_a_start_id_needs_no_column_of_its_own(run):
    step = table_step([[0.5, 0.5], [0, 1], [0.9, 0.1]])
    assert ids_of(run(step, None, start_id=2, no_repeat_ngram_size=1)) == [[[0, 1]]]


def test_numpy_values_serve_as_options():
    plain = {"end_id": [1, 2], "beam_size": 3, "prefix": [[4], [5], [6]], "banned": [[7, 8]]}
    arrays = {name: np.array(value)[()] for name, value in plain.items()}
    assert eager(tiny_step, tiny_state(), **arrays) == eager(tiny_step, tiny_state(), **plain)


def test_a_rule_that_bans_equals_the_built_in_ban(run):
    def no_4_after_0_and_no_8(ids, log_probs, sources):
        tokens = paddle.arange(12)
        is_banned = ((ids[:, -1:] == 0) & (tokens == 4)) | (tokens == 8)
        return paddle.where(is_banned, paddle.full_like(log_probs, -np.inf), log_probs)

    common = {"n_best": 4, "prefix": [[], [8, 8], []], "repetition_penalty": 1.5}
    ruled = run(tiny_step, tiny_state(), rules=[no_4_after_0_and_no_8], **common)
    assert_same(ruled, run(tiny_step, tiny_state(), banned=[[0, 4], [8]], **common))
    assert ruled != run(tiny_step, tiny_state(), **common)


def test_rules_know_each_rows_source_after_others_have_left(run):
    def follow_the_script(ids, log_probs, sources):
        script = constant([[1, 0, 0], [5, 6, 1], [7, 1, 0]], "int64")
        wanted = paddle.gather(paddle.gather(script, sources), paddle.shape(ids)[1:] - 1, axis=1)
        is_wanted = paddle.arange(12) == wanted
        return paddle.where(is_wanted, log_probs, paddle.full_like(log_probs, -np.inf))

    results = run(tiny_step, tiny_state(), rules=[follow_the_script], n_best=4)
    assert ids_of(results) == [[[1]], [[5, 6, 1]], [[7, 1]]]


def test_rules_run_in_order_and_nothing_is_renormalised(run):
    step = table_step([[0, 0.5, 0.5], [0, 0, 0], [0, 0, 0]])
    rules = [lambda ids, scores, sources: scores + 3, lambda ids, scores, sources: scores * 2]
    [[only]] = run(step, None, rules=rules, n_best=4)
    assert only.token_scores == pytest.approx([(np.log(0.5) + 3) * 2])


def test_a_reward_from_a_rule_can_overtake_a_finished_hypothesis(run):
    step = table_step([[0, 0.9, 0.1], [0, 1, 0], [0, 1, 0]])

    def reward_after_2(ids, log_probs, sources):
        return log_probs + 5 * (ids[:, -1:] == 2).astype("float32")

    assert ids_of(run(step, None, rules=[reward_after_2], length_penalty=0)) == [[[2, 1]]]


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("float64", 1e-14), ("float16", 1e-6), ("bfloat16", 1e-6)]
)
def test_logits_of_other_float_types(run, dtype, tolerance):
    def step(ids, state):
        return paddle.gather(constant([[0, 2, 1]] * 3), ids).astype(dtype), state

    [[best]] = run(step, None, length_penalty=0)
    assert best.score == pytest.approx(2 - np.log(np.exp([0, 2, 1]).sum()), abs=tolerance)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"beam_size": 0}, ValueError, "beam_size is 0"),
        ({"beam_size": 10**9}, ValueError, "beam_size is 1000000000.*100000"),
        ({"beam_size": 2.0}, TypeError, "beam_size is 2.0"),
        ({"max_length": 0}, ValueError, "max_length is 0"),
        ({"n_best": 5}, ValueError, r"n_best is 5.*beam_size \(4\)"),
        ({"min_length": 13}, ValueError, r"min_length is 13.*max_length \(12\)"),
        ({"length_penalty": float("nan")}, ValueError, "length_penalty is nan"),
        ({"length_penalty": 1e3}, ValueError, "length_penalty is 1000"),
        ({"length_penalty_form": "wu"}, ValueError, "length_penalty_form is 'wu'.*'gnmt'"),
        ({"early_stopping": "always"}, ValueError, "early_stopping is 'always'.*'never'"),
        ({"repetition_penalty": 0}, ValueError, "repetition_penalty is 0"),
        ({"no_repeat_ngram_size": -1}, ValueError, "no_repeat_ngram_size is -1"),
        ({"start_id": -1}, ValueError, "start_id is -1"),
        ({"start_id": None}, TypeError, "start_id is None"),
        ({"end_id": []}, ValueError, "end_id is empty"),
        ({"end_id": "</s>"}, TypeError, "end_id is '</s>'"),
        ({"end_id": 12}, ValueError, "end_id holds the id 12.*12 columns"),
        ({"banned": [3, 4]}, TypeError, r"banned\[0\] is 3; expected a list"),
        ({"banned": [[3], []]}, ValueError, r"banned\[1\] is empty"),
        ({"banned": [[40, 3]]}, ValueError, "banned holds the id 40"),
        ({"prefix": [3, 4, 5]}, TypeError, r"prefix\[0\] is 3; expected a list"),
        ({"prefix": [[3], [4]]}, ValueError, "prefix is for 2 source.*expected 3"),
        ({"prefix": [[], [12], []]}, ValueError, "prefix holds the id 12"),
        ({"prefix": [[], [-1], []]}, ValueError, r"prefix\[1\]\[0\] is -1"),
        ({"prefix": [[], [], [3] * 13]}, ValueError, r"prefix\[2\] has 13 ids.*max_length"),
        ({"prefix": [[1, 3], [], []]}, ValueError, r"prefix\[0\] goes on after the end id 1"),
        ({"rules": abs}, TypeError, "rules is .*expected a list of functions"),
        ({"rules": [3]}, TypeError, r"rules\[0\] is 3"),
        ({"rules": [lambda *_: None]}, TypeError, r"rules\[0\] returned .*NoneType"),
        ({"rules": [lambda _, x, __: x[:, :1]]}, ValueError, r"rules\[0\] returned .*shape"),
    ],
)
def test_a_bad_option_is_named(run, options, error, message):
    with pytest.raises(error, match=message):
        run(tiny_step, tiny_state(), **options)


def test_start_ids_for_another_number_of_sources(run):
    state = tiny_state()
    state["memory"] = state["memory"][:2]  # Of two wrong leaves, a program may name either.
    with pytest.raises(ValueError, match=r"state\['hidden'\].*expected 2 .*start_id"):
        run(tiny_step, state, start_id=[0, 0])
