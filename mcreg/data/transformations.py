"""Transformations of each sample by itself. They learn nothing, so nothing leaks between folds."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.errors import InputError, count

WINDOW, _DEGREE = 11, 2  # of the Savitzky–Golay filter

Place = Callable[[int, int], str]  # It describes a cell, from its row and its column.


class _Pointwise(NamedTuple):
    function: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    least: float  # Values must lie above this.


_POINTWISE = {
    "log": _Pointwise(np.log, np.exp, 0),
    "log1p": _Pointwise(np.log1p, np.expm1, -1),
    "sqrt": _Pointwise(np.sqrt, lambda root: np.maximum(root, 0) ** 2, -np.finfo(float).tiny),
}


def mixes_columns(steps: str) -> bool:
    return not set(steps.split("+")) <= {"none", *_POINTWISE}


def transformed(
    values: Floats, steps: str, place: Place, option: str | None = "--transform"
) -> Floats:
    """`steps` is a value of the `option`. That is None for new samples, which cannot change it."""
    for number, step in enumerate(names := steps.split("+") if steps != "none" else []):
        after = f" after {'+'.join(names[:number])}" * bool(number)
        if step in (*_POINTWISE, "clr"):
            _require_domain(values, step, place, after, option)
        if step not in _POINTWISE:
            for i, j in np.argwhere(np.isnan(values))[:1]:
                raise InputError(
                    f"{place(i, j)}: a value is missing, and {step} needs all of a sample's "
                    "predictors. Fill it in, or leave it out with --ignore."
                )
        values = (
            _POINTWISE[step].function(values)
            if step in _POINTWISE
            else _by_row(values, step, place)
        )
    return values


def outside_domain(values: Floats, steps: str) -> Bools:
    """The cells that some step cannot take, if every step treats the cells one by one."""
    with np.errstate(all="ignore"):
        for step in steps.split("+") if values.size else ():
            values = _POINTWISE[step].function(values)
    return ~np.isfinite(values)


def restored(values: Floats, step: str | None) -> Floats:
    """Transformed responses in their original units."""
    with np.errstate(over="ignore"):
        return _POINTWISE[step].inverse(values) if step else values


def _require_domain(
    values: Floats, step: str, place: Place, after: str, option: str | None
) -> None:
    for i, j in np.argwhere(values <= _POINTWISE.get(step, _POINTWISE["log"]).least)[:1]:
        serving = [name for name, each in _POINTWISE.items() if np.nanmin(values) > each.least]
        remedy = f"Give {option} {' or '.join(serving)} instead."
        if after or not serving:
            others = (
                "snv, d1 and d2 take any value"
                if option == "--transform"
                else f"leave out {option}"
            )
            remedy = f"If the values can be negative, {others}."
        if not option:
            remedy = (
                "The model was fitted with that step. Mend the value, or give --ignore the sample."
            )
        raise InputError(f"{place(i, j)}: {step} cannot take {values[i, j]:.4g}{after}. {remedy}")


def _by_row(values: Floats, step: str, place: Place) -> Floats:
    if values.shape[1] < 2:
        raise InputError(f"--transform {step} needs at least two predictors.")
    if step == "clr":
        return (logs := np.log(values)) - logs.mean(axis=1, keepdims=True)
    if step == "snv":
        for i in np.flatnonzero(np.ptp(values, axis=1) == 0)[:1]:
            raise InputError(
                f"{place(i, 0)}: all of this sample's predictors are equal, so snv cannot scale "
                f"them. Leave it out with --ignore, or use d1."
            )
        return (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, ddof=1)[:, None]
    from scipy.signal import savgol_filter  # The import is slow.

    name, _, width = step.partition(":")
    if (window := int(width or WINDOW)) > (p := values.shape[1]):
        remedy = f" Give a smaller one, as in {name}:{p - 1 + p % 2}." * (p > 2)
        raise InputError(
            f"--transform {step} has a window of {window}, and X has "
            f"{count(p, 'predictor')}.{remedy}"
        )
    return savgol_filter(values, window, _DEGREE, deriv=int(name[1]), axis=1)
