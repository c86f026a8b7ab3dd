"""The sample sheet and the predictor sheet."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError, count, listing
from mcreg.io.matching import Rows, find_ids, pair
from mcreg.io.numbers import is_integer
from mcreg.io.read import Variables, has_words, read, require_distinct_names
from mcreg.io.table import Table
from mcreg.model.covariates import Term
from mcreg.options import Reading

MOST_LEVELS = 1000


@dataclass(frozen=True)
class SampleSheet:
    """The columns that options name, at the rows of the samples in use."""

    variables: Variables
    rows: Ints

    @classmethod
    def of(cls, table: Table, rows: Ints, columns: tuple[str, ...], own: bool) -> SampleSheet:
        """If the sheet is not a file of its `own`, it is X."""
        every = Variables(table, {name: j for j, name in enumerate(table.names or []) if name})
        wanted_as = "that the options name" + ("" if own else " (is --samples missing?)")
        return cls(every.only(columns, wanted_as), rows)

    def numbers(self, name: str) -> Floats:
        return self.variables.only([name], "").values(self.rows, "Fill it in.")[:, 0]

    def labels(self, name: str) -> list[str]:
        table, column = self.variables.table, self.variables.columns[name]
        labels = [table.text[column][row] for row in self.rows]
        for row, label in zip(self.rows, labels, strict=True):
            if label in ("", ".", "NA", "#N/A", "NaN", "nan", *table.notation.codes):
                raise InputError(f"{table.place(row, column)}: a value is missing. Fill it in.")
        return [re.sub(r"^(-?\d+)[.,]0$", r"\1", label) for label in labels]  # 2.0 is level 2

    def weights(self, name: str) -> Floats:
        weights = self.numbers(name)
        if (weights < 0).any():
            place = self.variables.table.place(
                self.rows[weights.argmin()], self.variables.columns[name]
            )
            raise InputError(f"{place}: a weight cannot be negative.")
        if np.count_nonzero(weights) < 2:
            raise InputError(f"Fewer than two samples have a weight above 0 in column '{name}'.")
        return weights / weights.mean()

    def levels(self, name: str, categorical: bool) -> list[str] | None:
        """A covariate's levels in order, or None if it is numeric."""
        if not (categorical or has_words(self.variables.table, self.variables.columns[name])):
            return None
        levels = in_order(self.labels(name))
        if len(levels) > min(MOST_LEVELS, self.rows.size - 2):
            raise InputError(
                f"The covariate '{name}' has {len(levels):,} levels in {self.rows.size:,} samples, "
                f"which is too many (at most {MOST_LEVELS:,}). For subjects, use --groups."
            )
        return levels

    def code(self, terms: list[Term], levels: dict[str, list[str]]) -> Floats:
        labels = {name: np.array(self.labels(name)) for name in levels}
        for name, known in levels.items():
            if unseen := sorted(set(labels[name].tolist()) - set(known)):
                raise InputError(
                    f"{self.variables.table.label}, column '{name}': the model was not fitted "
                    f"with {listing(unseen)}. Its levels are {listing(known)}."
                )
        z = np.empty((self.rows.size, len(terms)))
        for j, term in enumerate(terms):
            name = term.covariate
            z[:, j] = self.numbers(name) if term.level is None else labels[name] == term.level
        return z


def in_order(labels: list[str]) -> list[str]:
    """The distinct labels, sorted as numbers if they all are."""
    distinct = sorted(set(labels))
    return sorted(distinct, key=int) if all(map(is_integer, distinct)) else distinct


def join_sheet(
    source: Any, samples: Rows, columns: tuple[str, ...], files: Reading
) -> tuple[Rows, Ints, str | None]:
    """The sheet, its row for each row of `samples` (or −1), and a notice."""
    table = read(source, "samples", files, columns)
    sheet = find_ids(table, files.id, samples.table, columns)
    if samples.ids and not samples.is_counter and files.id != "none":
        ids = set(samples.ids)  # a column that lists the samples wins, wherever it stands
        lists = [j for j, cells in table.text.items() if ids <= set(cells)]
        named = [j for j in lists if table.name(j) and table.name(j) not in columns]
        if lists and (sheet.column not in lists or sheet.is_counter):
            sheet = Rows(table, (named or lists)[0])
    own, theirs, notice = pair(samples, sheet, files.match, spare=True)
    rows = np.full(len(samples.table), -1)
    rows[own] = theirs
    return sheet, rows, notice


def read_predictor_sheet(
    source: Any, predictors: list[str], files: Reading
) -> tuple[Table, Floats, Floats | None]:
    """The sheet, the penalty factors and the error variances."""
    known = ("predictor", "penalty_factor", "error_variance")
    table = read(source, "predictors", files, known)
    require_distinct_names(table)
    key, columns = (
        table.find("predictor"),
        [name for name in known[1:] if table.find(name) is not None],
    )
    if key is None or not columns:
        raise InputError(
            f"{table.label} needs the column 'predictor', and one or both of 'penalty_factor' "
            f"and 'error_variance'. It has {listing(table.names or [])}."
        )
    listed, places = table.text[key], {name: j for j, name in enumerate(predictors)}
    if repeated := [name for name, times in Counter(listed).items() if times > 1]:
        raise InputError(f"{table.label} lists {listing(repeated)} more than once.")
    if unknown := [name for name in listed if name not in places]:
        raise InputError(f"{table.label} lists {listing(unknown)}, which X has no predictor for.")

    def column(name: str) -> Floats:
        j = table.find(name)
        assert j is not None
        given = Variables(table, {name: j}).values(np.arange(len(table)))[:, 0]
        if (given < 0).any():
            raise InputError(f"{table.place(int((given < 0).argmax()), j)} cannot be negative.")
        values = np.full(len(predictors), np.nan)
        values[[places[predictor] for predictor in listed]] = given
        return values

    factors, variances = np.ones(len(predictors)), None
    if "penalty_factor" in columns:
        factors = np.nan_to_num(column("penalty_factor"), nan=1.0)
    if "error_variance" in columns:
        variances = column("error_variance")
        if absent := [predictors[j] for j in np.flatnonzero(np.isnan(variances))]:
            raise InputError(
                f"{table.label} gives no error_variance for {count(len(absent), 'predictor')}: "
                f"{listing(absent)}. Give one for each, with 0 for no error."
            )
    return table, factors, variances
