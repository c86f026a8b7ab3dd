import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mcreg.data.design import DesignMatrix
from mcreg.losses.convex_approximation import GeneralisedLeastSquares, low_rank_factor
from mcreg.losses.least_squares import Evaluation
from mcreg.losses.mean_covariance import Likelihood, MeanCovariance


def build(x, y, tau, phi, weights):
    root = np.sqrt(weights / weights.sum())[:, None]
    observed = (1.0 - np.isnan(y)).T.copy() if np.isnan(y).any() else None
    return MeanCovariance(
        DesignMatrix((root * x).T.copy()), np.nan_to_num(root * y).T.copy(), observed, phi, tau
    )


def evaluate(loss, b, rows, cols):
    restricted, values, gradient = (
        loss.restrict(rows.copy(), cols.copy()),
        b[rows, cols],
        np.empty(rows.size),
    )
    work = restricted.workspace()
    point = Evaluation(
        restricted, values, *restricted.kernel(restricted.kernel_data, values, gradient, work), work
    )
    vars(point)["gradient"] = gradient
    return point


def everywhere(loss, b):
    return evaluate(loss, b, *np.divmod(np.arange(b.size), b.shape[1]))


@st.composite
def cases(draw, missing=(0.0, 0.3)):
    """Either side of B may be the smaller one, and B may be dense or sparse."""
    p, q, seed = draw(st.integers(1, 6)), draw(st.integers(1, 6)), draw(st.integers(0, 999))
    x, y = oracles.problem(9, p, q, seed, missing=draw(st.sampled_from(missing)))
    rng = np.random.default_rng(seed)
    b = rng.normal(size=(p, q)) * (rng.random((p, q)) < draw(st.sampled_from([0.4, 1.0])))
    b[0, 0] = 0.7
    phi = rng.uniform(0, 2, p) * (rng.random(p) < 0.8)
    return x, y, b, draw(st.sampled_from([0.3, 5.0, np.inf])), phi, rng.uniform(0.2, 3, 9)


@given(cases())
def test_value_and_gradient_match_the_definition(case):
    x, y, b, *settings = case
    rows, cols = np.nonzero(b)
    point = evaluate(build(x, y, *settings), b, rows, cols)
    numeric = oracles.differences(lambda b: oracles.loss(x, y, b, *settings), b).reshape(b.shape)
    assert point.value == pytest.approx(oracles.loss(x, y, b, *settings), rel=1e-11)
    assert_allclose(point.gradient, numeric[rows, cols], atol=1e-6)
    assert_allclose(point.full_gradient(), numeric, atol=1e-6)


@pytest.mark.parametrize(("p", "q"), [(90, 70), (70, 90)])
def test_large_sides_match_the_definition(p, q):
    x, y = oracles.problem(20, p, q)
    b = np.random.default_rng(1).normal(size=(p, q)) / 5
    point = everywhere(build(x, y, 2.0, np.ones(p), np.ones(20)), b)
    assert point.value == pytest.approx(oracles.loss(x, y, b, 2.0), rel=1e-11)
    assert_allclose(point.full_gradient(), oracles.gradient(x, y, b, 2.0), atol=1e-9)


@given(cases())
def test_hessian_matches_differences_of_the_gradient(case):
    x, y, b, *settings = case
    loss = build(x, y, *settings)
    point = everywhere(loss, b)
    numeric = oracles.differences(lambda b: everywhere(loss, b).gradient, b)
    assert_allclose(point.hessian(point.restricted.rows, point.restricted.cols), numeric, atol=1e-5)


def check_hessian_in_other_bases(loss, b):
    point, rng = everywhere(loss, b), np.random.default_rng(2)
    left, right = (rng.normal(size=(size, size)) for size in b.shape)
    right = np.linalg.qr(right)[0]
    entries, basis = (point.restricted.rows, point.restricted.cols), np.kron(left, right)
    expected = basis.T @ point.hessian(*entries) @ basis
    assert_allclose(point.hessian(*entries, (left, right)), expected, atol=1e-8)


@given(cases())
def test_hessian_in_other_bases(case):
    x, y, b, *settings = case
    check_hessian_in_other_bases(build(x, y, *settings), b)


def test_hessian_in_other_bases_with_many_missing_cells():
    x, y = oracles.problem(1000, 3, 4, missing=0.3)
    b = np.random.default_rng(1).normal(size=(3, 4))
    check_hessian_in_other_bases(build(x, y, 2.0, np.ones(3), np.ones(1000)), b)


@given(cases(missing=[0.0]))
def test_likelihood_is_the_gaussian_one_at_its_best_variance(case):
    x, y, b, tau, phi, weights = case
    plain, q = build(x, y, tau, phi, weights), b.shape[1]
    loss = Likelihood(plain.x, plain.yt, None, phi, tau, q)
    rows, cols = np.nonzero(b)
    point, whole = evaluate(loss, b, rows, cols), everywhere(loss, b)
    kappa = oracles.loss(x, y, b, tau, phi, weights) / q

    def definition(b):
        log_det = np.linalg.slogdet(np.eye(q) + b.T * phi @ b / tau)[1]
        return oracles.loss(x, y, b, tau, phi, weights) + kappa * log_det

    numeric = oracles.differences(definition, b).reshape(b.shape)
    assert point.value == pytest.approx(definition(b), rel=1e-11)
    assert loss.estimates(point)["sigma2_sq"] == pytest.approx(kappa)
    assert_allclose(point.gradient, numeric[rows, cols], atol=1e-6)
    assert_allclose(point.full_gradient(), numeric, atol=1e-6)
    second = oracles.differences(lambda c: oracles.differences(definition, c, 1e-4), b, 1e-4)
    assert_allclose(whole.hessian(whole.restricted.rows, whole.restricted.cols), second, atol=2e-4)


@given(cases())
def test_convex_approximation_keeps_the_pilots_weights(case):
    x, y, b, tau, phi, _ = case
    plain, pilot = build(x, y, tau, phi, np.ones(9)), np.cos(np.arange(b.size)).reshape(b.shape)
    loss = GeneralisedLeastSquares(plain.x, plain.yt, plain.observed, low_rank_factor(pilot, tau))
    w, point = np.linalg.inv(np.eye(b.shape[1]) + pilot.T @ pilot / tau), everywhere(loss, b)

    def definition(b):
        residual = np.nan_to_num(y - x @ b)
        return np.trace(residual @ w @ residual.T) / 9

    assert point.value == pytest.approx(definition(b), rel=1e-11)
    assert_allclose(point.gradient, oracles.differences(definition, b), atol=1e-6)
    assert_allclose(point.full_gradient().ravel(), point.gradient, atol=1e-12)
    numeric = oracles.differences(lambda b: everywhere(loss, b).gradient, b)
    assert_allclose(point.hessian(point.restricted.rows, point.restricted.cols), numeric, atol=1e-5)
    check_hessian_in_other_bases(loss, b)


def test_factorised_loss():
    x, y = oracles.problem()
    rng, tau = np.random.default_rng(3), 2.0
    a, v, phi = rng.normal(size=(12, 2)), np.linalg.qr(rng.normal(size=(4, 2)))[0], rng.random(12)
    e, k = y @ v - x @ a, np.linalg.inv(np.eye(2) + a.T * phi @ a / tau)
    expected = np.trace(e @ k @ e.T) + (y**2).sum() - ((y @ v) ** 2).sum()
    point = everywhere(build(x, y, tau, phi, np.ones(40)), a @ v.T)
    assert 40 * point.value == pytest.approx(expected)


def test_gradient_is_unbiased_at_the_true_tau_only():
    """Theorem 1 of Molstad et al., with σ² = 0.5 and γ² = 2."""
    rng = np.random.default_rng(4)
    z, b = np.tile(rng.normal(size=(20, 3)), (20_000, 1)), rng.normal(size=(3, 2))
    x, y = z + np.sqrt(0.5) * rng.normal(size=z.shape), z @ b + rng.normal(0, 2**0.5, (len(z), 2))
    bias = {
        tau: np.abs(everywhere(build(x, y, tau, np.ones(3), np.ones(len(z))), b).gradient).max()
        for tau in (1.0, 4.0, np.inf)
    }
    assert bias[4.0] < 0.015
    assert min(bias[1.0], bias[np.inf]) > 0.2
