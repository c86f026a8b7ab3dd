"""The closed forms for left-out residuals, against refitting with scikit-learn."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import linear_model

from mcreg.uncertainty.ridge import Columns, Ridge

PENALTY = 0.7
cases = given(st.integers(0, 10**6), st.sampled_from([2, 5, 30]), st.booleans())


def draw(seed, features, grouped):
    rng, n = np.random.default_rng(seed), 14
    groups = rng.permutation(n) % 5 if grouped else np.arange(n)
    return rng, rng.normal(size=(n, features)), rng.uniform(0.2, 2, n), groups


def refit(x, y, weights, rows):
    return linear_model.Ridge(PENALTY).fit(x[rows], y[rows], weights[rows])


def left_out(x, y, weights, groups):
    residuals = np.empty(len(y))
    for held in groups == np.unique(groups)[:, None]:
        residuals[held] = y[held] - refit(x, y, weights, ~held).predict(x[held])
    return residuals


@cases
def test_residuals_and_predictions_of_any_hidden_columns(seed, features, grouped):
    rng, values, weights, groups = draw(seed, features, grouped)
    hidden, new = (
        rng.permutation(features) < rng.integers(1, features),
        rng.normal(size=(2, features)),
    )
    residuals, predictions = Ridge(Columns(values, weights, groups), PENALTY).fit(hidden, new)
    x, everyone = values[:, ~hidden], slice(None)
    for k, y in list(enumerate(values[:, hidden].T))[:2]:
        assert_allclose(residuals[:, k], left_out(x, y, weights, groups), atol=1e-8)
        expected = refit(x, y, weights, everyone).predict(new[:, ~hidden])
        assert_allclose(predictions[:, k], expected, atol=1e-8)


@cases
def test_each_feature_on_the_others(seed, features, grouped):
    _, x, weights, groups = draw(seed, features, grouped)
    expected = left_out(x[:, 1:], x[:, 0], weights, groups)
    found = Ridge(Columns(x, weights, groups), PENALTY).each_on_the_others()
    assert_allclose(found[:, 0], expected, 1e-7)
