"""The sample sheet: covariates, weights, groups and folds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.covariates import Term
from mcreg.data.read_plan import TablePlan
from mcreg.errors import InputError, as_typed, count
from mcreg.io.column import Column
from mcreg.io.limits import with_limits_filled
from mcreg.io.log import Log
from mcreg.io.numbers import as_labels, is_integer
from mcreg.io.readings import ambiguous
from mcreg.io.table import Table
from mcreg.io.variables import Variables

MOST_LEVELS = 1000  # Each level is a dense column of every fit.
_MOST_LISTED = 20  # An error lists so many samples to leave out.
_SHORTEST_SHARED_CODE, _SHORTEST_CODE = 1e7, 1e10  # Measurements are seldom such whole numbers.


@dataclass(frozen=True)
class SheetColumn:
    """A column of some table, at the rows of the samples in use."""

    table: Table
    index: int
    rows: Ints

    @property
    def whole(self) -> Column:
        return self.table.column(self.index)

    @property
    def values(self) -> Floats:
        return self.whole.values[self.rows]

    @property
    def cells(self) -> list[str]:
        cells = self.whole.cells
        return [cells[row] for row in self.rows.tolist()]

    @property
    def missing(self) -> set[str]:
        """The marks for a missing label. "None" is not one, as it is often a treatment."""
        return set(self.table.notation.missing) - {"None"}

    @property
    def gaps(self) -> Bools:
        if self.index in self.table.text:
            missing = self.missing
            return np.array([cell in missing for cell in self.cells], bool)
        gaps = np.isnan(self.table.values[:, self.index])
        gaps[list(self.table.faults.in_column(self.index))] = False
        return gaps[self.rows]

    def texts(self) -> list[str]:
        """The cells in one spelling, whatever their decimal mark. A missing value is empty."""
        numeric, missing = not self.whole.is_faulty and self.whole.has_fractions, self.missing
        cells = as_labels(self.values) if numeric else self.cells
        return ["" if cell in missing else _tidy(cell) for cell in cells]

    def as_variable(self, name: str) -> Variables:
        return Variables(self.table, {name: self.index})

    def place(self, sample: int) -> str:
        return self.table.place(self.rows[sample], self.index)


@dataclass(frozen=True)
class SampleSheet:
    """The columns that options name or give. A sheet's other columns go no further."""

    columns: dict[str, SheetColumn]

    def texts(self, samples: Ints) -> dict[str, list[str]]:
        """The columns as text, for some of the samples."""
        return {
            name: replace(column, rows=column.rows[samples]).texts()
            for name, column in self.columns.items()
            if name != "id"
        }

    def require_complete(self, names: Iterable[str], samples: list[str]) -> None:
        """Refuse gaps in these columns, with the option that leaves out all their samples."""
        gaps = {name: np.flatnonzero(self.columns[name].gaps) for name in names}
        for name in (name for name in gaps if gaps[name].size):
            rows, column = np.unique(np.concatenate(list(gaps.values()))), self.columns[name]
            option = as_typed("--ignore", dict.fromkeys(samples[row] for row in rows))
            if rows.size > _MOST_LISTED or len(set(samples)) < len(samples):
                option = as_typed("--subset", [f"{each}!=NA" for each in gaps if gaps[each].size])
            cell = column.cells[gaps[name][0]]
            raise InputError(
                f"{column.place(gaps[name][0])}: a value is missing{f' ({cell!r})' * bool(cell)}. "
                f"Fill it in, or rename it if it is a level. To leave out the "
                f"{count(rows.size, 'sample')} with such gaps, give {option}."
            )

    def require_quantity(self, name: str) -> None:
        """Refuse a slope for codes, such as the barcodes of chips or dates written as 20240131."""
        column = self.columns[name]
        values = column.values
        shared = 2 * np.unique(values).size <= values.size
        least = _SHORTEST_SHARED_CODE if shared else _SHORTEST_CODE
        if least <= values.min() > values.max() / 10 and not (values % 1).any():
            raise ambiguous(
                f"{column.place(0)}: {values[0]:.0f} looks like a code, and not like a quantity.",
                {
                    "it is one": as_typed("--categorical", [name]),
                    "it needs a slope": "--keep-extremes",
                },
            )

    def with_limits_filled(
        self, names: Iterable[str], plan: TablePlan, log: Log
    ) -> tuple[SampleSheet, TablePlan]:
        columns = dict(self.columns)
        for name in names:
            found, plan = with_limits_filled(columns[name].as_variable(name), plan, log)
            columns[name] = replace(columns[name], table=found.table)
        return SampleSheet(columns), plan

    def numbers(self, name: str, if_faulty: str = "") -> Floats:
        column = self.columns[name]
        return column.as_variable(name).values(column.rows, "Fill it in.", if_faulty)[:, 0]

    def labels(self, name: str, as_written: bool = False) -> list[str]:
        """Those of a complete column. Unless taken `as_written`, near duplicates are refused."""
        column = self.columns[name]
        labels = column.cells
        tidy = {label: _tidy(label) for label in dict.fromkeys(labels)}
        spellings: dict[str, str] = {}
        for label in [] if as_written else tidy.values():
            other = spellings.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
            if other != label:
                raise InputError(
                    f"{column.table.label}, column '{name}', holds both '{other}' and '{label}'. "
                    "Spell them alike if they are one. If they differ, rename one, or name a "
                    "covariate with --categorical."
                )
        return [tidy[label] for label in labels]

    def weights(self, name: str) -> Floats:
        weights = self.numbers(name)
        if (weights < 0).any():
            place = self.columns[name].place(int(weights.argmin()))
            raise InputError(f"{place}: a weight cannot be negative.")
        if np.count_nonzero(weights) < 2:
            raise InputError(f"Fewer than two samples have a weight above zero in column '{name}'.")
        return weights / weights.mean()

    def levels(self, name: str, categorical: bool) -> list[str]:
        """A factor's levels, in order."""
        column = self.columns[name]
        levels, n = in_order(self.labels(name, categorical)), column.rows.size
        if len(levels) > min(MOST_LEVELS, n - 2):
            raise InputError(
                f"The covariate '{name}' has {len(levels):,} levels in {n:,} samples, "
                f"which is too many (at most {MOST_LEVELS:,}). For subjects, use --groups."
            )
        return levels

    def code(self, terms: list[Term], levels: dict[str, list[str]], n: int) -> Floats:
        """The covariates of the n samples as a matrix, with a column for each term."""
        labels = {name: np.array(self.labels(name, True)) for name in levels}
        z = np.empty((n, len(terms)))
        for j, term in enumerate(terms):
            name = term.covariate
            mend = f"Mend it, or give {as_typed('--categorical', [name])} if it is a level"
            z[:, j] = self.numbers(name, mend) if term.level is None else labels[name] == term.level
        return z


def _tidy(label: str) -> str:
    """One spelling for spaces, for accents, and for whole numbers such as 2.0."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(normalize("NFC", label).split()))


def in_order(labels: list[str]) -> list[str]:
    """The distinct labels, sorted as numbers if they all are."""
    distinct = sorted(set(labels))
    return sorted(distinct, key=int) if all(map(is_integer, distinct)) else distinct
