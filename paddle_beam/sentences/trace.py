"""A plain record of one search, which any decoder can fill."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from paddle_beam.sentences.picture import draw_page, draw_svg

Status = Literal["kept", "pruned", "complete"]
STATUSES = get_args(Status)
DRAW_BY_SUFFIX = {".svg": draw_svg, ".html": draw_page, ".htm": draw_page}


@dataclass(slots=True)
class Node:
    """One candidate: the prefix at node `parent`, and one more word of probability `log_prob`."""

    parent: int
    word: Any
    log_prob: float
    status: Status
    score: float | None = None


class Trace:
    """The candidates that a search of one source weighed, as a tree. A notebook draws it.

    `nodes[0]` is the root, and a parent comes before its children. `results` holds the last node
    of each returned hypothesis, best first.
    """

    def __init__(self, title: str = "", start: Any = "<start>") -> None:
        self.title = title
        self.nodes = [Node(-1, start, 0.0, "kept")]
        self.results: list[int] = []
        self.separator = " "

    def add(
        self, parent: int, word: Any, log_prob: float, status: Status, score: float | None = None
    ) -> int:
        """Records a candidate and returns its index in `nodes`.

        `log_prob` is that of the word alone. Give `score` where the search ranked by something
        other than their sum, as it does under a length penalty.
        """
        if not 0 <= parent < len(self.nodes):
            raise ValueError(f"parent must be a node from 0 to {len(self.nodes) - 1}, got {parent}")
        if not log_prob < math.inf:
            raise ValueError(f"log_prob must be a finite number or -inf, got {log_prob}")
        if status not in STATUSES:
            raise ValueError(f"status must be one of {STATUSES}, got {status!r}")
        score = None if score is None else float(score)
        self.nodes.append(Node(int(parent), word, float(log_prob), status, score))
        return len(self.nodes) - 1

    def spelled(self, spell: Callable[[Any], str], separator: str = "") -> "Trace":
        """A copy with `spell(word)` for each word, such as text for token ids."""
        copy = Trace(self.title)
        copy.nodes = [replace(node, word=spell(node.word)) for node in self.nodes]
        copy.results = list(self.results)
        copy.separator = separator
        return copy

    def to_svg(self) -> str:
        return draw_svg([self])

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the picture: an .svg file, or one self-contained .html page."""
        save_traces([self], path)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __repr__(self) -> str:
        return f"<Trace {self.title!r}: {len(self.nodes)} nodes>"


def check_picture_path(path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in DRAW_BY_SUFFIX:
        raise ValueError(f"a picture's file name must end in .svg or .html, got {str(path)!r}")


def save_traces(traces: Sequence[Trace], path: str | PathLike[str]) -> None:
    """Writes the pictures of several searches into one file, one below another."""
    check_picture_path(path)
    draw = DRAW_BY_SUFFIX[Path(path).suffix.lower()]
    Path(path).write_text(draw(traces), encoding="utf-8")
