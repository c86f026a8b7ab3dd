"""The one reader for text tables."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcreg.arrays import Floats
from mcreg.errors import InputError, count
from mcreg.io.faults import Faults
from mcreg.io.headings import clean
from mcreg.io.source import not_text
from mcreg.io.table import Request, Table
from mcreg.io.text.layout import Layout, detect
from mcreg.io.text.lines import BETWEEN, cells_of, is_blank, records
from mcreg.resources import require_memory

HEAD_LINES = 40  # So many lines show the layout, even below a long title.
_WIDE_HEAD_LINES, _WIDE_LINE, _WIDE_HEAD = 5, 5_000, 200_000  # Long lines make fewer enough.
_MOST_HEAD_LINES = 200  # This ends the search for a closing quote.
_MOST_COMMENTS = 2000  # Beyond so many lines, a # is taken to start the ids.
_BATCH = 50_000  # So many cells are converted at once, which keeps their text small.

_QIIME_TYPES = "#q2:types"
# The lines in which GEO and QIIME 2 describe a table. They may stand above, in or below it.
_METADATA = ("!Series_", "!Sample_", "!Platform_", "!series_matrix_", "#q2:")


def read_lines(lines: Iterable[str], most_rows: int, label: str, request: Request) -> Table:
    """Parse at most `most_rows` lines."""
    declared: list[str] = []
    stream = _without_metadata(lines, declared)
    head = _head(stream)
    if any("\0" in line for line in head):
        raise not_text(label)
    try:
        layout = detect(head, label, request)
        categorical = _categorical(declared, layout)
        rows = _Rows(records(chain(head, stream), layout.sep), layout, label, request)
        labelled = dict.fromkeys(request.text_columns(layout.names) + layout.labels + categorical)
        values, text, faults = _convert(iter(rows), most_rows, list(labelled), layout, label)
    except csv.Error as error:
        cause = str(error).replace("field larger", "a stray quote, or a cell larger")
        raise InputError(f"{label} cannot be read as a table: {cause}.") from None
    gaps = sorted(rows.gaps + [row for row in rows.bare if row < len(values)])
    return Table(
        label, layout.form, layout.names, values, layout.notation, text, faults,
        np.array(rows.lines, int), first_row=rows.first, gaps=gaps,
    ).parsed(text, categorical)  # fmt: skip


def _without_metadata(lines: Iterable[str], declared: list[str]) -> Iterator[str]:
    """Blank the lines of metadata, so that the others keep their numbers. Collect QIIME's types."""
    for line in lines:
        if line.startswith(_METADATA):
            declared += [line] * line.startswith(_QIIME_TYPES)
            line = "\n"
        yield line


def _categorical(declared: list[str], layout: Layout) -> list[int]:
    """The columns that QIIME's row of types calls categorical."""
    types = [cell for _, record in records(declared[:1], layout.sep) for cell in cells_of(record)]
    return [j for j, kind in enumerate(types[: len(layout.columns)]) if kind == "categorical"]


def _head(stream: Iterator[str]) -> list[str]:
    """Enough lines to show the layout. Empty lines and opening comments do not count."""
    lines, filled, size, quotes = [], 0, 0, 0
    for line in stream:
        lines.append(line)
        opening = not filled and line.startswith("#") and len(lines) < _MOST_COMMENTS
        filled, size = filled + (not (opening or line.isspace())), size + len(line)
        quotes += line.count('"')
        wide = filled >= _WIDE_HEAD_LINES and size > _WIDE_HEAD and len(lines[-3]) > _WIDE_LINE
        if (filled >= HEAD_LINES or wide) and (quotes % 2 == 0 or filled >= _MOST_HEAD_LINES):
            break
    return lines


@dataclass
class _Rows:
    """The records of data, cut to the table's columns. Iterating notes where they stand."""

    reader: Iterator[tuple[int, str]]
    layout: Layout
    label: str
    request: Request
    lines: list[int] = field(default_factory=list)
    gaps: list[int] = field(default_factory=list)
    bare: list[int] = field(default_factory=list)  # empty lines, which one column has for gaps
    first: list[str] | None = None  # the first row, if it may be a header

    def __iter__(self) -> Iterator[str]:
        layout, lines = self.layout, self.lines
        start, stop = layout.columns.start, layout.columns.stop
        for line, record in islice(self.reader, layout.skip, None):
            if is_blank(record):
                if record.count(BETWEEN) + 1 >= stop:
                    (self.gaps if record else self.bare).append(len(lines))
                continue
            if (width := record.count(BETWEEN) + 1) != stop or start:
                if record.startswith(("# ", "#" + BETWEEN)) and width != stop:  # It is a comment.
                    continue
                *before, record = record.split(BETWEEN, start)
                record, *after = record.rsplit(BETWEEN, max(width - stop, 0))
                if width < stop or not is_blank("".join(before + after)):
                    advice = f" It was read with {layout.form[0]}; if that is wrong, give --sep."
                    raise InputError(
                        f"{self.label}, line {line}, has {count(width, 'cell')} where the table "
                        f"has {stop}.{'' if self.request.sep else advice}"
                    )
            if not lines and layout.names is None and self.request.header is None:
                self.first = cells_of(record)
            lines.append(line)
            yield record


def _convert(
    rows: Iterator[str], most_rows: int, labels: list[int], layout: Layout, label: str
) -> tuple[Floats, dict[int, list[str]], Faults]:
    """Convert the cells in batches. The columns of labels are only collected."""
    width, top, faults = len(layout.columns), 0, []
    require_memory(4.0 * most_rows * width, f"Reading {label}")  # CRLF counts each line twice.
    matrix = np.empty((most_rows, width))  # Pages that are never written take no memory.
    text: dict[int, list[str]] = {j: [] for j in labels}
    while batch := list(islice(rows, _BATCH // width + 1)):
        cells = pc.split_pattern(pa.array(batch, pa.string()), BETWEEN).values
        places = np.arange(len(cells)).reshape(-1, width)
        is_label = np.zeros(places.shape, bool)
        is_label[:, labels] = True
        for column in labels:
            text[column] += map(clean, cells.take(places[:, column]).to_pylist())
        values, faulty = layout.notation.parse(cells, is_label.ravel())
        matrix[top : top + len(batch)] = values.reshape(-1, width)
        if (found := np.flatnonzero(faulty)).size:
            faults.append(Faults.at(top + found // width, found % width, cells.take(found)))
        top += len(batch)
    return matrix[:top], text, Faults.joined(faults)
