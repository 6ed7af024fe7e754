"""Draws traces as SVG. It uses no script, style sheet or id, so it can be pasted into any page."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from paddle_beam.sentences.labels import (
    markup,
    printable,
    probability_label,
    shortened,
    text_width,
    word_label,
)
from paddle_beam.sentences.layout import Layout

if TYPE_CHECKING:
    from paddle_beam.sentences.trace import Trace

# Lengths are in pixels.
MARGIN = 24
MIN_WIDTH, MAX_WIDTH = 780, 1280
ROW_HEIGHT, BOX_HEIGHT, BOX_PADDING = 32, 24, 10
BEND_WIDTH, ODDS_WIDTH = 48, 38
WORD_SIZE, NUMBER_SIZE, TITLE_SIZE = 13, 10.5, 17
BOLD_WIDENING = 1.16
MAX_WORD_WIDTH = 180
MAX_RESULTS_LISTED = 5
WORDS_IN_TOOLTIP = 24

INK, FAINT_INK, RULE = "#1c2433", "#667085", "#e4e7ec"


class Style(NamedTuple):
    name: str
    fill: str
    outline: str
    word: str
    number: str
    edge: str
    dashes: str = "none"


WINNING = Style("winning path", "#2450c8", "#2450c8", "#ffffff", "#d5e0ff", "#2450c8")
WINNING_END = Style("winning end", "#0f7a4d", "#0f7a4d", "#ffffff", "#d3f5e3", "#2450c8")
STYLE_OF_STATUS = {
    "kept": Style("kept", "#e9efff", "#93abee", "#1b3278", "#4a62a8", "#93abee"),
    "complete": Style("complete", "#e1f6ea", "#4fb584", "#0b5636", "#2b7a55", "#7ccaa4"),
    "pruned": Style("pruned", "#ffffff", "#b9c0cc", FAINT_INK, "#7d8697", "#ccd2db", "3 3"),
}


def draw_svg(traces: Sequence[Trace]) -> str:
    """One SVG document, with the traces one below another."""
    pictures = [Picture(trace) for trace in traces]
    width = max((picture.width for picture in pictures), default=MIN_WIDTH)
    parts = []
    height = 0
    for picture in pictures:
        rule = f'<path d="M0 0H{width}" stroke="{FAINT_INK}"/>\n' if height else ""
        parts.append(f'<g transform="translate(0 {height})">\n{rule}{picture.svg}\n</g>\n')
        height += picture.height
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="The tree of a search" '
        'font-family="Helvetica, Arial, sans-serif">\n'
        f'<rect width="{width}" height="{height}" rx="8" fill="#ffffff"/>\n{"".join(parts)}</svg>\n'
    )


def draw_page(traces: Sequence[Trace]) -> str:
    """One self-contained HTML page."""
    title = traces[0].title if len(traces) == 1 and traces[0].title else "Search tree"
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f"<title>{markup(title)}</title>\n"
        "<style>body { margin: 16px; background: #f2f4f7 } "
        "svg { display: block; margin: auto; max-width: 100%; height: auto }</style>\n"
        f"{draw_svg(traces)}</html>\n"
    )


class Picture:
    """One trace: a heading, then the tree in bands that wrap like lines of text, then a key."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._layout = layout = Layout(trace)
        self._labels = {index: self._label(index) for index in layout.rows}
        self._box_widths = {index: _box_width(*label) for index, label in self._labels.items()}
        self._column_widths = [max(map(self._box_widths.__getitem__, c)) for c in layout.columns]
        bands = self._split_into_bands()
        self.width = max(MIN_WIDTH, *(self._band_width(band) for band in bands))
        self.height = MARGIN  # Each part below is drawn at this height, and adds its own.
        parts = [*self._heading()]
        for band in bands:
            parts.extend(self._band(band))
        parts.extend(self._key())
        self.svg = "\n".join(parts)

    def _label(self, index: int) -> tuple[str, str]:
        word = shortened(word_label(self._trace.nodes[index].word), WORD_SIZE, MAX_WORD_WIDTH)
        return word, self._figure(index) if index else ""

    def _figure(self, index: int) -> str:
        score = self._trace.nodes[index].score
        probability = probability_label(self._layout.totals[index])
        return probability if score is None else f"{probability}, score {score:.4g}"

    def _sentence(self, path: list[int]) -> str:
        words = (str(self._trace.nodes[index].word) for index in path)
        return printable(self._trace.separator.join(words).strip(" "))

    def _style(self, index: int) -> Style:
        status = self._trace.nodes[index].status
        if index in self._layout.winning:
            return WINNING_END if status == "complete" else WINNING
        return STYLE_OF_STATUS[status]

    def _band_width(self, steps: range) -> int:
        gaps = (len(steps) - 1) * (BEND_WIDTH + ODDS_WIDTH)
        return 2 * MARGIN + gaps + sum(self._column_widths[steps.start : steps.stop])

    def _split_into_bands(self) -> list[range]:
        """Each band repeats the last step of the one before, so that no edge is cut."""
        bands = [range(1)]
        for step in range(1, len(self._layout.columns)):
            longer = range(bands[-1].start, step + 1)
            if self._band_width(longer) <= MAX_WIDTH:
                bands[-1] = longer
            else:
                bands.append(range(step - 1, step + 1))
        return bands

    def _heading(self) -> Iterator[str]:
        room = self.width - 2 * MARGIN
        if self._trace.title:
            title = shortened(printable(self._trace.title), TITLE_SIZE, room / BOLD_WIDENING)
            yield _text(MARGIN, self.height + 14, title, TITLE_SIZE, INK, 'font-weight="bold"')
            self.height += 28
        results = self._trace.results
        for rank, result in enumerate(results[:MAX_RESULTS_LISTED], start=1):
            name = "Best:" if len(results) == 1 else f"{rank}."
            ended = self._trace.nodes[result].status == "complete"
            figure = f"({self._figure(result)}{'' if ended else ', unfinished'})"
            sentence = self._sentence(self._layout.path(result)[1 : -1 if ended else None])
            sentence = shortened(sentence, 14, room - text_width(f"{name} {figure}", 14) - 16)
            yield (
                f'<text x="{MARGIN}" y="{self.height + 12}" font-size="14" fill="{FAINT_INK}">'
                f'{name} <tspan fill="{WINNING.fill if rank == 1 else INK}">{markup(sentence)}'
                f"</tspan> \u200e{figure}</text>"  # The mark keeps a right-to-left sentence apart.
            )
            self.height += 21
        self.height += 8

    def _band(self, steps: range) -> Iterator[str]:
        layout = self._layout
        columns = layout.columns[steps.start : steps.stop]
        if steps.start:
            columns[0] = [index for index in columns[0] if layout.children[index]]
        rows = [layout.rows[index] for column in columns for index in column]
        row_zero = self.height + 40 - min(rows) * ROW_HEIGHT
        yield self._rule()
        edges, boxes = [], []
        x, parent_x = MARGIN, 0
        for step, column in zip(steps, columns, strict=True):
            if step:
                yield _text(x + 2, self.height + 17, f"step {step}", NUMBER_SIZE, FAINT_INK)
            for index in column:
                y = row_zero + layout.rows[index] * ROW_HEIGHT
                boxes.append(self._box(index, x, y))
                if step > steps.start:
                    layer = index in layout.winning, layout.nodes[index].status != "pruned"
                    edges.append((layer, self._edge(index, parent_x, x, row_zero)))
                if step == steps[-1] and layout.children[index]:
                    end = x + self._box_widths[index] + 4
                    boxes.append(_text(end, y + 1, "…", WORD_SIZE, FAINT_INK))
            x, parent_x = x + self._column_widths[step] + BEND_WIDTH + ODDS_WIDTH, x
        yield from (edge for _, edge in sorted(edges, key=lambda edge: edge[0]))
        yield from boxes
        self.height = row_zero + max(rows) * ROW_HEIGHT + 28

    def _edge(self, index: int, parent_x: int, x: int, row_zero: int) -> str:
        node, style = self._trace.nodes[index], self._style(index)
        parent_y, y = (row_zero + self._layout.rows[i] * ROW_HEIGHT for i in (node.parent, index))
        bend_start, bend_end = x - ODDS_WIDTH - BEND_WIDTH, x - ODDS_WIDTH
        # A fuller curve would be upright in the middle, where separate families would merge.
        pull = BEND_WIDTH // 4
        thickness = 1 + 3 * math.exp(min(node.log_prob, 0))
        ink = WINNING.fill if index in self._layout.winning else FAINT_INK
        odds = probability_label(node.log_prob)
        return (
            f'<path d="M{parent_x + self._box_widths[node.parent]} {parent_y}H{bend_start}'
            f'C{bend_start + pull} {parent_y} {bend_end - pull} {y} {bend_end} {y}H{x}" '
            f'fill="none" stroke="{style.edge}" stroke-width="{thickness:.1f}"/>'
            + _text(x - 4, y - 6, odds, NUMBER_SIZE, ink, 'text-anchor="end"')
        )

    def _box(self, index: int, x: int, y: int) -> str:
        style, width = self._style(index), self._box_widths[index]
        word, figure = self._labels[index]
        path = self._layout.path(index, WORDS_IN_TOOLTIP)
        tooltip = (
            f"{'… ' if path[0] else ''}{markup(self._sentence(path)[-400:])}\n"
            f"{self._trace.nodes[index].status}, log probability {self._layout.totals[index]:.4f}"
        )
        right = x + width - BOX_PADDING
        return (
            f'<g class="paddle-beam-{style.name.replace(" ", "-")}"><title>{tooltip}</title>'
            + _pill(x, y, width, BOX_HEIGHT, style)
            + _text(x + BOX_PADDING, y + 4, word, WORD_SIZE, style.word)
            + _text(right, y + 4, figure, NUMBER_SIZE, style.number, 'text-anchor="end"')
            + "</g>"
        )

    def _key(self) -> Iterator[str]:
        yield self._rule()
        x, y = MARGIN, self.height + 20
        for style in (WINNING, *STYLE_OF_STATUS.values()):
            yield _pill(x, y, 22, 12, style) + _text(x + 28, y + 4, style.name, 12, INK)
            x += 44 + round(text_width(style.name, 12))
        note = "Lines: a word's probability. Boxes: the whole prefix's."
        yield _text(self.width - MARGIN, y + 4, note, 12, FAINT_INK, 'text-anchor="end"')
        if left_out := len(self._trace.nodes) - len(self._layout.rows):
            y += 22
            yield _text(MARGIN, y + 4, f"Left out for room: {left_out:,} prefixes.", 12, FAINT_INK)
        self.height = y + MARGIN

    def _rule(self) -> str:
        return f'<path d="M{MARGIN} {self.height}H{self.width - MARGIN}" stroke="{RULE}"/>'


def _box_width(word: str, figure: str) -> int:
    figure_width = 7 + text_width(figure, NUMBER_SIZE) if figure else 0
    return round(2 * BOX_PADDING + text_width(word, WORD_SIZE) + figure_width)


def _pill(x: int, y: int, width: int, height: int, style: Style) -> str:
    return (
        f'<rect x="{x}" y="{y - height // 2}" width="{width}" height="{height}" rx="{height // 2}" '
        f'fill="{style.fill}" stroke="{style.outline}" stroke-dasharray="{style.dashes}"/>'
    )


def _text(x: int, y: int, text: str, size: float, color: str, attributes: str = "") -> str:
    position = f'x="{x}" y="{y}" {attributes}'.rstrip()
    return f'<text {position} font-size="{size}" fill="{color}">{markup(text)}</text>'
