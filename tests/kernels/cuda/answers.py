"""Checks a device's answers."""

from dataclasses import replace

import numpy as np

from tests.kernels import cpu, logits_cases
from tests.steps import Step, assert_same_selection


def assert_matches_cpu(device, step):
    """Exactly. A logarithm may differ in its last bit, so the CPU is given the device's."""
    accumulated = step
    if not step.is_accumulated:
        with np.errstate(all="ignore"):
            scores = step.pre_scores[:, None] + device.log(step.scores)
        accumulated = replace(step, scores=scores, is_accumulated=True)
    assert_same_selection(device.beam_search(step), cpu.beam_search(accumulated))


def live_step(scores, offsets, beam_size, **changes):
    rows = len(scores)
    step = Step(np.full(rows, 5), np.zeros(rows, scores.dtype), None, scores, offsets, beam_size, 0)
    return replace(step, **changes)


def assert_selects_right(device, case):
    candidates, counts, invalid_row = device.select_from_logits(case)
    assert invalid_row == -1
    logits_cases.check(case, candidates, counts)
