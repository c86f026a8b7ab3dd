"""Bringing the rows of X, Y, the sample sheet and values from Python into one order."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from itertools import compress, product
from typing import Any

import numpy as np

from mcreg.arrays import Bools
from mcreg.errors import InputError, as_typed, count, listing
from mcreg.io.frames import has_index, is_dictionary
from mcreg.io.log import Log
from mcreg.io.read import read
from mcreg.io.samples.choosing import in_subset, naming_samples, not_ignored
from mcreg.io.samples.ids import Ids, Side, own_ids
from mcreg.io.samples.matching import Joiner, comparable
from mcreg.io.samples.preparing import require_distinct_names, tidy, upright_sheet
from mcreg.io.samples.sample_sheet import SampleSheet, SheetColumn
from mcreg.io.samples.values import read_values
from mcreg.io.table import Table
from mcreg.options import ReadOptions

_SAME = 1e-7  # Two tables agree on a number to within single precision.


@dataclass(frozen=True)
class Sheets:
    """The sources of the columns that have roles, such as covariates and groups."""

    samples: Table | None  # the sample sheet
    values: list[Table]  # what Python gave in place of names
    roles: tuple[str, ...]
    groups: str | None = None  # the column of ids in which a sample may have several rows

    @classmethod
    def read(
        cls, source: Any, roles: tuple[str, ...], groups: str | None, files: ReadOptions
    ) -> Sheets:
        """A dictionary that mixes arrays with Series is no table, so each is joined by itself."""
        if is_dictionary(source) and len(set(map(has_index, source.values()))) > 1:
            names = tuple(str(name).strip() for name in source)
            return cls(None, read_values(source, "samples", names, files.na), roles, groups)
        needed = (*roles, *(each.column for each in files.conditions))
        return cls(
            None if source is None else read(source, "samples", files, needed), [], roles, groups
        )


@dataclass(frozen=True)
class Alignment:
    sides: list[Side]  # X, and then the tables of responses; a row of −1 is absent
    sheet: SampleSheet
    samples: list[str] | None  # their ids

    @property
    def names(self) -> list[str]:
        """The ids, or else the numbers of X's rows before any was left out."""
        x = self.sides[0]
        return self.samples or list(map(str, (x.table.positions[x.rows] + 1).tolist()))

    def take(self, kept: Bools) -> Alignment:
        if kept.all():
            return self
        columns = {k: replace(c, rows=c.rows[kept]) for k, c in self.sheet.columns.items()}
        sides = [Side(side.ids, side.rows[kept]) for side in self.sides]
        return Alignment(
            sides, SampleSheet(columns), self.samples and list(compress(self.samples, kept))
        )


def align(
    own: list[Ids], sheets: Sheets, files: ReadOptions, log: Log, partial: Ids | None = None
) -> Alignment:
    """`own` holds the ids of X and perhaps Y. `partial` is a table that may lack some samples."""
    sheets = replace(sheets, roles=(*sheets.roles, *(each.column for each in files.conditions)))
    joined = _join_all(own, partial, sheets, Joiner(files, sheets.groups, log))
    are_ids = any(side.ids.are_real for side in joined.sides)
    if files.ignore and not (kept := not_ignored(joined.names, are_ids, files, log)).all():
        log.notice("ignored_samples", source=own[0].table.label, count=int((~kept).sum()))
        joined = joined.take(kept)
    log.ignored_samples |= naming_samples(joined.sheet.columns, files, sheets.groups)
    return joined.take(in_subset(joined.sheet.columns, files, joined.sides[0].rows.size, log))


def _data_sides(own: list[Ids], joiner: Joiner) -> list[Side]:
    if len(own) == 1:
        return [Side(own[0], np.arange(len(own[0].table)))]
    sides = joiner.pair(*joiner.link(own[0], own[1]))
    # Where the tables meet by their row numbers, better ids may still name the samples.
    return [
        side if side.ids.are_real else Side(ids.of(side.table), side.rows)
        for side, ids in zip(sides, own, strict=True)
    ]


def _join_all(own: list[Ids], partial: Ids | None, sheets: Sheets, joiner: Joiner) -> Alignment:
    files, sheet = joiner.files, sheet_ids(sheets, own, joiner.files, joiner.log)
    _require_id_column([*own, *filter(None, (partial, sheet))], files)
    data = _data_sides(own, joiner)
    naming, measured, described = max(range(len(own)), key=lambda i: data[i].ids.are_real), [], []
    if partial:
        ids, partial = joiner.link(data[0].ids, partial)
        measured = [joiner.beside(Side(ids, data[0].rows), partial, "fewer")]
        _require_one_order(data[naming], measured[0], data[0].table, files)
        data[0] = Side(ids, data[0].rows) if ids.are_real else data[0]
    if sheet:
        ids, sheet = joiner.link(data[naming].ids, sheet, sheet=True)
        data[naming] = Side(ids, data[naming].rows)
        described = [joiner.beside(data[naming], sheet)]
    _log_tables(data, described, sheets.values, joiner.log)
    described += [_join_values(table, data[0], data[naming], joiner) for table in sheets.values]
    listed = np.all([side.rows >= 0 for side in data + described], axis=0)
    data, described, measured = (
        [Side(side.ids, side.rows[listed]) for side in each] for each in (data, described, measured)
    )
    columns = _sample_sheet(data, described, sheets, files.match == "loose")
    return Alignment(data + measured, columns, _sample_ids(data[naming], measured))


def _require_id_column(found: list[Ids], files: ReadOptions) -> None:
    if files.id_names and not any(ids.chosen for ids in found):
        labels = listing(ids.table.label for ids in found)
        raise InputError(f"None of {labels} has the --id '{files.id}'.")


def _sample_ids(naming: Side, others: list[Side]) -> list[str] | None:
    named = [naming] if naming.ids.columns and not naming.ids.are_implicit else []
    for side in named + [side for side in others if side.ids.are_real and (side.rows >= 0).all()]:
        labels = side.ids.labels
        return [labels[row] for row in side.rows.tolist()]
    return None


def sheet_ids(sheets: Sheets, own: list[Ids], files: ReadOptions, log: Log) -> Ids | None:
    if sheets.samples is None:
        return None
    samples = next((ids.labels for ids in own if ids.are_real), [])
    table = upright_sheet(sheets.samples, sheets.roles, samples)
    table = tidy(table, "samples", (), files, log)
    require_distinct_names(table)
    return own_ids(table, files.id, sheets.roles)


def _require_one_order(naming: Side, other: Side, x: Table, files: ReadOptions) -> None:
    """Two tables that are each paired with X by position must not contradict each other."""
    if naming.table is x or not other.ids.are_real or files.match == "position":
        return
    here, there = ([side.ids.labels[row] for row in side.rows] for side in (naming, other))
    if here != there and set(here) == set(there):
        raise InputError(
            f"{naming.table.label} and {other.table.label} list their ids in different "
            f"orders, and {x.label} has no ids to say which is right. Add a column of ids to it."
        )


def _join_values(table: Table, x: Side, naming: Side, joiner: Joiner) -> Side:
    """An index is joined to X's index, or else to the ids. Other values go by X's rows."""
    given, x_table = own_ids(table, "none"), x.table
    index = x.ids.at(0) if x_table.indexed else x.ids.at()
    in_order = given.labels in (x.ids.labels, index.labels)
    if table.indexed and joiner.files.match != "position" and not in_order:
        if comparable(index, given) and set(index.labels) <= set(given.labels):
            return joiner.beside(Side(index, x.rows), given)
        if given.are_real and comparable(naming.ids, given):
            return joiner.beside(naming, given)
    if len(table) == len(x_table):
        return Side(given, x.rows)
    if len(table) != (n := len(x_table) + len(x_table.ignored)):
        raise InputError(
            f"--{table.label} has {count(len(table), 'row')}, and {x_table.label} has {n:,}. "
            "It needs one for each."
        )
    return Side(given, x_table.positions[x.rows])


def _log_tables(data: list[Side], sheet: list[Side], values: list[Table], log: Log) -> None:
    """Values count as part of the sample sheet, so they enter its hash."""
    for role, side in [*zip("xy", data, strict=False), *zip(["samples"], sheet, strict=False)]:
        log.read(role, side.table, side.ids.describe())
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
    columns = {
        name: SheetColumn(side.table, j, side.rows)
        for side in sheets
        for j, name in enumerate(side.table.names or [])
    }
    for name, side in product(sources.roles, data):
        if (j := side.table.find(name)) is not None:
            column = SheetColumn(side.table, j, side.rows)
            first = columns.setdefault(name, column)
            if not (loosely and side.ids.name == name):  # Such ids are spelt differently.
                _require_agreement(column, first)
    _require_columns(columns, sources, (data if sources.samples is None else sheets)[0].ids.table)
    return SampleSheet({name: column for name, column in columns.items() if name in sources.roles})


def _require_columns(found: dict[str, SheetColumn], sources: Sheets, table: Table) -> None:
    if absent := [name for name in sources.roles if name not in found]:
        present = listing(filter(None, table.names or []))
        hint = " (is --samples missing?)" if sources.samples is None else ""
        raise InputError(
            f"{table.label} lacks {count(len(absent), 'column')} that the options name{hint}: "
            f"{listing(absent)}. Its columns are {present or 'unnamed'}."
        )


def _require_agreement(a: SheetColumn, b: SheetColumn) -> None:
    """A column such as the subjects, where two tables hold it, shows whether their rows match."""
    if a.table is b.table:
        return
    close = np.isclose(a.values, b.values, _SAME)
    for i, cells in enumerate(zip(a.cells, b.cells, strict=True)):
        if cells[0] != cells[1] and not close[i]:
            remedy = "Put the files' rows in one order, or give each row its own id."
            if a.whole.is_distinct and a.whole.is_whole and set(a.cells) == set(b.cells):
                remedy += f" If these are ids, give {as_typed('--id', [a.table.name(a.index)])}."
            raise InputError(f"{a.place(i)} and {b.place(i)} disagree: {listing(cells)}. {remedy}")
