"""The positive semidefinite matrix that is nearest to a symmetric one in the maximum norm."""

import numpy as np

from mcreg.arrays import Floats

_RELAXATION = 1.8
_RADIUS = 0.1  # ADMM's step, as a share of the first iterate's negative part


def nearest_root(matrix: Floats, gap: float, steps: int) -> Floats:
    """R such that R'R is within `gap` of the least distance, or the nearest found in `steps`.

    This is ADMM in its Douglas–Rachford form. The iterate's positive part is a candidate, and its
    negative part gives a lower bound on the distance.
    """
    iterate, least, bound, radius = matrix.copy(), np.inf, 0.0, 0.0
    for _ in range(steps):
        values, vectors = np.linalg.eigh(iterate)
        kept = values > 1e-13 * np.abs(values).max()
        root = (vectors[:, kept] * np.sqrt(values[kept])).T
        candidate = root.T @ root
        excess, negative = candidate - matrix, candidate - iterate
        if (distance := np.abs(excess).max()) < least:
            least, best = distance, root
        size = np.abs(negative).sum()
        if values[0] < -1e-9 * values[-1]:
            bound = max(bound, -np.vdot(negative, matrix) / size)
        if least - bound <= gap:
            break
        radius = radius or _RADIUS * size
        reflected = excess + negative
        limit = _threshold(np.abs(reflected).ravel(), radius)
        iterate += _RELAXATION * (np.clip(reflected, -limit, limit) - excess)
    return best


def _threshold(sizes: Floats, radius: float) -> float:
    """The soft threshold that projects on the L1 ball."""
    while True:
        threshold = (sizes.sum() - radius) / sizes.size
        above = sizes[sizes > threshold]
        if above.size in (0, sizes.size):
            return max(threshold, 0.0)
        sizes = above
