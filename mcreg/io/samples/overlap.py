"""The ids that two tables share, and the options that would join them where they differ."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, as_typed, count, listing
from mcreg.io.log import Log
from mcreg.io.samples.ids import Ids
from mcreg.io.samples.loose import LOOSE_ADVICE, loose_keys
from mcreg.io.transposing import suggestion
from mcreg.io.variables import MOST_SUGGESTED
from mcreg.notices import Notice

# The samples that one table may have, beside another: a sample sheet may describe more, and a table
# of given responses may have fewer.
Extent = Literal["same", "more", "fewer"]


class Overlap:
    """Two tables' ids, as --match compares them. `extent` is that of the right table."""

    def __init__(self, left: Ids, right: Ids, match: str, extent: Extent) -> None:
        self.left, self.right, self.match, self.extent = left, right, match, extent
        labels = left.labels, right.labels
        self.keys = loose_keys(*labels) if match == "loose" else labels
        self._in_a, self._in_b = ({key: row for row, key in enumerate(k)} for k in self.keys)
        self.only_a = [left.labels[row] for k, row in self._in_a.items() if k not in self._in_b]
        self.only_b = [right.labels[row] for k, row in self._in_b.items() if k not in self._in_a]
        self.some_shared = len(self.only_a) < len(self._in_a)

    def rows(self) -> Ints:
        """The pairs of rows that have one id, in the order of the left table."""
        (here, there), in_a, in_b = self.keys, self._in_a, self._in_b
        if len(in_b) < len(there):
            return np.array(sorted((in_a[k], row) for row, k in enumerate(there) if k in in_a))
        return np.array([(row, in_b[k]) for row, k in enumerate(here) if k in in_b])

    def check_unmatched(self, log: Log) -> None:
        """Refuse ids that only one table has, unless the option or the extent allows them."""
        left, right, only_a, only_b = self.left, self.right, self.only_a, self.only_b
        common = self.match == "common"
        lacking = self.extent == "fewer" and left.are_real and right.are_real and only_a
        spare = self.extent == "more" and not only_a and not left.is_counter
        if not (self.some_shared and (common or spare or (lacking and not only_b))):
            raise self.error()
        if lacking:
            absent, only_a = int(np.isin(left.labels, only_a).sum()), []
            log.notice("absent_rows", source=right.table.label, count=absent, predicted=True)
        # The spare rows of a sample sheet are ordinary, so they are counted and not named.
        if tables := [
            Notice("ids_only_in", source=ids.table.label, count=len(only), samples=only * common)
            for ids, only in ((left, only_a), (right, only_b))
            if only
        ]:
            log.notice("unmatched_ids", tables=tables, named=common)

    def error(self) -> InputError:
        """An error that offers only the options that would join these tables."""
        left, right = self.left, self.right
        differences = "; ".join(
            f"{count(len(labels), 'id')} only in {ids.table.label} ({listing(labels, 3)})"
            for labels, ids in ((self.only_a, left), (self.only_b, right))
            if labels
        )
        advice = " ".join(self._remedies())
        advice = advice or "Give each sample the same id in both, and name that column with --id."
        return InputError(
            f"The ids of {left.table.label} ({left.heading}) and {right.table.label} "
            f"({right.heading}) differ: {differences}. {advice}"
        )

    def _remedies(self) -> Iterator[str]:
        left, right, spare = self.left, self.right, self.extent == "more"
        here, there = map(set, loose_keys(left.labels, right.labels))
        if turn := "" if self.some_shared or spare else suggestion(left.table, right.table):
            yield turn
        if here == there or (spare and here < there and not left.is_counter):
            yield f"They {LOOSE_ADVICE}"
        elif not turn:
            yield from self._other_remedies(bool(here & there))

    def _other_remedies(self, loosely_shared: bool) -> Iterator[str]:
        left, right = self.left, self.right
        if not set(left.labels).isdisjoint(right.labels):
            yield "To keep the samples that are in both, give --match common."
        extra = dict.fromkeys(self.only_a + self.only_b * (self.extent != "more"))
        counted = left.is_counter or right.is_counter
        if loosely_shared and 0 < len(extra) <= MOST_SUGGESTED and not counted:
            yield f"To leave these out, give {as_typed('--ignore', extra)}."
        same_length = len(left.table) == len(right.table)
        if same_length and in_one_order(left.labels, right.labels) and not reordered(left, right):
            yield "If the rows are the same samples in one order, give --match position."


def in_one_order(here: list[str], there: list[str]) -> bool:
    """Whether the ids that two lists share, however loosely, come in the same order in both."""
    here, there = loose_keys(here, there)
    shared = set(here).intersection(there)
    return [key for key in here if key in shared] == [key for key in there if key in shared]


def reordered(left: Ids, right: Ids) -> bool:
    """Whether the ids show another order by the numbers in them, as a_1, b_2 and 2, 1 do."""
    numbers = [
        [re.sub(r"\D", "", label).lstrip("0") for label in ids.labels] for ids in (left, right)
    ]
    return numbers[0] != numbers[1] and sorted(numbers[0]) == sorted(numbers[1])
