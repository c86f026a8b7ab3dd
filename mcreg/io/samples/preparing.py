"""Making a table ready to join: samples in rows, distinct names, and nothing that is ignored."""

from collections.abc import Collection

import numpy as np

from mcreg.errors import InputError, as_typed, count, listing, repeated
from mcreg.io.annotation import PLINK_HEADER, plink_columns
from mcreg.io.headings import is_id_name, made_unique
from mcreg.io.log import Log
from mcreg.io.samples.ids import own_ids
from mcreg.io.table import Table
from mcreg.io.transposing import transposed, turned
from mcreg.io.variables import MOST_SUGGESTED
from mcreg.options import ReadOptions


def upright(tables: dict[str, Table], files: ReadOptions, log: Log) -> list[Table]:
    """The table x and any tables of responses, with their samples in rows."""
    for table in tables.values():
        if (
            table.names is None
            and table.label.endswith(".fam")
            and table.width >= len(PLINK_HEADER)
        ):
            traits = range(2, table.width - len(PLINK_HEADER) + 2)
            table.names, table.first_row = [*PLINK_HEADER, *(f"PHENO{k}" for k in traits)], None
            table.text[1] = table.cells(1)
    for role, table in tables.items():
        if files.transpose in ("x" if role == "x" else "y", "both") and not table.transposed:
            log.ignored_samples |= _ignore_columns(table, files, log)
            others = [other for other in tables.values() if other is not table]
            tables[role] = transposed(table, others[0] if others else None, files, log)
    return list(tables.values())


def upright_sheet(sheet: Table, roles: Collection[str], samples: list[str]) -> Table:
    """A sample sheet, transposed if its rows have the roles or its columns the samples."""
    header, first = set(sheet.names or []), sheet.cells(0)
    lists_roles = not set(roles).isdisjoint(first)
    lists_samples = 2 * len(header.intersection(samples)) > len(samples)
    if not header.isdisjoint(roles) or not (lists_roles or lists_samples):
        return sheet
    new = turned(sheet, list(range(1, sheet.width)), first, None)
    rows = zip(*map(sheet.cells, range(1, sheet.width)), strict=True)
    new.text |= {j: list(cells) for j, cells in enumerate(rows, 1)}
    return new


def tidy(table: Table, role: str, needed: Collection[str], files: ReadOptions, log: Log) -> None:
    """Drop what --ignore names, and PLINK's leading columns unless they are `needed`."""
    _ignore_columns(table, files, log)
    if role != "samples":
        columns = [j for j in plink_columns(table, role == "y") if table.name(j) not in needed]
        if columns:
            log.notice("plink_columns", source=table.label, columns=list(map(table.name, columns)))
            table.drop_columns(columns)
    _ignore_rows(table, files, log)
    if role != "samples":
        _require_no_row_of_text(table)


def rename_repeats(table: Table, fixed: Collection[str], log: Log) -> None:
    """Number the repeats of a predictor's name. The `fixed` names and the ids must not repeat."""
    if twice := repeated(filter(None, table.names or [])):
        require_distinct_names(table, [name for name in twice if name in fixed or is_id_name(name)])
        table.names = made_unique(table.names or [])
        log.notice("repeated_names", source=table.label, names=twice)


def require_distinct_names(table: Table, among: Collection[str] | None = None) -> None:
    names = (name for name in table.names or [] if name and (among is None or name in among))
    if twice := repeated(names):
        raise InputError(
            f"{table.label} has more than one {'row' if table.transposed else 'column'} named "
            f"{listing(twice)}. Rename them."
        )


def require_ignored(files: ReadOptions, log: Log) -> None:
    """A misspelt name would leave in what the user wanted out."""
    if absent := [name for name in files.ignore if name not in log.ignored]:
        raise InputError(
            f"--ignore names {listing(absent)}, and no file has such a column or sample."
        )


def _ignore_columns(table: Table, files: ReadOptions, log: Log) -> set[str]:
    """Drop the columns that --ignore names, and return their names."""
    found = set(files.ignore).intersection(table.names or [])
    if columns := [j for j, name in enumerate(table.names or []) if name in found]:
        if len(columns) == table.width:
            raise InputError(f"--ignore leaves no columns in {table.label}.")
        log.ignored |= found
        table.form.append(f"{count(len(columns), 'row' if table.transposed else 'column')} ignored")
        table.drop_columns(columns)
    return found


def _ignore_rows(table: Table, files: ReadOptions, log: Log) -> None:
    """A row's names are its ids, and a word such as Total in its first cell."""
    if not files.ignore:
        return
    ids, ignore = own_ids(table, files.id), set(files.ignore)
    labels = (
        [*enumerate(ids.labels), *enumerate(table.labels(ids.columns[-1]))] if ids.are_real else []
    )
    labels += table.faults.in_column(0).items()
    if found := {(row, label) for row, label in labels if label in ignore}:
        rows, names = {row for row, _ in found}, {label for _, label in found}
        if len(rows) == len(table):
            raise InputError(f"--ignore leaves no samples in {table.label}.")
        log.ignored |= names
        log.ignored_samples |= names
        log.notice("ignored_samples", source=table.label, count=len(rows))
        table.drop_rows(rows)


def _require_no_row_of_text(table: Table) -> None:
    """Such a row is a second header, or in a transposed table a column of annotation."""
    words = table.faults.rows[table.faults.are_words & (table.faults.columns > 0)]
    suspects = np.unique(words) if table.transposed else np.unique(words[words == 0])
    rows = [row for row in suspects.tolist() if np.isnan(table.values[row, 1:]).all()]
    if rows and np.count_nonzero(~np.isnan(table.values[-1])) > 1:
        names = [table.cells(0)[row] for row in rows[:MOST_SUGGESTED]]
        problem = "a second row of text, such as units"
        if table.transposed:
            problem = "a column of text among its samples"
        usable = all(names) and set(names).isdisjoint(table.names or [])
        advice = f", or give {as_typed('--ignore', names)}" if usable else ""
        raise InputError(f"{table.label} has {problem}. Remove it{advice}.")
