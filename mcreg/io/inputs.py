"""From the user's tables to one aligned study."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError, count, listing
from mcreg.io.matching import Rows, counts, find_ids, pair, require_distinct_ids, settle_headers
from mcreg.io.predictor_sheet import read_predictor_sheet
from mcreg.io.read import Variables, read
from mcreg.io.sample_sheet import SampleSheet, join_sheet
from mcreg.io.table import Table
from mcreg.model.coefficients import INTERCEPT
from mcreg.model.covariates import Term, independent
from mcreg.model.data import Data
from mcreg.model.schema import Schema
from mcreg.options import Files, Reading, Sheets

IMPUTE = "Fill it in, or give --impute mean."


@dataclass
class Log:
    """What was read, and what the user should know about it."""

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def read(self, role: str, table: Table, how: str) -> None:
        self.inputs[role] = {"source": table.label, "sha256": table.sha256, "read_as": how}

    def notice(self, text: str | None) -> None:
        if text:
            self.notices.append(text)


@dataclass(frozen=True)
class Study:
    data: Data
    schema: Schema
    samples: list[str]
    groups: list[str] | None
    foldid: list[str] | None
    log: Log


@dataclass(frozen=True)
class Alignment:
    """The rows of X, of Y and of the sample sheet that describe the same samples."""

    x: Rows
    y: Rows | None
    x_rows: Ints
    y_rows: Ints
    sheet: SampleSheet
    samples: list[str] | None  # their ids


def align(
    x: Rows, y: Rows | None, samples: Any, columns: tuple[str, ...], files: Reading, log: Log
) -> Alignment:
    """Without a sheet of `samples`, the `columns` come from X."""
    x_rows: Ints = np.arange(len(x.table))
    y_rows = x_rows
    if y:
        x_rows, y_rows, notice = pair(x, y, files.match)
        log.notice(notice)
    for role, rows in (("x", x), ("y", y)):
        if rows:
            log.read(role, rows.table, rows.describe())
    named, order = x, x_rows
    if y and y.ids and not y.is_counter and (not x.ids or x.is_counter):
        named, order = y, y_rows
    if files.match != "position":
        require_distinct_ids(named)

    table, sheet_rows = x.table, x_rows
    if samples is not None:
        sheet, rows_of, notice = join_sheet(samples, named, columns, files)
        log.read("samples", sheet.table, sheet.describe())
        log.notice(notice)
        kept = rows_of[order] >= 0
        x_rows, y_rows, order = x_rows[kept], y_rows[kept], order[kept]
        table, sheet_rows = sheet.table, rows_of[order]
    for name in columns:
        _require_agreement(name, (x.table, x_rows), (table, sheet_rows))
        if y:
            _require_agreement(name, (y.table, y_rows), (table, sheet_rows))
    ids = named.ids and [named.ids[row] for row in order]
    used = SampleSheet.of(table, sheet_rows, columns, own=samples is not None)
    return Alignment(x, y, x_rows, y_rows, used, ids)


def _require_agreement(name: str, *sides: tuple[Table, Ints]) -> None:
    """A column such as the subjects, where two tables hold it, shows whether their rows match."""
    (a, a_rows), (b, b_rows) = sides
    i, j = a.find(name), b.find(name)
    if a is b or i is None or j is None:
        return
    for here, there in zip(a_rows, b_rows, strict=True):
        cells = a.text[i][here], b.text[j][there]
        if cells[0] != cells[1] and not np.isclose(a.values[here, i], b.values[there, j], 1e-7):
            raise InputError(
                f"{a.place(here, i)} and {b.place(there, j)} disagree: {listing(cells)}. "
                "Put the files' rows in one order, or give each row its own id."
            )


def variables(rows: Rows, prefix: str, roles: tuple[str, ...]) -> Variables:
    """The columns that are not ids, row numbers, or columns that an option gives another role."""
    table = rows.table
    others = {rows.column, *map(table.find, roles)}
    if table.names and (not table.names[0] or table.names[0].lstrip("#") == "FID"):
        others.add(0)
    return Variables.of(table, prefix, others)


def read_study(x_source: Any, y_source: Any, files: Files, sheets: Sheets) -> Study:
    log, roles = Log(), sheets.columns
    if sheets.samples is not None and not roles:
        raise InputError(
            "--samples needs a use for its columns: --covariates, --groups, --foldid or --weights."
        )
    x_table = read(x_source, "x", files, roles)
    y_table = read(y_source, "y", files, roles + (files.responses or ()))
    settle_headers(x_table, y_table)
    if files.id not in (None, "none") and x_table.find(files.id) is y_table.find(files.id) is None:
        raise InputError(f"Neither {x_table.label} nor {y_table.label} has the --id '{files.id}'.")
    x_ids = find_ids(x_table, files.id, y_table, roles)
    y_ids = find_ids(y_table, files.id, x_table, roles)
    rows = align(x_ids, y_ids, sheets.samples, roles, files, log)
    if rows.x_rows.size < 3:
        raise InputError(f"A fit needs at least 3 samples, and there are {rows.x_rows.size}.")

    responses = variables(y_ids, "y", roles)
    if files.responses:
        responses = responses.only(files.responses, "that --responses names")
    y = responses.values(rows.y_rows)
    predictors = _predictors(variables(x_ids, "x", roles), responses, rows, y, files, log)
    x = predictors.values(rows.x_rows, None if files.impute else IMPUTE)
    for found in (predictors, responses):
        _check_columns(found, log)
    if empty := [name for name, k in zip(responses.columns, y.T, strict=True) if np.isnan(k).all()]:
        raise InputError(
            f"{y_table.label} has no values for {listing(empty)}. Remove those columns, or list "
            "the others in --responses."
        )

    weights = rows.sheet.weights(sheets.weights) if sheets.weights else np.ones(len(x))
    terms, levels, z = _covariates(rows.sheet, sheets, weights, log)
    factors: Floats = np.ones(x.shape[1])
    variances = None
    if sheets.predictors is not None:
        table, factors, variances = read_predictor_sheet(
            sheets.predictors, list(predictors.columns), files
        )
        log.read("predictors", table, ", ".join(table.form))

    id_name = "" if x_ids.column is None else x_table.name(x_ids.column)
    schema = Schema(list(predictors.columns), list(responses.columns), terms, levels, id_name)
    data = Data(np.ascontiguousarray(x), np.ascontiguousarray(y), z, weights, factors, variances)
    groups, foldid = (name and rows.sheet.labels(name) for name in (sheets.groups, sheets.foldid))
    samples = rows.samples or [str(number) for number in range(1, len(x) + 1)]
    return Study(data, schema, samples, groups or None, foldid or None, log)


def _predictors(
    columns: Variables, responses: Variables, rows: Alignment, y: Floats, files: Files, log: Log
) -> Variables:
    """X's variables, none of which may be a response too: that would predict it perfectly."""
    table = columns.table
    shared = [
        name
        for k, name in enumerate(responses.columns)
        if name in columns.columns
        and np.array_equal(table.values[rows.x_rows, columns.columns[name]], y[:, k], True)
    ]
    if shared and not files.responses:
        raise InputError(
            f"{table.label} and {responses.table.label} both hold {listing(shared)}, with the same "
            "values. Name ids with --id, subjects with --groups, or the responses with --responses."
        )
    if shared:
        log.notice(f"The responses {listing(shared)} were left out of the predictors.")
    return columns.only([name for name in columns.columns if name not in shared], "")


def _check_columns(found: Variables, log: Log) -> None:
    table = found.table
    if not found.columns:
        raise InputError(
            f"{table.label} has no columns of numbers. It was read with {table.form[0]}; "
            "if that is wrong, give --sep."
        )
    if INTERCEPT in found.columns:
        raise InputError(
            f"{table.label} has a column '{INTERCEPT}'. Remove it: mcreg adds its own."
        )
    name, column = next(iter(found.columns.items()))
    if column == 0 and len(table) > 4 and 0 in table.text and counts(table.text[0]):
        log.notice(
            f"Column '{name}' of {table.label} counts the rows, and was used as a variable. "
            f"If it holds ids, give --id {name}."
        )


def _covariates(
    sheet: SampleSheet, sheets: Sheets, weights: Floats, log: Log
) -> tuple[list[Term], dict[str, list[str]], Floats]:
    terms, levels = [], {}
    for name in dict.fromkeys(sheets.covariates + sheets.categorical):
        if found := sheet.levels(name, name in sheets.categorical):
            levels[name] = found
            terms += [Term(name, level) for level in found[1:] or found]
        else:
            terms.append(Term(name))
    z = sheet.code(terms, levels)
    kept = independent(z, weights)
    if dropped := [term.name for j, term in enumerate(terms) if j not in kept]:
        log.notice(
            f"Dropped {count(len(dropped), 'constant or collinear covariate')}: {listing(dropped)}."
        )
    return [terms[j] for j in kept], levels, z[:, kept]
