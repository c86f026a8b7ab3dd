"""Compiled proximal operators of the penalties that depend only on each block's norm.

The slope of such a penalty equals the block's weight up to a norm of start × weight, and then falls
linearly to 0 at end × weight. This covers the group lasso (start = ∞), SCAD and MCP, whose
thresholding rules are in Breheny and Huang (2011). `parameters` begins with `start` and `end`.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import MATRIX, OUT_MATRIX, helper, kernel
from mcreg.penalties.base import DERIVATIVES, INACTIVE, NO_GROUP, PROX

# The `parameters` of `constrained_prox` are start, end, rank limit, row limit, free rows and V'.
BASIS_START = 5
_ROUNDING = 1e-12  # a direction with a smaller norm, relative to the longest row, is rounding error

# Subspace iteration resumes at the next call, so it only has to reduce the change in V a
# hundredfold, or to rounding error. Changes are squared norms.
_MAX_SWEEPS = 100
_RELATIVE_CHANGE = 1e-4
_ABSOLUTE_CHANGE = 1e-29
_NEW_DIRECTION = 0.5  # a larger change replaces a direction of V, and is no measure of progress


@helper
def _penalty(norm: float, weight: float, start: float, end: float) -> float:
    if weight == 0 or norm <= start * weight:
        return weight * norm
    norm = min(norm, end * weight)
    return weight * norm - (norm - start * weight) ** 2 / (2 * (end - start))


@helper
def _shrink(norm: float, step: float, weight: float, start: float, end: float) -> float:
    """The t ≥ 0 that minimises penalty(t) + (t − norm)² / (2 step)."""
    small = max(norm - step * weight, 0.0)
    if weight == 0 or step == 0 or start == np.inf:
        return small
    concavity = step / (end - start)
    if concavity < 1:
        if small <= start * weight:
            return small
        return min(start * weight + (small - start * weight) / (1 - concavity), norm)
    # The step is so long that the problem is not convex, so compare its two local minima.
    small, large = min(small, start * weight), max(norm, end * weight)
    extra_penalty = _penalty(large, weight, start, end) - _penalty(small, weight, start, end)
    return small if 2 * step * extra_penalty >= (norm - small) ** 2 - (norm - large) ** 2 else large


@helper
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel(PROX)
def prox(b: Floats, steps: Floats, weights: Floats, parameters: Floats) -> float:
    start, end, total = parameters[0], parameters[1], 0.0
    for j in range(len(b)):
        norm = np.sqrt(_dot(b, j, b, j))
        if norm > 0:
            shrunk = _shrink(norm, steps[j], weights[j], start, end)
            for k in range(b.shape[1]):
                b[j, k] *= shrunk / norm
            total += _penalty(shrunk, weights[j], start, end)
    return total


@kernel(DERIVATIVES)
def derivatives(
    b: Floats,
    weights: Floats,
    parameters: Floats,
    gradient: Floats,
    curvature: Floats,
    groups: Ints,
) -> None:
    """For a block of norm t and direction d, the Hessian of f(t) is f'(I − dd') / t + f'' dd'.

    A share `mix` of the penalty may be a lasso, which lets each entry stop at zero on its own.
    """
    start, end, mix, size = parameters[0], parameters[1], parameters[2], b.shape[1]
    for j in range(len(b)):
        norm, weight, second = np.sqrt(_dot(b, j, b, j)), weights[j], 0.0
        first = weight * (1 - mix)
        if weight > 0 and norm > start * weight:
            first = max(end * weight - norm, 0.0) / (end - start)
            second = (first > 0) / (start - end)
        slope = first / norm if norm else 0.0
        across = slope if size > 1 else 0.0  # The two terms would cancel only up to rounding.
        curvature[j, 0], curvature[j, 1] = across, second - across
        for k in range(size):
            e = j * size + k
            gradient[j, k] = slope * b[j, k] + mix * weight * np.sign(b[j, k])
            label = (e if b[j, k] else INACTIVE) if mix else (j if norm else INACTIVE)
            groups[e] = label if weight > 0 else NO_GROUP


@helper
def _orthonormalise(vt: Floats, t: int, min_norm: float) -> bool:
    """Orthonormalise row t against the earlier rows, or zero it and return False if it vanishes."""
    for _ in range(2):  # a second Gram–Schmidt pass removes the rounding error of the first
        for earlier in range(t):
            overlap = _dot(vt, t, vt, earlier)
            for k in range(vt.shape[1]):
                vt[t, k] -= overlap * vt[earlier, k]
    norm = np.sqrt(_dot(vt, t, vt, t))
    for k in range(vt.shape[1]):
        vt[t, k] = vt[t, k] / norm if norm > min_norm else 0.0
    return norm > min_norm


@helper
def _extend_basis(vt: Floats, filled: int, b: Floats, row_weights: Floats) -> int:
    """Extend the first `filled` rows of `vt` to a basis of b's row space, and return its size.

    This is Gram–Schmidt with pivoting on the weighted rows. Unused rows of `vt` are set to zero.
    """
    remainder, min_norm = np.empty(b.shape), 0.0
    for j in range(len(b)):
        root = np.sqrt(row_weights[j])
        for k in range(b.shape[1]):
            remainder[j, k] = root * b[j, k]
        min_norm = max(min_norm, _ROUNDING * np.sqrt(_dot(remainder, j, remainder, j)))
    for t in range(len(vt)):
        if t >= filled:
            longest, largest = 0, 0.0
            for j in range(len(b)):
                squares = _dot(remainder, j, remainder, j)
                if squares > largest:
                    longest, largest = j, squares
            for k in range(b.shape[1]):
                vt[t, k] = remainder[longest, k] if largest else 0.0
            if not _orthonormalise(vt, t, min_norm):
                for u in range(t, len(vt)):
                    for k in range(b.shape[1]):
                        vt[u, k] = 0.0
                return t
        for j in range(len(b)):
            overlap = _dot(remainder, j, vt, t)
            for k in range(b.shape[1]):
                remainder[j, k] -= overlap * vt[t, k]
    return len(vt)


@kernel(types.intp(MATRIX, OUT_MATRIX))
def row_space(b: Floats, vt: Floats) -> int:
    """Fill the first rows of `vt` with an orthonormal basis of b's rows, and count them."""
    return _extend_basis(vt, np.intp(0), b, np.ones(len(b)))


@helper
def _shrinkage_factors(
    out: Floats, b: Floats, steps: Floats, weights: Floats, parameters: Floats
) -> float:
    """Write the factor that shrinks each row to `out`, and return the penalty after shrinking."""
    start, end, spare_rows = parameters[0], parameters[1], int(parameters[3])
    values, gains = np.empty(len(b)), np.empty(len(b))
    for j in range(len(b)):
        norm = np.sqrt(_dot(b, j, b, j))
        shrunk = _shrink(norm, steps[j], weights[j], start, end)
        out[j] = shrunk / norm if shrunk else 0.0
        values[j] = _penalty(shrunk, weights[j], start, end)
        gain = shrunk * (2 * norm - shrunk) / (2 * steps[j]) - values[j]  # over a row of zeros
        gains[j] = gain if weights[j] else np.inf
        spare_rows -= shrunk > 0
    for _ in range(-spare_rows):  # over the row limit, drop the rows that gain least
        weakest = -1
        for j in range(len(b)):
            if out[j] and (weakest < 0 or gains[j] < gains[weakest]):
                weakest = j
        out[weakest] = values[weakest] = 0.0
    total = 0.0
    for j in range(len(b)):
        total += values[j]
    return total


@helper
def _power_step(out: Floats, b: Floats, a: Floats, shrinkage: Floats, steps: Floats) -> None:
    """Set `out` to A'DB, where the diagonal D is each row's shrinkage factor over its step."""
    out.fill(0.0)
    for j in range(len(b)):
        for t in range(len(out) if shrinkage[j] else 0):
            weight = shrinkage[j] / steps[j] * a[j, t]
            for k in range(b.shape[1]):
                out[t, k] += weight * b[j, k]


@helper
def _replace_basis(vt: Floats, new: Floats) -> float:
    """Overwrite `vt` with `new`, and return the squared norm of `new` outside the old span."""
    (rank, q), change = vt.shape, 0.0
    for t in range(rank):
        remainder = new[t].copy()
        for u in range(rank):
            overlap = _dot(new, t, vt, u)
            for k in range(q):
                remainder[k] -= overlap * vt[u, k]
        for k in range(q):
            change += remainder[k] * remainder[k]
    for t in range(rank):
        for k in range(q):
            vt[t, k] = new[t, k]
    return change


@kernel(PROX)
def constrained_prox(
    all_b: Floats, all_steps: Floats, all_weights: Floats, parameters: Floats
) -> float:
    """The proximal step under limits on the rank and on the number of nonzero rows.

    The result is AV'. The loop alternates between shrinking the rows of A = BV and a step of
    weighted subspace iteration for V. V stays in `parameters` to warm-start the next call.
    """
    rank, free, q = int(parameters[2]), int(parameters[4]), all_b.shape[1]
    b, steps, weights = all_b[free:], all_steps[free:], all_weights[free:]
    s, total = len(b), 0.0
    if s == 0 or steps[0] == 0:
        for j in range(s):
            total += _penalty(np.sqrt(_dot(b, j, b, j)), weights[j], parameters[0], parameters[1])
        return total
    shrinkage, row_weights, nonzero = np.empty(s), np.empty(s), 0
    total = _shrinkage_factors(shrinkage, b, steps, weights, parameters)
    for j in range(s):
        row_weights[j], nonzero = shrinkage[j] / steps[j], nonzero + (shrinkage[j] > 0)
    if min(nonzero, q) <= rank:  # the rank limit holds already
        for j in range(s):
            for k in range(q):
                b[j, k] *= shrinkage[j]
        return total

    vt, new = parameters[BASIS_START:].reshape((rank, q)), np.empty((rank, q))
    a, first_change, change = np.empty((s, rank)), 0.0, 1.0
    for sweep in range(_MAX_SWEEPS):
        for j in range(s):
            for t in range(rank):
                a[j, t] = _dot(b, j, vt, t)
        total = _shrinkage_factors(shrinkage, a, steps, weights, parameters)
        if change <= _RELATIVE_CHANGE * first_change + _ABSOLUTE_CHANGE or sweep == _MAX_SWEEPS - 1:
            break
        _power_step(new, b, a, shrinkage, steps)
        min_norm = _ROUNDING * np.sqrt(_dot(new, 0, new, 0))
        for t in range(rank):
            if not _orthonormalise(new, t, min_norm):
                _extend_basis(new, t, b, row_weights)
                break
        change = _replace_basis(vt, new)
        if sweep == 0 or first_change > _NEW_DIRECTION:
            first_change = change
    b.fill(0.0)
    for j in range(s):
        for t in range(rank if shrinkage[j] else 0):
            weight = shrinkage[j] * a[j, t]
            for k in range(q):
                b[j, k] += weight * vt[t, k]
    return total
