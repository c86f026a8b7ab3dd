"""Pairing the rows of two tables, by their ids or else by position."""

import re
from typing import Literal

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, as_typed, count, listing, repeated
from mcreg.io.header_detection import settle_empty_rows
from mcreg.io.headings import is_id_name
from mcreg.io.log import Log
from mcreg.io.numbers import is_integer
from mcreg.io.samples.ids import Ids
from mcreg.io.samples.loose import loose_keys
from mcreg.io.transposing import suggestion
from mcreg.io.variables import MOST_SUGGESTED
from mcreg.notices import Notice

# The samples that one table may have, beside another: a sample sheet may describe more, and a table
# of given responses may have fewer.
Extent = Literal["same", "more", "fewer"]


def pair(
    left: Ids,
    right: Ids,
    match: str,
    groups: str | None,
    log: Log,
    extent: Extent = "same",
) -> tuple[Ints, Ints]:
    """The rows of each table that belong together, in the order of `left`.

    Ids may repeat in the column `groups`. `extent` is that of the right table.
    """
    a, b, spare = left.table, right.table, extent == "more"
    if comparable(left, right):
        if match != "position":
            return _join(left, right, match, groups, log, extent)
        if not _in_one_order(left.labels, right.labels):
            log.notice("different_orders", first=a.label, second=b.label)
    elif match == "common" and not spare:
        raise InputError(
            f"--match common needs ids in {a.label} and {b.label}. Name them with --id."
        )
    else:
        settle_empty_rows(a, b)
        with_ids = any(side.columns and not side.are_implicit for side in (left, right))
        if match != "position" and (with_ids or (spare and b.lines is not None)):
            log.notice("no_shared_ids", first=a.label, second=b.label)
    return _by_position(left, right, match, spare)


def comparable(left: Ids, right: Ids) -> bool:
    """A counter is compared with other integers only, and a default index with another index."""
    if not (left.columns and right.columns) or (left.is_counter and right.is_counter):
        return False
    for counter, other in ((left, right), (right, left)):
        if counter.is_counter:
            if counter.table.transposed and _reordered(counter, other):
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
                f"{table.label} is partitioned, which leaves its rows in no known order, and no "
                "ids join it to the other tables. Save all the tables with a column called id."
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


def _join(
    left: Ids, right: Ids, match: str, groups: str | None, log: Log, extent: Extent
) -> tuple[Ints, Ints]:
    a, b, spare = left.table, right.table, extent == "more"
    labels = left.labels, right.labels
    here, there = loose_keys(*labels) if match == "loose" else labels
    for ids, cells in zip((left, right), labels, strict=True):
        if "" in cells:
            raise InputError(
                f"{ids.table.place(cells.index(''), ids.columns[0])}: the id is empty."
            )
    in_a, in_b = _rows_by_id(here), _rows_by_id(there)
    only_a = [labels[0][row] for key, row in in_a.items() if key not in in_b]
    only_b = [labels[1][row] for key, row in in_b.items() if key not in in_a]
    if len(only_a) == len(in_a) and not spare and suggestion(a, b):
        raise _mismatch(left, right, only_a, only_b, match, spare)
    # Ids may repeat in one table, but not in both, where nothing would tell the rows apart.
    a_repeats = len(in_a) < len(a) and left.name == groups
    b_repeats = len(in_b) < len(b) and right.name == groups and extent == "same" and not a_repeats
    if a_repeats and here == there:
        return np.arange(len(a)), np.arange(len(a))
    for ids, distinct, allowed in ((left, in_a, a_repeats), (right, in_b, b_repeats)):
        if len(distinct) < len(ids.table) and not allowed:
            require_distinct(ids)
    lacks_some = extent == "fewer" and left.are_real and right.are_real and only_a
    if lacks_some and len(only_a) < len(in_a) and (match == "common" or not only_b):
        absent, only_a = sum(key not in in_b for key in here), []
        log.notice("absent_rows", source=b.label, count=absent, predicted=True)
    if only_a or only_b:
        allowed = match == "common" or (spare and not only_a and not left.is_counter)
        if not allowed or len(only_a) == len(in_a):
            raise _mismatch(left, right, only_a, only_b, match, spare)
        tables = [
            Notice("ids_only_in", source=table.label, count=len(only), samples=only)
            for table, only in ((a, only_a), (b, only_b))
            if only
        ]
        log.notice("unmatched_ids", tables=tables)
    if b_repeats:
        rows = np.array(sorted((in_a[key], i) for i, key in enumerate(there) if key in in_a))
    else:
        rows = np.array([(i, in_b[key]) for i, key in enumerate(here) if key in in_b])
    moved = (rows[:, 0] != rows[:, 1]).any()
    if (left.is_counter or right.is_counter) and moved and not (only_a or only_b):
        log.notice("joined_by_row_numbers", first=a.label, second=b.label)
    if (here, there) != labels:
        example = {"sample": labels[0][rows[0, 0]], "other_sample": labels[1][rows[0, 1]]}
        log.notice("matched_loosely", first=a.label, second=b.label, **example)
    return rows[:, 0], rows[:, 1]


def _rows_by_id(labels: list[str]) -> dict[str, int]:
    return {label: row for row, label in enumerate(labels)}


def _in_one_order(here: list[str], there: list[str]) -> bool:
    """Whether the ids that two lists share, however loosely, come in the same order in both."""
    here, there = loose_keys(here, there)
    shared = set(here).intersection(there)
    return [key for key in here if key in shared] == [key for key in there if key in shared]


def _differences(left: Ids, right: Ids, only_a: list[str], only_b: list[str]) -> str:
    """Count the ids that only one table has, and name the first few."""
    return "; ".join(
        f"{count(len(labels), 'id')} only in {ids.table.label} ({listing(labels, 3)})"
        for labels, ids in ((only_a, left), (only_b, right))
        if labels
    )


def _mismatch(
    left: Ids, right: Ids, only_a: list[str], only_b: list[str], match: str, spare: bool
) -> InputError:
    """An error that offers only the options that would join these tables."""
    a, b = left.table, right.table
    some_shared = len(only_a) < len(set(left.labels))
    here, there = map(set, loose_keys(left.labels, right.labels))
    extra = only_a if spare else list(dict.fromkeys(only_a + only_b))
    advice = ["" if some_shared or spare else suggestion(a, b)]
    if here == there or (spare and here < there and not left.is_counter):
        advice.append(
            "They match apart from case, punctuation, or a prefix or suffix: give --match loose."
        )
    elif not any(advice):
        if some_shared and (match != "loose" or not set(left.labels).isdisjoint(right.labels)):
            advice.append("To keep the samples that are in both, give --match common.")
        if (
            here & there
            and len(extra) <= MOST_SUGGESTED
            and not (left.is_counter or right.is_counter)
        ):
            advice.append(f"To leave these out, give {as_typed('--ignore', extra)}.")
        if (
            len(a) == len(b)
            and _in_one_order(left.labels, right.labels)
            and not _reordered(left, right)
        ):
            advice.append("If the rows are the same samples in one order, give --match position.")
    if not any(advice):
        advice.append("Give each sample the same id in both, and name that column with --id.")
    return InputError(
        f"The ids of {a.label} ({left.heading}) and {b.label} ({right.heading}) differ: "
        f"{_differences(left, right, only_a, only_b)}. {' '.join(filter(None, advice))}"
    )


def _reordered(left: Ids, right: Ids) -> bool:
    """Whether the ids show another order by the numbers in them, as a_1, b_2 and 2, 1 do."""
    numbers = [
        [re.sub(r"\D", "", label).lstrip("0") for label in ids.labels] for ids in (left, right)
    ]
    return numbers[0] != numbers[1] and sorted(numbers[0]) == sorted(numbers[1])


def require_distinct(ids: Ids) -> None:
    if twice := repeated(ids.labels):
        advice = "If the rows are replicates, call that column id and name it with --groups."
        if ids.name and len(ids.columns) == 1:
            advice = f"If the rows are replicates, give {as_typed('--groups', [ids.name])}."
            if not is_id_name(ids.name):
                advice += f" If it holds categories, give {as_typed('--covariates', [ids.name])}."
        raise InputError(
            f"{ids.table.label} repeats the ids {listing(twice)} in {ids.heading}. Each sample "
            f"needs its own id. {advice}"
        )
