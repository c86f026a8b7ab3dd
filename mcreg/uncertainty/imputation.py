"""Completing residuals with gaps, by draws from a factor model.

The covariance is LL' + Ψ, with a few columns in L and a diagonal Ψ. It is fitted to the observed
cells by the EM algorithm (Rubin and Thayer 1982), with a ridge penalty on L. The number of factors
grows for as long as that raises the likelihood of some held-out cells.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.moments import Moments
from mcreg.linear_algebra import thin_svd

_TOL = 0.02  # EM stops once a step lowers the unique variances by less than this share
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
    model = _best_model(standardised, generator).fitted(standardised)
    scores, covariances = model.posterior(standardised)
    noise = np.linalg.cholesky(covariances) @ generator.standard_normal((*scores.shape, 1))
    draws = model.means + (scores + noise[:, :, 0]) @ model.loadings.T
    draws += np.sqrt(model.unique_variances) * generator.standard_normal(values.shape)
    filled = np.where(missing, spread.mean + spread.sd * draws, values)
    return filled, model.leverage * missing.mean(axis=0)


def _best_model(values: Floats, generator: np.random.Generator) -> FactorModel:
    seen, q = ~np.isnan(values), values.shape[1]
    held_out = np.zeros(seen.shape, bool)
    held_out[seen] = generator.permutation(np.arange(seen.sum()) < _HELD_OUT * seen.sum())
    training, test = (np.where(cells, np.nan, values) for cells in (held_out, ~held_out))
    best = FactorModel(np.zeros(q), np.zeros((q, 0)), np.ones(q), np.zeros(q)).fitted(training)
    least = best.deviance(training, test)
    while (room := min(values.shape) - 1 - best.rank) > 0:
        larger = best.extended(training, min(best.rank // 2 + 1, room)).fitted(training)
        if not (deviance := larger.deviance(training, test)) < least:
            break
        best, least = larger, deviance
    return best


@dataclass(frozen=True)
class FactorModel:
    means: Floats
    loadings: Floats
    unique_variances: Floats
    leverage: Floats  # for each column, its effective number of parameters per observed value

    @property
    def rank(self) -> int:
        return self.loadings.shape[1]

    def extended(self, values: Floats, factors: int) -> FactorModel:
        """The model with further factors, which start as the residuals' principal components."""
        residuals = values - self.means - self.posterior(values)[0] @ self.loadings.T
        _, singular, vt = thin_svd(np.nan_to_num(residuals))
        added = (vt.T * singular)[:, :factors] / np.sqrt((~np.isnan(values)).sum(0).clip(1))[
            :, None
        ]
        added = np.pad(added, ((0, 0), (0, factors - added.shape[1])))
        return replace(self, loadings=np.hstack([self.loadings, added]))

    def fitted(self, values: Floats) -> FactorModel:
        """The model that EM reaches from this one, on standardised values."""
        before, model = self, self._improved(values)
        while np.log(before.unique_variances / model.unique_variances).mean() > _TOL:
            before, model = model, model._improved(values)
        return model

    def posterior(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean and the covariance matrix of each row's factors, given its observed values."""
        weights = ~np.isnan(values) / self.unique_variances
        precisions = np.tensordot(weights, _outer(self.loadings), 1) + np.eye(self.rank)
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
