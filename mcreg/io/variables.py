"""A table's columns as variables, which must hold numbers."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.data.compact import CompactMatrix, Matrix
from mcreg.errors import InputError, as_typed, count, listing
from mcreg.io.faults import Faults
from mcreg.io.numbers import looks_numeric
from mcreg.io.table import Table
from mcreg.io.variants import Variant

_SHOWN = 40  # A message quotes so many characters of a cell.
MOST_SUGGESTED = 10  # A message lists at most so many names after --ignore.


@dataclass(frozen=True)
class Variables:
    """The columns of a table that are variables, by name."""

    table: Table
    columns: dict[str, int]

    @classmethod
    def of(cls, table: Table, prefix: str, others: Collection[int | None]) -> Variables:
        """All columns but `others`. Without a header they are numbered: x1, x2, …"""
        columns = [j for j in range(table.width) if j not in others]
        if table.names is None:
            return cls(table, {f"{prefix}{i}": j for i, j in enumerate(columns, 1)})
        for j in columns:
            if not table.names[j] and not table.column(j).is_empty:
                raise InputError(
                    f"{table.label}: column {j + 1} has values but no name. Name it; if it holds "
                    "ids, call it id."
                )
        return cls(table, {table.names[j]: j for j in columns if table.names[j]})

    @property
    def variants(self) -> list[Variant | None]:
        """What each variable counts, if it holds genotypes."""
        known = self.table.variants
        return [known[j] if known else None for j in self.columns.values()]

    def only(self, names: Collection[str], wanted_as: str, advice: str = "") -> Variables:
        absent = [name for name in names if name not in self.columns]
        if absent:
            unused = self.without(set(names)).columns
            has = f"Its other columns are {listing(unused)}" if unused else "It has no others"
            raise InputError(
                f"{self.table.label} lacks {count(len(absent), 'column')} {wanted_as}: "
                f"{listing(absent)}. {has}.",
                advice,
            )
        return Variables(self.table, {name: self.columns[name] for name in names})

    def without(self, names: Collection[str]) -> Variables:
        return Variables(self.table, {k: j for k, j in self.columns.items() if k not in names})

    def values(self, rows: Ints, if_missing: str | None = None, if_faulty: str = "") -> Floats:
        """As `matrix`, but always dense."""
        return self.matrix(rows, if_missing, if_faulty)[:]

    def matrix(self, rows: Ints, if_missing: str | None = None, if_faulty: str = "") -> Matrix:
        """The numbers in the given rows. With advice `if_missing`, a missing value is an error.

        `if_faulty` replaces the usual advice for a cell that is no number.
        """
        columns = np.array(list(self.columns.values()), int)
        if (faults := self._faults_at(rows, columns)).rows.size:
            raise self._no_number(faults, if_faulty)
        values = self.table.part(rows, columns)
        if if_missing and (missing := _missing_cells(values)):
            gaps = ((part, np.isnan(values[part])) for part in chunks(rows.size, columns.size))
            i, j = next((part[i], j) for part, found in gaps for i, j in np.argwhere(found))
            total = f", one of {missing:,}" if missing > 1 else ""
            place = self.table.place(rows[i], columns[j])
            raise InputError(f"{place}: a value is missing{total}. {if_missing}")
        return values

    def require_no_text(self, has_ids: bool) -> None:
        """Refuse columns of words or categories."""
        table = self.table
        worded = set(table.word_columns)
        names = [name for name, j in self.columns.items() if j in worded][:MOST_SUGGESTED]
        for name in names:
            column = self.columns[name]
            row, cell = min(table.faults.in_column(column).items())
            advice = f"To leave it out, give {as_typed('--ignore', names)}."
            if not table.column(column).is_distinct:
                covariate = f" If it is a covariate, give {as_typed('--covariates', [name])}."
                advice += covariate if table.names else ""
            elif not has_ids:
                ids = as_typed("--id", [table.name(column) or str(column + 1)])
                advice += f" If it holds the ids, give {ids}."
            raise InputError(
                f"{table.place(row, column)} holds text or categories, such as "
                f"'{cell[:_SHOWN]}'. {advice}"
            )

    def _faults_at(self, rows: Ints, columns: Ints) -> Faults:
        faults = self.table.faults
        return faults.where(np.isin(faults.columns, columns) & np.isin(faults.rows, rows))

    def _no_number(self, faults: Faults, advice: str) -> InputError:
        for i in np.flatnonzero(faults.are_below_limit):  # With --na, the fit would be biased.
            return InputError(
                f"{self.table.place(faults.rows[i], faults.columns[i])}: '{faults.cells[i]}' is "
                "below a detection limit. To use half of the limit, give --below-limit half, or "
                "for the limit itself give --below-limit limit."
            )
        table, column = self.table, int(faults.columns.min())
        row, cell = min(faults.in_column(column).items())
        if table.column(column).has_words:
            problem = f"'{cell[:_SHOWN]}' is text or a category, and a number is needed"
            return InputError(f"{table.place(row, column)}: {problem}.")
        if cell.startswith(tuple("<≤>≥")):
            advice = "Replace it by a number, since a value outside a range is not missing"
        elif not advice:
            advice = f"Mend it, or give {as_typed('--na', [cell[:_SHOWN]])} if it means missing"
        other = "." if table.notation.dec == "," else ","
        if looks_numeric(cell) and other in cell:
            advice += f". If '{other}' is the decimal mark, give --dec {other} instead"
        problem = f"'{cell[:_SHOWN]}' is not a usable number"
        return InputError(f"{table.place(row, column)}: {problem}. {advice}.")


def _missing_cells(values: Matrix) -> int:
    if isinstance(values, CompactMatrix):
        return values.missing_cells
    return int(np.count_nonzero(np.isnan(values)))
