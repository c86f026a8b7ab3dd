"""The regularisation path: the coefficients along λ."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from mcreg.arrays import Floats
from mcreg.errors import InputError
from mcreg.penalties import penalty_type
from mcreg.report.plots.drawing import COLOURS, GREY, lambda_axis, largest, panels
from mcreg.report.plots.labels import shortened
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.subject import Subject
from mcreg.results.lookup import matching_rows

_LINES = 400
_NAMED = len(COLOURS)  # Each named line has a colour of its own.


def paths(subject: Subject) -> Plot:
    """Draw each coefficient, or each predictor's norm under a penalty on rows or on the rank."""
    record, schema = subject.record, subject.record.schema
    path, chosen = subject.path.query("converged"), subject.point_if_any
    if members := chosen and chosen.get("members"):
        chosen = max(members, key=lambda each: each["weight"])
    point = chosen or matching_rows(record.path, subject.choice).iloc[0].to_dict()
    for key in path[record.axes].drop(columns="lambda").dropna(axis=1):
        path = path[path[key] == point[key]]
    if len(path) < 2 or not path["nonzero"].any():
        raise InputError("A path needs more than one value of lambda, and some coefficients.")
    q, penalty = len(subject.columns), penalty_type(point["penalty"])
    by_entry = q == 1 or not (penalty.by_row_norm or penalty.rotation_invariant)

    def units(b: Floats) -> Floats:
        return b.ravel() if by_entry else np.linalg.norm(b, axis=1)

    last = np.abs(units(subject.scaled(record.fits[path["nonzero"][::-1].idxmax()])))
    there = np.abs(units(subject.scaled(record.fit_at(chosen)))) if chosen else last
    drawn = largest(there + 1e-9 * last, _LINES)
    if not drawn.size:
        raise InputError("These responses have no nonzero coefficient on the path.")
    values = np.array([units(subject.scaled(record.fits[row]))[drawn] for row in path.index]).T
    lambdas = path["lambda"].to_numpy()

    figure, (axes,) = panels(1, 1, 7, 4.2)
    lines = np.stack(np.broadcast_arrays(lambdas, values[_NAMED:]), axis=2)
    axes.add_collection(LineCollection(list(lines), colors=GREY, lw=0.4, alpha=0.45))
    for colour, line in zip(COLOURS, values, strict=False):
        axes.plot(lambdas, line, color=colour, lw=1.4)
    if chosen and chosen["lambda"]:
        label = "the blend's member with the largest weight" if members else "the model"
        axes.axvline(chosen["lambda"], color="black", ls="--", lw=0.8, label=label)
        axes.legend(loc="upper left")
    lambda_axis(axes, lambdas)
    axes.margins(x=0)
    rows, cols = np.divmod(drawn[:_NAMED], q if by_entry else 1)
    names = shortened([schema.predictors[j] for j in rows], 22)
    if by_entry and q > 1:
        responses = shortened([subject.response_names[k] for k in cols], 22)
        names = list(map("{} → {}".format, names, responses))
    _label_ends(axes, values[:_NAMED, -1], names)
    total, what = int(np.count_nonzero(last + there)), "coefficients" if by_entry else "predictors"
    shown = f"; the largest {drawn.size} {what}" * (drawn.size < total)
    figure.title = subject.describe(point, "lambda") + shown + subject.subsets(responses=q)
    figure.caption = f"The {what} that are largest in the model are coloured and named."
    if not chosen:
        figure.caption = f"The {what} that end largest are coloured and named."
    axes.set_ylabel(("Coefficient" if by_entry else "Norm over the responses") + subject.unit)
    return figure


def _label_ends(axes: Axes, ends: Floats, names: list[str]) -> None:
    """Write the names beside the ends of the lines, and move them apart where they overlap."""
    low, high = axes.get_ylim()
    order, gaps = np.argsort(ends), 0.048 * np.arange(ends.size)
    wanted = (ends[order] - low) / (high - low)
    heights = np.minimum(np.maximum.accumulate(wanted - gaps), 0.97 - gaps[-1]) + gaps
    for place, height in zip(order, heights, strict=True):
        colour = COLOURS[place]
        tie = {"arrowstyle": "-", "color": colour, "lw": 0.7, "relpos": (0, 0.5)}
        axes.annotate(
            names[place], (1, ends[place]), (1.05, height), ("axes fraction", "data"),
            "axes fraction", arrowprops=tie, va="center", fontsize=8, color=colour,
        )  # fmt: skip
