"""The covariance of the responses' errors, in a form that needs no q × q matrix.

It is the sample covariance, shrunk towards its diagonal by as much as held-out samples prefer. With
many responses only its leading eigenvectors are kept, which makes it a factor model.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.inference.predictors import squares
from mcreg.linear_algebra import thin_svd

_SHRINKAGES = np.array([0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1])
_FOLDS = 5
# With more factors, the residuals would fit each other, and any effect too.
_SAMPLES_PER_FACTOR = 3
_LEAST_FREE = 0.1
LEAST_SD = 1e-8  # of a standardised response. Smaller residuals are those of an exact fit.


@dataclass(frozen=True)
class ErrorCovariance:
    """The correlation matrix has the given eigenvectors, and the eigenvalue `floor` elsewhere."""

    sd: Floats
    values: Floats
    vectors: Floats
    floor: float

    @classmethod
    def of(cls, residuals: Floats, units: Ints, batches: Floats) -> ErrorCovariance:
        """`units` numbers the independent units, which the folds keep whole.

        The rows of `batches` add to the sums of squares, but do not count as samples.
        """
        n, rows = len(residuals), np.vstack([residuals, batches])
        sd = np.maximum(np.sqrt(squares(rows) / n), LEAST_SD)
        _, singular, vt = thin_svd(rows / sd)
        floor = _best_shrinkage(residuals / sd @ vt.T, units % _FOLDS, sd.size)
        values, kept = floor + (1 - floor) * singular**2 / n, max(n // _SAMPLES_PER_FACTOR, 1)
        floor += np.sum(values[kept:] - floor) / max(sd.size - kept, 1)
        return cls(sd, values[:kept], vt[:kept].T, floor)

    def plus_identity(self, variance: float) -> ErrorCovariance:
        return ErrorCovariance(self.sd, self.values + variance, self.vectors, self.floor + variance)

    @cached_property
    def correction(self) -> Floats:
        """The inverse correlation matrix is I / floor, less `vectors` times this transposed."""
        return self.vectors * (1 / self.floor - 1 / self.values)

    @cached_property
    def diagonal(self) -> Floats:
        """The diagonal of the inverse correlation matrix."""
        return 1 / self.floor - np.einsum("km,km->k", self.vectors, self.correction)

    def solve(self, rows: Floats) -> Floats:
        """Some rows times the inverse correlation matrix."""
        return rows / self.floor - rows @ self.vectors @ self.correction.T

    def precision(self, rows: Ints, columns: Ints) -> Floats:
        """A block of the inverse correlation matrix."""
        identity = rows[:, None] == columns
        return identity / self.floor - self.vectors[rows] @ self.correction[columns].T

    def partial_correlations(self, k: int) -> Floats:
        """Of one response with each, given all the others, and up to their signs."""
        precisions = -(self.vectors @ self.correction[k])
        precisions[k] = self.diagonal[k]
        return precisions / np.sqrt(self.diagonal * self.diagonal[k])

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues, with `floor` as the last, and how many times each occurs."""
        counts = np.r_[np.ones(self.values.size), self.sd.size - self.values.size]
        return np.r_[self.values, self.floor], counts

    def free_share(self, df: int) -> float:
        """The share of the degrees of freedom that a regression on the other responses leaves."""
        spent = np.sum(1 - self.floor / self.values) * (1 - 1 / self.sd.size)
        return max(1 - spent / df, _LEAST_FREE)

    def held_out_distances(self, rows: Floats, n: int) -> Floats:
        """The squared Mahalanobis distances of some of the n rows, as if each had been left out."""
        distances = np.einsum("ik,ik->i", self.solve(z := rows / self.sd), z)
        return distances / np.maximum(1 - distances * (1 - self.floor) / n, 1 / n)

    def given_the_others(self, z: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """Each effect's estimate and its variance, if the others have these prior variances.

        The estimates `z` have errors with this correlation matrix.
        """
        own, scaled, solved = self._inverse_with(variances)
        diagonal = 1 / own - np.einsum("km,mk->k", scaled, solved)
        estimates = (z / own - scaled @ (solved @ z)) / diagonal
        return estimates, np.maximum(1 / diagonal - variances, self.floor)

    def borrowed(self, variances: Floats) -> Floats:
        """For each of those estimates, the sum of its squared weights on the other responses."""
        own, scaled, solved = self._inverse_with(variances)
        explained = np.einsum("km,mk->k", scaled, solved)
        rows = np.einsum("km,km->k", scaled @ (solved @ solved.T), scaled)
        return (rows - explained**2) / (1 / own - explained) ** 2

    def _inverse_with(self, variances: Floats) -> tuple[Floats, Floats, Floats]:
        """With these added to its diagonal, the inverse is diag(1 / own) - scaled @ solved."""
        own = self.floor + variances
        loadings = self.vectors * np.sqrt(self.values - self.floor)
        scaled = loadings / own[:, None]
        solved = np.linalg.solve(np.eye(self.values.size) + loadings.T @ scaled, scaled.T)
        return own, scaled, solved


def _best_shrinkage(scores: Floats, folds: Ints, q: int) -> float:
    """The rows of `scores` are the standardised residuals, in a basis of their span."""
    weight, deviance = _SHRINKAGES[:, None], np.zeros(_SHRINKAGES.size)
    for fold in np.unique(folds):
        training, held_out = scores[folds != fold], scores[folds == fold]
        values, vectors = np.linalg.eigh(training.T @ training / len(training))
        variances = weight + (1 - weight) * values
        deviance += 1 / variances @ squares(held_out @ vectors)
        volume = np.log(variances).sum(axis=1) + (q - values.size) * np.log(_SHRINKAGES)
        deviance += len(held_out) * volume
    return float(_SHRINKAGES[deviance.argmin()])
