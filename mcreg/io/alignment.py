"""Bringing the rows of X, Y and the sample sheet into one order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, listing
from mcreg.io.doubtful_rows import settle_empty_rows
from mcreg.io.ids import Ids, link, own_ids
from mcreg.io.matching import comparable, pair
from mcreg.io.read import read
from mcreg.io.sample_sheet import SampleSheet
from mcreg.io.table import Table
from mcreg.io.variables import Variables
from mcreg.options import Reading


@dataclass
class Log:
    """What was read, and what the user should know about it."""

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def read(self, role: str, table: Table, how: str) -> None:
        self.inputs[role] = {"source": table.label, "sha256": table.sha256, "read_as": how}

    def notice(self, text: str | None) -> None:
        if text:
            self.notices.append(text)


@dataclass(frozen=True)
class Side:
    """One table's ids, and its row for each sample."""

    ids: Ids
    rows: Ints

    def variables(self, prefix: str, roles: tuple[str, ...]) -> Variables:
        table = self.ids.table
        return Variables.of(table, prefix, {*self.ids.reserved, *map(table.find, roles)})


@dataclass(frozen=True)
class Alignment:
    sides: list[Side]  # X, and then Y if there is one
    sheet: SampleSheet
    samples: list[str] | None  # their ids


def align(
    own: list[Ids], samples: Any, roles: tuple[str, ...], files: Reading, log: Log
) -> Alignment:
    """`own` is for X and perhaps Y. Without a sheet of `samples`, the `roles` are columns of X."""
    table = None if samples is None else read(samples, "samples", files, roles)
    tables = [ids.table for ids in own] + ([] if table is None else [table])
    if files.id not in (None, "none") and all(each.find(files.id) is None for each in tables):
        raise InputError(f"None of {listing(t.label for t in tables)} has the --id '{files.id}'.")
    sides = [Side(own[0], np.arange(len(own[0].table)))]
    if len(own) > 1:
        x, y = link(own[0], own[1], files.match)
        x_rows, y_rows = _pair(x, y, files, log)
        # Where the tables meet by their row numbers, better ids may still name the samples.
        x, y = (ids if ids.are_real else first for ids, first in zip((x, y), own, strict=True))
        sides = [Side(x, x_rows), Side(y, y_rows)]
    place = max(range(len(sides)), key=lambda i: sides[i].ids.are_real)
    sheet = sides[0]
    if table is not None:
        named = sides[place].ids
        if named.are_real:
            named = replace(named, certain=True)
        named, listed = link(named, own_ids(table, files.id, roles), files.match, sheet=True)
        here, there = _pair(named, listed, files, log, spare=True)
        rows = np.full(len(named.table), -1)
        rows[here] = there
        rows = rows[sides[place].rows]
        sides[place] = Side(named, sides[place].rows)
        sides = [Side(side.ids, side.rows[rows >= 0]) for side in sides]
        sheet = Side(listed, rows[rows >= 0])

    by_role = dict(zip("xy", sides, strict=False)) | ({} if samples is None else {"samples": sheet})
    for role, side in by_role.items():
        log.read(role, side.ids.table, side.ids.describe())
        for name in roles:
            _require_agreement(name, side, sheet)
    ids, rows = sides[place].ids, sides[place].rows
    labels = None if ids.are_implicit else ids.labels
    columns = SampleSheet.of(sheet.ids.table, sheet.rows, roles, own=samples is not None)
    return Alignment(sides, columns, labels and [labels[row] for row in rows])


def _pair(
    left: Ids, right: Ids, files: Reading, log: Log, spare: bool = False
) -> tuple[Ints, Ints]:
    if not comparable(left, right):
        settle_empty_rows(left.table, right.table)
    here, there, notice = pair(left, right, files.match, spare)
    log.notice(notice)
    return here, there


def _require_agreement(name: str, side: Side, sheet: Side) -> None:
    """A column such as the subjects, where two tables hold it, shows whether their rows match."""
    a, b = side.ids.table, sheet.ids.table
    i, j = a.find(name), b.find(name)
    if a is b or i is None or j is None:
        return
    for here, there in zip(side.rows, sheet.rows, strict=True):
        cells = a.text[i][here], b.text[j][there]
        if cells[0] != cells[1] and not np.isclose(a.values[here, i], b.values[there, j], 1e-7):
            raise InputError(
                f"{a.place(here, i)} and {b.place(there, j)} disagree: {listing(cells)}. "
                "Put the files' rows in one order, or give each row its own id."
            )
