"""Observed against predicted values, for the training samples or for new ones."""

from __future__ import annotations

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


def observed(subject: Subject) -> Plot:
    """Draw a panel for each response. Of many, take some evenly from the best to the worst."""
    seen, predicted, accuracy = subject.predictions()
    measures = accuracy.set_index("response")
    drawable = (seen - predicted).iloc[:, subject.columns].dropna(axis=1, how="all").columns
    if drawable.empty:
        raise InputError("No sample has an observed value of these responses.")
    names = drawable[: subject.most_panels(_PANELS)]
    if not subject.responses:
        ranked = measures["r2"][drawable].sort_values(ascending=False, kind="stable").index
        names = ranked[evenly_spaced(len(ranked), _PANELS)]
    size, across = 2.7 if len(names) > 1 else 4.2, max(int(np.ceil(np.sqrt(len(names)))), 2)
    across = 3 if len(names) == 3 else across
    figure, all_axes = panels(len(names), across, size + 0.3 * bool(subject.color), size + 0.4)
    figure.set_figheight(figure.get_figheight() + _MARGINS)
    figure.set_layout_engine("compressed")  # This layout makes room around square panels.
    scatter_samples(subject, all_axes, [(predicted[name], seen[name]) for name in names])
    for axes, name, label in zip(all_axes, names, shortened(names, 26), strict=True):
        _equal_axes(axes, pd.concat([seen[name], predicted[name][seen[name].notna()]]))
        _mark_outliers(axes, seen[name], predicted[name], subject.names_samples)
        rmse, r2 = measures.loc[name, ["rmse", "r2"]]
        axes.set_title(f"{label}\nRMSE = {rmse:.3g}" + f", R² = {r2:.2f}" * int(np.isfinite(r2)))
    training = "Predicted out of fold" if subject.record.validated else "Fitted"
    figure.supxlabel("Predicted for new samples" if subject.new else training)
    figure.supylabel("Observed")
    subsets = subject.subsets(responses=len(names), samples=None if subject.new else len(seen))
    figure.title = subject.describe(subject.point) + subsets
    if step := subject.record.schema.y_transform:
        figure.title += f"; responses after {step}"
    figure.caption = (
        "A perfect prediction lies on the line. Rings mark the largest outliers, whose residuals "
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


def _mark_outliers(axes: Axes, seen: pd.Series, predicted: pd.Series, named: bool) -> None:
    """Ring the outliers. A name goes on the inner side of its point, and clear of other names."""
    rows = largest(outlying_distances(seen - predicted), _MOST_OUTLIERS)
    rows = rows[np.argsort(-seen.to_numpy()[rows])]
    x, y = predicted.to_numpy()[rows], seen.to_numpy()[rows]
    axes.plot(x, y, "o", ms=9, mfc="none", mec=COLOURS[1], label="outliers")
    (low, high), height = axes.get_xlim(), np.inf
    for name, *point in zip(shortened(seen.index[rows], 16), x, y, strict=True) if named else ():
        side = -1 if point[0] > (low + high) / 2 else 1
        height = min(point[1], height - 0.06 * (high - low))
        axes.text(
            point[0] + side * 0.045 * (high - low), height, name, color=COLOURS[1], fontsize=7,
            ha="left" if side > 0 else "right", va="center",
            bbox={"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 0.5},
        )  # fmt: skip
