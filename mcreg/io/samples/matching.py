"""Pairing the rows of two tables, by their ids or else by position."""

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, as_typed, count, listing, repeated
from mcreg.io.empty_rows import settle_empty_rows
from mcreg.io.headings import is_id_name
from mcreg.io.log import Log
from mcreg.io.numbers import is_integer
from mcreg.io.samples.ids import Ids, Side
from mcreg.io.samples.linking import link
from mcreg.io.samples.overlap import Extent, Overlap, in_one_order, reordered
from mcreg.io.transposing import suggestion
from mcreg.io.variables import MOST_SUGGESTED
from mcreg.options import ReadOptions


@dataclass(frozen=True)
class Joiner:
    """What every join of one run shares. An `extent` is always that of the right table."""

    files: ReadOptions
    groups: str | None  # the column in which ids may repeat
    log: Log

    def link(self, left: Ids, right: Ids, sheet: bool = False) -> tuple[Ids, Ids]:
        return link(left, right, self.files, self.groups, sheet)

    def beside(self, side: Side, other: Ids, extent: Extent = "more") -> Side:
        """The other table's row for each sample, or −1 where it is allowed to have none."""
        here, there = self.pair(side.ids, other, extent)
        rows = np.full(len(side.table), -1)
        rows[here.rows] = there.rows
        return Side(there.ids, rows[side.rows])

    def pair(self, left: Ids, right: Ids, extent: Extent = "same") -> tuple[Side, Side]:
        """The rows of each table that belong together, in the order of `left`."""
        a, b, spare, match = left.table, right.table, extent == "more", self.files.match
        if comparable(left, right):
            if match != "position":
                here, there = self._by_id(left, right, extent)
                return Side(left, here), Side(right, there)
            if not in_one_order(left.labels, right.labels):
                self.log.notice("different_orders", first=a.label, second=b.label)
        elif match == "common" and not spare:
            raise InputError(
                f"--match common needs ids in {a.label} and {b.label}. Name them with --id."
            )
        else:
            longer, b = settle_empty_rows(a, b)
            left, right = left.of(longer if extent == "same" else a), right.of(b)
            with_ids = any(side.columns and not side.are_implicit for side in (left, right))
            if match != "position" and (with_ids or (spare and b.lines is not None)):
                self.log.notice("no_shared_ids", first=a.label, second=b.label)
        here, there = _by_position(left, right, match, spare)
        return Side(left, here), Side(right, there)

    def _by_id(self, left: Ids, right: Ids, extent: Extent) -> tuple[Ints, Ints]:
        for ids in (left, right):
            _require_filled(ids)
        overlap = Overlap(left, right, self.files.match, extent)
        if not overlap.some_shared and extent != "more" and suggestion(left.table, right.table):
            raise overlap.error()
        here, there = overlap.keys
        if left.name == self.groups and here == there:  # Only their order tells replicates apart.
            return np.arange(len(here)), np.arange(len(here))
        _require_one_distinct(left, right, self.groups, self.groups if extent == "same" else None)
        if unmatched := overlap.only_a + overlap.only_b:
            overlap.check_unmatched(self.log)
        rows, names = overlap.rows(), {"first": left.table.label, "second": right.table.label}
        if (left.is_counter or right.is_counter) and np.ptp(rows, axis=1).any() and not unmatched:
            self.log.notice("joined_by_row_numbers", **names)
        if overlap.keys != (left.labels, right.labels):
            example = {"sample": left.labels[rows[0, 0]], "other_sample": right.labels[rows[0, 1]]}
            self.log.notice("matched_loosely", **names, **example)
        return rows[:, 0], rows[:, 1]


def comparable(left: Ids, right: Ids) -> bool:
    """A counter is compared with other integers only, and a default index with another index."""
    if not (left.columns and right.columns) or (left.is_counter and right.is_counter):
        return False
    for counter, other in ((left, right), (right, left)):
        if counter.is_counter:
            if counter.table.transposed and reordered(counter, other):
                return True  # A header names the samples, even if it counts them.
            is_index = other.table.indexed and other.columns == (0,)
            unlike = counter.are_implicit and bool(other.name) and not is_index
            return not unlike and all(map(is_integer, other.labels))
    return True


def _by_position(left: Ids, right: Ids, match: str, spare: bool) -> tuple[Ints, Ints]:
    """A row that --ignore drops from one of two equally long tables goes from the other too."""
    a, b = left.table, right.table
    for table in (a, b):
        if not table.ordered and match != "position":
            raise InputError(
                f"{table.label} is partitioned, or in parts that leave its rows in no known order, "
                "and no ids join it to the other tables. Save every table with a column called id."
            )
    if len(a) + len(a.ignored) == len(b) + len(b.ignored) and (a.ignored or b.ignored):
        _, here, there = np.intersect1d(a.positions, b.positions, return_indices=True)
        return here, there
    if len(a) != len(b):
        advice = "" if spare else suggestion(a, b)
        raise InputError(
            f"{a.label} has {count(len(a), 'row')} and {b.label} has {len(b):,}, and no ids join "
            f"them. {advice or 'Check their headers, or name a column of ids with --id.'}"
        )
    return np.arange(len(a)), np.arange(len(a))


def _require_filled(ids: Ids) -> None:
    if "" in (labels := ids.labels):
        raise InputError(f"{ids.table.place(labels.index(''), ids.columns[0])}: the id is empty.")


def _require_one_distinct(left: Ids, right: Ids, in_left: str | None, in_right: str | None) -> None:
    """Ids may repeat in the named column of one table. In both, nothing would tell rows apart."""
    if left.name != in_left:
        require_distinct(left)
    if right.name != in_right or not left.are_distinct:
        require_distinct(right)


def require_distinct(ids: Ids) -> None:
    if twice := repeated(ids.labels):
        advice = "If the rows are replicates, call that column id and name it with --groups."
        if ids.table.transposed:
            advice = "If they are replicates, give --id id and --groups id."
            if len(twice) <= min(MOST_SUGGESTED, len(set(ids.labels)) / 2):
                advice += f" If they are controls, give {as_typed('--ignore', twice)}."
        elif ids.name and len(ids.columns) == 1:
            advice = f"If the rows are replicates, give {as_typed('--groups', [ids.name])}."
            if not is_id_name(ids.name):
                advice += f" If it holds categories, give {as_typed('--covariates', [ids.name])}."
        raise InputError(
            f"{ids.table.label} repeats the ids {listing(twice)} in {ids.heading}. Each sample "
            f"needs its own id. {advice}"
        )
