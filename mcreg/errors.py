"""Errors, and the phrases that messages share.

Errors spell options as the command line does. The Python functions respell them as keywords.
"""

import csv
import io
import math
import shlex
from collections import Counter
from collections.abc import Iterable


class McregError(Exception):
    def __init__(self, cause: str, remedy: str = "") -> None:
        self.cause, self.for_command_line = cause, f"{cause} {remedy}".rstrip()
        super().__init__(self.for_command_line)


class InputError(McregError, ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class NothingToFit(InputError):
    """The data are valid, but every coefficient is zero whatever the penalty."""


class RunError(McregError, RuntimeError):
    """The input was valid, but the run produced no usable result."""


def as_typed(option: str, names: Iterable[str]) -> str:
    """An option with a list of names, quoted so that it can be pasted into a shell."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    value = line.getvalue()
    return f"{option}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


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
