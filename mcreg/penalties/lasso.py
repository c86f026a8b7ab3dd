"""The lasso, Σ |B_jk| (Tibshirani 1996). Its proximal operator is the soft threshold."""

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.compiled import kernel
from mcreg.penalties.base import DERIVATIVES, INACTIVE, NO_GROUP, PROX, Iterate, SparsePenalty


@kernel(PROX)
def _prox(b: Floats, steps: Floats, weights: Floats, _: Floats) -> float:
    entries, total = b.reshape(b.size), 0.0
    for e in range(entries.size):
        threshold = steps[e] * weights[e]
        entries[e] -= max(min(entries[e], threshold), -threshold)
        total += weights[e] * abs(entries[e])
    return total


@kernel(DERIVATIVES)
def _derivatives(
    b: Floats, weights: Floats, _: Floats, gradient: Floats, curvature: Floats, groups: Ints
) -> None:
    for e in range(len(b)):
        gradient[e, 0], curvature[e, 0], curvature[e, 1] = weights[e] * np.sign(b[e, 0]), 0, 0
        groups[e] = NO_GROUP if weights[e] == 0 else e if b[e, 0] else INACTIVE


class Lasso(SparsePenalty):
    prox, derivatives = _prox, _derivatives
    supported_options = SparsePenalty.supported_options | {"per_response", "reweight"}
    by_row = False
    entrywise = True

    def dual_norm(self, gradient: Floats) -> Floats:
        return np.abs(gradient[:, 0])

    def subdiff_distance(self, iterate: Iterate) -> Floats:
        b, gradient = iterate.b[:, 0], iterate.gradient[:, 0]
        return np.abs(gradient + iterate.weights * np.sign(b)) - iterate.weights * (b == 0)
