"""Looking up the model of a result that some options name."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from mcreg.errors import InputError, flag, listing, number
from mcreg.options import Choice
from mcreg.results.path_files import KEYS
from mcreg.results.record import Point, Record

_PRINTED_DIGITS = 5e-4  # summaries print four digits, which must be enough to name a grid point


def look_up(record: Record, choice: Choice) -> Point:
    selected, named = record.selected, choice.axes
    members = selected.get("members", []) if selected else []
    if choice.select == "blend":
        if not (selected and selected.get("method") == "blend"):
            raise InputError(
                "This result has no blend. Run cv with --penalty auto and --select blend."
            )
        return selected
    for member in members:
        if named == {"penalty": member["penalty"]}:
            return member
    if choice.select:
        if not selected or not selected["one_se"]:
            raise InputError("--select needs a result of mcreg cv.")
        return selected["min" if choice.select == "min" else "one_se"]
    path = matching_rows(record.path, choice)
    if selected and all(selected.get(axis) == path[axis].iloc[0] for axis in named):
        return selected
    if selected and "lambdas" in selected and "lambda" not in named:
        raise InputError(
            "Each response's own lambda is kept for the selected model alone.",
            "Name one --lambda for them all, or run cv again with this setting.",
        )
    if selected and "lambda" in named:  # the other axes stay at the selected model's values
        for axis in record.axes:
            same = path[path[axis] == selected.get(axis)]
            path = same if len(same) else path
    if len(path) > 1 and len(errors := record.errors.loc[path.index].dropna()):
        path = path.loc[[errors.idxmin()]]
    if len(path) > 1:
        raise InputError(
            "This result has many fits and selects none.",
            f"Name one, as in {example_point(record)} (path.csv lists them all), or let mcreg cv "
            "choose.",
        )
    if not path["converged"].any():
        cause = "diverged" if np.isinf(path["kkt"]).any() else "needs a larger --max-iter"
        raise InputError(f"That fit did not converge: it {cause}.")
    point = path[record.axes].iloc[0].to_dict()
    return {axis: None if pd.isna(value) else value for axis, value in point.items()}


def matching_rows(path: pd.DataFrame, choice: Choice) -> pd.DataFrame:
    for axis, value in choice.axes.items():
        path = _rows_at(path, axis, value)
    return path


def _rows_at(path: pd.DataFrame, axis: str, value: Any) -> pd.DataFrame:
    if axis not in path or path[axis].isna().all():
        raise InputError(f"This result was fitted without {flag(axis)}.")
    values = np.unique(path[axis])
    if axis == "penalty":
        if value not in values:
            raise InputError(f"This result has no --penalty {value}, only {listing(values)}.")
        return path[path[axis] == value]
    place = int(np.searchsorted(values, value))
    neighbours = values[max(place - 1, 0) : place + 1]
    nearest = value if value in neighbours else min(neighbours, key=lambda v: abs(v - value))
    if not np.isclose(value, nearest, rtol=_PRINTED_DIGITS, atol=0):
        near = " and ".join(map(number, neighbours))
        raise InputError(f"{flag(axis)} {value:g} is not on the grid. Nearest to it: {near}.")
    return path[path[axis] == nearest]


def example_point(record: Record) -> str:
    """Options that name a fit from the middle of the first path."""
    path = record.path.query("converged").filter(KEYS[1:]).dropna(axis=1)
    setting = path.drop(columns="lambda")
    first = path[(setting == setting.iloc[0]).all(axis=1)]
    return " ".join(f"{flag(key)} {number(first[key].iloc[len(first) // 2])}" for key in path)
