"""Which tokens to keep when there are too many. Only lengths are needed to decide."""

from collections.abc import Iterator


def kept_lengths(first: int, second: int | None, room: int, strategy: str) -> tuple[int, int]:
    """How many tokens of each text fit in `room`, given that not all do."""
    if room < 0:
        raise ValueError("the special tokens alone need more")
    if second is None:
        if strategy == "only_second":
            raise ValueError("truncation='only_second' needs a second text")
        return room, 0
    if strategy == "longest_first":  # The first text gets the odd token.
        kept = min(first, max(room - second, (room + 1) // 2))
        return kept, room - kept
    whole = second if strategy == "only_first" else first
    if whole >= room:
        raise ValueError(
            f"truncation={strategy!r} keeps the other text whole, and its {whole} tokens leave no "
            "room; raise max_length or use truncation='longest_first'"
        )
    return (room - whole, whole) if strategy == "only_first" else (whole, room - whole)


def kept_part(length: int, kept: int, side: str) -> slice:
    return slice(0, kept) if side == "right" else slice(length - kept, length)


def overflow_part(length: int, kept: int, side: str, stride: int) -> slice:
    """What was cut, with the `stride` kept tokens that are nearest to it."""
    if side == "right":
        return slice(max(kept - stride, 0), length)
    return slice(0, length - kept + stride)


def windows(length: int, room: int, stride: int) -> Iterator[slice]:
    """Cover a text. In PaddleNLP `stride` is the step between windows, not their overlap."""
    start = 0
    while start + room < length:
        yield slice(start, start + room)
        start += min(room, stride)
    yield slice(start, length)
