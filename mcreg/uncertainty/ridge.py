"""Ridge regressions of any columns of a matrix on its other columns, with groups left out in turn.

Let F be the centred matrix, and Ω = (F'F + δI)⁻¹. The regression of the columns h on the others has
the residuals (FΩ)_h Ω_hh⁻¹, so one decomposition of F serves for every h. Leaving out a group of
rows changes Ω by a matrix of low rank, which the Woodbury identity carries to the residuals.
"""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.linear_algebra import solve_updated, thin_svd


class Columns:
    """The weighted and centred matrix F = U diag(s) V'."""

    def __init__(self, values: Floats, weights: Floats, groups: Ints) -> None:
        self.root, self.means = np.sqrt(weights)[:, None], weights @ values / weights.sum()
        self.u, self.singular, self.vt = thin_svd(self.root * (values - self.means))
        order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)[groups]
        # The rows of the groups of each size are stacked, so that they can be solved together.
        self.groups = [
            order[sizes[order] == size].reshape(-1, size) for size in np.unique(sizes[sizes > 1])
        ]


class Ridge:
    def __init__(self, columns: Columns, penalty: float) -> None:
        self._columns, self.penalty = columns, penalty
        root, shrunk = columns.root, np.sqrt(columns.singular**2 + penalty)
        self._a = columns.vt.T * (columns.singular / shrunk)  # δΩ = I − AA'
        self._f_omega = (columns.u / shrunk) @ self._a.T
        hat_root = np.hstack([root / np.linalg.norm(root), columns.u * (columns.singular / shrunk)])
        self._left_out = self._without_own_group(-hat_root, hat_root, self._f_omega)

    def each_on_the_others(self) -> Floats:
        """The left-out residuals of each column's regression on all the other columns."""
        products = self._f_omega * self._left_out
        for rows in self._columns.groups:
            products[rows] = products[rows].sum(axis=1, keepdims=True)
        diagonal = (1 - np.square(self._a).sum(axis=1)) / self.penalty
        return self._left_out / (diagonal + products) / self._columns.root

    def fit(self, hidden: Bools, new: Floats) -> tuple[Floats, Floats]:
        """The hidden columns' left-out residuals, and their values in `new` rows given the rest."""
        a, means, n = self._a[hidden], self._columns.means, len(self._left_out)
        scores = np.where(hidden, 0, new - means) @ self._a
        both = np.vstack([self.penalty * self._left_out[:, hidden], scores @ a.T])
        both = solve_updated(-a, a, both.T).T
        residuals = self._without_own_group(both[:n], self._f_omega[:, hidden], both[:n])
        return residuals / self._columns.root, both[n:] + means[hidden]

    def _without_own_group(self, left: Floats, right: Floats, values: Floats) -> Floats:
        """(I + LR')⁻¹ times the values, separately over the rows of each group."""
        result = values / (1 + np.einsum("ij,ij->i", left, right))[:, None]
        for rows in self._columns.groups:
            result[rows] = solve_updated(left[rows], right[rows], values[rows])
        return result
