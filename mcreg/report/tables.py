"""The tables of a result, made from what the estimators found."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints
from mcreg.data.schema import LabelledData, Schema
from mcreg.estimators.base import FittedModel
from mcreg.estimators.components import Components
from mcreg.results.record import Point
from mcreg.selection.scoring import Score, response_weights, squared_errors
from mcreg.uncertainty.accuracy import gains, measures
from mcreg.uncertainty.calibration import Calibration
from mcreg.uncertainty.conditional import ResidualModel

if TYPE_CHECKING:  # Importing this would load the solver, which reading a result does not need.
    from mcreg.selection.cross_validation import Search

Tables = dict[str, pd.DataFrame]

GRID_COLUMNS = ["penalty", "tau", "lambda", "rank"]  # Every table of fits starts with these.
_VARIANCES = ("sigma1_sq", "sigma2_sq")


def path_table(fits: list[FittedModel]) -> pd.DataFrame:
    def row(fit: FittedModel) -> dict[str, Any]:
        size = dict(zip(("nonzero", "predictors"), fit.b.size(), strict=True))
        return (
            {key: fit.parameters[key] for key in GRID_COLUMNS} | size | fit.extras | fit.parameters
        )

    return pd.DataFrame(map(row, fits)).astype({"rank": "Int64"})


def point(model: FittedModel, schema: Schema, score: Score | None = None) -> Point:
    """Describe one model in the form of selected.json."""
    found = dict.fromkeys([*GRID_COLUMNS, "error", "se"]) | {"nonzero": model.b.size()[0]}
    found |= model.parameters | {
        key: model.extras[key] for key in _VARIANCES if key in model.extras
    }
    if score:
        found |= {"error": score.error, "se": score.se}
    if "lambdas" in model.extras:
        found["lambdas"] = dict(zip(schema.responses, model.extras["lambdas"], strict=True))
    return found


def cv_tables(
    path: pd.DataFrame,
    search: Search,
    training: LabelledData,
    labels: list[str],
    calibration: Calibration,
) -> Tables:
    """Make the tables of `cv`. `labels` holds the names of the folds."""
    points = [point for each in search.penalties for point in each.points]
    scores = search.winner.best.curve.scorer.scores(np.array([each.squares for each in points]))
    grid, last = path[GRID_COLUMNS], path.filter(["error_variance"])
    by_point = grid.assign(
        error=[score.error for score in scores],
        se=[score.se for score in scores],
        nonzero=path["nonzero"],
        converged=[not each.failures for each in points],
        **last,
    )
    errors, names = np.array([score.by_fold for score in scores]), np.array(labels, object)
    row, repeat, fold = np.indices(errors.shape).reshape(3, -1)
    by_fold = grid.iloc[row].assign(
        fold=names[fold],
        error=errors.ravel(),
        repeat=repeat + 1,
        **{name: column.to_numpy()[row] for name, column in last.items()},
    )
    data, responses = training.data, training.schema.responses
    predictions = search.selected.predictions
    by_response = accuracy(responses, data.y, predictions, data.weights, data.groups).assign(
        r2_given=r2_given(calibration),
        **gains(data.y, predictions, search.empty_predictions, data.weights, data.groups),
    )
    if lambdas := search.selected.model.extras.get("lambdas"):
        by_response.insert(4, "lambda", lambdas)
    samples = pd.Index(training.samples, name="id")
    repeats = ["fold", *(f"fold_{number}" for number in range(2, len(search.folds) + 1))]
    return {
        "cv": by_point,
        "cv_folds": by_fold.reset_index(drop=True),
        "cv_responses": by_response,
        "cv_predictions": pd.DataFrame(search.selected.predictions[0], samples, responses),
        "folds": pd.DataFrame(names[search.folds.T], samples, repeats),
    }


def component_tables(components: Components, training: LabelledData) -> Tables:
    rows = {
        "scores": pd.Index(training.samples, name="id"),
        "x_loadings": pd.Index(training.schema.predictors, name="predictor"),
        "y_loadings": pd.Index(training.schema.responses, name="response"),
    }
    columns = [f"component{number + 1}" for number in range(components.scores.shape[1])]
    return {name: pd.DataFrame(getattr(components, name), rows[name], columns) for name in rows}


def sample_shares(search: Search, training: LabelledData) -> pd.DataFrame:
    """Find each sample's share of the out-of-fold error, and the response that adds most to it."""
    data = training.data
    squares = sum(
        squared_errors(data.y, each, data.weights) for each in search.selected.predictions
    )
    squares = squares * response_weights(search.scaling)
    worst = np.array(training.schema.responses, object)[squares.argmax(axis=1)]
    shares = squares.sum(axis=1) / (squares.sum() or 1)
    return pd.DataFrame({"id": training.samples, "share": shares, "response": worst})


def r2_given(calibration: Calibration) -> Floats:
    """Return each response's R² when the sample's other responses are known."""
    predicted = ResidualModel(calibration).given_the_others()
    return measures(calibration.observed, predicted[None], calibration.weights)["r2"]


def accuracy(
    responses: list[str],
    y: Floats,
    predictions: Floats,
    weights: Floats,
    groups: Ints | None = None,
) -> pd.DataFrame:
    return pd.DataFrame({"response": responses} | measures(y, predictions, weights, groups))
