"""Nested cross-validation: each method is tuned without the samples that it is tested on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.regression_calibration import calibrated
from mcreg.data.scaling import Scaling
from mcreg.estimators.base import EmptyModel, Estimator, Warnings
from mcreg.parallel.workers import Workers
from mcreg.selection.folds import Folds
from mcreg.selection.methods import Method
from mcreg.selection.scoring import Score, fold_score


@dataclass(frozen=True)
class Performance:
    """How one method did on the test samples."""

    name: str
    predictions: Floats  # repeats × n × q
    score: Score
    choices: list[dict[str, Any]]  # the parameters and the size of its model in each fold
    warnings: list[Warnings]


def compare(
    data: Dataset, folds: Folds, methods: list[Method], overall: Scaling, workers: Workers
) -> list[Performance]:
    """The methods in their order, and then the model with no predictors."""
    methods, tests = [*methods, Method("empty", EmptyModel())], folds.held_out
    results = workers.all(data, _test, [(rows, method) for rows in tests for method in methods])
    performances = []
    for place, method in enumerate(methods):
        predicted, choices, warnings = zip(*results[place :: len(methods)], strict=True)
        predictions = folds.gathered(predicted, data.shape[2])
        score = fold_score(data, predictions, folds, overall)
        performances.append(Performance(method.name, predictions, score, [*choices], [*warnings]))
    return performances


def _test(data: Dataset, rows: Ints, method: Estimator) -> tuple[Floats, dict[str, Any], Warnings]:
    """Fit without the rows, and predict them. A response that training never saw is left NaN."""
    train = data.without(rows).weighted()
    calibration, train = calibrated(train)
    model = method.fit(train)
    model = replace(model, steps=(calibration, *model.steps)) if calibration else model
    predicted = np.where(np.isnan(train.y).all(axis=0), np.nan, model.predict(data.take(rows)))
    choice = model.parameters | {"nonzero": model.b.size()[0]}
    return predicted, choice, model.warnings
