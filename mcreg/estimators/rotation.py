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


@dataclass(frozen=True)
class Rotation:
    fixed_rows: int  # the first variables, for the intercept and covariates, are not rotated
    x_basis: Floats | None = None
    y_basis: Floats | None = None

    def of_y(self, y: Floats) -> Floats:
        return y if self.y_basis is None else y @ self.y_basis

    def undo(self, b: Floats) -> Floats:
        """B, or a gradient, in the coordinates of the scaled data."""
        fixed = self.fixed_rows
        if self.x_basis is not None and len(b) == fixed + self.x_basis.shape[1]:
            b = np.vstack([b[:fixed], self.x_basis @ b[fixed:]])
        return b if self.y_basis is None else b @ self.y_basis.T


def row_space(matrix: Floats) -> Floats:
    """An orthonormal basis of the row space, in which the matrix has orthogonal columns."""
    _, singular, vt = np.linalg.svd(matrix, full_matrices=False)
    return vt[: max(numerical_rank(singular), 1)].T
