import numpy as np
import pytest

from tests import reference
from tests.kernels import cpu
from tests.random_steps import random_step
from tests.steps import Step, assert_same_selection, recorded_steps


def assert_every_path_selects(step, expected):
    for instruction_set in cpu.instruction_sets():
        for threads in (1, 3):
            got = cpu.beam_search(step, instruction_set, threads)
            assert_same_selection(got, expected, step.is_accumulated)


def test_every_recorded_step():
    steps = list(recorded_steps())
    assert len(steps) == 894
    for step, expected in steps:
        assert_every_path_selects(step, expected)


def test_the_reference_is_fluid():
    for step, expected in recorded_steps():
        assert_same_selection(reference.beam_search(step), expected, step.is_accumulated)


@pytest.mark.parametrize("first_seed", range(0, 1000, 100))
def test_random_steps_agree_with_the_reference(first_seed):
    for seed in range(first_seed, first_seed + 100):
        print("seed", seed)
        step = random_step(seed)
        assert_every_path_selects(step, reference.beam_search(step))


@pytest.mark.parametrize("seed", range(10))
def test_wide_beams_and_vocabularies(seed):
    step = random_step(seed, widths=[50265, 128000], beam_size=[4, 256, 1024][seed % 3])
    assert_every_path_selects(step, reference.beam_search(step))


@pytest.mark.parametrize("seed", range(10))
def test_rows_of_no_columns(seed):
    step = random_step(seed, widths=[0])
    assert_every_path_selects(step, reference.beam_search(step))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [5, 64, 67, 515, 1031])
def test_the_best_is_found_in_any_column(dtype, width):
    scores = np.eye(width, dtype=dtype)
    zeros = np.zeros(width, dtype)
    step = Step(zeros.astype("int64"), zeros, None, scores, list(range(width + 1)), 1, -1)
    for instruction_set in cpu.instruction_sets():
        assert cpu.beam_search(step, instruction_set).ids.tolist() == list(range(width))


@pytest.mark.parametrize(
    ("row", "columns"), [([1, 1, 1, 1, 1], [0, 1, 4]), ([1, 1, 1, 1, 2], [4, 0, 1])]
)
def test_the_last_place_goes_to_the_last_tie(row, columns):
    step = Step(np.array([5]), np.zeros(1, "float32"), None, np.float32([row]), [0, 1], 3, -1)
    assert cpu.beam_search(step).ids.tolist() == columns
