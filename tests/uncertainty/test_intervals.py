"""Prediction intervals hold for every response, under weights, and along the predictions."""

import numpy as np
import pytest

import mcreg

QUICK = {"tau": "inf", "jobs": 1}


def intervals(result, x, y):
    table = result.predict(x, interval=0.9, extrapolate=True)
    inside = (table["lower"] <= y.ravel()) & (y.ravel() <= table["upper"])
    return table.assign(inside=inside, width=table["upper"] - table["lower"])


def test_new_rows_are_covered_under_precision_weights():
    rng, coverage = np.random.default_rng(0), []
    for _ in range(8):
        x, replicates = rng.normal(size=(1200, 5)), rng.choice([1, 2, 5, 20, 50], 1200)
        y = x[:, :4] + rng.normal(size=(1200, 4)) / np.sqrt(replicates)[:, None]
        result = mcreg.cv(x[:200], y[:200], weights=replicates[:200], **QUICK)
        coverage.append(intervals(result, x[200:], y[200:])["inside"].mean())
    assert np.mean(coverage) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("counts", [False, True])
def test_skewed_responses_are_covered_at_both_ends(counts):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(4400, 6))
    means = np.exp(1 + 0.7 * x[:, :4])
    y = 1.0 * rng.poisson(means) if counts else means * rng.lognormal(0, 0.5, means.shape)
    found = intervals(mcreg.cv(x[:400], y[:400], keep_extremes=True, **QUICK), x[400:], y[400:])
    tenths = (10 * found.groupby("response")["predicted"].rank(pct=True) - 1e-9).astype(int)
    coverage = found.groupby(tenths)["inside"].mean()
    assert coverage[9] > 0.85
    assert coverage.between(0.75, 0.98).all()


@pytest.mark.parametrize("df", [3, 100])
def test_the_width_is_nearly_always_constant_where_the_scale_is(df):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(300, 5))
    y = x @ rng.normal(size=(5, 60)) + rng.standard_t(df, (300, 60))
    widths = intervals(mcreg.cv(x[:100], y[:100], **QUICK), x[100:], y[100:]).groupby("response")
    assert (widths["width"].max() > 1.001 * widths["width"].min()).mean() < 0.1


def test_a_rare_response_in_a_large_study_has_intervals_and_gains_from_the_others():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(11_000, 3))
    y = x[:, np.arange(20) % 3] + rng.normal(size=(11_000, 1)) + rng.normal(0, 0.3, (11_000, 20))
    rare = np.where((np.arange(10_000) >= 120)[:, None] & (np.arange(20) == 0), np.nan, y[:10_000])
    result, new, truth = mcreg.cv(x[:10_000], rare, **QUICK), x[10_000:], y[10_000:]
    for given, most in ((None, 1.3), (np.where(np.arange(20), truth, np.nan), 0.14)):
        scores = result.predict(new, truth=truth, given=given, interval=0.9).iloc[0]
        assert scores["coverage"] == pytest.approx(0.9, abs=0.07)
        assert scores["mse"] < most


@pytest.mark.parametrize("seed", range(5))
def test_given_responses_after_training_with_many_gaps(seed):
    rng = np.random.default_rng(seed)
    x, shared = rng.normal(size=(700, 10)), rng.normal(size=(700, 3)) @ rng.normal(size=(3, 30))
    y = x[:, np.arange(30) % 10] + shared + rng.normal(0, 0.4, (700, 30))
    result = mcreg.cv(x[:200], np.where(rng.random((200, 30)) < 0.4, np.nan, y[:200]), **QUICK)
    given = np.where(np.arange(30) < 6, np.nan, y[200:])
    scores = result.predict(x[200:], truth=y[200:], given=given, interval=0.9)[:6]
    assert scores["coverage"].mean() == pytest.approx(0.9, abs=0.05)
    assert scores["mse"].mean() < 0.5
