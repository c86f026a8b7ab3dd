"""Columns of whole numbers that the other table says nothing of, and that may still be ids."""

import numpy as np

from mcreg.errors import as_typed
from mcreg.io.headings import plain, suggests_ids
from mcreg.io.readings import ambiguous
from mcreg.io.samples.ids import TELLING, Ids, is_one_of_rankings
from mcreg.io.variables import Variables

_SERIAL_ROWS, _SERIAL_START = 10, 1000  # Ten rising numbers of four or more digits are a series.
_COUNTER_NAMES = ("no", "nr", "n", "number", "row", "obs", "index")


def require_no_ids(found: Variables, ids: Ids, option: str | None, named: Ids | None) -> None:
    """Refuse to fit whole numbers that may be ids, unless the `option` --id settles the matter.

    `named` are the ids of X or Y that have a name, which --id none would turn into a variable.
    """
    table = found.table
    if table.only_variables or len(found.columns) < 2:
        return
    first, whole = min(found.columns.values()), np.floor(table.values[0]) == table.values[0]
    for name, j in found.columns.items():
        family = j == 0 and table.names is None and ids.columns == (1,) and table.column(0).is_whole
        if not (family or (option is None and whole[j] and _may_be_ids(ids, j, j == first))):
            continue
        options, distinct = {}, table.column(j).is_distinct
        if distinct and not ids.are_real:
            options["it holds the ids"] = ids.at(j).option
        elif table.names and not distinct:
            options["it holds subjects"] = as_typed("--groups", [name])
        options["it is not needed"] = as_typed("--ignore", [name])
        if not family:
            options["it is a variable"] = named.option if named else "--id none"
        raise ambiguous(
            f"{table.label}, {table.heading(j)}, looks like ids or a count of the rows, and not "
            "like a measurement.",
            options,
        )


def _may_be_ids(ids: Ids, column: int, first: bool) -> bool:
    table, name = ids.table, ids.table.name(column)
    values = table.values[:, column]
    if len(table) < TELLING:
        return False
    if suggests_ids(name):
        return table.column(column).is_whole and np.unique(values).size >= TELLING
    if not first:
        return plain(name) in _COUNTER_NAMES and table.column(column).counts_rows
    if ids.are_real:
        return table.column(column).counts_rows and not is_one_of_rankings(table, column)
    if not table.column(column).is_whole or is_one_of_rankings(table, column):
        return False
    steps = np.diff(np.sort(values))
    serial = len(table) >= _SERIAL_ROWS and _SERIAL_START <= values[0] > values[-1] / 2
    evenly_spaced = steps[0] > 0 and (steps == steps[0]).all()
    return bool(evenly_spaced or (serial and (np.diff(values) > 0).all()))
