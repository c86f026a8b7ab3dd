"""Errors and notices, and the phrases that their messages share.

Messages spell options as the command line does. The Python functions respell them as keywords.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any


class McregError(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.for_command_line = message


class InputError(McregError, ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class NothingToFit(InputError):
    """The data are valid, but every coefficient is zero whatever the penalty."""


class RunError(McregError, RuntimeError):
    """The input was valid, but the run produced no usable result."""


class Notice(str):
    """A notice that may abbreviate lists of names. run.json has the `lists` in full, by key."""

    lists: dict[str, list[str]]

    def __new__(cls, text: str, **lists: Iterable[str]) -> Any:
        notice = super().__new__(cls, text)
        notice.lists = {key: list(names) for key, names in lists.items()}
        return notice


class PrivateNotice(Notice):
    """A notice that names samples. The report, which is made to be shared, shows `public`."""

    public: str

    def __new__(cls, text: str, public: str = "", **lists: Iterable[str]) -> "PrivateNotice":
        notice = super().__new__(cls, text, **lists)
        notice.public = public
        return notice


class UnstoredNotice(PrivateNotice):
    """A notice that names samples which were left out. A result keeps only `public`."""


def flag(name: str) -> str:
    """An option's keyword as the command line spells it."""
    return "--" + name.rstrip("_").replace("_", "-")


def listing(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items and count the rest."""
    quoted = [f"'{item}'" for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def number(value: float) -> str:
    """Four significant digits, which are enough to name a grid point."""
    return "Inf" if value == math.inf else f"{value:.4g}"


def count(total: int, noun: str) -> str:
    return f"{total:,} {noun}{'' if total == 1 else 's'}"


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]
