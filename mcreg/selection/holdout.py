"""One fold: a problem learnt from the other rows, and the held-out rows that score its fits."""

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.model.data import Data, fewer_rows
from mcreg.model.problem import Problem
from mcreg.options import Model
from mcreg.solvers.working_set import Solution


class Holdout:
    def __init__(self, data: Data, held_out: Bools, model: Model, y_unit: Floats) -> None:
        """Residuals are divided by `y_unit` before they are squared."""
        self.problem = problem = Problem(data.take(np.flatnonzero(~held_out)), model)
        self.rows, self._y_unit = np.flatnonzero(held_out), y_unit
        test = data.take(self.rows)
        root = np.sqrt(test.weights)[:, None]
        x: Floats = root * problem.design(test)
        y: Floats = root * (test.y - problem.scaling.baseline(test))
        # A response that training never saw has no prediction, and so no error.
        y[:, ~problem.scaling.y.seen] = np.nan
        observed = ~np.isnan(y)
        self.cells = float(test.weights @ observed.sum(axis=1))
        self._observed = None if observed.all() else observed
        if self._observed is None:
            x, y = fewer_rows(x, y)
        self._xt, self._y = np.ascontiguousarray(x.T), np.nan_to_num(y)

    def squared_error(self, solution: Solution | None) -> float:
        """The weighted sum over the observed cells. None stands for the empty model."""
        residual = self._y
        if solution:
            residual = residual - self.problem.signal(self._xt, solution)
        if self._observed is not None:
            residual = residual * self._observed
        return float(np.square(residual / self._y_unit).sum())

    def predict(self, data: Data, solution: Solution) -> Floats:
        test, problem = data.take(self.rows), self.problem
        predicted = problem.scaling.baseline(test) + problem.signal(
            problem.design(test).T, solution
        )
        return np.where(problem.scaling.y.seen, predicted, np.nan)
