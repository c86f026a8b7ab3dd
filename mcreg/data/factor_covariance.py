"""A covariance matrix as a diagonal plus a few factors, which needs no p × p matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.linear_algebra import leading_eigenvectors

_FEWEST_FACTORS, _MOST_LOADINGS = 50, 2**20  # Up to 1,024 variables keep all their factors.
_ROWS_PER_VARIABLE = 10  # With many more rows than this, the shrinkage fades to nothing.


@dataclass(frozen=True)
class FactorCovariance:
    diagonal: Floats
    loadings: Floats  # p × k

    @property
    def variances(self) -> Floats:
        return self.diagonal + np.einsum("jk,jk->j", self.loadings, self.loadings)

    def plus(self, other: FactorCovariance, times: float) -> FactorCovariance:
        loadings = np.hstack([self.loadings, np.sqrt(times) * other.loadings])
        return FactorCovariance(self.diagonal + times * other.diagonal, loadings)

    def thinned(self, pattern: Floats, weights: Floats) -> FactorCovariance:
        """The covariance times the weighted cross-products of `pattern`, entry by entry."""
        squares = weights @ np.square(pattern)
        if self.is_small:
            return self.rescaled(pattern.T * weights @ pattern, self.variances * squares)
        # The columns of the pattern are taken as independent.
        return _with_variances(
            self.loadings * (weights @ pattern)[:, None], self.variances * squares
        )

    @property
    def is_small(self) -> bool:
        """Whether a p × p matrix is affordable."""
        return self.diagonal.size**2 <= _MOST_LOADINGS

    def rescaled(self, factors: Floats, variances: Floats) -> FactorCovariance:
        """The covariances times `factors`, entry by entry, made positive with these variances."""
        values, vectors = leading_eigenvectors(self.loadings @ self.loadings.T * factors)
        return _with_variances(vectors * np.sqrt(values), variances)

    def times(self, rows: Floats) -> Floats:
        return rows * self.diagonal + rows @ self.loadings @ self.loadings.T

    def solve(self, rows: Floats) -> Floats:
        """Some rows times the inverse, by the Woodbury identity."""
        scaled = self.loadings / self.diagonal[:, None]
        core = np.eye(scaled.shape[1]) + self.loadings.T @ scaled
        return rows / self.diagonal - np.linalg.solve(core, (rows @ scaled).T).T @ scaled.T


def _with_variances(loadings: Floats, variances: Floats) -> FactorCovariance:
    shared = np.square(loadings).sum(axis=1)
    kept = np.minimum(shared, variances)
    shares = kept / np.where(shared > 0, shared, 1)
    return FactorCovariance(variances - kept, loadings * np.sqrt(shares[:, None]))


def leading_factors(root: Floats) -> tuple[Floats, Floats, float]:
    """The leading eigenvalues and eigenvectors of R'R, and how far to shrink it to its diagonal.

    The columns of R have length 1 or 0. The shrinkage is that of Ledoit and Wolf (2004), with the
    variance of each correlation as it is for normal data.
    """
    (n, p), varying = root.shape, int(root.any(axis=0).sum())
    values, vectors = leading_eigenvectors(root @ root.T if n < p else root.T @ root)
    pairs, total = max(varying * (varying - 1), 1), max(float(values @ values) - varying, 1e-300)
    shrinkage = min(pairs * (1 - total / pairs) ** 2 / (max(n - 1, 1) * total), 1)
    shrinkage /= 1 + (n / (_ROWS_PER_VARIABLE * p)) ** 2
    kept = slice(max(_FEWEST_FACTORS, _MOST_LOADINGS // p))
    values, vectors = values[kept], vectors[:, kept]
    return values, root.T @ (vectors / np.sqrt(values)) if n < p else vectors, float(shrinkage)
