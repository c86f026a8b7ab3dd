"""Tables that hold their samples in columns."""

import glob
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from mcreg.errors import InputError, as_typed, count, listing
from mcreg.io.annotation import annotation_columns, unlike_samples, variable_names
from mcreg.io.headers import Likeness, likeness, with_header_decided
from mcreg.io.headings import has_digit, is_corner
from mcreg.io.log import Log
from mcreg.io.patterns import expanded
from mcreg.io.readings import ambiguous
from mcreg.io.table import Table, as_slice
from mcreg.options import ReadOptions

_EXAMINED_IDS = 10  # So many ids show how the columns are named after them.


def transposed(
    table: Table, role: str, other: Table | None, columns: tuple[str, ...] | None,
    files: ReadOptions, log: Log,
) -> Table:  # fmt: skip
    """The table with its samples in rows and without its annotation.

    `other` has its samples, and `columns` are those that the user named as the samples.
    """
    known = set().union(*(other.text.values() if other else ())) - {""}
    named = _names_its_rows(table, other, known, files)
    if named:  # With names down its side, a first row that is unlike the others names the samples.
        table = with_header_decided(table, likeness(table) == Likeness.STRONG)
    found = [] if table.only_variables else annotation_columns(table, known - {table.name(0)})
    annotation = [j for j in sorted({*found, *[0] * named}) if table.name(j) not in (columns or ())]
    naming, names = variable_names(table, annotation) if annotation else ([], None)
    if columns:
        samples = np.flatnonzero(np.isin(table.names or [], columns)).tolist()
        return turned(table, samples, names, files)
    if left_out := [table.name(j) or str(j + 1) for j in annotation if j not in naming]:
        log.notice("annotation_columns", source=table.label, names=left_out)
    if not (samples := np.delete(np.arange(table.width), annotation).tolist()):
        raise InputError(f"{table.label} has no columns of numbers, so it has no samples.")
    if not (table.only_variables or files.keep_extremes):
        _require_one_block(table, samples, known, len(other or ()), role)
        _require_samples(table, samples, known)
    return turned(table, samples, names, files)


def turned(table: Table, samples: list[int], names: list[str] | None, files: ReadOptions) -> Table:
    """The `samples` columns as rows. The header becomes a first column of ids."""
    names = names and [name or f"row{row}" for row, name in enumerate(names, 1)]
    id_name = files.id if len(files.id_names) == 1 else None
    kept = np.array(samples, int)
    values, faults = table.values[:, as_slice(kept)].T, table.faults.in_columns(kept).transposed()
    new = Table(
        table.label, [*table.form, "transposed"], names, values, table.notation, faults=faults,
        column_lines=table.lines, transposed=True, only_variables=table.only_variables,
        sha256=table.sha256,
    )  # fmt: skip
    if not table.names:
        return new
    return replace(
        new,
        names=[id_name or "", *(names or [f"v{j + 1}" for j in range(len(table))])],
        values=np.hstack([np.zeros((len(values), 1)), values]),
        text={0: [table.names[j] for j in samples]},
        faults=replace(faults, columns=faults.columns + 1),
        column_lines=None if table.lines is None else np.append(0, table.lines),
    ).parsed([0])


def _names_its_rows(
    table: Table, other: Table | None, samples: Collection[str], files: ReadOptions
) -> bool:
    """Whether the first column names variables, perhaps by numbers, and is not the first sample."""
    headed = table.names and table.names[0] in ("", files.id)
    if headed or table.indexed or table.column(0).has_words:
        return True
    if table.only_variables or table.width < 3 or not table.column(0).is_distinct:
        return False
    if table.names and table.names[1] in samples:
        return table.names[0] not in samples
    if table.names and is_corner(table.names[0], table.names[1:]):
        return True
    if other and len(other) in (table.width - 1, table.width):
        return len(other) < table.width
    return not table.column(0).has_fractions and table.column(1).has_fractions


def _require_one_block(table: Table, columns: list[int], ids: set[str], n: int, role: str) -> None:
    """Proteomics programs write a block of columns for each quantity, as in LFQ intensity S1."""
    names = {table.name(j) for j in columns}
    if not names.isdisjoint(ids):
        return
    around = (
        re.fullmatch(rf"(.*[\W_]|){re.escape(label)}([\W_].*|)", name)
        for label in sorted(filter(has_digit, ids))[:_EXAMINED_IDS]
        for name in sorted(name for name in names if label in name)[:_EXAMINED_IDS]
    )
    sizes = {
        (start, end): len(names.intersection(start + label + end for label in ids))
        for start, end in {found.groups() for found in around if found}
    }
    blocks = sorted((each for each in sizes if 2 * sizes[each] > n), reverse=True)
    patterns = ["*".join(map(glob.escape, each)) for each in blocks]
    if patterns and len(expanded(patterns[:1], names)) < len(names):
        raise InputError(
            f"In {table.label}, only some of the columns of numbers are samples. They are named as "
            f"in {listing(patterns)}. To read one such block, give "
            f"{as_typed(f'--{role}-columns', patterns[:1])} and --match loose."
        )


def _require_samples(table: Table, columns: list[int], known: set[str]) -> None:
    doubtful = [j for j in unlike_samples(table, columns) if table.name(j) not in known]
    if doubtful and table.names:
        names = [table.names[j] for j in doubtful]
        raise ambiguous(
            f"{table.label} has {count(len(names), 'column')} unlike its samples, which may be "
            f"annotation or totals: {listing(names)}.",
            {"so": as_typed("--ignore", names), "they are samples": "--keep-extremes"},
        )


def suggestion(x: Table, y: Table) -> str:
    """Advice to transpose, where one table's columns would match the other's samples."""

    def across(table: Table) -> list[str]:
        annotation = {*annotation_columns(table, ()), *[0] * table.indexed}
        return [table.name(j) for j in range(table.width) if j not in annotation]

    def down(table: Table) -> set[str]:
        return set(table.text.get(0, [])) - {""}

    x_across, y_across = across(x), across(y)
    shared = set(x_across).intersection(y_across) - {""}
    by_name = {
        "x": down(y).intersection(x_across),
        "y": down(x).intersection(y_across),
        "xy": len(shared) > 1,  # One shared name is more likely that of the ids.
    }
    by_size = {
        "x": len(x_across) == len(y),
        "y": len(y_across) == len(x),
        "xy": len(x_across) == len(y_across) > 2 and len(x) != len(y),
    }
    turn = next((turn for fits in (by_name, by_size) for turn in fits if fits[turn]), None)
    if not turn:
        return ""
    which = [role for role, t in zip("xy", (x, y), strict=True) if (role in turn) != t.transposed]
    if not which:
        return "If samples are in rows, leave out --transpose."
    return f"If samples are in columns, give --transpose {'both' if which[1:] else which[0]}."
