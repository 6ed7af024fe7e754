import math
import random

import pytest

from paddle_beam import NBest


class Incomparable:
    def __lt__(self, other):
        raise AssertionError("a prefix was compared")

    __gt__ = __eq__ = __lt__


@pytest.mark.parametrize("seed", range(30))
def test_keeps_the_best_as_a_min_heap(seed):
    rng = random.Random(seed)
    size = rng.randint(1, 8)
    entries = [(rng.randint(-4, 4) / 4, rng.random() < 0.5, [i]) for i in range(rng.randint(0, 40))]
    best = NBest(size)
    for entry in entries:
        best.add(*entry)
    expected = sorted(entries, key=lambda entry: entry[:2], reverse=True)[:size]
    assert list(best) == expected
    assert len(best) == len(expected)
    assert sorted(best.array) == sorted(expected)
    assert all(best.array[(i - 1) // 2][:2] <= best.array[i][:2] for i in range(1, len(best)))


@pytest.mark.parametrize("order", [(True, False), (False, True)])
def test_a_complete_prefix_wins_a_tie(order):
    best = NBest(1)
    for complete in order:
        best.add(0.5, complete, [complete])
    assert best.array == [(0.5, True, [True])]


def test_prefixes_are_never_compared():
    prefixes = [Incomparable() for _ in range(9)]
    best = NBest(3)
    for prefix in prefixes:
        best.add(0.5, False, prefix)
    assert [id(prefix) for _, _, prefix in best] == [id(prefix) for prefix in prefixes[:3]]


@pytest.mark.parametrize("size", [0, -1, 2.5, None, True])
def test_refuses_a_bad_size(size):
    with pytest.raises((ValueError, TypeError), match="max_size"):
        NBest(size)


def test_refuses_nan():
    with pytest.raises(ValueError, match="NaN"):
        NBest(2).add(math.nan, False, [])
