import pickle
import subprocess
import sys

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mcreg
from mcreg.sklearn import MCRegressor, MCRegressorCV


@pytest.mark.parametrize("estimator", [MCRegressor(), MCRegressorCV()])
def test_check_estimator(estimator):
    statuses = [check["status"] for check in check_estimator(estimator, on_skip=None)]
    assert statuses.count("passed") > 40


def test_it_is_scikit_learns_lasso_at_infinite_tau():
    x, y = oracles.problem()
    weights = 1 + np.arange(40) % 3
    ours = MCRegressor(lambda_=0.2, tau=np.inf, scale="none", tol=1e-10).fit(x, y, weights)
    assert_allclose(ours.coef_, Lasso(0.1, tol=1e-14).fit(x, y, weights).coef_, atol=1e-7)


def test_a_grid_search_over_a_pipeline_agrees_with_the_built_in_one():
    x, y = oracles.frames()
    grid, folds = (
        {"lambda_": [1, 0.3, 0.1, 0.01], "tau": [30, 3]},
        KFold(4, shuffle=True, random_state=0),
    )
    pipeline = make_pipeline(StandardScaler(), MCRegressor(penalty="group", scale="x"))
    named = {f"mcregressor__{name}": values for name, values in grid.items()}
    search = GridSearchCV(pipeline, named, cv=folds, scoring="neg_mean_squared_error").fit(x, y)
    ours = MCRegressorCV(penalty="group", scale="x", cv=folds, **grid).fit(x, y)
    assert ours.best_params_["lambda_"] == search.best_params_["mcregressor__lambda_"]
    assert ours.result_.selected["error"] == pytest.approx(-search.best_score_, rel=1e-4)
    assert_allclose(ours.predict(x), search.predict(x), atol=1e-3)
    assert list(ours.result_.coef()) == list(y)


def test_groups_and_missing_responses_reach_the_fit():
    x, y = oracles.problem(missing=0.1)
    groups = np.arange(40) // 4
    expected = mcreg.cv(x, y, samples={"g": groups}, groups="g").predict(x)
    assert_allclose(MCRegressorCV().fit(x, y, groups=groups).predict(x), expected)
    search = GridSearchCV(MCRegressor(), {"lambda_": [5, 0.1]}).fit(x, y)
    assert search.best_params_ == {"lambda_": 0.1}
    with pytest.raises(ValueError, match="each sample once"):
        MCRegressorCV(cv=ShuffleSplit(3)).fit(x, y)


def test_commands_do_not_import_scikit_learn(here):
    script = """import sys; from mcreg.cli import main
for line in "simulate --n 20 --p 9 --q 2 -o .", "cv", "report mcreg-cv -o a.html":
    main(line.split(), standalone_mode=False)
assert "sklearn" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_unconverged_fits_raise_a_convergence_warning():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        MCRegressorCV(max_iter=2, lambda_=[5, 0.2, 0.1], tau=3).fit(*oracles.problem())


def test_a_group_splitter_keeps_subjects_together_in_the_pilot_too():
    rng, subject = np.random.default_rng(0), np.arange(60) // 3
    x, y = (rng.normal(size=(20, k))[subject] + rng.normal(0, 0.01, (60, k)) for k in (40, 2))
    options = {"adaptive": True, "tau": np.inf, "lambda_": 0.1}
    ours = MCRegressorCV(cv=GroupKFold(4), **options).fit(x, y, groups=subject)
    grouped = mcreg.fit(x, y, samples={"g": subject}, groups="g", **options)
    assert_allclose(ours.coef_.T, oracles.slopes(grouped))
    assert not np.allclose(ours.coef_.T, oracles.slopes(mcreg.fit(x, y, **options)), atol=0.01)


def test_the_result_is_that_of_the_fit_and_a_pickle_holds_no_predictors():
    x, y = oracles.problem(n=100, p=300)
    expected, model = mcreg.fit(x, y, tau=10, lambda_=0.5), MCRegressor(lambda_=0.5).fit(x, y)
    x[:] = 0
    stored = pickle.dumps(model)
    assert len(stored) < x.nbytes / 2
    assert_allclose(
        pickle.loads(stored).result_.tables["fit_responses"]["mse"],
        expected.tables["fit_responses"]["mse"],
    )
    assert "300 predictors" in model.result_.summary()


def masked(values):
    """The missing values are masked, and a code lies under the mask."""
    return np.ma.masked_equal(np.nan_to_num(values, nan=-999), -999)


def objects(values):
    return np.where(np.isnan(values), pd.NA, values.astype(object))


def labelled(values):
    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values)


WITH_GAPS = pytest.mark.parametrize(
    "form",
    [
        masked,
        objects,
        lambda values: masked(values).astype("int16"),
        lambda values: objects(values).tolist(),
        lambda values: labelled(objects(values)),
        lambda values: labelled(values).astype("Float64"),
        lambda values: labelled(values).astype("Int64"),
    ],
)


@pytest.fixture(scope="module")
def whole_numbers():
    """Data that every form can hold exactly, and a model of them."""
    x, y = (np.round(10 * values) for values in oracles.problem(n=60, missing=0.15))
    return x, y, MCRegressorCV(tau=np.inf).fit(x, y)


@WITH_GAPS
def test_every_form_of_a_missing_response_is_missing(whole_numbers, form):
    x, y, model = whole_numbers
    expected = oracles.slopes(mcreg.fit(x, y, tau=10, lambda_=0.1))
    assert_allclose(MCRegressor().fit(x, form(y)).coef_.T, expected)
    assert_allclose(oracles.slopes(mcreg.fit(x, form(y), tau=10, lambda_=0.1)), expected)
    squares = np.nansum((y - model.predict(x)) ** 2, axis=0)
    r2 = 1 - squares / np.nansum((y - np.nanmean(y, axis=0)) ** 2, axis=0)
    assert model.score(x, form(y)) == pytest.approx(r2.mean())
    assert_allclose(model.predict(x, form(y)), model.result_.predict(x, given=y))


@WITH_GAPS
def test_no_form_of_a_missing_predictor_weight_or_group_is_used(whole_numbers, form):
    x, y, model = whole_numbers
    assert_allclose(model.predict(form(x)), model.predict(x))
    gappy, column = x.copy(), np.r_[np.nan, np.arange(59) // 3 + 1]
    gappy[0, 0] = np.nan
    for method in (model.predict, model.predict_interval, model.diagnostics):
        with pytest.raises(ValueError, match="X contains NaN"):
            method(form(gappy))
    with pytest.raises(ValueError, match="X contains NaN"):
        MCRegressor().fit(form(gappy), y)
    for method in (MCRegressor().fit, model.score):
        with pytest.raises(ValueError, match=r"sample_weight .* none may be missing"):
            method(x, y, form(column))
    with pytest.raises(ValueError, match=r"groups .* none may be missing"):
        MCRegressorCV().fit(x, y, groups=form(column))


def test_a_grid_search_skips_pandas_missing_values(whole_numbers):
    x, y, _ = whole_numbers
    search = GridSearchCV(MCRegressor(), {"lambda_": [5, 0.1]}, error_score="raise")
    assert search.fit(x, pd.DataFrame(y).astype("Float64")).best_params_ == {"lambda_": 0.1}


def test_score_refuses_responses_of_another_shape(whole_numbers):
    x, y, model = whole_numbers
    for wrong in (y[:, :2], y[:, 0], y[:30], y.T, np.c_[y, y], pd.DataFrame({"y1": y[:, 0]})):
        with pytest.raises(ValueError, match="shape"):
            model.score(x, wrong)


@pytest.mark.parametrize("names", [[0, 1, 2, 3], [2, 1, 4, 3], [0.5, 450, 7, 9], [" a", *"bcd"]])
def test_responses_go_by_name(whole_numbers, names):
    x, values, unnamed = whole_numbers
    y = pd.DataFrame(values, columns=names)
    model, backwards = MCRegressorCV(tau=np.inf).fit(x, y), y.iloc[:, ::-1]
    assert list(model.result_.coef()) == list(mcreg.fit(x, y, tau=10, lambda_=1).coef())
    assert_allclose(model.predict(x, backwards), unnamed.predict(x, values))
    assert model.score(x, backwards) == pytest.approx(unnamed.score(x, values))
    second = np.where([False, True, False, False], values, np.nan)
    for given in (y.iloc[:, [1]], y.iloc[:, 1]):
        assert_allclose(model.predict(x, given), unnamed.predict(x, second))
    with pytest.raises(ValueError, match="'other', which the model does not predict"):
        model.predict(x, backwards.rename(columns={names[0]: "other"}))


@pytest.mark.parametrize(
    "form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array, scipy.sparse.coo_array]
)
def test_every_method_takes_sparse_predictors(whole_numbers, form):
    x, y, model = whole_numbers
    assert_allclose(model.predict(form(x), y), model.predict(x, y))
    assert_allclose(model.predict_interval(form(x), given=y), model.predict_interval(x, given=y))
    pd.testing.assert_frame_equal(model.diagnostics(form(x)), model.diagnostics(x))
    assert model.score(form(x), y) == pytest.approx(model.score(x, y))
