"""Completing residuals with gaps, by draws from a factor model.

The covariance is LL' + Ψ, with a few columns in L and a diagonal Ψ. It is fitted to the observed
cells by the EM algorithm (Rubin and Thayer 1982), with a ridge penalty on L. The number of factors
doubles for as long as that raises the likelihood of some held-out cells.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.moments import Moments
from mcreg.linear_algebra import thin_svd

_STEPS = 8  # of EM, which starts from the principal components and has little left to do
_HELD_OUT = 0.2  # of the observed cells


def completed(values: Floats) -> tuple[Floats, Floats]:
    """The values with a draw in each gap, and for each column the leverage of its own values.

    The draws follow a model that was fitted to those values, so they help to predict them by that
    share even in a regression that leaves the values out.
    """
    missing, generator = np.isnan(values), np.random.default_rng(0)
    if not missing.any():
        return values, np.zeros(values.shape[1])
    spread = Moments.of(values, np.ones(len(values)))
    standardised = (values - spread.mean) / np.where(spread.varies, spread.sd, 1)
    model = FactorModel.of(standardised, _best_rank(standardised, generator))
    scores, covariances = model.posterior(standardised)
    noise = np.linalg.cholesky(covariances) @ generator.standard_normal((*scores.shape, 1))
    draws = model.means + (scores + noise[:, :, 0]) @ model.loadings.T
    draws += np.sqrt(model.unique_variances) * generator.standard_normal(values.shape)
    filled = np.where(missing, spread.mean + spread.sd * draws, values)
    return filled, model.leverage * missing.mean(axis=0)


def _best_rank(values: Floats, generator: np.random.Generator) -> int:
    held_out = generator.random(values.shape) < _HELD_OUT
    training, test = (np.where(cells, np.nan, values) for cells in (held_out, ~held_out))
    rank, least = 0, FactorModel.of(training, 0).deviance(training, test)
    while (more := min(max(2 * rank, 1), min(values.shape) - 1)) > rank:
        if not (deviance := FactorModel.of(training, more).deviance(training, test)) < least:
            break
        rank, least = more, deviance
    return rank


@dataclass(frozen=True)
class FactorModel:
    means: Floats
    loadings: Floats
    unique_variances: Floats
    leverage: Floats  # for each column, its effective number of parameters per observed value

    @classmethod
    def of(cls, values: Floats, rank: int) -> FactorModel:
        """Fit standardised values. A column's gaps would shrink its loadings, which is undone."""
        (n, q), share = values.shape, (~np.isnan(values)).mean(axis=0).clip(1 / len(values))
        _, singular, vt = thin_svd(np.nan_to_num(values) / np.sqrt(n))
        loadings = np.zeros((q, rank))
        loadings[:, : singular.size] = (vt.T * singular)[:, :rank] / np.sqrt(share)[:, None]
        model = cls(np.zeros(q), loadings, np.full(q, 0.5), np.zeros(q))
        for _ in range(_STEPS if rank else 1):
            model = model._improved(values)
        return model

    def posterior(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean and the covariance matrix of each row's factors, given its observed values."""
        weights, rank = ~np.isnan(values) / self.unique_variances, self.loadings.shape[1]
        precisions = np.tensordot(weights, _outer(self.loadings), 1) + np.eye(rank)
        covariances = np.linalg.inv(precisions)
        evidence = (weights * np.nan_to_num(values - self.means)) @ self.loadings
        return np.einsum("ijk,ik->ij", covariances, evidence), covariances

    def deviance(self, known: Floats, test: Floats) -> float:
        """−2 times the log-likelihood of the cells of `test`, given the `known` cells."""
        scores, covariances = self.posterior(known)
        variances = np.tensordot(covariances, _outer(self.loadings), ((1, 2), (1, 2)))
        variances += self.unique_variances
        squares = np.square(test - self.means - scores @ self.loadings.T)
        return float(np.nansum(squares / variances + np.log(variances)))

    def _improved(self, values: Floats) -> FactorModel:
        """One step of EM: regress each column's observed values on a constant and the factors."""
        seen, y = 1.0 - np.isnan(values), np.nan_to_num(values)
        scores, covariances = self.posterior(values)
        (n, rank), counts = scores.shape, seen.sum(axis=0)
        regressors = np.hstack([np.ones((n, 1)), scores])
        moments = _outer(regressors)
        moments[:, 1:, 1:] += covariances
        gram = np.tensordot(seen.T, moments, 1)
        # The prior shares a column's variance of 1 among the constant and the factors.
        ridge = (1 + rank) * self.unique_variances
        inverse = np.linalg.inv(gram + ridge[:, None, None] * np.eye(1 + rank))
        products = y.T @ regressors
        effects = np.einsum("jkl,jl->jk", inverse, products)
        parameters = 1 + rank - ridge * np.einsum("jkk->j", inverse)
        fitted = np.einsum("jk,jk->j", effects, products + ridge[:, None] * effects)
        # A little is added, so that no column's own variance can reach 0.
        squares = np.square(y).sum(axis=0) - fitted + 1 / counts.clip(1)
        variances = squares / (counts - parameters).clip(1)
        # Rescaling the factors to their observed covariance speeds EM up (Liu, Rubin and Wu 1998).
        loadings = effects[:, 1:] @ np.linalg.cholesky(moments[:, 1:, 1:].mean(axis=0))
        leverage = parameters / (counts + 1)
        return FactorModel(effects[:, 0], loadings, variances, leverage)


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]
