"""Working out a text table's decimal mark and thousands mark from its first rows."""

import re
from collections import Counter

from mcreg.io.numbers import Notation, looks_numeric
from mcreg.io.readings import Reading, decide
from mcreg.io.table import Request

_GLANCE = 1000  # So many cells of each row are enough to show the marks.


def detect_notation(rows: list[list[str]], sep: str, label: str, request: Request) -> Notation:
    if request.dec:
        return Notation(request.dec, _shows_groups(rows, request.dec, True), request.codes)
    if dec := proven_mark(rows):
        return Notation(dec, _shows_groups(rows, dec, False), request.codes)
    # Every mark could set off thousands. Go by the separator's custom, if the marks agree with it.
    custom = "," if sep == ";" else "."
    unusual = next((cell for cell in _marked(rows) if custom not in cell), None)
    marks = {".": "a point", ",": "a comma"}
    readings = [
        Reading(dec, f"the decimal mark is {marks[dec]}", f"--dec {dec} to say so") for dec in marks
    ]
    doubt = f"{label} holds '{unusual}', whose mark could be decimal or set off thousands."
    dec = decide(doubt, [each for each in readings if unusual or each.plan == custom])
    return Notation(dec, False, request.codes)


def proven_mark(rows: list[list[str]]) -> str | None:
    """The decimal mark that the most numbers prove."""
    votes = Counter(filter(None, map(_decimal_mark, _marked(rows))))
    return max(votes, key=votes.__getitem__, default=None)


def _marked(rows: list[list[str]]) -> list[str]:
    """The numbers with a mark. Ids such as 1.2 prove nothing, so the first column comes last."""
    for part in (slice(1, _GLANCE), slice(1)):
        cells = (cell for row in rows for cell in row[part] if "." in cell or "," in cell)
        if marked := list(filter(looks_numeric, cells)):
            break
    return marked


def _shows_groups(rows: list[list[str]], dec: str, given: bool) -> bool:
    """Whether the other mark sets off thousands. 1.234 shows that only if `dec` was `given`."""
    other = "," if dec == "." else "."
    cells = (cell for row in rows for cell in row[:_GLANCE] if other in cell)
    return any(looks_numeric(cell) and (given or _decimal_mark(cell) == dec) for cell in cells)


def _decimal_mark(cell: str) -> str | None:
    """The decimal mark that one number proves."""
    if re.fullmatch(r"[-+−]?[1-9]\d?\d?[.,]\d{3}", cell):
        return None
    last = "," if cell.rfind(",") > cell.rfind(".") else "."
    return last if cell.count(last) == 1 else {",": ".", ".": ","}[last]
