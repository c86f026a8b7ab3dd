"""The linear maps of the samples that make their errors uncorrelated (generalised least squares).

Samples of one group share a random intercept, so a part of the group's mean is subtracted from
each. Then a part of the component along each of some directions is subtracted. That part is the
whole for a fixed effect, such as a covariate, and less for a random effect.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import orth

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.moments import COLLINEAR
from mcreg.linear_algebra import thin_svd

# The candidates for the variance of a group's intercept, relative to that of a sample's own error.
_RATIOS = np.r_[0, np.logspace(-3, 4, 29)]
_NEGLIGIBLE = 1e-7  # A smaller added variance would change nothing but the time.


@dataclass(frozen=True)
class Groups:
    numbers: Ints  # of each sample's group, from 0
    loadings: Floats  # the root of each sample's weight, or 0 if it lacks the response
    ratio: float = 0.0

    @cached_property
    def _totals(self) -> Floats:
        return np.bincount(self.numbers, self.loadings**2).astype(float)

    @cached_property
    def _intercepts(self) -> sparse.csr_array:
        """An orthonormal basis of the groups' intercepts, with a row for each."""
        unit = self.loadings / np.sqrt(np.where(self._totals > 0, self._totals, 1))[self.numbers]
        return sparse.csr_array((unit, (self.numbers, np.arange(unit.size))))

    def __call__(self, values: Floats, power: float = -0.5) -> Floats:
        """A power of the covariance matrix, times some columns."""
        shrinkage = 1 - (1 + self.ratio * self._totals[:, None]) ** power
        return values - self._intercepts.T @ (shrinkage * (self._intercepts @ values))

    def undone(self, whitened: Floats) -> Floats:
        return self(whitened, 0.5)

    def fitted_to(self, y: Floats, terms: Floats) -> Groups:
        """The ratio with the highest restricted likelihood. Y is orthogonal to the `terms`."""
        totals = np.einsum("ik,ik->k", y, y)
        between, fixed = self._intercepts @ y, self._intercepts @ terms

        def deviance(ratio: float) -> float:
            variances = 1 + ratio * self._totals
            lost = (1 - 1 / variances)[:, None]
            gram, products = (
                np.eye(terms.shape[1]) - fixed.T @ (lost * fixed),
                fixed.T @ (lost * between),
            )
            rss = totals - (lost * between**2).sum(axis=0)
            rss -= (products * np.linalg.solve(gram, products)).sum(axis=0)
            volume = np.log(variances).sum() + np.linalg.slogdet(gram)[1]
            return volume + (len(y) - terms.shape[1]) * np.log(rss).mean()

        return Groups(self.numbers, self.loadings, float(min(_RATIOS, key=deviance)))


@dataclass(frozen=True)
class Whitening:
    """It applies to vectors whose entries are already multiplied by the roots of the weights."""

    basis: Floats  # orthonormal directions
    removed: Floats  # the share of each direction that is subtracted
    groups: Groups | None = None
    observed: Bools | None = None  # The other samples become rows of zeros.

    @classmethod
    def none(cls, n: int) -> Whitening:
        return cls(np.empty((n, 0)), np.empty(0))

    @classmethod
    def of(cls, terms: Floats, groups: Groups | None, observed: Bools | None = None) -> Whitening:
        """The map that removes the intercept and the covariates."""
        if groups and observed is not None:
            groups = Groups(groups.numbers, groups.loadings * observed, groups.ratio)
        basis = orth(cls(terms[:, :0], np.empty(0), groups, observed)(terms), COLLINEAR)
        return cls(basis, np.ones(basis.shape[1]), groups, observed)

    @property
    def size(self) -> int:
        return len(self.basis) if self.observed is None else int(self.observed.sum())

    @property
    def df(self) -> int:
        """The number of samples, less that of the fixed effects."""
        return self.size - int((self.removed == 1).sum())

    def with_variances(self, directions: Floats, variances: Floats) -> Whitening:
        """Also allow for variances along orthonormal directions that this map leaves alone."""
        kept = variances > 1 + _NEGLIGIBLE
        removed = np.r_[self.removed, 1 - variances[kept] ** -0.5]
        return Whitening(
            np.c_[self.basis, directions[:, kept]], removed, self.groups, self.observed
        )

    def with_random_effects(self, columns: Floats) -> Whitening:
        """Also allow for effects of variance 1 on some columns, to which this map was applied."""
        directions, singular, _ = thin_svd(columns)
        return self.with_variances(directions, 1 + singular**2)

    def __call__(self, values: Floats) -> Floats:
        return self._shrink(self._within_groups(values))

    def transposed(self, values: Floats) -> Floats:
        return self._within_groups(self._shrink(values))

    def _within_groups(self, values: Floats) -> Floats:
        values = values if self.observed is None else values * self.observed[:, None]
        return self.groups(values) if self.groups and self.groups.ratio else values

    def _shrink(self, values: Floats) -> Floats:
        if not self.removed.size:
            return values
        return values - ((values.T @ self.basis * self.removed) @ self.basis.T).T
