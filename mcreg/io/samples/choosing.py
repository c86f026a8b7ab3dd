"""Which of the joined samples are used: those that --subset asks for and --ignore does not name."""

import numpy as np

from mcreg.arrays import Bools
from mcreg.errors import InputError, listing
from mcreg.io.log import Log
from mcreg.io.patterns import expanded
from mcreg.io.readings import ambiguous
from mcreg.io.samples.sample_sheet import SheetColumn
from mcreg.options import ReadOptions
from mcreg.options.reading import Condition


def in_subset(columns: dict[str, SheetColumn], files: ReadOptions, n: int, log: Log) -> Bools:
    """A sample needs one of the wanted values of each column, and none of the unwanted ones."""
    kept = np.ones(n, bool)
    for name in dict.fromkeys(each.column for each in files.conditions):
        own = [each for each in files.conditions if each.column == name]
        has = np.array([_has(columns[name], name, each.value) for each in own])
        wanted = np.array([each.wanted for each in own])
        kept &= (has[wanted].any(axis=0) | ~wanted.any()) & ~has[~wanted].any(axis=0)
    if not kept.any():
        raise InputError("No sample meets every condition of --subset.")
    if not kept.all():
        log.notice("subset", count=int(kept.sum()), total=n)
    return kept


def in_validation(columns: dict[str, SheetColumn], condition: str) -> Bools:
    name, value, wanted = Condition.of(condition)
    chosen = _has(columns[name], name, value, "--validation") == wanted
    if chosen.all() or not chosen.any():
        raise InputError(
            f"--validation takes {'all' if chosen.any() else 'none'} of the samples that are used. "
            "It must split them, so check any --subset and --ignore too."
        )
    return chosen


def naming_samples(
    columns: dict[str, SheetColumn], files: ReadOptions, groups: str | None
) -> set[str]:
    """The conditions of --subset whose values identify a sample or a subject."""
    return {
        text
        for text, (name, value, _) in zip(files.subset, files.conditions, strict=True)
        if name == groups or columns[name].whole.is_distinct
        if value not in columns[name].missing
    }


def _has(column: SheetColumn, name: str, value: str, option: str = "--subset") -> Bools:
    """A value that no row has is refused, since a misspelling would leave out nothing."""
    everywhere = SheetColumn(column.table, column.index, np.arange(len(column.table)))
    texts = np.array(everywhere.texts())
    found = texts == ("" if value in column.missing else value)
    if not column.whole.has_words:
        found |= column.whole.values == column.table.notation.parse([value])[0]
    if not found.any() and value not in column.missing:
        raise InputError(
            f"{option} names '{value}', which the column '{name}' of {column.table.label} lacks. "
            f"Its values are {listing(dict.fromkeys(texts.tolist()), 10)}."
        )
    return found[column.rows]


def not_ignored(names: list[str], are_ids: bool, files: ReadOptions, log: Log) -> Bools:
    """`names` are those that notices print, which are row numbers unless they `are_ids`."""
    pending = [entry for entry in files.ignore if entry not in log.ignored]
    ignore = files.ignore + expanded(pending, names if are_ids else ())
    entries = {entry: entry if are_ids else entry.removeprefix("row:") for entry in ignore}
    present = set(names).intersection(entries.values())
    found = {entry for entry in entries if entries[entry] in present}
    for entry in sorted(() if are_ids else found.intersection(log.ignored_columns)):
        raise ambiguous(
            f"--ignore names '{entry}', which is both a row and a column.",
            {f"you mean the {kind}": f"--ignore {kind}:{entry}" for kind in ("row", "column")},
        )
    found -= log.ignored
    log.ignored |= found
    log.ignored_samples |= found if are_ids else set()
    unwanted = {entries[entry] for entry in found}
    return np.array([name not in unwanted for name in names], bool)
