"""Reading the samples to predict, matched to a fitted model by name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError, count
from mcreg.io.inputs import Log, align, variables
from mcreg.io.matching import Rows, find_ids, require_plain_first_row
from mcreg.io.read import Variables, read
from mcreg.io.table import Table
from mcreg.model.schema import Schema
from mcreg.options import Reading


@dataclass(frozen=True)
class NewSamples:
    x: Floats  # the predictors that were asked for
    z: Floats
    y: Floats | None  # NaN where the truth is unknown
    ids: list[str] | None
    notices: list[str]


def read_new_samples(
    x_source: Any, truth: Any, samples: Any, schema: Schema, used: Ints, files: Reading
) -> NewSamples:
    """Only the predictors at the places `used` need to be there."""
    log, roles = Log(), schema.covariates
    x_table = _read(x_source, "x", files, (*roles, schema.id_column), schema.predictors)
    y_table = None if truth is None else _read(truth, "y", files, (), schema.responses)
    x_ids = _ids(x_table, y_table, schema.predictors, schema, files)
    y_ids = y_table and _ids(y_table, x_table, schema.responses, schema, files)
    rows = align(x_ids, y_ids or None, samples if roles else None, roles, files, log)

    found = _by_name(variables(x_ids, "x", roles), schema.predictors, log)
    found = found.only([schema.predictors[j] for j in used], "that the model uses")
    remedy = "Fill it in, or fit the model with --impute mean."
    x = found.values(rows.x_rows, None if schema.x_means else remedy)
    if schema.x_means:
        x = np.where(np.isnan(x), np.array(schema.x_means)[used], x)
    y = None
    if y_ids:
        found = _by_name(variables(y_ids, "y", roles), schema.responses, log)
        present = [name for name in schema.responses if name in found.columns]
        y = np.full((len(x), len(schema.responses)), np.nan)
        y[:, [name in found.columns for name in schema.responses]] = found.only(
            present or schema.responses, "that the model predicts"
        ).values(rows.y_rows)
    z = rows.sheet.code(schema.terms, schema.levels)
    return NewSamples(x, z, y, rows.samples, log.notices)


def _read(
    source: Any, role: str, files: Reading, labels: tuple[str, ...], names: list[str]
) -> Table:
    table = read(source, role, files, tuple(label for label in labels if label))
    if table.first_row:
        known = len(set(table.first_row) & set(names))
        if known == len(names) > 1 or (known >= table.width - 1 and known > 0):
            table.promote_header()
    require_plain_first_row(table)
    if not len(table):
        raise InputError(f"{table.label} has no rows of data.")
    return table


def _ids(
    table: Table, other: Table | None, names: list[str], schema: Schema, files: Reading
) -> Rows:
    trained = schema.id_column if table.find(schema.id_column) is not None else None
    rows = find_ids(table, files.id or trained or None, other, schema.covariates)
    if rows.column is not None and table.name(rows.column) in names and not files.id:
        return Rows(table, None)
    return rows


def _by_name(found: Variables, names: list[str], log: Log) -> Variables:
    """Where either side has no names of its own, the columns must be the model's, in order."""
    table = found.table
    numbered = all(name[1:] == str(j) for j, name in enumerate(names, 1))
    if table.names is not None and not (numbered and found.columns.keys().isdisjoint(names)):
        return found
    if len(found.columns) != len(names):
        raise InputError(
            f"{table.label} has {count(len(found.columns), 'column')} and the model has "
            f"{len(names):,}, and there are no names to match them by."
        )
    if table.names is not None or not numbered:
        log.notice(f"The columns of {table.label} were matched to the model's by position.")
    return Variables(table, dict(zip(names, found.columns.values(), strict=True)))
