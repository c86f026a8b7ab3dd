"""The plots of `compare`, `stability` and `study`."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.patches import Patch

from mcreg.errors import InputError, count, number
from mcreg.report.findings import error_name, metric_title
from mcreg.report.plots.drawing import COLOURS, GREY, panels
from mcreg.report.plots.labels import shortened
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.subject import Subject
from mcreg.results.kinds import CompareRecord, StabilityRecord
from mcreg.selection.scoring import METHOD_TAIL

_BARS = 30
_HATCHES = ("", "////", "....", "xxxx")
_VERDICT_STYLES: dict[str, Any] = {
    "best": {"color": COLOURS[2], "marker": "D"},
    "within noise": {"color": COLOURS[0], "marker": "o"},
    "worse": {"color": COLOURS[1], "marker": "s"},
}


def comparison(subject: Subject) -> Plot:
    """Draw the intervals of the paired test, so that those clear of 0 are the clearly worse."""
    result = subject.result_as(CompareRecord)
    table, empty = result.ranking, result.ranking.set_index("method").loc["empty"]
    if hidden := empty["clear"] and table["method"].iloc[-1] == "empty":
        table = table[:-1]  # Its error would set the axes, and hide the intervals.
    figure, (errors, gaps) = panels(2, 2, 3.9, 1.6 + 0.3 * len(table), sharey=True)
    handles = {}
    for place, row in enumerate(table.itertuples()):
        own = result.fold_errors(row.method)
        (handles["one fold"],) = errors.plot(own, np.full(len(own), place), "|", color=GREY, ms=6)
        verdict = row.verdict
        (handles[verdict],) = errors.plot(row.error, place, ls="", **_VERDICT_STYLES[verdict])
        margin = result.margin(row.method)
        gaps.errorbar(row.difference, place, xerr=margin, **_VERDICT_STYLES[verdict])
    gaps.axvline(0, color=GREY, lw=0.8, zorder=0)
    errors.set_yticks(range(len(table)), table["method"])
    errors.set(xlabel="Test error", ylim=(len(table) - 0.5, -0.5))
    gaps.set_xlabel(f"Difference from the best, with {1 - 2 * METHOD_TAIL:.0%} interval")
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles))
    figure.title = "Nested cross-validation" + f"; the empty model has {empty['error']:.3g}" * bool(
        hidden
    )
    figure.caption = (
        "The differences are paired by fold. A method is worse than the best if its interval lies "
        "above 0, and is otherwise within noise."
    )
    return figure


def stability(subject: Subject) -> Plot:
    result = subject.result_as(StabilityRecord)
    table, unit = result.frequencies, result.control.unit
    chosen, table = table["selected"].sum(), table.head(_BARS)
    if table.empty:
        raise InputError(f"No half-sample kept any {unit}.")
    figure, (axes,) = panels(1, 1, 6.2, 1.2 + 0.16 * max(len(table), 5))
    axes.barh(
        range(len(table)), table["frequency"], color=np.where(table["selected"], COLOURS[0], GREY)
    )
    axes.axvline(result.options["threshold"], color="black", ls="--", lw=0.8)
    labels = (shortened(table[key], 24) for key in table.columns[:-2])
    names = list(map(" → ".join, zip(*labels, strict=True)))
    axes.set_yticks(range(len(table)), names, fontsize=7)
    axes.set(xlim=(0, 1), ylim=(len(table) - 0.4, -0.6), xlabel="Share of the half-samples")
    figure.title = f"Stability selection: {count(chosen, unit)} selected"
    figure.caption = "The dashed line is the threshold for selection."
    return figure


def box_plots(subject: Subject) -> Plot:
    table = subject.result.tables["replicates"]
    methods, settings = list(table["method"].unique()), list(table["setting"].unique())
    metrics = [(name, own) for name, own in table.groupby("metric", sort=False)]
    width = float(np.clip(1 + 0.14 * (len(methods) + 1) * len(settings), 3.2, 12))
    figure, all_axes = panels(len(metrics), 2 if width < 6 else 1, width, 2.6)
    outline = {"edgecolor": "black", "lw": 0.5}
    looks: Any = {
        method: {"facecolor": COLOURS[k % 6], "hatch": _HATCHES[k // 6 % 4], **outline}
        for k, method in enumerate(methods)
    }
    step = 1 / (len(methods) + 1)
    for axes, (metric, own) in zip(all_axes, metrics, strict=True):
        for (method, setting), values in own.groupby(["method", "setting"])["value"]:
            place = settings.index(setting) + step * (methods.index(method) + 1) - 0.5
            axes.boxplot(
                values.to_numpy(), positions=[place], widths=0.8 * step, patch_artist=True,
                manage_ticks=False, showcaps=False, boxprops=looks[method],
                medianprops={"color": "black"}, flierprops={"marker": ".", "ms": 2},
            )  # fmt: skip
        axes.set_xticks(range(len(settings)), list(map(number, settings)))
        label = f"log {error_name(metric)}" if metric.startswith("log_") else metric_title(metric)
        axes.set(xlabel="Setting", ylabel=label)
    handles = [Patch(**look) for look in looks.values()]
    figure.legend(handles, methods, loc="outside lower center", ncols=min(len(methods), 5))
    figure.title = f"Model {table['model'].iloc[0]}"
    return figure
