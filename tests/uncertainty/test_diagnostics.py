"""`predict --diagnostics`."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcreg


def spectra(n, seed):
    """Mixtures of four peaks, and the amounts of the first two."""
    rng, axis = np.random.default_rng(seed), np.arange(80)
    amounts = rng.random((n, 4))
    peaks = np.exp(-np.square((axis - np.array([[10], [25], [40], [55]])) / 5))
    x = amounts @ peaks + rng.normal(0, 0.01, (n, 80))
    return x, amounts[:, :2] + rng.normal(0, 0.02, (n, 2))


def test_leverage_is_that_of_least_squares():
    x, y = oracles.problem(n=70, p=3, q=5)
    found = mcreg.fit(x[:60], y[:60], penalty="none", tau="inf").predict(x[60:], diagnostics=True)
    old, new = np.split(np.c_[np.ones(70), x], [60])
    assert_allclose(found["leverage"], np.diag(new @ np.linalg.solve(old.T @ old, new.T)))


def test_ordinary_samples_pass_and_unusual_ones_are_flagged(caplog):
    result, new = mcreg.cv(*spectra(60, 0), tau="inf"), spectra(300, 1)[0]
    assert result.predict(new, diagnostics=True)["flag"].mean() <= 0.02
    new = new[:4]
    new[0, 72] += 0.3  # a contaminant, at a wavelength where nothing else absorbs
    new[1] += 2 * np.exp(-np.square((np.arange(80) - 10) / 5))  # too much of the first analyte
    found = result.predict(new, diagnostics=True)
    assert found["flag"].tolist() == [True, True, False, False]
    assert (found["leverage"] > found["leverage_limit"]).tolist() == [False, True, False, False]
    assert found["predictor"][0] == "x73"
    assert abs(int(found["predictor"][1][1:]) - 11) <= 5
    caplog.clear()
    result.predict(new)
    assert "flag 2 of 4 new samples" in caplog.text


def test_the_file_goes_beside_the_predictions_and_replaces_no_input(run):
    x, y = oracles.frames(p=30)
    x.to_csv("X.csv")
    y.to_csv("Y.csv")
    run("cv --tau inf --select 1se -o out")
    used = mcreg.load("out").coef(long=True)["predictor"]
    x.loc[:, x.columns.isin(used)][:5].to_csv("new.csv")
    result = run("predict out new.csv --diagnostics far.csv")
    assert result.stdout == run("predict out new.csv").stdout
    far, whole = pd.read_csv("far.csv"), mcreg.load("out").predict(x[:5], diagnostics=True)
    assert far["id"].tolist() == x.index[:5].tolist()
    assert_allclose(far["leverage"], whole["leverage"])
    for files in ("--diagnostics new.csv", "--diagnostics X.csv", "--diagnostics a.csv -o a.csv"):
        assert "would replace" in run(f"predict out new.csv {files}", 2).stderr


def test_an_unusual_covariate_is_flagged():
    x, y = oracles.problem()
    result = mcreg.cv(x, y, tau="inf", covariates={"age": np.linspace(20, 69, 40)})
    found = result.predict(x[:2], samples={"age": [75, 400]}, diagnostics=True)
    assert found["flag"].tolist() == [False, True]
    assert found["predictor"][1] == "age"


def test_skewed_predictors_are_seldom_flagged():
    rng = np.random.default_rng(0)
    x = rng.poisson(rng.lognormal(rng.normal(0, 2, 150), 2, (580, 150)))
    x = x * (rng.random(x.shape) < 0.4)
    x = x / x.sum(axis=1, keepdims=True)
    result = mcreg.cv(x[:80], x[:80, :4] / x[:, :4].std(axis=0) + rng.normal(size=(80, 4)))
    assert result.predict(x[80:], diagnostics=True)["flag"].mean() < 0.08


def test_new_subjects_pass_where_there_are_few_and_other_units_do_not():
    rng, subject = np.random.default_rng(0), np.r_[np.arange(100) // 10, 10:310]
    x = rng.normal(size=(310, 100))[subject] + rng.normal(0, 0.2, (400, 100))
    result = mcreg.cv(x[:100], x[:100, :3] + rng.normal(size=(100, 3)), groups=subject[:100])
    assert result.predict(x[100:], diagnostics=True)["flag"].mean() < 0.1
    assert result.predict(3 * x[100:], diagnostics=True)["flag"].mean() > 0.9


@pytest.mark.parametrize("sites", [2, 3, 5])
@pytest.mark.parametrize("site_sd", [0, 1])
def test_few_groups_leave_the_diagnostics_sharp(sites, site_sd):
    rng, site = np.random.default_rng(0), np.r_[np.arange(150) % sites, sites : sites + 300]
    x = rng.normal(rng.normal(0, site_sd, (sites + 300, 30))[site])
    result = mcreg.cv(x[:150], rng.normal(x[:150, :2]), groups=site[:150], folds=sites, tau="inf")
    assert result.predict(x[150:], diagnostics=True)["flag"].mean() < 0.03
    assert result.predict(5 * x[150:], diagnostics=True)["flag"].mean() > 0.9
