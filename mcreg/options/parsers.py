"""Parsers for the values of options. Each takes text or a Python object.

A parser returns the checked value, or raises a ValueError that says what the value must be. It
also describes the value, for `--help`, for shell completion and for the docstrings.
"""

import csv
import math
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from mcreg.errors import listing

MOST_GRID_VALUES = 10_000
_LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Parser:
    convert: Callable[[Any], Any]
    metavar: str | None  # the value's name in --help; None for an option that takes no value
    python_type: str  # in numpydoc's words
    choices: Collection[str] = ()
    takes_list: bool = False  # whether repeating the option adds to its value
    repeats: bool = False  # the same, for values that may hold commas

    def __call__(self, value: Any) -> Any:
        return self.convert(value)


def number(wanted: str, accept: Callable[[float], bool]) -> Parser:
    def parse(value: Any) -> float:
        try:
            parsed = float(value)
        except (TypeError, ValueError):
            parsed = math.nan
        if math.isnan(parsed) or not accept(parsed):
            raise ValueError(f"must be {wanted}, not '{value}'")
        return parsed

    return Parser(parse, "NUMBER", "float")


def integer(least: int, most: int = _LARGEST_EXACT_INTEGER) -> Parser:
    upper = f"to {most:,}" if most < _LARGEST_EXACT_INTEGER else "up"
    checked = number(
        f"a whole number from {least} {upper}",
        lambda value: least <= value <= most and value.is_integer(),
    )
    return Parser(lambda value: int(checked(value)), "N", "int")


def one_of(choices: Collection[str]) -> Parser:
    """One name from a collection, which may be a registry that grows later."""

    def parse(value: Any) -> str:
        if str(value) not in choices:
            raise ValueError(f"must be one of {listing(choices, 40)}, not '{value}'")
        return str(value)

    return Parser(parse, "NAME", "str", choices)


def choice(*choices: str) -> Parser:
    """One of a few words, which are short enough to be listed in `--help`."""
    python_type = "{" + ", ".join(map(repr, choices)) + "}"
    return replace(one_of(choices), metavar="|".join(choices), python_type=python_type)


def _items(value: Any) -> list[Any]:
    """The items of a sequence, or of comma-separated text in which quotes protect commas."""
    if isinstance(value, str):
        value = [item.strip() for item in next(csv.reader([value], skipinitialspace=True), [])]
    items = [item for item in value if item != ""] if isinstance(value, Iterable) else [value]
    if not items:
        raise ValueError("is empty")
    return items


def several(each: Parser) -> Parser:
    """A list of distinct values, in the order given."""

    def parse(value: Any) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(map(each, _items(value))))

    kind = each.python_type
    return Parser(parse, "LIST", f"{kind} or sequence of {kind}", each.choices, takes_list=True)


def axis(each: Parser) -> Parser:
    """The values of one axis of a grid, in decreasing order."""
    listed = several(each)

    def parse(value: Any) -> tuple[float, ...]:
        if len(values := listed(value)) > MOST_GRID_VALUES:
            raise ValueError(f"takes at most {MOST_GRID_VALUES:,} values")
        return tuple(sorted(values, reverse=True))

    return replace(listed, convert=parse)


def some_of(choices: Collection[str]) -> Parser:
    """One or more of the choices as comma-separated text, or the word auto."""

    def parse(value: Any) -> str:
        items = several(choice(*choices, "auto"))(value)
        if "auto" in items and len(items) > 1:
            raise ValueError("takes auto alone, or else a list")
        return ",".join(items)

    return Parser(parse, "NAME", "str or sequence of str", choices)


def _ranks(value: Any) -> tuple[float, ...] | str:
    if isinstance(value, str) and value == "auto":
        return value
    return axis(integer(1))(value)[::-1]


def _boolean(value: Any) -> bool:
    words = {"true": True, "1": True, "false": False, "0": False}
    if (word := str(value).lower()) not in words:
        raise ValueError(f"must be True or False, not '{value}'")
    return words[word]


boolean = Parser(_boolean, None, "bool")
text = Parser(str, "NAME", "str")
names = several(text)
folder = Parser(lambda value: os.path.expanduser(os.fspath(value)), "DIR", "str or path")
table = Parser(lambda value: value, "FILE", "path, DataFrame or dict")
ranks = Parser(_ranks, "LIST|auto", "int, sequence of int or 'auto'", ("auto",))
not_negative = number("0 or more, and finite", lambda value: 0 <= value < math.inf)
positive = number("above 0, and finite", lambda value: 0 < value < math.inf)
tau = number("above 0, or inf", lambda value: value > 0)
fraction = number("above 0 and below 1", lambda value: 0 < value < 1)
