"""The notices about the fits and about the selected model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from mcreg.assessment.data_notices import about_unscored, naming
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.penalised import Paths
from mcreg.losses import LOSSES
from mcreg.notices import Notice
from mcreg.options import Grid, Model
from mcreg.selection.cross_validation import Search
from mcreg.selection.grid_search import PenaltySearch
from mcreg.uncertainty.signal import beats_empty_model

# A sample dominates the error if it has this share of it, and this many times its fair share.
# Normal errors of one response give such a sample in a few runs out of a hundred.
_DOMINANT_SHARE, _DOMINANT_MULTIPLE = 0.15, 10
_NO_NOISE = 1e-6  # A noise variance below this share of Y's is at the boundary of the model.


def about_paths(paths: Paths, model: Model, grid: Grid) -> Iterator[Notice]:
    fits, chosen, lambdas = paths.fits, paths.chosen, paths.lambdas
    yield from _about_variances(fits[0], model, grid, paths.scaling)
    if diverged := sum(fit.diverged for fit in fits):
        yield Notice("diverged", count=diverged)
    if failures := sum(not fit.converged for fit in fits) - diverged:
        yield Notice("unconverged", count=failures, total=len(fits))
    whole_grid = len(lambdas) * len({fit.setting for fit in fits})
    if LOSSES[model.loss].has_error_variance and len(fits) < whole_grid:
        yield Notice("no_minimum")
    if chosen.judgement:
        rivals = [fit for fit in fits if fit.setting.rank == chosen.setting.rank]
        judged = [f.lam for f in rivals if f.judgement and not np.isnan(f.judgement.criterion)]
        if len(lambdas) > 1 and chosen.lam == judged[-1]:
            yield Notice("criterion_at_edge")
        yield from _rank_edge(chosen.setting.rank, model, paths.scaling)


def about_search(
    search: Search, training: LabelledData, model: Model, grid: Grid
) -> Iterator[Notice]:
    winner, scaling = search.winner, search.scaling
    in_a_fold = scaling.y_varies & ~winner.always_vary
    yield from naming("responses_constant_in_a_fold", training.schema.responses, in_a_fold)
    yield from about_unscored(training.data.y, search.empty_predictions)
    if diverged := sum(curve.diverged for each in search.penalties for curve in each.curves):
        yield Notice("diverged", count=diverged)
    yield from _about_variances(winner.best.points[0].model, model, grid, scaling)
    points = [point for each in search.penalties for point in each.unconverged]
    if failures := sum(point.failures for point in points):
        yield Notice("unconverged", count=failures, points=len(points))
    if any(each.cut_short for each in search.penalties):
        yield Notice("look_ahead_cut_short")
    if not (signal := beats_empty_model(search, training.data)):
        yield Notice("no_signal")
    if signal or grid.lambda_is_set or grid.tau:  # The user's own grid may be the cause.
        yield from _edges(winner, grid)
    if signal:
        yield from _rank_edge(winner.best.curve.setting.rank, model, scaling)


def about_dominant_samples(shares: pd.DataFrame, training: LabelledData) -> Iterator[Notice]:
    weights, several = training.data.weights, len(training.schema.responses) > 1
    limits = np.maximum(_DOMINANT_MULTIPLE * weights / weights.sum(), _DOMINANT_SHARE)
    dominant = shares[shares["share"] > limits].sort_values("share", ascending=False)
    if not several:
        dominant = dominant.assign(response="")
    if facts := dominant.rename(columns={"id": "sample"}).to_dict("records"):
        yield Notice("dominant_samples", shares=[Notice("share_of_error", **row) for row in facts])


def _about_variances(fit: PathFit, model: Model, grid: Grid, scaling: Scaling) -> Iterator[Notice]:
    if not fit.variances or grid.tau or model.penalty != "none":
        return
    if scaling.responses.size == 1:
        yield Notice("one_response_variances")
    elif fit.variances["sigma2_sq"] < _NO_NOISE * scaling.y_pooled_sd**2:
        yield Notice("no_noise_variance")


def _edges(winner: PenaltySearch, grid: Grid) -> Iterator[Notice]:
    curve, lambdas, points = winner.best.curve, winner.lambdas, winner.best.points
    several = len(points) > 1
    if winner.at_smallest_lambda and curve.ended:
        yield Notice("no_minimum", falling=True)
    elif winner.at_smallest_lambda and min(winner.best.lambdas) == lambdas[-1]:
        yield Notice("smallest_lambda", by_response=several, own_grid=bool(grid.lambda_is_set))
    # A larger λ cannot improve on a model that is already empty.
    largest = [point.model for point in points if point.model.lam == lambdas[0]]
    if len(lambdas) > 1 and grid.lambda_ and any(fit.b.size()[0] for fit in largest):
        yield Notice("largest_lambda", by_response=several)
    first, last = winner.curves[0].setting, winner.curves[-1].setting
    if first.tau != curve.setting.tau == last.tau and grid.tau:
        yield Notice("smallest_tau")
    if last.tau != curve.setting.tau == first.tau != np.inf:
        yield Notice("largest_tau")
    if first.error_variance != curve.setting.error_variance == last.error_variance:
        yield Notice("largest_error_variance")


def _rank_edge(rank: int | None, model: Model, scaling: Scaling) -> Iterator[Notice]:
    most = min(scaling.predictors.size, scaling.responses.size)
    if isinstance(model.rank, tuple) and model.rank[0] < model.rank[-1] == rank != most:
        yield Notice("largest_rank")
