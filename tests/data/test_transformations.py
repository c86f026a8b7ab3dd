"""A stored transformation gives what the same one gives by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import savgol_filter
from scipy.stats import zscore

import mcreg

FIXED = {"lambda_": 0.05, "tau": 2, "tol": 1e-10}
BY_HAND = {
    "log": np.log,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "clr": lambda x: np.log(x / np.prod(x, axis=1, keepdims=True) ** (1 / x.shape[1])),
    "snv+d1": lambda x: savgol_filter(zscore(x, axis=1, ddof=1), 11, 2, deriv=1),
    "log+d2:5": lambda x: savgol_filter(np.log(x), 5, 2, deriv=2),
}


def spectra(n=90):
    """Two bands, and a path length that varies between the samples."""
    generator = np.random.default_rng(0)
    bands = np.exp(-(((np.linspace(0, 1, 30) - np.c_[[0.3, 0.6]]) / 0.15) ** 2))
    y = generator.uniform(0.2, 0.8, (n, 1))
    x = generator.lognormal(0, 0.4, (n, 1)) * (np.c_[y, 1 - y] @ bands + 1)
    return x + generator.normal(0, 0.003, x.shape), y


@pytest.mark.parametrize("steps", BY_HAND)
def test_a_stored_transformation_equals_one_by_hand(steps, here):
    (x, y), by_hand = spectra(), BY_HAND[steps]
    mcreg.fit(x[:60], y[:60], transform=steps, out="model", **FIXED)
    expected = mcreg.fit(by_hand(x[:60]), y[:60], **FIXED).predict(by_hand(x[60:]))
    assert_allclose(mcreg.load("model").predict(x[60:]), expected, atol=1e-8)


def test_cv_selects_from_a_list_on_the_same_folds():
    x, y = spectra()
    result = mcreg.cv(x, y, transform="none,snv")
    alone = [mcreg.cv(x, y, transform=each) for each in ("none", "snv")]
    errors = [each.selected["error"] for each in alone]
    assert_allclose(result.tables["transforms"]["error"], errors)
    assert errors[1] < errors[0] / 3 and "snv was selected" in result.summary()
    assert_allclose(result.predict(x), alone[1].predict(x))


def test_a_transformed_response_is_predicted_in_its_own_units(here):
    x, y = spectra()
    y = np.exp(5 * np.c_[y, y] + np.random.default_rng(1).normal(size=(90, 2)))
    result, by_hand = mcreg.cv(x, y, y_transform="log", out="model"), mcreg.cv(x, np.log(y))
    assert_allclose(result.coef(), by_hand.coef())
    loaded = mcreg.load("model")
    found, logs = (
        each.predict(x, interval=0.9).select_dtypes("number") for each in (loaded, by_hand)
    )
    assert_allclose(found, np.exp(logs))
    given = np.c_[y[:, 0], np.full(90, np.nan)]
    assert_allclose(loaded.predict(x, given=given), np.exp(by_hand.predict(x, given=np.log(given))))


def test_transformations_come_before_calibration():
    x, y = spectra()
    second = x * np.random.default_rng(2).lognormal(0, 0.1, x.shape)
    found = mcreg.fit(x, y, remeasured=second, transform="log", calibrate=True, **FIXED)
    expected = mcreg.fit(np.log(x), y, remeasured=np.log(second), calibrate=True, **FIXED)
    assert_allclose(found.coef(), expected.coef(), atol=1e-8)


def test_a_value_outside_the_domain_is_named_with_a_step_that_serves():
    x, y = spectra()
    model = mcreg.fit(x, y, transform="log", penalty="ridge", **FIXED)
    x[4, 2] = 0
    with pytest.raises(mcreg.InputError, match=r"'5', column 'x3': log cannot take 0.*log1p"):
        mcreg.fit(x, y, transform="log", keep_extremes=True)
    with pytest.raises(mcreg.InputError, match=r"'5', column 'x3'.*was fitted with"):
        model.predict(x)


@pytest.mark.parametrize(
    ("steps", "words"),
    [("d1:4", "odd window"), ("d1:31", "d1:29"), ("msc", "not 'msc'"), ("none,snv", "takes one")],
)
def test_steps_that_cannot_work_are_refused(steps, words):
    with pytest.raises(mcreg.InputError, match=words):
        mcreg.fit(*spectra(), transform=steps)
