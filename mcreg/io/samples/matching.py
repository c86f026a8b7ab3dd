"""Pairing the rows of two tables, by their ids or else by position."""

from typing import Literal

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, as_typed, count, listing, repeated
from mcreg.io.empty_rows import settle_empty_rows
from mcreg.io.headings import is_id_name
from mcreg.io.log import Log
from mcreg.io.numbers import is_integer
from mcreg.io.samples.ids import Ids, Side
from mcreg.io.samples.loose import loose_keys
from mcreg.io.samples.mismatch import in_one_order, mismatch, reordered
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
) -> tuple[Side, Side]:
    """The rows of each table that belong together, in the order of `left`.

    Ids may repeat in the column `groups`. `extent` is that of the right table.
    """
    a, b, spare = left.table, right.table, extent == "more"
    if comparable(left, right):
        if match != "position":
            here, there = _join(left, right, match, groups, log, extent)
            return Side(left, here), Side(right, there)
        if not in_one_order(left.labels, right.labels):
            log.notice("different_orders", first=a.label, second=b.label)
    elif match == "common" and not spare:
        raise InputError(
            f"--match common needs ids in {a.label} and {b.label}. Name them with --id."
        )
    else:
        longer, b = settle_empty_rows(a, b)
        left, right = left.of(longer if extent == "same" else a), right.of(b)
        with_ids = any(side.columns and not side.are_implicit for side in (left, right))
        if match != "position" and (with_ids or (spare and b.lines is not None)):
            log.notice("no_shared_ids", first=a.label, second=b.label)
    here, there = _by_position(left, right, match, spare)
    return Side(left, here), Side(right, there)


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


def _join(
    left: Ids, right: Ids, match: str, groups: str | None, log: Log, extent: Extent
) -> tuple[Ints, Ints]:
    labels = left.labels, right.labels
    here, there = loose_keys(*labels) if match == "loose" else labels
    for ids in (left, right):
        _require_filled(ids)
    in_a, in_b = _rows_by_id(here), _rows_by_id(there)
    only_a, only_b = _unmatched(labels[0], in_a, in_b), _unmatched(labels[1], in_b, in_a)
    if len(only_a) == len(in_a) and extent != "more" and suggestion(left.table, right.table):
        raise mismatch(left, right, only_a, only_b, match, False)
    if left.name == groups and here == there:  # Only their order tells replicates apart.
        return np.arange(len(here)), np.arange(len(here))
    _require_one_distinct(left, right, groups, groups if extent == "same" else None)
    _allow_unmatched(left, right, only_a, only_b, match, extent, log)
    if len(in_b) < len(there):
        rows = np.array(sorted(pair[::-1] for pair in _matches(there, in_a)))
    else:
        rows = np.array(_matches(here, in_b))
    names = {"first": left.table.label, "second": right.table.label}
    if (left.is_counter or right.is_counter) and np.ptp(rows, axis=1).any() and not only_a + only_b:
        log.notice("joined_by_row_numbers", **names)
    if (here, there) != labels:
        example = {"sample": labels[0][rows[0, 0]], "other_sample": labels[1][rows[0, 1]]}
        log.notice("matched_loosely", **names, **example)
    return rows[:, 0], rows[:, 1]


def _require_filled(ids: Ids) -> None:
    if "" in (labels := ids.labels):
        raise InputError(f"{ids.table.place(labels.index(''), ids.columns[0])}: the id is empty.")


def _unmatched(labels: list[str], own: dict[str, int], other: dict[str, int]) -> list[str]:
    return [labels[row] for key, row in own.items() if key not in other]


def _matches(keys: list[str], other: dict[str, int]) -> list[tuple[int, int]]:
    return [(row, other[key]) for row, key in enumerate(keys) if key in other]


def _require_one_distinct(left: Ids, right: Ids, in_left: str | None, in_right: str | None) -> None:
    """Ids may repeat in the named column of one table. In both, nothing would tell rows apart."""
    if left.name != in_left:
        require_distinct(left)
    if right.name != in_right or not left.are_distinct:
        require_distinct(right)


def _allow_unmatched(
    left: Ids,
    right: Ids,
    only_a: list[str],
    only_b: list[str],
    match: str,
    extent: Extent,
    log: Log,
) -> None:
    """Refuse ids that only one table has, unless the option or the table's extent allows them."""
    if not only_a + only_b:
        return
    some_shared, common = len(only_a) < len(set(left.labels)), match == "common"
    lacks_some = extent == "fewer" and left.are_real and right.are_real and only_a
    if lacks_some and some_shared and (common or not only_b):
        absent = int(np.isin(left.labels, only_a).sum())
        log.notice("absent_rows", source=right.table.label, count=absent, predicted=True)
        only_a = []
    elif not (
        some_shared and (common or (extent == "more" and not only_a and not left.is_counter))
    ):
        raise mismatch(left, right, only_a, only_b, match, extent == "more")
    _tell_unmatched([(left.table.label, only_a), (right.table.label, only_b)], common, log)


def _tell_unmatched(ids: list[tuple[str, list[str]]], named: bool, log: Log) -> None:
    """The spare rows of a sample sheet are ordinary, so they are counted and not `named`."""
    if tables := [
        Notice("ids_only_in", source=label, count=len(only), samples=only * named)
        for label, only in ids
        if only
    ]:
        log.notice("unmatched_ids", tables=tables, named=named)


def _rows_by_id(labels: list[str]) -> dict[str, int]:
    return {label: row for row, label in enumerate(labels)}


def require_distinct(ids: Ids) -> None:
    if twice := repeated(ids.labels):
        advice = "If the rows are replicates, call that column id and name it with --groups."
        if ids.table.transposed:
            advice = "If they are replicates, give --id id and --groups id."
            if len(twice) <= MOST_SUGGESTED:
                advice += f" If they are controls, give {as_typed('--ignore', twice)}."
        elif ids.name and len(ids.columns) == 1:
            advice = f"If the rows are replicates, give {as_typed('--groups', [ids.name])}."
            if not is_id_name(ids.name):
                advice += f" If it holds categories, give {as_typed('--covariates', [ids.name])}."
        raise InputError(
            f"{ids.table.label} repeats the ids {listing(twice)} in {ids.heading}. Each sample "
            f"needs its own id. {advice}"
        )
