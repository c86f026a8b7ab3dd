"""Several measurements of a sample's predictors, in further tables or in several rows of X."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints
from mcreg.data.read_plan import TablePlan
from mcreg.errors import InputError, count, listing, repeated
from mcreg.io.headers import beside_model
from mcreg.io.limits import with_limits_filled
from mcreg.io.log import Log
from mcreg.io.read import is_path, read
from mcreg.io.samples.codes import check_codes
from mcreg.io.samples.ids import Ids, Side, own_ids
from mcreg.io.samples.matching import Joiner, comparable
from mcreg.io.samples.new_variables import by_name
from mcreg.io.samples.preparing import tidy, upright, variables_of, with_repeats_renamed
from mcreg.options import ReadOptions

_KEPT_NOTICES = ("no_shared_ids", "different_orders", "unmatched_ids", "joined_by_row_numbers")


def replicates(y: Floats, y_rows: Ints, groups: Ints | None) -> Ints | None:
    """Each row's sample, numbered as they first appear, if some rows share their responses.

    Those are the rows of X that were joined to one row of Y, or groups whose responses do not vary.
    """
    for key in (y_rows, groups):
        if key is not None and (member := pd.factorize(key)[0]).max() + 1 < member.size:
            first = np.unique(member, return_index=True)[1]
            if np.array_equal(y, y[first][member], equal_nan=True):
                return member
    return None


def read_remeasured(
    source: Any, role: str, naming: Side, predictors: list[str], plan: TablePlan,
    roles: tuple[str, ...], files: ReadOptions, log: Log,
) -> Floats:  # fmt: skip
    """The predictors of each sample of `naming`, which are NaN where it was not measured again."""
    table, scratch = read(source, "x", files, roles), Log()
    table = table if is_path(source) else replace(table, label=role)
    table = beside_model(upright(table, "x", plan, naming.table, files, scratch), predictors)
    table = with_repeats_renamed(tidy(table, "x", roles, files, scratch), roles, scratch)
    if {*predictors} <= {*table.text.get(0, ())} and not {*predictors} <= {*(table.names or ())}:
        raise InputError(
            f"{table.label} has its samples in {'rows' if table.transposed else 'columns'}, unlike "
            f"X. Every measurement must be laid out as X is."
        )
    side = _joined(naming, own_ids(table, files.id, roles, predictors), files, scratch)
    found = by_name(variables_of(side.ids, "x", roles, plan, files, scratch), predictors, "x", log)
    found = found.only(predictors, "that X has", "Each measurement needs all the predictors.")
    found, listed = with_limits_filled(found, plan, log)[0], side.rows >= 0
    values = np.full((listed.size, len(predictors)), np.nan)
    values[listed] = found.values(side.rows[listed])
    if not files.keep_extremes and listed.any():
        check_codes(found, values[listed], side.rows[listed], log, predictors=True)
    log.notices += [each for each in scratch.notices if each.code in _KEPT_NOTICES]
    log.read(role, side.table, side.ids.describe())
    return values


def _joined(naming: Side, other: Ids, files: ReadOptions, log: Log) -> Side:
    joiner, (left, right) = Joiner(files, naming.ids.name, log), (naming.table, other.table)
    ids, other = joiner.link(naming.ids, other)
    if comparable(ids, other) and (twice := repeated(other.labels)) and ids.are_distinct:
        raise InputError(
            f"{right.label} repeats the ids {listing(twice)}, and can hold only one occasion. Give "
            f"each occasion its own --remeasured, or put all the measurements in X."
        )
    if ids.are_implicit and other.are_real and right.indexed:  # as in X.loc[some], by pandas' rule
        places = pd.Index(other.labels)
        if places.is_unique and places.isin(ids.labels).all():
            return Side(other, places.get_indexer(ids.labels)[naming.rows])
    if len(right) + len(right.gaps) < len(left) and not comparable(ids, other):
        raise InputError(
            f"{right.label} has {count(len(right), 'row')} and {left.label} has {len(left):,}, and "
            f"no ids say which samples were measured again. Give both a column called id."
        )
    return joiner.beside(Side(ids, naming.rows), other, "fewer")
