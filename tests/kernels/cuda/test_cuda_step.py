"""The CUDA step against fluid's records and against the CPU kernel."""

import numpy as np
import pytest

from tests import reference
from tests.kernels.cuda.answers import assert_matches_cpu, live_step
from tests.random_steps import PATTERNS, random_step
from tests.steps import assert_same_selection, recorded_steps


def test_every_recorded_step(device):
    steps = list(recorded_steps())
    assert len(steps) == 894
    for step, expected in steps:
        assert_same_selection(device.beam_search(step), expected, step.is_accumulated)


@pytest.mark.parametrize("first_seed", range(0, 500, 50))
def test_random_steps(device, first_seed):
    for seed in range(first_seed, first_seed + 50):
        print("seed", seed)
        device.seed(seed)
        assert_matches_cpu(device, random_step(seed))


@pytest.mark.parametrize("seed", range(len(PATTERNS)))
def test_wide_beams_and_vocabularies(device, seed):
    beam_size = [1024, 4, 257][seed % 3]
    assert_matches_cpu(device, random_step(seed, widths=[50265, 300_001], beam_size=beam_size))


@pytest.mark.parametrize("seed", range(len(PATTERNS)))
def test_a_full_beam_of_1024(device, seed):
    step = random_step(seed, widths=[[3, 40, 300][seed % 3]], beam_size=1024)
    assert_matches_cpu(device, step)


@pytest.mark.parametrize("seed", range(10))
def test_rows_of_no_columns(device, seed):
    assert_matches_cpu(device, random_step(seed, widths=[0]))


@pytest.mark.parametrize("offsets", [[0], [0, 0, 0]])
def test_no_rows(device, offsets):
    assert_matches_cpu(device, live_step(np.zeros((0, 9), "float32"), offsets, 4))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_best_is_found_in_any_column_at_any_alignment(device, dtype):
    width = 4096 + 261
    columns = [*range(12), *range(120, 136), *range(248, 264), *range(width - 12, width)]
    best = np.repeat(columns, 4)
    scores = np.zeros((len(best), width), dtype)
    scores[np.arange(len(best)), best] = 1
    step = live_step(scores, list(range(len(best) + 1)), 1)
    assert device.beam_search(step).ids.tolist() == best.tolist()


def test_thousands_of_ragged_sources(device):
    rng = np.random.RandomState(0)
    offsets = np.cumsum([0, *rng.randint(0, 4, 3000)]).tolist()
    scores = rng.randint(0, 5, (offsets[-1], 3)).astype("float32")
    assert_matches_cpu(
        device, live_step(scores, offsets, 4, pre_ids=rng.randint(0, 2, len(scores)))
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_tile_whose_largest_probability_scores_nan(device, dtype):
    scores = np.full((2, 5000), np.nan, dtype)
    scores[0, 1000:1002] = np.inf, 0.5
    pre_scores = np.full(2, -np.inf, dtype)
    step = live_step(scores, [0, 2], 1, pre_scores=pre_scores, is_accumulated=False)
    assert device.beam_search(step).ids.tolist() == [1001]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logarithms_are_within_a_bit_of_the_cpus(device, dtype):
    values = np.exp(-np.random.RandomState(0).exponential(10, 20_000)).astype(dtype)
    np.testing.assert_array_max_ulp(device.log(values), reference.libm_log(values), 1)


def test_a_beam_beyond_the_limit_is_refused(device):
    with pytest.raises(ValueError, match="beam_size is 1025; expected at most 1024 on a GPU"):
        device.beam_search(live_step(np.zeros((1, 2000), "float32"), [0, 1], 1025))


def test_a_huge_beam_costs_only_its_candidates(device):
    scores = np.random.RandomState(0).rand(6, 256).astype("float32")
    assert_matches_cpu(device, live_step(scores, [0, 4, 6], 2**62))
