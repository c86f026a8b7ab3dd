"""The nuclear norm, the sum of B's singular values, which selects a rank.

Each row of B is multiplied by its level first, and unpenalised rows stay out of the norm.
"""

from collections.abc import Callable

import numpy as np

from mcreg.arrays import Floats
from mcreg.compiled import kernel
from mcreg.penalties.base import NEVER, PROX, Chart, Penalty, Site, numerical_rank


@kernel(PROX)
def _prox(b: Floats, step: Floats, level: Floats, _: Floats) -> float:
    height, width = b.shape
    if height == 0:
        return 0.0
    scaled, threshold = np.empty((height, width)), 0.0
    for j in range(height):
        threshold = max(threshold, step[j] * level[j] ** 2)  # one value, thanks to `metric`
        for k in range(width):
            scaled[j, k] = level[j] * b[j, k]
            if not np.isfinite(scaled[j, k]):
                return np.inf
    tall = scaled if height >= width else np.ascontiguousarray(scaled.T)
    # The Gram matrix is twice as quick to decompose, but loses singular values that are small.
    if threshold**2 > 1e-5 * np.vdot(tall.ravel(), tall.ravel()):
        squares, v = np.linalg.eigh(np.dot(tall.T, tall))
        singular, vt = np.sqrt(np.abs(squares)), np.ascontiguousarray(v.T)
    else:
        _, singular, rows = np.linalg.svd(tall, False)
        vt = np.ascontiguousarray(rows)
    total, shrunk = 0.0, np.zeros(vt.shape)
    for r in range(singular.size):
        if singular[r] > threshold:
            total += singular[r] - threshold
            for k in range(singular.size):
                shrunk[r, k] = (1 - threshold / singular[r]) * vt[r, k]
    tall = np.dot(np.dot(tall, vt.T), shrunk)
    for j in range(height):
        if level[j] > 0:
            for k in range(width):
                b[j, k] = (tall[j, k] if height >= width else tall[k, j]) / level[j]
    return total


def _norm(matrix: Floats) -> float:
    """The spectral norm."""
    gram = matrix.T @ matrix if len(matrix) > matrix.shape[1] else matrix @ matrix.T
    return float(np.sqrt(np.linalg.eigvalsh(gram)[-1]))


class Nuclear(Penalty):
    prox = _prox
    rotation_invariant = True
    low_rank = True

    def metric(self, curvature: Floats, level: Floats) -> Floats:
        penalised = level > 0
        common = (curvature[penalised] / level[penalised] ** 2).max(initial=0.0)
        return np.where(penalised, common * level**2, curvature)

    def lambda_max(self, gradient: Floats, factors: Floats, xt: Floats) -> float:
        return _norm(gradient / factors[:, None]) / self.alpha

    def optimality(self, site: Site, expand: Callable[[Floats], Floats]) -> tuple[float, float]:
        penalised = site.level > 0
        free = float(np.abs(site.gradient[~penalised]).max(initial=0.0))
        if not penalised.any():
            return free, site.lam
        level = site.level[penalised, None]
        u, singular, vt = np.linalg.svd(level * site.b[penalised], full_matrices=False)
        u, vt = u[:, : numerical_rank(singular)], vt[: numerical_rank(singular)]
        # The subdifferential is UV' plus any matrix beside U and V with a spectral norm up to 1.
        gap = site.gradient[penalised] / level + u @ vt
        beside = gap - u @ (u.T @ gap)
        beside -= (beside @ vt.T) @ vt
        if _norm(beside) > 1:
            left, singular, right = np.linalg.svd(beside, full_matrices=False)
            beside = (left * np.minimum(singular, 1)) @ right
        return max(free, site.lam * self.alpha * _norm(gap - beside)), site.lam

    def chart_size(self, b: Floats, level: Floats) -> int:
        r = numerical_rank(np.linalg.svd(level[:, None] * b, compute_uv=False))
        return r * (sum(b.shape) - r) + int((level == 0).sum()) * b.shape[1]

    def prox_flops(self, b: Floats) -> float:
        return b.size * (500.0 + 50 * min(b.shape))

    def chart(self, site: Site) -> Chart:
        """The matrices of B's rank: in its singular bases, the first r rows and columns."""
        penalised, (height, width) = site.level > 0, site.b.shape
        level = site.level[penalised, None]
        u, singular, vt = np.linalg.svd(level * site.b[penalised])
        r, s = numerical_rank(singular), len(u)
        left = np.zeros((height, height))  # the unpenalised rows come last, as they are
        left[penalised, :s] = u / level
        left[~penalised, s:] = np.eye(height - s)
        c = np.zeros((height, width))
        c[range(r), range(r)] = singular[:r]
        c[s:] = site.b[~penalised] @ vt.T

        i, k = np.indices((height, width)).reshape(2, -1)
        entries = np.flatnonzero((i < r) | (k < r) | (i >= s))
        i, k = i[entries], k[entries]

        def add_curvature(hessian: Floats) -> None:
            place, sigma = np.zeros((height, width), int), np.zeros(max(height, width))
            place[i, k], sigma[:r] = np.arange(entries.size), singular[:r]
            # The norm curves where the singular vectors turn, except that C + C' leaves it flat.
            turns = np.flatnonzero((i != k) & (i < s))
            hessian[turns, turns] += 1 / (sigma[i[turns]] + sigma[k[turns]])
            inner = turns[(i[turns] < r) & (k[turns] < r)]
            hessian[inner, place[k[inner], i[inner]]] -= 1 / (sigma[i[inner]] + sigma[k[inner]])
            # Keeping the rank fills the far corner of C, where the gradient need not vanish.
            corner = left[:, r:s].T @ site.gradient @ vt[r:].T
            for t in range(r):
                below, beside = place[r:s, t], place[t, r:]
                hessian[np.ix_(below, beside)] += corner / sigma[t]
                hessian[np.ix_(beside, below)] += corner.T / sigma[t]

        last = np.maximum(i, k)
        kinks = np.where(i < s, np.where(last < r, last, np.minimum(i, k)), NEVER)
        slope = ((i == k) & (i < r)).astype(float)
        return Chart(entries, c[i, k], slope, kinks, add_curvature, (left, vt.T))

    def move(self, site: Site, chart: Chart, values: Floats) -> Floats:
        assert chart.bases
        (left, right), c = chart.bases, super().move(site, chart, values)
        s, r = np.count_nonzero(site.level), np.count_nonzero(values * chart.slope)
        u, singular, vt = np.linalg.svd(c[:s], full_matrices=False)
        c[:s] = (u[:, :r] * singular[:r]) @ vt[:r]
        return left @ c @ right.T
