import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from mcreg.data.dataset import Dataset
from mcreg.estimators.problem import Problem
from mcreg.options import Model, SolverOptions
from mcreg.selection.ridge_reference import ridge_squares


@pytest.mark.parametrize("penalty", ["lasso", "nuclear"])
@pytest.mark.parametrize(("n", "p", "q"), [(100, 8, 3), (30, 60, 40)])
def test_the_errors_are_those_of_scikit_learn(penalty, n, p, q):
    x, y = oracles.problem(n, p, q)
    training, test = Dataset.of(x[10:], y[10:]), Dataset.of(x[:10], y[:10])
    problem = Problem(training, Model(penalty=penalty, scale="none"), SolverOptions())
    largest = np.linalg.norm(x[10:] - x[10:].mean(axis=0), 2) ** 2
    fits = [Ridge(largest * ratio).fit(x[10:], y[10:]) for ratio in (1e20, 1, 10**-0.5, 0.1)]
    expected = [np.square(fit.predict(x[:10]) - y[:10]).sum() for fit in fits]
    assert_allclose(ridge_squares(problem, test, None)[:4], expected)
