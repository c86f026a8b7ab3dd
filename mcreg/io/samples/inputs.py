"""From the user's tables to one data set whose rows are aligned."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.covariates import Term, independent
from mcreg.data.dataset import Dataset
from mcreg.data.measurements import Measurements, means_by
from mcreg.data.read_plan import TablePlan
from mcreg.data.schema import INTERCEPT, Schema
from mcreg.errors import InputError, as_typed, count, listing, repeated
from mcreg.io import long_form
from mcreg.io.headings import made_unique
from mcreg.io.limits import with_limits_filled
from mcreg.io.log import Log
from mcreg.io.samples.alignment import Alignment, Sheets
from mcreg.io.samples.alleles import genome_map_of, with_variants
from mcreg.io.samples.choosing import in_validation
from mcreg.io.samples.codes import check_codes, check_covariate_codes
from mcreg.io.samples.ids import Side
from mcreg.io.samples.integer_columns import require_no_ids
from mcreg.io.samples.leakage import require_no_copies
from mcreg.io.samples.predictor_sheet import read_predictor_sheet
from mcreg.io.samples.preparing import plan_of, require_ignored, variables_of
from mcreg.io.samples.remeasured import read_remeasured, replicates
from mcreg.io.samples.sample_sheet import SampleSheet
from mcreg.io.samples.totals import check_totals
from mcreg.io.samples.training_tables import (
    join,
    read_tables,
    with_patterns_expanded,
)
from mcreg.io.variables import Variables
from mcreg.options import InputOptions, Measurement, SheetOptions

_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}([T ].*)?")


@dataclass(frozen=True)
class Inputs:
    data: Dataset
    schema: Schema
    samples: list[str]
    foldid: list[str] | None
    sheet: SampleSheet
    sides: list[Side]  # X and Y
    log: Log
    genome_map: pd.DataFrame | None  # each predictor's chromosome and position
    measurements: Measurements | None = None  # if some samples have several; `data` has the first

    @property
    def naming(self) -> Side:
        """The table that names the samples, and to which a sample sheet is joined."""
        return max(self.sides, key=lambda side: side.ids.are_real)

    def merged(self, member: Ints) -> Inputs:
        """One sample for the rows of each `member`, with their mean weight and covariates."""
        data, first = self.data, np.unique(member, return_index=True)[1]
        occasions = pd.Series(member).groupby(member).cumcount().to_numpy()
        sources = [self.sides[0].table.label] * (occasions.max() + 1)
        measurements = Measurements(data.predictors(), member, occasions, sources)
        weights = means_by(data.weights[:, None], member)[:, 0]
        data = replace(
            data.take(first), z=means_by(data.z, member), weights=weights / weights.mean()
        )
        kept = Alignment(self.sides, self.sheet, self.samples).take(occasions == 0)
        self.log.notice("averaged_replicates", count=first.size)
        foldid = self.foldid and [self.foldid[row] for row in first]
        return replace(
            self,
            data=data,
            samples=kept.names,
            foldid=foldid,
            sheet=kept.sheet,
            sides=kept.sides,
            measurements=measurements,
        )

    def split(self, condition: str) -> tuple[Inputs, Inputs]:
        """The training samples, and the validation samples that `condition` names."""
        chosen, groups = in_validation(self.sheet.columns, condition), self.data.groups
        if groups is not None and (both := np.intersect1d(groups[chosen], groups[~chosen]).size):
            raise InputError(
                f"--validation splits {count(both, 'group')} of --groups, so it would score the "
                f"model on samples like those that it has seen. Put each group on one side."
            )
        return self._only(~chosen), self._only(chosen)

    def _only(self, chosen: Bools) -> Inputs:
        rows, kept = (
            np.flatnonzero(chosen),
            Alignment(self.sides, self.sheet, self.samples).take(chosen),
        )
        return replace(
            self, data=self.data.take(rows), samples=kept.names, sheet=kept.sheet, sides=kept.sides,
            foldid=self.foldid and [self.foldid[row] for row in rows],
            measurements=self.measurements and self.measurements.of_samples(chosen),
        )  # fmt: skip

    def digest(self) -> str:
        """A hash of the samples and the variables that were kept.

        A hash of the ids that were left out would disclose them, since ids are easy to guess.
        """
        rows = [side.table.positions[side.rows].tolist() for side in self.sides]
        kept = self.samples, rows, self.schema.predictors, self.schema.responses
        return hashlib.sha256(ascii(kept).encode()).hexdigest()


def read_inputs(
    x_source: Any, y_source: Any, files: InputOptions, sheets: SheetOptions,
    measurement: Measurement | None = None, average: bool = False,
) -> Inputs:  # fmt: skip
    """Read, join and check the tables of a fit.

    Rows that share their responses become one sample under `average`, or for `measurement` error.
    """
    log, measurement = Log(), measurement or Measurement()
    with_errors = measurement.calibrate or bool(measurement.remeasured)
    tables, plans = read_tables(x_source, y_source, files, sheets.columns, log)
    sources = Sheets.read(sheets.samples, sheets.columns, sheets.name("groups"), files)
    files, sheets = with_patterns_expanded(files, sheets, tables, sources.samples)
    with long_form.advising(tables):
        joined = join(tables, sources, files, sheets, log, with_errors)
        predictors, responses = _variables(joined, plans, files, sheets.columns, log)
    x_side, y_side = joined.sides
    joined.sheet.require_complete(sheets.columns, joined.names)
    predictors, plans["x"] = with_limits_filled(predictors, plans["x"], log)
    responses, plans["y"] = with_limits_filled(responses, plans["y"], log)
    y = responses.values(y_side.rows)
    x = predictors.matrix(
        x_side.rows, None if files.impute else "Fill it in, or give --impute mean."
    )
    if empty := [name for name, k in zip(responses.columns, y.T, strict=True) if np.isnan(k).all()]:
        raise InputError(
            f"{responses.table.label} has no values for {listing(empty)}. To leave them out, give "
            f"{as_typed('--ignore', empty)}."
        )
    if not files.keep_extremes:
        check_totals(joined, x, y)
        check_codes(predictors, x, x_side.rows, log, predictors=True)
        check_codes(responses, y, y_side.rows, log)
    require_no_copies(predictors, responses, x, y)

    weights = joined.sheet.weights(name) if (name := sheets.name("weights")) else np.ones(len(x))
    terms, levels, z, plans["samples"] = _covariates(joined.sheet, sheets, weights, files, log)
    groups, foldid = _groups_and_folds(joined.sheet, sheets)
    factors, variances, genome_map = None, None, genome_map_of(predictors)
    if sheets.predictors is not None:
        own = read_predictor_sheet(sheets.predictors, list(predictors.columns), files)
        log.read("predictors", own.table, ", ".join(own.table.form))
        factors, variances = own.penalty_factors, own.error_variances
        genome_map = genome_map if own.genome_map is None else own.genome_map

    names = list(predictors.columns), list(responses.columns)
    schema = Schema(*names, terms, levels, x_side.ids.name, plans=plans)
    schema, samples = with_variants(schema, predictors.variants), joined.names
    data = Dataset.of(x, y, z, weights, factors, variances, groups)
    inputs = Inputs(data, schema, samples, foldid, joined.sheet, joined.sides, log, genome_map)
    # A further table is joined to the rows of X, so it would miss distinct ones that were merged.
    subjects = None if measurement.remeasured and not repeated(x_side.ids.labels) else groups
    if (with_errors or average) and (member := replicates(y, y_side.rows, subjects)) is not None:
        inputs = inputs.merged(member)
    for number, source in enumerate(measurement.remeasured, 1):
        role = "remeasured" + f" {number}" * (len(measurement.remeasured) > 1)
        values = read_remeasured(
            source, role, inputs.naming, names[0], plans["x"], sheets.columns, files, log
        )
        so_far = inputs.measurements or Measurements.single(
            inputs.data.predictors(), x_side.table.label
        )
        inputs = replace(
            inputs, measurements=so_far.with_occasion(values, log.inputs[role]["source"])
        )
    # Replicates share an id, and the results need a name for each row.
    return inputs if groups is None else replace(inputs, samples=made_unique(inputs.samples))


def _variables(
    joined: Alignment,
    plans: dict[str, TablePlan],
    files: InputOptions,
    roles: tuple[str, ...],
    log: Log,
) -> tuple[Variables, Variables]:
    """The predictors and the responses."""
    x_side, y_side = joined.sides
    predictors = variables_of(x_side.ids, "x", roles, plans["x"], files, log)
    responses = variables_of(y_side.ids, "y", roles, plans["y"], files, log)
    require_ignored(files, log)
    if files.responses:
        responses = responses.only(files.responses, "that --responses names")
    shared = _shared_columns(predictors, responses, joined, bool(files.responses))
    if shared and files.responses:
        log.notice("responses_among_predictors", names=shared)
        predictors = predictors.without(shared)
    elif shared:
        raise InputError(
            f"{predictors.table.label} and {responses.table.label} both hold {listing(shared)}, "
            "with the same values. Name ids with --id, subjects with --groups, covariates with "
            "--covariates, or the responses with --responses. To leave them out of both, give "
            f"{as_typed('--ignore', shared)}."
        )
    named = next((side.ids for side in joined.sides if side.ids.name), None)
    for role, found, side in (("x", predictors, x_side), ("y", responses, y_side)):
        _check_columns(found)
        found.require_no_text(side.ids.are_real)
        if not (plans[role].columns or (role == "y" and files.responses)):
            require_no_ids(found, side.ids, files.id, named)
    return predictors, responses


def _shared_columns(x: Variables, y: Variables, joined: Alignment, constant: bool) -> list[str]:
    """The columns with the same name and values in both, with or without the `constant` ones."""
    x_rows, y_rows = (side.rows for side in joined.sides)

    def is_shared(name: str) -> bool:
        values = y.table.values[y_rows, y.columns[name]]
        same = np.array_equal(x.table.values[x_rows, x.columns[name]], values, equal_nan=True)
        return same and bool(constant or np.fmin.reduce(values) < np.fmax.reduce(values))

    return [name for name in y.columns if name in x.columns and is_shared(name)]


def _check_columns(found: Variables) -> None:
    table = found.table
    if not found.columns:
        raise InputError(
            f"{table.label} has no columns of numbers. It was read with {table.form[0]}; "
            "if that is wrong, give --sep."
        )
    if INTERCEPT in found.columns:
        raise InputError(
            f"{table.label} has a column '{INTERCEPT}', and mcreg adds its own. To leave it out, "
            f"give {as_typed('--ignore', [INTERCEPT])}."
        )


def _covariates(
    sheet: SampleSheet, sheets: SheetOptions, weights: Floats, files: InputOptions, log: Log
) -> tuple[list[Term], dict[str, list[str]], Floats, TablePlan]:
    terms, levels, plan = [], {}, plan_of(files, "samples")
    for name in dict.fromkeys(sheets.names("covariates") + sheets.categorical):
        if name in sheets.categorical or sheet.columns[name].whole.has_words:
            levels[name] = found = sheet.levels(name, name in sheets.categorical)
            terms += [Term(name, level) for level in found[1:] or found]
            if name not in sheets.categorical and all(map(_DATE.fullmatch, found)):
                log.notice("dates_as_factor", column=name, count=len(found))
        else:
            terms.append(Term(name))
            sheet, plan = sheet.with_limits_filled([name], plan, log)
            if not files.keep_extremes:
                check_covariate_codes(sheet.columns[name], name, log)
                sheet.require_quantity(name)
    z = sheet.code(terms, levels, len(weights))
    kept = independent(z, weights)
    if dropped := [term.name for j, term in enumerate(terms) if j not in kept]:
        log.notice("dropped_covariates", names=dropped)
    return [terms[j] for j in kept], levels, z[:, kept], plan


def _groups_and_folds(
    sheet: SampleSheet, sheets: SheetOptions
) -> tuple[Ints | None, list[str] | None]:
    """Each sample's group as a number, and its fold's label. A group must lie in one fold."""
    names = sheets.name("groups"), sheets.name("foldid")
    groups, foldid = (sheet.labels(name) if name else None for name in names)
    first: dict[str, str] = {}
    for group, fold in zip(groups or [], foldid or [], strict=False):
        if first.setdefault(group, fold) != fold:
            raise InputError(
                f"--foldid puts the group '{group}' of '{names[0]}' in the folds '{first[group]}' "
                f"and '{fold}'. Put each group in one fold, or leave out --foldid."
            )
    return np.unique(groups, return_inverse=True)[1] if groups else None, foldid
