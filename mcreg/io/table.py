"""A table as it was read, before its columns have roles."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcreg.arrays import Bools, Floats, Ints
from mcreg.errors import InputError, count, listing, repeated
from mcreg.io.numbers import Notation, looks_numeric

ID_NAMES = ("id", "sample_id", "iid")
_CORNERS = ("sample", "subject", "patient", "name", "gene", "probe")
_DECORATION = "<>%$€£ "
_PLACEHOLDERS = ("Unnamed: 0", "...1", "Row.names")  # what pandas and R call an unnamed column


def is_id_name(name: str) -> bool:
    return name.lower().lstrip("#") in ID_NAMES


def is_corner(cell: str, labels: list[str]) -> bool:
    """Whether a table's first cell is a heading, such as "sample", and not one of the labels."""
    numbered = len(labels) > 2 and all(any(map(str.isdigit, label)) for label in labels)
    heading = cell.lower().removesuffix("s") in _CORNERS
    return heading or is_id_name(cell) or (cell.isalpha() and numbered)


def clean(cell: str) -> str:
    """A name or label, without the apostrophe that keeps it from being a spreadsheet formula."""
    cell = cell.strip()
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def as_labels(numbers: Floats) -> list[str]:
    return [repr(cell).removesuffix(".0") for cell in numbers.tolist()]


def clean_names(cells: list[str]) -> list[str]:
    names = [clean(cell) for cell in cells]
    return ["", *names[1:]] if names and names[0] in _PLACEHOLDERS else names


@dataclass(frozen=True)
class Request:
    """What the caller knows or needs of a table. None leaves a matter to the reader."""

    sep: str | None = None
    dec: str | None = None
    header: bool | None = None
    codes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # columns whose text is needed
    sheet: bool = False  # a table of labels: it has a header, and all its text is needed

    def text_columns(self, names: list[str] | None) -> list[int]:
        """The columns that may hold labels: the first, the one after row names, and named ones."""
        return [
            j
            for j, name in enumerate(names or [""])
            if self.sheet or j == 0 or (j == 1 and names and not names[0])
            or is_id_name(name) or name in self.labels
        ]  # fmt: skip


@dataclass
class Table:
    label: str  # how messages name it
    form: list[str]  # how it was read, in words
    names: list[str] | None  # None without a header; "" for an unnamed column
    values: Floats  # NaN where a cell is missing or faulty
    text: dict[int, list[str]]  # the columns that may hold labels, as written
    faults: dict[int, tuple[int, str]]  # each column's first cell that is no number: row and text
    notation: Notation
    lines: Ints | None = None  # each row's line in a text file
    first_row: list[str] | None = None  # kept while it is unknown whether this is a header
    gaps: list[int] = field(default_factory=list)  # the rows that a row of empty cells came before
    indexed: bool = False  # whether the first column is a data frame's index
    sha256: str = ""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def find(self, name: str) -> int | None:
        return self.names.index(name) if self.names and name in self.names else None

    def place(self, row: int, column: int) -> str:
        where = f"row {row + 1}"
        if self.lines is not None and self.lines[row]:
            where += f" (line {self.lines[row]})"
        name = self.name(column)
        return f"{self.label}, {where}, column " + (f"'{name}'" if name else str(column + 1))

    def labels(self, column: int) -> list[str]:
        """A column's text. Whole numbers that were all saved as 1.0, 2.0, ... lose the zeros."""
        cells = self.text.get(column)
        if cells is None or (column not in self.faults and all(c[-2:] == ".0" for c in cells)):
            return as_labels(self.values[:, column])
        return cells

    def is_distinct(self, column: int) -> bool:
        return len(set(self.labels(column))) == len(self)

    def counts_rows(self, column: int) -> bool:
        steps = self.values[:, column] - np.arange(len(self))
        return bool((steps == 0).all() or (steps == 1).all())

    def has_fractions(self, column: int) -> bool:
        return bool((np.nan_to_num(self.values[:, column]) % 1).any())

    def has_words(self, column: int) -> bool:
        """Whether most of a column is words, as opposed to numbers with faults or with units."""
        if column not in self.faults:
            return False
        if column not in self.text:
            is_word = not looks_numeric(self.faults[column][1].strip(_DECORATION))
            return is_word and bool(np.isnan(self.values[:, column]).all())
        cells = [cell for cell in self.text[column][:1000] if cell not in self.notation.missing]
        return 2 * sum(looks_numeric(cell.strip(_DECORATION)) for cell in cells) <= len(cells)

    def require_distinct_names(self) -> None:
        if twice := repeated(filter(None, self.names or [])):
            raise InputError(
                f"{self.label} has more than one column named {listing(twice)}. Rename them, or "
                "give --no-header if the first row is data."
            )

    @property
    def inner_gaps(self) -> list[int]:
        return [row for row in self.gaps if row < len(self)]

    def restore_gaps(self, number: int) -> None:
        """Take the first `number` empty rows for samples whose values are all missing."""
        assert self.lines is not None
        places, self.gaps = self.gaps[:number], []
        self.values = np.insert(self.values, places, np.nan, axis=0)
        self.lines = np.insert(self.lines, places, 0)
        for column, cells in self.text.items():
            self.text[column] = np.insert(np.array(cells, object), places, "").tolist()
        for column, (row, cell) in self.faults.items():
            self.faults[column] = row + sum(place <= row for place in places), cell
        self.form.append(f"{count(number, 'empty row')} read as missing")

    def promote_header(self) -> None:
        """Take the first row for the header."""
        assert self.first_row is not None and self.lines is not None
        self.names, self.first_row = clean_names(self.first_row), None
        self.values, self.lines = self.values[1:], self.lines[1:]
        self.text = {column: cells[1:] for column, cells in self.text.items()}
        self.gaps = [row - 1 for row in self.gaps]
        self.faults = {column: (row - 1, cell) for column, (row, cell) in self.faults.items()}
        for column in self.text:
            self.parse_text(column)

    def parse_text(self, column: int) -> None:
        cells = self.text[column]
        self.values[:, column], faulty = self.notation.parse(cells)
        self.faults.pop(column, None)
        if faulty.any():
            self.faults[column] = int(faulty.argmax()), cells[faulty.argmax()]

    def note_faults(self, faulty: Bools, top: int, cells: NDArray[Any]) -> None:
        """Record the first faults of a block of rows that starts at row `top`."""
        for column in np.flatnonzero(faulty.any(axis=0)).tolist():
            if column not in self.faults:
                row = int(faulty[:, column].argmax())
                self.faults[column] = top + row, str(cells[row, column])
