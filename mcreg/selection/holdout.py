"""One fold: a problem learnt from the other rows, and the held-out rows that score its fits."""

from collections.abc import Callable

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.losses.coco import corrected_root
from mcreg.model.data import Data, fewer_rows
from mcreg.model.problem import Problem
from mcreg.model.setting import Setting
from mcreg.resources import INLINE, Workers
from mcreg.solvers.working_set import Solution

Guide = Callable[[Problem, Data, Workers], Problem]  # adds what a pilot fit to the data tells


class Holdout:
    def __init__(self, data: Data, held_out: Bools, whole: Problem, guide: Guide) -> None:
        """`whole`, from all the data, gives the units in which residuals are squared."""
        train, overall = data.take(np.flatnonzero(~held_out)), whole.scaling
        self.problem = problem = guide(Problem(train, whole.model, whole.accuracy), train, INLINE)
        self.rows, self._overall = np.flatnonzero(held_out), overall
        test = data.take(self.rows)
        root = np.sqrt(test.weights)[:, None]
        x: Floats = root * problem.design(test)
        y: Floats = root * (test.y - self._baseline(test))
        y[:, ~overall.y.varies] = 0  # a constant response has no error, and does not count
        observed = ~np.isnan(y)
        self.cells = self._in_parts(test.weights @ observed * overall.y.varies)
        self._observed = None if observed.all() else observed
        if self._observed is None:
            x, y = fewer_rows(x, y)
        self._xt, self._y = np.ascontiguousarray(x.T), np.nan_to_num(y)
        self._corrected_xt = None
        if variance := problem.model.known_error_variance:
            variances = variance * problem.phi * test.weights.sum()
            self._corrected_xt = corrected_root(self._xt, variances, whole.accuracy.tol).T

    def _in_parts(self, by_response: Floats) -> Floats:
        return by_response if self.problem.model.per_response else by_response.sum(keepdims=True)

    def _sum_squares(self, values: Floats) -> Floats:
        return self._in_parts(np.einsum("ik,ik->k", values, values) / self._overall.y_unit**2)

    def empty_squares(self) -> Floats:
        return self._sum_squares(self._y)

    def squares(self, _: Setting, solution: Solution) -> Floats:
        """The weighted sums of squared residuals over the observed cells."""
        signal = self.problem.signal(self._xt, solution)
        if self._observed is not None:
            signal *= self._observed
        squares = self._sum_squares(self._y - signal)
        if self._corrected_xt is not None:  # CoCoLasso's own loss, on the held-out rows
            corrected = self.problem.signal(self._corrected_xt, solution)
            squares += self._sum_squares(corrected) - self._sum_squares(signal)
        return squares

    def predict(self, data: Data, solution: Solution) -> Floats:
        test = data.take(self.rows)
        return self._baseline(test) + self.problem.signal(self.problem.design(test).T, solution)

    def _baseline(self, test: Data) -> Floats:
        """A response that training never saw gets the mean of its known values, for an R² of 0."""
        scaling = self.problem.scaling
        return np.where(scaling.y.seen, scaling.baseline(test), self._overall.y.mean)
