"""A table as it was read, before its columns have roles. A change gives a new table."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from mcreg.arrays import Floats, Ints
from mcreg.data.compact import CompactMatrix, Matrix
from mcreg.errors import InputError, count, listing
from mcreg.io.column import Column
from mcreg.io.faults import Faults
from mcreg.io.headings import clean_names, is_id_name
from mcreg.io.numbers import Notation, as_labels
from mcreg.io.variants import Variant


@dataclass(frozen=True)
class Request:
    """What the caller knows or needs of a table. None leaves a matter to the reader."""

    sep: str | None = None
    dec: str | None = None
    header: bool | None = None
    codes: tuple[str, ...] = ()  # the user's marks for a missing value
    labels: tuple[str, ...] = ()  # the columns whose text is needed
    sheet: bool = False  # whether it is a table of labels, which has a header and is all text
    compact: bool = False  # whether it holds predictors, which stay in any compact form
    transposed: bool = False  # whether its samples are in columns

    def text_columns(self, names: list[str] | None) -> list[int]:
        """The columns that may hold labels: the first, the one after row names, and named ones."""
        return [
            j
            for j, name in enumerate(names or [""])
            if self.sheet or j == 0 or (j == 1 and names and not names[0])
            or name in self.labels or (name and is_id_name(name))
        ]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Table:
    label: str  # how messages name it
    form: list[str]  # how it was read, in words
    names: list[str] | None  # None without a header; "" for an unnamed column
    values: Matrix  # NaN where a cell is missing or faulty
    notation: Notation
    text: dict[int, list[str]] = field(default_factory=dict)  # the columns of labels, as written
    faults: Faults = field(default_factory=Faults)
    lines: Ints | None = None  # each row's line in a text file
    column_lines: Ints | None = None  # each column's line, after transposing
    first_row: list[str] | None = None  # kept while it is unknown whether this is a header
    gaps: list[int] = field(default_factory=list)  # the rows that a row of empty cells came before
    ignored: list[int] = field(default_factory=list)  # the former places of rows that were dropped
    indexed: bool = False  # whether the first column is a data frame's index
    transposed: bool = False
    ordered: bool = True  # whether the rows are in the order in which the user wrote them
    only_variables: bool = False  # true of arrays and frames of floats, which hold no hidden ids
    variants: list[Variant | None] | None = None  # what each column counts, if it has genotypes
    sha256: str = ""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def _columns(self) -> dict[int, Column]:
        return {}

    def column(self, j: int) -> Column:
        if j not in self._columns:
            parts = self.text.get(j), self.values, self.faults, self.ignored
            self._columns[j] = Column(j, *parts)
        return self._columns[j]

    @property
    def word_columns(self) -> list[int]:
        return [j for j in self.faults.counts if self.column(j).has_words]

    @cached_property
    def positions(self) -> Ints:
        """Each row's place before any were dropped."""
        return np.delete(np.arange(len(self) + len(self.ignored)), self.ignored)

    def part(self, rows: Ints, columns: Ints) -> Matrix:
        """Some rows of some columns, which are a view if that is possible."""
        if isinstance(self.values, CompactMatrix):
            return self.values.submatrix(rows, columns)
        return self.values[:, as_slice(columns)][as_slice(rows)]

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def find(self, name: str) -> int | None:
        return self.names.index(name) if self.names and name in self.names else None

    def require(self, names: Collection[str], option: str) -> None:
        """Refuse the names in an option that no column has."""
        present = dict.fromkeys(self.names or [])
        if absent := [name for name in names if name not in present]:
            raise InputError(
                f"{option} names {listing(absent)}, which {self.label} lacks. Its columns are "
                f"{listing(filter(None, present), 10) or 'unnamed'}."
            )

    def heading(self, column: int) -> str:
        """A column as the user sees it in the file."""
        name, kind = self.name(column), "row" if self.transposed else "column"
        return f"{kind} '{name}'" if name else f"{kind} {column + 1}"

    def place(self, row: int, column: int) -> str:
        """A cell as the user sees it in the file."""
        number = self.positions[row] + 1
        if self.transposed:
            line = "" if self.column_lines is None else f" (line {self.column_lines[column]})"
            sample = f"column '{self.text[0][row]}'" if self.text else f"sample {number}"
            return f"{self.label}, {self.heading(column)}{line}, {sample}"
        line = f" (line {self.lines[row]})" if self.lines is not None and self.lines[row] else ""
        if "long form" in self.form:
            line = f" ({self.name(0)} '{self.column(0).cells[row]}')"
        return f"{self.label}, row {number}{line}, {self.heading(column)}"

    @property
    def inner_gaps(self) -> list[int]:
        return [row for row in self.gaps if row < len(self)]

    def noting(self, step: str) -> Table:
        return replace(self, form=[*self.form, step])

    def parsed(self, columns: Collection[int], categorical: Collection[int] = ()) -> Table:
        """The last step of building a table, which fills in the `values` of columns of `text`.

        Categories have no values.
        """
        assert isinstance(self.values, np.ndarray)
        faults = [self.faults.where(~np.isin(self.faults.columns, list(columns)))]
        for column in columns:
            cells = pa.array(self.text[column], pa.string())
            values, faulty = self.notation.parse(cells)
            if levels := column in categorical:
                faulty |= ~np.isnan(values)
            self.values[:, column] = np.nan if levels else values
            if (rows := np.flatnonzero(faulty)).size:
                faults.append(Faults.at(rows, column, cells.take(rows), levels))
        return replace(self, faults=Faults.joined(faults))

    def with_empty_rows(self, number: int) -> Table:
        """The first `number` empty rows become samples whose values are all missing."""
        assert self.lines is not None and isinstance(self.values, np.ndarray)
        places, rows = self.gaps[:number], self.faults.rows
        return replace(
            self.noting(f"{count(number, 'empty row')} read as missing"),
            values=np.insert(self.values, places, np.nan, axis=0),
            lines=np.insert(self.lines, places, 0),
            text={
                j: np.insert(np.array(c, object), places, "").tolist() for j, c in self.text.items()
            },
            faults=replace(self.faults, rows=rows + np.searchsorted(places, rows, "right")),
            gaps=[],
            ignored=[
                row + sum(at <= row - i for at in places) for i, row in enumerate(self.ignored)
            ],
        )

    def with_cells(self, rows: Ints, columns: Ints, new: Floats | float) -> Table:
        """Some cells get a value, which mends any fault in them."""
        assert isinstance(self.values, np.ndarray)
        values, text = self.values.copy("K"), dict(self.text)
        values[rows, columns] = new
        for j in text.keys() & set(columns.tolist()):
            changed = np.isin(np.arange(len(self)), rows[columns == j])
            text[j] = np.where(changed, as_labels(values[:, j]), text[j]).tolist()
        places = self.faults.rows.astype(np.int64) * self.width + self.faults.columns
        faults = self.faults.where(~np.isin(places, rows.astype(np.int64) * self.width + columns))
        return replace(self, values=values, text=text, faults=faults)

    def with_header(self) -> Table:
        """The first row becomes the header."""
        assert self.first_row is not None
        return replace(self.without_rows([0]), names=clean_names(self.first_row), ignored=[])

    def without_rows(self, rows: list[int]) -> Table:
        kept = np.delete(np.arange(len(self)), rows)
        return replace(
            self,
            values=self.part(kept, np.arange(self.width)),
            text={j: [cells[i] for i in kept.tolist()] for j, cells in self.text.items()},
            faults=self.faults.in_rows(kept),
            lines=None if self.lines is None else self.lines[kept],
            first_row=None,
            gaps=np.searchsorted(kept, self.gaps).tolist(),
            ignored=sorted([*self.ignored, *self.positions[rows].tolist()]),
        )

    def without_columns(self, columns: list[int]) -> Table:
        kept = np.delete(np.arange(self.width), columns)
        return replace(
            self,
            names=self.names and [self.names[j] for j in kept.tolist()],
            values=self.part(np.arange(len(self)), kept),
            text={i: self.text[j] for i, j in enumerate(kept.tolist()) if j in self.text},
            faults=self.faults.in_columns(kept),
            column_lines=None if self.column_lines is None else self.column_lines[kept],
            first_row=None,
            indexed=self.indexed and 0 not in columns,
            variants=self.variants and [self.variants[j] for j in kept.tolist()],
        )


def as_slice(places: Ints) -> Ints | slice:
    """Consecutive places as a slice, which takes a view of an array and not a copy."""
    consecutive = places.size and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if consecutive else places
