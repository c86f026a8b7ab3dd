"""Reading the tables of a fit, and joining their rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mcreg.data.read_plan import TablePlan
from mcreg.errors import InputError
from mcreg.io.headers import beside_table
from mcreg.io.headings import is_id_name
from mcreg.io.log import Log
from mcreg.io.patterns import expanded, is_pattern
from mcreg.io.read import read
from mcreg.io.samples.alignment import Alignment, Sheets, align
from mcreg.io.samples.ids import own_ids
from mcreg.io.samples.matching import require_distinct
from mcreg.io.samples.preparing import (
    all_upright,
    plan_of,
    require_distinct_names,
    tidy,
    with_ignored_expanded,
    with_repeats_renamed,
)
from mcreg.io.samples.values import read_values
from mcreg.io.table import Table
from mcreg.options import InputOptions, SheetOptions
from mcreg.options.reading import FEWEST_SAMPLES


def read_tables(
    x: Any, y: Any, files: InputOptions, roles: tuple[str, ...], log: Log
) -> tuple[dict[str, Table], dict[str, TablePlan]]:
    """X and Y with a row for each sample, and the plans that gave them that form."""
    tables = {
        "x": read(x, "x", files, roles),
        "y": read(y, "y", files, roles + (files.responses or ())),
    }
    plans = {role: plan_of(files, role) for role in tables}
    x, y = all_upright(tables, plans, files, log).values()
    return {"x": beside_table(x, y), "y": beside_table(y, x)}, plans


def _names(tables: Iterable[Table]) -> dict[str, None]:
    return dict.fromkeys(name for table in tables for name in table.names or [])


def with_patterns_expanded(
    files: InputOptions, sheets: SheetOptions, tables: dict[str, Table], sheet: Table | None
) -> tuple[InputOptions, SheetOptions]:
    """A pattern of covariates is sought in X and Y only if the sample sheet has no match."""
    x, y = tables.values()
    files = with_ignored_expanded(files, filter(None, (x, y, sheet)))
    if files.responses:
        files = replace(files, responses=expanded(files.responses, y.names or []))
    for option in {"covariates", "categorical"} - sheets.values.keys():
        if any(map(is_pattern, names := sheets.names(option))):
            names = expanded(expanded(names, _names(filter(None, [sheet]))), _names([x, y]))
            changes: Any = {option: names}
            sheets = replace(sheets, **changes)
    return files, sheets


def join(
    tables: dict[str, Table], sources: Sheets, files: InputOptions,
    sheets: SheetOptions, log: Log, repeated_ids: bool,
) -> Alignment:  # fmt: skip
    """With `repeated_ids`, X may have several rows for a sample without --groups."""
    roles, responses = sheets.columns, files.responses or ()
    for role, table in tables.items():
        tables[role] = tidy(table, role, roles + responses * (role == "y"), files, log)
    tables["x"] = with_repeats_renamed(tables["x"], roles + responses + files.id_names, log)
    require_distinct_names(tables["y"])
    own = [own_ids(table, files.id, roles, responses) for table in tables.values()]
    if repeated_ids and own[0].are_real and own[1].are_distinct and not own[0].are_distinct:
        sources = replace(sources, groups=own[0].name)
    values = [
        table
        for option, given in sheets.values.items()
        for table in read_values(given.data, option, sheets.names(option), files.na)
    ]
    joined = align(own, replace(sources, values=sources.values + values, roles=roles), files, log)
    _require_samples(joined, sources.groups, files)
    if sheets.samples is not None and not (roles or files.subset):
        log.inputs["samples"]["read_as"] += "; only for its ids, as no option names its columns"
    return joined


def _require_samples(joined: Alignment, groups: str | None, files: InputOptions) -> None:
    for ids in (side.ids for side in joined.sides):
        guessed = ids.name and not (ids.chosen or is_id_name(ids.name))
        if ids.name != groups and (files.match != "position" or guessed):
            require_distinct(ids)
    if (n := joined.sides[0].rows.size) < FEWEST_SAMPLES:
        raise InputError(f"A fit needs at least {FEWEST_SAMPLES} samples, and there are {n}.")
