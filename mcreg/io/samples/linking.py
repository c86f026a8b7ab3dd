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
from mcreg.io.headings import is_id_name, plain, suggests_ids
from mcreg.io.numbers import is_integer
from mcreg.io.readings import Reading, decide
from mcreg.io.samples.ids import TELLING, Ids, family_column, first_column, is_one_of_rankings
from mcreg.io.samples.loose import loose_keys
from mcreg.io.table import Table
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
        sure = all(j in own.reserved or own.table.column(j).has_words for j in columns)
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
        text = any(c.ids.table.column(j).has_words for c in (a, b) for j in c.ids.columns)
        if text and all(c.sure or c.distinct for c in (a, b)):
            here, there = loose_keys(a.labels, b.labels)
            return len(set(here).intersection(there))
        return len(a.members & b.members)

    @property
    def share_all(self) -> bool:
        all_of_b = self.sheet or self.shared == len(self.b.members)
        return self.shared == len(self.a.members) and all_of_b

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

    @property
    def unsure(self) -> list[_Candidate]:
        return [each for each in (self.a, self.b) if not each.sure]

    @property
    def has_counter(self) -> bool:
        return self.a.ids.is_counter or self.b.ids.is_counter

    @property
    def has_ranks(self) -> bool:
        return any(is_one_of_rankings(c.ids.table, c.ids.columns[0]) for c in self.unsure)

    def is_confirmed(self, match: str) -> bool:
        if self.has_counter:
            return False
        if not self.unsure:
            return self.same_name or self.share_most or bool(self.a.members & self.b.members)
        expected = match in ("common", "loose")  # These options say that there are ids.
        if self.same_name:
            return self._namesakes_agree(expected)
        return self._holds_the_others_ids(expected, match)

    @property
    def _are_keys(self) -> bool:
        return all(c.distinct for c in self.unsure) and self.share_most and not self.has_ranks

    def _namesakes_agree(self, expected: bool) -> bool:
        a, b = self.a, self.b
        replicates = a.distinct != b.distinct and a.members == b.members
        if a.sure or b.sure or suggests_ids(a.ids.name) or replicates:
            return True
        idle = self.sheet and self.same_order and not a.first
        return self._are_keys and (self.share_all or expected) and not idle

    def _holds_the_others_ids(self, expected: bool, match: str) -> bool:
        """Whether a column of numbers is confirmed by ids that are sure."""
        column, *others = self.unsure
        if others or not self._are_keys:
            return False
        if suggests_ids(column.ids.name):
            return True
        if column.is_ranking:
            expected |= match != "position" and (self.a.ids.chosen or self.b.ids.chosen)
            return (expected and column.first) or (self.sheet and self.same_order)
        return self.share_all or expected

    @property
    def is_plausible(self) -> bool:
        """Whether the columns may hold ids, though nothing confirms it."""
        if not self.unsure or any(c.ids.table.only_variables for c in self.unsure):
            return False
        if self.same_name:
            return self._namesakes_are_plausible
        ranked = self.has_ranks and len(self.unsure) == 1
        return self._share_many and all(c.distinct for c in self.unsure) and not ranked

    @property
    def _share_many(self) -> bool:
        return self.share_most and (self.shared >= TELLING or self.share_all)

    @property
    def _namesakes_are_plausible(self) -> bool:
        a, b = self.a, self.b
        alike = len(a.members) >= TELLING and sorted(a.labels) == sorted(b.labels)
        if a.first and b.first and (alike or (a.distinct and b.distinct)):
            return True
        return self._share_many and (a.distinct or b.distinct)


def link(
    left: Ids, right: Ids, files: ReadOptions, groups: str | None, sheet: bool = False
) -> tuple[Ids, Ids]:
    """The ids by which two tables are joined. The right one may be a `sheet`."""
    both_have_ids = left.are_real and right.are_real
    if both_have_ids and _are_alike(left, right):
        return left, right
    if (replicates := _replicates(left, right, groups)) or files.id == "none":
        return replicates or (left, right)
    pairs = _pairs(left, right, sheet)
    if confirmed := [pair for pair in pairs if pair.is_confirmed(files.match)]:
        best = max(confirmed, key=lambda pair: pair.rank)
        return best.a.ids, best.b.ids
    if files.match != "position" and not both_have_ids:
        for pair in (pair for pair in pairs if pair.is_plausible):
            _decide(pair)
    return left, right


def _are_alike(left: Ids, right: Ids) -> bool:
    both_text = all(ids.table.column(ids.columns[-1]).has_words for ids in (left, right))
    same_name = bool(left.name) and plain(left.name) == plain(right.name)
    return same_name or (both_text and set(left.labels) <= set(right.labels))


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
    if not (own.chosen or (table.only_variables and table.names is None)):
        found += [(j,) for j in _usual_places(own, anywhere) if _could_hold_ids(own, j)]
        found += _family_pairs(table)
    return [_Candidate.at(own, *columns) for columns in dict.fromkeys(found)]


def _usual_places(own: Ids, anywhere: bool) -> list[int]:
    table = own.table
    whole = np.flatnonzero(np.floor(table.values[0]) == table.values[0]).tolist()
    numbers = [j for j in whole if suggests_ids(table.name(j))] if table.names else [0, 1]
    if not table.only_variables:
        numbers += [first_column(own), table.width - 1, *(whole if anywhere else ())]
    text = table.word_columns[:_MOST_CANDIDATES]
    return [j for j in (*own.reserved, *text, *numbers[:_MOST_CANDIDATES]) if j < table.width]


def _could_hold_ids(own: Ids, j: int) -> bool:
    table = own.table
    if j == 0 and table.indexed and table.column(0).counts_rows:
        return False
    if j in own.reserved or table.column(j).has_words:
        return j not in family_column(table) and table.column(j).is_distinct
    if table.name(j) in own.barred or not table.column(j).is_whole:
        return False
    return j == first_column(own) or suggests_ids(table.name(j)) or table.column(j).is_distinct


def _family_pairs(table: Table) -> list[tuple[int, ...]]:
    """PLINK's FID and IID, which come first in a file without a header."""
    if table.names is None:
        whole = table.width > 2 and not any(table.column(j).has_fractions for j in (0, 1))
        return [(0, 1)] if whole else []
    return [(i, j) for i in family_column(table) for j in table.text if is_id_name(table.name(j))]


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
    return [
        (i, j) for i, j in found if left.table.column(i).is_whole and right.table.column(j).is_whole
    ]


def _count_distinct(values: Floats) -> Ints:
    return 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)


def _decide(pair: _Pair) -> None:
    """Go on only if joining by these columns would give what pairing by position gives."""
    doubtful, other = (pair.b.ids, pair.a.ids) if pair.a.sure else (pair.a.ids, pair.b.ids)
    likeness = "has the name of"
    if pair.share_most:
        likeness = f"holds{'' if pair.same_order else ', in another order,'} the numbers in"
    # --id none would also turn a numeric column called id into a variable.
    has_id = any(is_id_name(name) for ids in (doubtful, other) for name in ids.table.names or [])
    otherwise = "--match position" if has_id or other.chosen else "--id none"
    # A join would also take the columns out of the variables, of which a sheet has none.
    same_data = pair.same_order and (pair.sheet or pair.has_counter)
    decide(
        f"{doubtful.table.label}, {doubtful.heading}, {likeness} {other.table.label}, "
        f"{other.heading}.",
        [
            Reading("by id", "these are ids", doubtful.option, "same" if same_data else None),
            Reading("by position", "not", otherwise, "same" if same_data else None),
        ],
    )
