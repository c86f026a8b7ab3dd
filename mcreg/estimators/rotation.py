"""Solving a rotation-invariant problem in the row spaces of X and Y.

Under ridge or the nuclear norm, B = V_x C V_y', where V_x and V_y are orthonormal bases of those
row spaces. Each has at most n columns, so C is much smaller than B on wide data. Under a penalty on
the norms of B's rows, the same holds for Y alone.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.penalties.base import numerical_rank

_WEAK, _ROUNDING = 1e-3, 1e-12  # singular values, relative to the largest


@dataclass(frozen=True)
class Rotation:
    fixed_rows: int  # the first variables, for the intercept and covariates, are not rotated
    x_basis: Floats | None = None
    y_basis: Floats | None = None

    def of_y(self, y: Floats) -> Floats:
        return y if self.y_basis is None else y @ self.y_basis

    def undo(self, b: Floats) -> Floats:
        """B, or a gradient, in the coordinates of the scaled data. `b` may be a stack of such."""
        fixed, b = self.fixed_rows, b if self.y_basis is None else b @ self.y_basis.T
        if self.x_basis is None or b.shape[-2] != fixed + self.x_basis.shape[1]:
            return b
        # One product reads the large basis once for the whole stack.
        rotated = np.tensordot(b[..., fixed:, :], self.x_basis, (-2, 1)).swapaxes(-1, -2)
        return np.concatenate([b[..., :fixed, :], rotated], axis=-2)


def row_space(matrix: Floats) -> Floats:
    """An orthonormal basis of the row space, in which the matrix has orthogonal columns."""
    if len(matrix) < matrix.shape[1]:
        # The Gram matrix is several times as fast, and serves unless some direction is weak.
        rows = np.linalg.eigh(matrix @ matrix.T)[1][:, ::-1].T @ matrix
        singular = np.linalg.norm(rows, axis=1)
        rank = np.count_nonzero(singular > _WEAK * singular[0])
        if rank and singular[rank:].max(initial=0) < _ROUNDING * singular[0]:
            return (rows[:rank] / singular[:rank, None]).T
    _, singular, vt = np.linalg.svd(matrix, full_matrices=False)
    return vt[: max(numerical_rank(singular), 1)].T
