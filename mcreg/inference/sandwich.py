"""Variances that hold for unequal error variances, and for any correlation within groups.

Each effect has a sandwich estimate of its variance, which is noisy if few samples or groups carry
the predictor. So its ratio to the classical variance is moderated across the effects, by the
empirical Bayes method of Smyth (2004). If the ratios differ from 1 only by chance, the classical
variance stays.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import digamma, polygamma

from mcreg.arrays import Floats, Ints
from mcreg.inference.predictors import squares

TINY = 1e-100
_LEAST_DF = 0.1  # A predictor that one sample carries says nothing of its own variance.
_LEAST_RATIO = 1e-3
_DF_PER_UNIT = 6  # Errors may have tails as heavy as t's with so many degrees of freedom.
_CHANCE = 2.0  # standard errors


@dataclass(frozen=True)
class Inflation:
    """The ratio of each effect's variance to the classical one, and its degrees of freedom."""

    ratio: Floats
    df: Floats


def sandwich(x: Floats, errors: Floats, groups: Ints | None, n: int) -> tuple[Floats, Floats]:
    """The ratios for each column of x and of `errors`, and each column's effective number of units.

    Only `n` of the rows are samples. The errors are those of a regression without the predictor.
    """
    own = x * x
    lengths = np.maximum(own.sum(axis=0), TINY)[:, None]
    slopes = x.T @ errors / lengths
    if groups is None:
        meat, mixed = own.T @ errors**2, (own * x).T @ errors
    else:
        members = sparse.csr_array((np.ones(groups.size), (groups, np.arange(groups.size))))
        own, (meat, mixed) = members @ own, np.empty((2, *slopes.shape))
        for k, error in enumerate(errors.T):
            sums = members.multiply(error).tocsr() @ x
            meat[:, k], mixed[:, k] = squares(sums), np.einsum("gj,gj->j", sums, own)
    fourth = squares(own)[:, None] + TINY
    meat += slopes * (slopes * fourth - 2 * mixed)
    variance = (squares(errors) - slopes**2 * lengths) / (n - 1)
    expected = np.maximum(variance * (lengths - fourth / lengths), TINY)
    return np.clip(meat / expected, _LEAST_RATIO, n), np.maximum(lengths**2 / fourth - 1, _LEAST_DF)


def moderated(ratios: Floats, df: Floats, n: Floats | int, most_df: Floats | float) -> Inflation:
    """`ratios` has a column for each response, of which `n` samples are observed."""
    # The classical variance shares the noise of the samples, which so cancels from the ratio.
    logs = np.log(ratios) - digamma(df / 2) + np.log(df / 2)
    noise = polygamma(1, df / 2) * np.maximum(1 - df / n, 1 / n)
    weights = np.broadcast_to(1 / noise, ratios.shape)
    mean, variance = (weights * logs).sum(axis=0) / weights.sum(axis=0), 1 / weights.sum(axis=0)
    mean *= np.maximum(1 - _CHANCE**2 * variance / (mean**2 + TINY), 0)
    scatter = np.mean(weights * (logs - mean) ** 2) - 1 - _CHANCE * np.sqrt(2 / ratios.size)
    prior_df = 1 + 2 * weights.mean() / max(scatter, TINY)
    ratio = (prior_df * np.exp(np.maximum(mean, 0)) + df * ratios) / (prior_df + df)
    total_df = np.minimum(np.minimum(prior_df + df, _DF_PER_UNIT * df), most_df)
    return Inflation(ratio, np.broadcast_to(total_df, ratio.shape))


def as_normal(t_squared: Floats, df: Floats | float) -> Floats:
    """The squared normal deviate with nearly the tail probability of t (Wallace 1959)."""
    return df * np.log1p(t_squared / df) * ((8 * df + 1) / (8 * df + 3)) ** 2
