"""Which model cross-validation selects."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import mcreg

EXACT = {"scale": "none", "tol": 1e-9}


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
@pytest.mark.parametrize("select", ["min", "1se"])
def test_per_response_is_a_separate_cv_for_each(here, penalty, select):
    x, y = oracles.frames(missing=0.1)
    grid = {"lambda_": np.geomspace(10, 0.01, 12), "penalty": penalty, "select": select, **EXACT}
    result = mcreg.cv(x, y, per_response=True, out="out", **grid)
    assert len(set(result.selected["lambdas"].values())) > 1
    assert result.coef(tau="inf").equals(result.coef())
    for name in y:
        alone = mcreg.cv(x, y[[name]], tau="inf", **grid)
        assert result.selected["lambdas"][name] == alone.selected["lambda"]
        assert_allclose(mcreg.load("out").coef()[name], alone.coef()[name], atol=1e-7)
        predictions = (each.tables["cv_predictions"][name] for each in (result, alone))
        assert_allclose(*predictions, atol=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_the_predictions_are_the_selected_models_on_a_plateau(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 4))
    y = x @ rng.choice([-1, 1], (4, 12)) + 0.3 * rng.normal(size=(60, 12))
    result = mcreg.cv(x, y, penalty="mcp", per_response=True)
    unexplained = 1 - result.tables["cv_responses"]["r2"]
    assert unexplained.mean() == pytest.approx(result.selected["error"])


def test_no_penalty_in_a_list_ignores_the_lambdas_of_the_others():
    cv = mcreg.cv(*oracles.problem(), penalty="lasso,none", lambda_="1,0.5", tau="inf").tables["cv"]
    assert cv["lambda"].tolist() == [1, 0.5, 0]


@pytest.mark.parametrize("penalty", ["lasso", "group"])
def test_a_response_on_a_tenth_of_the_samples_does_as_well_as_alone(penalty):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 50))
    y = x[:, :6] + rng.normal(size=(4000, 6))
    y[100:1000, 0] = np.nan
    together, alone = (
        mcreg.cv(x[:n], y[:n, :q], penalty=penalty).predict(x[1000:], truth=y[1000:, :q])["r2"][0]
        for n, q in ((1000, 6), (100, 1))
    )
    assert together > alone - 0.05
