"""The coefficients: along λ, and at one fit."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from mcreg.arrays import Floats
from mcreg.errors import InputError
from mcreg.io.path_files import KEYS
from mcreg.plots.drawing import (
    COLOURS,
    DIVERGING,
    GREY,
    Subject,
    brief,
    lambda_axis,
    largest,
    panels,
    short,
    similar_together,
    some_of,
)

_LINES, _NAMED = 400, 10
_ROWS, _COLUMNS = 50, 50


def paths(subject: Subject) -> Figure:
    """Single coefficients if the penalty selects those, and otherwise each predictor's norm."""
    result, schema = subject.result, subject.result.schema
    path, chosen = result.tables["path"].query("converged"), None
    with suppress(InputError):
        chosen = subject.choose()
    point = chosen or subject.narrow(path).iloc[0].to_dict()
    for key in path.filter(KEYS).drop(columns="lambda").dropna(axis=1):
        path = path[path[key] == point[key]]
    if len(path) < 2:
        raise InputError("A path needs more than one value of lambda.")
    final, q = subject.scaled(result.fits[path.index[-1]]), len(schema.responses)
    by_entry = q == 1 or bool(np.count_nonzero(final) < 0.9 * q * final.any(axis=1).sum())

    def units(b: Floats) -> Floats:
        return b.ravel() if by_entry else np.linalg.norm(b, axis=1)

    last = np.abs(units(final))
    there = np.abs(units(subject.scaled(result.fit_at(chosen)))) if chosen else last
    drawn = largest(there + 1e-9 * last, _LINES)
    values = np.array([units(subject.scaled(result.fits[row]))[drawn] for row in path.index]).T
    lambdas = path["lambda"].to_numpy()

    figure, (axes,) = panels(1, 1, 7, 4.2)
    lines = np.stack(np.broadcast_arrays(lambdas, values[_NAMED:]), axis=2)
    axes.add_collection(LineCollection(list(lines), colors=GREY, lw=0.4, alpha=0.45))
    for place, line in enumerate(values[:_NAMED]):
        axes.plot(lambdas, line, color=COLOURS[place % len(COLOURS)], lw=1.3)
    if chosen and chosen["lambda"]:
        axes.axvline(chosen["lambda"], color="black", ls="--", lw=0.8)
    lambda_axis(axes, lambdas)
    axes.margins(x=0)
    rows, cols = np.divmod(drawn[:_NAMED], q if by_entry else 1)
    names = [
        short(schema.predictors[j], 22)
        + f" → {short(schema.responses[k], 22)}" * (by_entry and q > 1)
        for j, k in zip(rows, cols, strict=True)
    ]
    _label_ends(axes, values[:_NAMED, -1], names)
    what = "coefficients" if by_entry else "predictors"
    shown = some_of(drawn.size, int(np.count_nonzero(last + there)), f"{what} in use")
    axes.set_title(f"{point['penalty']}, τ = {brief(point['tau'])}: {shown}")
    axes.set_ylabel(("Coefficient" if by_entry else "Norm over the responses") + subject.unit)
    return figure


def _label_ends(axes: Axes, ends: Floats, names: list[str]) -> None:
    """Names beside the lines' ends, moved apart as far as they need."""
    low, high = axes.get_ylim()
    order, gap = np.argsort(ends), 0.048
    spaced = (ends[order] - low) / (high - low) - gap * np.arange(ends.size)
    heights = np.minimum(np.maximum.accumulate(spaced), 1 - gap * ends.size) + gap * np.arange(
        ends.size
    )
    for place, height in zip(order, heights, strict=True):
        tie = {
            "arrowstyle": "-",
            "color": COLOURS[place % len(COLOURS)],
            "lw": 0.7,
            "relpos": (0, 0.5),
        }
        axes.annotate(
            names[place], (1, ends[place]), (1.05, height), ("axes fraction", "data"),
            "axes fraction", arrowprops=tie, va="center", fontsize=8,
        )  # fmt: skip


def heat_map(subject: Subject) -> Figure:
    schema, b = subject.result.schema, subject.scaled(subject.fit)
    rows = largest(np.linalg.norm(b, axis=1), _ROWS)
    if not rows.size:
        raise InputError("This model has no predictors, so there are no coefficients to draw.")
    cols = largest(np.linalg.norm(b[rows], axis=0) + 1e-300, _COLUMNS)
    block = b[np.ix_(rows, cols)]
    rows, cols = rows[similar_together(block)], cols[similar_together(block.T)]
    labels = [short(schema.predictors[j]) for j in rows], [short(schema.responses[k]) for k in cols]
    left, below = (0.06 * max(map(len, names)) for names in labels)
    width, height = (
        max(1.4 + left + 0.14 * cols.size, 4.8),
        max(0.9 + below + 0.13 * rows.size, 2.6),
    )
    figure, (axes,) = panels(1, 1, width, height)
    limit = np.abs(block).max()
    image = axes.pcolormesh(b[np.ix_(rows, cols)], cmap=DIVERGING, vmin=-limit, vmax=limit)
    axes.set_yticks(np.arange(rows.size) + 0.5, labels[0], fontsize=7)
    axes.set_xticks(np.arange(cols.size) + 0.5, labels[1], fontsize=7, rotation=90)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    figure.colorbar(image, label=f"Coefficient{subject.unit}", shrink=min(2.5 / height, 1))
    predictors = some_of(rows.size, int(b.any(axis=1).sum()), "predictors in use")
    figure.suptitle(
        f"The largest effects: {predictors}, {some_of(cols.size, b.shape[1], 'responses')}",
        fontsize=9,
    )
    return figure
