"""Repeated measurements and regression calibration, against the method of moments."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mcreg
from mcreg.data.factor_covariance import FactorCovariance
from mcreg.data.regression_calibration import RegressionCalibration
from mcreg.sklearn import MCRegressor, MCRegressorCV

LEAST_SQUARES = {"penalty": "none", "tau": np.inf}
B = np.array([[1.0, 0], [0, 0], [0, -0.7]])


def study(n=4000, seed=0):
    """Two measurements of three correlated predictors, with correlated errors, and Y."""
    generator, ids = np.random.default_rng(seed), pd.Index([f"s{i}" for i in range(n)], name="id")
    z = generator.normal(size=(n, 3)) + generator.normal(size=(n, 1))
    errors = generator.normal(size=(2, n, 3)) + generator.normal(0, 0.5, (2, n, 1))
    first, second = (pd.DataFrame(z + each, ids, list("abc")) for each in errors)
    return first, second, pd.DataFrame(z @ B + generator.normal(size=(n, 2)), ids, list("uv"))


def slopes(result):
    return result.coef().to_numpy()[-3:]


def moments(x, y, errors):
    both = np.cov(np.c_[x, y].T)
    return np.linalg.solve(both[:3, :3] - errors, both[:3, 3:])


def test_many_samples_give_the_method_of_moments():
    first, second, y = study()
    expected = moments((first + second) / 2, y, np.cov((first - second).T) / 4)
    found = slopes(mcreg.fit(first, y, remeasured=second, calibrate=True, **LEAST_SQUARES))
    assert_allclose(found, expected, atol=0.01)
    assert_allclose(found, B, atol=0.08)


def test_known_variances_give_the_method_of_moments():
    first, _, y = study()
    sheet = pd.DataFrame({"predictor": list("abc"), "error_variance": [1.0, 0, 0.5]})
    found = mcreg.fit(first, y, predictors=sheet, calibrate=True, **LEAST_SQUARES)
    assert_allclose(slopes(found), moments(first, y, np.diag([1, 0, 0.5])), atol=0.01)


@pytest.mark.parametrize("command", [mcreg.cv, mcreg.infer])
def test_no_error_gives_the_uncalibrated_result(command):
    first, _, y = study(100)
    found, plain = command(first, y, calibrate=True, error_variance=0), command(first, y)
    if command is mcreg.cv:
        assert_allclose(found.coef(), plain.coef(), atol=1e-10)
    else:
        columns = ["estimate", "se", "selected"]
        pd.testing.assert_frame_equal(
            found.tables["effects"][columns], plain.tables["effects"][columns]
        )


def test_a_subset_in_any_order_and_repeated_ids_give_the_same_effects():
    first, second, y = study()
    some = second[:1500].sample(frac=1, random_state=0)
    apart = mcreg.fit(first, y, remeasured=some[list("cab")], calibrate=True, **LEAST_SQUARES)
    together = mcreg.fit(pd.concat([first, some]), y, calibrate=True, **LEAST_SQUARES)
    assert_allclose(apart.coef(), together.coef(), atol=1e-10)
    assert_allclose(slopes(apart), B, atol=0.12)


def test_without_calibration_the_measurements_are_averaged():
    first, second, y = study(200)
    found = mcreg.fit(first, y, remeasured=second, **LEAST_SQUARES)
    means = (first + second - (second - first).mean()) / 2
    assert_allclose(found.coef(), mcreg.fit(means, y, **LEAST_SQUARES).coef())
    assert "not calibrated" in found.summary()


@given(st.floats(-20, 20), st.integers(100, 300))
def test_a_shift_between_the_occasions_is_no_error(shift, remeasured):
    first, second, y = study(300)
    plain, shifted = (
        mcreg.fit(first, y, remeasured=second[:remeasured] + each, calibrate=True, **LEAST_SQUARES)
        for each in (0, shift)
    )
    assert_allclose(shifted.coef(), plain.coef(), atol=1e-8)
    assert_allclose(shifted.predict(first), plain.predict(first), atol=1e-8)
    pd.testing.assert_frame_equal(shifted.tables["reliability"], plain.tables["reliability"])


def test_reliability_is_that_of_one_measurement():
    first, second, y = study()
    found = mcreg.fit(first, y, remeasured=[second[:2000], second[2000:]], **LEAST_SQUARES)
    assert_allclose(found.tables["reliability"]["reliability"], 2 / 3.25, atol=0.025)


def test_covariates_are_held_fixed():
    first, second, y = study()
    age = pd.DataFrame({"age": np.random.default_rng(1).normal(size=len(y))}, y.index)
    options = {"covariates": age, "calibrate": True, **LEAST_SQUARES}
    plain = mcreg.fit(first, y, remeasured=second, **options)
    added = 3 * age.to_numpy()
    moved = mcreg.fit(first + added, y, remeasured=second + added, **options)
    assert_allclose(*(each.coef().loc[list("abc")] for each in (moved, plain)), atol=1e-8)


def test_a_stored_model_predicts_from_measured_predictors(run, here):
    for table, name in zip(study(300), ("X", "X2", "Y"), strict=True):
        table.to_csv(f"{name}.csv")
    run("fit X.csv Y.csv --remeasured X2.csv --calibrate --penalty none --tau inf -o true")
    run("fit X.csv Y.csv --remeasured X2.csv --penalty none --tau inf -o measured")
    # Calibration is an invertible linear map, so least squares predicts alike with and without it.
    assert_allclose(
        *(mcreg.load(each).predict("X2.csv") for each in ("true", "measured")), atol=1e-8
    )
    assert "regression calibration" in mcreg.load("true").report()


def test_each_fold_learns_its_own_calibration():
    first, second, y = study(120)
    options = {"calibrate": True, "tau": np.inf, "lambda_": 0.1, "tol": 1e-9}
    folds = pd.Series(np.arange(120) % 3, y.index)
    found = mcreg.cv(first, y, remeasured=second, foldid=folds, **options).tables["cv_predictions"]
    x, x2 = first[folds > 0], second[folds > 0]
    expected = mcreg.fit(x, y[folds > 0], remeasured=x2, **options).predict(
        (first + second - (x2 - x).mean())[::3] / 2
    )
    # Only the shift between the occasions comes from all the samples.
    assert_allclose(found[["u", "v"]][::3], expected, atol=2e-3)


def test_calibration_lowers_the_latent_error_with_more_predictors_than_samples():
    generator = np.random.default_rng(0)
    z = generator.normal(size=(80, 4)) @ generator.normal(size=(4, 150)) / 2
    z += generator.normal(0, 0.5, z.shape)
    b = np.zeros((150, 10))
    b[:3] = generator.normal(size=(3, 10))
    x, y = z + generator.normal(size=z.shape), z @ b + generator.normal(size=(80, 10))
    fits = mcreg.cv(x, y, calibrate=True, error_variance=1), mcreg.cv(x, y)
    corrected, plain = (np.mean((z @ (each.coef().to_numpy()[1:] - b)) ** 2) for each in fits)
    assert corrected < plain


def test_an_unreliable_predictor_is_named_and_not_blown_up():
    first, second, y = study(1000)
    first["b"], second["b"] = np.random.default_rng(1).normal(size=(2, 1000))
    result = mcreg.fit(first, y, remeasured=second, calibrate=True, **LEAST_SQUARES)
    assert result.notice("unreliable_predictors").fields["names"] == ["b"]
    assert_allclose(slopes(result), B, atol=0.15)


def with_gaps(table, share, seed):
    return table.mask(np.random.default_rng(seed).random(table.shape) < share)


@pytest.mark.parametrize("shares", [(0, 0.5), (0.3, 0), (0.1, 0.1), (0.4, 0.2, 0.2)])
def test_gaps_in_the_measurements_do_not_bias_the_effects(shares, here):
    generator = np.random.default_rng(0)
    z = generator.normal(size=(40000, 3)) + generator.normal(size=(40000, 1))
    first, *others = (
        with_gaps(
            pd.DataFrame(z + generator.normal(size=z.shape) + generator.normal(size=(len(z), 1))),
            share,
            seed,
        ).to_numpy()
        for seed, share in enumerate(shares)
    )
    found = mcreg.fit(
        first, z @ B, remeasured=others, calibrate=True, impute="mean", out="fit", **LEAST_SQUARES
    )
    assert_allclose(slopes(found), B, atol=0.03)
    assert_allclose(found.tables["reliability"]["reliability"], 0.5, atol=0.015)
    assert_allclose(mcreg.load("fit").predict(z[:5]), found.predict(z[:5]))


def test_imputed_means_are_not_taken_to_have_errors():
    generator = np.random.default_rng(0)
    z = generator.normal(size=(20000, 3))
    x = with_gaps(pd.DataFrame(z + generator.normal(size=z.shape)), 0.2, 1).to_numpy()
    found = mcreg.fit(x, z @ B, error_variance=1, calibrate=True, impute="mean", **LEAST_SQUARES)
    assert_allclose(slopes(found), B, atol=0.04)


@pytest.mark.parametrize("pairs", [0, 3])
def test_a_predictor_without_second_values_is_named(pairs):
    first, second, y = study(300)
    found = mcreg.fit(
        first, y, remeasured=second.assign(a=second["a"][:pairs]), calibrate=True, **LEAST_SQUARES
    )
    assert found.notice("seldom_remeasured").fields["names"] == ["a"]
    assert found.tables["reliability"]["reliability"].isna().tolist() == [True, False, False]


def test_gaps_are_allowed_for_with_very_many_predictors():
    generator = np.random.default_rng(0)
    z = generator.normal(size=(60, 1100))
    first, second = z + generator.normal(size=(2, *z.shape))
    second[generator.random(z.shape) < 0.3] = np.nan
    found = mcreg.fit(first, z[:, :2], remeasured=second, calibrate=True, tau=np.inf, lambda_=0.5)
    calibration = RegressionCalibration.from_matrices(found.matrices)
    # A gap doubles the error variance of a mean of two.
    assert_allclose(
        np.mean(calibration.gaps.variances / calibration.errors.variances), 0.3, atol=0.01
    )


def test_scikit_learn_matches_a_second_measurement_by_its_index():
    first, second, y = study(300)
    some = second.sample(200, random_state=0)
    model = MCRegressor(calibrate=True, lambda_=0.01)
    for given_ in (some, second.sample(frac=1, random_state=0)):
        in_order = given_.reindex(first.index).reset_index(drop=True)
        expected = model.fit(first, y, remeasured=in_order).coef_
        assert_allclose(model.fit(first, y, remeasured=given_).coef_, expected)


def test_remeasured_members_of_a_group_with_one_response_stay_apart():
    first, second, y = study(200)
    groups = pd.Series(np.arange(200) // 4, y.index)
    y = y.groupby(groups).transform("mean")
    options = {"remeasured": second, "calibrate": True, **LEAST_SQUARES}
    found = mcreg.fit(first, y, groups=groups, **options)
    assert_allclose(found.coef(), mcreg.fit(first, y, **options).coef())
    options |= {"remeasured": second.to_numpy(), "groups": groups.to_numpy()}
    assert_allclose(mcreg.fit(first.to_numpy(), y.to_numpy(), **options).coef(), found.coef())


@pytest.mark.parametrize(("pairs", "noted"), [(49, True), (50, False)])
def test_few_remeasured_samples_are_noted(pairs, noted):
    first, second, y = study(200)
    found = mcreg.fit(first, y, remeasured=second[:pairs], calibrate=True, **LEAST_SQUARES)
    assert bool(found.notice("few_remeasured")) == noted


def test_errors_that_cannot_be_known_stop_the_run():
    first, second, y = study(100)
    for options, words in [
        ({}, "needs to know the measurement errors"),
        ({"error_variance": 9}, "above the whole variance"),
        ({"remeasured": first.round(4)}, "cop"),
        ({"remeasured": first + 1}, "cop"),
        ({"remeasured": second[["a", "b"]]}, "'?c'?"),
        ({"remeasured": second.T}, "samples in columns, unlike X"),
        ({"remeasured": pd.concat([second[:30], second[:30] + 1])}, "only one occasion"),
        ({"error_variance": 0.01, "transform": ["none", "snv"]}, "units of one transformation"),
        ({"remeasured": second[:4]}, "Only 4 samples"),
        ({"remeasured": second.to_numpy()[:50]}, "which samples were measured again"),
        ({"remeasured": second, "error_variance": 1}, "Give one"),
        ({"remeasured": second, "loss": "coco"}, "CoCoLasso"),
    ]:
        with pytest.raises(mcreg.InputError, match=words):
            mcreg.cv(first, y, calibrate=True, **options)


def test_intervals_cover_the_true_effects_and_a_correlate_is_not_credited():
    tables = [
        mcreg.infer(first, y, remeasured=second[:500], calibrate=True).tables["effects"]
        for first, second, y in (study(1500, seed) for seed in range(15))
    ]
    table = pd.concat(tables).set_index(["predictor", "response"])
    true = pd.DataFrame(B, list("abc"), list("uv")).stack().loc[table.index].to_numpy()
    assert (table["lower"].le(true) & table["upper"].ge(true)).mean() >= 0.89
    assert table["selected"][true != 0].all() and table["selected"][true == 0].mean() < 0.1
    assert (table["uncorrected_upper"].loc["a", "u"] < 1).all()


def test_compare_calibrates_every_method():
    first, second, y = study(100)
    options = {"remeasured": second, "methods": "lasso,ridge", "folds": 2, "inner_folds": 3}
    found, plain = (mcreg.compare(first, y, calibrate=each, **options) for each in (True, False))
    ratios = found.tables["compare"]["error"] / plain.tables["compare"]["error"]
    assert_allclose(ratios, 1, atol=0.1)
    assert not np.allclose(ratios, 1)


def test_scikit_learn_agrees_with_the_commands():
    first, second, y = study(200)
    result = mcreg.fit(first, y, remeasured=second, calibrate=True, lambda_=0.1, tau=1)
    model = MCRegressor(lambda_=0.1, tau=1, calibrate=True).fit(first, y, remeasured=second)
    assert_allclose(model.coef_.T, slopes(result))
    assert_allclose(model.predict(first), result.predict(first))
    tuned = MCRegressorCV(calibrate=True, error_variance=1).fit(first, y)
    assert_allclose(
        tuned.predict(first), mcreg.cv(first, y, calibrate=True, error_variance=1).predict(first)
    )


@given(st.integers(1, 8), st.integers(0, 10), st.integers(0, 99))
def test_a_factored_covariance_acts_as_its_matrix(p, factors, seed):
    generator = np.random.default_rng(seed)
    factored = FactorCovariance(generator.uniform(0.1, 2, p), generator.normal(size=(p, factors)))
    matrix = np.diag(factored.diagonal) + factored.loadings @ factored.loadings.T
    rows = generator.normal(size=(3, p))
    assert_allclose(factored.times(rows), rows @ matrix, atol=1e-9)
    assert_allclose(factored.plus(factored, 2).solve(rows) @ matrix * 3, rows, atol=1e-9)


def test_few_repeats_do_not_blow_up_the_effects():
    misses = [
        np.abs(
            slopes(mcreg.fit(x, y, remeasured=x2[:20], calibrate=True, **LEAST_SQUARES)) - B
        ).max()
        for x, x2, y in (study(500, seed) for seed in range(60))
    ]
    assert max(misses) < 2
