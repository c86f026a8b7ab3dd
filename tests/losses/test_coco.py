"""CoCoLasso's loss, and known error variances."""

import cvxpy
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import mcreg
from mcreg.losses.projection import nearest_psd_root


def centred(*arrays):
    return [values - values.mean(axis=0) for values in arrays]


@pytest.mark.parametrize("seed", range(3))
def test_projection_agrees_with_a_convex_solver(seed):
    x = np.random.default_rng(seed).normal(size=(5, 8))
    matrix, k = x.T @ x / 5 - 0.4 * np.eye(8), cvxpy.Variable((8, 8), PSD=True)
    least = cvxpy.Problem(cvxpy.Minimize(cvxpy.max(cvxpy.abs(k - matrix)))).solve("CLARABEL")
    root = nearest_psd_root(matrix, 1e-8, 20_000)
    assert np.abs(root.T @ root - matrix).max() == pytest.approx(least, abs=1e-6)


def test_coco_without_errors_is_the_lasso():
    x, y = oracles.problem(20, 30)
    coco, lasso = mcreg.cv(x, y, loss="coco", error_variance=0), mcreg.cv(x, y, tau="inf")
    assert coco.coef().equals(lasso.coef())


@pytest.mark.parametrize("scale", ["none", "both"])
def test_coco_and_its_calibrated_error_by_hand(scale):
    """With many samples the corrected matrix needs no projection. The variance is in X's units."""
    x, y = oracles.problem(400, 4, 2)
    sheet = {"fold": np.arange(400) % 2}
    model = {"loss": "coco", "error_variance": 0.1, "lambda_": 1e-9, "scale": scale}
    result = mcreg.cv(x, y, samples=sheet, foldid="fold", **model)

    def solved(x, y):
        x, y = centred(x, y)
        return np.linalg.solve(x.T @ x / len(x) - 0.1 * np.eye(4), x.T @ y / len(x))

    errors = []
    for held in (sheet["fold"] == 0, sheet["fold"] == 1):
        b = solved(x[~held], y[~held])
        residual = y[held] - y[~held].mean(axis=0) - (x[held] - x[~held].mean(axis=0)) @ b
        errors.append((residual**2).mean(axis=0) - 0.1 * (b**2).sum(axis=0))
    unit = y.var(axis=0) if scale == "both" else 1
    assert_allclose(oracles.slopes(result), solved(x, y), atol=1e-6)
    assert result.selected["error"] == pytest.approx(np.mean(np.array(errors) / unit), rel=1e-6)


def test_cocos_path_ends_without_failing(here):
    x, y = oracles.problem(20, 40, 3)
    result = mcreg.fit(x, y, loss="coco", error_variance="0.3,0.1", lambda_ratio=1e-3, out="out")
    path = result.tables["path"]
    assert path["converged"].all()
    assert 5 < path.groupby("error_variance").size().max() < 40
    assert any("no usable minimum" in notice for notice in result.run["notices"])
    point = {"error_variance": 0.3, "lambda_": path["lambda"][4]}
    assert mcreg.load("out").coef(**point).equals(result.coef(**point))


def test_cv_says_when_cocos_path_is_cut_short():
    data = mcreg.simulate(n=60, p=80, q=5, seed=2, setting=0.2)
    result = mcreg.cv(data["X"], data["Y"], loss="coco", error_variance=0.9)
    assert result.selected["lambda"] == result.tables["cv"].query("converged")["lambda"].min()
    assert "no usable minimum below some lambda" in " ".join(result.run["notices"])


@pytest.mark.parametrize("seed", range(4))
def test_no_fit_that_has_blown_up_is_selected(seed):
    """The errors are correlated, so subtracting their variances leaves negative eigenvalues."""
    rng = np.random.default_rng(seed)
    true = rng.normal(size=(1500, 4)) @ rng.normal(size=(4, 12)) / 2
    errors = 0.7 * rng.normal(size=(1500, 12)) + 0.7 * rng.normal(size=(1500, 2)).repeat(6, axis=1)
    y = true[:, :5] + rng.normal(size=(1500, 5))
    result = mcreg.cv(true + errors, y, loss="coco", error_variance=0.98)
    assert result.tables["cv_responses"]["r2"].min() > -0.5


def test_a_large_correction_of_an_unreliable_predictor_has_not_diverged():
    true, error, noise = np.random.default_rng(0).normal(size=(3, 50_000, 1))
    fit = mcreg.fit(
        true + 2 * error, true + 0.5 * noise, loss="coco", error_variance=4, lambda_=1e-3
    )
    assert oracles.slopes(fit).item() == pytest.approx(1, abs=0.1)


def test_large_opposite_effects_of_correlated_predictors_have_not_diverged():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(3000, 2)) @ [[1, 0.9], [0, 0.436]]
    y = rng.normal(true @ [[1], [-1]], 0.1)
    result = mcreg.cv(rng.normal(true, 0.5), y, loss="coco", error_variance=0.25)
    assert result.coef().to_numpy()[1:, 0] == pytest.approx([1, -1], abs=0.1)


def test_an_error_variance_above_a_predictors_own_is_named():
    data = mcreg.simulate(n=60, p=20, q=5, seed=2, setting=0.6)
    x = data["X"] * np.where(np.arange(20) < 6, 0.1, 1)
    said = " ".join(mcreg.cv(x, data["Y"], loss="coco", error_variance=0.6).run["notices"])
    assert "the whole variance of 'x1'" in said
