"""Reading a sheet of an Excel or OpenDocument workbook, as the same table in a text file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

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
from mcreg.io.survey import Place, Survey, cell_name, survey_ods, survey_xlsx
from mcreg.io.table import Request, Table
from mcreg.io.text.decimal_marks import proven_mark
from mcreg.io.text.reader import HEAD_LINES, read_lines

_FREE_CELLS, _MOST_SPARSE = 2**22, 20  # A sheet may span so many cells, plus so many per value.
_AS_SPACES = str.maketrans("\t\r\n", "   ")
_WITH_COMMA = re.compile(
    r" *[-+−]?([1-9]\d?\d?([.' \xa0\u202f]\d{3})+|\d*)(,\d+([eE][-+]?\d+)?)? *"
)

Merged = list[tuple[Place, Place]]  # the first and last cell of each range


class _Book:
    """A workbook whose sheets are loaded one at a time, each after a check of its extent."""

    def __init__(self, source: Source) -> None:
        self.label, self.surveys = source.label, {}
        self.archive = ZipFile(source.bytes) if source.starts_with(ZIP) else None
        self.parts = self.archive.namelist() if self.archive else []
        if self.archive:
            source.require_size(sum(entry.file_size for entry in self.archive.infolist()))
            if "content.xml" in self.parts:
                self.surveys = survey_ods(self.archive.open("content.xml"))
        for name in self.surveys:  # calamine loads all of an OpenDocument file as it opens it.
            self._require_compact(name)
        source.bytes.seek(0)
        self.book = CalamineWorkbook.from_filelike(source.bytes)

    def load(self, name: str, flag: str | None = None) -> tuple[CalamineSheet, Merged]:
        if self.archive and "xl/workbook.xml" in self.parts and name not in self.surveys:
            self.surveys[name] = survey_xlsx(self.archive, name)
        survey, excel = self.surveys.setdefault(name, Survey()), "content.xml" not in self.parts
        self._require_compact(name, f" If the table is in another sheet, give {flag}." * bool(flag))
        sheet = self.book.get_sheet_by_name(name, load_merged_cells=excel)
        return sheet, sheet.merged_cell_ranges if excel else survey.merged

    def _require_compact(self, name: str, remedy: str = "") -> None:
        survey = self.surveys[name]
        if survey.height * survey.width > _FREE_CELLS + _MOST_SPARSE * survey.filled:
            raise InputError(
                f"{self.label}, sheet '{name}', reaches as far as the cell "
                f"{cell_name(survey.height - 1, survey.width - 1)} with only {survey.filled:,} "
                "values, which is past the limit on empty cells. Delete the stray cells, or save "
                f"the table as CSV.{remedy}"
            )


def read_workbook(source: Source, request: Request, name: str | None, flag: str | None) -> Table:
    """Read the sheet of that `name`, or the only one with data. The option `flag` names sheets."""
    try:
        book = _Book(source)
        names = book.book.sheet_names
        if name is not None and name not in names:
            raise InputError(f"{source.label} has no sheet '{name}'. It has {listing(names, 20)}.")
        name = name or _chosen(book, request, flag)
        sheet, merged = book.load(name)
    except InputError:
        raise
    except (CalamineError, BadZipFile, ParseError, KeyError, ValueError, StopIteration) as error:
        raise InputError(
            f"{source.label} is a workbook or a zip archive that cannot be read ({error}). "
            "Save the table as CSV."
        ) from None
    where = f"{source.label}, sheet '{name}',"
    if place := book.surveys[name].uncomputed:
        raise InputError(
            f"{where} has a formula in {cell_name(*place)} that was never computed. Open the file "
            "in Excel, or in LibreOffice and press Ctrl+Shift+F9, and save it again."
        )
    dec = request.dec or proven_mark([list(map(_as_vote, row)) for row in _head(sheet)])
    lines = ("\t".join([_as_text(c, dec) for c in row]) + "\n" for row in _rows(sheet, merged))
    as_text = replace(request, sep="\t", dec=request.dec and ".")
    table = read_lines(lines, sheet.total_height + 1, source.label, as_text)
    _require_single_columns(table, sheet, merged, where)
    return replace(table, form=[f"sheet '{name}'", *table.form[1:]])


def _chosen(book: _Book, request: Request, flag: str | None) -> str:
    """The visible sheet that has numbers or, if no option names sheets, the columns needed."""
    shown = [
        each.name
        for each in book.book.sheets_metadata
        if (each.typ, each.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    ]
    if len(shown) == 1:
        return shown[0]
    scores = {}
    for name in shown:
        cells = _first_cells(book.load(name, flag)[0])
        if cells:
            numbers = any(map(looks_numeric, cells)) or bool(book.surveys[name].uncomputed)
            scores[name] = numbers if flag else len(cells.intersection(request.labels))
    names = [name for name, score in scores.items() if score == max(scores.values())]
    if not names:
        raise InputError(f"{book.label} is empty.")
    if len(names) > 1:
        remedy = "Save the one that you mean as a file of its own"
        if flag:
            remedy = f"Choose one: give {as_typed(flag, names[:1])}, for example"
        raise InputError(f"{book.label} has data in the sheets {listing(names, 20)}. {remedy}.")
    return names[0]


def _first_cells(sheet: CalamineSheet) -> set[str]:
    return {str(int(c) if isinstance(c, bool) else c).strip() for row in _head(sheet) for c in row}


def _head(sheet: CalamineSheet) -> Iterator[list[Any]]:
    return islice(filter(_has_values, _rows(sheet, [])), HEAD_LINES)


def _has_values(row: list[Any]) -> bool:
    return row.count("") < len(row)


def _rows(sheet: CalamineSheet, merged: Merged) -> Iterator[list[Any]]:
    """The rows, in which a cell that is merged downwards has its value in each row with data."""
    left = (sheet.start or (0, 0))[1]
    tall = {first: last[0] for first, last in merged if first[1] == last[1]}
    columns = {column for _, column in tall if 0 <= column - left < sheet.width}
    held = dict.fromkeys(columns, (-1, ""))  # the last row and the value of each column's range
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True) if sheet.height else iter([])
    for i, row in enumerate(rows):
        for column, (last, value) in held.items():
            if (i, column) in tall:
                held[column] = tall[i, column], row[column - left]
            elif i <= last and _has_values(row):
                row[column - left] = value
        yield row


def _require_single_columns(table: Table, sheet: CalamineSheet, merged: Merged, where: str) -> None:
    """A cell that spans columns belongs to none of them, so it may only stand above the table."""
    wide = [(first, last) for first, last in merged if first[1] < last[1]]
    if not wide or table.lines is None or not len(table):
        return
    rows, left = list(islice(_rows(sheet, []), table.lines[-1])), (sheet.start or (0, 0))[1]
    above = [i for i, row in enumerate(rows[: table.lines[0]]) if _has_values(row)]
    top = above[-2 if table.names else -1]
    for first, last in wide:
        inside = first[0] < len(rows) and last[0] >= top and 0 <= first[1] - left < table.width
        if inside and rows[first[0]][first[1] - left] != "":
            raise InputError(
                f"{where} has the merged cells {cell_name(*first)}:{cell_name(*last)}, which span "
                "columns of the table. Unmerge them, and give each column its own name or value."
            )


def _as_vote(cell: Any) -> str:
    """Only numbers that are stored as text can show their notation. 1.000 proves neither mark."""
    if isinstance(cell, float):
        return "1.000" if cell % 1 else ""
    return str(cell).strip()


def _as_text(cell: Any, dec: str | None) -> str:
    """A cell with a decimal point. `dec` is the mark of the numbers that are stored as text."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if cell == "":
        return ""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, date | time):
        return cell.isoformat()
    text = str(cell).translate(_AS_SPACES)
    if dec == "," and _WITH_COMMA.fullmatch(text):
        return text.replace(".", "").replace(",", ".")
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
