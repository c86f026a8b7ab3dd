"""A table's columns as variables, which must hold numbers."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError, count, listing
from mcreg.io.numbers import looks_numeric
from mcreg.io.table import Table


def numbers(table: Table, columns: list[int], remedy: str = "") -> Floats:
    """The given columns, which must hold only numbers and missing values."""
    faulty = [column for column in columns if column in table.faults]
    for column in faulty[:1]:
        row, cell = table.faults[column]
        if not table.has_words(column):
            remedy = remedy or "Mend it, or name it with --na if it means missing"
            if looks_numeric(cell) and ("," in cell or "." in cell):
                remedy += f". Is '{table.notation.dec}' the decimal mark? If not, give --dec"
            problem = f"'{cell.strip()[:40]}' is not a usable number"
            raise InputError(f"{table.place(row, column)}: {problem}. {remedy}.")
        raise InputError(
            f"{table.place(row, column)} holds text, such as '{cell.strip()[:40]}'. Name a "
            "column of categories with --covariates and one of ids with --id, or remove it."
        )
    if columns and columns == list(range(columns[0], columns[-1] + 1)):
        return table.values[:, columns[0] : columns[-1] + 1]
    return table.values[:, columns]


@dataclass(frozen=True)
class Variables:
    """The columns of a table that are variables."""

    table: Table
    columns: dict[str, int]

    @classmethod
    def of(cls, table: Table, prefix: str, others: Collection[int | None]) -> Variables:
        """All columns but `others`. Without a header they are numbered: x1, x2, ..."""
        columns = [j for j in range(table.width) if j not in others]
        if table.names is None:
            return cls(table, {f"{prefix}{i}": j for i, j in enumerate(columns, 1)})
        for j in columns:
            if not table.names[j] and (j in table.faults or not np.isnan(table.values[:, j]).all()):
                raise InputError(
                    f"{table.label}: column {j + 1} has values but no name. Name it; if it holds "
                    "ids, call it id."
                )
        return cls(table, {table.names[j]: j for j in columns if table.names[j]})

    def only(self, names: Collection[str], wanted_as: str) -> Variables:
        absent = [name for name in names if name not in self.columns]
        if absent:
            raise InputError(
                f"{self.table.label} lacks {count(len(absent), 'column')} {wanted_as}: "
                f"{listing(absent)}. Its columns are {listing(self.columns)}."
            )
        return Variables(self.table, {name: self.columns[name] for name in names})

    def values(self, rows: Ints, remedy: str | None = None, mend: str = "") -> Floats:
        """The numbers in the given rows. With a `remedy` to offer, a missing value is an error.

        `mend` is the advice for a cell that is no number.
        """
        columns = list(self.columns.values())
        values = numbers(self.table, columns, mend)
        if rows.size != len(values) or (np.diff(rows) != 1).any():
            values = values[rows]
        if remedy and (missing := np.isnan(values)).any():
            i, j = np.unravel_index(missing.argmax(), missing.shape)
            total = f", one of {missing.sum():,}" if missing.sum() > 1 else ""
            place = self.table.place(rows[i], columns[j])
            raise InputError(f"{place}: a value is missing{total}. {remedy}")
        return values
