"""One fold: the problem of its training samples, and the held-out samples that score its fits."""

from functools import reduce

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.standardised_design import StandardisedDesign
from mcreg.estimators.base import EmptyModel, FittedModel
from mcreg.estimators.problem import Problem
from mcreg.losses.coco import corrected_root
from mcreg.selection.scoring import response_weights, scored_weights, squared_errors


class Holdout:
    def __init__(self, problem: Problem, test: Dataset, overall: Scaling) -> None:
        """`overall` is the scaling of all the data, in whose units every fold is scored."""
        self.problem, self.test, self._overall = problem, test, overall
        self._response_weights = response_weights(overall)
        self._unseen = np.flatnonzero(problem.scaling.y.observed == 0)
        self.empty = EmptyModel.of(problem.scaling)
        scored = scored_weights(test.y, self.predict(self.empty, test), test.weights)
        self.cells = self._in_parts(scored * overall.y.varies)
        variance = problem.model.known_error_variance
        self._correction = _ErrorCorrection(problem, test, variance) if variance else None

    def predict(self, model: FittedModel, test: Dataset) -> Floats:
        """A response that training never saw gets the mean of its known values, for an R² of 0."""
        predicted = model.predict(test)
        if self._unseen.size:
            predicted[:, self._unseen] = self._overall.y.mean[self._unseen]
        return predicted

    def squares(self, model: FittedModel) -> Floats:
        """The model's sum of squared errors on the held-out samples, for each part."""
        test = self.test
        squares = squared_errors(test.y, self.predict(model, test), test.weights).sum(axis=0)
        if self._correction:
            squares += self._correction.of(model)
        return self._in_parts(squares * self._response_weights)

    def _in_parts(self, by_response: Floats) -> Floats:
        return by_response if self.problem.model.per_response else by_response.sum(keepdims=True)


class _ErrorCorrection:
    """Calibrated cross-validation (Datta and Zou 2017), for a known measurement-error variance.

    It replaces the held-out X'X in the squared error by the corrected matrix of CoCoLasso's loss.
    """

    def __init__(self, problem: Problem, test: Dataset, variance: float) -> None:
        scaling = problem.scaling
        xt = StandardisedDesign(test, scaling, np.sqrt(test.weights)).whole()
        variances = variance * problem.phi * test.weights.sum()
        corrected = corrected_root(xt, variances, problem.solver.tol)
        self._signs = np.repeat([1, -1], [len(corrected), xt.shape[1]])
        self._roots = np.zeros((self._signs.size, scaling.x_unit.size))
        self._roots[:, scaling.predictors] = np.vstack([corrected, xt.T])
        self._roots *= scaling.x_unit

    def of(self, model: FittedModel) -> Floats:
        rows, factors = model.b.factors(model.fixed.shape[1])
        roots = self._roots if rows is None else self._roots[:, rows]
        return self._signs @ np.square(reduce(np.matmul, factors, roots))
