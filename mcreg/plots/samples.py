"""Plots of the samples: their scores, their predictions, and how their errors go together."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcreg.arrays import Floats
from mcreg.errors import InputError
from mcreg.io.sample_sheet import in_order
from mcreg.model.coefficients import Factored
from mcreg.model.factors import factorise
from mcreg.plots.drawing import (
    COLOURS,
    DIVERGING,
    GREY,
    MARKERS,
    Subject,
    brief,
    largest,
    legend,
    panels,
    short,
    similar_together,
    some_of,
)

_LEVELS = 20  # more categories than this cannot be told apart
_FEW_NUMBERS = 8  # up to this many distinct numbers are taken as categories
_PANELS, _RESPONSES, _LABELLED = 9, 200, 30


def scores(subject: Subject) -> Figure:
    b = subject.fit.b
    if not isinstance(b, Factored) or not b.rank:
        raise InputError(
            "Scores need a model of low rank above 0: use --penalty nuclear or --rank."
        )
    factors = factorise(b, subject.result.schema)
    shares = factors.strengths**2 / np.square(factors.strengths).sum()
    titles = [f"Component {k + 1} ({share:.0%} of ‖B‖²)" for k, share in enumerate(shares)]
    x, y = factors.scores[:, 0], np.arange(1, len(factors.scores) + 1)
    figure, (axes,) = panels(1, 1, 5.8 if subject.color else 5, 4.2)
    _scatter(subject, [axes], [(x, factors.scores[:, 1] if b.rank > 1 else y)])
    axes.set(xlabel=titles[0], ylabel=titles[1] if b.rank > 1 else "Sample")
    axes.set_title(f"Scores of a model of rank {b.rank}")
    return figure


def observed(subject: Subject) -> Figure:
    """With many responses, the panels go evenly from the best predicted to the worst."""
    seen, predicted = _predictions(subject)
    r2 = 1 - np.square(seen - predicted).mean() / seen.var(ddof=0)
    if "cv_responses" in subject.result.tables:
        r2[:] = subject.result.tables["cv_responses"]["r2"].to_numpy()
    ranked = r2[np.isfinite(r2)].sort_values(ascending=False, kind="stable").index
    names = ranked[np.unique(np.linspace(0, len(ranked) - 1, _PANELS).round().astype(int))]
    size = 2.5 if len(names) > 1 else 4
    figure, all_axes = panels(
        len(names), 2 if len(names) == 4 else 3, size + 0.3 * bool(subject.color), size
    )
    _scatter(subject, all_axes, [(predicted[name], seen[name]) for name in names])
    for axes, name in zip(all_axes, names, strict=True):
        centre = seen[name].mean()
        axes.axline((centre, centre), slope=1, color=GREY, lw=0.8, zorder=0)
        axes.set_title(f"{short(name, 22)}, R² = {r2[name]:.2f}")
    figure.supxlabel(
        "Predicted out of fold" if "cv" in subject.result.tables else "Fitted", fontsize=9
    )
    figure.supylabel("Observed", fontsize=9)
    if len(names) < seen.shape[1]:
        figure.suptitle(f"{some_of(len(names), seen.shape[1], 'responses')}, from best to worst")
    return figure


def covariance(subject: Subject) -> Figure:
    """The model says that the residuals have a covariance proportional to I + B'ΦB/τ.

    The τ that predicts best is seldom the one that describes the residuals, so both are shown.
    """
    (seen, predicted), schema, tau = (
        _predictions(subject),
        subject.result.schema,
        subject.choose()["tau"],
    )
    c = subject.scaled(subject.fit) * np.sqrt(np.c_[schema.phi])
    shown = largest((np.linalg.norm(c, axis=0) + 1e-300) * (seen.std() > 0).to_numpy(), _RESPONSES)
    if shown.size < 2:
        raise InputError("Correlations need at least two responses that vary.")
    found = (seen - predicted).iloc[:, shown].corr().to_numpy()
    shared = c[:, shown].T @ c[:, shown]
    candidates = [np.inf, *(shared.max() or 1) * np.geomspace(100, 1e-3, 51)]
    closest = min(candidates, key=lambda t: np.nansum((_implied(shared, t) - found) ** 2))
    implied = _implied(shared, closest)
    order, above = similar_together(np.nan_to_num(found)), np.triu_indices(shown.size, 1)

    figure, (*maps, pairs) = panels(3, 3, 3.5, 4 if shown.size <= _LABELLED else 3.3)
    whose = "Out-of-fold residuals" if "cv" in subject.result.tables else "Residuals"
    titles = whose, f"Implied by B, at the closest τ ({brief(closest)})"
    names = (
        [short(schema.responses[k], 18) for k in shown[order]] if shown.size <= _LABELLED else []
    )
    for axes, matrix, title in zip(maps, (found, implied), titles, strict=True):
        image = axes.imshow(
            matrix[np.ix_(order, order)], DIVERGING, vmin=-1, vmax=1, interpolation="nearest"
        )
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=6)
        axes.set_yticks(
            range(len(names)), names if axes is maps[0] else [""] * len(names), fontsize=6
        )
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_title(title)
    figure.colorbar(image, ax=maps, label="Correlation", shrink=0.6)
    pairs.axline((0, 0), slope=1, color=GREY, lw=0.8)
    dots = _dots(above[0].size)
    dots["rasterized"] = dots["s"] < 8
    handles = [
        pairs.scatter(matrix[above], found[above], color=colour, **dots)
        for matrix, colour in ((_implied(shared, tau), GREY), (implied, COLOURS[0]))
    ]
    legend(
        pairs,
        handles,
        [f"model's τ ({brief(tau)})", "closest τ"],
        loc="lower right",
        markerscale=(26 / dots["s"]) ** 0.5,
    )
    pairs.set(xlim=(-1, 1), ylim=(-1, 1), xlabel="Implied", ylabel=whose, aspect=1)
    pairs.set_title(f"Each pair of {some_of(shown.size, seen.shape[1], 'responses')}")
    return figure


def _implied(shared: Floats, tau: float) -> Floats:
    covariance = np.eye(len(shared)) + shared / tau
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def _predictions(subject: Subject) -> tuple[pd.DataFrame, pd.DataFrame]:
    result, point = subject.result, subject.choose()
    if not result.selected or any(result.selected[key] != point[key] for key in result.axes):
        raise InputError(
            "Predictions are kept for the selected model alone. To plot another, run again so "
            "that it is selected, as with --select or with one --lambda and --tau."
        )
    return result.tables["plot_observed"], result.tables["plot_predicted"]


def _dots(number: int) -> dict[str, Any]:
    return {
        "s": float(np.clip(2500 / number, 3, 26)),
        "alpha": 0.85 if number < 400 else 0.45,
        "lw": 0,
    }


def _scatter(subject: Subject, all_axes: list[Axes], points: list[tuple[Any, Any]]) -> None:
    """The samples in each panel, coloured by the column of the sheet that was asked for."""
    figure, dots = all_axes[0].figure, _dots(len(points[0][0]))
    column = subject.result.tables["plot_samples"][subject.color] if subject.color else None
    numbers = None if column is None else pd.to_numeric(column, errors="coerce")
    groups: dict[str, tuple[Any, dict[str, Any]]] = {"": (slice(None), {"color": COLOURS[0]})}
    graded = False
    if column is not None and numbers is not None:
        graded = numbers.isna().equals(column == "") and numbers.nunique() > _FEW_NUMBERS
        known = numbers.notna().to_numpy()
        groups = (
            {"": (known, {"c": numbers[known], "cmap": "viridis"})}
            if graded
            else _categories(column)
        )
        if (rest := ~np.any([which for which, _ in groups.values()], axis=0)).any():
            groups["(other or none)"] = rest, {"color": GREY, "marker": "."}
    for axes, (x, y) in zip(all_axes, points, strict=True):
        x, y = np.asarray(x), np.asarray(y)
        handles = [
            axes.scatter(x[which], y[which], **dots, **look) for which, look in groups.values()
        ]
    title = short(subject.color or "")
    if graded:
        figure.colorbar(handles[0], ax=all_axes, label=title, shrink=0.7)
    elif column is not None:
        scale = (26 / dots["s"]) ** 0.5
        legend(
            figure,
            handles,
            list(map(short, groups)),
            loc="outside right center",
            title=title,
            markerscale=scale,
        )


def _categories(column: pd.Series) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Colours and markers cycle at different rates, so each of the commonest has its own pair."""
    common = column[column != ""].value_counts(sort=False).nlargest(_LEVELS).index
    return {
        level: (
            (column == level).to_numpy(),
            {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)]},
        )
        for k, level in enumerate(in_order(list(common)))
    }
