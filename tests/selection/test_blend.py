"""`cv --select blend`, and the stacking behind it."""

import numpy as np
import oracles
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import nnls

import mcreg
from mcreg.selection.stacking import stacking_weights

BLEND = {"penalty": "lasso,group,ridge", "select": "blend", "tau": "inf"}


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(2, 40))
def test_stacking_is_nonnegative_least_squares(seed, candidates, n):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(n, candidates)) + rng.normal(size=(n, 1))
    theirs = nnls(np.vstack([errors, np.ones(candidates)]), np.eye(n + 1)[-1])[0]
    ours = stacking_weights(errors.T @ errors)
    assert (ours >= 0).all()
    assert_allclose(ours.sum(), 1)
    assert np.square(errors @ ours).sum() < np.square(errors @ theirs / theirs.sum()).sum() + 1e-6


def test_the_blend_is_the_weighted_average_of_its_members(run):
    x, y = oracles.frames(missing=0.1)
    mcreg.cv(x, y, out="out", **BLEND)
    result = mcreg.load("out")
    weights = {each["penalty"]: each["weight"] for each in result.selected["members"]}
    assert_allclose(sum(weights.values()), 1)
    assert sorted(weights.values())[1] > 0
    average = sum(weight * result.coef(penalty=name) for name, weight in weights.items())
    assert_allclose(result.coef(), average, atol=1e-12)
    assert_allclose(pd.read_csv("out/coefficients.csv", index_col=0), average, atol=1e-12)
    assert_allclose(result.predict(x), np.c_[np.ones(40), x] @ average.to_numpy())
    assert "blend" in run("summary out").stdout
    run("report out -o report.html")


def test_each_fold_is_predicted_with_weights_of_its_own():
    (x, y), fold = oracles.problem(), np.arange(40) % 4
    options = BLEND | {"lambda_": 0.3, "foldid": fold, "scale": "none"}
    alone = [
        mcreg.cv(x, y, **options | {"penalty": name, "select": "min"}).tables["cv_predictions"]
        for name in BLEND["penalty"].split(",")
    ]

    def weights(result, rows):
        members = np.array([each[rows].to_numpy().ravel() for each in alone]).T
        return nnls(members, result.tables["cv_predictions"][rows].to_numpy().ravel())[0]

    result = mcreg.cv(x, y, **options)
    final = [each["weight"] for each in result.selected["members"]]
    by_fold = np.array([weights(result, fold == k) for k in range(4)])
    assert_allclose(by_fold.sum(axis=1), 1)
    assert np.abs(by_fold - final).max(axis=1).min() > 1e-4
    assert_allclose(
        result.selected["error"], np.square(result.tables["cv_predictions"] - y).to_numpy().mean()
    )


def test_compare_takes_the_names_of_cv_and_keeps_its_predictions():
    (x, y), fold = oracles.frames(), np.arange(40) % 4
    found = mcreg.compare(x, y, methods="ridge,blend", tau="inf", foldid=fold, scale="none").tables
    errors = found["compare"].set_index("method")["error"]
    for method in ("ridge", "blend"):
        own = found["compare_predictions"].xs(method, level="method")[y.columns]
        assert_allclose(np.square(own - y).to_numpy().mean(), errors[method])


def test_no_member_is_weakened_at_a_cost_in_error():
    """Rare dosages enter just below the best λ, and the error then rises steeply."""
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, 0.01, (80, 200)) + np.abs(rng.normal(0, 0.01, (80, 200)))
    x = np.c_[rng.normal(size=(80, 5)), dosages]
    result = mcreg.cv(x, x[:, :4] + rng.normal(0, 0.7, (80, 4)), **BLEND)
    least = result.tables["cv"].groupby("penalty")["error"].min()
    for member in result.selected["members"]:
        assert member["error"] <= 1.01 * least[member["penalty"]]
