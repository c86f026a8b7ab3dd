"""Bringing the rows of X, Y, the sample sheet and values from Python into one order."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, count, listing
from mcreg.io.log import Log
from mcreg.io.read import read
from mcreg.io.samples.ids import Ids, own_ids
from mcreg.io.samples.linking import link
from mcreg.io.samples.matching import Extent, comparable, pair
from mcreg.io.samples.preparing import require_distinct_names, tidy, upright_sheet
from mcreg.io.samples.sample_sheet import Column, SampleSheet
from mcreg.io.table import Table
from mcreg.io.variables import Variables
from mcreg.options import ReadOptions

_SAME = 1e-7  # Two tables agree on a number to within single precision.


@dataclass(frozen=True)
class Side:
    """One table's ids, and its row for each sample."""

    ids: Ids
    rows: Ints

    def variables(
        self, prefix: str, roles: tuple[str, ...], files: ReadOptions, log: Log
    ) -> Variables:
        """--ignore knows the columns of a table without a header as x1, x2, … or y1, y2, …"""
        table = self.ids.table
        found = Variables.of(table, prefix, {*self.ids.reserved, *map(table.find, roles)})
        ignored = found.columns.keys() & files.ignore
        log.ignored |= ignored
        return found.without(ignored) if ignored else found

    def columns(self) -> dict[str, Column]:
        table = self.ids.table
        names = table.names or []
        return {name: Column(table, j, self.rows) for j, name in enumerate(names) if name}


@dataclass(frozen=True)
class Sheets:
    """The sources of the columns that have roles, such as covariates and groups."""

    samples: Any  # the sample sheet, or None
    values: list[Table]  # what Python gave in place of names
    roles: tuple[str, ...]
    groups: str | None = None  # the column of ids in which a sample may have several rows


@dataclass(frozen=True)
class Alignment:
    sides: list[Side]  # X, and then the tables of responses; a row of −1 is absent
    sheet: SampleSheet
    samples: list[str] | None  # their ids


def align(
    own: list[Ids], sheets: Sheets, files: ReadOptions, log: Log, partial: Ids | None = None
) -> Alignment:
    """`own` holds the ids of X and perhaps Y. `partial` is a table that may lack some samples."""
    sheet = read_sheet(sheets, own, files, log)
    tables = [ids.table for ids in (*own, partial, sheet) if ids]
    if files.id_names and not any(ids.chosen for ids in (*own, partial, sheet) if ids):
        raise InputError(f"None of {listing(t.label for t in tables)} has the --id '{files.id}'.")

    replicated = [sheets.groups] if sheets.groups else []
    sides = [Side(own[0], np.arange(len(own[0].table)))]
    if len(own) > 1:
        linked = link(own[0], own[1], files, sheets.groups)
        rows = pair(*linked, files.match, replicated, log)
        # Where the tables meet by their row numbers, better ids may still name the samples.
        sides = [Side(linked[i] if linked[i].are_real else own[i], rows[i]) for i in (0, 1)]
    naming = max(range(len(sides)), key=lambda i: sides[i].ids.are_real)
    if partial:
        ids, partial = link(sides[0].ids, partial, files, sheets.groups)
        measured = _joined(Side(ids, sides[0].rows), partial, files, replicated, log, "fewer")
        _require_one_order(sides[naming], measured, sides[0].ids.table, files)
        sides[0] = Side(ids, sides[0].rows) if ids.are_real else sides[0]
    if sheet:
        ids, sheet = link(sides[naming].ids, sheet, files, sheets.groups, sheet=True)
        sides[naming] = Side(ids, sides[naming].rows)
        sides.append(_joined(sides[naming], sheet, files, replicated, log))
    sides += [
        _join_values(t, sides[0], sides[naming], files, replicated, log) for t in sheets.values
    ]
    listed = np.all([side.rows >= 0 for side in sides], axis=0)
    sides = [Side(side.ids, side.rows[listed]) for side in sides]

    for role, side in zip("xy"[: len(own)], sides, strict=False):
        log.read(role, side.ids.table, side.ids.describe())
    if sheet:
        log.read("samples", sheet.table, sides[len(own)].ids.describe())
    _log_values(sheets.values, log)
    ids, rows_named = sides[naming].ids, sides[naming].rows
    labels = None if ids.are_implicit or not ids.columns else ids.labels
    columns = _sample_sheet(sides[: len(own)], sides[len(own) :], sheets, files.match == "loose")
    data = sides[: len(own)] + ([Side(partial, measured.rows[listed])] if partial else [])
    if partial and partial.are_real and not labels and (data[-1].rows >= 0).all():
        labels, rows_named = partial.labels, data[-1].rows
    return Alignment(data, columns, labels and [labels[row] for row in rows_named])


def read_sheet(sheets: Sheets, own: list[Ids], files: ReadOptions, log: Log) -> Ids | None:
    if sheets.samples is None:
        return None
    samples = next((ids.labels for ids in own if ids.are_real), [])
    table = upright_sheet(
        read(sheets.samples, "samples", files, sheets.roles), sheets.roles, samples
    )
    tidy(table, "samples", (), files, log)
    require_distinct_names(table)
    return own_ids(table, files.id, sheets.roles)


def _joined(
    side: Side,
    other: Ids,
    files: ReadOptions,
    replicated: list[str],
    log: Log,
    extent: Extent = "more",
) -> Side:
    """The other table's row for each sample, or −1 where it is allowed to have none."""
    here, there = pair(side.ids, other, files.match, replicated, log, extent)
    rows = np.full(len(side.ids.table), -1)
    rows[here] = there
    return Side(other, rows[side.rows])


def _require_one_order(naming: Side, other: Side, x: Table, files: ReadOptions) -> None:
    """Two tables that are each paired with X by position must not contradict each other."""
    if naming.ids.table is x or not other.ids.are_real or files.match == "position":
        return
    here, there = ([side.ids.labels[row] for row in side.rows] for side in (naming, other))
    if here != there and set(here) == set(there):
        raise InputError(
            f"{naming.ids.table.label} and {other.ids.table.label} list their ids in different "
            f"orders, and {x.label} has no ids to say which is right. Add a column of ids to it."
        )


def _join_values(
    table: Table, x: Side, naming: Side, files: ReadOptions, replicated: list[str], log: Log
) -> Side:
    """An index is joined to X's index, or else to the ids. Other values go by X's rows."""
    given, x_table = own_ids(table, "none"), x.ids.table
    if table.indexed and files.match != "position":
        index = Side(x.ids.at(0), x.rows) if x_table.indexed else None
        if not (given.labels == x.ids.labels or (index and given.labels == index.ids.labels)):
            if (
                index
                and comparable(index.ids, given)
                and set(index.ids.labels) <= set(given.labels)
            ):
                return _joined(index, given, files, replicated, log)
            if given.are_real and comparable(naming.ids, given):
                return _joined(naming, given, files, replicated, log)
    if len(table) == len(x_table):
        return Side(given, x.rows)
    if len(table) != (n := len(x_table) + len(x_table.ignored)):
        raise InputError(
            f"--{table.label} has {count(len(table), 'row')}, and {x_table.label} has {n:,}. "
            "It needs one for each."
        )
    return Side(given, x_table.positions[x.rows])


def _log_values(values: list[Table], log: Log) -> None:
    """Values count as part of the sample sheet, so they enter its hash."""
    if values:
        names = ", ".join(dict.fromkeys(table.label for table in values))
        entry = log.inputs.setdefault("samples", {"source": names, "sha256": "", "read_as": ""})
        hashes = entry["sha256"] + "".join(table.sha256 for table in values)
        entry["sha256"] = hashlib.sha256(hashes.encode()).hexdigest()
        entry["read_as"] = "; ".join(filter(None, (entry["read_as"], f"{names} given as values")))


def _sample_sheet(
    data: list[Side], sheets: list[Side], sources: Sheets, loosely: bool
) -> SampleSheet:
    """Each role's column comes from the values, or else from the sheet, X or Y."""
    columns = {name: column for side in sheets for name, column in side.columns().items()}
    for name in sources.roles:
        for side in data:
            if (j := side.ids.table.find(name)) is not None:
                column = Column(side.ids.table, j, side.rows)
                first = columns.setdefault(name, column)
                if not (loosely and side.ids.name == name):  # Such ids are spelt differently.
                    _require_agreement(column, first)
    if absent := [name for name in sources.roles if name not in columns]:
        table = (data if sources.samples is None else sheets)[0].ids.table
        present = listing(filter(None, table.names or []))
        hint = " (is --samples missing?)" if sources.samples is None else ""
        raise InputError(
            f"{table.label} lacks {count(len(absent), 'column')} that the options name{hint}: "
            f"{listing(absent)}. Its columns are {present or 'unnamed'}."
        )
    return SampleSheet({name: column for name, column in columns.items() if name in sources.roles})


def _require_agreement(a: Column, b: Column) -> None:
    """A column such as the subjects, where two tables hold it, shows whether their rows match."""
    if a.table is b.table:
        return
    close = np.isclose(a.table.values[a.rows, a.index], b.table.values[b.rows, b.index], _SAME)
    for i, cells in enumerate(zip(a.cells, b.cells, strict=True)):
        if cells[0] != cells[1] and not close[i]:
            raise InputError(
                f"{a.place(i)} and {b.place(i)} disagree: {listing(cells)}. "
                "Put the files' rows in one order, or give each row its own id."
            )
