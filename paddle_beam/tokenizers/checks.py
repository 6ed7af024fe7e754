"""Checks of arguments, shared so that their messages read alike."""

import operator
import reprlib
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

HIGHEST_ID = 2**31 - 1


def describe(value: Any) -> str:
    return f"{type(value).__name__} {reprlib.repr(value)}"


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def check_count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {describe(value)}")
    return operator.index(value)


def refuse_keywords(unknown: Iterable[str], known: Collection[str]) -> None:
    for name in unknown:
        hints = [f"; did you mean {match!r}?" for match in get_close_matches(name, known, n=1)]
        raise TypeError(f"unexpected keyword argument {name!r}{''.join(hints)}")


def as_lists(value: Any) -> Any:
    """Turn a NumPy array or a Paddle tensor into lists, without importing either."""
    return value.tolist() if hasattr(value, "tolist") else value


def as_ids(ids: Any) -> list[int]:
    """One id or a flat run of them, as a list of plain integers."""
    ids = as_lists(ids)
    try:
        return [ids] if isinstance(ids, int) else list(map(operator.index, ids))
    except TypeError:
        raise ValueError(
            f"ids must be one integer or a flat sequence of integers, got {describe(ids)}"
        ) from None
