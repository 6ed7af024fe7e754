import math
import random
from html.parser import HTMLParser
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from paddle_beam import Trace, beamsearch, exact_search
from paddle_beam.sentences import layout, picture
from paddle_beam.sentences.labels import probability_label, word_label
from paddle_beam.sentences.trace import save_traces
from tests.sentences.trees import long_sentence, random_tree, table

SVG = "{http://www.w3.org/2000/svg}"


def traced(search, next_words, **options):
    trace = Trace()
    search(next_words, trace=trace, **options)
    return trace


def random_trace(seed, steps, beam):
    """As a token decoder records it: ids, several finished hypotheses, and scores."""
    rng, trace, live, finished = random.Random(seed), Trace(start=0), [0], []
    for _ in range(steps):
        statuses = ["kept"] * beam + rng.choices(["pruned", "complete"], [9, 1], k=beam)
        nodes = [
            trace.add(rng.choice(live), rng.randrange(32000), -rng.expovariate(1), status, score)
            for status in statuses
            for score in [-rng.random() if status == "complete" else None]
        ]
        live = nodes[:beam]
        finished += [node for node in nodes if trace.nodes[node].status == "complete"]
    trace.results = rng.sample(finished + live, min(beam, rng.randrange(4)))
    return trace


def boxes(trace, kind):
    root = ElementTree.fromstring(trace.to_svg())
    groups = root.findall(f".//{SVG}g[@class='paddle-beam-{kind}']")
    return [tuple(text.text for text in group.findall(f"{SVG}text")) for group in groups]


def all_text(svg):
    return "".join(ElementTree.fromstring(svg).itertext())


def test_draws_each_kind_of_prefix_with_its_probability():
    tree = table(
        {
            "<start>": [(0.5, "the"), (0.3, "a"), (0.2, "one")],
            "the": [(0.8, "dog"), (0.2, "<end>")],
        }
    )
    trace = traced(beamsearch, tree, beam_width=2)
    assert boxes(trace, "winning-path") == [("<start>", None), ("the", "50%"), ("dog", "40%")]
    assert boxes(trace, "winning-end") == [("<end>", "40%")]
    assert boxes(trace, "kept") == [("a", "30%")]
    assert boxes(trace, "pruned") == [("one", "20%")]
    assert boxes(trace, "complete") == [("<end>", "10%"), ("<end>", "30%")]
    assert "Best: the dog" in all_text(trace._repr_svg_())


@pytest.mark.parametrize("search", [beamsearch, exact_search])
def test_the_trace_agrees_with_the_search(search):
    trace = Trace()  # Reused: each search replaces the last.
    for seed in range(50):
        tree, calls = random_tree(seed), []
        result = search(lambda prefix: calls.append(prefix) or tree(prefix), trace=trace)  # noqa: B023
        assert result == search(tree)
        placed = layout.Layout(trace)
        words = [[trace.nodes[i].word for i in placed.path(n)] for n in range(len(trace.nodes))]
        kept = [words[n] for n, node in enumerate(trace.nodes) if node.status == "kept"]
        assert sorted(kept) == sorted(calls)
        assert len(set(map(tuple, words))) == len(words)
        assert words[trace.results[0]] == [*result[0], "<end>"]
        assert math.exp(placed.totals[trace.results[0]]) == pytest.approx(result[1])


def test_a_failed_search_can_be_drawn():
    trace = Trace()
    with pytest.raises(ValueError, match="max_length"):
        beamsearch(lambda prefix: [(1, "on")], max_length=2, trace=trace)
    assert [word for word, _ in boxes(trace, "kept")] == ["<start>", "on", "on"]


@pytest.mark.parametrize("seed", range(40))
def test_nothing_overlaps_or_crosses_and_the_winning_path_is_straight(seed):
    beam = seed % 8 + 1
    trace = random_trace(seed, steps=120, beam=beam)
    placed = layout.Layout(trace)
    assert len(placed.rows) == len(trace.nodes)
    assert all(placed.rows[node] == 0 for node in placed.winning)
    assert max(map(abs, placed.rows.values())) <= 2 * beam + 2
    for column in placed.columns:
        for upper, lower in pairwise(column):
            assert placed.rows[upper] < placed.rows[lower]
            assert placed.rows[trace.nodes[upper].parent] <= placed.rows[trace.nodes[lower].parent]


def test_a_long_search_wraps_and_stays_on_the_canvas():
    words = [f"w{i}" for i in range(1500)]
    trace = traced(beamsearch, long_sentence(words), max_length=1500)
    root = ElementTree.fromstring(trace.to_svg())
    assert int(root.get("width")) <= picture.MAX_WIDTH
    for rect in root.findall(f".//{SVG}g/{SVG}rect"):
        for start, length in (("x", "width"), ("y", "height")):
            assert 0 < int(rect.get(start)) < int(root.get(length)) - int(rect.get(length))
    assert list(dict.fromkeys(word for word, _ in boxes(trace, "winning-path")))[1:] == words
    assert boxes(trace, "winning-end") == [("<end>", "1.4e-785")]


def test_a_crowded_step_keeps_the_results_and_says_what_is_left_out():
    trace = Trace()
    nodes = [trace.add(0, f"w{i}", -i, "complete", score=-i / 2) for i in range(100)]
    trace.results = [nodes[99], nodes[98]]
    assert [word for word, _ in boxes(trace, "complete")] == [f"w{i}" for i in (*range(38), 98)]
    assert boxes(trace, "winning-end") == [("w99", "1.0e-43, score -49.5")]
    assert "Left out for room: 60 prefixes" in all_text(trace.to_svg())


def test_token_ids_can_be_spelled():
    trace = Trace("Good morning", start=np.int64(0))
    node = 0
    for token in np.array([1, 2, 3]):
        node = trace.add(node, token, np.float32(-0.5), "kept")
    trace.results = [node]
    spelled = trace.spelled(["<pad>", " Guten", " Mor", "gen"].__getitem__)
    assert [w for w, _ in boxes(spelled, "winning-path")] == ["<pad>", "·Guten", "·Mor", "gen"]
    assert "Guten Morgen \u200e(22.3%, unfinished)" in all_text(spelled.to_svg())
    assert [w for w, _ in boxes(trace, "winning-path")] == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("word", "shown"),
    [
        ("</text><b>x</b>", "</text><b>x</b>"),
        ("</title><i>", "</title><i>"),
        ("\"'&amp;]]><!--", "\"'&amp;]]><!--"),
        ("a\x00\x1b\n", r"a\x00\x1b\n"),
        ("\ud800\uffff\u202e", r"\ud800\uffff\u202e"),
        ("狗🐕", "狗🐕"),
    ],
)
def test_words_and_titles_stay_text(word, shown, tmp_path):
    def tags(text):
        trace = traced(beamsearch, table({"<start>": [(1, text)]}))
        trace.title = text
        trace.save(tmp_path / "tree.html")
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.append((tag, [*dict(attributes)]))
        parser.feed((tmp_path / "tree.html").read_text(encoding="utf-8"))
        return trace, found

    trace, found = tags(word)
    assert found == tags("plain")[1]
    assert boxes(trace, "winning-path")[1] == (shown, "100%")


@pytest.mark.parametrize(
    ("word", "ems"),
    [("<start>", 4.0), ("</text>&amp;", 7.32), ("m" * 10, 9.74), ("ЩШЖЮЩШЖЮЩ", 9.73)],
)
def test_a_box_holds_its_word_in_a_wide_font(word, ems):
    """The widths are DejaVu Sans's, as Chromium measures them."""
    svg = ElementTree.fromstring(Trace(start=word).to_svg())
    box = svg.find(f".//{SVG}g[@class]/{SVG}rect")
    assert int(box.get("width")) >= round(ems * picture.WORD_SIZE) + 2 * picture.BOX_PADDING


def test_a_long_word_is_cut():
    trace = traced(beamsearch, table({"<start>": [(1, "x" * 100_000)]}))
    assert boxes(trace, "winning-path")[1][0].endswith("x…")
    assert len(trace.to_svg()) < 10_000


def test_saves_several_traces_in_one_file(tmp_path):
    save_traces([Trace("first"), Trace("second")], tmp_path / "trees.SVG")
    text = all_text((tmp_path / "trees.SVG").read_text(encoding="utf-8"))
    assert text.index("first") < text.index("second")
    with pytest.raises(ValueError, match=r"\.svg or \.html, got .*tree\.png"):
        Trace().save(tmp_path / "tree.png")
    assert not (tmp_path / "tree.png").exists()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ((1, "a", 0, "kept"), "parent"),
        ((-1, "a", 0, "kept"), "parent"),
        ((0, "a", math.nan, "kept"), "log_prob"),
        ((0, "a", 0, "lost"), "status"),
    ],
)
def test_refuses_a_bad_node(arguments, name):
    with pytest.raises(ValueError, match=name):
        Trace().add(*arguments)


def test_refuses_a_result_that_is_no_node():
    trace = Trace()
    trace.results = [3]
    with pytest.raises(ValueError, match="results"):
        trace.to_svg()


@pytest.mark.parametrize(
    ("log_prob", "label"),
    [
        (0, "100%"),
        (math.log(0.136875), "13.7%"),
        (math.log(0.00123), "0.12%"),
        (math.log(9.99e-7), "1.0e-6"),
        (-1000 * math.log(10) + math.log(2.5), "2.5e-1000"),
        (-1e30, "exp(-1e+30)"),
        (-math.inf, "0%"),
    ],
)
def test_probability_labels(log_prob, label):
    assert probability_label(log_prob) == label


def test_spaces_and_empty_words_are_visible():
    assert [word_label(word) for word in (" a b ", "  ", "")] == ["·a b·", "··", '""']
