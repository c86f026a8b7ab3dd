"""Finding each table's sample ids, and pairing the rows of two tables."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, count, listing
from mcreg.io.numbers import is_integer, looks_numeric
from mcreg.io.read import has_words, header_like, require_distinct_names
from mcreg.io.table import Table, is_id_name


@dataclass(frozen=True)
class Rows:
    """A table's rows and what they are called."""

    table: Table
    column: int | None  # the column of ids or row numbers, which is no variable

    @property
    def ids(self) -> list[str] | None:
        return None if self.column is None else self.table.text[self.column]

    @property
    def is_counter(self) -> bool:
        """Whether the ids are only an unnamed count from 0 or 1."""
        return self.column == 0 and not self.table.name(0) and counts(self.table.text[0])

    def describe(self) -> str:
        table, words = self.table, list(self.table.form)
        if table.lines is not None:
            words.append("header" if table.names else "no header")
        if self.column is None:
            words.append("no ids")
        elif name := table.name(self.column):
            words.append(f"ids in '{name}'")
        else:
            words.append("row numbers" if self.is_counter else "row names")
        return ", ".join(words)


def counts(cells: list[str]) -> bool:
    start = int(cells[0] == "1")
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def find_ids(table: Table, option: str | None, other: Table | None, roles: tuple[str, ...]) -> Rows:
    """`other` is the table to be joined. `roles` names the columns that other options use."""
    require_distinct_names(table)
    if option not in (None, "none") and (column := table.find(option)) is not None:
        return Rows(table, column)
    if 0 not in table.text:
        return Rows(table, None)
    if table.names and not table.names[0]:
        named = [j for j in table.text if is_id_name(table.name(j))]
        unnamed = Rows(table, 0)
        return Rows(table, named[0]) if named and unnamed.is_counter and not option else unnamed
    if option == "none":
        return Rows(table, None)
    for column in table.text:
        name = table.name(column)
        if is_id_name(name) and (name not in roles or _distinct(table.text[column])):
            return Rows(table, column)
    if table.name(0) in roles and not _distinct(table.text[0]):
        return Rows(table, None)
    if has_words(table, 0) and table.name(0) not in roles:
        return Rows(table, 0)
    return Rows(table, 0 if other and _shares_first_column(table, other) else None)


def _distinct(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells)


def _shares_first_column(table: Table, other: Table) -> bool:
    """Whether the first column holds codes that the other table names or lists as well."""
    cells, name = table.text[0], table.name(0)
    if not _distinct(cells) or any(looks_numeric(c) and ("." in c or "," in c) for c in cells):
        return False
    if name and not is_integer(name) and name == other.name(0):
        return True
    return len(cells) > 3 and any(set(cells) == set(labels) for labels in other.text.values())


def settle_headers(x: Table, y: Table) -> None:
    """Decide on headers of numbers and on empty lines, which one table alone leaves open."""
    for table, other in ((x, y), (y, x)):
        if header_like(table) and len(table) == len(other) + 1 and header_like(other) < 2:
            table.promote_header()
    for table in (x, y):
        require_plain_first_row(table)
    pairs = y.form[0] == "commas" and y.width == 2 and y.names is None and not y.faults
    if pairs and x.notation.dec == "," and not y.notation.grouped:
        raise InputError(
            f"{y.label} could be two columns, or one with decimal commas. "
            "Give --y-dec , for one or --y-dec . for two."
        )


def require_plain_first_row(table: Table) -> None:
    if header_like(table) > 1:
        assert table.first_row
        raise InputError(
            f"The first row of {table.label} ({listing(table.first_row, 3)}) could be a header or "
            "a sample. Give --header or --no-header, or --x-header and the like for one file."
        )


def restore_empty_rows(table: Table, n: int) -> None:
    """Where a table is short of `n` rows by its empty lines, those are rows of missing values."""
    inner = sum(row < len(table) for row in table.blanks)
    if n - len(table) > 0 and inner <= n - len(table) <= len(table.blanks):
        places = table.blanks[: n - len(table)]
        assert table.lines is not None
        table.faults = {
            column: (row + sum(place <= row for place in places), cell)
            for column, (row, cell) in table.faults.items()
        }
        table.values = np.insert(table.values, places, np.nan, axis=0)
        table.lines = np.insert(table.lines, places, 0)
        table.form.append(f"{count(len(places), 'empty line')} read as missing")


def pair(left: Rows, right: Rows, match: str, spare: bool = False) -> tuple[Ints, Ints, str | None]:
    """The rows of each table that belong together, in the order of `left`, and a notice.

    With `spare`, the right table may describe more samples than the left one has.
    """
    a, b = left.table, right.table
    if match != "position" and left.ids and right.ids and _comparable(left, right):
        return _join(left, right, match, spare)
    if right.column is None:
        restore_empty_rows(b, len(a))
    if len(a) != len(b):
        raise InputError(
            f"{a.label} has {count(len(a), 'row')} and {b.label} has {len(b):,}, and no ids join "
            f"them. {_advice(a, b) or 'Check their headers, or name a column of ids with --id.'}"
        )
    notice = None
    if match != "position" and (left.ids or right.ids):
        notice = f"{a.label} and {b.label} share no ids, so their rows were paired by position."
    return np.arange(len(a)), np.arange(len(a)), notice


def _comparable(left: Rows, right: Rows) -> bool:
    """A counter is compared with other integers only."""
    if left.is_counter == right.is_counter:
        return not left.is_counter
    return all(map(is_integer, (right if left.is_counter else left).ids or []))


def _join(left: Rows, right: Rows, match: str, spare: bool) -> tuple[Ints, Ints, str | None]:
    a, b = left.table, right.table
    here, there = _positions(left), _positions(right)
    only_a = [name for name in here if name not in there]
    only_b = [name for name in there if name not in here]
    common = [name for name in here if name in there]
    notice = None
    if only_a or only_b:
        sides = [(only_a, a), (only_b, b)]
        notice = "; ".join(
            f"{count(len(ids), 'id')} only in {table.label} ({listing(ids, 3)})"
            for ids, table in sides
            if ids
        )
        if not common or (match == "exact" and (only_a or not spare)):
            remedy = _advice(a, b) or (
                "Give --match common to keep the samples in both, or --match position to pair "
                "the rows in their order (or --id none if these are not ids)."
            )
            raise InputError(f"The ids of {a.label} and {b.label} differ: {notice}. {remedy}")
        notice = f"Left out: {notice}."
    rows = np.array([(here[name], there[name]) for name in common])
    return rows[:, 0], rows[:, 1], notice


def _positions(rows: Rows) -> dict[str, int]:
    assert rows.ids and rows.column is not None
    table = rows.table
    if "" in rows.ids:
        raise InputError(f"{table.place(rows.ids.index(''), rows.column)}: the id is empty.")
    require_distinct_ids(rows)
    return {name: row for row, name in enumerate(rows.ids)}


def require_distinct_ids(rows: Rows) -> None:
    repeated = [name for name, times in Counter(rows.ids or []).items() if times > 1]
    if repeated and rows.column is not None:
        name = rows.table.name(rows.column)
        raise InputError(
            f"{rows.table.label} repeats the ids {listing(repeated)} in column "
            + (f"'{name}'" if name else "1")
            + ". Each row needs its own id: name a column of subjects with --groups, and one of "
            "categories with --covariates."
        )


def _advice(x: Table, y: Table) -> str | None:
    """Suggest --transpose where a table's columns would match the other's rows."""

    def across(table: Table) -> set[str]:
        return set((table.names or [])[1:])

    def down(table: Table) -> set[str]:
        return set(table.text.get(0, [])) if has_words(table, 0) else set()

    by_name = {"x": across(x) & down(y), "y": across(y) & down(x), "both": across(x) & across(y)}
    by_size = {
        "x": x.width - bool(down(x)) == len(y),
        "y": y.width - bool(down(y)) == len(x),
        "both": x.width == y.width > 2,
    }
    if down(x) & down(y):
        return None
    which = next((key for fits in (by_name, by_size) for key in fits if fits[key]), None)
    return which and f"If samples are in columns, give --transpose {which}."
