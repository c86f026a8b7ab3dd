"""The group lasso, Σ ‖B_j‖ over the rows of B, which selects predictors (Yuan and Lin 2006).

Subclasses penalise other functions of each block's norm, by overriding `knots`.
"""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.penalties import group_kernels
from mcreg.penalties.base import Iterate, RowCurvature, SparsePenalty


def norms(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("jk,jk->j", rows, rows))


class Group(SparsePenalty):
    prox, derivatives = group_kernels.prox, group_kernels.derivatives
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
        """The knots, and the share of the penalty that is a lasso."""
        return np.array([*self.knots, 0.0])

    def dual_norm(self, gradient: Floats) -> Floats:
        return norms(gradient)

    def derivatives_at(self, iterate: Iterate) -> tuple[Floats, Floats, Ints]:
        """What the kernel `derivatives` writes."""
        b = iterate.b
        found = np.empty(b.shape), np.empty((len(b), 2)), np.empty(b.size, np.intp)
        self.derivatives(b, iterate.weights, self.parameters(b.shape[1]), *found)
        return found

    def subdiff_distance(self, iterate: Iterate) -> Floats:
        total_gradient = iterate.gradient + self.derivatives_at(iterate)[0]
        return norms(total_gradient) - iterate.weights * (norms(iterate.b) == 0)

    def curvature(self, iterate: Iterate) -> RowCurvature:
        (gradient, curvature, _), block_norms = self.derivatives_at(iterate), norms(iterate.b)
        rows = np.flatnonzero((block_norms > 0) | (iterate.weights == 0))
        directions = iterate.b[rows] / np.where(block_norms > 0, block_norms, 1)[rows, None]
        return RowCurvature(rows, gradient[rows], directions, *curvature[rows].T)
