"""The nuclear norm, the sum of B's singular values, which selects a rank.

Its proximal operator soft-thresholds the singular values (Cai, Candès and Shen 2010). Each row of B
is multiplied by its weight inside the norm, and unpenalised rows are left out of it.
"""

import numpy as np

from mcreg.arrays import Floats
from mcreg.compiled import kernel
from mcreg.linear_algebra import spectral_norm
from mcreg.penalties.base import (
    NO_GROUP,
    PROX,
    ActiveSet,
    Iterate,
    Penalty,
    Unrotate,
    numerical_rank,
)

# The Gram matrix is twice as quick to decompose, but loses small singular values. It is used if the
# squared threshold is above this fraction of ‖B‖², so that those values become zero in any case.
_GRAM_THRESHOLD = 1e-5
_SVD_FLOPS, _SVD_FLOPS_PER_VALUE = 500.0, 50  # for each entry of B; see `Penalty.prox_flops`


@kernel(PROX)
def _prox(b: Floats, steps: Floats, weights: Floats, _: Floats) -> float:
    height, width = b.shape
    if height == 0:
        return 0.0
    scaled, threshold = np.empty((height, width)), 0.0
    for j in range(height):
        threshold = max(threshold, steps[j] * weights[j] ** 2)  # `metric` makes these equal
        for k in range(width):
            scaled[j, k] = weights[j] * b[j, k]
            if not np.isfinite(scaled[j, k]):
                return np.inf
    tall = scaled if height >= width else np.ascontiguousarray(scaled.T)
    if threshold**2 > _GRAM_THRESHOLD * np.vdot(tall.ravel(), tall.ravel()):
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
        if weights[j] > 0:
            for k in range(width):
                b[j, k] = (tall[j, k] if height >= width else tall[k, j]) / weights[j]
    return total


class Nuclear(Penalty):
    prox = _prox
    rotation_invariant = True
    low_rank = True
    rotates_active_set = True

    def metric(self, curvature: Floats, weights: Floats) -> Floats:
        """The proximal operator has a closed form only if all weighted rows share one step."""
        penalised = weights > 0
        common = (curvature[penalised] / weights[penalised] ** 2).max(initial=0.0)
        return np.where(penalised, common * weights**2, curvature)

    def lambda_max(self, gradient: Floats, factors: Floats, xt: Floats) -> float:
        return spectral_norm(gradient / factors[:, None]) / self.alpha

    def kkt_violation(self, iterate: Iterate, unrotate: Unrotate) -> tuple[float, float]:
        penalised = iterate.weights > 0
        free = float(np.abs(iterate.gradient[~penalised]).max(initial=0.0))
        if not penalised.any():
            return free, iterate.lam
        weights = iterate.weights[penalised, None]
        u, singular, vt = np.linalg.svd(weights * iterate.b[penalised], full_matrices=False)
        u, vt = u[:, : numerical_rank(singular)], vt[: numerical_rank(singular)]
        # The subdifferential is UV' + Z, for any Z orthogonal to U and V with ‖Z‖₂ ≤ 1.
        gap = iterate.gradient[penalised] / weights + u @ vt
        orthogonal = gap - u @ (u.T @ gap)
        orthogonal -= (orthogonal @ vt.T) @ vt
        if spectral_norm(orthogonal) > 1:
            left, singular, right = np.linalg.svd(orthogonal, full_matrices=False)
            orthogonal = (left * np.minimum(singular, 1)) @ right
        return max(free, iterate.lam * self.alpha * spectral_norm(gap - orthogonal)), iterate.lam

    def active_set_size(self, b: Floats, weights: Floats) -> int:
        r = numerical_rank(np.linalg.svd(weights[:, None] * b, compute_uv=False))
        return r * (sum(b.shape) - r) + int((weights == 0).sum()) * b.shape[1]

    def prox_flops(self, b: Floats) -> float:
        return b.size * (_SVD_FLOPS + _SVD_FLOPS_PER_VALUE * min(b.shape))

    def active_set(self, iterate: Iterate) -> ActiveSet:
        """Coordinates on the manifold of matrices that have B's rank r.

        With B = UCV' in B's singular bases, they are the first r rows and columns of C.
        """
        penalised, (height, width) = iterate.weights > 0, iterate.b.shape
        weights = iterate.weights[penalised, None]
        u, singular, vt = np.linalg.svd(weights * iterate.b[penalised])
        r, s = numerical_rank(singular), len(u)
        left = np.zeros((height, height))  # the unpenalised rows come last, and are not rotated
        left[penalised, :s] = u / weights
        left[~penalised, s:] = np.eye(height - s)
        c = np.zeros((height, width))
        c[range(r), range(r)] = singular[:r]
        c[s:] = iterate.b[~penalised] @ vt.T

        i, k = np.indices((height, width)).reshape(2, -1)
        entries = np.flatnonzero((i < r) | (k < r) | (i >= s))
        i, k = i[entries], k[entries]

        def add_hessian(hessian: Floats) -> None:
            position, sigma = np.zeros((height, width), int), np.zeros(max(height, width))
            position[i, k], sigma[:r] = np.arange(entries.size), singular[:r]
            # Off-diagonal entries rotate the singular vectors, which gives the norm its curvature.
            # Symmetric changes of the leading r × r block have none.
            off_diagonal = np.flatnonzero((i != k) & (i < s))
            sums = sigma[i] + sigma[k]
            hessian[off_diagonal, off_diagonal] += 1 / sums[off_diagonal]
            inner = off_diagonal[(i[off_diagonal] < r) & (k[off_diagonal] < r)]
            hessian[inner, position[k[inner], i[inner]]] -= 1 / sums[inner]
            # To keep rank r, the trailing block of C changes at second order, and the gradient of
            # the loss need not be zero there.
            corner = left[:, r:s].T @ iterate.gradient @ vt[r:].T
            for t in range(r):
                below, beside = position[r:s, t], position[t, r:]
                hessian[np.ix_(below, beside)] += corner / sigma[t]
                hessian[np.ix_(beside, below)] += corner.T / sigma[t]

        # When a singular value reaches zero, its row and column of C do so with it.
        last = np.maximum(i, k)
        zero_groups = np.where(i < s, np.where(last < r, last, np.minimum(i, k)), NO_GROUP)
        gradient = ((i == k) & (i < r)).astype(float)
        return ActiveSet(entries, c[i, k], gradient, zero_groups, add_hessian, (left, vt.T))

    def from_coordinates(self, iterate: Iterate, active: ActiveSet, values: Floats) -> Floats:
        """A truncated SVD returns the step to the manifold of the remaining rank."""
        (left, right), c = active.bases, super().from_coordinates(iterate, active, values)
        s, r = np.count_nonzero(iterate.weights), np.count_nonzero(values * active.gradient)
        u, singular, vt = np.linalg.svd(c[:s], full_matrices=False)
        c[:s] = (u[:, :r] * singular[:r]) @ vt[:r]
        return left @ c @ right.T
