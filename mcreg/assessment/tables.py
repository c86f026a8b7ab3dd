"""The tables of a result, made from what the estimators found."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.data.schema import LabelledData, Schema
from mcreg.estimators.base import FittedModel
from mcreg.estimators.components import Components
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.setting import Setting
from mcreg.results.record import Point
from mcreg.selection.cross_validation import Search
from mcreg.selection.curves import Selected
from mcreg.selection.grid_search import Validated
from mcreg.selection.scoring import Score, response_weights, squared_errors
from mcreg.uncertainty.accuracy import accuracy, gains, measures
from mcreg.uncertainty.calibration import Calibration
from mcreg.uncertainty.conditional import ResidualModel

Tables = dict[str, pd.DataFrame]

GRID_COLUMNS = list(Setting.COLUMNS)


def path_table(fits: list[PathFit]) -> pd.DataFrame:
    return pd.DataFrame([fit.row() for fit in fits]).astype({"rank": "Int64"})


def point(model: FittedModel, score: Score | None = None) -> Point:
    """Describe one model in the form of selected.json."""
    found = dict.fromkeys([*GRID_COLUMNS, "error", "se"]) | {"nonzero": model.b.size()[0]}
    found |= model.parameters | (model.variances if isinstance(model, PathFit) else {})
    return found | ({"error": score.error, "se": score.se} if score else {})


def selected_point(selected: Selected, schema: Schema) -> Point:
    found = point(selected.model(len(schema.predictors)), selected.score)
    if len(selected.points) > 1:
        found["lambdas"] = dict(zip(schema.responses, selected.lambdas, strict=True))
    return found


def validated_point(validated: Validated, schema: Schema) -> Point:
    if validated.selected:
        return selected_point(validated.selected, schema)
    members = [validated_point(each, schema) | {"weight": w} for w, each in validated.members]
    return point(validated.model, validated.score) | {"method": "blend", "members": members}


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
    if (chosen := search.selected.selected) and len(chosen.points) > 1:
        by_response.insert(4, "lambda", chosen.lambdas)
    samples = pd.Index(training.samples, name="id")
    repeats = ["fold", *(f"fold_{number}" for number in range(2, search.folds.repeats + 1))]
    return {
        "cv": by_point,
        "cv_folds": by_fold.reset_index(drop=True),
        "cv_responses": by_response,
        "cv_predictions": pd.DataFrame(predictions[0], samples, responses),
        "folds": pd.DataFrame(names[search.folds.assignment.T], samples, repeats),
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
    data, repeats = training.data, search.selected.predictions
    squares = sum(squared_errors(data.y, each, data.weights) for each in repeats)
    squares = squares * response_weights(search.scaling)
    worst = np.array(training.schema.responses, object)[squares.argmax(axis=1)]
    shares = squares.sum(axis=1) / (squares.sum() or 1)
    return pd.DataFrame({"id": training.samples, "share": shares, "response": worst})


def r2_given(calibration: Calibration) -> Floats:
    """Return each response's R² when the sample's other responses are known."""
    predicted = ResidualModel(calibration).given_the_others()
    return measures(calibration.observed, predicted[None], calibration.weights)["r2"]


def transform_table(searches: dict[str, Search], selected: Search) -> pd.DataFrame:
    rows = [
        (name, each.least_error, each.winner.best.score.se, each is selected)
        for name, each in searches.items()
    ]
    return pd.DataFrame(rows, columns=["transform", "error", "se", "selected"])
