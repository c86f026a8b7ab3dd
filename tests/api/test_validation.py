"""Validation samples take no part in the fit, and are scored as `predict --truth` scores them."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mcreg

X, Y = oracles.frames(n=90)
HELD = np.arange(90) % 3 == 0
SHEET = pd.DataFrame(
    {"set": np.where(HELD, "test", "train"), "age": np.cos(np.arange(90))}, X.index
)
SPLIT = {"samples": SHEET, "validation": "set=test"}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"covariates": "age"},
        {"transform": "none,snv"},
        {"calibrate": True, "error_variance": 0.2},
    ],
)
def test_validation_equals_a_fit_to_the_others_and_predict(options, here):
    mcreg.cv(X, Y, out="out", **SPLIT, **options)
    result = mcreg.load("out")
    sheets = [SHEET[rows] if "covariates" in options else None for rows in (~HELD, HELD)]
    expected = mcreg.cv(X[~HELD], Y[~HELD], samples=sheets[0], **options)
    assert_allclose(result.coef(), expected.coef(), atol=1e-9)
    errors, found = (
        expected.predict(X[HELD], truth=Y[HELD], samples=sheets[1]),
        result.tables["validation_responses"],
    )
    assert_frame_equal(found, errors[found.columns], check_dtype=False)
    assert "Validation:" in result.summary() and "Validation errors" in result.report()


def test_sep_slope_and_rpd_follow_their_definitions():
    result = mcreg.cv(X, Y, **SPLIT)
    table, y, predicted = result.tables["validation_responses"], Y[HELD], result.predict(X[HELD])
    assert_allclose(table["sep"], (predicted - y).std())
    assert_allclose(table["rpd"], y.std() / (predicted - y).std())
    assert_allclose(table["slope"], [np.polyfit(predicted[k], y[k], 1)[0] for k in y])


def test_compare_validates_each_method():
    found = mcreg.compare(X, Y, methods="pls,ridge-1", **SPLIT).tables["validation_responses"]
    alone = mcreg.fit(X[~HELD], Y[~HELD], method="pls").predict(X[HELD], truth=Y[HELD])
    assert_allclose(found.loc[found["method"] == "pls", "rmse"], alone["rmse"])


def test_a_split_that_cannot_validate_is_refused():
    sheet = SHEET.assign(subject=np.arange(90) // 2)
    for options, words in [
        ({"validation": "set=Test"}, "Its values are"),
        ({"validation": "set=test", "subset": "set=train"}, "none of the samples"),
        ({"validation": "set=test", "groups": "subject"}, "splits 30 groups"),
    ]:
        with pytest.raises(mcreg.InputError, match=words):
            mcreg.cv(X, Y, samples=sheet, **options)


def test_a_report_of_new_samples_names_them_only_on_request():
    x, y = (each.set_axis([f"secret{i}" for i in range(90)]) for each in (X, Y))
    result, new = mcreg.cv(x[~HELD], y[~HELD]), x[HELD].copy()
    new.iloc[0] *= 30
    figure = result.plot("influence", newx=new, keep_extremes=True)
    assert figure.axes[0].texts[0].get_text().startswith("secret0: ")
    assert len(result.plot("spectra", newx=new, keep_extremes=True).axes[0].lines) == 30
    hidden, shown = (
        result.report(newx=new, truth=y[HELD], keep_extremes=True, show_ids=each)
        for each in (None, True)  # The command line passes None for a flag that is not given.
    )
    assert hidden != shown and "secret" not in hidden
    assert hidden.index("Validation errors") < hidden.index("Residuals") < hidden.index("Tuning")
