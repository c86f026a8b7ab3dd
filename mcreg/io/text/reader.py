"""The one reader for text tables."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcreg.errors import InputError, count
from mcreg.io.faults import Faults
from mcreg.io.source import not_text
from mcreg.io.table import Request, Table, clean
from mcreg.io.text.layout import SEPARATORS, Layout, detect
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
        table = _empty_table(label, layout, most_rows, request)
        categorical = _categorical(declared, layout)
        table.text |= {column: [] for column in categorical}
        _fill(table, _rows(table, records(chain(head, stream), layout.sep), layout, request))
    except csv.Error as error:
        cause = str(error).replace("field larger", "a stray quote, or a cell larger")
        raise InputError(f"{label} cannot be read as a table: {cause}.") from None
    table.parse_text(table.text, categorical)
    return table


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


def _empty_table(label: str, layout: Layout, most_rows: int, request: Request) -> Table:
    width = len(layout.columns)
    require_memory(4.0 * most_rows * width, f"Reading {label}")  # CRLF counts each line twice.
    form = [SEPARATORS.get(layout.sep, f"separator {layout.sep}") if width > 1 else "one column"]
    form += ["decimal commas"] * (layout.notation.dec == ",")
    form += [f"{count(layout.titles, 'title line')} skipped"] * bool(layout.titles)
    form += ["thousands marks"] * layout.notation.grouped
    text: dict[int, list[str]] = {j: [] for j in request.text_columns(layout.names) + layout.labels}
    values = np.empty((most_rows, width))  # Pages that are never written take no memory.
    return Table(label, form, layout.names, values, layout.notation, text)


def _rows(
    table: Table, reader: Iterator[tuple[int, str]], layout: Layout, request: Request
) -> Iterator[str]:
    """The records of data, cut to the table's columns. Notes their lines and the empty ones."""
    start, stop = layout.columns.start, layout.columns.stop
    lines: list[int] = []
    bare: list[int] = []  # In one column, empty lines are gaps unless they end the file.
    for line, record in islice(reader, layout.skip, None):
        if is_blank(record):
            if record.count(BETWEEN) + 1 >= stop:
                (table.gaps if record else bare).append(len(lines))
            continue
        if (width := record.count(BETWEEN) + 1) != stop or start:
            if record.startswith(("# ", "#" + BETWEEN)) and width != stop:  # It is a comment.
                continue
            *before, record = record.split(BETWEEN, start)
            record, *after = record.rsplit(BETWEEN, max(width - stop, 0))
            if width < stop or not is_blank("".join(before + after)):
                advice = f" It was read with {table.form[0]}; if that is wrong, give --sep."
                raise InputError(
                    f"{table.label}, line {line}, has {count(width, 'cell')} where the table has "
                    f"{stop}.{'' if request.sep else advice}"
                )
        if not lines and layout.names is None and request.header is None:
            table.first_row = cells_of(record)
        lines.append(line)
        yield record
    table.lines = np.array(lines, int)
    table.gaps = sorted(table.gaps + [row for row in bare if row < len(lines)])


def _fill(table: Table, rows: Iterator[str]) -> None:
    """Convert the cells in batches. The columns of labels are only collected."""
    width, top, labels, faults = table.width, 0, list(table.text), []
    assert isinstance(table.values, np.ndarray)
    while batch := list(islice(rows, _BATCH // width + 1)):
        cells = pc.split_pattern(pa.array(batch, pa.string()), BETWEEN).values
        places = np.arange(len(cells)).reshape(-1, width)
        is_label = np.zeros(places.shape, bool)
        is_label[:, labels] = True
        for column in labels:
            table.text[column] += map(clean, cells.take(places[:, column]).to_pylist())
        values, faulty = table.notation.parse(cells, is_label.ravel())
        table.values[top : top + len(batch)] = values.reshape(-1, width)
        if (found := np.flatnonzero(faulty)).size:
            faults.append(Faults.at(top + found // width, found % width, cells.take(found)))
        top += len(batch)
    table.values, table.faults = table.values[:top], Faults.joined(faults)
