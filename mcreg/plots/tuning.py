"""The error, or the criterion, over the grid."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcreg.plots.drawing import COLOURS, GREY, MARKERS, Subject, brief, lambda_axis, panels

_AXES = {"tau": "τ", "rank": "rank", "error_variance": "error variance"}


def error_curves(subject: Subject) -> Figure:
    """A panel for each penalty and for each axis that varies, with the others at their best."""
    result, options = subject.result, subject.result.run["options"]
    table = result.tables.get("cv", result.tables["path"]).rename(columns={"criterion": "error"})
    table = table[table["converged"] & table["error"].notna()]
    varying = [axis for axis in _AXES if axis in table and table[axis].nunique() > 1]
    parts = [
        (own, axis)
        for _, own in table.groupby("penalty", sort=False)
        for axis in varying or ["tau"]
    ]
    size = (6, 3.9) if len(parts) == 1 else (4.6, 3.3)
    figure, all_axes = panels(len(parts), 2, *size, sharey=True)
    for axes, (own, axis) in zip(all_axes, parts, strict=True):
        best = own.loc[own["error"].idxmin()]
        held = [other for other in varying if other != axis]
        for other in held:
            own = own[own[other] == best[other]]
        _curves(axes, own, axis, best)
        fixed = "".join(f", {_AXES[other]} = {brief(best[other])}" for other in held)
        axes.set_title(f"{best['penalty']}{fixed}")
        _mark_choices(axes, result, best["penalty"])
        axes.legend(ncols=1 + own[axis].nunique() // 16, loc="upper left", bbox_to_anchor=(1, 1))
    relative = " ÷ variance" * (options["scale"] == "both")
    measure = options.get("criterion", "").upper() or f"Out-of-fold mean squared error{relative}"
    figure.supylabel(measure, fontsize=9)
    if "empty" in result.run:  # fits far worse than no fit would squeeze the others
        low, high = all_axes[0].get_ylim()
        empty, least = result.run["empty"], table["error"].min()
        span = max(empty["error"] - least, empty["se"])
        all_axes[0].set_ylim(max(low, least - span - empty["se"]), min(high, empty["error"] + span))
    return figure


def _curves(axes: Axes, table: pd.DataFrame, axis: str, best: Any) -> None:
    curves = list(table.groupby(axis, sort=False))
    shades = colormaps["viridis"](np.linspace(0, 0.88, len(curves)))
    for place, (value, curve) in enumerate(curves):
        name = f"{_AXES[axis]} = {brief(value)}"
        marker: Any = {
            "marker": MARKERS[place % len(MARKERS)],
            "markevery": (place % len(curve), 6),
        }
        axes.plot(
            "lambda", "error", data=curve, color=shades[place], lw=1.2, ms=3.5, label=name, **marker
        )
        if value == best[axis] and "se" in curve:
            band = curve["error"] - curve["se"], curve["error"] + curve["se"]
            axes.fill_between(curve["lambda"], *band, color=GREY, alpha=0.2, lw=0)
    lambda_axis(axes, table["lambda"])


def _mark_choices(axes: Axes, result: Any, penalty: str) -> None:
    selected, path = result.selected, result.tables["path"]
    if "empty" not in result.run:
        least = selected | {"error": path["criterion"][result.row_of(selected)]}
        choices = {"selected": least}
    else:
        axes.axhline(result.run["empty"]["error"], color=GREY, ls=":", label="empty model")
        choices = {"min": selected["min"], "1se": selected["one_se"]}
    for (name, point), marker, style in zip(choices.items(), "os", ("-", "--"), strict=False):
        if point["penalty"] != penalty:
            continue
        if point["lambda"] is None:
            axes.axhline(
                point["error"], color=COLOURS[1], ls=style, lw=1, label=f"{name}, by response"
            )
        else:
            ring: Any = {"ms": 9, "mfc": "none", "mec": COLOURS[1], "mew": 1.8}
            axes.plot(point["lambda"], point["error"], marker, label=name, **ring)
