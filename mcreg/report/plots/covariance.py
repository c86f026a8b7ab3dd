"""The correlations of the residuals, beside those that the model implies."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from mcreg.arrays import Floats
from mcreg.errors import InputError
from mcreg.report.plots.drawing import COLOURS, DIVERGING, GREY, clustered_order, largest, panels
from mcreg.report.plots.labels import shortened
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.scatter import dots
from mcreg.report.plots.subject import Subject
from mcreg.report.text import equation
from mcreg.uncertainty.residuals import implied_by, pairwise

_RESPONSES, _LABELLED = 200, 30


def covariance(subject: Subject) -> Plot:
    """Compare the residuals' covariance with the model's, which is proportional to I + B'ΦB/τ.

    At τ = ∞ that matrix is the identity, and a blend has no single τ. The residuals are then
    compared with the responses, to show how much of their correlation the predictors explain.
    """
    seen, predicted = (table.iloc[:, subject.columns] for table in subject.predictions()[:2])
    c = subject.scaled(subject.fit) * np.sqrt(np.c_[subject.record.schema.phi])
    shown = largest((np.linalg.norm(c, axis=0) + 1e-300) * (seen.std() > 0).to_numpy(), _RESPONSES)
    if shown.size < 2:
        raise InputError("Correlations need at least two responses that vary.")
    found, tau = pairwise((seen - predicted).iloc[:, shown]), subject.point["tau"] or np.inf
    other, above = implied_by(c[:, shown], tau), np.triu_indices(shown.size, 1)
    if other[above].any():
        label = f"Implied by the model at {equation('tau', tau)}"
        caption = (
            "They are shown beside the correlations that the covariance model implies, on the "
            "same scale. Different patterns speak against that model. Similar patterns "
            "do not prove it, because effects that the fit has missed leave the same pattern."
        )
    else:
        other, label = pairwise(seen.iloc[:, shown]), "Responses"
        caption = (
            "They are shown beside the correlations of the responses themselves. Where a strong "
            "correlation remains, measuring one response helps to predict the other."
        )

    order = clustered_order(np.nan_to_num(found))
    names = shortened(seen.columns[shown][order], 18) if shown.size <= _LABELLED else []
    residuals = "Out-of-fold residuals" if subject.record.validated else "Residuals"
    residuals = "Validation residuals" if subject.cohort else residuals
    figure, (left, right, pairs) = panels(3, 3, 3.7, 3.2 + 0.05 * max(map(len, names), default=0))
    _correlation_map(left, found[np.ix_(order, order)], names, residuals)
    _correlation_map(right, other[np.ix_(order, order)], names, label)
    right.set_yticks([])
    look = dots(above[0].size)
    pairs.scatter(other[above], found[above], color=COLOURS[0], rasterized=look["s"] < 8, **look)
    pairs.axline((0, 0), slope=1, color=GREY, lw=0.8, zorder=0)
    pairs.set(xlabel=label, ylabel=residuals, title="Correlation of each pair")
    figure.title = subject.describe(subject.point) + subject.subsets(
        shown.size, None if subject.cohort else len(seen)
    )
    figure.caption = caption
    return figure


def _correlation_map(axes: Axes, matrix: Floats, names: list[str], title: str) -> None:
    colours = colormaps[DIVERGING].with_extremes(bad=GREY)
    matrix = np.where(np.eye(len(matrix)), 0, matrix)  # The diagonal would only draw the eye.
    image = axes.imshow(matrix, colours, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    axes.figure.colorbar(image, shrink=0.6)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=6)
    axes.set_yticks(range(len(names)), names, fontsize=6)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(title)
