"""Numbers that are not measurements: codes for a missing value, and rows of totals."""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.compact import Matrix
from mcreg.data.storage import stored
from mcreg.errors import InputError, as_typed, listing
from mcreg.io.headings import plain
from mcreg.io.log import Log
from mcreg.io.numbers import as_labels
from mcreg.io.samples.alignment import Alignment
from mcreg.io.samples.sample_sheet import Column
from mcreg.io.variables import Variables

# Readers of genotypes write −127 for a missing call in an int8 array.
_CODES = np.array((
    -9, -99, -99.9, -127, -999, -999.9, -9999, -9999.9, -99999, 999, 999.9, 9999, 99999,
))  # fmt: skip
_SPELLINGS = np.union1d(_CODES, _CODES.astype(np.float32))
_FEWEST_OTHERS = 2  # Fewer other values have no range to lie outside.
_FAR_ABOVE = 5  # Counts have long upper tails, so one positive code must lie five ranges out.
# Where five or more columns reach a value within a quarter of a code, one may reach it by chance.
_NEAR, _MANY_NEAR = 0.25, 5

_TOTAL_NAMES = frozenset((
    "total", "totals", "grandtotal", "subtotal", "sum", "colsums", "mean", "colmeans", "average",
    "avg", "median", "stdev",
))  # fmt: skip
_LONGEST_NAME = 15  # No spelling of those names is longer.
_COLUMNS = 16  # So many columns of each table are enough to show a row of totals.
_ROUNDING = 0.005  # The sum of rounded values differs from the total by up to this share.
_FEWEST_TERMS = 3  # A sum of fewer nonzero values matches by chance.


def check_codes(found: Variables, values: Matrix, rows: Ints, log: Log) -> None:
    """Stop at a code that is further from a column's other values than those are wide.

    A negative code also stops the run where it is a column's only value below zero. Where chance
    could explain it, the user gets a notice.
    """
    names = list(found.columns)
    sure: list[tuple[float, int, int]] = []  # Each suspect has its code, column and first row.
    unsure: list[tuple[float, int, int]] = []
    low, high = stored(values, as_it_is=True).extremes(np.arange(rows.size))
    for code in _CODES:
        ends = low if code < 0 else high
        hit = (ends == code) | (ends == np.float32(code))
        near = np.count_nonzero(np.abs(ends - code) < _NEAR * abs(code)) - hit.sum()
        for j in np.flatnonzero(hit).tolist():
            column = values[:, j]
            others = column[~np.isnan(column) & ~np.isin(column, _SPELLINGS)]
            if others.size < _FEWEST_OTHERS:
                continue
            gap, spread = max(others.min() - code, code - others.max()), np.ptp(others)
            if gap > spread or code < 0 <= others.min():
                coded = np.flatnonzero(column == ends[j])
                stark = code < 0 or coded.size > 1 or gap > _FAR_ABOVE * spread
                by_chance = near >= max(_MANY_NEAR, hit.sum())
                (sure if stark and not by_chance else unsure).append((code, j, coded[0]))
    for suspects in filter(None, (sure, unsure)):
        code, j, i = suspects[0]
        milder = [c for c in _CODES if code < c < 0 and (values[:, j] == c).any()]
        codes = list(dict.fromkeys(as_labels(np.array([c for c, _, _ in suspects] + milder))))
        columns, label = list(dict.fromkeys(names[j] for _, j, _ in suspects)), found.table.label
        if suspects is sure:
            raise InputError(
                f"{found.table.place(rows[i], found.columns[names[j]])}: {codes[0]} lies apart "
                f"from the other values of {listing(columns)}. If it marks a missing value, give "
                f"{as_typed('--na', codes)}. If it is data, give --keep-extremes."
            )
        log.notice(
            "possible_missing_code", source=label, value=codes[0], columns=columns, codes=codes
        )


def check_covariate_codes(column: Column, name: str, log: Log) -> None:
    values = column.table.values[column.rows, column.index, None]
    check_codes(Variables(column.table, {name: column.index}), values, column.rows, log)


def check_totals(samples: Alignment, x: Matrix, y: Floats) -> None:
    """Stop at a sample that is called Total or the like, or that is the sum of the others."""
    labels = samples.samples or []
    rows = [
        i
        for i, label in enumerate(labels)
        if len(label) <= _LONGEST_NAME and not label[-1:].isdigit() and plain(label) in _TOTAL_NAMES
    ]
    rows = sorted({*rows, *_summing_rows(x, y)})
    if not rows:
        return
    side = max(samples.sides, key=lambda side: side.ids.are_real)
    table = side.ids.table
    where, advice = f"row {table.positions[side.rows[rows[0]]] + 1}", "remove it"
    if side.ids.are_real:
        names = [labels[i] for i in rows]
        where, advice = listing(names), f"give {as_typed('--ignore', names)}"
    raise InputError(
        f"In {table.label}, {where} looks like a total or a summary of the other samples. "
        f"If it is, {advice}. If it is a sample, give --keep-extremes."
    )


def _summing_rows(x: Matrix, y: Floats) -> list[int]:
    """The row that is the total in two or more columns, and in a third of X's or Y's."""
    votes = [
        [
            _total_of(values[:, j])
            for j in range(0, values.shape[1], values.shape[1] // _COLUMNS + 1)
        ]
        for values in (x, y)
    ]
    rows = [row for table in votes for row in table if row is not None]
    return [
        row
        for row in set(rows)
        if rows.count(row) > 1 and any(3 * t.count(row) >= len(t) > 0 for t in votes)
    ]


def _total_of(column: Floats) -> int | None:
    """The row of the largest value, if that is the sum of the values above it or of all others."""
    values = np.where(np.isnan(column), 0, column)
    row = int(np.abs(values).argmax())
    total, values[row] = values[row], 0
    # A value that recurs is the top of a scale, which a few early values can happen to sum to.
    if np.isclose(values, total, _ROUNDING, 0).any():
        return None
    for terms in (values, values[:row]):
        if abs(terms.sum() - total) <= _ROUNDING * abs(total):
            # In a series of doublings, too, the largest value is the sum of the others.
            doubles = np.isclose(terms, total / 2, 0.1, 0).any()
            if np.count_nonzero(terms) >= _FEWEST_TERMS and not doubles:
                return row
    return None
