"""Gives each node of a trace a column and a row.

A column is one step. The winning path runs straight along row 0. A branch that left it by a more
probable word lies above, and the others below. No two edges cross.
"""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paddle_beam.sentences.trace import Trace

MAX_NODES = 20_000
MAX_ROWS = 40


class Layout:
    """`columns` lists the drawn nodes of each step from top to bottom; `rows` places them."""

    def __init__(self, trace: Trace) -> None:
        self.nodes = trace.nodes
        for result in trace.results:
            if not 0 <= result < len(self.nodes):
                raise ValueError(
                    f"results must hold nodes from 0 to {len(self.nodes) - 1}, got {result}"
                )
        self.totals = [0.0]
        self.children: list[list[int]] = [[] for _ in self.nodes]
        for index, node in enumerate(self.nodes[1:], start=1):
            self.totals.append(self.totals[node.parent] + node.log_prob)
            self.children[node.parent].append(index)
        self._steps_left = [0] * len(self.nodes)
        for index in range(len(self.nodes) - 1, 0, -1):
            parent = self.nodes[index].parent
            self._steps_left[parent] = max(self._steps_left[parent], self._steps_left[index] + 1)
        self.winning = {index for result in trace.results[:1] for index in self.path(result)}
        self._returned = {index for result in trace.results for index in self.path(result)}
        self._max_rows = max(1, min(MAX_ROWS, MAX_NODES // (self._steps_left[0] + 1)))
        self.rows = {0: 0}
        self.columns = [[0]]
        while column := self._choose_children(self.columns[-1]):
            self._place(column)
            self.columns.append(column)

    def path(self, index: int, limit: int | None = None) -> list[int]:
        """The nodes from the root to this one, or the last `limit` of them."""
        path: list[int] = []
        while index >= 0 and len(path) != limit:
            path.append(index)
            index = self.nodes[index].parent
        return path[::-1]

    def _importance(self, index: int) -> tuple[bool, bool, int, float]:
        on_paths = index in self.winning, index in self._returned
        return *on_paths, self._steps_left[index], self.totals[index]

    def _choose_children(self, parents: list[int]) -> list[int]:
        """The next column. `children` is cut down to the drawn ones, most probable first."""
        offered = [child for parent in parents for child in self.children[parent]]
        chosen = set(heapq.nlargest(self._max_rows, offered, self._importance))
        for parent in parents:
            drawn = [child for child in self.children[parent] if child in chosen]
            self.children[parent] = sorted(drawn, key=lambda child: -self.nodes[child].log_prob)
        return [child for parent in parents for child in self.children[parent]]

    def _place(self, column: list[int]) -> None:
        """Keeps each parent's most important child level with it, as far as there is room."""
        wanted: dict[int, int] = {}
        for parent in dict.fromkeys(self.nodes[index].parent for index in column):
            family = self.children[parent]
            heir = family.index(max(family, key=self._importance))
            wanted |= {child: self.rows[parent] + i - heir for i, child in enumerate(family)}
        middle = column.index(max(column, key=self._importance))
        self.rows[column[middle]] = 0
        for direction, side in ((-1, column[:middle][::-1]), (1, column[middle + 1 :])):
            row = 0
            # Without this bound, a long-lived branch could drift ever further out.
            furthest = len(side) + 2
            for remaining, index in zip(range(len(side) - 1, -1, -1), side, strict=True):
                distance = min(direction * wanted[index], furthest - remaining)
                row = self.rows[index] = direction * max(distance, direction * row + 1)
