"""The measures by response, the expected error, and the verdict on τ."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import mcreg
from mcreg.uncertainty.accuracy import measures


def test_the_measures_are_scikit_learns():
    rng = np.random.default_rng(0)
    y, weights = oracles.problem(missing=0.2)[1], rng.uniform(0.5, 2, 40)
    predicted = np.nan_to_num(y) + rng.normal(0.3, 1, y.shape)
    found = measures(y, predicted[None], weights)
    for k, seen in enumerate(~np.isnan(y.T)):
        a, b, w = y[seen, k], predicted[seen, k], weights[seen]
        (aa, ab), (_, bb) = np.cov(a, b, aweights=w)
        expected = [
            metrics.root_mean_squared_error(a, b, sample_weight=w),
            metrics.r2_score(a, b, sample_weight=w),
            np.average(b - a, weights=w),
            ab / np.sqrt(aa * bb),
        ]
        assert_allclose([found[name][k] for name in ("rmse", "r2", "bias", "r")], expected)


@pytest.mark.parametrize("visits", [1, 5])
def test_the_interval_of_r2_covers_the_truth(visits):
    signal, noise = np.random.default_rng(0).normal(size=(2, 60, 2000)).repeat(visits, axis=1)
    groups = np.arange(60).repeat(visits)
    found = measures(signal + noise, signal[None], np.ones(groups.size), groups)
    assert 0.93 < np.mean((found["r2_lower"] < 0.5) & (found["r2_upper"] > 0.5)) < 0.97


def test_the_expected_error_removes_the_optimism_of_tuning_on_noise():
    errors = []
    for seed in range(60):
        x, y = np.split(np.random.default_rng(seed).normal(size=(530, 62)), [60], axis=1)
        result = mcreg.cv(x[:30], y[:30], tau="inf", jobs=1)
        true = (np.square(result.predict(x[30:]) - y[30:]).mean() / y[:30].var(axis=0)).mean()
        errors.append([result.selected["error"] / true, result.run["expected_error"] / true])
    naive, corrected = np.mean(errors, axis=0)
    assert abs(corrected - 1) < 0.05 < 1 - naive


@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_on_tau(seed):
    def verdict(**design):
        data = mcreg.simulate(seed=seed, **design)
        return mcreg.cv(data["X"], data["Y"], tau="inf,10,3").run["covariance_model"]

    noisy = verdict(setting=0.6)
    assert noisy["verdict"] == "helps"
    assert noisy["gain"] > 2 * noisy["se"] > 0
    assert verdict(setting=0, n=300, p=50, q=10)["verdict"] != "helps"


def test_a_sample_that_dominates_the_error_is_named():
    x, y = oracles.frames(noise=0.2)
    y.loc["s07"] += 3
    result = mcreg.cv(x, y, tau="inf")
    squares = (np.square(result.tables["cv_predictions"] - y) / y.var(ddof=0)).sum(axis=1)
    assert_allclose(
        result.tables["cv_samples"].set_index("id")["share"][y.index], squares / squares.sum()
    )
    assert any("'s07'" in notice and "%" in notice for notice in result.run["notices"])


@pytest.mark.parametrize("seed", range(6))
def test_wild_grid_points_do_not_inflate_the_expected_error(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(0, 2.7, (80, 200))) * (rng.random((80, 200)) < 0.3)
    x = np.c_[rng.normal(size=(80, 5)), counts]
    result = mcreg.cv(x, x[:, :4] + rng.normal(0, 0.7, (80, 4)), keep_extremes=True)
    assert result.run["expected_error"] < 1.5 * result.selected["error"]
