"""The group lasso, Σ ‖B_j‖ over the rows of B, which selects predictors (Yuan and Lin 2006).

Subclasses penalise other functions of each block's norm, by overriding `knots` and `derivatives`.
"""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Floats
from mcreg.penalties import group_kernels
from mcreg.penalties.base import NO_GROUP, ActiveSet, Iterate, RowCurvature, SparsePenalty


def norms(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("jk,jk->j", rows, rows))


class Group(SparsePenalty):
    prox = group_kernels.prox
    supported_options = SparsePenalty.supported_options | {"rank", "max_predictors"}
    by_row_norm = True

    @property
    def knots(self) -> tuple[float, float]:
        """The norms at which the slope starts to fall and reaches 0, as multiples of the weight."""
        return np.inf, np.inf

    @property
    def has_row_curvature(self) -> bool:
        return self.by_row_norm and not self.bounded

    def parameters(self, block_size: int) -> Floats:
        return np.array(self.knots)

    def dual_norm(self, gradient: Floats) -> Floats:
        return norms(gradient)

    def derivatives(self, block_norms: Floats, weights: Floats) -> tuple[Floats, Floats | float]:
        """The first and second derivatives of the penalty with respect to each block's norm."""
        return weights, 0.0

    def gradient(self, iterate: Iterate, block_norms: Floats) -> Floats:
        """The gradient of the penalty in the nonzero blocks, and 0 in the others."""
        first = self.derivatives(block_norms, iterate.weights)[0]
        return iterate.b * (first / np.where(block_norms > 0, block_norms, 1))[:, None]

    def subdiff_distance(self, iterate: Iterate) -> Floats:
        block_norms = norms(iterate.b)
        total_gradient = iterate.gradient + self.gradient(iterate, block_norms)
        return norms(total_gradient) - iterate.weights * (block_norms == 0)

    def curvature(self, iterate: Iterate) -> RowCurvature:
        """For a block of norm t and direction d, the Hessian is f'(I − dd') / t + f'' dd'."""
        block_norms = norms(iterate.b)
        rows = np.flatnonzero((block_norms > 0) | (iterate.weights == 0))
        first, second = self.derivatives(block_norms[rows], iterate.weights[rows])
        divisor = np.where(block_norms > 0, block_norms, 1)[rows]
        directions, across = iterate.b[rows] / divisor[:, None], first / divisor
        gradient = self.gradient(iterate, block_norms)[rows]
        return RowCurvature(rows, gradient, directions, across, second - across)

    def active_set(self, iterate: Iterate) -> ActiveSet:
        own, block_size = self.curvature(iterate), iterate.b.shape[1]
        entries = np.flatnonzero((iterate.b != 0) | (iterate.weights == 0)[:, None])
        rows, values = entries // block_size, iterate.b.ravel()[entries]
        cells = own.rows.searchsorted(rows), entries % block_size
        across, radial = own.across[cells[0]], own.radial[cells[0]]
        direction = own.directions[cells]

        def add_hessian(hessian: Floats) -> None:
            e, f = np.nonzero(rows[:, None] == rows)
            hessian[e, f] += across[e] * (e == f) + radial[e] * direction[e] * direction[f]

        zero_groups = np.where(iterate.weights[rows] > 0, rows, NO_GROUP)
        return ActiveSet(entries, values, own.gradient[cells], zero_groups, add_hessian)
