"""Reading the samples to predict, matched to a fitted model by name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.read_plan import TablePlan
from mcreg.data.schema import Schema
from mcreg.errors import InputError, count, listing
from mcreg.io.headers import beside_model
from mcreg.io.headings import is_id_name
from mcreg.io.log import Log
from mcreg.io.long_form import advising
from mcreg.io.patterns import expanded
from mcreg.io.read import is_path, read
from mcreg.io.samples.alignment import Sheets, align
from mcreg.io.samples.codes import check_covariate_codes
from mcreg.io.samples.ids import Ids, own_ids
from mcreg.io.samples.new_variables import Matcher, match_names
from mcreg.io.samples.preparing import all_upright, plan_of, tidy, with_ignored_expanded
from mcreg.io.samples.totals import check_totals
from mcreg.io.samples.values import read_values
from mcreg.io.table import Table
from mcreg.notices import Notice
from mcreg.options import Prediction, ReadOptions
from mcreg.options.reading import Values


@dataclass(frozen=True)
class NewSamples:
    data: Dataset  # with a column for each predictor and no responses; a new level is NaN in z
    available: Ints  # the predictors that the file holds; the other columns are NaN
    truth: Floats | None  # NaN where a response is unknown
    given: Floats | None
    rows: Ints  # the rows of X that these samples are
    ids: list[str] | None
    notices: list[Notice]
    by_row: bool  # whether the source of X had a row for each sample
    sources: dict[str, str]  # how messages name x, truth and given
    empty: Bools  # the samples that have almost no measurements, once that is known

    @property
    def labels(self) -> list[str]:
        """The ids, or else the row numbers."""
        return self.ids or [str(row + 1) for row in self.rows]


def read_new_samples(
    x_source: Any, request: Prediction, schema: Schema, used: Ints, files: ReadOptions
) -> NewSamples:
    """Only the predictors at the places `used` need to be there."""
    log, covariates = Log(), schema.covariates
    tables = _read_tables(x_source, request, schema, files)
    roles = {name: "x" if name == "x" else "y" for name in tables}
    plans = {name: _plan(table, roles[name], schema, files) for name, table in tables.items()}
    tables = all_upright(tables, plans, files, log)
    files = with_ignored_expanded(files, tables.values())
    own = [_ids(table, roles[name], schema, files, log) for name, table in tables.items()]
    if not own[0].columns and own[0].table.inner_gaps:  # Only position says which row is which.
        own[0] = own[0].of(own[0].table.with_empty_rows(len(own[0].table.inner_gaps)))
    partial = own.pop() if "given" in tables else None
    joined = align(own, _sheets(request.samples, schema, files), files, log, partial)
    sides = dict(zip(tables, joined.sides, strict=True))
    x_side, matcher = sides.pop("x"), Matcher(schema, request, files, log)
    joined.sheet.require_complete(covariates, joined.names)
    with advising({"x": tables["x"]}):
        x, available, needed = matcher.predictors(x_side, plans["x"], used)
    y = {name: matcher.responses(side, plans[name]) for name, side in sides.items()}
    numeric = [name for name in covariates if name not in schema.levels]
    plan = replace(schema.plans.get("samples", TablePlan()), below_limit=plans["x"].below_limit)
    sheet, _ = joined.sheet.with_limits_filled(numeric, plan, log)
    if not files.keep_extremes:
        if "truth" in y:  # A total would distort the scores, but not the other predictions.
            check_totals(joined, needed, y["truth"][:, ~np.isnan(y["truth"]).all(axis=0)])
        for name in numeric:
            check_covariate_codes(sheet.columns[name], name, log)
    z = matcher.covariates(sheet, x_side.rows.size)
    data, rows = Dataset.of(x, np.empty((len(z), 0)), z), x_side.table.positions[x_side.rows]
    by_row = not (tables["x"].transposed or plans["x"].long)
    return NewSamples(
        data,
        available,
        y.get("truth"),
        y.get("given"),
        rows,
        joined.samples,
        log.notices,
        by_row,
        {name: table.label for name, table in tables.items()},
        np.zeros(len(z), bool),
    )


def _read_tables(
    x: Any, request: Prediction, schema: Schema, files: ReadOptions
) -> dict[str, Table]:
    ids = (schema.id_column, *schema.id_column.split(",")) if schema.id_column else ()
    labels = (*schema.covariates, *ids)
    labels += tuple(name for plan in schema.plans.values() for name in (plan.long or ())[:2])
    tables = {"x": read(x, "x", files, labels)}
    for name, source in {"truth": request.truth, "given": request.given}.items():
        if source is not None:
            # --y-sheet serves --given too, unless it is needed for --truth.
            own_sheet = request.given_sheet or (files.y_sheet if request.truth is None else None)
            sheet = ("--given-sheet", own_sheet) if name == "given" else None
            table = read(source, "y", files, labels, sheet)
            tables[name] = table if is_path(source) else replace(table, label=name)
    return tables


def _plan(table: Table, role: str, schema: Schema, files: ReadOptions) -> TablePlan:
    """The options, and any step of the training table's plan that this table is seen to need."""
    asked, trained = plan_of(files, role), schema.plans.get(role, TablePlan())
    known, names = set(schema.predictors if role == "x" else schema.responses), table.names or []
    in_rows = known.isdisjoint(names) and any(map(known.intersection, table.text.values()))
    long = trained.long if set(trained.long or ()) <= set(names) else None
    transposed = asked.transposed or (trained.transposed and in_rows)
    blocks = transposed and set(expanded(trained.columns or (), names)) <= set(names)
    return TablePlan(
        asked.long or long, asked.columns or (trained.columns if blocks else None), transposed,
        asked.below_limit or trained.below_limit, trained.limits,
    )  # fmt: skip


def _prepared(table: Table, role: str, schema: Schema, files: ReadOptions, log: Log) -> Table:
    names = schema.predictors if role == "x" else schema.responses
    known = set(names)
    table = beside_model(table, names)
    if not len(table):
        raise InputError(f"{table.label} has no rows of data.")
    if known.isdisjoint(table.names or []) and not known.isdisjoint(table.text.get(0, ())):
        both = files.transpose and files.transpose != role
        raise InputError(
            f"{table.label} has the model's variables in its rows. Give --transpose "
            f"{'both' if both else role}."
        )
    table = tidy(table, role, known.union(schema.covariates), files, log)
    return match_names(table, role, names, schema, log)


def _ids(table: Table, role: str, schema: Schema, files: ReadOptions, log: Log) -> Ids:
    table = _prepared(table, role, schema, files, log)
    known = set(names := schema.predictors if role == "x" else schema.responses)
    option = files.id or schema.id_column or None
    if table.names is None and table.width == len(names) and not table.column(0).has_words:
        option = files.id or "none"  # The file has no column to spare for a row counter.
    ids = own_ids(table, option, schema.covariates, () if files.id else known)
    if not files.id and ids.chosen and len(ids.columns) == 1:
        # PLINK's IID may need its FID here, though it did not in training.
        default = own_ids(table, None, schema.covariates, known)
        ids = default if ids.columns[0] in default.columns[1:] else ids
    labels_only = ids.name and not (ids.chosen or is_id_name(ids.name) or ids.are_distinct)
    return ids.at() if labels_only else replace(ids, chosen=ids.chosen and bool(files.id))


def _sheets(samples: Any, schema: Schema, files: ReadOptions) -> Sheets:
    """`samples` is a sheet, or the values of the covariates as `covariates` takes them."""
    roles, replicated = schema.covariates, schema.id_column or None
    if samples is None or not (roles or files.subset):
        return Sheets(None, [], roles, replicated)
    if is_path(samples) or isinstance(samples, dict) or hasattr(samples, "columns"):
        return Sheets.read(samples, roles, replicated, files)
    if np.ndim(samples) not in (1, 2):
        raise InputError("--samples must be a table, or hold a row of covariates for each sample.")
    names = Values(samples).names("covariates")
    if not set(roles) <= set(names):
        if len(names) != len(roles):
            raise InputError(
                f"--samples has {count(len(names), 'column')}, and the model has the covariates "
                f"{listing(roles)}."
            )
        names = roles
    return Sheets(None, read_values(samples, "samples", names, files.na), roles, replicated)
