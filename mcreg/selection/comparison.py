"""Nested cross-validation: each method is tuned without the samples that it is tested on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.regression_calibration import calibrated
from mcreg.data.scaling import Scaling
from mcreg.estimators.base import EmptyModel, Estimator, FittedModel, Warnings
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


def validate(data: Dataset, held: Dataset, methods: list[Method], workers: Workers) -> list[Floats]:
    """Each method's predictions for other samples, and then those of the empty model."""
    tasks = [(method,) for method in (*methods, EmptyModel())]
    return workers.all((data, held), _validate, tasks)


def _validate(shared: tuple[Dataset, Dataset], method: Estimator) -> Floats:
    return _fitted(method, shared[0].weighted()).predict(shared[1])


def _fitted(method: Estimator, data: Dataset) -> FittedModel:
    calibration, data = calibrated(data)
    model = method.fit(data)
    return replace(model, steps=(calibration, *model.steps)) if calibration else model


def _test(data: Dataset, rows: Ints, method: Estimator) -> tuple[Floats, dict[str, Any], Warnings]:
    """Fit without the rows, and predict them. A response that training never saw is left NaN."""
    model = _fitted(method, train := data.without(rows).weighted())
    predicted = np.where(np.isnan(train.y).all(axis=0), np.nan, model.predict(data.take(rows)))
    choice = model.parameters | {"nonzero": model.b.size()[0]}
    return predicted, choice, model.warnings
