"""Finding a model's predictors, responses and levels among the columns of new samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.compact import Matrix
from mcreg.data.read_plan import TablePlan
from mcreg.data.schema import Schema
from mcreg.data.storage import StoredMatrix, stored
from mcreg.errors import InputError, count, listing
from mcreg.io.headings import made_unique
from mcreg.io.limits import with_limits_filled
from mcreg.io.log import Log
from mcreg.io.samples.alleles import match_variants
from mcreg.io.samples.codes import check_codes
from mcreg.io.samples.ids import Side
from mcreg.io.samples.loose import LOOSE_ADVICE, loose_keys
from mcreg.io.samples.model_order import InModelOrder
from mcreg.io.samples.preparing import require_distinct_names, variables_of, with_repeats_renamed
from mcreg.io.samples.sample_sheet import SampleSheet
from mcreg.io.table import Table
from mcreg.io.variables import Variables
from mcreg.options import Prediction, ReadOptions


@dataclass(frozen=True)
class Matcher:
    """Takes the values of new samples in the order of a model's `schema`."""

    schema: Schema
    request: Prediction
    files: ReadOptions
    log: Log

    def covariates(self, sheet: SampleSheet, n: int) -> Floats:
        """The terms of a factor are NaN for a sample whose level is new."""
        schema = self.schema
        z = sheet.code(schema.terms, schema.levels, n)
        for name, levels in schema.levels.items():
            labels = sheet.labels(name, True)
            if not (unseen := sorted(set(labels).difference(levels))):
                continue
            if not self.request.new_levels:
                raise InputError(
                    f"{sheet.columns[name].table.label}, column '{name}': the model was not fitted "
                    f"with {listing(unseen)}. Its levels are {listing(levels)}. To predict at the "
                    "average of those, give --new-levels average."
                )
            samples = np.isin(labels, unseen)
            terms = np.array([term.covariate == name for term in schema.terms], bool)
            z[np.ix_(samples, terms)] = np.nan
            self.log.notice("new_levels", column=name, levels=unseen, count=int(samples.sum()))
        return z

    def predictors(
        self, side: Side, plan: TablePlan, used: Ints
    ) -> tuple[StoredMatrix, Ints, Matrix]:
        """X in the model's order, the places of the columns that could be read, and the used ones.

        The predictors that the model does not use serve only the diagnostics, so may be faulty.
        """
        schema, rows, log = self.schema, side.rows, self.log
        names, wanted = schema.predictors, [schema.predictors[j] for j in used]
        found = self._variables(side, "x", names, plan)
        found, flipped = match_variants(found, schema, set(wanted), log)
        found, wanted = self._needed(found, wanted)
        found, _ = with_limits_filled(found.without(found.columns.keys() - names), plan, log)
        needed, imputes = found.only(wanted, ""), schema.imputes or self.request.impute
        values = needed.matrix(rows, None if imputes else "Fill it in, or give --impute mean.")
        if not self.files.keep_extremes:
            check_codes(needed, values, rows, log, predictors=True)
        if gaps := stored(values, as_it_is=True).missing_cells:
            log.notice("imputed_values", source=found.table.label, count=int(gaps))
        sound = {name for name, j in found.columns.items() if j not in found.table.faults}
        available = np.flatnonzero([name in sound or name in needed.columns for name in names])
        x = stored(found.only([names[j] for j in available], "").matrix(rows), as_it_is=True)
        swapped = np.array([name in flipped for name in names])
        return InModelOrder(x, available, swapped, schema), available, values

    def responses(self, side: Side, plan: TablePlan) -> Floats:
        """A response that the table lacks is missing throughout."""
        names, log = self.schema.responses, self.log
        found = self._variables(side, "y", names, plan)
        present = [name for name in names if name in found.columns]
        others = found.without(set(present)).columns
        found = found.only(present or names, "that the model predicts")
        if others and len(present) < len(names):  # One of them may be misspelt.
            log.notice("unknown_responses", source=found.table.label, columns=list(others))
        listed, (found, _) = side.rows >= 0, with_limits_filled(found, plan, log)
        known = found.values(side.rows[listed])
        if not self.files.keep_extremes:
            check_codes(found, known, side.rows[listed], log)
        y = np.full((listed.size, len(names)), np.nan)
        y[np.ix_(listed, np.array([name in found.columns for name in names]))] = known
        return y

    def _variables(self, side: Side, role: str, names: list[str], plan: TablePlan) -> Variables:
        found = variables_of(side.ids, role, self.schema.covariates, plan, self.files, self.log)
        return by_name(found, names, role, self.log)

    def _needed(self, found: Variables, wanted: list[str]) -> tuple[Variables, list[str]]:
        """The variables under the model's names, and those of them that it uses."""
        if found.columns.keys() >= set(wanted):
            return found, wanted
        loose = _loosely_named(found, self.schema.predictors)
        if len(loose.columns) > len(found.columns.keys() & self.schema.predictors):
            if self.files.match != "loose":
                found.only(wanted, "that the model uses", f"The names {LOOSE_ADVICE}")
            self.log.notice("names_matched_loosely", source=found.table.label)
            found = loose
        present = [name for name in wanted if name in found.columns]
        advice = "To give such a predictor its training mean, give --impute mean." * bool(present)
        wanted = present if self.request.impute and present else wanted
        return found, list(found.only(wanted, "that the model uses", advice).columns)


def _loosely_named(found: Variables, names: list[str]) -> Variables:
    model, here = loose_keys(names, list(found.columns))
    columns = dict(zip(here, found.columns.values(), strict=True))
    pairs = zip(names, model, strict=True)
    return Variables(found.table, {name: columns[key] for name, key in pairs if key in columns})


def match_names(table: Table, role: str, names: list[str], schema: Schema, log: Log) -> Table:
    """Spell names that are numbers as the model does, and number repeats as in training."""
    if table.names is None:
        return table
    known = set(names)
    if not known.issubset(table.names):
        model, here = (table.notation.parse(each)[0].tolist() for each in (names, table.names))
        spelling = dict(zip(model, names, strict=True))
        spelt = [
            name if name in known else spelling.get(number, name)
            for name, number in zip(table.names, here, strict=True)
        ]
        table = replace(table, names=spelt)
    if role == "y":
        require_distinct_names(table)
        return table
    # A name may repeat only as often as it did in training, or nothing says which is meant.
    pairs = zip(table.names or [], made_unique(table.names or []), strict=True)
    surplus = [name for name, unique in pairs if name in known and unique not in known]
    return with_repeats_renamed(table, {*surplus, *schema.covariates}, log)


def by_name(found: Variables, names: list[str], prefix: str, log: Log) -> Variables:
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
