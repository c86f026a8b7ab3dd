"""Ridge, ‖B‖²/2 (Hoerl and Kennard 1970), and no penalty.

The solver adds a ridge term to the smooth part of the objective, so the proximal operator of both
penalties is the identity.
"""

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.compiled import kernel
from mcreg.penalties.base import DERIVATIVES, NO_GROUP, PROX, Iterate, Penalty, Unrotate

_INITIAL_SHRINKAGE = 100  # leaves B near enough to zero for the ridge path to start there


@kernel(PROX)
def _prox(b: Floats, steps: Floats, weights: Floats, _: Floats) -> float:
    return 0.0


@kernel(DERIVATIVES)
def _derivatives(
    b: Floats, weights: Floats, _: Floats, gradient: Floats, curvature: Floats, groups: Ints
) -> None:
    gradient.fill(0.0)
    curvature.fill(0.0)
    groups.fill(NO_GROUP)


class _Smooth(Penalty):
    prox, derivatives = _prox, _derivatives
    entrywise = True

    def kkt_violation(self, iterate: Iterate, unrotate: Unrotate) -> tuple[float, float]:
        return float(np.abs(unrotate(iterate.gradient)).max(initial=0.0)), iterate.lam

    def active_set_size(self, b: Floats, weights: Floats) -> int:
        return b.size


class Unpenalised(_Smooth):
    supported_options = frozenset({"rank", "criterion"})
    grid_exponent = 0  # a path of one point, λ = 0


class Ridge(_Smooth):
    supported_options = frozenset({"per_response"})
    rotation_invariant = True
    grid_exponent = 2  # λ competes with the squares of X's singular values

    def split_lambda(self, lam: float, y_pooled_sd: float) -> tuple[float, float]:
        return 0.0, lam

    def lambda_max(self, gradient: Floats, factors: Floats, xt: Floats) -> float:
        """No λ gives B = 0, so start where even X's leading direction is strongly shrunk."""
        largest_singular_value = float(np.linalg.norm(xt / np.sqrt(factors)[:, None], 2))
        return 2 * _INITIAL_SHRINKAGE * largest_singular_value**2

    def kkt_violation(self, iterate: Iterate, unrotate: Unrotate) -> tuple[float, float]:
        """The scale is λ max|B|, the largest entry of the penalty's own gradient."""
        both = np.abs(unrotate(np.array([iterate.gradient, iterate.b])))
        lam, (distance, size) = iterate.lam, both.max(axis=(1, 2), initial=0.0).tolist()
        return distance, lam * size if size or not lam else distance
