"""Seeded steps that aim at the kernels' weak points."""

import numpy as np

from tests.steps import Step

# Around each vector, mask and block size, and a real vocabulary.
WIDTHS = [1, 2, 3, 7, 8, 15, 17, 31, 33, 63, 64, 65, 127, 511, 512, 513, 1025, 4099, 16385, 32000]
ORDINARY_PATTERNS = [
    "random",
    "ties",
    "equal",
    "ascending",
    "descending",
    "close",
    "holes",
    "spikes",
]
PATTERNS = [*ORDINARY_PATTERNS, "special", "nan_blocks"]


def random_step(seed, *, dtype=None, patterns=PATTERNS, widths=WIDTHS, beam_size=None):
    rng = np.random.RandomState(seed)
    dtype = dtype or rng.choice(["float32", "float32", "float64"])
    pattern, width = patterns[seed % len(patterns)], int(rng.choice(widths))
    beam_size = beam_size or int(rng.choice([1, 2, 3, 4, 5, 8, 16, 33, 100]))
    most_rows = min(beam_size + 1, max(2, 60_000 // max(width, 1)))
    counts = rng.randint(0, most_rows + 1, rng.randint(1, 4 if width > 5000 else 7))
    counts[rng.randint(len(counts))] = rng.randint(1, most_rows + 1)
    rows, end_id = int(counts.sum()), int(rng.choice([-1, 0, 2]))
    is_accumulated = bool(rng.rand() < 0.5)

    pre_ids = np.where(rng.rand(rows) < rng.choice([0, 0.2, 0.8]), end_id, rng.randint(3, 99, rows))
    # A large prefix score rounds many different probabilities to one sum.
    pre_scores = -rng.choice([0, 1, 30, 1e6, 1e9]) * rng.randint(0, 3, rows) / 2
    scores = _probabilities(rng, pattern, (rows, width))
    if is_accumulated:
        with np.errstate(divide="ignore"):
            scores = np.log(scores)
    if pattern == "holes":
        pre_scores[rng.rand(rows) < 0.3] = -np.inf
    if pattern == "special":
        tiny, most = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
        specials = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, -1.0, tiny, 2 * tiny, most, -most]
        specials = rng.choice(specials, rng.randint(1, 5))
        for values in (scores, pre_scores):
            chosen = rng.rand(*values.shape) < rng.choice([0.001, 0.3, 1])
            values[chosen] = rng.choice(specials, chosen.sum())
    if pattern == "nan_blocks":
        scores[rng.rand(rows, width) >= rng.choice([0, 1, 3]) / max(width, 1)] = np.nan
        scores[rng.rand(rows, width) < 2 / max(width, 1)] = -np.inf if is_accumulated else 0
    ids = rng.randint(0, 2**40, (rows, width), "int64") if rng.rand() < 0.5 else None
    offsets = [0, *np.cumsum(counts).tolist()]
    return Step(
        pre_ids.astype("int64"),
        pre_scores.astype(dtype),
        ids,
        scores.astype(dtype),
        offsets,
        beam_size,
        end_id,
        is_accumulated,
    )


def _probabilities(rng, pattern, shape):
    levels = {"ties": rng.choice([2, 5, 300]), "equal": 1}.get(pattern, 20_000)
    values = rng.randint(1, levels + 1, shape) / levels
    if pattern in ("ascending", "descending"):
        values = np.sort(values, axis=rng.choice([None, 1])).reshape(shape)
        return values if pattern == "ascending" else values[::-1, ::-1].copy()
    if pattern == "close":
        return 0.25 + rng.randint(0, 200, shape) * 2.0**-25
    if pattern == "holes":
        values[rng.rand(*shape) < rng.choice([0.5, 0.999, 1])] = 0
    if pattern == "spikes":
        return np.where(rng.rand(*shape) < 4 / max(shape[1], 1), 0.5, values / 4)
    return values
