"""Reading a table from any source."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from mcreg.errors import InputError
from mcreg.io.frames import from_object
from mcreg.io.layouts import lacks_header, with_fam_header, without_codes
from mcreg.io.plink import is_plink, read_plink
from mcreg.io.source import PARQUET, WORKBOOK, opened
from mcreg.io.table import Request, Table
from mcreg.io.text.reader import read_lines
from mcreg.options import ReadOptions


def read(
    data: Any,
    role: str,
    files: ReadOptions,
    labels: tuple[str, ...] = (),
    sheet_option: tuple[str, str | None] | None = None,
) -> Table:
    """Read a file, a data frame or an array. The role is x, y, samples or predictors.

    The text of the columns that `labels` names is kept as it was written. `sheet_option`
    is the flag and the value that name a workbook's sheet, where they are not the role's own.
    """
    sheet = role not in ("x", "y")
    sep, dec, header = (files.setting(name, role) for name in ("sep", "dec", "header"))
    if sheet:
        header = False if is_path(data) and lacks_header(os.fsdecode(data)) else None
    labels += files.id_names + tuple(files.setting("long", role) or ())[:2]
    request = Request(sep, dec, header, files.na, labels, sheet)
    if role == "x":
        request = replace(request, compact=True, transposed=files.is_transposed("x"))
    if is_path(data):
        flag, name = (None, None) if sheet else (f"--{role}-sheet", getattr(files, f"{role}_sheet"))
        flag, name = sheet_option or (flag, name)
        table = _read_path(os.path.expanduser(os.fsdecode(data)), request, name, flag)
        if table.names is None and lacks_header(table.label):
            table = with_fam_header(table)
    else:
        table = from_object(data, role if sheet else role.upper(), request)
    if 0 in table.values.shape:
        raise InputError(f"{table.label} has no rows of data.")
    return without_codes(table)


def is_path(data: Any) -> bool:
    return isinstance(data, str | bytes | os.PathLike)


def _read_path(path: str, request: Request, sheet: str | None, flag: str | None) -> Table:
    """The readers of Parquet and workbooks are imported on demand, to keep the start quick."""
    if os.path.isdir(path):
        from mcreg.io.parquet import read_parquet_folder

        return read_parquet_folder(path, request)
    with opened(path) as source:
        if source.starts_with(WORKBOOK):
            from mcreg.io.workbook import read_workbook

            table = read_workbook(source, request, sheet, flag)
        elif sheet is not None:
            raise InputError(f"{source.label} is not a workbook, so leave out {flag}.")
        elif source.starts_with(PARQUET):
            from mcreg.io.parquet import read_parquet

            table = read_parquet(source, request)
        elif is_plink(path, source):
            return read_plink(path, source, request)
        else:
            table = read_lines(*source.text(), source.label, request)
    return replace(table, sha256=source.sha256)
