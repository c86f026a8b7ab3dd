"""Making a table ready to join: samples in rows, distinct names, and nothing that is ignored."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from mcreg.data.read_plan import TablePlan
from mcreg.errors import InputError, as_typed, count, listing, repeated
from mcreg.io.headings import is_id_name, made_unique
from mcreg.io.layouts import annotation_of, layout_of
from mcreg.io.log import Log
from mcreg.io.long_form import widened
from mcreg.io.patterns import expanded, is_pattern
from mcreg.io.samples.ids import Ids, own_ids
from mcreg.io.table import Table
from mcreg.io.transposing import transposed, turned
from mcreg.io.variables import MOST_SUGGESTED, Variables
from mcreg.io.variants import names_of
from mcreg.options import ReadOptions

Files = TypeVar("Files", bound=ReadOptions)


def plan_of(files: ReadOptions, role: str) -> TablePlan:
    long, columns = files.setting("long", role), files.setting("columns", role)
    if long and (columns or files.is_transposed(role)):
        other = f"--{role}-columns" if columns else f"--transpose {files.transpose}"
        raise InputError(f"--{role}-long names the columns itself, so it cannot go with {other}.")
    return TablePlan(
        long, columns, role != "samples" and files.is_transposed(role), files.below_limit
    )


def with_ignored_expanded(files: Files, tables: Iterable[Table]) -> Files:
    """The options, with the patterns of --ignore replaced by the columns and ids that match."""
    if not any(map(is_pattern, files.ignore)):
        return files
    names = chain(*((each.names or []) + own_ids(each, files.id).labels for each in tables))
    return replace(files, ignore=expanded(files.ignore, dict.fromkeys(names)))


def all_upright(
    tables: dict[str, Table], plans: dict[str, TablePlan], files: ReadOptions, log: Log
) -> dict[str, Table]:
    """X and the tables of responses, each with a row for each sample.

    Those that have that form already come first, since they show which columns are samples.
    """
    tables, files = dict(tables), with_ignored_expanded(files, tables.values())
    for name in sorted(tables, key=lambda name: plans[name].transposed):
        other = next((tables[each] for each in tables if each != name), None)
        role = "x" if name == "x" else "y"
        tables[name] = upright(tables[name], role, plans[name], other, files, log)
    return tables


def upright(
    table: Table, role: str, plan: TablePlan, other: Table | None, files: ReadOptions, log: Log
) -> Table:
    if plan.long:
        table = widened(table, plan.long, role, files.ignore)
    layout = layout_of(table)
    variants = layout.variants(table) if layout and layout.variants and role == "x" else None
    if (plan.transposed or (layout and layout.transposed)) and not (table.transposed or plan.long):
        table, ignored = _without_ignored_columns(table, files, log)
        log.ignored_samples |= ignored
        columns = plan.columns and named_columns(table, role, plan.columns)
        table = transposed(table, role, other, columns, files, log)
        if variants and table.names:
            table = replace(table, names=[table.names[0], *names_of(list(filter(None, variants)))])
            variants = [None, *variants]
    return replace(table, variants=table.variants or variants)


def named_columns(table: Table, role: str, entries: tuple[str, ...]) -> tuple[str, ...]:
    names = expanded(entries, dict.fromkeys(table.names or []))
    table.require(names, f"--{role}-columns")
    return names


def upright_sheet(sheet: Table, roles: Collection[str], samples: list[str]) -> Table:
    """A sample sheet, transposed if its rows have the roles or its columns the samples."""
    header, first = set(sheet.names or []), sheet.column(0).cells
    lists_roles = not set(roles).isdisjoint(first)
    lists_samples = 2 * len(header.intersection(samples)) > len(samples)
    if not header.isdisjoint(roles) or not (lists_roles or lists_samples):
        return sheet
    new = turned(sheet, list(range(1, sheet.width)), first, ReadOptions())
    rows = zip(*(sheet.column(j).cells for j in range(1, sheet.width)), strict=True)
    return replace(new, text=new.text | {j: list(cells) for j, cells in enumerate(rows, 1)})


def tidy(table: Table, role: str, needed: Collection[str], files: ReadOptions, log: Log) -> Table:
    """Drop what --ignore names, and a layout's annotation unless it is `needed`."""
    table, _ = _without_ignored_columns(table, files, log)
    layout = None if role == "samples" else layout_of(table)
    if layout and (columns := annotation_of(table, layout, role, needed)):
        log.notice("plink_columns", source=table.label, columns=list(map(table.name, columns)))
        table = table.without_columns(columns)
    table = _without_ignored_rows(table, files, log)
    if role != "samples":
        _require_no_row_of_text(table)
    return table


def with_repeats_renamed(table: Table, fixed: Collection[str], log: Log) -> Table:
    """Number the repeats of a predictor's name. The `fixed` names and the ids must not repeat."""
    if not (twice := repeated(filter(None, table.names or []))):
        return table
    require_distinct_names(table, [name for name in twice if name in fixed or is_id_name(name)])
    log.notice("repeated_names", source=table.label, names=twice)
    return replace(table, names=made_unique(table.names or []))


def variables_of(
    ids: Ids, prefix: str, roles: tuple[str, ...], plan: TablePlan, files: ReadOptions, log: Log
) -> Variables:
    """--ignore knows the columns of a table without a header as x1, x2, … or y1, y2, …"""
    table = ids.table
    others = {*ids.reserved, *map(table.find, roles)}
    others |= {table.find(each.column) for each in files.conditions}
    if plan.columns and not table.transposed:
        wanted = set(named_columns(table, prefix, plan.columns))
        others |= {j for j in range(table.width) if table.name(j) not in wanted}
    found = Variables.of(table, prefix, others)
    ignored = found.columns.keys() & expanded(files.ignore, () if table.names else found.columns)
    log.ignored |= ignored
    return found.without(ignored) if ignored else found


def require_distinct_names(table: Table, among: Collection[str] | None = None) -> None:
    names = (name for name in table.names or [] if name and (among is None or name in among))
    if twice := repeated(names):
        raise InputError(
            f"{table.label} has more than one {'row' if table.transposed else 'column'} named "
            f"{listing(twice)}. Rename them."
        )


def require_ignored(files: ReadOptions, log: Log) -> None:
    """A misspelt name would leave in what the user wanted out."""
    if absent := [name for name in expanded(files.ignore, log.ignored) if name not in log.ignored]:
        raise InputError(
            f"--ignore names {listing(absent)}, and no file has such a column or sample."
        )


def _without_ignored_columns(table: Table, files: ReadOptions, log: Log) -> tuple[Table, set[str]]:
    """The table without the columns that --ignore names, and their names."""
    entries = {entry.removeprefix("column:"): entry for entry in files.ignore}
    entries |= {entry: entry for entry in files.ignore}
    found = entries.keys() & set(table.names or [])
    if columns := [j for j, name in enumerate(table.names or []) if name in found]:
        if len(columns) == table.width:
            raise InputError(f"--ignore leaves no columns in {table.label}.")
        log.ignored |= set(map(entries.__getitem__, found))
        log.ignored_columns |= found.intersection(files.ignore)
        step = f"{count(len(columns), 'row' if table.transposed else 'column')} ignored"
        table = table.without_columns(columns).noting(step)
    return table, found


def _without_ignored_rows(table: Table, files: ReadOptions, log: Log) -> Table:
    """A row's names are its ids, and a word such as Total in its first cell."""
    if not files.ignore:
        return table
    ids, ignore = own_ids(table, files.id), set(files.ignore)
    labels = list(table.faults.in_column(0).items())
    if ids.are_real:
        labels += [*enumerate(ids.labels), *enumerate(table.column(ids.columns[-1]).labels)]
    if found := {(row, label) for row, label in labels if label in ignore}:
        rows, names = {row for row, _ in found}, {label for _, label in found}
        if len(rows) == len(table):
            raise InputError(f"--ignore leaves no samples in {table.label}.")
        log.ignored |= names
        log.ignored_samples |= names
        log.notice("ignored_samples", source=table.label, count=len(rows))
        return table.without_rows(sorted(rows))
    return table


def _require_no_row_of_text(table: Table) -> None:
    """Such a row is a second header, or in a transposed table a column of annotation."""
    faults, of_text = table.faults, [0, *table.word_columns]
    words = faults.rows[
        faults.are_words & ~faults.are_below_limit & ~np.isin(faults.columns, of_text)
    ]
    suspects = np.unique(words) if table.transposed else np.unique(words[words == 0])
    rows = [row for row in suspects.tolist() if np.isnan(table.values[row, 1:]).all()]
    if rows and np.count_nonzero(~np.isnan(table.values[-1])) > 1:
        names = [table.column(0).cells[row] for row in rows[:MOST_SUGGESTED]]
        problem = "a second row of text, such as units"
        if table.transposed:
            problem = "a column of text among its samples"
        usable = all(names) and set(names).isdisjoint(table.names or [])
        advice = f", or give {as_typed('--ignore', names)}" if usable else ""
        raise InputError(f"{table.label} has {problem}. Remove it{advice}.")
