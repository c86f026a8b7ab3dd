"""Tables with a row for each sample and variable."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pandas as pd

from mcreg.errors import InputError, as_typed
from mcreg.io.headings import suggests_ids
from mcreg.io.patterns import expanded
from mcreg.io.table import Table
from mcreg.io.variables import MOST_SUGGESTED
from mcreg.resources import require_memory

_LEADING = 20  # The three columns are sought among so many.


def widened(table: Table, names: tuple[str, ...], role: str, ignore: tuple[str, ...]) -> Table:
    """The table with a row for each id and a column for each variable, as they first appear.

    A pair may repeat only if `ignore` names its id or its variable, which is dropped later.
    """
    table.require(names, f"--{role}-long")
    *keys, j = map((table.names or []).index, names)
    rows, ids = pd.factorize(np.array(table.column(keys[0]).labels, object))
    columns, variables = pd.factorize(np.array(table.column(keys[1]).labels, object))
    twice = pd.Index(rows * len(variables) + columns).duplicated()
    for key, codes, labels in zip(keys, (rows, columns), (ids, variables), strict=True):
        if (empty := np.flatnonzero((labels == "")[codes])).size:
            raise InputError(f"{table.place(empty[0], key)}: the name is empty. Fill it in.")
        twice &= ~pd.Index(labels).isin(expanded(ignore, labels))[codes]
    for row in np.flatnonzero(twice)[:1].tolist():
        repeating = ids[np.unique(rows[twice])]
        advice = f" To leave out such samples, give {as_typed('--ignore', repeating)}."
        raise InputError(
            f"{table.place(row, j)} is a second value of '{variables[columns[row]]}' for "
            f"'{ids[rows[row]]}'. Keep one row for each sample and variable."
            + advice
            * (len(repeating) <= min(MOST_SUGGESTED, len(ids) / 2))
        )
    require_memory(8.0 * len(ids) * len(variables), f"Widening {table.label}")
    values = np.full((len(ids), 1 + len(variables)), np.nan)
    values[rows, 1 + columns] = table.values[:, j]
    faults = table.faults.where(table.faults.columns == j)
    faults = replace(faults, rows=rows[faults.rows], columns=1 + columns[faults.rows])
    return Table(
        table.label, [*table.form, "long form"], [names[0], *variables], values, table.notation,
        {0: ids.tolist()}, faults, indexed=True, ordered=table.ordered, only_variables=True,
        sha256=table.sha256,
    ).parsed([0])  # fmt: skip


@contextmanager
def advising(tables: dict[str, Table]) -> Iterator[None]:
    """Put the likelier cause before any error about tables of which one looks long."""
    try:
        yield
    except InputError as error:
        for advice in filter(None, map(_advice, tables.values(), tables)):
            raise InputError(advice, f"Otherwise: {error}") from None
        raise


def _advice(table: Table, role: str) -> str:
    """The option that would read the table, if two of its columns cross to name each row."""
    leading = [j for j in range(min(table.width, _LEADING)) if table.name(j)]
    codes = {j: pd.factorize(np.array(table.column(j).cells, object))[0] for j in leading}
    levels = {j: int(codes[j].max()) + 1 for j in leading}
    keys = [j for j in leading if 1 < levels[j] < len(table)]
    ids = [j for j in keys if suggests_ids(table.name(j))]
    ids += [j for j in keys if table.column(j).has_words]

    def combinations(a: int, b: int) -> int:
        return pd.unique(codes[a] * levels[b] + codes[b]).size

    for i, k in product(islice(ids, 3), sorted(keys, key=lambda j: not table.column(j).has_words)):
        if levels[i] * levels[k] < 2 * len(table) == 2 * combinations(i, k):
            measured = [j for j in leading if j not in (i, k) and not table.column(j).has_words]
            if varying := [j for j in measured if combinations(i, j) > levels[i]]:
                names = map(table.name, (i, k, max(varying, key=levels.__getitem__)))
                return (
                    f"{table.label} looks like a long table, with a row for each sample and "
                    f"variable. If it is, give {as_typed(f'--{role}-long', names)}."
                )
    return ""
