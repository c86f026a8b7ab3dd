"""The predictor sheet: penalty factors, measurement-error variances and genomic positions."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.errors import InputError, count, listing, repeated
from mcreg.io.read import read
from mcreg.io.samples.preparing import require_distinct_names
from mcreg.io.table import Table
from mcreg.io.variables import Variables
from mcreg.options import ReadOptions

_COLUMNS = ("predictor", "penalty_factor", "error_variance")
_MAP = ("chromosome", "position")
_MISSPELT = 0.75  # A name this similar to one of those, as error_var is, was meant to be it.


@dataclass(frozen=True)
class PredictorSheet:
    """What it gives for each predictor, in the order of X."""

    table: Table
    penalty_factors: Floats
    error_variances: Floats | None
    genome_map: pd.DataFrame | None


def read_predictor_sheet(source: Any, predictors: list[str], files: ReadOptions) -> PredictorSheet:
    table = _with_tidy_header(read(source, "predictors", files, _COLUMNS))
    names = table.names or []
    listed, known = table.column(names.index("predictor")).cells, {*predictors, *files.ignore}
    if twice := repeated(listed):
        raise InputError(f"{table.label} lists {listing(twice)} more than once.")
    unknown = [name for name in listed if name not in known]
    only_a_map = set(names).isdisjoint(_COLUMNS[1:])  # It may cover more markers than X has.
    if unknown and not (only_a_map and len(unknown) < len(listed)):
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
    return PredictorSheet(
        table,
        np.array([factors.get(name, 1.0) for name in predictors]),
        np.array([variances[name] for name in predictors]) if variances else None,
        _genome_map(table, listed).reindex(predictors) if set(_MAP) <= set(names) else None,
    )


def _genome_map(table: Table, listed: list[str]) -> pd.DataFrame:
    chromosome, position = map((table.names or []).index, _MAP)
    places = Variables(table, {"position": position}).values(np.arange(len(table)))[:, 0]
    return pd.DataFrame({"chromosome": table.column(chromosome).labels, "position": places}, listed)


def _with_tidy_header(table: Table) -> Table:
    names = [re.sub("[ .-]", "_", name.lower()) for name in table.names or []]
    require_distinct_names(replace(table, names=names))
    if table.indexed and "predictor" not in names:
        names[0] = "predictor"
    absent = [name for name in _COLUMNS if name not in names]
    others = [name for name in names if name not in _COLUMNS]
    misspelt = any(get_close_matches(name, others, cutoff=_MISSPELT) for name in absent)
    if "predictor" in absent or (len(absent) == 2 and not set(_MAP) <= set(names)) or misspelt:
        raise InputError(
            f"{table.label} needs the column 'predictor', and any of 'penalty_factor', "
            f"'error_variance', and 'chromosome' with 'position', spelt so. It has "
            f"{listing(names)}."
        )
    return replace(table, names=names)
