"""Partial least squares, against scikit-learn's."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

import mcreg
from mcreg.data.dataset import Dataset
from mcreg.selection.pls import fits


@pytest.mark.parametrize(("n", "p", "q"), [(40, 8, 3), (20, 60, 1), (30, 12, 40)])
@pytest.mark.parametrize("scale", ["both", "none"])
def test_each_number_of_components_agrees_with_scikit_learn(n, p, q, scale):
    x, y = oracles.problem(n, p, q)
    data = Dataset.of(x, y)
    for count, model in list(enumerate(fits(data, scale)))[1:6]:
        peer = PLSRegression(count, scale=scale == "both", tol=1e-22, max_iter=10**5).fit(x, y)
        assert_allclose(model.predict(data), peer.predict(x), atol=1e-6)


def test_all_components_give_weighted_least_squares_with_covariates():
    (x, y), generator = oracles.problem(50, 4, 2), np.random.default_rng(0)
    z, weights = generator.normal(size=(50, 1)), generator.uniform(0.5, 2, 50)
    *_, model = fits(Dataset.of(x, y, z, weights), "both")
    root = np.sqrt(weights)[:, None]
    expected = np.linalg.lstsq(root * np.c_[np.ones(50), z, x], root * y)[0]
    assert_allclose(model.matrix(4), expected, atol=1e-8)


def test_the_tuned_model_is_stored_and_cited(here):
    generator = np.random.default_rng(0)
    factors = generator.normal(size=(80, 2))
    x = factors @ generator.normal(size=(2, 30)) + generator.normal(0, 0.3, (80, 30))
    y = factors + generator.normal(0, 0.5, (80, 2))
    mcreg.fit(x, y, method="pls", out="pls")
    result = mcreg.load("pls")
    assert result.selected["components"] == 2 and "Wold" in result.report()
    assert_allclose(result.predict(x), PLSRegression(2, tol=1e-22).fit(x, y).predict(x), atol=1e-6)
