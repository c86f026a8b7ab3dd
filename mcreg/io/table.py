"""A table as it was read, before its columns have roles."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from mcreg.arrays import Floats, Ints
from mcreg.data.compact import CompactMatrix, Matrix
from mcreg.errors import count
from mcreg.io.faults import Faults
from mcreg.io.headings import is_id_name
from mcreg.io.numbers import Notation, as_labels
from mcreg.io.variants import Variant

_PLACEHOLDERS = ("Unnamed: 0", "...1", "Row.names")  # pandas and R call an unnamed column so.


def clean(cell: str) -> str:
    """A name or label, without the apostrophe that keeps it from being a spreadsheet formula."""
    cell = cell.strip()
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def clean_names(cells: list[str]) -> list[str]:
    names = [clean(cell) for cell in cells]
    return ["", *names[1:]] if names and names[0] in _PLACEHOLDERS else names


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


@dataclass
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

    @property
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
            line = f" ({self.name(0)} '{self.cells(0)[row]}')"
        return f"{self.label}, row {number}{line}, {self.heading(column)}"

    def cells(self, column: int) -> list[str]:
        """A column's text: as it was written if that was kept, and otherwise from its values."""
        if column in self.text:
            return self.text[column]
        cells = as_labels(self.values[:, column])
        for row, cell in self.faults.in_column(column).items() if column in self.faults else ():
            cells[row] = clean(cell)
        return cells

    def labels(self, column: int) -> list[str]:
        """A column's text. Whole numbers that were all saved as 1.0, 2.0, … lose the zeros."""
        cells = self.cells(column)
        if column not in self.faults and all(cell[-2:] == ".0" for cell in cells):
            return as_labels(self.values[:, column])
        return cells

    def is_distinct(self, column: int) -> bool:
        if column in self.text or column in self.faults:
            return len(set(self.cells(column))) == len(self)
        return np.unique(self.values[:, column]).size == len(self)

    def counts_rows(self, column: int) -> bool:
        steps = self.values[:, column] - self.positions
        return bool((steps == 0).all() or (steps == 1).all())

    def has_fractions(self, column: int) -> bool:
        values = self.values[:, column]
        return bool((np.floor(values) < values).any())

    def has_words(self, column: int) -> bool:
        """Whether most of a column is words, as opposed to numbers with or without faults."""
        faults, words = self.faults.counts.get(column, (0, 0))
        if not words:
            return False
        return 2 * words >= faults + int(np.count_nonzero(~np.isnan(self.values[:, column])))

    def is_whole(self, column: int) -> bool:
        """Whether a column holds whole numbers, and nothing else but missing values."""
        if column in self.faults or self.has_fractions(column):
            return False
        return not np.isnan(self.values[:, column]).all()

    def parse_text(self, columns: Collection[int], categorical: Collection[int] = ()) -> None:
        """Fill in the values and faults of columns of `text`. Categories have no values."""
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
        self.faults = Faults.joined(faults)

    @property
    def inner_gaps(self) -> list[int]:
        return [row for row in self.gaps if row < len(self)]

    def restore_gaps(self, number: int) -> None:
        """Take the first `number` empty rows for samples whose values are all missing."""
        assert self.lines is not None and isinstance(self.values, np.ndarray)
        places, self.gaps = self.gaps[:number], []
        self.values = np.insert(self.values, places, np.nan, axis=0)
        self.lines = np.insert(self.lines, places, 0)
        for column, cells in self.text.items():
            self.text[column] = np.insert(np.array(cells, object), places, "").tolist()
        rows = self.faults.rows
        self.faults = replace(self.faults, rows=rows + np.searchsorted(places, rows, "right"))
        self.ignored = [
            row + sum(place <= row - i for place in places) for i, row in enumerate(self.ignored)
        ]
        self.form.append(f"{count(number, 'empty row')} read as missing")

    def set_cells(self, rows: Ints, columns: Ints, values: Floats | float) -> None:
        """Give some cells a value, which mends any fault in them."""
        assert isinstance(self.values, np.ndarray)
        self.values = self.values if self.values.flags.owndata else self.values.copy("K")
        self.values[rows, columns] = values
        places = self.faults.rows.astype(np.int64) * self.width + self.faults.columns
        self.faults = self.faults.where(
            ~np.isin(places, rows.astype(np.int64) * self.width + columns)
        )
        for j in self.text.keys() & set(columns.tolist()):
            own = rows[columns == j]
            for row, cell in zip(own, as_labels(self.values[own, j]), strict=True):
                self.text[j][row] = cell

    def promote_header(self) -> None:
        """Take the first row for the header."""
        assert self.first_row is not None
        self.names = clean_names(self.first_row)
        self._keep_rows(np.arange(1, len(self)))

    def drop_rows(self, rows: Collection[int]) -> None:
        self.ignored = sorted([*self.ignored, *self.positions[list(rows)].tolist()])
        self._keep_rows(np.delete(np.arange(len(self)), list(rows)))

    def _keep_rows(self, kept: Ints) -> None:
        self.values, self.first_row = self.part(kept, np.arange(self.width)), None
        self.lines = None if self.lines is None else self.lines[kept]
        self.text = {j: [cells[i] for i in kept.tolist()] for j, cells in self.text.items()}
        self.faults = self.faults.in_rows(kept)
        self.gaps = np.searchsorted(kept, self.gaps).tolist()

    def drop_columns(self, columns: Collection[int]) -> None:
        kept = np.delete(np.arange(self.width), list(columns))
        self.values, self.first_row = self.part(np.arange(len(self)), kept), None
        self.names = self.names and [self.names[j] for j in kept.tolist()]
        self.variants = self.variants and [self.variants[j] for j in kept.tolist()]
        self.column_lines = None if self.column_lines is None else self.column_lines[kept]
        self.text = {i: self.text[j] for i, j in enumerate(kept.tolist()) if j in self.text}
        self.faults = self.faults.in_columns(kept)
        self.indexed &= 0 not in columns


def as_slice(places: Ints) -> Ints | slice:
    """Consecutive places as a slice, which takes a view of an array and not a copy."""
    consecutive = places.size and (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if consecutive else places
