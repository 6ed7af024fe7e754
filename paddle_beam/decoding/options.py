"""The options of `generate`, checked before any step runs."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

MAX_BEAM_SIZE = 100_000
MAX_INTEGER = 2**31 - 1
# Past this, a long hypothesis's penalty overflows a double.
MAX_LENGTH_PENALTY = 30

# The operators take these by position.
EARLY_STOPPING = (False, True, "never")
PENALTY_FORMS = ("power", "gnmt")

Rule = Callable[[Any, Any, Any], Any]


@dataclass
class Options:
    end_ids: list[int]
    beam_size: int
    max_length: int
    n_best: int
    length_penalty: float
    length_penalty_form: str
    early_stopping: bool | str
    min_length: int
    banned: list[list[int]]
    no_repeat_ngram_size: int
    repetition_penalty: float
    rules: list[Rule]

    def __post_init__(self) -> None:
        self.beam_size = integer("beam_size", self.beam_size, 1, MAX_BEAM_SIZE)
        self.max_length = integer("max_length", self.max_length, 1)
        self.n_best = integer("n_best", self.n_best, 1, self.beam_size, "beam_size")
        self.min_length = integer("min_length", self.min_length, 0, self.max_length, "max_length")
        self.no_repeat_ngram_size = integer("no_repeat_ngram_size", self.no_repeat_ngram_size, 0)
        self.length_penalty = _number("length_penalty", self.length_penalty)
        self.repetition_penalty = _number("repetition_penalty", self.repetition_penalty)
        if not self.end_ids:
            raise ValueError("end_id is empty; expected one id or a list of ids")
        if [] in self.banned:
            raise ValueError(f"banned[{self.banned.index([])}] is empty; expected one id or more")
        if abs(self.length_penalty) > MAX_LENGTH_PENALTY:
            raise ValueError(
                f"length_penalty is {self.length_penalty}; expected a number from "
                f"-{MAX_LENGTH_PENALTY} to {MAX_LENGTH_PENALTY}"
            )
        if self.repetition_penalty <= 0:
            raise ValueError(
                f"repetition_penalty is {self.repetition_penalty}; expected a number above 0, "
                "where 1 is no penalty"
            )
        _choice("early_stopping", self.early_stopping, EARLY_STOPPING)
        _choice("length_penalty_form", self.length_penalty_form, PENALTY_FORMS)
        for index, rule in enumerate(self.rules):
            if not callable(rule):
                raise TypeError(f"rules[{index}] is {rule!r}; expected a function")


def integer(name: str, value: Any, low: int, high: int = MAX_INTEGER, high_name: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} is {value!r}; expected an integer")
    if not low <= int(value) <= high:
        limit = f"{high_name} ({high})" if high_name else high
        raise ValueError(f"{name} is {value}; expected an integer from {low} to {limit}")
    return int(value)


def items(name: str, values: Any, expected: str) -> list[Any]:
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} is {values!r}; expected {expected}")
    return list(values)


def id_list(name: str, values: Any) -> list[int]:
    ids = items(name, values, "a list of ids")
    return [integer(f"{name}[{index}]", value, 0) for index, value in enumerate(ids)]


def id_lists(name: str, values: Any) -> list[list[int]]:
    lists = items(name, values, "a list of lists of ids")
    return [id_list(f"{name}[{index}]", ids) for index, ids in enumerate(lists)]


def one_or_more_ids(name: str, value: Any) -> list[int]:
    if isinstance(value, Iterable):
        return id_list(name, value)
    return [integer(name, value, 0)]


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} is {value!r}; expected a number")
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}; expected a finite number")
    return float(value)


def _choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; expected one of {', '.join(map(repr, choices))}")
