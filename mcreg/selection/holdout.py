"""One fold: a problem learnt from the other rows, and the held-out rows that score its fits."""

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.model.data import Data, fewer_rows
from mcreg.model.problem import Problem
from mcreg.model.scaling import Scaling
from mcreg.options import Model
from mcreg.solvers.working_set import Solution


class Holdout:
    def __init__(self, data: Data, held_out: Bools, model: Model, overall: Scaling) -> None:
        """`overall`, from all the data, gives the units in which residuals are squared."""
        self.problem = problem = Problem(data.take(np.flatnonzero(~held_out)), model)
        self.rows, self._overall = np.flatnonzero(held_out), overall
        test = data.take(self.rows)
        root = np.sqrt(test.weights)[:, None]
        x: Floats = root * problem.design(test)
        y: Floats = root * (test.y - self._baseline(test))
        y[:, ~overall.y.varies] = 0  # a constant response has no error, and does not count
        observed = ~np.isnan(y)
        self.cells = float(test.weights @ observed[:, overall.y.varies].sum(axis=1))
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
        return float(np.square(residual / self._overall.y_unit).sum())

    def predict(self, data: Data, solution: Solution) -> Floats:
        test = data.take(self.rows)
        return self._baseline(test) + self.problem.signal(self.problem.design(test).T, solution)

    def _baseline(self, test: Data) -> Floats:
        """A response that training never saw gets the mean of its known values, for an R² of 0."""
        scaling = self.problem.scaling
        return np.where(scaling.y.seen, scaling.baseline(test), self._overall.y.mean)
