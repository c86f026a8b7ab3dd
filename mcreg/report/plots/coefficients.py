"""The coefficients of one model: along the predictors' own axis, or as a heat map."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError
from mcreg.report.plots.drawing import COLOURS, DIVERGING, GREY, clustered_order, largest, panels
from mcreg.report.plots.labels import printable, shortened
from mcreg.report.plots.numeric_names import Axis, numeric_axis
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.subject import Subject

_PANELS, _PREDICTORS, _RESPONSES = 8, 50, 50
_CELLS = 400  # A heat map along an axis has at most this many cells in a row, so that each shows.


def coefficients(subject: Subject) -> Plot:
    b = subject.scaled(subject.fit)
    if not b.any():
        whose = "These responses have" if subject.responses else "This model has"
        raise InputError(f"{whose} no nonzero coefficients to draw.")
    if not (axis := numeric_axis(subject.record.schema.predictors)):
        return _heat_map(subject, b)
    draw = _panels_along if b.shape[1] <= subject.most_panels(_PANELS) else _heat_map_along
    figure, axes = draw(subject, b, axis)
    axes.set_xlabel(printable(axis.label))
    margin = 0.01 * (axis.positions[-1] - axis.positions[0])
    axes.set_xlim(axis.positions[0] - margin, axis.positions[-1] + margin)
    figure.caption = "The predictors are placed by the numbers in their names."
    return figure


def _panels_along(subject: Subject, b: Floats, axis: Axis) -> tuple[Plot, Axes]:
    """Draw a panel for each response: a line if most coefficients are nonzero, or else stems."""
    q = b.shape[1]
    figure, all_axes = panels(q, 1, 7.5, 1.15 + 1.8 / q, sharex=True)
    for axes, values, name in zip(
        all_axes, b.T, shortened(subject.response_names, 60), strict=True
    ):
        axes.axhline(0, color=GREY, lw=0.6)
        if (used := values != 0).mean() > 0.5:
            axes.plot(axis.positions, values, color=COLOURS[0], lw=1)
        else:
            axes.plot(axis.positions[used], values[used], "o", color=COLOURS[0], ms=2.5)
            axes.vlines(axis.positions[used], 0, values[used], color=COLOURS[0], lw=1)
        axes.set_title(name)
    figure.supylabel(f"Coefficient{subject.unit}")
    figure.title = subject.describe(subject.point) + subject.subsets(responses=q)
    return figure, all_axes[-1]


def _heat_map_along(subject: Subject, b: Floats, axis: Axis) -> tuple[Plot, Axes]:
    """Draw a row for each response. A cell of several predictors shows the largest of them."""
    cols, cells = _responses(subject, b), np.array_split(np.arange(len(b)), min(len(b), _CELLS))
    block = b[:, cols]
    peaks = [block[rows[np.abs(block[rows]).argmax(axis=0)], range(cols.size)] for rows in cells]
    centres = [axis.positions[rows].mean() for rows in cells]
    figure, (axes,) = panels(1, 1, 8.5, 1.6 + 0.13 * cols.size)
    _colour_cells(subject, axes, centres, np.transpose(peaks))
    axes.set_yticks(
        range(cols.size), shortened(subject.response_names[k] for k in cols), fontsize=7
    )
    figure.title = subject.describe(subject.point) + subject.subsets(responses=cols.size)
    return figure, axes


def _heat_map(subject: Subject, b: Floats) -> Plot:
    rows = largest(np.linalg.norm(b, axis=1), _PREDICTORS)
    cols = _responses(subject, b[rows])
    rows = np.sort(rows)
    predictors = shortened(subject.record.schema.predictors[j] for j in rows)
    responses = shortened(subject.response_names[k] for k in cols)
    left, below = (0.06 * max(map(len, names)) for names in (predictors, responses))
    size = max(1.4 + left + 0.14 * cols.size, 4.8), max(1 + below + 0.13 * rows.size, 2.6)
    figure, (axes,) = panels(1, 1, *size)
    _colour_cells(subject, axes, range(cols.size), b[np.ix_(rows, cols)])
    axes.set_yticks(range(rows.size), predictors, fontsize=7)
    axes.set_xticks(range(cols.size), responses, fontsize=7, rotation=90)
    used = int(b.any(axis=1).sum())
    shown = f"; the largest {rows.size} of {used:,} predictors in use" * (rows.size < used)
    figure.title = subject.describe(subject.point) + shown + subject.subsets(responses=cols.size)
    figure.caption = "The predictors are in the order of X, and similar responses lie side by side."
    return figure


def _responses(subject: Subject, b: Floats) -> Ints:
    """Take the named responses in their order, or else cluster those with the largest norms."""
    if subject.responses:
        return np.arange(b.shape[1])[:_RESPONSES]
    cols = largest(np.linalg.norm(b, axis=0) + 1e-300, _RESPONSES)
    return cols[clustered_order(b[:, cols].T)]


def _colour_cells(subject: Subject, axes: Axes, x: Any, values: Floats) -> None:
    """Draw the cells around the positions `x`, and around 0, 1, 2 and so on downwards."""
    limit, x = np.abs(values).max(), np.array(x, float)
    middles = (x[1:] + x[:-1]) / 2 if x.size > 1 else x + 0.5
    edges = np.r_[2 * x[0] - middles[0], middles[: x.size - 1], x[-1] + (middles[0] - x[0])]
    image = axes.pcolormesh(
        edges, np.arange(len(values) + 1) - 0.5, values, cmap=DIVERGING, vmin=-limit, vmax=limit,
        rasterized=values.size > _PREDICTORS * _RESPONSES,
    )  # fmt: skip
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    shrink = min(2.5 / (1.6 + 0.13 * len(values)), 1)
    axes.figure.colorbar(image, label=f"Coefficient{subject.unit}", shrink=shrink)
