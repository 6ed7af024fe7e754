"""Faults that users have reported of other decoders."""

import itertools

import numpy as np
import paddle
import pytest

from tests.decoding import reference
from tests.decoding.running import (
    DEFAULTS,
    assert_same,
    ids_of,
    table_step,
    tiny_state,
    tiny_step,
)


@pytest.mark.parametrize("early_stopping", [False, True, "never"])
def test_a_result_is_the_same_alone_and_in_any_batch(run, early_stopping):
    state, prefixes = tiny_state(sources=5), [[], [4, 5, 6], [], [7], []]

    def search(batch):
        part = {name: leaf[batch] for name, leaf in state.items()}
        prefix = [prefixes[source] for source in batch]
        return run(tiny_step, part, prefix=prefix, n_best=4, early_stopping=early_stopping)

    alone = [search([source])[0] for source in range(5)]
    for batch in [[0, 1, 2, 3, 4], [4, 2, 0], [3, 3, 1, 0]]:
        assert_same(search(batch), [alone[source] for source in batch])


def test_token_scores_add_up_to_the_score(run):
    options = {"prefix": [[], [5, 5], [3]], "repetition_penalty": 1.4, "n_best": 4}
    hypotheses = sum(run(tiny_step, tiny_state(), length_penalty=0, **options), [])
    assert len(hypotheses) == 12
    for hypothesis in hypotheses:
        assert len(hypothesis.token_scores) == len(hypothesis.ids)
        assert sum(hypothesis.token_scores) == pytest.approx(hypothesis.score, abs=1e-5)


def test_prefixes_of_unequal_lengths_give_distinct_results_that_keep_them(run):
    prefixes = [[7, 7, 7, 7, 7], [], [9, 3]]
    results = run(tiny_step, tiny_state(), prefix=prefixes, n_best=4, no_repeat_ngram_size=2)
    for prefix, found in zip(prefixes, ids_of(results), strict=True):
        assert len(set(map(tuple, found))) == 4
        assert all(ids[: len(prefix)] == prefix for ids in found)


def test_a_banned_token_is_never_filler(run):
    banned = [[token] for token in range(12) if token not in (1, 5)]
    results = run(tiny_step, tiny_state(), banned=banned, beam_size=8, n_best=8, max_length=3)
    for found in ids_of(results):
        assert sorted(found) == [[1], [5, 1], [5, 5, 1], [5, 5, 5]]


def test_a_source_with_no_way_on_gives_no_results(run):
    step = table_step([[0, 0, 0.5, 0.5], [0, 1, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0]])
    assert ids_of(run(step, None, prefix=[[2], [3], [1]], n_best=4)) == [[], [[3, 1]], []]


def test_a_beam_wider_than_the_vocabulary_finds_every_sequence(run):
    step = table_step([[0.2, 0.3, 0.5], [0, 1, 0], [0.6, 0.15, 0.25]])
    [found] = run(step, None, beam_size=100, n_best=100, max_length=4, length_penalty=0)
    bodies = [list(ids) for length in range(5) for ids in itertools.product([0, 2], repeat=length)]
    assert sorted(ids_of([found])[0]) == sorted([*ids, 1][:4] for ids in bodies)
    assert np.exp([hypothesis.score for hypothesis in found]).sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("end_id", [list(range(2, 12)), [1]], ids=["ten ends", "start is end"])
def test_unusual_end_ids(run, end_id):
    state, options = tiny_state(), DEFAULTS | {"start_id": 1, "end_id": end_id, "n_best": 4}
    results = run(tiny_step, state, **options)
    assert_same(results, [reference.search(memory, **options) for memory in state["memory"]])
    assert any(found.finished and len(found.ids) > 1 for found in sum(results, []))


def test_a_model_that_never_ends_gives_unfinished_results(run):
    [found] = run(table_step([[0.3, 0, 0.7]] * 3), None, n_best=3, max_length=200)
    assert [(len(each.ids), each.finished) for each in found] == [(200, False)] * 3
    assert found[0].ids == [2] * 200


def test_an_end_at_the_last_step_is_finished(run):
    [[only]] = run(table_step([[0, 0, 1], [0, 1, 0], [0, 1, 0]]), None, max_length=2)
    assert (only.ids, only.finished) == ([2, 1], True)


@pytest.mark.parametrize("rules", [[], [lambda ids, log_probs, sources: log_probs]])
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_nan_logits_name_the_source_and_the_step(run, poison, rules):
    # Source 0 has left the batch by the time that source 2 reaches the poisoned row.
    table = np.full([5, 5], 0.2)
    table[4, 3] = poison
    with pytest.raises(ValueError, match=r"NaN.* source 2 at step 3"):
        run(table_step(table), None, prefix=[[1], [2, 2, 2, 2], [2, 3, 4]], rules=rules)


@pytest.mark.parametrize("rows", [2, 4])
def test_starting_state_with_the_wrong_row_count_names_the_leaf(run, rows):
    state = tiny_state() | {"memory": tiny_state(sources=rows)["memory"]}
    with pytest.raises(ValueError, match=rf"state\['memory'\] has shape \[{rows}, 8\]; expected 3"):
        run(tiny_step, state)


def test_returned_state_with_the_wrong_row_count_names_the_leaf(run):
    def step(ids, state):
        logits, inner = tiny_step(ids, state[0])
        return logits, [inner, {"extra": paddle.concat([state[1]["extra"]] * 2)}]

    with pytest.raises(ValueError, match=r"state\[1\]\['extra'\] has shape \[6\]; expected 3"):
        run(step, [tiny_state(), {"extra": np.zeros(3, "int64")}])


def test_never_finds_a_longer_hypothesis_that_wins_only_after_the_penalty(run):
    # Two short hypotheses fill the beam, and the chain 3, 4, ..., 9 looks hopeless until its end.
    table = np.zeros([10, 10])
    table[0, [1, 2]] = 0.6, 0.4
    table[2, [1, 3]] = 0.8, 0.2
    table[range(3, 10), [4, 5, 6, 7, 8, 9, 1]] = 1
    step = table_step(table)
    assert ids_of(run(step, None, beam_size=2)) == [[[1]]]
    [[best]] = run(step, None, beam_size=2, early_stopping="never")
    assert best.ids == [2, 3, 4, 5, 6, 7, 8, 9, 1]
    assert best.score == pytest.approx(np.log(0.08) / 9)
