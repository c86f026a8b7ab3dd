"""The convex approximation to the mean-covariance loss: tr(R W R') with W fixed by a pilot fit.

It is reconstructed from the description in Molstad, Weng, Doss and Rothman (2021).
"""

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.compiled import Kernel
from mcreg.losses import kernels
from mcreg.losses.least_squares import (
    NO_VECTOR,
    Evaluation,
    LeastSquares,
    LossInputs,
    RestrictedLoss,
)

_NEGLIGIBLE = 1e-9  # a shorter row of F changes W by less than rounding error


def convex_approximation(inputs: LossInputs) -> LeastSquares:
    assert inputs.pilot is not None
    factor = low_rank_factor(inputs.pilot, inputs.tau)
    return GeneralisedLeastSquares(inputs.x, inputs.yt, inputs.observed, factor)


def low_rank_factor(pilot: Floats, tau: float) -> Floats:
    """F such that I − F'F equals W = (I + B'ΦB/τ)⁻¹, where `pilot` is √Φ B."""
    _, singular, vt = np.linalg.svd(pilot[pilot.any(axis=1)], full_matrices=False)
    norms = singular / np.sqrt(tau + singular**2)
    return (norms[:, None] * vt)[norms > _NEGLIGIBLE]


@dataclass(frozen=True)
class GeneralisedLeastSquares(LeastSquares):
    """tr(R W R') with a fixed W = I − F'F."""

    factor: Floats  # F

    @property
    def coupled(self) -> bool:
        return self.factor.size > 0

    def kernel_for(self, restricted: RestrictedLoss) -> tuple[Kernel, Floats, Floats]:
        return kernels.quadratic, NO_VECTOR, self.factor

    def weight_matrices(self, evaluation: Evaluation) -> tuple[Floats, Floats]:
        identity, p = super().weight_matrices(evaluation)
        return identity - self.factor.T @ self.factor, p
