"""Working out a text table's separator, title and header from its first lines."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import filterfalse
from operator import indexOf

from mcreg.errors import InputError, count
from mcreg.io.headings import clean, clean_names, has_digit, is_corner
from mcreg.io.numbers import BOOLEANS, MISSING, Notation, is_integer, looks_numeric
from mcreg.io.readings import ambiguous
from mcreg.io.table import Request
from mcreg.io.text.decimal_marks import detect_notation
from mcreg.io.text.lines import cells_of, is_blank, records

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces", "|": "bars"}
_GLANCE = 200  # So many cells of a row tell enough about it.
_GLANCE_CHARACTERS = 20_000  # So much of a line holds that many cells.
_MOST_LABEL_COLUMNS = 20  # No usual layout has more columns of annotation before its numbers.

Row = list[str]


@dataclass(frozen=True)
class Layout:
    sep: str
    notation: Notation
    columns: range  # leaves out empty columns at the sides
    names: list[str] | None
    titles: int  # lines of text above the table
    skip: int  # records before the first row of data, empty ones included
    labels: list[int]  # the leading columns that may hold labels

    @property
    def form(self) -> list[str]:
        separator = SEPARATORS.get(self.sep, f"separator {self.sep}")
        form = [separator if len(self.columns) > 1 else "one column"]
        form += ["decimal commas"] * (self.notation.dec == ",")
        form += [f"{count(self.titles, 'title line')} skipped"] * bool(self.titles)
        return form + ["thousands marks"] * self.notation.grouped


def detect(head: list[str], label: str, request: Request) -> Layout:
    filled = [line for line in head if line.strip(' \t\n,;|"')]
    sep = request.sep or _separator(filled, request)
    found = enumerate(records(head, sep))
    numbered = {i: cells_of(record) for i, (_, record) in found if not is_blank(record)}
    if not (filled and numbered):
        raise InputError(f"{label} is empty.")
    rows = list(numbered.values())
    width = _usual_width(rows)
    titles = (_sheet_titles if request.sheet else _titles)(rows, width, request)
    rows, columns, header = _top(rows[titles:], width, label, request)
    if sep == "," and not (header or request.sep or request.dec) and _could_be_one_column(rows):
        raise ambiguous(
            f"{label} could be two columns, or one with decimal commas. The options --x-dec and "
            "--y-dec apply to one file.",
            {"it is one column": "--dec , to say so", "it is two": "--dec . instead"},
        )
    notation = detect_notation(rows[header:], sep, label, request)
    names = clean_names(rows[0]) if header else None
    labels = _label_columns(rows[header:], header, request)
    return Layout(sep, notation, columns, names, titles, list(numbered)[titles] + header, labels)


def _top(
    rows: list[Row], width: int, label: str, request: Request
) -> tuple[list[Row], range, bool]:
    """The rows cut to the columns in use, those columns, and whether the first row is a header."""
    first = rows[0]
    if first[0] == "#" and len(first) > width:  # NumPy's way to write a header
        del first[0]
    first[0] = first[0].removeprefix("# ")
    starts, stops = zip(*map(_extent, rows), strict=True)
    columns = range(min(starts), min(max(stops), width))
    rows, header = [row[columns.start : columns.stop] for row in rows], request.header
    if len(first) + 1 == width == columns.stop and header is not False:  # R's row names
        rows[0], header = ["", *rows[0]], True
    if header is None:
        header = request.sheet or _is_header(rows, request)
    if header and (len(rows[0]) < len(columns) or stops[0] > width):
        raise InputError(f"{label} has {stops[0]} names in its header, and {width} cells in a row.")
    return rows, columns, header


def _label_columns(body: list[Row], header: bool, request: Request) -> list[int]:
    """The leading columns of words, and without a header a second column of ids such as 007."""
    columns = list(zip(*(row[:_MOST_LABEL_COLUMNS] for row in body), strict=False))
    padded = not header and any(re.match(r"0\d", cell) for c in columns[1:2] for cell in c)
    return [
        j
        for j, cells in enumerate(columns)
        if (j == 1 and padded) or all(_is_word(cell, request) for cell in cells)
    ]


def _extent(row: Row) -> tuple[int, int]:
    """The start and stop of the cells that are not empty."""
    return indexOf(map(bool, row), True), len(row) - indexOf(map(bool, reversed(row)), True)


def _usual_width(rows: list[Row]) -> int:
    uncommented = [row for row in rows if not row[0].startswith("#")]
    return Counter(map(len, reversed(uncommented or rows))).most_common(1)[0][0]


def _separator(lines: list[str], request: Request) -> str:
    """The separator that best cuts the first line and the last ones."""
    lines, scores, even = lines[:1] + lines[1:][-8:], {}, False
    for sep in SEPARATORS:
        if lines and sep != request.dec and sep in lines[-1] + lines[len(lines) // 2]:
            rows = [_start_of(line, sep) for line in lines]
            # Commas are decimal marks if they miss the header, which tabs or semicolons cut.
            decimal = sep == "," and ((even and len(rows[0]) == 1) or _is_one_decimal_column(rows))
            if _usual_width(rows) > 1 and not decimal:
                scores[sep], even = _score(rows, request), len(set(map(len, rows))) == 1
    return max(scores, key=scores.__getitem__, default="\t")


def _score(rows: list[Row], request: Request) -> float:
    """The share of numbers, ids aside. A sheet is mostly text, so it goes by its header."""
    if request.sheet:
        named = any(clean(cell) in request.labels for row in rows for cell in row)
        return named + (len(rows[-1]) - len(rows[0]) in (0, 1))
    cells = [cell for row in rows[1:] or rows for cell in row[1:_GLANCE]]
    numbers = sum(not _is_word(cell, request) for cell in cells if cell[-1:] != ",")
    return numbers / (len(cells) or 1)


def _start_of(line: str, sep: str) -> Row:
    """The cells of a line that may be cut short, and so need its last quote closed."""
    return cells_of(next(records([line[:_GLANCE_CHARACTERS].rstrip("\n"), '"'], sep))[1])


def _is_one_decimal_column(rows: list[Row]) -> bool:
    """Whether the commas of a file with one name are decimal marks, and do not follow row names."""
    header, *body = rows
    pattern = re.compile(r"-?\d+(,\d+([eE][-+]?\d+)?)?")
    starts = [int(row[0]) for row in body[1:] if is_integer(row[0])]
    counts = len(starts) > 1 and starts == list(range(starts[0], starts[0] + len(starts)))
    decimal = all(pattern.fullmatch(",".join(row)) or row[0] in MISSING for row in body)
    return len(header) == 1 and not is_integer(header[0]) and decimal and not counts


def _could_be_one_column(rows: list[Row]) -> bool:
    return all(len(row) == 2 and is_integer(row[0]) and row[1].isdigit() for row in rows)


def _is_word(cell: str, request: Request) -> bool:
    return not (_is_number(cell) or cell in MISSING or cell in request.codes)


def _is_number(cell: str) -> bool:
    return looks_numeric(cell) or cell.lower() in BOOLEANS


def _is_wordy(row: Row, request: Request) -> bool:
    """Whether a row holds more words than numbers, leaving out a first cell that may be an id."""
    cells = [cell for cell in row[1:_GLANCE] if cell] or row[:1]
    words = sum(_is_word(cell, request) for cell in cells)
    return words > 0 and words >= sum(map(_is_number, cells))


def _titles(rows: list[Row], width: int, request: Request) -> int:
    """How many rows stand above the table."""
    filled = [sum(map(bool, row)) for row in rows]
    full = max(filled[len(rows) // 2 :])
    # Words show a header, except in a table that is full of them.
    wordy = [_is_wordy(row, request) for row in rows]
    headers = [] if wordy[-1] else wordy
    for i, row in enumerate(rows[:-1]):
        remark = row[0].startswith("#")
        alone = filled[i] == 1 and _is_word(row[0], request)
        if abs(len(row) - width) <= 1 and filled[i] >= max(full - 1, 1):  # It fits the table.
            title = (remark or alone) and any(headers[i + 1 : i + 2])
        else:
            title = remark or (alone and full > 2) or any(headers[i + 1 :])
        # A short row of words is R's header, but one such as "Spectra, 2020" is a title.
        if not title and (len(row) >= width or " " not in row[0] or wordy[i]):
            return i
    return 0


def _sheet_titles(rows: list[Row], width: int, request: Request) -> int:
    """A sheet's header is the row that names a needed column, or else its first full row.

    A transposed sheet has those names in its first column, below the header.
    """
    wanted = set(request.labels)
    full = [
        i
        for i, row in enumerate(rows)
        if len(row) <= width + 1 and sum(map(bool, row)) >= max(width - 1, min(width, 2))
        and not row[0].startswith("# ")
    ]  # fmt: skip
    for i, (first, *rest) in enumerate(rows):
        if wanted.intersection(map(clean, rest)):
            return i
        if clean(first) in wanted:
            return min([i, *full]) if width > 3 else i
    return min(full, default=0)


def _is_header(rows: list[Row], request: Request) -> bool:
    """Whether the first row is surely a header. If not, the other file may yet show that it is."""
    first, *body = rows
    names = set(filterfalse(is_integer, request.labels))  # An integer may be a column's number.
    if _is_wordy(_without_labels(rows, request), request) or names.intersection(first):
        return True
    if _heads_ids(first[0], [row[0] for row in body], request):
        return True
    integers = all(is_integer(cell) for row in body for cell in row[:_GLANCE] if cell)
    counts = all(cell == str(j) for j, cell in enumerate(first))  # pandas' default names
    return counts and len(first) > (3 if integers else 1)


def _without_labels(rows: list[Row], request: Request) -> Row:
    """The first row, with NA for each label that is like those below it, such as the id P01."""
    first, *body = rows
    first = first[:_GLANCE]
    for j in _label_columns(body, True, request):
        below = [row[j] for row in body]
        if 0 < j < len(first) and (first[j] in below or all(map(has_digit, [first[j], *below]))):
            first[j] = "NA"
    return first


def _heads_ids(cell: str, below: list[str], request: Request) -> bool:
    """Whether a table's first cell is unlike those below it, as the corner of a header is."""
    words = any(_is_word(each, request) for each in below)
    if _is_word(cell, request):
        return is_corner(cell, below) or not (words or cell.startswith(("<", ">")))
    numbers = sorted(map(int, filter(is_integer, below)))
    in_a_run = len(numbers) == len(below) > 1 and numbers[-1] - numbers[0] == len(set(below)) - 1
    return not cell and (words or in_a_run)
