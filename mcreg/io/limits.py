"""Values below a detection limit, which laboratories write as <0.63 or as <LOD."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from mcreg.data.read_plan import TablePlan
from mcreg.errors import InputError
from mcreg.io.faults import BELOW
from mcreg.io.log import Log
from mcreg.io.variables import Variables

_SHARES = {"half": 0.5, "limit": 1.0}
_NOT_POSITIVE = "the limit is {:g}, of which half is no less. Give --below-limit limit."
_NO_LIMIT = (
    "this variable has no value to take for its limit. Write the limit in the cell, as in <0.5, or "
    "leave it out with --ignore."
)


def with_limits_filled(found: Variables, plan: TablePlan, log: Log) -> tuple[Variables, TablePlan]:
    """The plan gains the limits that it lacked, so that they stay the same for new samples."""
    table, columns = found.table, list(found.columns.values())
    if not plan.below_limit or not isinstance(table.values, np.ndarray):
        return found, plan
    least = zip(found.columns, np.fmin.reduce(table.values, 0)[columns].tolist(), strict=True)
    limits = {name: value for name, value in least if value == value} | (plan.limits or {})
    faults = table.faults
    cells = faults.where(faults.are_below_limit & np.isin(faults.columns, columns))
    if cells.rows.size:
        unstated = np.empty(table.width)
        unstated[columns] = [limits.get(name, np.nan) for name in found.columns]
        stated, _ = table.notation.parse(pc.replace_substring_regex(cells.cells, BELOW, ""))
        values = np.where(np.isnan(stated), unstated[cells.columns], stated)
        half = plan.below_limit == "half"
        for i in np.flatnonzero(np.isnan(values) | ((values <= 0) & half)):
            cause = _NO_LIMIT if np.isnan(values[i]) else _NOT_POSITIVE.format(values[i])
            raise InputError(f"{table.place(cells.rows[i], cells.columns[i])}: {cause}")
        log.notice("below_limit", source=table.label, count=cells.rows.size, half=half)
        table = table.with_cells(cells.rows, cells.columns, _SHARES[plan.below_limit] * values)
    return Variables(table, found.columns), replace(plan, limits=limits)
