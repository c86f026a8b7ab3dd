"""Which column of a table identifies its samples.

Some columns are surely ids, by their name or their look. Whole numbers are ids only if the other
table shows it, by a column of the same name or of much the same values.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from mcreg.errors import InputError
from mcreg.io.numbers import is_integer
from mcreg.io.table import Table, is_id_name


@dataclass(frozen=True)
class Ids:
    table: Table
    column: int | None
    reserved: frozenset[int]  # columns of ids or row numbers, which are never variables
    certain: bool = False  # whether an option or the column's name says so
    barred: tuple[str, ...] = ()  # columns that have another use

    @property
    def labels(self) -> list[str] | None:
        return None if self.column is None else self.table.labels(self.column)

    @property
    def name(self) -> str:
        return "" if self.column is None else self.table.name(self.column)

    @property
    def is_counter(self) -> bool:
        """Whether they are only an unnamed count from 0 or 1."""
        return self.column == 0 and not self.name and self.table.counts_rows(0)

    @property
    def are_implicit(self) -> bool:
        """Whether they are a data frame's default index, which nobody chose."""
        return self.table.indexed and self.is_counter

    @property
    def are_real(self) -> bool:
        return self.column is not None and not self.is_counter

    def at(self, column: int | None) -> Ids:
        reserved = self.reserved if column is None else self.reserved | {column}
        return replace(self, column=column, reserved=reserved)

    def describe(self) -> str:
        words = list(self.table.form)
        if self.table.lines is not None:
            words.append("header" if self.table.names else "no header")
        if self.column is None or self.are_implicit:
            return ", ".join([*words, "no ids"])
        kind = "row numbers" if self.is_counter else "row names"
        return ", ".join([*words, f"ids in '{self.name}'" if self.name else kind])


_Listed = tuple[Ids, Counter[str]]


def own_ids(table: Table, option: str | None, barred: tuple[str, ...]) -> Ids:
    """The ids that a table shows by itself."""
    table.require_distinct_names()
    row_names = _has_row_names(table)
    first = {0} if row_names or table.name(0).lstrip("#") == "FID" else set()
    found = Ids(table, 0 if row_names else None, frozenset(first), barred=barred)
    if option == "none":
        return replace(found, certain=True)
    named = [j for j in table.text if table.name(j) == option]
    named += [j for j in table.text if is_id_name(table.name(j)) and _may_be_ids(found, j, True)]
    if named:
        return replace(found.at(named[0]), certain=True)
    lead = _lead(table)
    if lead < table.width and table.has_words(lead) and table.name(lead) not in barred:
        stale = row_names and all(map(is_integer, table.labels(0)))
        if not row_names or (stale and table.is_distinct(lead)):
            return found.at(lead)
    return found


def _has_row_names(table: Table) -> bool:
    unnamed = table.names is not None and not table.names[0]
    return table.indexed or (unnamed and (table.has_words(0) or not table.has_fractions(0)))


def _lead(table: Table) -> int:
    """The first column that is not row names."""
    return int(_has_row_names(table))


def _may_be_ids(ids: Ids, column: int, named: bool = False) -> bool:
    table = ids.table
    if table.name(column) in ids.barred:
        return (named or table.has_words(column)) and table.is_distinct(column)
    return named or not table.has_fractions(column)


def _plain(name: str) -> str:
    """A name as it is compared; nothing, for one that is only a number."""
    return "" if is_integer(name) else re.sub(r"[\W_]", "", name.casefold())


def _candidates(ids: Ids, other: Table) -> list[int]:
    table = ids.table
    columns = [0] * _has_row_names(table)
    if table.text and not ids.certain:  # an array has no text, and no ids
        elsewhere = set(map(_plain, other.names or [])) - {""}
        shared = [j for j, name in enumerate(table.names or []) if _plain(name) in elsewhere]
        columns += [0, _lead(table), table.width - 1, *shared, *table.text]
    columns = [j for j in dict.fromkeys(columns) if j < table.width and _may_be_ids(ids, j)]
    return list(dict.fromkeys(columns if ids.column is None else [ids.column, *columns]))


def link(left: Ids, right: Ids, match: str, sheet: bool = False) -> tuple[Ids, Ids]:
    """The columns by which two tables are best joined. The right one may be a `sheet`."""
    if left.name and right.name and (not sheet or right.certain):
        return left, right
    sides = [
        [(ids.at(j), Counter(ids.table.labels(j))) for j in _candidates(ids, other.table)]
        for ids, other in ((left, right), (right, left))
    ]
    best, best_rank, doubtful = (left, right), (False, False, False, 0.0), []
    for (a, here), (b, there) in _pairs(*sides):
        overlap = (here & there).total() / min(here.total(), there.total())
        sure = [a.column in left.reserved, b.column in right.reserved]
        same = bool(_plain(a.name)) and _plain(a.name) == _plain(b.name)
        leading = a.column == _lead(a.table) and b.column == _lead(b.table)
        if len(here) + len(there) < here.total() + there.total() and not all(sure):
            # Ids with repeats must still be found, in order to be refused.
            if not (same and overlap > 0.9 and len(here) > max(4, here.total() / 10)):
                continue
        elif not (same and leading) and overlap <= (0.3 if same else 0.5 if any(sure) else 0.8):
            continue
        if not (same or all(sure)):
            # Any ranking holds the numbers 1 to n, so those cannot justify moving a row.
            weak = not any(sure) or any(
                _is_ranking(ids) for ids, s in zip((a, b), sure, strict=True) if s
            )
            if weak and list(here) != list(there):
                doubtful += [(b, a) if sure[0] else (a, b)] * (len(here) > 2 or any(sure))
                continue
            if (a.is_counter or b.is_counter) and not sheet:
                continue
        rank = same, bool(a.name and b.name), bool(a.name) == bool(b.name), overlap
        best, best_rank = ((a, b), rank) if rank > best_rank else (best, best_rank)
    if match != "position" and not (best[0].name and best[1].name):
        for suspect, other in doubtful:
            _refuse_to_guess(suspect, other)
    return best


def _is_ranking(ids: Ids) -> bool:
    values = ids.table.values[:, ids.column]
    return bool(values.min() <= 1 and np.ptp(values) == len(values) - 1)


def _pairs(lefts: list[_Listed], rights: list[_Listed]) -> list[tuple[_Listed, _Listed]]:
    """All pairs, except that of many columns with shared names only namesakes are compared."""
    by_name = {_plain(ids.name): (ids, labels) for ids, labels in rights}
    namesakes = [(a, by_name[name]) for a in lefts if (name := _plain(a[0].name)) in by_name]
    return [*product(lefts[:5], rights[:20]), *namesakes]


def _refuse_to_guess(suspect: Ids, other: Ids) -> None:
    if not other.are_implicit:
        known = f"column '{other.name}'" if other.name else "the first column or the row numbers"
        raise InputError(
            f"Column '{suspect.name or 1}' of {suspect.table.label} holds the same numbers as "
            f"{known} of {other.table.label}, in another order. If they are ids, give "
            f"--id {suspect.name or 'NAME'} or call both columns id; if not, give --match position."
        )
