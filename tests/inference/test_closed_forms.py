"""The parts of inference agree with least squares, with formulas and with brute force."""

from itertools import product

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.storage import StoredMatrix
from mcreg.inference import components, predictors
from mcreg.inference.affected import _SHARES, _SLABS, affected
from mcreg.inference.covariance import ErrorCovariance
from mcreg.inference.effects import estimate_effects
from mcreg.inference.imputation import imputed
from mcreg.inference.multiplicity import bayesian_q_values, q_values, simes
from mcreg.inference.sandwich import as_normal, sandwich
from mcreg.inference.whitening import Groups, Whitening
from mcreg.parallel.workers import INLINE


def least_squares(design, y):
    """The coefficients, their standard errors and the residual degrees of freedom."""
    inverse, df = np.linalg.inv(design.T @ design), len(y) - design.shape[1]
    b = inverse @ design.T @ y
    return b, np.sqrt(np.diag(inverse) * np.sum((y - design @ b) ** 2) / df), df


@pytest.mark.parametrize("complicated", [False, True])
def test_tall_data_give_least_squares(complicated):
    rng = np.random.default_rng(0)
    x, _ = oracles.problem(n=800, p=8)
    z = rng.normal(size=(800, 2 * complicated))
    weights = rng.uniform(0.2, 5, 800) ** complicated
    y = 0.1 * x[:, :3] + z.sum(axis=1)[:, None] + rng.normal(size=(800, 3)) / np.c_[weights] ** 0.5
    y[rng.random(y.shape) < 0.2 * complicated] = np.nan
    found = estimate_effects(Dataset.of(x, y, z, weights), INLINE, background=False)
    tests, units = found.conditional, found.units
    for k, seen in enumerate(~np.isnan(y.T)):
        root = np.sqrt(weights[seen])
        design = root[:, None] * np.c_[x, z, np.ones(800)][seen]
        b, se, df = least_squares(design, root * y[seen, k])
        assert_allclose(((tests.estimate * units)[:, k] - b[:8]) / se[:8], 0, atol=0.002)
        assert_allclose((tests.se * units)[:, k], se[:8], rtol=0.002)
        assert_allclose((tests.margin * units)[:, k], stats.t.ppf(0.975, df) * se[:8], rtol=0.005)


def test_nothing_jumps_at_ten_samples_for_each_predictor():
    x, y = oracles.problem(n=122, p=12)
    fewer, more = (
        estimate_effects(Dataset.of(x[:n], y[:n]), INLINE).conditional for n in (119, 122)
    )
    assert np.median(np.abs(more.se / fewer.se - 1)) < 0.03


def test_the_marginal_tests_are_those_of_simple_regressions():
    x, y = oracles.problem(n=50, p=70)
    y[:9, 0] = np.nan
    found = estimate_effects(Dataset.of(x, y), INLINE).marginal.p
    for j, k in product(range(70), range(2)):
        seen = ~np.isnan(y[:, k])
        assert found[j, k] == pytest.approx(stats.linregress(x[seen, j], y[seen, k]).pvalue)


def test_balanced_groups_give_the_regression_of_their_means():
    rng, groups = np.random.default_rng(1), np.arange(200).repeat(4)
    x = rng.normal(size=(200, 2))
    y = rng.normal(size=(200, 1))[groups] + rng.normal(size=(800, 1))
    found = estimate_effects(Dataset.of(x[groups], y, groups=groups), INLINE, background=False)
    b, se, _ = least_squares(np.c_[x, np.ones(200)], y.reshape(200, 4).mean(axis=1))
    assert_allclose((found.conditional.estimate * found.units)[:, 0], b[:2], rtol=1e-4)
    assert_allclose((found.conditional.se * found.units)[:, 0], se[:2], rtol=0.1)


def test_whitening_inverts_the_covariance_of_random_effects():
    rng, groups = np.random.default_rng(2), np.array([0, 0, 1, 2, 1, 1, 3, 0])
    root, seen = rng.uniform(0.5, 2, 8), np.array([1, 1, 1, 1, 0, 1, 0, 1], bool)
    whiten, random = (
        Whitening.of(np.empty((8, 0)), Groups(groups, root, 3.0), seen),
        rng.normal(size=(8, 2)),
    )
    whiten = whiten.with_random_effects(whiten(random))
    covariance = (
        np.eye(8) + 3 * np.outer(root, root) * (groups[:, None] == groups) + random @ random.T
    )
    matrix = whiten(np.eye(8))
    assert_allclose(matrix @ covariance @ matrix.T, np.diag(1.0 * seen), atol=1e-12)
    assert_allclose(whiten.transposed(np.eye(8)), matrix.T, atol=1e-12)


@pytest.mark.parametrize("n", [6, 60])
def test_the_factored_covariance_is_the_shrunken_one(n):
    rng = np.random.default_rng(n)
    errors = rng.normal(size=(n, 9)) + 2 * rng.normal(size=(n, 1))
    found = ErrorCovariance.of(errors, np.arange(n), errors[:0])
    standardised = errors / found.sd
    dense = np.linalg.inv(found.solve(np.eye(9)))
    assert np.trace(dense) == pytest.approx(9) and found.values.size == min(9, n // 3)
    if n > 27:
        shrunken = (1 - found.floor) * standardised.T @ standardised / n + found.floor * np.eye(9)
        assert_allclose(dense, shrunken, atol=1e-9)
    z, variances = rng.normal(size=9), rng.uniform(0, 5, 9)
    weights = np.linalg.solve((dense + np.diag(variances))[1:, 1:], dense[0, 1:])
    estimates, noise = found.given_the_others(z, variances)
    assert_allclose(
        [estimates[0], noise[0]], [z[0] - weights @ z[1:], dense[0, 0] - weights @ dense[0, 1:]]
    )


@pytest.mark.parametrize("seed", range(4))
def test_expectation_propagation_is_close_to_enumeration(seed):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(200, 4)) + rng.normal(size=(200, 1))
    covariance = ErrorCovariance.of(errors, np.arange(200), errors[:0])
    dense, z = np.linalg.inv(covariance.solve(np.eye(4))), errors[0] / 2**0.5 + [0, 0, 4, -6]
    variances = np.array(list(product([0, *_SLABS], repeat=4)))
    sizes = np.count_nonzero(variances, axis=1)
    weights = ((_SHARES / _SLABS.size) ** sizes * (1 - _SHARES) ** (4 - sizes)).sum(axis=0)
    weights *= [stats.multivariate_normal.pdf(z, cov=dense + np.diag(each)) for each in variances]
    assert_allclose(affected(z, covariance)[0], weights @ (variances > 0) / weights.sum(), atol=0.1)


@pytest.mark.parametrize("size", [1, 5])
def test_the_sandwich_is_that_of_refitting(size):
    rng, groups = np.random.default_rng(size), np.arange(60) // size
    x, errors = rng.normal(size=(2, 60, 3))
    ratios, _ = sandwich(x, errors, groups if size > 1 else None, 60)
    for j, k in product(range(3), repeat=2):
        own = x[:, j]
        residuals = errors[:, k] - own * (own @ errors[:, k]) / (own @ own)
        shares = np.bincount(groups, own**2)
        expected = residuals @ residuals / 59 * shares @ (1 - shares / shares.sum())
        assert ratios[j, k] == pytest.approx(
            np.sum(np.bincount(groups, own * residuals) ** 2) / expected
        )


def test_t_as_a_normal_deviate():
    t, df = np.meshgrid([2.0, 4, 7], [10, 40, 400])
    assert_allclose(as_normal(t**2, df) ** 0.5, stats.norm.isf(stats.t.sf(t, df)), rtol=0.02)


def test_a_gap_gets_its_conditional_mean():
    rng = np.random.default_rng(5)
    x = rng.normal(size=(20_000, 3)) + rng.normal(size=(20_000, 1))
    x[0, 0] = x[1, :2] = np.nan
    data = Dataset.of(x, x[:, 2:])
    filled = imputed(data, Scaling(data, "both"), np.ones(20_000)).toarray()[:2, 0] * 2**0.5
    assert_allclose(filled, [x[0, 1:].sum() / 3, x[1, 2] / 2], atol=0.04)


def test_subspace_iteration_finds_the_leading_components(monkeypatch):
    rng = np.random.default_rng(6)
    x = rng.normal(size=(80, 300)) + rng.normal(size=(80, 3)) @ rng.normal(size=(3, 300))
    columns = estimate_effects(Dataset.of(x, rng.normal(size=(80, 1))), INLINE).x
    exact = (
        np.linalg.svd(
            stats.zscore(x) / np.sqrt((np.corrcoef(x.T) ** 32).sum(axis=0)), compute_uv=False
        )
        ** 2
    )
    assert_allclose(components.Components.of(columns).values, exact[:79], rtol=1e-3)
    monkeypatch.setattr(components, "_MOST", 20)
    found = components.Components.of(columns)
    assert_allclose(found.values[:3], exact[:3], rtol=1e-3)
    assert found.spectrum.sum() == pytest.approx(exact.sum(), rel=1e-3)


def test_the_corrections_for_many_tests():
    p = np.random.default_rng(4).random((5, 7)) ** 3
    assert_allclose(q_values(p.ravel()), stats.false_discovery_control(p.ravel()))
    assert_allclose(simes(p), (np.sort(p) * 7 / np.arange(1, 8)).min(axis=1))
    false = np.array([0.1, 0, 0, 0, 0.5, 1, 0.1])
    assert_allclose(bayesian_q_values(false), [0.05, 0, 0, 0, 0.25, 1, 0.05])


@pytest.mark.parametrize("n", [40, 200])
def test_results_follow_the_units(n):
    x, y = oracles.problem(n=n)
    units = np.geomspace(1e-6, 1e6, 12)
    plain = estimate_effects(Dataset.of(x, y), INLINE)
    scaled = estimate_effects(Dataset.of((x + 5) * units, 1e3 * y - 7), INLINE)
    own, expected = (each.conditional.estimate * each.units for each in (scaled, plain))
    assert_allclose(own * units[:, None] / 1e3, expected, rtol=1e-6)
    assert_allclose(scaled.conditional.p, plain.conditional.p, rtol=1e-5)


@pytest.mark.parametrize("n", [40, 200])
def test_any_storage_is_read_in_blocks(n, monkeypatch):
    x, y = oracles.problem(n=n)

    class Minimal(StoredMatrix):
        shape = x.shape

        def take(self, rows, columns):
            return x[np.ix_(rows, columns)]

    whole = estimate_effects(Dataset.of(x, y), INLINE)
    monkeypatch.setattr(predictors.Predictors, "_whole", None)
    monkeypatch.setattr(predictors, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(predictors, "_BLOCK_COLUMNS", 5)
    parts = estimate_effects(Dataset.of(Minimal(), y), INLINE)
    assert_allclose(parts.conditional.estimate, whole.conditional.estimate, rtol=1e-7)
    assert_allclose(parts.conditional.p, whole.conditional.p, rtol=1e-6)
    assert_allclose(parts.probabilities, whole.probabilities, atol=1e-7)


def test_rounding_takes_no_probability_above_1():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(2000, 4))
        y = x @ rng.normal(size=(4, 4)) + rng.normal(size=(2000, 4))
        assert estimate_effects(Dataset.of(x, y), INLINE).probabilities.max() <= 1


def test_a_repeated_response_does_not_narrow_an_interval():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 150))
    y = x[:, :1] + rng.normal(size=(300, 1))
    found = estimate_effects(Dataset.of(x, np.c_[y, y]), INLINE)
    assert found.conditional.se[0] == pytest.approx(found.marginal.se[0], rel=0.06)


def test_unpenalised_predictors_have_the_standard_errors_of_least_squares():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 40)), rng.normal(size=(150, 1))
    data = Dataset.of(x, y, penalty_factors=np.zeros(40))
    found = estimate_effects(data, INLINE, background=False)
    _, se, _ = least_squares(np.c_[x, np.ones(150)], y[:, 0])
    assert np.median((found.conditional.se * found.units)[:, 0] / se[:40]) < 1.1
