"""The sparse-group lasso, mix × lasso + (1 − mix) × group lasso.

Its proximal operator soft-thresholds the entries and then shrinks each row (Simon, Friedman, Hastie
and Tibshirani 2013).
"""

import numpy as np

from mcreg.arrays import Floats
from mcreg.compiled import kernel
from mcreg.penalties.base import PROX, Iterate, SparsePenalty
from mcreg.penalties.group import Group, norms

_ROOT_TOL = 1e-9  # Newton's method converges quadratically, so the error left is far smaller


@kernel(PROX)
def _prox(b: Floats, steps: Floats, weights: Floats, parameters: Floats) -> float:
    mix, total = parameters[2], 0.0
    for j in range(b.shape[0]):
        threshold, squares, absolute = steps[j] * weights[j] * mix, 0.0, 0.0
        for k in range(b.shape[1]):
            b[j, k] -= max(min(b[j, k], threshold), -threshold)
            squares += b[j, k] * b[j, k]
            absolute += abs(b[j, k])
        norm, threshold = np.sqrt(squares), steps[j] * weights[j] * (1 - mix)
        shrinkage = 1 - threshold / norm if norm > threshold else 0.0
        for k in range(b.shape[1]):
            b[j, k] *= shrinkage
        total += weights[j] * shrinkage * (mix * absolute + (1 - mix) * norm)
    return total


class SparseGroup(Group):
    prox = _prox
    supported_options = SparsePenalty.supported_options | {"mix"}
    by_row_norm = False

    def parameters(self, block_size: int) -> Floats:
        return np.array([*self.knots, self.mix])

    def dual_norm(self, gradient: Floats) -> Floats:
        """For each row g, the root t of ‖(|g| − mix t)₊‖ − (1 − mix) t.

        That function is convex and decreasing, so Newton's method converges monotonically.
        """
        mix, size = self.mix, np.abs(gradient)
        root = size.max(axis=1)
        rows = np.flatnonzero(root * (1 - mix))
        while rows.size:
            excess = np.maximum(size[rows] - mix * root[rows, None], 0)
            norm = np.maximum(norms(excess), np.finfo(float).tiny)
            slope = mix * excess.sum(axis=1) / norm + 1 - mix
            increment = (norm - (1 - mix) * root[rows]) / slope
            root[rows] += increment
            rows = rows[increment > _ROOT_TOL * root[rows]]
        return root

    def subdiff_distance(self, iterate: Iterate) -> Floats:
        block_norms, weights = norms(iterate.b), iterate.weights
        gap = np.abs(iterate.gradient + self.derivatives_at(iterate)[0])
        gap -= self.mix * weights[:, None] * (iterate.b == 0)
        return norms(np.maximum(gap, 0)) - (1 - self.mix) * weights * (block_norms == 0)
