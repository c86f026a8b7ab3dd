"""Reading the samples to predict, matched to a fitted model by name."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.compact import Matrix
from mcreg.data.dataset import Dataset
from mcreg.data.schema import Schema
from mcreg.data.storage import StoredMatrix, stored
from mcreg.errors import InputError, count, listing, repeated
from mcreg.io.header_detection import settle_header
from mcreg.io.headings import is_id_name, made_unique
from mcreg.io.log import Log
from mcreg.io.read import is_path, read
from mcreg.io.samples.alignment import Sheets, Side, align
from mcreg.io.samples.alleles import match_alleles
from mcreg.io.samples.extremes import check_codes, check_covariate_codes, check_totals
from mcreg.io.samples.ids import Ids, own_ids
from mcreg.io.samples.model_order import InModelOrder
from mcreg.io.samples.preparing import rename_repeats, require_distinct_names, tidy, upright
from mcreg.io.samples.values import read_values
from mcreg.io.table import Table
from mcreg.io.variables import Variables
from mcreg.notices import Notice
from mcreg.options import Prediction, ReadOptions
from mcreg.options.reading import Values


@dataclass(frozen=True)
class NewSamples:
    data: Dataset  # with a column for each of the model's predictors, and with no responses
    available: Ints  # the predictors that the file holds; the other columns are 0
    truth: Floats | None  # NaN where a response is unknown
    given: Floats | None
    rows: Ints  # the rows of X that these samples are
    ids: list[str] | None
    notices: list[Notice]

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
    sources = {"truth": request.truth, "given": request.given}
    tables = {"x": read(x_source, "x", files, labels)}
    for name, source in sources.items():
        if source is not None:
            # --y-sheet serves --given too, unless it is needed for --truth.
            own_sheet = request.given_sheet or (files.y_sheet if request.truth is None else None)
            sheet = ("--given-sheet", own_sheet) if name == "given" else None
            tables[name] = read(source, "y", files, labels, sheet)
            tables[name].label = tables[name].label if is_path(source) else name
    own = [
        _ids(table, "x" if name == "x" else "y", schema, files, log)
        for name, table in zip(tables, upright(tables, files, log), strict=True)
    ]
    if not own[0].columns and own[0].table.inner_gaps:  # Only position says which row is which.
        own[0].table.restore_gaps(len(own[0].table.inner_gaps))
    partial = own.pop() if "given" in tables else None
    joined = align(own, _sheets(request.samples, schema, files), files, log, partial)
    sides = dict(zip(tables, joined.sides, strict=True))
    x_side = sides.pop("x")
    x, available, needed = _predictors(x_side, schema, used, files, log)
    y = {name: _responses(side, schema, files, log) for name, side in sides.items()}
    if not files.keep_extremes:
        if "truth" in y:  # A total would distort the scores, but not the other predictions.
            check_totals(joined, needed, y["truth"][:, ~np.isnan(y["truth"]).all(axis=0)])
        for name in (name for name in roles if name not in schema.levels):
            check_covariate_codes(joined.sheet.columns[name], name, log)
    z = joined.sheet.code(schema.terms, schema.levels, x_side.rows.size)
    data, rows = Dataset.of(x, np.empty((len(z), 0)), z), x_side.ids.table.positions[x_side.rows]
    return NewSamples(
        data, available, y.get("truth"), y.get("given"), rows, joined.samples, log.notices
    )


def _predictors(
    side: Side, schema: Schema, used: Ints, files: ReadOptions, log: Log
) -> tuple[StoredMatrix, Ints, Matrix]:
    """X in the model's order, the places of the columns that could be read, and the used ones.

    The predictors that the model does not use serve the diagnostics alone, so they may be faulty.
    """
    names = schema.predictors
    found = _by_name(side.variables("x", schema.covariates, files, log), names, "x", log)
    needed = found.only([names[j] for j in used], "that the model uses")
    swapped, unlike = match_alleles(found, needed, schema, log)
    remedy = "Fill it in, or fit the model with --impute mean."
    values = needed.matrix(side.rows, None if schema.imputes else remedy)
    if not files.keep_extremes:
        check_codes(needed, values, side.rows, log)
    gaps = stored(values, as_it_is=True).missing_cells
    if gaps:
        log.notice("imputed_values", source=found.table.label, count=int(gaps))
    readable = {name for name, j in found.columns.items() if j not in found.table.faults} - unlike
    available = np.flatnonzero([name in readable for name in names])
    x = found.only([names[j] for j in available], "").matrix(side.rows)
    return InModelOrder(stored(x, as_it_is=True), available, swapped, schema), available, values


def _responses(side: Side, schema: Schema, files: ReadOptions, log: Log) -> Floats:
    """A table of responses in the model's order. A column that it lacks is missing throughout."""
    found = _by_name(side.variables("y", schema.covariates, files, log), schema.responses, "y", log)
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


def _ids(table: Table, role: str, schema: Schema, files: ReadOptions, log: Log) -> Ids:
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
    if samples is None or not roles:
        return Sheets(None, [], roles, replicated)
    if is_path(samples) or isinstance(samples, dict) or hasattr(samples, "columns"):
        return Sheets(samples, [], roles, replicated)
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
    if len(found.columns) != len(names):
        raise InputError(
            f"{table.label} has {count(len(found.columns), 'column')} and the model has "
            f"{len(names):,}, and there are no names to match them by."
        )
    if table.names is not None or not numbered:
        log.notice("columns_by_position", source=table.label)
    return Variables(table, dict(zip(names, found.columns.values(), strict=True)))
