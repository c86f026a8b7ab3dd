"""What covariates explain, and what they leave undetermined."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

import mcreg


def sites(n=150, levels=3, seed=0):
    rng = np.random.default_rng(seed)
    x, number = rng.normal(size=(n, 6)), np.arange(n) % levels
    y = x[:, :3] + 5 * number[:, None] + rng.normal(0, 0.5, (n, 3))
    return x, y, {"site": np.array([f"s{i:02}" for i in number])}


@pytest.mark.parametrize("absent", [0, 2])
@pytest.mark.parametrize("options", [{}, {"penalty": "lasso,ridge", "select": "blend"}], ids=str)
def test_a_response_that_one_site_never_measured_is_not_predicted_there(
    here, caplog, absent, options
):
    x, y, sheet = sites()
    y[absent::3, 0] = np.nan
    mcreg.cv(x, y, covariates=sheet, out="out", **options)
    result, new = mcreg.load("out"), {"samples": {"site": sheet["site"][:3]}}
    assert np.argwhere(result.predict(x[:3], **new).isna()).tolist() == [[absent, 0]]
    assert "'y1' are empty for 1 sample" in caplog.text
    assert "on 'y1' cannot be estimated" in " ".join(result.run["notices"])
    empty = result.coef().isna()
    assert empty.index[empty["y1"]].tolist()[-1] == "site[s02]"
    assert empty.to_numpy().sum() == (1 if absent else 3)

    given = [[1.0, np.nan, np.nan]] * 3  # At that site, the value has no residual to learn from.
    filled = result.predict(x[:3], given=given, interval=0.9, **new)
    assert filled.notna().all(axis=None)
    plain = result.predict(x[:3], **new).iloc[absent]
    assert_allclose(filled["predicted"][3 * absent :][:3], [1, *plain[1:]])


@pytest.mark.parametrize("command", [mcreg.cv, mcreg.compare])
@pytest.mark.parametrize("role", ["groups", "foldid"])
def test_folds_of_whole_levels_of_a_covariate_are_refused(command, role):
    x, y, sheet = sites(levels=8)
    with pytest.raises(mcreg.InputError, match="No held-out sample can be predicted"):
        command(x, y, samples=sheet, covariates="site", tau="inf", **{role: "site"})


@pytest.mark.parametrize("n", [90, 3000])
def test_a_level_that_the_other_folds_lack_is_not_scored(n):
    x, y, sheet = sites(n)
    sheet["site"][0], y[0] = "far", y[0] + 30
    result = mcreg.cv(x, y, covariates=sheet, tau="inf", keep_extremes=True)
    assert result.tables["cv_predictions"].isna().sum(axis=1).tolist() == [3] + [0] * (n - 1)
    squares = np.square(result.tables["cv_predictions"] - y) / y.var(axis=0)
    assert result.selected["error"] == pytest.approx(squares.mean(axis=None))
    assert "leaves out 1 sample" in " ".join(result.run["notices"])


def test_noise_adds_nothing_to_the_r2_of_the_covariates():
    x, y, sheet = sites(400)
    old, new = ({"site": part} for part in np.split(sheet["site"], 2))
    for predictors, gains in ((x[:, 3:], False), (x, True)):
        result = mcreg.cv(predictors[:200], y[:200], covariates=old)
        scores = result.predict(predictors[200:], truth=y[200:], samples=new)
        for table in (result.tables["cv_responses"], scores):
            assert_allclose(table["r2_covariates"] + table["r2_gain"], table["r2"])
            assert_allclose(table["r2_covariates"], 16.67 / 17.92, atol=0.025)
            assert ((table["r2_gain_lower"] > 0.01) == gains).all()
        assert "R2 of covariates" in result.summary()
    means = pd.DataFrame(y[:200]).groupby(old["site"]).mean().loc[new["site"]].to_numpy()
    expected = 1 - np.square(y[200:] - means).mean(axis=0) / y[200:].var(axis=0)
    assert_allclose(scores["r2_covariates"], expected)


@pytest.mark.parametrize(("n", "gaps"), [(300, 0.2), (900, 0.1), (4000, 0.02)])
def test_many_levels_with_gaps_give_separate_regressions(n, gaps):
    x, y, sheet = sites(n, levels=25)
    y[np.random.default_rng(1).random(y.shape) < gaps] = np.nan
    z = np.c_[pd.get_dummies(sheet["site"]).to_numpy(float), np.cos(np.arange(n))]
    covariates = sheet | {"age": z[:, -1]}
    result = mcreg.fit(x, y, covariates=covariates, scale="none", tau="inf", lambda_=0.1, tol=1e-9)
    predicted = result.predict(x, samples=covariates).to_numpy()
    for k, seen in enumerate(~np.isnan(y.T)):
        both = np.c_[x, y[:, k]][seen]
        left = both - z[seen] @ np.linalg.lstsq(z[seen], both)[0]
        lasso = Lasso(0.05 * n / seen.sum(), fit_intercept=False, tol=1e-14)
        residuals = left[:, -1] - lasso.fit(left[:, :-1], left[:, -1]).predict(left[:, :-1])
        assert_allclose((y - predicted)[seen, k], residuals, atol=1e-6)
