"""A first row of numbers, which may be a header or a sample."""

import re
from enum import IntEnum

import numpy as np

from mcreg.arrays import Floats
from mcreg.errors import listing
from mcreg.io.numbers import is_integer
from mcreg.io.readings import Reading, decide
from mcreg.io.table import Table

_ROWS = 20  # So many rows show what a sample looks like.
_MOSTLY = 0.8  # This share of fractions in the samples sets a row of integers apart.
_LONG_RUN = 10  # So many values in a monotone order are no coincidence.
_EVEN_RUN = 5  # Nor are so many values at equal steps.
_FAR, _FAR_ROWS = 10, 5  # A row is far if it lies ten ranges above at least five others.


class Likeness(IntEnum):
    """How much a first row of numbers looks like a header."""

    NONE = 0
    POSSIBLE = 1  # monotone, or distinct integers
    STRONG = 2  # and unlike the rows below it


def likeness(table: Table) -> Likeness:
    if table.first_row is None or len(table) < 2:
        return Likeness.NONE
    skip = int(table.column(0).has_words or not table.first_row[0])
    rows, cells = table.values[:_ROWS, skip:], table.first_row[skip:]
    monotone = [bool((steps > 0).all() or (steps < 0).all()) for steps in np.diff(rows, axis=1)]
    codes = all(map(is_integer, cells)) and len(set(cells)) == len(cells)
    if np.isnan(rows[0]).any() or not (monotone[0] or codes):
        return Likeness.NONE
    fractions = np.nan_to_num(rows[1:]) % 1 != 0
    low, high = np.fmin.reduce(rows[1:]), np.fmax.reduce(rows[1:])
    signs = (
        codes and (len(cells) > 2 or cells == ["0"]) and fractions.mean() > _MOSTLY,
        monotone[0] and len(cells) >= _LONG_RUN and not any(monotone[1:]),
        len(cells) >= _EVEN_RUN and _evenly_spaced(rows[0]) and rows[0].min() > high.max(),
        len(cells) > 1 and len(rows) > _FAR_ROWS and (rows[0] > high + _FAR * (high - low)).all(),
    )
    return Likeness.STRONG if any(signs) else Likeness.POSSIBLE


def _evenly_spaced(row: Floats) -> bool:
    steps = np.diff(row)
    return bool(steps[0] and np.allclose(steps, steps[0], rtol=0.01, atol=0))


def with_header_decided(table: Table, shown: bool, doubtful: bool = False) -> Table:
    """Such a row is a sample unless other evidence has `shown` a header, or makes it `doubtful`."""
    header = Reading(True, "it is a header", "--header")
    sample = Reading(False, "it is a sample", "--no-header")
    doubtful = doubtful or (not shown and likeness(table) == Likeness.STRONG)
    doubt = (
        f"The first row of {table.label} ({listing(table.first_row or [], 3)}) could be a header "
        "or a sample. The options --x-header, --no-y-header and the like apply to one file."
    )
    is_header = decide(doubt, [header, sample] if doubtful else [header if shown else sample])
    return table.with_header() if is_header else table


def beside_table(table: Table, other: Table) -> Table:
    """The evidence is the other table's number of rows, or that it has the same kind of header."""
    alike = _counts_columns(table) and _counts_columns(other) and table.width + other.width > 2
    longer = len(table) == len(other) + 1 and likeness(other) < Likeness.STRONG
    return with_header_decided(table, alike or (longer and bool(likeness(table))))


def beside_model(table: Table, names: list[str]) -> Table:
    """The evidence is the names that a fitted model knows."""
    if not table.first_row:
        return table
    known = int(np.isin(table.values[0], table.notation.parse(names)[0]).sum())
    complete = known == len(names) > 1 or known >= max(table.width - table.column(0).has_words, 1)
    counts = _counts_columns(table) and table.width > 1  # pandas' header, or a row of genotypes
    return with_header_decided(table, complete or _resembles(table, names), doubtful=counts)


def _resembles(table: Table, names: list[str]) -> bool:
    """Whether the first row lies near the numbers in the model's names, and no other row does.

    Wavelengths that another instrument has shifted a little are such a row.
    """
    found = [re.fullmatch(r"\D*(\d+\.?\d*)\D*", name) for name in names]
    numbers = np.array([float(match[1]) for match in found if match])
    if len(numbers) < max(len(names), 2) or numbers.min() <= 1 or table.column(0).has_words:
        return False
    low, high = numbers.min(), numbers.max()
    margin = min(high - low, low / 2)
    near = (table.values[:_ROWS] >= low - margin) & (table.values[:_ROWS] <= high + margin)
    steps = np.diff(table.values[0])
    monotone = (steps > 0).all() or (steps < 0).all()
    apart = len(table) > 1 and not near[1:].all(axis=1).any()
    return bool(monotone and near[0].all() and apart)


def _counts_columns(table: Table) -> bool:
    return table.first_row == [str(j) for j in range(table.width)]
