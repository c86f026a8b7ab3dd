"""From the user's tables to one data set whose rows are aligned."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.covariates import Term, independent
from mcreg.data.dataset import Dataset
from mcreg.data.schema import INTERCEPT, Schema
from mcreg.errors import InputError, as_typed, listing
from mcreg.io.header_detection import settle_headers
from mcreg.io.headings import is_id_name, made_unique
from mcreg.io.log import Log
from mcreg.io.read import read
from mcreg.io.samples.alignment import Alignment, Sheets, Side, align
from mcreg.io.samples.extremes import check_codes, check_covariate_codes, check_totals
from mcreg.io.samples.ids import own_ids, require_no_ids
from mcreg.io.samples.leakage import require_no_copies
from mcreg.io.samples.matching import require_distinct
from mcreg.io.samples.predictor_sheet import read_predictor_sheet
from mcreg.io.samples.preparing import (
    rename_repeats,
    require_distinct_names,
    require_ignored,
    tidy,
    upright,
)
from mcreg.io.samples.sample_sheet import SampleSheet
from mcreg.io.samples.values import read_values
from mcreg.io.variables import Variables
from mcreg.options import InputOptions, SheetOptions
from mcreg.options.reading import FEWEST_SAMPLES


@dataclass(frozen=True)
class Inputs:
    data: Dataset
    schema: Schema
    samples: list[str]
    foldid: list[str] | None
    sheet: SampleSheet
    sides: list[Side]  # X and Y
    log: Log

    @property
    def naming(self) -> Side:
        """The table that names the samples, and to which a sample sheet is joined."""
        return max(self.sides, key=lambda side: side.ids.are_real)

    def digest(self) -> str:
        """A hash of the samples and the variables that were kept.

        A hash of the ids that were left out would disclose them, since ids are easy to guess.
        """
        rows = [side.ids.table.positions[side.rows].tolist() for side in self.sides]
        kept = self.samples, rows, self.schema.predictors, self.schema.responses
        return hashlib.sha256(ascii(kept).encode()).hexdigest()


def read_inputs(x_source: Any, y_source: Any, files: InputOptions, sheets: SheetOptions) -> Inputs:
    """Read, join and check the tables of a fit."""
    log = Log()
    joined = _read_and_join(x_source, y_source, files, sheets, log)
    x_side, y_side = joined.sides
    predictors, responses = _variables(joined, files, sheets.columns, log)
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
        check_codes(predictors, x, x_side.rows, log)
        check_codes(responses, y, y_side.rows, log)
    require_no_copies(predictors, responses, x, y)

    weights = joined.sheet.weights(name) if (name := sheets.name("weights")) else np.ones(len(x))
    terms, levels, z = _covariates(joined.sheet, sheets, weights, files, log)
    groups, foldid = _groups_and_folds(joined.sheet, sheets)
    factors: Floats = np.ones(x.shape[1])
    variances = None
    if sheets.predictors is not None:
        table, factors, variances = read_predictor_sheet(
            sheets.predictors, list(predictors.columns), files
        )
        log.read("predictors", table, ", ".join(table.form))

    schema = Schema(
        list(predictors.columns), list(responses.columns), terms, levels, x_side.ids.name
    )
    if alleles := predictors.alleles:
        counted, other = map(list, zip(*alleles, strict=True))
        schema = replace(schema, counted_alleles=counted, other_alleles=other)
    samples = joined.samples or [str(number) for number in range(1, len(x) + 1)]
    if groups is not None:  # Replicates share an id, and the results need a name for each row.
        samples = made_unique(samples)
    data = Dataset.of(x, y, z, weights, factors, variances, groups)
    return Inputs(data, schema, samples, foldid, joined.sheet, joined.sides, log)


def _read_and_join(
    x_source: Any, y_source: Any, files: InputOptions, sheets: SheetOptions, log: Log
) -> Alignment:
    roles, responses, groups = sheets.columns, files.responses or (), sheets.name("groups")
    tables = {
        "x": read(x_source, "x", files, roles),
        "y": read(y_source, "y", files, roles + responses),
    }
    x_table, y_table = upright(tables, files, log)
    settle_headers(x_table, y_table)
    tidy(x_table, "x", roles, files, log)
    tidy(y_table, "y", roles + responses, files, log)
    rename_repeats(x_table, roles + responses + files.id_names, log)
    require_distinct_names(y_table)
    own = [own_ids(table, files.id, roles, responses) for table in (x_table, y_table)]
    values = [
        table
        for option, given in sheets.values.items()
        for table in read_values(given.data, option, sheets.names(option), files.na)
    ]
    joined = align(own, Sheets(sheets.samples, values, roles, groups), files, log)
    for ids in (side.ids for side in joined.sides):
        guessed = ids.name and not (ids.chosen or is_id_name(ids.name))
        if ids.name != groups and (files.match != "position" or guessed):
            require_distinct(ids)
    if (n := joined.sides[0].rows.size) < FEWEST_SAMPLES:
        raise InputError(f"A fit needs at least {FEWEST_SAMPLES} samples, and there are {n}.")
    if sheets.samples is not None and not roles:
        log.inputs["samples"]["read_as"] += "; only for its ids, as no option names its columns"
    return joined


def _variables(
    joined: Alignment, files: InputOptions, roles: tuple[str, ...], log: Log
) -> tuple[Variables, Variables]:
    """The predictors and the responses."""
    x_side, y_side = joined.sides
    predictors = x_side.variables("x", roles, files, log)
    responses = y_side.variables("y", roles, files, log)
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
    for found, side in ((predictors, x_side), (responses, y_side)):
        _check_columns(found)
        found.require_no_text(side.ids.are_real)
        if not (found is responses and files.responses):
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
) -> tuple[list[Term], dict[str, list[str]], Floats]:
    terms, levels = [], {}
    for name in dict.fromkeys(sheets.names("covariates") + sheets.categorical):
        if found := sheet.levels(name, name in sheets.categorical):
            levels[name] = found
            terms += [Term(name, level) for level in found[1:] or found]
        else:
            terms.append(Term(name))
            if not files.keep_extremes:
                check_covariate_codes(sheet.columns[name], name, log)
    z = sheet.code(terms, levels, len(weights))
    kept = independent(z, weights)
    if dropped := [term.name for j, term in enumerate(terms) if j not in kept]:
        log.notice("dropped_covariates", names=dropped)
    return [terms[j] for j in kept], levels, z[:, kept]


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
