"""Which responses a shared signal affects.

Each of the predictor's effects is 0, or else drawn from a mixture of normal distributions. Their
estimates have correlated errors, so expectation propagation (Minka 2001) approximates the
posterior.
"""

import numpy as np
from scipy.special import expit

from mcreg.arrays import Floats
from mcreg.inference.bayes_factors import log_mean_exp
from mcreg.inference.covariance import ErrorCovariance

_SHARES = np.r_[0.002, 0.01, 0.05:0.96:0.1][:, None]  # of the responses that may be affected
_SLABS = np.array([3, 10, 30, 100, 400])  # the prior variances of an effect's z statistic
_ROUNDS, _STEP = 12, 0.6


def affected(z: Floats, covariance: ErrorCovariance) -> tuple[Floats, Floats]:
    """Each response's probability, and its effect if it has one, from the marginal z statistics."""
    # Each effect's prior is replaced by a normal one, which starts as nearly flat.
    means, variances = np.zeros(z.size), np.full(z.size, 2.0 * _SLABS[-1])
    for _ in range(_ROUNDS):
        estimates, noise = covariance.given_the_others(z - means, variances)
        estimates += means
        probabilities, mean, variance = _posterior(estimates, noise)
        # These are the moments of the estimates under the normal prior that gives that posterior.
        share = np.clip(variance / noise, 0, 0.99)
        centre, precision = (mean - share * estimates) / (1 - share), _STEP * (1 - share) / noise
        former = (1 - _STEP) / (variances + noise)
        means = (precision * centre + former * means) / (precision + former)
        variances = np.maximum(1 / (precision + former) - noise, 0)
    return probabilities, estimates


def _posterior(estimates: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """Each effect's probability of being nonzero, its mean and its variance."""
    kept = _SLABS / (noise[:, None] + _SLABS)
    by_slab = (kept * (estimates**2 / noise)[:, None] + np.log1p(-kept)) / 2
    factors = log_mean_exp(by_slab)
    by_share = np.logaddexp(np.log(_SHARES) + factors, np.log1p(-_SHARES)).sum(axis=1)
    weights = np.exp(by_share - np.logaddexp.reduce(by_share))
    probabilities = weights @ expit(np.log(_SHARES / (1 - _SHARES)) + factors)
    parts = probabilities[:, None] * np.exp(by_slab - factors[:, None]) / _SLABS.size * kept
    mean = parts.sum(axis=1) * estimates
    square = parts.sum(axis=1) * noise + (parts * kept).sum(axis=1) * estimates**2
    return probabilities, mean, square - mean**2
