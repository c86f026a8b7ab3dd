"""The sample sheet: covariates, weights, groups and folds."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError, listing
from mcreg.io.matching import Rows, find_ids, pair
from mcreg.io.numbers import is_integer
from mcreg.io.read import Variables, has_words, read
from mcreg.io.table import Table, is_id_name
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

    def labels(self, name: str, as_written: bool = False) -> list[str]:
        """Unless they are to be taken `as_written`, labels that are nearly alike are refused."""
        table, column = self.variables.table, self.variables.columns[name]
        labels = [table.text[column][row] for row in self.rows]
        for row, label in zip(self.rows, labels, strict=True):
            if label in ("", ".", "NA", "#N/A", "NaN", "nan", *table.notation.codes):
                raise InputError(f"{table.place(row, column)}: a value is missing. Fill it in.")
        tidy = {label: _tidy(label) for label in dict.fromkeys(labels)}
        spellings: dict[str, str] = {}
        for label in [] if as_written else tidy.values():
            other = spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
            if other != label:
                raise InputError(
                    f"{table.label}, column '{name}', holds both '{other}' and '{label}'. Spell "
                    "them alike if they are one. If they differ, rename one, or name a covariate "
                    "with --categorical."
                )
        return [tidy[label] for label in labels]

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
        levels = in_order(self.labels(name, categorical))
        if len(levels) > min(MOST_LEVELS, self.rows.size - 2):
            raise InputError(
                f"The covariate '{name}' has {len(levels):,} levels in {self.rows.size:,} samples, "
                f"which is too many (at most {MOST_LEVELS:,}). For subjects, use --groups."
            )
        return levels

    def code(self, terms: list[Term], levels: dict[str, list[str]]) -> Floats:
        labels = {name: np.array(self.labels(name, True)) for name in levels}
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


def _tidy(label: str) -> str:
    """One spelling for spaces, for accents, and for whole numbers such as 2.0."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(normalize("NFC", label).split()))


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
    if files.id != "none" and (column := _lists_samples(table, samples, columns)) is not None:
        sheet = Rows(table, column)
    own, theirs, notice = pair(samples, sheet, files.match, spare=True)
    rows = np.full(len(samples.table), -1)
    rows[own] = theirs
    return sheet, rows, notice


def _lists_samples(sheet: Table, samples: Rows, roles: tuple[str, ...]) -> int | None:
    """The column, wherever it stands, that lists most of the samples' ids.

    Whole numbers can match by chance, so a column of them must be named as ids are.
    """
    if samples.column is None or samples.is_counter:
        return None
    ids, own_name = set(samples.ids or []), samples.table.name(samples.column)
    numbers = all(map(is_integer, ids))
    found = {}
    for column, cells in sheet.text.items():
        name = sheet.name(column)
        if not numbers or is_id_name(name) or (name and name == own_name):
            found[column] = len(ids & set(cells)), name not in roles
    best = max(found, key=found.__getitem__, default=None)
    return best if best is not None and 2 * found[best][0] > len(ids) else None
