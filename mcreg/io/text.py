"""The one reader for text tables."""

import csv
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from mcreg.errors import InputError, count
from mcreg.io.layout import SEPARATORS, Layout, Row, detect, is_blank, records
from mcreg.io.source import Source
from mcreg.io.table import Request, Table, clean
from mcreg.resources import require_memory

_BATCH = 20_000  # cells converted at once


def read_text(source: Source, request: Request) -> Table:
    stream, most_rows = source.text()
    head = _head(stream)
    try:
        layout = detect(head, source.label, request)
        table = _empty_table(source.label, layout, most_rows, request)
        _fill(table, _rows(table, records(chain(head, stream), layout.sep), layout, request))
    except csv.Error as error:
        raise InputError(
            f"{source.label} has an unclosed quote, or is no table: {error}."
        ) from None
    return table


def _head(stream: IO[str]) -> list[str]:
    """Enough lines to show the layout: 40 that hold something, or 5 of a very wide table."""
    lines, filled, size = [], 0, 0
    for line in stream:
        lines.append(line)
        filled, size = filled + (not line.isspace()), size + len(line)
        if filled >= 40 or (filled >= 5 and size > 200_000 and len(lines[-3]) > 5_000):
            break
    return lines


def _empty_table(label: str, layout: Layout, most_rows: int, request: Request) -> Table:
    width = len(layout.columns)
    require_memory(4.0 * most_rows * width, f"Reading {label}")  # CRLF counts each line twice
    form = [SEPARATORS.get(layout.sep, f"separator {layout.sep}") if width > 1 else "one column"]
    form += ["decimal commas"] * (layout.notation.dec == ",")
    form += [f"{count(layout.titles, 'title line')} skipped"] * bool(layout.titles)
    names = layout.names or [""]
    text: dict[int, list[str]] = {
        j: [] for j, name in enumerate(names) if request.wants_text(j, name)
    }
    values = np.empty((most_rows, width))  # pages that are never written take no memory
    return Table(label, form, layout.names, values, text, {}, layout.notation)


def _rows(table: Table, reader: Iterator[Row], layout: Layout, request: Request) -> Iterator[Row]:
    """The rows of data, cut to the table's columns. Notes their lines and the empty ones."""
    start, stop = layout.columns.start, layout.columns.stop
    lines: list[int] = []
    for row in islice(reader, layout.skip, None):
        line = reader.line_num  # type: ignore[attr-defined]
        if is_blank(row):
            table.blanks.append(len(lines))
            continue
        if len(row) != stop or start:
            if len(row) < stop or not is_blank(row[:start] + row[stop:]):
                raise InputError(
                    f"{table.label}, line {line}, has {count(len(row), 'cell')} where the table "
                    f"has {stop}. If its cells are not separated by {table.form[0]}, give --sep."
                )
            row = row[start:stop]
        if not lines and layout.names is None and request.header is None:
            table.first_row = [cell.strip() for cell in row]
        lines.append(line)
        yield row
    table.lines = np.array(lines, int)


def _fill(table: Table, rows: Iterator[Row]) -> None:
    width, top = table.width, 0
    while cells := list(chain.from_iterable(islice(rows, _BATCH // width + 1))):
        height = len(cells) // width
        for column, labels in table.text.items():
            labels += map(clean, cells[column::width])
            cells[column::width] = [""] * height  # labels would slow the parsing of numbers
        values, faulty = table.notation.parse(cells)
        table.values[top : top + height] = values.reshape(height, width)
        if faulty.any():
            table.note_faults(
                faulty.reshape(-1, width), top, np.array(cells, object).reshape(-1, width)
            )
        top += height
    table.values = table.values[:top]
    for column in table.text:
        table.parse_text(column)
