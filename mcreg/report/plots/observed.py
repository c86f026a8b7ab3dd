"""Observed values, or residuals, against predicted ones, for training samples or new ones."""

from __future__ import annotations

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from mcreg.errors import InputError
from mcreg.report.plots.drawing import COLOURS, GREY, largest, panels
from mcreg.report.plots.labels import shortened
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.scatter import scatter_samples
from mcreg.report.plots.subject import Subject
from mcreg.report.text import evenly_spaced
from mcreg.uncertainty.residuals import OUTLYING, outlying_distances

_PANELS = 9
_MARGINS = 0.5  # inches, for the title and the common label below the panels
_MOST_OUTLIERS = 3
_MOST_NAMED = 500  # Among more samples, some lie far out by chance, and names would only clutter.
_LINE = 32  # characters of a panel's title


def observed(subject: Subject) -> Plot:
    figure = _by_response(subject, of_residuals=False)
    figure.supylabel("Observed")
    figure.caption = f"A perfect prediction lies on the line. {figure.caption}"
    return figure


def residuals(subject: Subject) -> Plot:
    figure = _by_response(subject, of_residuals=True)
    figure.supylabel("Observed − predicted")
    figure.caption = f"A curve or a funnel shows that the model misses something. {figure.caption}"
    return figure


def _by_response(subject: Subject, of_residuals: bool) -> Plot:
    """Draw a panel for each response. Of many, take some evenly from the best to the worst."""
    seen, predicted, accuracy = subject.predictions()
    measures, errors = accuracy.set_index("response"), seen - predicted
    drawable = errors.iloc[:, subject.columns].dropna(axis=1, how="all").columns
    if drawable.empty:
        raise InputError("No sample has an observed value of these responses.")
    names = drawable[: subject.most_panels(_PANELS)]
    if not subject.responses:
        ranked = measures["r2"][drawable].sort_values(ascending=False, kind="stable").index
        names = ranked[evenly_spaced(len(ranked), _PANELS)]
    size, across = 2.7 if len(names) > 1 else 4.2, max(int(np.ceil(np.sqrt(len(names)))), 2)
    across = 3 if len(names) == 3 else across
    labels = [textwrap.fill(each, _LINE) for each in shortened(names, 3 * _LINE - 10)]
    height = size + 0.4 + 0.15 * max(each.count("\n") for each in labels)
    figure, all_axes = panels(len(names), across, size + 0.3 * bool(subject.color), height)
    figure.set_figheight(figure.get_figheight() + _MARGINS)
    figure.set_layout_engine("compressed")  # This layout makes room around square panels.
    heights = errors if of_residuals else seen
    scatter_samples(subject, all_axes, [(predicted[name], heights[name]) for name in names])
    for axes, name, label in zip(all_axes, names, labels, strict=True):
        if of_residuals:
            axes.axhline(0, color=GREY, lw=0.8, zorder=0)
        else:
            _equal_axes(axes, pd.concat([seen[name], predicted[name][seen[name].notna()]]))
        named = subject.names_samples and len(seen) <= _MOST_NAMED
        _mark_outliers(axes, predicted[name], heights[name], errors[name], named)
        rmse, r2 = measures.loc[name, ["rmse", "r2"]]
        axes.set_title(f"{label}\nRMSE = {rmse:.3g}" + f", R² = {r2:.2f}" * int(np.isfinite(r2)))
    figure.supxlabel(subject.predicted_label)
    subsets = subject.subsets(responses=len(names), samples=None if subject.cohort else len(seen))
    figure.title = subject.describe(subject.point) + subsets
    if step := subject.record.schema.y_transform:
        figure.title += f"; responses after {step}"
    figure.caption = (
        "Rings mark the largest outliers, whose residuals "
        f"are more than {OUTLYING} robust standard deviations from the median."
    )
    if len(names) < len(drawable) and not subject.responses:
        figure.caption += " The responses are taken evenly from the best predicted to the worst."
    return figure


def _equal_axes(axes: Axes, values: pd.Series) -> None:
    low, high = values.min(), values.max()
    margin = 0.07 * (high - low) or 0.5
    limits = low - margin, high + margin
    axes.plot(limits, limits, color=GREY, lw=0.8, zorder=0)
    axes.set(xlim=limits, ylim=limits, aspect="equal")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _mark_outliers(
    axes: Axes, predicted: pd.Series, seen: pd.Series, errors: pd.Series, named: bool
) -> None:
    """Ring the outliers. A name goes on the inner side of its point, and clear of other names."""
    rows = largest(outlying_distances(errors), _MOST_OUTLIERS)
    rows = rows[np.argsort(-seen.to_numpy()[rows])]
    x, y = predicted.to_numpy()[rows], seen.to_numpy()[rows]
    axes.plot(x, y, "o", ms=9, mfc="none", mec=COLOURS[1], label="outliers")
    (low, high), (bottom, top), height = axes.get_xlim(), axes.get_ylim(), np.inf
    for name, *point in zip(shortened(seen.index[rows], 16), x, y, strict=True) if named else ():
        side = -1 if point[0] > (low + high) / 2 else 1
        line = 0.06 * (top - bottom)
        height = max(min(point[1], height - line), bottom + line / 2)
        axes.text(
            point[0] + side * 0.045 * (high - low), height, name, color=COLOURS[1], fontsize=7,
            ha="left" if side > 0 else "right", va="center",
            bbox={"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5},
        )  # fmt: skip
