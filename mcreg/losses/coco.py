"""CoCoLasso's loss, ‖Y‖² − 2 tr(B'X'Y) + tr(B'KB), from Datta and Zou (2017).

K is the positive semidefinite matrix that is nearest, in the maximum norm, to X'X − σ²Φ. The loss
is stored as least squares with a square root of K as the design and Y = 0, plus the linear term.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, by_variable
from mcreg.compiled import Kernel
from mcreg.data.design import DesignMatrix
from mcreg.losses import kernels
from mcreg.losses.least_squares import (
    NO_MATRIX,
    Evaluation,
    LeastSquares,
    LossInputs,
    RestrictedLoss,
)
from mcreg.losses.projection import nearest_psd_root

_GAP_PER_TOL = 10  # ADMM converges slowly, so K gets a looser tolerance than the fit
_MIN_CURVATURE = 1e-3  # relative to the mean; keeps steps finite where K's diagonal is zero
_NEAR_NULL = 0.1  # of the errors' variance; subtracting it is seldom more accurate than this
_RCOND = 1e-12  # smaller eigenvalues of K, relative to the largest, are rounding error


def coco(inputs: LossInputs) -> LeastSquares:
    yt, variances = inputs.yt, (inputs.error_variance or 0) * inputs.phi
    if not variances.any():
        return LeastSquares(inputs.x, yt, None)
    xt = inputs.x.whole()
    root = corrected_root(xt, variances, inputs.tol)
    # One extra sample, with X = 0, adds the constant ‖Y‖².
    x, y = np.vstack([root, np.zeros(len(xt))]), np.zeros((len(root) + 1, len(yt)))
    y[-1] = np.linalg.norm(yt, axis=1)
    return CoCo(DesignMatrix(by_variable(x)), by_variable(y), None, xt @ yt.T, variances)


def corrected_root(xt: Floats, variances: Floats, tol: float) -> Floats:
    """R such that R'R = K. The accuracy of K is relative to the mean variance of X."""
    gram = xt @ xt.T
    gap = _GAP_PER_TOL * tol * gram.diagonal().mean()
    return nearest_psd_root(gram - np.diag(variances), gap, steps=int(tol**-0.5) + 1)


@dataclass(frozen=True)
class CoCo(LeastSquares):
    xty: Floats  # X'Y
    error_variances: Floats

    @cached_property
    def row_curvature(self) -> Floats:
        curvature = 2 * self.x.squares
        return np.maximum(curvature, _MIN_CURVATURE * (curvature.mean() or 1))

    def kernel_for(self, restricted: RestrictedLoss) -> tuple[Kernel, Floats, Floats]:
        linear = self.xty[restricted.predictors[restricted.rows], restricted.cols]
        return kernels.quadratic, linear, NO_MATRIX

    def diverges(self, evaluation: Evaluation, bounded_penalty: bool, rank_limited: bool) -> bool:
        """Whether the loss, which estimates a variance, is far below 0, or B is absurdly large.

        Just above the λ at which the loss loses its minimum, B grows along a null direction of K
        while the loss hardly changes. Only that part of B counts, since the data determine the
        rest, however large it is.
        """
        if evaluation.value < -self.null_loss:
            return True
        rows, b = evaluation.restricted.predictors, evaluation.dense()
        return self._too_large(rows, b) and self._too_large(rows, self._null_part(rows, b))

    def _too_large(self, rows: Ints, b: Floats) -> bool:
        """Whether both the errors and the true predictors, one by one, outweigh some response."""
        variances = np.array([self.error_variances[rows], self.x.squares[rows]])
        contributed = (variances @ np.square(b)).min(axis=0)
        return bool(np.any(contributed > np.square(self.yt).sum(axis=1)))

    def _null_part(self, rows: Ints, b: Floats) -> Floats:
        """B along the directions in which K is negligible beside the errors' variance."""
        errors = self.error_variances[rows]
        scale = np.sqrt(self.row_curvature[rows] / 2 + errors)[:, None]
        root = self.x.rows(rows) / scale
        values, vectors = np.linalg.eigh(root @ root.T)
        null = vectors[:, values <= _NEAR_NULL * errors @ np.square(vectors / scale)]
        return null @ (null.T @ (b * scale)) / scale

    def initial_guesses(self, rows: Ints) -> Iterator[Floats]:
        xt = self.x.rows(rows)
        yield np.linalg.lstsq(xt @ xt.T, self.xty[rows], rcond=_RCOND)[0]

    def full_gradient(self, evaluation: Evaluation, max_error: float) -> Floats:
        return super().full_gradient(evaluation, max_error) - 2 * self.xty
