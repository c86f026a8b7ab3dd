"""The tables of a result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.model.data import Moments

if TYPE_CHECKING:  # importing these would load the solver, which reading a result does not need
    from mcreg.io.inputs import Study
    from mcreg.model.path import Fit
    from mcreg.selection.cross_validation import Validation
    from mcreg.selection.curves import Score


def _grid(penalty: str, fits: list[Fit]) -> pd.DataFrame:
    grid = {"tau": [fit.tau for fit in fits], "lambda": [fit.lam for fit in fits]}
    return pd.DataFrame({"penalty": penalty, **grid, "rank": pd.array([None] * len(fits), "Int64")})


def path_table(penalty: str, fits: list[Fit]) -> pd.DataFrame:
    table = _grid(penalty, fits)
    table[["nonzero", "predictors"]] = [fit.coefficients.b.size() for fit in fits]
    measures = ("objective", "kkt", "converged", "iterations")
    return table.assign(**{name: [getattr(fit, name) for fit in fits] for name in measures})


def point(penalty: str, fit: Fit, score: Score | None) -> dict[str, Any]:
    """One grid point, as `selected.json` gives it."""
    place = {"penalty": penalty, "tau": fit.tau, "lambda": fit.lam, "rank": None}
    errors = {"error": score and score.error, "se": score and score.se}
    return place | errors | {"nonzero": fit.coefficients.b.size()[0]}


def cv_tables(
    path: pd.DataFrame,
    validation: Validation,
    study: Study,
    folds: list[list[str]],
    labels: list[str],
) -> dict[str, pd.DataFrame]:
    """`folds` gives each sample's fold in each repeat, and `labels` all the folds in order."""
    trials, grid = validation.trials, path.iloc[:, :4]
    by_point = grid.assign(
        error=[trial.score.error for trial in trials],
        se=[trial.score.se for trial in trials],
        nonzero=path["nonzero"],
        converged=[not trial.failures for trial in trials],
    )
    errors = np.array([trial.score.by_fold for trial in trials])
    row, repeat, fold = np.indices(errors.shape).reshape(3, -1)
    by_fold = grid.iloc[row].reset_index(drop=True)
    by_fold = by_fold.assign(fold=np.array(labels)[fold], error=errors.ravel())
    by_fold["repeat"] = repeat + 1
    samples, responses = pd.Index(study.samples, name="id"), study.schema.responses
    names = ["fold", *(f"fold_{number}" for number in range(2, len(folds) + 1))]
    return {
        "cv": by_point,
        "cv_folds": by_fold,
        "cv_responses": accuracy(
            responses, study.data.y, validation.predictions, study.data.weights
        ),
        "cv_predictions": pd.DataFrame(validation.predictions[0], samples, responses),
        "folds": pd.DataFrame(dict(zip(names, folds, strict=True)), samples),
    }


def accuracy(responses: list[str], y: Floats, predictions: Floats, weights: Floats) -> pd.DataFrame:
    """Each response's error over one or more sets of predictions."""
    squares = np.square(predictions - y)
    scored = weights @ (~np.isnan(squares)).sum(axis=0)
    mse = weights @ np.nansum(squares, axis=0) / np.where(scored > 0, scored, np.nan)
    spread = Moments.of(y, weights)
    r2 = 1 - mse / np.where(spread.varies, spread.sd**2, np.nan)
    return pd.DataFrame(
        {"response": responses, "n": (~np.isnan(y)).sum(axis=0), "mse": mse, "r2": r2}
    )
