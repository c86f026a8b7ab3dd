"""Numbers, paragraphs and tables as text."""

import textwrap
from typing import Any

import numpy as np

from mcreg.errors import number

_WIDTH = 100
SYMBOLS = {"tau": "τ", "lambda": "λ", "rank": "rank", "error_variance": "error variance"}


def typeset(value: float) -> str:
    """Write a number for a plot or a page, where ∞ can be shown."""
    return number(value).replace("Inf", "∞")


def equation(axis: str, value: float) -> str:
    return f"{SYMBOLS[axis]} = {typeset(value)}"


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else number(value)
    return "" if value is None else value if isinstance(value, str) else f"{value:,}"


def decimals(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.3f}"


def interval(lower: float, upper: float) -> str:
    return "" if np.isnan(lower) else f"{lower:.3f} to {upper:.3f}"


def significant(value: float) -> str:
    """Three significant digits, with any trailing zeros."""
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e7 else f"{value:#.3g}"


def with_interval(estimate: float, lower: float, upper: float) -> str:
    """All three to one decimal place, at which the interval's width shows two digits."""
    if not 0 < upper - lower < np.inf:
        return significant(estimate)
    places = max(1 - int(np.floor(np.log10(upper - lower))), 0)
    form = f"{{:.{places}f}}" if places <= 6 else "{:.2e}"
    return f"{form} ({form} to {form})".format(estimate, lower, upper)


def evenly_spaced(size: int, most: int) -> Any:
    """Return at most `most` indices, evenly spaced from the first to the last."""
    return np.unique(np.linspace(0, size - 1, most).round().astype(int))


def wrap(label: str, text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=label, subsequent_indent=" " * len(label),
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip


def columns(rows: list[list[str]], labels: int = 1) -> list[str]:
    """Align the first `labels` columns to the left, and the numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [f"{'<' if j < labels else '>'}{width}" for j, width in enumerate(widths)]
    return ["  ".join(map(format, row, forms)).rstrip() for row in rows]


def aligned(table: Any, labels: int = 1) -> list[str]:
    """A data frame for a terminal, with its numbers rounded."""
    rows = table.astype(object).to_numpy().tolist()
    return columns([list(table), *([cell(value) for value in row] for row in rows)], labels)
