"""Compact matrices give the results of their dense copies, and are never copied whole."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mcreg
from mcreg.data.dataset import Dataset
from mcreg.estimators.problem import Problem
from mcreg.io.matrices import compact_matrix
from mcreg.options import Model, SolverOptions
from mcreg.sklearn import MCRegressorCV

GRID = {"tau": "inf,10", "n_lambda": 5, "lambda_ratio": 0.2, "tol": 1e-8, "jobs": 1, "quiet": True}
FORMS = {
    "float32": lambda x: x.astype(np.float32),
    "float32 by column": lambda x: x.astype(np.float32, "F"),
    "int8": lambda x: x.astype(np.int8),
    "int8 by column": lambda x: x.astype(np.int8, "F"),
    "csr": sparse.csr_matrix,
    "coo of integers": lambda x: sparse.coo_array(x.astype(int)),
}


def counts(n=60, p=90, q=3):
    rng = np.random.default_rng(0)
    x = rng.binomial(2, rng.uniform(0.05, 0.4, p), (n, p)).astype(float)
    return x, x[:, :4] @ rng.normal(size=(4, q)) + rng.normal(0, 0.5, (n, q))


@pytest.fixture(autouse=True)
def treated_as_large(monkeypatch):
    monkeypatch.setattr("mcreg.estimators.problem.OWN_COPY", 0)
    monkeypatch.setattr("mcreg.data.compact._SMALL_COPY", 0)


def assert_same_result(ours, dense):
    assert_allclose(ours.tables["cv"]["error"], dense.tables["cv"]["error"], rtol=1e-6)
    assert_allclose(ours.coef(), dense.coef(), atol=1e-6)
    assert ours.run["notices"] == dense.run["notices"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("penalty", ["lasso", "group", "nuclear"])
def test_cv_and_predict_give_the_dense_result(form, penalty):
    x, y = counts()
    x[:, 7], x[:, 9] = 0, x[:, 8]
    ours, dense = (mcreg.cv(each, y, penalty=penalty, **GRID) for each in (FORMS[form](x), x))
    assert_same_result(ours, dense)
    assert_allclose(ours.predict(FORMS[form](x[:9])), dense.predict(x[:9]), atol=1e-6)


@pytest.mark.parametrize("form", ["float32", "int8 by column", "csr"])
def test_gaps_weights_covariates_and_left_out_columns(form):
    x, y = counts()
    rng = np.random.default_rng(1)
    x[rng.random(x.shape) < 0.05], y[rng.random(y.shape) < 0.1] = -1, np.nan
    options = GRID | {"na": "-1", "impute": "mean", "ignore": "x2", "weights": np.arange(60) % 3}
    options["covariates"] = {"age": rng.normal(size=60)}
    assert_same_result(mcreg.cv(FORMS[form](x), y, **options), mcreg.cv(x, y, **options))


def test_a_sparse_matrix_finds_its_extremes_among_its_stored_values_and_zeros():
    x = np.array([[0, 2, np.nan, -1, np.nan, 0], [0, 3, np.nan, 0, 4, 0], [0, 1, np.nan, 0, 0, 0]])
    stored = compact_matrix(sparse.csr_array(x))
    expected = [[0, 1, np.nan, -1, 0, 0], [0, 3, np.nan, 0, 4, 0]]
    assert_array_equal(stored.extremes(np.arange(3)), expected)
    assert stored.missing_cells == 4


@pytest.mark.parametrize("form", ["int8", "csr"])
def test_tall_and_transposed_matrices(form):
    x, y = counts(700, 6)
    ours = mcreg.cv(FORMS[form](x.T), y, transpose="x", **GRID)
    assert_same_result(ours, mcreg.cv(x, y, **GRID))


def test_a_narrow_data_frame_is_joined_by_its_index():
    x, y = counts()
    ids = [f"s{i}" for i in range(60)]
    x, y = pd.DataFrame(x, ids).add_prefix("snp"), pd.DataFrame(y, ids).iloc[::-1].iloc[5:]
    ours, dense = (mcreg.cv(each, y, match="common", **GRID) for each in (x.astype("int8"), x))
    assert_same_result(ours, dense)
    new = x.iloc[:7, ::-1]
    pd.testing.assert_frame_equal(ours.predict(new.astype("int8")), dense.predict(new), atol=1e-6)


@pytest.mark.parametrize("form", ["int8", "csr"])
def test_compare_stability_and_scikit_learn(form):
    x, y = counts()
    both, run = (FORMS[form](x), x), {"jobs": 1, "quiet": True}
    ours, dense = (mcreg.compare(each, y, methods="lasso-1", n_lambda=4, **run) for each in both)
    assert_allclose(ours.tables["compare"]["error"], dense.tables["compare"]["error"], rtol=1e-4)
    ours, dense = (mcreg.stability(each, y, pairs=5, **run) for each in both)
    pd.testing.assert_frame_equal(ours.tables["stability"], dense.tables["stability"])
    ours, dense = (MCRegressorCV(tau=10, tol=1e-8).fit(each, y).predict(each) for each in both)
    assert_allclose(ours, dense, atol=1e-6)


@pytest.mark.parametrize("form", ["float32", "float32 by column", "csr"])
@pytest.mark.parametrize("relative_slack", [0, 2.1e-7])
def test_products_keep_within_their_slack(form, relative_slack):
    x, y = counts(1100, 1200)
    z = np.cos(np.arange(1100))[:, None]
    x[:, :3] += np.hstack([1e3 * z, 0 * z + 1e6, 1e6 * (np.arange(1100) == 0)[:, None]])
    x[50, 4], x[:, 5] = np.nan, 7
    data = Dataset.of(compact_matrix(FORMS[form](x)), y, z).take(np.arange(40, 1100))
    problem = Problem(data, Model(), SolverOptions())
    a = problem.yt.T + 0.01
    norm = np.linalg.norm(a, axis=0).max()
    error = problem.x.times(a, relative_slack * norm) - problem.x.whole() @ a
    assert np.abs(error).max() <= max(relative_slack, 1e-12) * norm


@pytest.mark.parametrize("form", ["float32", "csr"])
@pytest.mark.parametrize("value", [np.inf, np.nan, -127])
def test_a_bad_cell_gets_the_error_of_the_dense_matrix(form, value):
    x, y = counts()
    x[11, 5] = value
    messages = []
    for each in (FORMS[form](x), x):
        with pytest.raises(mcreg.InputError, match="row 12, column 6") as error:
            mcreg.fit(each, y)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_a_response_among_sparse_predictors_is_found():
    x, y = counts()
    x[:, 20] = y[:, 1]
    with pytest.raises(mcreg.InputError, match=r"'x21'.*response 'y2'"):
        mcreg.fit(sparse.csc_array(x), y)


def test_repeated_entries_are_summed_and_the_callers_matrix_is_unchanged():
    matrix = sparse.csc_array(([1.0, 2, 3], [2, 0, 2], [0, 3, 3]), (3, 2))
    assert_array_equal(compact_matrix(matrix)[:], [[2, 0], [0, 0], [4, 0]])
    assert_array_equal(matrix.data, [1, 2, 3])


def test_the_fingerprint_follows_the_values():
    x, y = counts()
    changed = x.copy()
    changed[-1, -1] += 1
    for form in (FORMS["int8"], FORMS["csr"], lambda x: pd.DataFrame(x, dtype="float32")):
        runs = [mcreg.fit(form(each), y, lambda_=9, tau=1).run for each in (x, x.copy(), changed)]
        first, again, other = (run["inputs"]["x"]["sha256"] for run in runs)
        assert first == again != other


@pytest.mark.parametrize("form", ["int8", "csr"])
def test_no_step_makes_a_dense_copy(form):
    x, y = counts(2000, 8000, 2)
    x[:, 10:] *= np.arange(2000)[:, None] % 20 == 0
    options = {"tau": np.inf, "lambda_": 0.5, "folds": 2, "jobs": 1, "quiet": True}
    mcreg.cv(FORMS[form](x[:60, :90]), y[:60], **options)  # This loads the compiled code.
    stored = FORMS[form](x)
    tracemalloc.start()
    mcreg.cv(stored, y, **options).predict(stored)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.size


@pytest.mark.parametrize("options", [{"penalty": "auto"}, {"penalty": "ridge"}])
def test_a_method_that_needs_a_dense_x_says_so(monkeypatch, options):
    x, y = counts(300, 3000)
    monkeypatch.setattr("mcreg.resources._memory_limit", lambda: 2 * x.nbytes)
    monkeypatch.setattr("mcreg.estimators.requirements.OWN_COPY", 0)
    with pytest.raises(mcreg.InputError, match=r"works on a dense X.*sparse penalty"):
        mcreg.cv(x.astype(np.int8), y, **options)
    assert mcreg.cv(x.astype(np.int8), y, **GRID).selected["nonzero"]


def test_a_look_ahead_that_would_hold_too_much_of_x_says_so(monkeypatch):
    x, y = counts(400, 1500)
    whole = mcreg.cv(x, y, tau=np.inf, jobs=1, quiet=True)
    monkeypatch.setattr("mcreg.selection.look_ahead._MOST_VALUES", 400 * 5)
    short = mcreg.cv(x, y, tau=np.inf, jobs=1, quiet=True)
    assert short.selected == whole.selected
    assert "cut short" in " ".join(set(short.run["notices"]) - set(whole.run["notices"]))
