"""The mean-covariance loss tr(R W R'), where R = Y − XB and W = (I + B'ΦB/τ)⁻¹.

τ = ∞ is least squares. The likelihood adds κ log det(W⁻¹), and κ is 0 without it. Both losses are
from Molstad, Weng, Doss and Rothman (2021). The code writes W as (I + C'C)⁻¹, where C is B with
each row multiplied by its *error scale* √(Φ/τ).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.compiled import Kernel
from mcreg.losses import hessians, kernels
from mcreg.losses.least_squares import (
    Evaluation,
    LeastSquares,
    LossInputs,
    RestrictedLoss,
    regress,
)

# A column of C has diverged when its norm exceeds both of these multiples. The first test is cheap,
# and the second spares coefficients that are large only because predictors are collinear.
_TIMES_TYPICAL = 5
_TIMES_LEAST_SQUARES = 10
# Under a rank limit with missing responses, finite minima can be over 100 times that size.
_TIMES_LEAST_SQUARES_LOW_RANK = 1000


def mean_covariance(inputs: LossInputs) -> MeanCovariance:
    return MeanCovariance(inputs.x, inputs.yt, inputs.observed, inputs.phi, inputs.tau)


def likelihood(inputs: LossInputs) -> Likelihood:
    return Likelihood(inputs.x, inputs.yt, None, inputs.phi, inputs.tau, inputs.responses)


@dataclass(frozen=True)
class MeanCovariance(LeastSquares):
    phi: Floats  # the diagonal of Φ
    tau: float

    @property
    def coupled(self) -> bool:
        return self.tau < np.inf

    def kernel_for(self, restricted: RestrictedLoss) -> tuple[Kernel, Floats, Floats]:
        if not self.coupled:
            return super().kernel_for(restricted)
        error_scale = np.sqrt(self.phi[restricted.predictors] / self.tau)
        return kernels.mean_covariance, error_scale, np.full((1, 1), self.kappa_ratio)

    @property
    def kappa_ratio(self) -> float:
        """κ divided by tr(RWR')."""
        return 0.0

    @cached_property
    def _typical_squared_norms(self) -> Floats:
        """‖C_k‖² if one predictor explained all of response k, or 1 if that is larger."""
        per_variance = 2 * self.phi.sum() / (self.row_curvature[self.phi > 0].sum() or 1)
        return np.maximum(np.square(self.yt).sum(axis=1) * per_variance / self.tau, 1)

    def diverges(self, evaluation: Evaluation, bounded_penalty: bool, rank_limited: bool) -> bool:
        """Whether a response's coefficients far exceed those of least squares on their support.

        Large coefficients lower their response's weight in W, which rewards still larger ones.
        Only an unbounded penalty is sure to stop that growth.
        """
        if not (bounded_penalty and self.coupled):
            return False
        restricted, b = evaluation.restricted, evaluation.b
        rows, cols, error_scale = restricted.rows, restricted.cols, restricted.vector
        squared_norms = np.bincount(cols, np.square(error_scale[rows] * b), len(self.yt))
        k = int(np.argmax(squared_norms / self._typical_squared_norms))
        if squared_norms[k] < _TIMES_TYPICAL**2 * self._typical_squared_norms[k]:
            return False
        support = rows[(cols == k) & (b != 0)]
        xt = restricted.xt[support] * (1 if self.observed is None else self.observed[k])
        reference = error_scale[support] * regress(xt.T, self.yt[k, :, None])[:, 0]
        completes_low_rank = rank_limited and self.observed is not None
        limit = _TIMES_LEAST_SQUARES_LOW_RANK if completes_low_rank else _TIMES_LEAST_SQUARES
        return bool(squared_norms[k] > limit**2 * (reference @ reference))

    def initial_guesses(self, rows: Ints) -> Iterator[Floats]:
        """Total least squares (Golub and Van Loan 1980), and then ordinary least squares.

        Total least squares is the exact minimiser if Y is complete. Missing cells are imputed.
        """
        ordinary = next(super().initial_guesses(rows))
        error_scale = np.sqrt(self.phi[rows] / self.tau)
        if (noisy := error_scale > 0).any():
            x, y, b = self.x.rows(rows).T, self.yt.T, ordinary.copy()
            if self.observed is not None:
                y = np.where(self.observed.T, y, x @ ordinary)
            # [C; −I] spans the last q right singular vectors of [X / error_scale, Y].
            joint = np.hstack([x[:, noisy] / error_scale[noisy], y])
            joint -= x[:, ~noisy] @ regress(x[:, ~noisy], joint)
            leading = np.linalg.svd(joint, full_matrices=False)[2][: noisy.sum()]
            b[noisy] = regress(*np.hsplit(leading, [noisy.sum()])) / error_scale[noisy, None]
            b[~noisy] = regress(x[:, ~noisy], y - x[:, noisy] @ b[noisy])
            yield b
        yield ordinary

    def full_gradient(self, evaluation: Evaluation, max_error: float) -> Floats:
        gradient = super().full_gradient(evaluation, max_error)
        if self.coupled:
            a, kappa = evaluation.weighted_residuals, evaluation.kappa
            error_scale = evaluation.restricted.vector[:, None]
            c = evaluation.dense() * error_scale
            through_w = np.linalg.multi_dot([c, a, a.T]) - (kappa and kappa * _times_w(c))
            gradient[evaluation.restricted.predictors] -= 2 * error_scale * through_w
        return gradient

    def weight_matrices(self, evaluation: Evaluation) -> tuple[Floats, Floats]:
        if not self.coupled:
            return super().weight_matrices(evaluation)
        error_scale = evaluation.restricted.vector[:, None]
        c = evaluation.dense() * error_scale
        return np.linalg.inv(np.eye(len(self.yt)) + c.T @ c), error_scale * c

    @property
    def hessian(self) -> Kernel:
        return hessians.mean_covariance if self.coupled else hessians.quadratic


def _times_w(c: Floats) -> Floats:
    """C (I + C'C)⁻¹, which equals (I + CC')⁻¹ C. The smaller of the two matrices is inverted."""
    if len(c) > c.shape[1]:
        return _times_w(c.T).T
    return np.linalg.inv(np.eye(len(c)) + c @ c.T) @ c


@dataclass(frozen=True)
class Likelihood(MeanCovariance):
    """The Gaussian model with covariance σ₁²B'ΦB + σ₂²I, where τ = σ₂²/σ₁² and κ = σ₂².

    Each evaluation estimates σ₂² as tr(RWR') / q.
    """

    responses: int  # q, before any rotation of Y

    @property
    def kappa_ratio(self) -> float:
        return 1 / self.responses

    def _variance(self, evaluation: Evaluation) -> float:
        return evaluation.kappa if self.coupled else self.kappa_ratio * evaluation.value

    def estimates(self, evaluation: Evaluation) -> dict[str, float]:
        variance = self._variance(evaluation)
        return {"tau": self.tau, "sigma1_sq": variance / self.tau, "sigma2_sq": variance}

    def diverges(self, evaluation: Evaluation, bounded_penalty: bool, rank_limited: bool) -> bool:
        """Never, because the log determinant grows without bound as B does."""
        return False

    def profile_loss(self, evaluation: Evaluation) -> float:
        """det(covariance)^(1/q), which increases with the negative profile log-likelihood."""
        return float(self._variance(evaluation) * np.exp(self.kappa_ratio * evaluation.log_det))
