"""Byte-level byte-pair encoding: text to tokens, and tokens back to bytes and positions."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from heapq import heapify, heappop, heappush
from itertools import count, repeat
from operator import iadd
from typing import Any

import regex

Merge = tuple[str, str]

CACHE_ENTRIES = 1 << 16
# Longer words are merged through a heap and are not cached, which bounds the cache's bytes too.
SHORT_WORD_BYTES = 48

_WORD = r"'(?:[stmd]|re|ve|ll)| ?[{L}]+| ?[{N}]+| ?[^\s{L}{N}]+|\s+(?!\S)|\s+"
_find_words = regex.compile(_WORD.format(L=r"\p{L}", N=r"\p{N}")).findall
# The standard engine has no Unicode properties, but splits ASCII about twice as fast.
_find_ascii_words = re.compile(_WORD.format(L="A-Za-z", N="0-9"), re.ASCII).findall

_NO_MERGE = (1 << 30) - 1


def _spell_bytes() -> str:
    """Each byte's letter in a token: itself if it is visible in Latin-1, else one from U+0100."""
    spare = map(chr, count(0x100))
    return "".join(
        letter if letter.isprintable() and letter != " " else next(spare)
        for letter in map(chr, range(256))
    )


BYTE_LETTERS = _spell_bytes()
_BYTE_OF = {letter: byte for byte, letter in enumerate(BYTE_LETTERS)}


def token_bytes(token: str) -> bytes:
    try:
        return bytes(map(_BYTE_OF.__getitem__, token))
    except KeyError:  # Not spelt in byte letters, so it can only stand for its own text.
        return token.encode()


def token_spans(text: str, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The characters of `text` that each token's bytes touch."""
    owners: Sequence[int] = range(len(text))
    if not text.isascii():
        owners = [index for index, character in enumerate(text) for _ in character.encode()]
    end = 0
    for token in tokens:
        start, end = end, end + len(token)
        yield owners[start], owners[end - 1] + 1


class BytePairEncoder(dict[str, tuple[str, ...]]):
    """Maps a word to its tokens, remembering recent words.

    It is a dict so that a known word costs no Python call. Threads need no lock: an entry never
    changes, and one that is lost is worked out again.
    """

    def __init__(self, merges: Sequence[Merge]) -> None:
        self.merges = merges
        self._ranks = {merge: rank for rank, merge in enumerate(merges)}
        self._merged = [left + right for left, right in merges]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.merges,)

    def tokenize(self, text: str) -> list[str]:
        words = _find_ascii_words(text) if text.isascii() else _find_words(text)
        return reduce(iadd, map(self.__getitem__, words), [])

    def __missing__(self, word: str) -> tuple[str, ...]:
        parts = [BYTE_LETTERS[byte] for byte in word.encode()]
        # ranks[i] is the rank of the merge of parts[i] with the part after it.
        ranks = list(map(self._ranks.get, zip(parts, parts[1:], strict=False), repeat(_NO_MERGE)))
        ranks.append(_NO_MERGE)
        if len(parts) > SHORT_WORD_BYTES:
            return self._merge_by_heap(parts, ranks)
        if len(self) >= CACHE_ENTRIES:
            self.clear()
        tokens = self[word] = self._merge_by_scan(parts, ranks)
        return tokens

    def _merge_by_scan(self, parts: list[str], ranks: list[int]) -> tuple[str, ...]:
        """Quadratic, but the scans run in C, which beats a heap on ordinary words."""
        rank_of, merged = self._ranks.get, self._merged
        last = len(parts) - 1
        while (rank := min(ranks)) != _NO_MERGE:
            at = ranks.index(rank)
            del parts[at], ranks[at]
            token = parts[at] = merged[rank]
            last -= 1
            if at:
                ranks[at - 1] = rank_of((parts[at - 1], token), _NO_MERGE)
            if at < last:
                ranks[at] = rank_of((token, parts[at + 1]), _NO_MERGE)
        return tuple(parts)

    def _merge_by_heap(self, parts: list[str], ranks: list[int]) -> tuple[str, ...]:
        """O(n log n): a linked list of parts, and a heap ordered by rank and then position."""
        rank_of, merged = self._ranks.get, self._merged
        size = len(parts)
        before, after = list(range(-1, size)), list(range(1, size + 1))
        heap = [rank * size + at for at, rank in enumerate(ranks) if rank != _NO_MERGE]
        heapify(heap)
        while heap:
            rank, at = divmod(heappop(heap), size)
            if ranks[at] != rank:  # One of the two parts has merged since this entry was made.
                continue
            absorbed = after[at]
            parts[absorbed], ranks[absorbed], ranks[at] = "", _NO_MERGE, _NO_MERGE
            token = parts[at] = merged[rank]
            left = before[at]
            right = after[at] = after[absorbed]
            before[right] = at
            if left >= 0:
                rank = ranks[left] = rank_of((parts[left], token), _NO_MERGE)
                if rank != _NO_MERGE:
                    heappush(heap, rank * size + left)
            if right < size:
                rank = ranks[at] = rank_of((token, parts[right]), _NO_MERGE)
                if rank != _NO_MERGE:
                    heappush(heap, rank * size + at)
        return tuple(filter(None, parts))
