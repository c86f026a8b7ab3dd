"""The ids that one table shows by itself."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import as_typed
from mcreg.io.headings import is_id_name, suggests_ids
from mcreg.io.numbers import is_integer, is_quantity
from mcreg.io.table import Table

TELLING = 5  # Fewer distinct whole numbers than this count or match by chance, as genotypes do.
_GLANCE = 100  # So many cells show whether a column holds quantities with units.


@dataclass(frozen=True)
class Ids:
    table: Table
    columns: tuple[int, ...] = ()  # none, one, or two such as FID and IID
    reserved: frozenset[int] = frozenset()  # the ids and row numbers, which are never variables
    chosen: bool = False  # whether --id names them
    barred: frozenset[str] = frozenset()  # the columns that have another use

    @cached_property
    def labels(self) -> list[str]:
        """Two columns are joined by an underscore, as PLINK joins them."""
        parts = [self.table.column(j).labels for j in self.columns] or [[]]
        return parts[0] if len(parts) == 1 else list(map("_".join, zip(*parts, strict=True)))

    @property
    def name(self) -> str:
        return ",".join(filter(None, map(self.table.name, self.columns)))

    @property
    def heading(self) -> str:
        """The columns as the user sees them in the file."""
        if self.table.transposed and self.columns == (0,) and self.table.names:
            return "the header"
        return " and ".join(map(self.table.heading, self.columns))

    @property
    def option(self) -> str:
        """The option that would choose these ids."""
        return as_typed("--id", [self.table.name(j) or str(j + 1) for j in self.columns])

    @property
    def is_counter(self) -> bool:
        """Whether they are only an unnamed count from 0 or 1. In an index, only pandas' own is."""
        unnamed = self.columns == (0,) and 0 in self.reserved and not self.name
        if not (unnamed and self.table.column(0).counts_rows):
            return False
        return not self.table.indexed or self.table.values[0, 0] == self.table.positions[0]

    @property
    def are_implicit(self) -> bool:
        """Whether they are a data frame's default index, which nobody chose."""
        return self.table.indexed and self.is_counter

    @property
    def are_real(self) -> bool:
        return bool(self.columns) and not self.is_counter

    @property
    def are_distinct(self) -> bool:
        if len(self.columns) == 1:
            return self.table.column(self.columns[0]).is_distinct
        return len(set(self.labels)) == len(self.table)

    def of(self, table: Table) -> Ids:
        """The same columns of the table, after it has gained or lost rows."""
        return self if table is self.table else replace(self, table=table)

    def reserving(self, columns: Collection[int]) -> Ids:
        return replace(self, reserved=self.reserved.union(columns))

    def at(self, *columns: int) -> Ids:
        """The same table, with its ids in these columns."""
        families = [0] if columns == (1,) and _starts_with_families(self.table) else []
        return replace(self, columns=columns, reserved=self.reserved.union(columns, families))

    def describe(self) -> str:
        words = list(self.table.form)
        if self.table.lines is not None:
            words.append("header" if self.table.names else "no header")
        if not self.columns or self.are_implicit:
            return ", ".join([*words, "no ids"])
        kind = "row numbers" if self.is_counter else "row names"
        kind = kind if self.columns == (0,) else f"ids in {self.heading}"
        return ", ".join([*words, f"ids in '{self.name}'" if self.name else kind])


@dataclass(frozen=True)
class Side:
    """One table's ids, and its row for each sample."""

    ids: Ids
    rows: Ints

    @property
    def table(self) -> Table:
        return self.ids.table


def own_ids(
    table: Table, option: str | None, roles: Collection[str] = (), variables: Collection[str] = ()
) -> Ids:
    """The ids that a table shows by itself, by the rules in docs/input.md.

    The `variables` are never ids, and a column with one of the `roles` only if it is distinct.
    """
    found = Ids(table, barred=frozenset((*roles, *variables)))
    found = found.at(0) if _has_row_names(table, option) else found
    found = found.reserving(family_column(table))
    named = _named_as_ids(table, option, variables)
    if chosen := _chosen_columns(table, option):
        whole = [j for j in named if not table.column(j).has_fractions]
        return replace(found.reserving(whole), chosen=True).at(*chosen)
    found = found.reserving(named)
    proposals = _by_name(found, named, roles), _after_families(found, option), _first_text(found)
    return next(chain(*proposals), found)


def _named_as_ids(table: Table, option: str | None, variables: Collection[str]) -> list[int]:
    """Under --id none, numbers are variables. Text and the ids of a .bed never are."""
    named = [j for j in table.text if is_id_name(table.name(j)) and table.name(j) not in variables]
    is_bed = table.only_variables and table.variants
    return [j for j in named if option != "none" or table.column(j).has_words or is_bed]


def _by_name(found: Ids, named: list[int], roles: Collection[str]) -> Iterator[Ids]:
    """A column with the name of an id, together with PLINK's FID if that tells more rows apart."""
    table, family = found.table, family_column(found.table)
    for j in named:
        single, double = found.at(j), found.at(*family, j)
        if family and len(set(table.column(j).labels)) < len(set(double.labels)):
            yield double
        if table.name(j) not in roles or single.are_distinct:
            yield single


def _after_families(found: Ids, option: str | None) -> Iterator[Ids]:
    if _starts_with_families(table := found.table) and table.column(1).is_distinct:
        repeats_first = option != "none" and table.column(0).labels == table.column(1).labels
        if (repeats_first and table.column(1).is_whole) or is_text(table, 1):
            yield found.at(1)


def _first_text(found: Ids) -> Iterator[Ids]:
    """A first column of text. It also takes the place of row names that are only numbers."""
    table, first = found.table, first_column(found)
    if first >= table.width or not is_text(table, first) or table.name(first) in found.barred:
        return
    if not found.columns or (
        all(map(is_integer, found.labels)) and table.column(first).is_distinct
    ):
        yield found.at(first)


def first_column(ids: Ids) -> int:
    """The first column that is not row names."""
    return int(0 in ids.reserved and (ids.table.indexed or not ids.table.name(0)))


def family_column(table: Table) -> list[int]:
    """PLINK's FID, if the table has it."""
    return [j for j in range(min(table.width, 2)) if table.name(j).lstrip("#").upper() == "FID"]


def is_text(table: Table, column: int) -> bool:
    """Whether a column holds words, and not measurements with units such as 9.6 mg."""
    if not table.column(column).has_words:
        return False
    missing = table.notation.missing
    cells = [cell for cell in table.column(column).cells[:_GLANCE] if cell not in missing]
    return 2 * sum(map(is_quantity, cells)) <= len(cells)


def is_one_of_rankings(table: Table, column: int) -> bool:
    """Whether a neighbouring variable holds the same numbers in another order, as ranks do."""
    values = table.values[:, column]
    return any(
        np.array_equal(np.sort(values), np.sort(table.values[:, j]))
        and not (np.array_equal(values, table.values[:, j]) or suggests_ids(table.name(column)))
        for j in (column - 1, column + 1)
        if 0 <= j < table.width and (table.names is None or table.name(j))
    )


def _has_row_names(table: Table, option: str | None) -> bool:
    if table.indexed:
        return True
    if table.names is not None:
        first = table.column(0)
        return not table.names[0] and (first.has_words or not first.has_fractions)
    searched = option != "none" and not table.only_variables and table.width > 1
    counts = searched and len(table) >= TELLING and table.column(0).counts_rows
    return counts and not is_one_of_rankings(table, 0)


def _starts_with_families(table: Table) -> bool:
    """Whether a file without a header starts as PLINK's do: with text, zeros or each id twice."""
    if table.names is not None or table.only_variables or table.width < 3:
        return False
    first, second = table.values[:, 0], table.values[:, 1]
    return table.column(0).has_words or not first.any() or np.array_equal(first, second)


def _chosen_columns(table: Table, option: str | None) -> list[int]:
    """The columns that --id names. In a file without a header it gives their numbers."""
    if option is None or option == "none":
        return []
    names = [option] if table.find(option) is not None else map(str.strip, option.split(","))
    columns = []
    for name in names:
        column = table.find(name)
        if table.names is None and not table.only_variables and name.isdecimal():
            j = int(name) - 1
            column = j if 0 <= j < table.width and not table.column(j).has_fractions else None
        if column is None:
            return []
        columns.append(column)
    return columns
