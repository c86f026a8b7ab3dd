"""The predictor sheet: penalty factors and measurement-error variances."""

import re
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from mcreg.arrays import Floats
from mcreg.errors import InputError, count, listing, repeated
from mcreg.io.read import read
from mcreg.io.samples.preparing import require_distinct_names
from mcreg.io.table import Table
from mcreg.io.variables import Variables
from mcreg.options import ReadOptions

_COLUMNS = ("predictor", "penalty_factor", "error_variance")
_MISSPELT = 0.75  # A name this similar to one of those, as error_var is, was meant to be it.


def read_predictor_sheet(
    source: Any, predictors: list[str], files: ReadOptions
) -> tuple[Table, Floats, Floats | None]:
    """The sheet, the penalty factors and the error variances."""
    table = _with_tidy_header(read(source, "predictors", files, _COLUMNS))
    names = table.names or []
    listed, known = table.column(names.index("predictor")).cells, {*predictors, *files.ignore}
    if twice := repeated(listed):
        raise InputError(f"{table.label} lists {listing(twice)} more than once.")
    if unknown := [name for name in listed if name not in known]:
        raise InputError(f"{table.label} lists {listing(unknown)}, which X has no predictor for.")

    def column(name: str) -> dict[str, float]:
        if name not in names:
            return {}
        j, mend = names.index(name), "To exclude a predictor, take it out of X"
        rows = np.arange(len(table))
        values = Variables(table, {name: j}).values(rows, "Fill it in.", mend)[:, 0]
        if values.min() < 0:
            raise InputError(f"{table.place(int(values.argmin()), j)} cannot be negative.")
        return dict(zip(listed, values, strict=True))

    factors, variances = column("penalty_factor"), column("error_variance")
    if variances and (lacking := [name for name in predictors if name not in variances]):
        raise InputError(
            f"{table.label} gives no error_variance for {count(len(lacking), 'predictor')}: "
            f"{listing(lacking)}. Give one for each, with 0 for no error."
        )
    return (
        table,
        np.array([factors.get(name, 1.0) for name in predictors]),
        np.array([variances[name] for name in predictors]) if variances else None,
    )


def _with_tidy_header(table: Table) -> Table:
    names = [re.sub("[ .-]", "_", name.lower()) for name in table.names or []]
    require_distinct_names(replace(table, names=names))
    if table.indexed and "predictor" not in names:
        names[0] = "predictor"
    absent = [name for name in _COLUMNS if name not in names]
    others = [name for name in names if name not in _COLUMNS]
    misspelt = any(get_close_matches(name, others, cutoff=_MISSPELT) for name in absent)
    if "predictor" in absent or len(absent) == 2 or misspelt:
        raise InputError(
            f"{table.label} needs the column 'predictor', and one or both of 'penalty_factor' "
            f"and 'error_variance', spelt so. It has {listing(names)}."
        )
    return replace(table, names=names)
