"""The probability tree that a user's function defines, explored one prefix at a time."""

import math
import reprlib
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, takewhile
from operator import itemgetter
from typing import Any, NamedTuple

from paddle_beam.sentences.trace import Status, Trace

START = "<start>"
END = "<end>"
TRACED_WORDS_PER_PREFIX = 3
WORDS_PER_CHUNK = 128

ProbabilitiesFunction = Callable[[list[Any]], Iterable[tuple[float, Any]]]


@dataclass(frozen=True, slots=True)
class Prefix:
    """Words are held in linked chunks, so that long prefixes share memory and still copy fast."""

    log_prob: float
    probability: float
    length: int
    last_words: tuple[Any, ...]
    earlier: "Prefix | None"

    def extended(self, probability: float, word: Any) -> "Prefix":
        chunk_is_full = len(self.last_words) == WORDS_PER_CHUNK
        return Prefix(
            self.log_prob + math.log(probability),
            self.probability * probability,
            self.length + 1,
            (word,) if chunk_is_full else (*self.last_words, word),
            self if chunk_is_full else self.earlier,
        )

    def words(self) -> list[Any]:
        chunks = []
        prefix: Prefix | None = self
        while prefix is not None:
            chunks.append(prefix.last_words)
            prefix = prefix.earlier
        return list(chain.from_iterable(reversed(chunks)))


class Candidate(NamedTuple):
    """A prefix and one more word. `serial` is unique, and grows in the order of discovery."""

    log_prob: float
    serial: int
    parent: Prefix
    parent_node: int
    probability: float
    word: Any


class ProbabilityTree:
    """Calls and checks the function, remembers the best complete sentence, and fills the trace."""

    def __init__(self, function: ProbabilitiesFunction, trace: Trace | None) -> None:
        if not callable(function):
            raise TypeError(
                f"probabilities_function must be callable, got {reprlib.repr(function)}"
            )
        if trace is not None:
            if not isinstance(trace, Trace):
                raise TypeError(f"trace must be a Trace to fill, got {reprlib.repr(trace)}")
            trace.nodes, trace.results = Trace(start=START).nodes, []
        self._function = function
        self._trace = trace
        self._node_of_serial = {0: 0}
        self._candidates_seen = 1
        self._best: Candidate | None = None
        self.best_log_prob = -math.inf
        self.root = Candidate(0.0, 0, Prefix(0.0, 1.0, -1, (), None), -1, 1.0, START)

    def expand(self, candidate: Candidate, limit: int, floor: float = -math.inf) -> list[Candidate]:
        """Up to `limit` of the candidate's incomplete children above `floor`, best first.

        No word raises a prefix's probability, so a child that does not beat the best complete
        sentence can never win, and is left out.
        """
        prefix = candidate.parent.extended(candidate.probability, candidate.word)
        node = self._record(candidate, "kept")
        pairs = self._next_words(prefix)
        first_serial = self._candidates_seen
        self._candidates_seen += len(pairs)

        def child(rank: int) -> Candidate:
            probability, word = pairs[rank]
            log_prob = prefix.log_prob + math.log(probability)
            return Candidate(log_prob, first_serial + rank, prefix, node, probability, word)

        # An ending counts however low it ranks, since all that outrank it may yet fade.
        for ending in (child(rank) for rank, (_, word) in enumerate(pairs) if _is_end(word)):
            if ending.log_prob > self.best_log_prob:
                self._best, self.best_log_prob = ending, ending.log_prob
        if self._trace is not None:
            for shown in map(child, range(min(TRACED_WORDS_PER_PREFIX, len(pairs)))):
                self._record(shown, "complete" if _is_end(shown.word) else "pruned")
        floor = max(floor, self.best_log_prob)
        return list(takewhile(lambda c: c.log_prob > floor, map(child, range(len(pairs))[:limit])))

    def best_sentence(self, otherwise: str) -> tuple[list[Any], float]:
        """The best complete sentence seen. With none, raises the message `otherwise`."""
        best = self._best
        if best is None:
            raise ValueError(otherwise)
        if self._trace is not None:
            self._trace.results = [self._record(best, "complete")]
        # The product is what a user would work out by hand, until it loses its precision.
        product = best.parent.probability * best.probability
        probability = product if product >= sys.float_info.min else math.exp(best.log_prob)
        return best.parent.words(), probability

    def _next_words(self, prefix: Prefix) -> list[tuple[float, Any]]:
        """The function's possible words, checked, and most probable first."""
        pairs = self._function(prefix.words())
        if not isinstance(pairs, Iterable):
            raise TypeError(_complaint(prefix, pairs, "(probability, word) pairs"))
        possible = []
        for pair in pairs:
            try:
                probability, word = pair
                in_range = 0 <= probability <= 1
                probability = float(probability)
            except (TypeError, ValueError):
                raise TypeError(_complaint(prefix, pair, "a (probability, word) pair")) from None
            except ArithmeticError:  # Decimal's NaN refuses to be compared.
                in_range = False
            if not in_range:
                raise ValueError(_complaint(prefix, pair, "a probability from 0 to 1"))
            if probability > 0:
                possible.append((probability, word))
        return sorted(possible, key=itemgetter(0), reverse=True)

    def _record(self, candidate: Candidate, status: Status) -> int:
        if self._trace is None:
            return 0
        if candidate.serial not in self._node_of_serial:
            self._node_of_serial[candidate.serial] = self._trace.add(
                candidate.parent_node, candidate.word, math.log(candidate.probability), status
            )
        node = self._node_of_serial[candidate.serial]
        self._trace.nodes[node].status = status
        return node


def _is_end(word: Any) -> bool:
    return isinstance(word, str) and word == END  # An array would compare item by item.


def _complaint(prefix: Prefix, value: Any, expected: str) -> str:
    words = prefix.words()
    where = repr(words) if len(words) <= 8 else f"{prefix.length} words ending in {words[-5:]}"
    return f"probabilities_function gave {reprlib.repr(value)} after {where}; expected {expected}"
