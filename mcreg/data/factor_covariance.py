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

    def times(self, rows: Floats) -> Floats:
        return rows * self.diagonal + rows @ self.loadings @ self.loadings.T

    def solve(self, rows: Floats) -> Floats:
        """Some rows times the inverse, by the Woodbury identity."""
        scaled = self.loadings / self.diagonal[:, None]
        core = np.eye(scaled.shape[1]) + self.loadings.T @ scaled
        return rows / self.diagonal - np.linalg.solve(core, (rows @ scaled).T).T @ scaled.T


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
