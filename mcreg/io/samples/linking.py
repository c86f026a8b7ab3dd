"""Choosing the columns by which two tables are joined.

Text and columns with the name of an id are surely ids. Whole numbers become ids only where the
other table confirms them. Where it only makes them likely, the run stops.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.errors import InputError
from mcreg.io.headings import is_id_name, plain, suggests_ids
from mcreg.io.numbers import is_integer
from mcreg.io.samples.ids import TELLING, Ids, family_column, first_column, is_one_of_rankings
from mcreg.io.samples.loose import loose_keys
from mcreg.options import ReadOptions

_MOST_CANDIDATES = 20  # This bounds the work on a table that is full of text or whole numbers.


@dataclass(frozen=True)
class _Candidate:
    """A table with its ids in a column that may hold them."""

    ids: Ids
    sure: bool  # whether its own table shows that the column is no variable
    first: bool  # whether only row names come before it

    @classmethod
    def at(cls, own: Ids, *columns: int) -> _Candidate:
        ids = own.at(*columns)
        sure = all(j in own.reserved or own.table.has_words(j) for j in columns)
        return cls(ids, sure, columns[0] <= first_column(own))

    @cached_property
    def labels(self) -> list[str]:
        return self.ids.labels

    @cached_property
    def members(self) -> set[str]:
        return set(self.labels)

    @property
    def name(self) -> str:
        """The name as it is compared. A number is no name."""
        return "" if is_integer(self.ids.name) else plain(self.ids.name)

    @property
    def distinct(self) -> bool:
        return len(self.members) == len(self.labels)

    @property
    def is_ranking(self) -> bool:
        """Whether it holds the numbers from 0 or 1 up, as any ranking does."""
        values = self.ids.table.values[:, self.ids.columns[-1]]
        return bool(values.min() <= 1 and np.ptp(values) == len(values) - 1)


@dataclass(frozen=True)
class _Pair:
    """The evidence that a column of each table holds the same ids."""

    a: _Candidate
    b: _Candidate
    sheet: bool  # whether b's table is the sample sheet, which may describe more samples

    @cached_property
    def shared(self) -> int:
        """How many ids they share, loosely if text is compared with a likely column of ids."""
        a, b = self.a, self.b
        text = any(c.ids.table.has_words(j) for c in (a, b) for j in c.ids.columns)
        if text and all(c.sure or c.distinct for c in (a, b)):
            here, there = loose_keys(a.labels, b.labels)
            return len(set(here).intersection(there))
        return len(a.members & b.members)

    @property
    def share_all(self) -> bool:
        return self.shared == len(self.a.members) and (
            self.sheet or self.shared == len(self.b.members)
        )

    @property
    def share_most(self) -> bool:
        return 2 * self.shared > min(len(self.a.labels), len(self.b.labels))

    @property
    def same_name(self) -> bool:
        return bool(self.a.name) and self.a.name == self.b.name

    @property
    def same_order(self) -> bool:
        return self.a.labels == self.b.labels

    @property
    def rank(self) -> tuple[int, ...]:
        """Exact matches beat loose ones. Names beat row numbers, which go stale on sorting."""
        named = bool(self.a.ids.name), bool(self.b.ids.name)
        exact = len(self.a.members & self.b.members)
        return self.same_name, exact > 0, all(named), named[0] == named[1], exact, self.shared

    def is_confirmed(self, match: str) -> bool:
        a, b = self.a, self.b
        if a.ids.is_counter or b.ids.is_counter:
            return False
        if self.same_name and (a.sure or b.sure or suggests_ids(a.ids.name)):
            return True
        if a.sure and b.sure:
            return self.share_most or not a.members.isdisjoint(b.members)
        if self.same_name and a.distinct != b.distinct and a.members == b.members:
            return True  # These are replicates, which the join refuses without --groups.
        unsure = [c for c in (a, b) if not c.sure]
        if not all(c.distinct for c in unsure) or not self.share_most:
            return False
        if any(is_one_of_rankings(c.ids.table, c.ids.columns[0]) for c in unsure):
            return False
        expected = match in ("common", "loose")  # These options say that there are ids.
        if self.same_name:
            idle = self.sheet and self.same_order and not a.first
            return (self.share_all or expected) and not idle
        if len(unsure) == 2:
            return False
        (column,) = unsure
        if suggests_ids(column.ids.name):
            return True
        if column.is_ranking:
            expected |= match != "position" and (a.ids.chosen or b.ids.chosen)
            return (expected and column.first) or (self.sheet and self.same_order)
        return self.share_all or expected

    @property
    def is_doubtful(self) -> bool:
        """Whether pairing the rows by position could be wrong, or would fit ids as variables."""
        a, b = self.a, self.b
        unsure = [c for c in (a, b) if not c.sure]
        if not unsure or any(c.ids.table.only_variables for c in unsure):
            return False
        if self.same_order and (self.sheet or a.ids.is_counter or b.ids.is_counter):
            return False
        if self.same_name and a.first and b.first:
            alike = len(a.members) >= TELLING and sorted(a.labels) == sorted(b.labels)
            if alike or (a.distinct and b.distinct):
                return True
        if not self.share_most or (self.shared < TELLING and not self.share_all):
            return False
        if self.same_name:
            return a.distinct or b.distinct
        ranks = any(is_one_of_rankings(c.ids.table, c.ids.columns[0]) for c in unsure)
        return all(c.distinct for c in unsure) and not (ranks and len(unsure) == 1)


def link(
    left: Ids, right: Ids, files: ReadOptions, groups: str | None, sheet: bool = False
) -> tuple[Ids, Ids]:
    """The ids by which two tables are joined. The right one may be a `sheet`."""
    if left.are_real and right.are_real:
        both_text = all(ids.table.has_words(ids.columns[-1]) for ids in (left, right))
        same_name = left.name and plain(left.name) == plain(right.name)
        if same_name or (both_text and set(left.labels) <= set(right.labels)):
            return left, right
    if replicates := _replicates(left, right, groups):
        return replicates
    if files.id == "none":
        return left, right
    pairs = _pairs(left, right, sheet)
    if confirmed := [pair for pair in pairs if pair.is_confirmed(files.match)]:
        best = max(confirmed, key=lambda pair: pair.rank)
        return best.a.ids, best.b.ids
    if files.match != "position" and not (left.are_real and right.are_real):
        for pair in (pair for pair in pairs if pair.is_doubtful):
            raise _doubt(pair)
    return left, right


def _replicates(left: Ids, right: Ids, groups: str | None) -> tuple[Ids, Ids] | None:
    """The column of subjects, if one table repeats the subjects that the other lists once."""
    a, b = (
        ids if groups is None or (j := ids.table.find(groups)) is None else ids.at(j)
        for ids in (left, right)
    )
    if groups not in (a.name, b.name) or not (a.are_real and b.are_real):
        return None
    for many, one in ((a, b), (b, a)):
        if many.name == groups and one.are_distinct and not many.are_distinct:
            fewer = len(one.table) < len(many.table) and not set(one.labels).isdisjoint(many.labels)
            if one.name == groups or fewer or set(many.labels) == set(one.labels):
                return a, b
    return None


def _pairs(left: Ids, right: Ids, sheet: bool) -> list[_Pair]:
    """X's ids are not sought anew for a sheet, whose own may be in any column."""
    settled = sheet and left.are_real
    lefts = [c for c in _candidates(left, False) if c.sure or not settled]
    pairs = list(product(lefts, _candidates(right, sheet)))
    if not (settled or left.chosen or right.chosen):
        pairs += [
            (_Candidate.at(left, i), _Candidate.at(right, j)) for i, j in _namesakes(left, right)
        ]
    return [_Pair(a, b, sheet) for a, b in pairs]


def _candidates(own: Ids, anywhere: bool) -> list[_Candidate]:
    """A table's own ids, and the other columns in which ids are usually found."""
    table = own.table
    found = [own.columns] if own.columns and not own.are_implicit else []
    if own.chosen or (table.only_variables and table.names is None):
        return [_Candidate.at(own, *columns) for columns in found]
    first = first_column(own)
    whole = np.flatnonzero(np.floor(table.values[0]) == table.values[0]).tolist()
    numbers = [j for j in whole if suggests_ids(table.name(j))] if table.names else [0, 1]
    if not table.only_variables:
        numbers += [first, table.width - 1, *(whole if anywhere else ())]
    text = [j for j in table.faults.counts if table.has_words(j)][:_MOST_CANDIDATES]
    for j in dict.fromkeys([*own.reserved, *text, *numbers[:_MOST_CANDIDATES]]):
        if j >= table.width or (j == 0 and table.indexed and table.counts_rows(0)):
            continue
        if j in own.reserved or table.has_words(j):
            usable = j not in family_column(table) and table.is_distinct(j)
        else:
            usable = table.name(j) not in own.barred and table.is_whole(j)
            usable = usable and (j == first or suggests_ids(table.name(j)) or table.is_distinct(j))
        found += [(j,)] * usable
    families = family_column(table)
    found += [(i, j) for i in families for j in table.text if is_id_name(table.name(j))]
    if table.names is None and table.width > 2 and not any(map(table.has_fractions, (0, 1))):
        found.append((0, 1))
    return [_Candidate.at(own, *columns) for columns in dict.fromkeys(found)]


def _namesakes(left: Ids, right: Ids) -> list[tuple[int, int]]:
    """The columns of whole numbers with one name in both tables that share most of their values."""

    def whole_columns(ids: Ids) -> dict[str, int]:
        names, row = ids.table.names or [], ids.table.values[0]
        columns = np.flatnonzero(np.floor(row) == row).tolist() if names else []
        return {plain(names[j]): j for j in columns if names[j] not in ids.barred}

    here, there = whole_columns(left), whole_columns(right)
    places = np.array([(here[k], there[k]) for k in here if k in there and k and not k.isdigit()])
    found: list[tuple[int, int]] = []
    for block in chunks(len(places), len(left.table) + len(right.table)):
        a, b = left.table.values[:, places[block, 0]], right.table.values[:, places[block, 1]]
        in_a, in_b, in_either = map(_count_distinct, (a, b, np.vstack([a, b])))
        likely = (in_a == len(a)) | (in_b == len(b))
        likely &= 2 * (in_a + in_b - in_either) > min(len(a), len(b))
        found += places[block[likely]].tolist()
    found = found[:_MOST_CANDIDATES]
    return [(i, j) for i, j in found if left.table.is_whole(i) and right.table.is_whole(j)]


def _count_distinct(values: Floats) -> Ints:
    return 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)


def _doubt(pair: _Pair) -> InputError:
    doubtful, other = (pair.b.ids, pair.a.ids) if pair.a.sure else (pair.a.ids, pair.b.ids)
    likeness = "has the name of"
    if pair.share_most:
        likeness = f"holds{'' if pair.same_order else ', in another order,'} the numbers in"
    # --id none would also turn a numeric column called id into a variable.
    has_id = any(is_id_name(name) for ids in (doubtful, other) for name in ids.table.names or [])
    otherwise = "--match position" if has_id or other.chosen else "--id none"
    return InputError(
        f"{doubtful.table.label}, {doubtful.heading}, {likeness} {other.table.label}, "
        f"{other.heading}. If these are ids, give {doubtful.option}. If not, give {otherwise}."
    )
