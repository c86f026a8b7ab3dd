"""Lines of text as records: their cells, without quotes, joined by one private character.

A record stays one string so that many can be split at once, with no Python object for each cell.
"""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain

BETWEEN = "\x1f"
MOST_CELLS = 5_000_000  # in a line. Each cell of the first lines becomes a Python object.


def records(lines: Iterable[str], sep: str) -> Iterator[tuple[int, str]]:
    """Each record, after the number of its last line. A space stands for any run of blanks."""
    source, number = iter(lines), 0
    for line in source:
        number += 1
        line = line.replace("\t", " ").strip() if sep == " " else line.rstrip("\n")
        if len(line) > MOST_CELLS and _is_too_wide(line, sep):
            raise csv.Error(f"line {number} is past the limit of {MOST_CELLS:,} cells")
        cells: list[str] = []
        if (last_quote := line.rfind('"')) >= 0:
            # Only as much as is quoted needs the csv module. An open quote runs on into more lines.
            end = -1 if line.count('"') % 2 else line.find(sep, last_quote)
            quoted = chain([line + "\n"], source, _unclosed(number)) if end < 0 else [line[:end]]
            reader = csv.reader(quoted, delimiter=sep, skipinitialspace=True)
            cells, line = next(reader), line[end + 1 :]
            number += reader.line_num - 1
            if end < 0:
                yield number, BETWEEN.join(cells) or " "  # an empty cell is more than an empty line
                continue
        rest = line.split() if sep == " " else [line.replace(sep, BETWEEN)]
        yield number, BETWEEN.join(cells + rest)


def _is_too_wide(line: str, sep: str) -> bool:
    many = line.count(sep) >= MOST_CELLS
    return many and (sep != " " or len(line.split(None, MOST_CELLS)) > MOST_CELLS)


def _unclosed(line: int) -> Iterator[str]:
    raise csv.Error(f"the quote in line {line} is never closed")
    yield


def is_blank(record: str) -> bool:
    return not record or record.isspace()  # to Python, BETWEEN is a space


def cells_of(record: str) -> list[str]:
    return [cell.strip() for cell in record.split(BETWEEN)]
