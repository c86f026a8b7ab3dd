"""The notices about the fits and about the selected model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.errors import PrivateNotice, count
from mcreg.estimators.base import FittedModel
from mcreg.losses import LOSSES
from mcreg.options import Grid, Model
from mcreg.report.data_notices import naming
from mcreg.selection.cross_validation import Search
from mcreg.selection.grid_search import PenaltySearch
from mcreg.uncertainty.signal import beats_empty_model

NO_SIGNAL = (
    "The model predicts no better than the empty model, once chance and the choice among many fits "
    "are allowed for. Do not interpret its coefficients."
)
_NO_MINIMUM = "CoCoLasso has no usable minimum below some lambda, so its path ends there."
# A sample dominates the error if it has this share of it, and this many times its fair share.
# Normal errors of one response give such a sample in a few runs out of a hundred.
_DOMINANT_SHARE, _DOMINANT_MULTIPLE = 0.15, 10
_NO_NOISE = 1e-6  # A noise variance below this share of Y's is at the boundary of the model.


def about_path(chosen: FittedModel, model: Model, grid: Grid) -> Iterator[str]:
    """Give the notices of `fit`. The extras of `chosen` hold the whole path."""
    fits, lambdas, scaling = (chosen.extras[key] for key in ("path", "grid", "scaling"))
    yield from _about_variances(fits[0], model, grid, scaling)
    if diverged := sum(fit.diverged for fit in fits):
        yield _diverged(diverged)
    if failures := sum(not fit.converged for fit in fits) - diverged:
        yield f"{failures:,} of {count(len(fits), 'fit')} did not converge. Raise --max-iter."
    settings = [tuple((fit.parameters | {"lambda": None}).values()) for fit in fits]
    if LOSSES[model.loss].has_error_variance and len(fits) < len(lambdas) * len(set(settings)):
        yield _NO_MINIMUM
    if "criterion" in chosen.extras:
        judged = [
            fit.parameters["lambda"]
            for fit in fits
            if fit.parameters["rank"] == chosen.parameters["rank"]
            and not np.isnan(fit.extras["criterion"])
        ]
        if len(lambdas) > 1 and chosen.parameters["lambda"] == judged[-1]:
            yield (
                "The criterion is least at the smallest lambda at which it could be computed. Try "
                "smaller values, or use mcreg cv if the model is already large."
            )
        yield from _rank_edge(chosen.parameters["rank"], model, scaling)


def about_search(search: Search, training: LabelledData, model: Model, grid: Grid) -> Iterator[str]:
    winner, scaling = search.winner, search.scaling
    yield from _about_folds(search, training)
    if diverged := sum(curve.diverged for each in search.penalties for curve in each.curves):
        yield _diverged(diverged)
    yield from _about_variances(winner.best.points[0].model, model, grid, scaling)
    points = [point for each in search.penalties for point in each.unconverged]
    if failures := sum(point.failures for point in points):
        yield (
            f"{count(failures, 'fit')} did not converge, which kept "
            f"{count(len(points), 'grid point')} from being selected. Raise --max-iter."
        )
    if any(each.cut_short for each in search.penalties):
        yield (
            "To save memory, the look-ahead along lambda was cut short, so a lower error at a much "
            "smaller lambda cannot be ruled out. Give --lambda-ratio to go further."
        )
    if not (signal := beats_empty_model(search, training.data)):
        yield NO_SIGNAL
    if signal or grid.lambda_is_set or grid.tau:  # The user's own grid may be the cause.
        yield from _edges(winner, grid)
    if signal:
        yield from _rank_edge(winner.best.curve.setting.rank, model, scaling)


def about_dominant_samples(shares: pd.DataFrame, training: LabelledData) -> Iterator[str]:
    weights = training.data.weights
    limits = np.maximum(_DOMINANT_MULTIPLE * weights / weights.sum(), _DOMINANT_SHARE)
    dominant = shares[shares["share"] > limits].sort_values("share", ascending=False)
    if dominant.empty:
        return
    where = ", most of all in '{}'" * (len(training.schema.responses) > 1)
    facts = [
        f"makes up {row.share:.0%} of the error{where.format(row.response)}."
        for row in dominant.itertuples()
    ]
    named = [
        f"Sample '{sample}' alone {fact}"
        for sample, fact in zip(dominant["id"], facts, strict=True)
    ]
    advice = f"Check {'its' if len(facts) == 1 else 'their'} values."
    yield PrivateNotice(
        " ".join([*named, advice]), " ".join([*(f"One sample {fact}" for fact in facts), advice])
    )


def _about_folds(search: Search, training: LabelledData) -> Iterator[str]:
    yield from naming(
        "responses_constant_in_a_fold",
        "Responses that are constant or missing in a training fold were predicted there without "
        "predictors: {}.",
        training.schema.responses, search.scaling.y_varies & ~search.winner.always_vary,
    )  # fmt: skip
    unscored = np.isnan(search.empty_predictions).any(axis=0) & ~np.isnan(training.data.y)
    if samples := int(unscored.any(axis=1).sum()):
        yield (
            f"The error leaves out {count(samples, 'sample')} with a level of a covariate that the "
            "other folds lack, since no model could have predicted that level."
        )


def _about_variances(fit: FittedModel, model: Model, grid: Grid, scaling: Scaling) -> Iterator[str]:
    if "sigma2_sq" not in fit.extras or grid.tau or model.penalty != "none":
        return
    if scaling.responses.size == 1:
        yield (
            "With one response the two variances cannot be told apart, so sigma2^2 is the whole "
            "residual variance."
        )
    elif fit.extras["sigma2_sq"] < _NO_NOISE * scaling.y_pooled_sd**2:
        yield "The likelihood is greatest as sigma2^2 goes to 0, so these data cannot estimate it."


def _diverged(paths: int) -> str:
    return (
        f"On {count(paths, 'path')} the coefficients diverged, as they can under SCAD or MCP "
        "at a small tau. Such a path ends at the diverged fit, which is never selected."
    )


def _edges(winner: PenaltySearch, grid: Grid) -> Iterator[str]:
    curve, lambdas = winner.best.curve, winner.lambdas
    chosen = [point.model.parameters["lambda"] for point in winner.best.points]
    whose = "The best lambda" + " of some responses" * (len(chosen) > 1)
    if winner.at_smallest_lambda and curve.ended:
        yield f"{_NO_MINIMUM} The error was still falling, so the error variance may be too large."
    elif winner.at_smallest_lambda and min(chosen) == lambdas[-1]:
        remedy = "Try smaller values" if grid.lambda_is_set else "These data need almost no penalty"
        yield f"{whose} is the smallest, at the edge of the grid. {remedy}."
    # A larger λ cannot improve on a model that is already empty.
    largest = [
        point for point in winner.best.points if point.model.parameters["lambda"] == lambdas[0]
    ]
    if len(lambdas) > 1 and grid.lambda_ and any(point.model.b.size()[0] for point in largest):
        yield f"{whose} is the largest, at the edge of the grid. Try larger values."
    first, last = winner.curves[0].setting, winner.curves[-1].setting
    if first.tau != curve.setting.tau == last.tau and grid.tau:
        yield "The best tau is the smallest, at the edge of the grid. Give --tau smaller values."
    if last.tau != curve.setting.tau == first.tau != np.inf:
        yield "The best tau is the largest, at the edge of the grid. Add inf to --tau."
    if first.error_variance != curve.setting.error_variance == last.error_variance:
        yield "The best error variance is the largest tried. Give --error-variance larger values."


def _rank_edge(rank: int | None, model: Model, scaling: Scaling) -> Iterator[str]:
    most = min(scaling.predictors.size, scaling.responses.size)
    if isinstance(model.rank, tuple) and model.rank[0] < model.rank[-1] == rank != most:
        yield "The best rank is the largest tried. List larger ranks, or give --rank auto."
