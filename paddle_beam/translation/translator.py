"""Lines of English in, translations out: checking, batching by length, and the search."""

import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import paddle
from tqdm import tqdm

from paddle_beam.decoding import generate
from paddle_beam.sentences.trace import DRAW_BY_SUFFIX, Trace, check_picture_path
from paddle_beam.translation.files import PathOrStream, open_input, open_output, read_lines
from paddle_beam.translation.layers import Tensor
from paddle_beam.translation.options import (
    DEFAULT_MODEL,
    FORMATS,
    MAX_LINE_CHARACTERS,
    MAX_LINE_TOKENS,
    MAX_TREES,
    Options,
)
from paddle_beam.translation.ranks import Ranks
from paddle_beam.translation.t5 import T5

logger = logging.getLogger("paddle_beam.translation")

_BATCHES_IN_WINDOW = 16
# Beams times source tokens. The cache grows with this, so long lines and wide beams go in smaller
# batches than were asked for.
_BATCH_BUDGET = 32768
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Translation:
    """`score` is the log-probability after the length penalty. `ids` includes the end token,
    unless `max_length` came first; `finished` is then false."""

    text: str
    score: float
    ids: list[int]
    finished: bool


@dataclass(frozen=True)
class _Line:
    number: int
    text: str
    ids: list[int]  # With the prompt and the end token; empty for a blank line.


class Translator:
    """Translates English with a T5 model, on the CPU. It is eager: see `paddle.disable_static`.

    Characters that the vocabulary loses, and translations cut off at `max_length`, are reported as
    warnings to the logger "paddle_beam.translation".
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        to: str = Options.to,
        beam_size: int = Options.beam_size,
        max_length: int = Options.max_length,
        length_penalty: float = Options.length_penalty,
        n_best: int = Options.n_best,
        batch_size: int = Options.batch_size,
    ) -> None:
        self._options = Options(to, beam_size, max_length, length_penalty, n_best, batch_size)
        _require_eager_mode()
        self._model = T5(model)
        self._vocabulary = self._model.vocabulary
        self._prompt = self._vocabulary.encode(self._options.prompt)[:-1]

    def translate(self, text: str) -> str:
        """The best translation of each line of `text`."""
        if not isinstance(text, str):
            raise TypeError(f"text is a {type(text).__name__}; expected a str (or translate_lines)")
        results = self.translate_lines(re.split("\r\n?|\n", text))
        return "\n".join(translations[0].text if translations else "" for translations in results)

    def translate_lines(self, lines: Iterable[str]) -> Iterator[list[Translation]]:
        """For each line in order, its `n_best` translations, best first; none for a blank line.

        It reads only a few batches ahead, so `lines` may be endless.
        """
        if isinstance(lines, str):
            raise TypeError("lines is one str; expected an iterable of them (or use translate)")
        windows = self._translate_windows(lines, Ranks(self._translate_batch))
        return (translations for window in windows for _, translations in window)

    def translate_file(
        self,
        source: PathOrStream,
        target: PathOrStream,
        *,
        format: str = "text",
        tree: str | os.PathLike[str] | None = None,
        progress: bool = False,
        distributed: bool = False,
    ) -> None:
        """Writes one line for each line of `source`. Both are UTF-8: paths or binary streams.

        A failed run leaves an existing `target` file as it was. `tree` names an HTML or SVG file
        for a picture of the first lines' searches. With `distributed`, every rank of
        `paddle.distributed.launch` makes this call and shares the work; rank 0 reads and writes.
        """
        if format not in FORMATS:
            raise ValueError(f"format is {format!r}; expected one of {', '.join(FORMATS)}")
        if tree is not None:
            check_picture_path(tree)
        ranks = Ranks(self._translate_batch, distributed)
        if ranks.rank > 0:
            ranks.serve()
            return
        with (
            closing(ranks),
            open_input(source) as reader,
            open_output(target) as writer,
            open_output(io.BytesIO() if tree is None else tree) as picture,
        ):
            first_lines = self._translate_stream(reader, writer, ranks, format, progress)
            if tree is not None:
                draw = DRAW_BY_SUFFIX[Path(tree).suffix.lower()]
                picture.write(draw([self._trace(line) for line in first_lines]).encode())

    def _translate_stream(
        self, reader: IO[bytes], writer: IO[bytes], ranks: Ranks, format: str, progress: bool
    ) -> list[_Line]:
        """Returns the first few lines that are not blank."""
        total, typed = self._check_and_count(reader), reader.isatty()
        first_lines: list[_Line] = []
        with _progress_bar(total, shown=progress and not typed) as bar:
            for window in self._translate_windows(read_lines(reader), ranks, typed, bar.update):
                with tqdm.external_write_mode(nolock=True) if writer.isatty() else nullcontext():
                    writer.writelines(_format_line(*result, format) for result in window)
                    writer.flush()
                first_lines += [line for line, _ in window if line.ids]
                del first_lines[MAX_TREES:]
        return first_lines

    def _check_and_count(self, stream: IO[bytes]) -> int | None:
        """Reads a file once ahead, so that a bad line is refused at once and not hours in."""
        if not stream.seekable() or stream.isatty():
            return None
        start = stream.tell()
        total = sum(1 for _ in self._encode_lines(read_lines(stream)))
        stream.seek(start)
        return total

    def _encode_lines(self, lines: Iterable[str]) -> Iterator[_Line]:
        for number, text in enumerate(lines, 1):
            _check_text(number, text)
            ids = self._vocabulary.encode(text.strip())
            if len(ids) - 1 > MAX_LINE_TOKENS:
                raise _too_long(number, f"{len(ids) - 1:,} tokens", MAX_LINE_TOKENS)
            yield _Line(number, text, self._prompt + ids if len(ids) > 1 else [])

    def _translate_windows(
        self,
        lines: Iterable[str],
        ranks: Ranks,
        typed: bool = False,
        advance: Callable[[int], object] = lambda count: None,
    ) -> Iterator[list[tuple[_Line, list[Translation]]]]:
        # With batches of one there is nothing to sort, so each line is answered as it comes.
        batch_size = self._options.batch_size
        size = ranks.count * _BATCHES_IN_WINDOW * batch_size
        if typed or ranks.count * batch_size == 1:
            size = 1
        encoded = self._encode_lines(lines)
        while window := list(islice(encoded, size)):
            batches = self._batch_by_length(window, ranks.count)
            found: dict[int, list[Translation]] = {}
            # A few batches for each rank at a time: enough to even out, and the bar still moves.
            at_once = 1 if ranks.count == 1 else 4 * ranks.count
            for start in range(0, len(batches), at_once):
                some = batches[start : start + at_once]
                numbers = [line.number for line in chain(*some)]
                found.update(zip(numbers, chain(*ranks.map(some)), strict=True))
                advance(len(numbers))
            advance(len(window) - len(found))
            results = [(line, found.get(line.number, [])) for line in window]
            for line, translations in results:
                self._warn_of_losses(line, translations)
            yield results

    def _batch_by_length(self, window: list[_Line], at_least: int) -> list[list[_Line]]:
        lines = sorted((line for line in window if line.ids), key=lambda line: -len(line.ids))
        batches = []
        most = min(self._options.batch_size, -(-len(lines) // at_least))
        while lines:
            affordable = _BATCH_BUDGET // (self._options.beam_size * len(lines[0].ids))
            size = max(1, min(most, affordable))
            batches.append(lines[:size])
            del lines[:size]
        return batches

    def _translate_batch(self, batch: list[_Line]) -> list[list[Translation]]:
        return [
            [Translation(self._vocabulary.decode(h.ids), h.score, h.ids, h.finished) for h in found]
            for found in self._search(batch)
        ]

    def _trace(self, line: _Line) -> Trace:
        _, (trace,) = self._search([line], return_trace=True)
        trace.title = line.text
        return trace.spelled(self._vocabulary.spell)

    def _search(self, batch: list[_Line], return_trace: bool = False) -> Any:
        _require_eager_mode()
        model, options = self._model, self._options

        with paddle.base.dygraph.guard(paddle.CPUPlace()), paddle.no_grad():
            slots, cache = model.encode(
                paddle.to_tensor([id_ for line in batch for id_ in line.ids], "int64"),
                paddle.to_tensor([len(line.ids) for line in batch], "int64"),
            )

            def step(ids: Tensor, slots: Tensor) -> tuple[Tensor, Tensor]:
                nonlocal cache
                logits, slots, cache = model.decode(ids, slots, cache)
                return logits, slots

            return generate(
                step,
                slots,
                start_id=model.start_id,
                end_id=model.end_id,
                beam_size=options.beam_size,
                max_length=options.max_length,
                n_best=options.n_best,
                length_penalty=options.length_penalty,
                return_trace=return_trace,
            )

    def _warn_of_losses(self, line: _Line, translations: list[Translation]) -> None:
        unknown_id = self._vocabulary.unknown_id
        losses = []
        if unknown_id in line.ids:
            characters = self._vocabulary.unknown_characters(line.text)
            losses.append(f"the model's vocabulary has no {characters!r}, so it cannot read that")
        if any(unknown_id in translation.ids for translation in translations):
            losses.append("the translation lacks a character that the vocabulary cannot spell")
        if not all(translation.finished for translation in translations):
            losses.append(f"the translation was cut off at max_length {self._options.max_length}")
        for loss in losses:
            logger.warning("line %d: %s", line.number, loss)


def _require_eager_mode() -> None:
    if not paddle.in_dynamic_mode():
        raise RuntimeError("Translator runs eagerly; call paddle.disable_static() first")


def _check_text(number: int, text: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"line {number} is a {type(text).__name__}; expected a str")
    if fault := _NOT_TEXT.search(text):
        code = ord(fault[0])
        found = f"U+{code:04X}" if code and code >> 8 != 0xDC else f"byte 0x{code & 0xFF:02x}"
        raise ValueError(
            f"line {number} is not UTF-8 text: it has {found} at column {fault.start() + 1}. "
            "Save the input as UTF-8."
        )
    if len(text) > MAX_LINE_CHARACTERS:
        raise _too_long(number, "too many characters", MAX_LINE_CHARACTERS)


def _too_long(number: int, found: str, limit: int) -> ValueError:
    return ValueError(
        f"line {number} has {found}; the limit is {limit:,}. Put each sentence on its own line."
    )


def _progress_bar(total: int | None, shown: bool) -> tqdm:
    # A log file gets a line now and then, not a redrawing.
    seconds = 0.1 if shown and sys.stderr.isatty() else 30
    return tqdm(total=total, unit=" lines", disable=not shown, mininterval=seconds)


def _format_line(line: _Line, translations: list[Translation], format: str) -> bytes:
    if format == "text":
        text = "\t".join(translation.text for translation in translations)
    else:
        found = [asdict(translation) for translation in translations]
        record = {"line": line.number, "source": line.text, "translations": found}
        text = json.dumps(record, ensure_ascii=False)
    return f"{text}\n".encode()
