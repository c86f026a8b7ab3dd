"""Data and options at the edge of what can be fitted."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mcreg
from mcreg.penalties import PENALTIES

POINT = {"tau": 3, "lambda_": 0.2, "tol": 1e-9}
FOLDS = {"samples": {"fold": np.arange(40) % 4}, "foldid": "fold"}


def notices(result):
    return " ".join(result.run["notices"])


@pytest.mark.parametrize("penalty", ["lasso", "group", "ridge", "nuclear"])
def test_constant_columns_change_nothing(penalty):
    x, y = oracles.frames()
    nearly = np.where(np.arange(40) % 2, 0.1 + 0.2, 0.3)
    result = mcreg.cv(x.assign(flat=0.1, dust=nearly), y.assign(same=0.7), penalty=penalty, **POINT)
    coefficients = result.coef()
    assert not coefficients.loc[["flat", "dust"]].any(axis=None)
    assert coefficients["same"].tolist() == [0.7] + [0] * 14
    assert_allclose(coefficients.iloc[:13, :4], mcreg.fit(x, y, penalty=penalty, **POINT).coef())
    plain = mcreg.cv(x, y, penalty=penalty, **POINT)
    assert result.selected["error"] == pytest.approx(plain.selected["error"])
    assert all(f"'{name}'" in notices(result) for name in ("flat", "dust", "same"))


@pytest.mark.parametrize("penalty", ["lasso", "ridge", "nuclear"])
@pytest.mark.parametrize(("p", "q"), [(12, 4), (1, 1)])
def test_columns_that_are_constant_in_one_fold(penalty, p, q):
    x, y = oracles.frames(p=p, q=q)
    trained = np.arange(40) % 4 > 0
    x.loc[trained, "x1"], y.loc[trained, "y1"] = 0.1, 0.3
    result = mcreg.cv(x, y, penalty=penalty, **FOLDS)
    assert_allclose(result.tables["cv_predictions"]["y1"][::4], 0.3)
    assert "in a training fold" in notices(result)


def test_a_response_that_a_training_fold_never_sees():
    x, y = oracles.frames()
    y["y1"] += 1000
    y.loc[np.arange(40) % 4 > 0, "y1"] = np.nan
    result = mcreg.cv(x, y, **FOLDS)
    assert result.selected["error"] < 1
    assert result.tables["cv_responses"]["r2"][0] == pytest.approx(0, abs=1e-9)
    assert "in a training fold" in notices(result)


def test_a_response_with_no_values_is_refused():
    x, y = oracles.frames()
    with pytest.raises(mcreg.InputError, match="no values for 'y2'"):
        mcreg.fit(x, y.assign(y2=np.nan))


@pytest.mark.parametrize("penalty", ["lasso", "group"])
def test_duplicated_predictors_converge_and_are_named(penalty):
    x, y = oracles.frames()
    result = mcreg.cv(x.assign(twin=x["x1"]), y, penalty=penalty)
    assert result.tables["cv"]["converged"].all()
    assert "told apart: 'x1', 'twin'." in notices(result)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("shape", [(30, 5, 1), (30, 1, 3), (8, 3, 2)])
def test_smallest_shapes(penalty, shape):
    x, y = oracles.problem(*shape, noise=0.1)
    result = mcreg.cv(x, y, penalty=penalty)
    assert result.tables["cv"]["converged"].all()
    assert result.selected["error"] < 0.5 * result.run["empty"]["error"]


def test_leave_one_out():
    result = mcreg.cv(*oracles.problem(n=12), folds=12, tau="inf", n_lambda=5)
    assert result.tables["folds"]["fold"].is_unique


@pytest.mark.parametrize("seed", range(5))
def test_pure_noise_is_called_no_better_than_empty(seed):
    rng = np.random.default_rng(seed)
    result = mcreg.cv(rng.normal(size=(50, 30)), rng.normal(size=(50, 4)))
    assert "no better than the empty model" in notices(result)


def test_a_grid_that_stops_too_soon_is_named_beside_a_useless_model():
    said = notices(mcreg.cv(*oracles.problem(), tau="inf", n_lambda=2, lambda_ratio=0.999))
    assert "no better than the empty model" in said and "smallest, at the edge" in said


def test_a_signal_is_not_called_noise():
    assert "no better" not in notices(mcreg.cv(*oracles.problem()))


def test_fits_that_do_not_converge_are_counted_and_never_selected():
    result = mcreg.cv(*oracles.problem(), max_iter=2, lambda_="5,0.2,0.1", tau=3)
    assert result.tables["cv"]["converged"].tolist() == [True, False, False]
    assert result.selected["lambda"] == 5
    assert "12 fits did not converge" in notices(result)
    with pytest.raises(mcreg.InputError, match="did not converge"):
        result.coef(lambda_=0.1)


@pytest.mark.parametrize("command", [mcreg.fit, mcreg.cv])
def test_with_no_converged_fit_the_run_fails(command):
    with pytest.raises(mcreg.RunError, match="`max_iter`"):
        command(*oracles.problem(), max_iter=2, lambda_=0.1)


def test_a_tiny_tau_and_lambda_end_within_the_iteration_limit():
    path = mcreg.fit(*oracles.problem(15, 30, 3), tau=0.01, lambda_="5,1e-8").tables["path"]
    assert path["iterations"].max() <= 100_000
    assert path["converged"].tolist() == (path["kkt"] <= 1e-4).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 41}, "41 folds cannot be made from 40 samples"),
        ({"samples": {"g": [1, 2] * 20}, "groups": "g"}, "5 folds cannot be made from 2 groups"),
        ({"samples": {"f": [1] * 40}, "foldid": "f"}, "fewer than 2 samples to train on"),
        ({"samples": {"w": [1, -1] * 20}, "weights": "w"}, "row 2, column 'w'.*negative"),
        ({"penalty": "none"}, "outnumber the samples"),
        ({"lambda_": "1,0"}, "outnumber the samples"),
        ({"tau": 0}, "`tau` must be above 0"),
        ({"tau": "1,nan"}, "`tau` must be above 0"),
        ({"lambda_": -1}, "`lambda_` must be 0 or more"),
        ({"lambda_": 1, "n_lambda": 5}, "cannot go with `n_lambda`"),
        ({"n_lambda": 10**9}, "from 1 to 10,000"),
        ({"foldid": "f", "repeats": 2}, "cannot go with `repeats`"),
        ({"mix": 0.2}, "it goes with sparse-group"),
        ({"penalty": "ridge", "alpha": 0.5}, "`alpha` has no meaning"),
        ({"alpha": 0}, 'use `penalty="ridge"`'),
        ({"penalty": "scda"}, "must be one of 'lasso'"),
        ({"nfolds": 5}, "Did you mean 'folds'"),
        ({"covariates": "age"}, "is `samples` missing"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(mcreg.InputError, match=message):
        mcreg.cv(*oracles.problem(p=45), **options)


def test_no_penalty_needs_enough_samples_in_every_fold():
    with pytest.raises(mcreg.InputError, match="outnumber the samples"):
        mcreg.cv(*oracles.problem(p=35), penalty="none")


def test_nothing_to_fit_is_refused():
    x, y = oracles.frames()
    for message, pair in (("Every predictor", (x * 0, y)), ("Every response", (x, y * 0))):
        with pytest.raises(mcreg.InputError, match=f"{message} is constant"):
            mcreg.cv(*pair)
    free = {"predictor": ["x1"], "penalty_factor": [0]}
    with pytest.raises(mcreg.InputError, match="No penalised predictor is correlated"):
        mcreg.cv(x[["x1"]].assign(twice=2 * x["x1"]), y, predictors=free, tau="inf")
    with pytest.raises(mcreg.InputError, match="Every penalty_factor is 0"):
        mcreg.cv(x, y, predictors=pd.DataFrame({"predictor": x.columns, "penalty_factor": 0}))


def test_a_job_past_the_memory_is_refused_with_its_size():
    x, y = oracles.problem(5, 400_000, 3)
    with pytest.raises(mcreg.InputError, match=r"needs about 7,\d+\.\d GB"):
        mcreg.fit(x, np.tile(y, 133_000))
