"""Rows of totals, which are not samples."""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.compact import Matrix
from mcreg.errors import as_typed, listing
from mcreg.io.headings import plain
from mcreg.io.readings import ambiguous
from mcreg.io.samples.alignment import Alignment

_TOTAL_NAMES = frozenset((
    "total", "totals", "grandtotal", "subtotal", "sum", "colsums", "mean", "colmeans", "average",
    "avg", "median", "stdev",
))  # fmt: skip
_LONGEST_NAME = 15  # No spelling of those names is longer.
_COLUMNS = 16  # So many columns of each table are enough to show a row of totals.
_ROUNDING = 0.005  # The sum of rounded values differs from the total by up to this share.
_FEWEST_TERMS = 3  # A sum of fewer nonzero values matches by chance.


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
    names = [samples.names[i] for i in rows]
    where = listing(names) if side.ids.are_real else f"row {names[0]}"
    raise ambiguous(
        f"In {side.table.label}, {where} looks like a total or a summary of the other samples.",
        {"it is": as_typed("--ignore", names), "it is a sample": "--keep-extremes"},
    )


def _summing_rows(x: Matrix, y: Floats) -> list[int]:
    """The row that is the total in two or more columns, and in a third of X's or Y's."""
    votes = _votes(x), _votes(y)
    rows = [row for table in votes for row in table if row is not None]
    return [
        row
        for row in set(rows)
        if rows.count(row) > 1 and any(3 * t.count(row) >= len(t) > 0 for t in votes)
    ]


def _votes(values: Matrix) -> list[int | None]:
    width = values.shape[1]
    return [_total_of(values[:, j]) for j in range(0, width, width // _COLUMNS + 1)]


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
