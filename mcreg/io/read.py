"""Reading any table, and turning its columns into variables."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError, count, listing
from mcreg.io.frames import from_object, read_parquet
from mcreg.io.numbers import is_integer, looks_numeric
from mcreg.io.source import opened
from mcreg.io.table import Request, Table
from mcreg.io.text import read_text
from mcreg.options import Reading


def read(data: Any, role: str, files: Reading, labels: tuple[str, ...] = ()) -> Table:
    """Read a file, a data frame or an array. The role is x, y, samples or predictors."""
    sheet = role not in ("x", "y")
    sep, dec, header = (files.setting(name, role) for name in ("sep", "dec", "header"))
    labels += (files.id,) if files.id not in (None, "none") else ()
    request = Request(sep, dec, None if sheet else header, files.na, labels, sheet)
    if isinstance(data, str | os.PathLike):
        with opened(os.fspath(data)) as source:
            table = (read_parquet if source.is_parquet else read_text)(source, request)
        table.sha256 = source.sha256
    else:
        table = from_object(data, role if sheet else role.upper(), request)
    if not table.values.size:
        raise InputError(f"{table.label} has no rows of data.")
    if files.transpose and not sheet and files.transpose in (role, "both"):
        return _transposed(table)
    return table


def _transposed(table: Table) -> Table:
    named = has_words(table, 0) or bool(table.names and not table.names[0])
    if table.first_row and named and header_like(table) > 1:
        table.promote_header()
    values = numbers(table, list(range(named, table.width))).T
    names = table.text[0] if named else None
    text = {}
    if table.names:
        text[0] = table.names[named:]
        values = np.hstack([np.zeros((len(values), 1)), values])
        names = ["", *(names or [f"v{j}" for j in range(1, values.shape[1])])]
    turned = Table(
        table.label, [*table.form, "transposed"], names, values, text, {}, table.notation
    )
    if text:
        turned.parse_text(0)
    return replace(turned, sha256=table.sha256)


def has_words(table: Table, column: int) -> bool:
    """Whether most of a column is words, as opposed to numbers with a few faults."""
    if column not in table.faults:
        return False
    if column not in table.text:
        return bool(np.isnan(table.values[:, column]).all())
    cells = [cell for cell in table.text[column] if cell not in table.notation.missing]
    return 2 * sum(looks_numeric(cell.lstrip("<> ")) for cell in cells) <= len(cells)


def header_like(table: Table) -> int:
    """How much a first row of numbers looks like a header: 0 not, 1 perhaps, 2 unlike the rest."""
    if table.first_row is None or len(table) < 2:
        return 0
    skip = int(has_words(table, 0) or not table.first_row[0])
    rows = table.values[:6, skip:]
    steps = np.diff(rows, axis=1)
    monotone = [bool((row > 0).all() or (row < 0).all()) for row in steps]
    cells = table.first_row[skip:]
    codes = all(map(is_integer, cells)) and len(set(cells)) == len(cells)
    if np.isnan(rows[0]).any() or not (monotone[0] or codes):
        return 0
    fractions = np.nan_to_num(rows[1:]) % 1 != 0
    apart = codes and len(cells) > 2 and fractions.any(axis=0).all() and fractions.mean() > 0.8
    return 1 + bool(apart or (monotone[0] and len(cells) > 9 and not any(monotone[1:])))


def require_distinct_names(table: Table) -> None:
    repeated = [name for name, times in Counter(table.names or []).items() if name and times > 1]
    if repeated:
        raise InputError(
            f"{table.label} has more than one column named {listing(repeated)}. Rename them, or "
            "give --no-header if the first row is data."
        )


def numbers(table: Table, columns: list[int]) -> Floats:
    """The given columns, which must hold only numbers and missing values."""
    faulty = [column for column in columns if column in table.faults]
    for column in faulty[:1]:
        row, cell = table.faults[column]
        if not has_words(table, column):
            remedy = "Mend it, or name it with --na if it means missing"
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
                if j > 0:
                    raise InputError(f"{table.label}: column {j + 1} has values but no name.")
                table.names[0] = f"{prefix}0"
        return cls(table, {table.names[j]: j for j in columns if table.names[j]})

    def only(self, names: Collection[str], wanted_as: str) -> Variables:
        absent = [name for name in names if name not in self.columns]
        if absent:
            raise InputError(
                f"{self.table.label} lacks {count(len(absent), 'column')} {wanted_as}: "
                f"{listing(absent)}. Its columns are {listing(self.columns)}."
            )
        return Variables(self.table, {name: self.columns[name] for name in names})

    def values(self, rows: Ints, remedy: str | None = None) -> Floats:
        """The numbers in the given rows. With a remedy to offer, a missing value is an error."""
        columns = list(self.columns.values())
        values = numbers(self.table, columns)
        if rows.size != len(values) or (np.diff(rows) != 1).any():
            values = values[rows]
        if remedy and (missing := np.isnan(values)).any():
            i, j = np.unravel_index(missing.argmax(), missing.shape)
            total = f", one of {missing.sum():,}" if missing.sum() > 1 else ""
            place = self.table.place(rows[i], columns[j])
            raise InputError(f"{place}: a value is missing{total}. {remedy}")
        return values
