"""What the data must allow for a model to be fitted."""

import numpy as np

from mcreg.data.condensing import is_tall
from mcreg.data.dataset import Dataset
from mcreg.data.moments import COLLINEAR
from mcreg.errors import InputError, NothingToFit, count
from mcreg.estimators.problem import OWN_COPY, Problem
from mcreg.losses import LOSSES
from mcreg.options import Model
from mcreg.penalties import members, penalty_type
from mcreg.resources import require_memory

_DENSE_COPIES = 4  # the standardised X, and the input, output and workspace of its SVD


def require_room(data: Dataset, model: Model, folds: int) -> None:
    """Refuse a job that needs more memory than there is.

    It needs the data and their copies, what each fold keeps, and a few matrices of the size of B.
    A compact X is not copied, unless the model works on all of X at once.
    """
    (n, p, q), compact = data.shape, data.x.is_compact
    rows = n if np.isnan(data.y).any() else min(n, p + q)
    rotated = any(penalty_type(name).rotation_invariant for name in members(model.penalty))
    own = min(rows * p, OWN_COPY) + 3 * rows * q + rotated * p * min(n, p) + model.adaptive * p * q
    size = 8.0 * (2.5 * n * q + (folds + 1) * own + 6 * p * q)
    size += data.x.nbytes * (1 if compact else 2.5)
    if compact and (option := _needing_dense_x(model)):
        if data.x.missing_cells or not is_tall(data, max(folds, 1)):  # X cannot be condensed.
            size += 8.0 * n * (_DENSE_COPIES * p + rotated * (folds + 1) * min(n, p))
        remedy = "Use a sparse penalty, such as lasso or group, with --loss mc."
        require_memory(size, f"{option} works on a dense X, and", remedy)
    remedy = "Use fewer " + ("folds, repeats or " if folds > 5 else "") + "variables."
    require_memory(size, "This job", remedy)


def _needing_dense_x(model: Model) -> str | None:
    """The option, if any, under which the solver has no working set of predictors."""
    for name in members(model.penalty):
        if not penalty_type(name).selects:
            return f"--penalty {name}"
    return f"--loss {model.loss}" if LOSSES[model.loss].max_predictors else None


def require_fittable(problem: Problem) -> None:
    scaling, model = problem.scaling, problem.model
    for varies, kind in ((scaling.y_varies, "response"), (scaling.x_varies, "predictor")):
        if not varies.any():
            raise NothingToFit(f"Every {kind} is constant, or fully explained by covariates.")
    free = np.count_nonzero(problem.penalty_factors[scaling.fixed_rows :] == 0)
    if free == len(problem.penalty_factors) - scaling.fixed_rows:
        raise InputError("Every penalty_factor is 0. For no penalty, give --penalty none.")
    if free >= problem.residual_df:
        raise InputError(
            f"The {free:,} predictors with a penalty_factor of 0 would fit the samples "
            "exactly. Give some of them a factor above 0."
        )
    if model.max_predictors and model.max_predictors <= free:
        raise InputError(
            f"--max-predictors must be above {free:,}, the number with a penalty_factor of 0."
        )
    if isinstance(model.rank, tuple) and model.rank[-1] > problem.largest_rank:
        sizes = count(scaling.predictors.size, "predictor"), count(problem.responses, "response")
        raise InputError(
            f"--rank can be at most {problem.largest_rank}, with {sizes[0]} and {sizes[1]} that "
            "vary."
        )
    if not problem.loss.takes_missing and scaling.fixed_rows:
        raise InputError(
            f"--loss {model.loss} needs every response of every sample, and Y has missing values. "
            "Use --loss mc, which takes them, or remove those samples."
        )
    if (most := problem.loss.max_predictors) and problem.x.variables > most:
        raise InputError(
            f"--loss {model.loss} takes at most {most:,} predictors, as it would be too slow on "
            "more. Use --loss mc."
        )
    if model.error_variance:
        _require_correctable(problem)


def _require_correctable(problem: Problem) -> None:
    errors = max(problem.model.error_variance or (0,)) * problem.phi
    if (errors > 2 * problem.x.squares).mean() > 0.5:
        raise InputError(
            "--error-variance is far more than the whole variance of most predictors. It is a "
            "variance in the units of X."
        )


def require_unique_fit(problem: Problem) -> None:
    """With no penalty, X must have full rank on the observed rows of every response."""
    free, observed = problem.scaling.fixed_rows, problem.observed
    x = problem.x.whole() / np.sqrt(problem.x.squares)[:, None].clip(1e-300)
    p = int(problem.scaling.x_varies.sum())
    for seen in [1] if observed is None else np.unique(observed, axis=0):
        rank = np.linalg.matrix_rank(x * seen, COLLINEAR)
        rank -= np.linalg.matrix_rank(x[:free] * seen, COLLINEAR) if free else 0
        if rank < p:
            raise InputError(
                f"With no penalty there is no unique fit: the {p:,} predictors span only "
                f"{rank:,} dimensions, as they are collinear or outnumber the samples that a "
                "fit trains on. Choose a --penalty, such as ridge, and a lambda above 0."
            )
