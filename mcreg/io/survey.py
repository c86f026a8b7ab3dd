"""What a workbook's XML says of a sheet, which is looked at before the sheet is loaded.

calamine fills a sheet's whole extent with cells, and aborts the process if they do not fit. It
also gives a formula's stored result without saying that it is one.
"""

import re
from dataclasses import dataclass, field
from typing import IO, Any
from xml.etree.ElementTree import fromstring, iterparse
from zipfile import ZipFile

Place = tuple[int, int]  # a row and a column, from 0

_FILLED = re.compile(rb""" r=["']([A-Z]+)(\d+)["'][^>]*>(?<!/>)""")  # A cell's tag, unless empty
_FORMULA = re.compile(rb"<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[\w:]+>)\s*(<(?:\w+:)?v\b[^>]*>([^<]*))?")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Survey:
    height: int = 0
    width: int = 0
    filled: int = 0  # the cells that are written out
    uncomputed: Place | None = None  # a formula that has no result
    merged: list[tuple[Place, Place]] = field(default_factory=list)  # for OpenDocument only


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _place(letters: bytes, digits: bytes) -> Place:
    column = sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(letters)))
    return int(digits) - 1, column - 1


def survey_xlsx(archive: ZipFile, name: str) -> Survey:
    """The dimensions that a sheet states are not used, since they count cells with only a style."""
    book = fromstring(archive.read("xl/workbook.xml"))
    sheet = next(each for each in book.iterfind("{*}sheets/*") if each.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    paths = {path.lower(): path for path in archive.namelist()}
    xml = archive.read(paths["xl/" + target.lower().lstrip("/").removeprefix("xl/")])
    last_rows = {cell[1]: cell[2] for cell in _FILLED.finditer(xml)}  # of each column
    rows, columns = zip((-1, -1), *map(_place, last_rows, last_rows.values()), strict=True)
    # Libraries store 0 and ask for a calculation on opening. Excel records the one it has made.
    pending = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    uncomputed = _uncomputed(xml, pending and "xl/calcchain.xml" not in paths)
    return Survey(max(rows) + 1, max(columns) + 1, xml.count(b"c>"), uncomputed)


def _uncomputed(xml: bytes, pending: bool) -> Place | None:
    """The first formula with no result. An empty one is a result only if its type is text."""
    for formula in _FORMULA.finditer(xml) if b"<f" in xml or b":f" in xml else ():
        result = formula[2] and formula[2].strip()
        if not result or (pending and result == b"0"):
            tag = xml[xml.rfind(b"<", 0, formula.start()) : formula.start()]
            cell = _FILLED.search(tag)
            if cell and (result is None or pending or b'"str"' not in tag):
                return _place(cell[1], cell[2])
    return None


def survey_ods(content: IO[bytes]) -> dict[str, Survey]:
    surveys, survey, row = {}, Survey(), 0
    for _, element in iterparse(content):
        if element.tag == _TABLE + "table-row":
            _survey_row(survey, element, row)
            row += _number(element, "rows-repeated")
            element.clear()
        elif element.tag == _TABLE + "table":
            surveys[element.attrib[_TABLE + "name"]], survey, row = survey, Survey(), 0
    return surveys


def _survey_row(survey: Survey, cells: Any, row: int) -> None:
    stop = 0
    for cell in cells:
        column, stop = stop, stop + _number(cell, "columns-repeated")
        if _TYPE in cell.attrib:
            survey.height = row + _number(cells, "rows-repeated")
            survey.width, survey.filled = max(survey.width, stop), survey.filled + 1
        elif _TABLE + "formula" in cell.attrib and not len(cell):
            survey.uncomputed = survey.uncomputed or (row, column)
        down, across = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
        if down * across > 1:
            survey.merged.append(((row, column), (row + down - 1, column + across - 1)))


def _number(element: Any, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
