"""Values below a detection limit, which laboratories write as <0.63 or as <LOD."""

import numpy as np
import pyarrow.compute as pc

from mcreg.arrays import Bools
from mcreg.errors import InputError
from mcreg.io.faults import Faults
from mcreg.io.numbers import NUMBER
from mcreg.io.table import Table

_SIGN, _LIMIT = r"^(<=?|≤)\s*", r"(L?LO[DQR]|[MI]?[DQR]L|L\.O\.[DQ]\.?)"
_CELL = rf"(?i){_SIGN}({NUMBER}|{_LIMIT})$|^(below ?{_LIMIT}|BDL|BLO[DQ]|BLQ)$"
SHARES = {"half": 0.5, "limit": 1.0}


def below_limit(faults: Faults) -> Bools:
    return np.array(pc.match_substring_regex(faults.cells, _CELL), bool)


def keys_of(table: Table) -> list[str]:
    """Columns without names count from the last, since another file may have ids in front."""
    return table.names or [str(j) for j in range(-table.width, 0)]


def smallest_values(table: Table) -> dict[str, float]:
    least = np.fmin.reduce(table.values[:], axis=0).tolist()
    return {key: value for key, value in zip(keys_of(table), least, strict=True) if value == value}


def substitute(table: Table, rule: str, limits: dict[str, float]) -> tuple[Table, int]:
    """Replace each such cell, and count them. `limits` serves those that state no number."""
    if not (found := table.faults.where(below_limit(table.faults))).rows.size:
        return table, 0
    stated, _ = table.notation.parse(pc.replace_substring_regex(found.cells, _SIGN, ""))
    smallest = np.array([limits.get(key, np.nan) for key in keys_of(table)])
    values = np.where(np.isnan(stated), smallest[found.columns], stated)
    unusable = np.isnan(values) | ((values <= 0) & (rule == "half"))
    for i in np.flatnonzero(unusable):
        cause = f"has the limit {values[i]:g}, of which half is no less. Give --below-limit limit"
        if np.isnan(values[i]):
            cause = "has no value to take for its limit. Leave it out with --ignore"
        place = table.place(found.rows[i], found.columns[i])
        raise InputError(f"{place}: this variable {cause}.")
    return table.with_cells(found.rows, found.columns, SHARES[rule] * values), found.rows.size
