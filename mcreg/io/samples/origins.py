"""Joining a sample sheet to the samples of a stored result, by the rules that joined X."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Ints
from mcreg.errors import InputError, listing, repeated
from mcreg.io.empty_rows import settle_empty_rows
from mcreg.io.frames import from_columns
from mcreg.io.log import Log
from mcreg.io.samples.alignment import Sheets, sheet_ids
from mcreg.io.samples.ids import Ids, Side
from mcreg.io.samples.matching import Joiner, comparable
from mcreg.io.samples.sample_sheet import SheetColumn
from mcreg.io.table import Request, Table
from mcreg.notices import Notice
from mcreg.options import ReadOptions


@dataclass(frozen=True)
class Origin:
    """The table that named a run's samples. This describes it, and holds none of its ids."""

    label: str
    lengths: list[int]  # its numbers of rows before and after --ignore, if they are known
    id_column: str | None  # the name of its ids, which may be "", or None if it has no real ones
    counts_from: int | None = None  # the first of its row numbers, if it has those instead
    indexed: bool = False  # whether those are a data frame's default index

    @classmethod
    def of(cls, ids: Ids) -> Origin:
        table = ids.table
        lengths = [len(table) + len(table.ignored), len(table)]
        if ids.is_counter:
            start = int(table.values[0, 0] - table.positions[0])
            return cls(table.label, lengths, None, start, table.indexed)
        return cls(table.label, lengths, ids.name if ids.are_real else None)


@dataclass(frozen=True)
class StoredSamples:
    """Some samples of a result, and where they came from."""

    origin: Origin
    ids: list[str]  # as the table had them, so that replicates share one
    rows: Ints  # for each of the origin's `lengths`, each sample's row
    groups: pd.Series | None  # the column of --groups, by which a sheet may list subjects

    def column(self, source: Any, name: str, files: ReadOptions) -> tuple[list[str], list[Notice]]:
        """A sheet's column as text, with an entry for each sample, and the notices of the join."""
        groups = None if self.groups is None else str(self.groups.name)
        own, joiner = self._side(), Joiner(files, groups, log := Log())
        sheet = sheet_ids(Sheets.read(source, (name,), None, files), [own.ids], files, Log())
        assert sheet
        if (j := sheet.table.find(name)) is None:
            present = listing(filter(None, sheet.table.names or []), 10)
            raise InputError(
                f"{sheet.table.label} has no column '{name}'. Its columns are {present}."
            )
        ids, sheet = joiner.link(own.ids, sheet, sheet=True)
        if comparable(ids, sheet):
            rows = self._by_id(Side(ids, own.rows), sheet, joiner)
        else:
            sheet = sheet.of(settle_empty_rows(ids.table, sheet.table)[1])
            rows = self._by_position(sheet, joiner)
        cells = np.full(rows.size, "", object)
        cells[rows >= 0] = SheetColumn(sheet.table, j, rows[rows >= 0]).texts()
        if absent := np.count_nonzero(rows < 0):
            log.notice("absent_rows", source=sheet.table.label, count=int(absent))
        return cells.tolist(), log.notices

    def _side(self) -> Side:
        """The samples' ids as a table. Row numbers need no storing, so they are all there."""
        origin = self.origin
        if origin.id_column is None:
            numbers = np.arange(origin.lengths[0]) + (origin.counts_from or 0)
            ids = Ids(replace(self._table({"": pd.Series(numbers)}), indexed=origin.indexed))
            return Side(ids if origin.counts_from is None else ids.at(0), self.rows[0])
        columns = {origin.id_column: pd.Series(self.ids)}
        if self.groups is not None:
            columns.setdefault(str(self.groups.name), self.groups)
        return Side(Ids(self._table(columns)).at(0), np.arange(len(self.ids)))

    def _table(self, columns: dict[str, pd.Series]) -> Table:
        n, request = len(next(iter(columns.values()))), Request(sheet=True)
        table = from_columns(self.origin.label, "", [*columns], columns.values(), n, None, request)
        return replace(table, only_variables=True)  # No column of numbers is to be taken for ids.

    def _by_id(self, own: Side, sheet: Ids, joiner: Joiner) -> Ints:
        """Each sample's row in the sheet, or −1 where the options allow it to have none."""
        labels, listed, files = own.ids.labels, sheet.labels, joiner.files
        for length, rows in zip(self.origin.lengths, self.rows, strict=True):
            # Only their order tells the rows of replicates apart.
            if length == len(listed) and all(
                listed[there] == labels[here] for here, there in zip(own.rows, rows, strict=True)
            ):
                return rows
        if files.match == "position":
            joiner.log.notice("sheet_by_position", source=sheet.table.label)
            return self._by_position(sheet, joiner)
        # The run may have ignored an id that the sheet repeats, and the result does not know which.
        unusable = set(repeated(listed)).difference(labels)
        left, right = _without(own.ids, set(files.ignore)), _without(sheet, unusable)
        here, there = Joiner(files, left.name or None, Log()).pair(left, right, "more")
        found = np.full(len(labels), -1)
        found[left.table.positions[here.rows]] = np.searchsorted(
            sheet.table.positions, right.table.positions[there.rows]
        )
        return found[own.rows]

    def _by_position(self, sheet: Ids, joiner: Joiner) -> Ints:
        """The sheet may have the rows that --ignore dropped, or lack them."""
        if not (lengths := self.origin.lengths):
            raise InputError(
                f"No ids join {sheet.table.label} to the result, which does not record its "
                "samples' rows. Give the sheet a column of ids, or fit again."
            )
        which = lengths.index(len(sheet.table)) if len(sheet.table) in lengths else 0
        blank = Ids(self._table({"": pd.Series(np.zeros(lengths[which]))}))
        return joiner.beside(Side(blank, self.rows[which]), sheet).rows


def _without(ids: Ids, unwanted: set[str]) -> Ids:
    rows = [row for row, label in enumerate(ids.labels) if label in unwanted]
    return ids.of(ids.table.without_rows(rows))
