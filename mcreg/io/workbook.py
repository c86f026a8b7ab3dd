"""Reading a sheet of an Excel or OpenDocument workbook, as the same table in a text file."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mcreg.errors import InputError, as_typed, listing
from mcreg.io.numbers import looks_numeric
from mcreg.io.source import ZIP, Source
from mcreg.io.table import Request, Table
from mcreg.io.text.reader import HEAD_LINES, read_lines

_AS_SPACES = str.maketrans("\t\r\n", "   ")


def read_workbook(source: Source, request: Request, name: str | None, flag: str | None) -> Table:
    """Read the sheet of that `name`, or the only one with data. The option `flag` names sheets."""
    try:
        if source.starts_with(ZIP):
            source.require_size(sum(e.file_size for e in zipfile.ZipFile(source.bytes).infolist()))
            source.bytes.seek(0)
        book = CalamineWorkbook.from_filelike(source.bytes)
        sheet = _chosen(book, source.label, request, name, flag)
        lines = _lines(sheet, request.dec or ".")
        as_text = replace(request, sep="\t", dec=request.dec and ".")
        table = read_lines(lines, sheet.total_height + 1, source.label, as_text)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{source.label} is a workbook or a zip archive that cannot be read ({error}). "
            "Save the table as CSV."
        ) from None
    table.form[0] = f"sheet '{sheet.name}'"
    return table


def _chosen(
    book: CalamineWorkbook, label: str, request: Request, name: str | None, flag: str | None
) -> CalamineSheet:
    if name is not None and name not in book.sheet_names:
        raise InputError(f"{label} has no sheet '{name}'. It has {listing(book.sheet_names, 20)}.")
    shown = [
        each.name
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    loaded = (
        book.get_sheet_by_name(n, load_merged_cells=False) for n in ([name] if name else shown)
    )
    sheets = [sheet for sheet in loaded if sheet.height]
    if not sheets:
        raise InputError(f"{label} is empty.")
    if flag is None:  # No option names this table's sheet, but the columns that it needs do.
        found = [len(_first_cells(sheet).intersection(request.labels)) for sheet in sheets]
        sheets = [sheet for sheet, n in zip(sheets, found, strict=True) if n == max(found)]
    else:  # A sheet of notes holds no numbers.
        sheets = [s for s in sheets if any(map(looks_numeric, _first_cells(s)))] or sheets
    if len(sheets) > 1:
        remedy = "Save the one that you mean as a file of its own"
        if flag:
            remedy = f"Choose one: give {as_typed(flag, [sheets[0].name])}, for example"
        names = listing((sheet.name for sheet in sheets), 20)
        raise InputError(f"{label} has data in the sheets {names}. {remedy}.")
    return sheets[0]


def _first_cells(sheet: CalamineSheet) -> set[str]:
    head = islice(filter(any, sheet.iter_rows()), HEAD_LINES)
    return {str(int(c) if isinstance(c, bool) else c).strip() for row in head for c in row}


def _lines(sheet: CalamineSheet, dec: str) -> Iterator[str]:
    for row in sheet.iter_rows(preserve_errors=True):
        yield "\t".join([_as_text(cell, dec) for cell in row]) + "\n"


def _as_text(cell: Any, dec: str) -> str:
    """A cell with a decimal point. `dec` is the mark of the numbers that are stored as text."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, date | time):
        return cell.isoformat()
    text = str(cell).translate(_AS_SPACES)
    if dec == "," and dec in text and looks_numeric(text.strip()):
        return text.replace(".", "").replace(",", ".")
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
