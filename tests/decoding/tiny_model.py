"""A seeded recurrent model, small enough to run the same in NumPy, torch and Paddle."""

from typing import NamedTuple

import numpy as np

VOCAB, HIDDEN = 12, 8


class Weights(NamedTuple):
    embedding: np.ndarray
    recurrent: np.ndarray
    output: np.ndarray


def weights(dtype="float32"):
    # RandomState's stream is frozen, and the recorded searches depend on it.
    random = np.random.RandomState(0)
    shapes = (VOCAB, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, VOCAB)
    scales = 1.0, 0.3, 0.6
    return Weights(
        *(
            (random.randn(*shape) * scale).astype(dtype)
            for shape, scale in zip(shapes, scales, strict=True)
        )
    )


def memory(seed, sources, dtype="float32"):
    """What each source gives the model in place of an encoded sentence."""
    return (np.random.RandomState(seed).randn(sources, HIDDEN) * 0.5).astype(dtype)


def recur(tanh, model, ids, hidden, memory):
    hidden = tanh(model.embedding[ids] + hidden @ model.recurrent + memory)
    return hidden @ model.output, hidden
