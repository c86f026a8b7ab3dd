"""Reading the samples to predict, matched to a fitted model by name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.compact import Matrix
from mcreg.data.dataset import Dataset
from mcreg.data.read_plan import TablePlan
from mcreg.data.schema import Schema
from mcreg.data.storage import StoredMatrix, stored
from mcreg.errors import InputError, count, listing, repeated
from mcreg.io.header_detection import settle_header
from mcreg.io.headings import is_id_name, made_unique
from mcreg.io.log import Log
from mcreg.io.patterns import expanded, is_pattern
from mcreg.io.read import is_path, read
from mcreg.io.samples.alignment import Sheets, Side, align
from mcreg.io.samples.alleles import match_variants
from mcreg.io.samples.codes import check_codes, check_covariate_codes
from mcreg.io.samples.ids import Ids, own_ids
from mcreg.io.samples.loose import loose_keys
from mcreg.io.samples.model_order import InModelOrder
from mcreg.io.samples.preparing import (
    fill_below_limit,
    plan_of,
    rename_repeats,
    require_distinct_names,
    tidy,
    upright,
)
from mcreg.io.samples.sample_sheet import SampleSheet
from mcreg.io.samples.totals import check_totals
from mcreg.io.samples.values import read_values
from mcreg.io.table import Table
from mcreg.io.variables import Variables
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

    @property
    def labels(self) -> list[str]:
        """The ids, or else the row numbers."""
        return self.ids or [str(row + 1) for row in self.rows]


def read_new_samples(
    x_source: Any, request: Prediction, schema: Schema, used: Ints, files: ReadOptions
) -> NewSamples:
    """Only the predictors at the places `used` need to be there."""
    log, roles = Log(), schema.covariates
    labels = tuple(filter(None, (*roles, schema.id_column, *schema.id_column.split(","))))
    labels += tuple(name for plan in schema.plans.values() for name in (plan.long or ())[:2])
    sources = {"truth": request.truth, "given": request.given}
    tables = {"x": read(x_source, "x", files, labels)}
    for name, source in sources.items():
        if source is not None:
            # --y-sheet serves --given too, unless it is needed for --truth.
            own_sheet = request.given_sheet or (files.y_sheet if request.truth is None else None)
            sheet = ("--given-sheet", own_sheet) if name == "given" else None
            tables[name] = read(source, "y", files, labels, sheet)
            tables[name].label = tables[name].label if is_path(source) else name
    files, plans, own = _with_patterns_expanded(files, tables.values()), {}, []
    for name, table in tables.items():
        role = "x" if name == "x" else "y"
        plans[name] = _plan(table, role, schema, files)
        other = next((each for each in tables.values() if each is not table), None)
        tables[name] = upright(table, role, plans[name], other, files, log)
        own.append(_ids(tables[name], role, plans[name], schema, files, log))
    if not own[0].columns and own[0].table.inner_gaps:  # Only position says which row is which.
        own[0].table.restore_gaps(len(own[0].table.inner_gaps))
    partial = own.pop() if "given" in tables else None
    joined = align(own, _sheets(request.samples, schema, files), files, log, partial)
    sides = dict(zip(tables, joined.sides, strict=True))
    x_side = sides.pop("x")
    joined.sheet.require_complete(roles, joined.names)
    found = x_side.variables("x", roles, plans["x"], files, log)
    x, available, needed = _predictors(found, x_side.rows, schema, used, request, files, log)
    y = {name: _responses(side, schema, plans[name], files, log) for name, side in sides.items()}
    if not files.keep_extremes:
        if "truth" in y:  # A total would distort the scores, but not the other predictions.
            check_totals(joined, needed, y["truth"][:, ~np.isnan(y["truth"]).all(axis=0)])
        for name in (name for name in roles if name not in schema.levels):
            check_covariate_codes(joined.sheet.columns[name], name, log)
    z = _covariates(joined.sheet, schema, x_side.rows.size, request, log)
    data, rows = Dataset.of(x, np.empty((len(z), 0)), z), x_side.ids.table.positions[x_side.rows]
    by_row = not (tables["x"].transposed or plans["x"].long)
    return NewSamples(
        data, available, y.get("truth"), y.get("given"), rows, joined.samples, log.notices, by_row
    )


def _with_patterns_expanded(files: ReadOptions, tables: Iterable[Table]) -> ReadOptions:
    if not any(map(is_pattern, files.ignore)):
        return files
    names = [
        name for each in tables for name in (each.names or []) + own_ids(each, files.id).labels
    ]
    return replace(files, ignore=expanded(files.ignore, dict.fromkeys(names)))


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


def _covariates(
    sheet: SampleSheet, schema: Schema, n: int, request: Prediction, log: Log
) -> Floats:
    z = sheet.code(schema.terms, schema.levels, n)
    for name, samples in sheet.unseen(schema.levels).items():
        unseen = sorted(set(compress(sheet.labels(name, True), samples)))
        if not request.new_levels:
            raise InputError(
                f"{sheet.columns[name].table.label}, column '{name}': the model was not fitted "
                f"with {listing(unseen)}. Its levels are {listing(schema.levels[name])}. To "
                "predict at the average of those, give --new-levels average."
            )
        z[np.ix_(samples, np.array([term.covariate == name for term in schema.terms], bool))] = (
            np.nan
        )
        log.notice("new_levels", column=name, levels=unseen, count=int(samples.sum()))
    return z


def _predictors(
    found: Variables, rows: Ints, schema: Schema, used: Ints, request: Prediction,
    files: ReadOptions, log: Log,
) -> tuple[StoredMatrix, Ints, Matrix]:  # fmt: skip
    """X in the model's order, the places of the columns that could be read, and the used ones.

    The predictors that the model does not use serve the diagnostics alone, so they may be faulty.
    """
    names, wanted = schema.predictors, [schema.predictors[j] for j in used]
    found, flipped = match_variants(_by_name(found, names, "x", log), schema, set(wanted), log)
    found, needed = _needed(found, names, wanted, request, files, log)
    remedy = None if schema.imputes or request.impute else "Fill it in, or give --impute mean."
    values = needed.matrix(rows, remedy)
    if not files.keep_extremes:
        check_codes(needed, values, rows, log, predictors=True)
    if gaps := stored(values, as_it_is=True).missing_cells:
        log.notice("imputed_values", source=found.table.label, count=int(gaps))
    sound = {name for name, j in found.columns.items() if j not in found.table.faults}
    available = np.flatnonzero([name in sound or name in needed.columns for name in names])
    x = stored(found.only([names[j] for j in available], "").matrix(rows), as_it_is=True)
    swapped = np.array([name in flipped for name in names])
    return InModelOrder(x, available, swapped, schema), available, values


def _needed(
    found: Variables, names: list[str], wanted: list[str], request: Prediction, files: ReadOptions,
    log: Log,
) -> tuple[Variables, Variables]:  # fmt: skip
    """The variables under the model's names, and those of them that it uses."""
    if found.columns.keys() >= set(wanted):
        return found, found.only(wanted, "")
    loose = _loosely_named(found, names)
    if len(loose.columns) > len(found.columns.keys() & names):
        if files.match != "loose":
            advice = "The names match apart from case, punctuation, or a prefix or suffix: give "
            found.only(wanted, "that the model uses", f"{advice}--match loose.")
        log.notice("names_matched_loosely", source=found.table.label)
        found = loose
    present = [name for name in wanted if name in found.columns]
    advice = "To give such a predictor its training mean, give --impute mean." * bool(present)
    wanted = present if request.impute and present else wanted
    return found, found.only(wanted, "that the model uses", advice)


def _loosely_named(found: Variables, names: list[str]) -> Variables:
    model, here = loose_keys(names, list(found.columns))
    columns = dict(zip(here, found.columns.values(), strict=True))
    pairs = zip(names, model, strict=True)
    return Variables(found.table, {name: columns[key] for name, key in pairs if key in columns})


def _responses(side: Side, schema: Schema, plan: TablePlan, files: ReadOptions, log: Log) -> Floats:
    """A table of responses in the model's order. A column that it lacks is missing throughout."""
    found = side.variables("y", schema.covariates, plan, files, log)
    found = _by_name(found, schema.responses, "y", log)
    present = [name for name in schema.responses if name in found.columns]
    others = found.without(set(present)).columns
    found = found.only(present or schema.responses, "that the model predicts")
    if others and len(present) < len(schema.responses):  # One of them may be misspelt.
        log.notice("unknown_responses", source=found.table.label, columns=list(others))
    listed = side.rows >= 0
    known = found.values(side.rows[listed])
    if not files.keep_extremes:
        check_codes(found, known, side.rows[listed], log)
    y = np.full((listed.size, len(schema.responses)), np.nan)
    y[np.ix_(listed, np.array([name in found.columns for name in schema.responses]))] = known
    return y


def _ids(
    table: Table, role: str, plan: TablePlan, schema: Schema, files: ReadOptions, log: Log
) -> Ids:
    names = schema.predictors if role == "x" else schema.responses
    known = set(names)
    settle_header(table, names)
    if not len(table):
        raise InputError(f"{table.label} has no rows of data.")
    if known.isdisjoint(table.names or []) and not known.isdisjoint(table.text.get(0, ())):
        both = files.transpose and files.transpose != role
        raise InputError(
            f"{table.label} has the model's variables in its rows. Give --transpose "
            f"{'both' if both else role}."
        )
    tidy(table, role, known.union(schema.covariates), files, log)
    _match_names(table, role, names, schema, log)
    fill_below_limit(table, plan, log)
    option = files.id or schema.id_column or None
    if table.names is None and table.width == len(names) and not table.has_words(0):
        option = files.id or "none"  # The file has no column to spare for a row counter.
    ids = own_ids(table, option, schema.covariates, () if files.id else known)
    if not files.id and ids.chosen and len(ids.columns) == 1:
        # PLINK's IID may need its FID here, though it did not in training.
        default = own_ids(table, None, schema.covariates, known)
        ids = default if ids.columns[0] in default.columns[1:] else ids
    labels_only = ids.name and not (ids.chosen or is_id_name(ids.name) or ids.are_distinct)
    return ids.at() if labels_only else replace(ids, chosen=ids.chosen and bool(files.id))


def _match_names(table: Table, role: str, names: list[str], schema: Schema, log: Log) -> None:
    """Spell names that are numbers as the model does, and number repeats as in training."""
    if table.names is None:
        return
    known = set(names)
    if not known.issubset(table.names):
        model, here = (table.notation.parse(each)[0].tolist() for each in (names, table.names))
        spelling = dict(zip(model, names, strict=True))
        table.names = [
            name if name in known else spelling.get(number, name)
            for name, number in zip(table.names, here, strict=True)
        ]
    if role == "y":
        require_distinct_names(table)
    elif repeated(filter(None, table.names)):
        # A name may repeat only as often as it did in training, or nothing says which is meant.
        pairs = zip(table.names, made_unique(table.names), strict=True)
        surplus = [name for name, unique in pairs if name in known and unique not in known]
        rename_repeats(table, {*surplus, *schema.covariates}, log)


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


def _by_name(found: Variables, names: list[str], prefix: str, log: Log) -> Variables:
    """Where either side has no names of its own, the columns must be the model's, in order."""
    table = found.table
    numbered = all(name == f"{prefix}{j}" for j, name in enumerate(names, 1))
    if table.names is not None and not (numbered and found.columns.keys().isdisjoint(names)):
        return found
    loose = list(_loosely_named(found, names).columns.values())
    if len(loose) == len(names) and loose != list(found.columns.values()):
        return found  # The names show another order.
    if len(found.columns) != len(names):
        raise InputError(
            f"{table.label} has {count(len(found.columns), 'column')} and the model has "
            f"{len(names):,}, and there are no names to match them by."
        )
    if table.names is not None or not numbered:
        log.notice("columns_by_position", source=table.label)
    return Variables(table, dict(zip(names, found.columns.values(), strict=True)))
