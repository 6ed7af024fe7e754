import decimal
import math
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest

from paddle_beam import beamsearch, exact_search
from tests.sentences.trees import all_sentences, long_sentence, plain_beamsearch, random_tree, table

pytestmark = pytest.mark.timeout(60)
both_searches = pytest.mark.parametrize("search", [beamsearch, exact_search])


@pytest.mark.parametrize("search", [exact_search, partial(beamsearch, beam_width=4**5)])
@pytest.mark.parametrize("coarse", [False, True])
def test_equals_enumeration(search, coarse):
    for seed in range(150):
        tree = random_tree(seed, coarse=coarse)
        sentences = all_sentences(tree)
        prefix, probability = search(tree)
        assert sentences[tuple(prefix)] == max(sentences.values()), seed
        assert probability == pytest.approx(max(sentences.values()), rel=1e-12), seed


@pytest.mark.parametrize("beam_width", [1, 2, 3])
def test_a_narrow_beam_equals_the_plain_algorithm(beam_width):
    misses = 0
    for seed in range(200):
        tree = random_tree(seed)
        result = beamsearch(tree, beam_width)
        assert result == plain_beamsearch(tree, beam_width), seed
        misses += result != exact_search(tree)
    assert misses > 0


def test_any_budget_gives_the_best_sentence_or_an_error():
    for seed in range(60):
        tree, calls = random_tree(seed), []
        expected = exact_search(lambda prefix: calls.append(prefix) or tree(prefix))  # noqa: B023
        assert exact_search(tree, max_calls=len(calls)) == expected
        for budget in range(1, len(calls)):
            with pytest.raises(ValueError, match=f"max_calls={budget} "):
                exact_search(tree, max_calls=budget)


@pytest.mark.parametrize("search", [exact_search, partial(beamsearch, max_length=1500)])
def test_decodes_1500_words(search):
    words = [f"w{i}" for i in range(1500)]
    assert search(long_sentence(words)) == (["<start>", *words], 0.0)


@pytest.mark.parametrize("search", [exact_search, partial(beamsearch, max_length=2000)])
def test_ranks_sentences_whose_products_underflow(search):
    def next_words(prefix):
        if len(prefix) == 1:
            return [(0.6, "early lead"), (0.4, "winner")]
        if len(prefix) <= 1500:
            return [(0.55, "on")]
        return [(0.9 if prefix[1] == "winner" else 0.1, "<end>")]

    assert search(next_words) == (["<start>", "winner", *["on"] * 1499], 0.0)


@both_searches
def test_remembers_a_sentence_that_fell_out_of_the_beam(search):
    fading = {f"w{i}": [(0.01, "<end>")] for i in range(12)}
    tree = table({"<start>": [(0.04, "<end>"), *((0.08, word) for word in fading)], **fading})
    assert search(tree) == (["<start>"], 0.04)


@both_searches
def test_stops_as_soon_as_a_complete_sentence_ties_for_best(search):
    calls = []
    result = search(lambda prefix: calls.append(prefix) or [(0.5, "more"), (0.5, "<end>")])
    assert (result, calls) == ((["<start>"], 0.5), [["<start>"]])


def test_at_max_length_returns_the_best_complete_sentence():
    tree = table({"<start>": [(1.0, "on")], "on": [(0.999, "on"), (0.001, "<end>")]})
    assert beamsearch(tree, max_length=5) == (["<start>", "on"], 0.001)


@both_searches
def test_max_length_counts_words(search):
    tree = long_sentence(["a", "b", "c"])
    assert search(tree, max_length=4)[0] == ["<start>", "a", "b", "c"]
    tree = table({"<start>": [(1, "a")], "a": [(1, "b")]})
    assert search(tree, max_length=2) == (["<start>", "a", "b"], 1.0)
    with pytest.raises(ValueError, match="max_length=1 words"):
        search(tree, max_length=1)


@both_searches
@pytest.mark.parametrize("pairs", [[(1.0, "on")], [(0.5, "a"), (0.5, "b"), (0.0, "<end>")]])
def test_a_function_that_never_ends_is_an_error(search, pairs):
    with pytest.raises(ValueError, match="max_length=|max_calls="):
        search(lambda prefix: pairs)


@both_searches
def test_dead_ends_are_skipped_and_only_dead_ends_are_an_error(search):
    tree = table({"<start>": [(0.9, "dead"), (0.1, "alive")], "dead": []})
    assert search(tree) == (["<start>", "alive"], 0.1)
    with pytest.raises(ValueError, match="no complete sentence"):
        search(lambda prefix: [])


def test_exact_search_holds_only_what_its_budget_can_reach():
    pairs = [(1 / 500, word) for word in range(500)]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="budget"):
            exact_search(lambda prefix: pairs, max_calls=100)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2_000_000  # All 50,000 candidates would take 13 MB.


@both_searches
@pytest.mark.parametrize("probability", [-0.1, 1.0001, math.nan, math.inf, np.float32("nan")])
def test_refuses_a_bad_probability(search, probability):
    tree = table({"<start>": [(1, "the")], "the": [(1, "<end>"), (probability, "dog")]})
    with pytest.raises(ValueError, match=r"'dog'\) after \['<start>', 'the'\].*from 0 to 1"):
        search(tree)


@both_searches
@pytest.mark.parametrize("pairs", [None, [("dog", 0.5)], {"dog": 0.5}, [0.5], [("0.5", "dog")]])
def test_refuses_what_is_not_pairs(search, pairs):
    with pytest.raises(TypeError, match=r"expected .*\(probability, word\) pair"):
        search(lambda prefix: pairs)


@pytest.mark.parametrize(
    ("search", "argument", "value"),
    [
        (beamsearch, "beam_width", 0),
        (beamsearch, "beam_width", 2.0),
        (beamsearch, "max_length", -1),
        (beamsearch, "trace", True),
        (exact_search, "max_calls", 0),
        (exact_search, "max_length", None),
    ],
)
def test_refuses_a_bad_argument(search, argument, value):
    with pytest.raises((ValueError, TypeError), match=argument):
        search(table({}), **{argument: value})


@both_searches
def test_takes_generators_numpy_numbers_and_words_that_cannot_be_ordered(search):
    first = {"word": 1}

    def next_words(prefix):
        words = [first, {"word": 2}] if len(prefix) == 1 else ["<end>"]
        prefix.clear()  # The function owns its list.
        yield from zip(np.full(2, 0.5, np.float32), words, strict=False)

    prefix, probability = search(next_words)
    assert (prefix, probability, type(probability)) == (["<start>", first], 0.25, float)


def test_loads_neither_paddle_nor_numpy():
    code = "import sys, paddle_beam.sentences; print({'paddle', 'numpy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_refuses_a_decimal_nan():
    with pytest.raises(ValueError, match="a probability from 0 to 1"):
        beamsearch(lambda prefix: [(decimal.Decimal("NaN"), "a")])


def test_a_word_may_be_an_array():
    word = np.array([1, 2])
    prefix, _ = beamsearch(lambda prefix: [(1, "<end>" if prefix[1:] else word)])
    assert prefix[1] is word
