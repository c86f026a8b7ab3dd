"""The step that minimises a quadratic model, in which no penalised group may pass through zero.

This is a primal active-set method that never releases a constraint. It moves towards the damped
model's minimum, fixes the first group that reaches zero, and continues under that constraint.

At a finite τ the Hessian among collinear predictors is often indefinite, and the damping that
repairs it would make the step far too short. So the step is repeated from its own end, as in the
proximal point method (Rockafellar 1976), which follows negative curvature until a group reaches
zero. One Cholesky factorisation LL' serves for all constraints and repetitions, because in the
coordinates L'd the damped Hessian is I, and a constraint is an orthogonal projection.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import INDICES, MATRIX, OUT_VECTOR, VECTOR, dpotrf, dtrsv, helper, kernel
from mcreg.penalties.base import NO_GROUP

_MAX_DAMPING = 1e3  # a Hessian that is still not positive definite is of no use
_IF_INDEFINITE = 10  # The damping is multiplied by this.
_REPETITIONS = 16
_NEGLIGIBLE = 1e-4  # a repetition that promises this share of the first one's decrease is not made
_N, _T, _L = (np.array([ord(flag)], np.uint8) for flag in "NTL")  # Fortran takes flags by address


@helper
def _triangular_solve(factor: Floats, form: Ints, v: Floats, size: Ints) -> None:
    """Replace v by L⁻¹v if `form` is _N, or by L'⁻¹v if it is _T. `size` holds len(v) and 1."""
    n, one = size.ctypes, size[1:].ctypes
    dtrsv(_L.ctypes, form.ctypes, _N.ctypes, n, factor.ctypes, n, v.ctypes, one)


@helper
def _first_zero_crossing(
    values: Floats, groups: Ints, fixed: Floats, current: Floats, target: Floats, work: Floats
) -> tuple[int, float]:
    """The first group to reach zero as the step goes from `current` to `target`, and how far on.

    A group reaches zero when its inner product with its initial `values` does.
    """
    start, end = work[0], work[1]
    for e in range(values.size):
        if groups[e] != NO_GROUP:
            start[groups[e]] = end[groups[e]] = 0.0
    for e in range(values.size):
        if groups[e] != NO_GROUP:
            start[groups[e]] += values[e] * (values[e] + current[e])
            end[groups[e]] += values[e] * (values[e] + target[e])
    first, fraction = NO_GROUP, 1.0
    for e in range(values.size):
        group = groups[e]
        if group != NO_GROUP and not fixed[e] and end[group] < 0:
            reached = max(start[group], 0.0) / (max(start[group], 0.0) - end[group])
            if reached < fraction:
                first, fraction = group, reached
    return first, fraction


@helper
def _squared_norm(v: Floats) -> float:
    total = 0.0
    for e in range(v.size):
        total += v[e] * v[e]
    return total


@helper
def _project(normals: Floats, count: int, v: Floats) -> float:
    """Orthogonalise v against the first `count` normals, and return ‖v‖²."""
    for c in range(count):
        overlap = 0.0
        for f in range(v.size):
            overlap += normals[c, f] * v[f]
        for f in range(v.size):
            v[f] -= overlap * normals[c, f]
    return _squared_norm(v)


@helper
def _fix_crossing_groups(
    values: Floats, groups: Ints, factor: Floats, size: Ints, normals: Floats, count: int,
    fixed: Floats, start: Floats, step: Floats,
) -> int:  # fmt: skip
    """Go from `start` towards `step`, and correct `step` for each group that reaches zero.

    Return the new number of constraints, whose orthonormal `normals` are kept for later calls.
    """
    m, group_count = values.size, 0
    for e in range(m):
        group_count = max(group_count, groups[e] + 1)
    current, v, work = start.copy(), np.empty(m), np.empty((2, group_count))
    while True:
        group, fraction = _first_zero_crossing(values, groups, fixed, current, step, work)
        if group == NO_GROUP:
            return count
        for e in range(m):
            current[e] += fraction * (step[e] - current[e])
        for e in range(m):
            if groups[e] != group:
                continue
            v.fill(0.0)
            v[e], fixed[e] = 1.0, 1.0
            _triangular_solve(factor, _N, v, size)
            squares = _project(normals, count, v)
            for f in range(m):
                normals[count, f] = v[f] / np.sqrt(squares)
            count += 1
            _triangular_solve(factor, _T, v, size)
            correction = (values[e] + step[e]) / squares
            for f in range(m):
                step[f] -= correction * v[f]


MINIMISE = types.float64(MATRIX, VECTOR, VECTOR, INDICES, VECTOR, types.float64, OUT_VECTOR)


@kernel(MINIMISE)
def minimise(
    hessian: Floats, gradient: Floats, values: Floats, groups: Ints, diagonal: Floats,
    damping: float, step: Floats,
) -> float:  # fmt: skip
    """Write the step to `step`. Return the damping, raised until the model is convex, or else 0.

    The damping multiplies `diagonal`.
    """
    m = values.size
    factor, descent, size = np.empty((m, m)), np.empty(m), np.empty(3, np.int32)
    size[0], size[1] = m, 1
    while True:
        for e in range(m):
            for f in range(np.uintp(e), np.uintp(m)):
                factor[e, f] = hessian[e, f]
            factor[e, e] += damping * diagonal[e]
            descent[e], step[e] = -gradient[e], 0.0
        dpotrf(_L.ctypes, size.ctypes, factor.ctypes, size.ctypes, size[2:].ctypes)
        if size[2] == 0:
            break
        if damping > _MAX_DAMPING:
            return 0.0
        damping *= _IF_INDEFINITE

    normals, count, fixed, start = np.empty((m, m)), np.intp(0), np.zeros(m), np.empty(m)
    first_decrease = 0.0
    for _ in range(_REPETITIONS):
        _triangular_solve(factor, _N, descent, size)
        decrease = _project(normals, count, descent)
        if decrease <= _NEGLIGIBLE * first_decrease:
            break
        first_decrease = first_decrease or decrease
        _triangular_solve(factor, _T, descent, size)
        for e in range(m):
            start[e] = step[e]
            step[e] += descent[e]
        count = _fix_crossing_groups(
            values, groups, factor, size, normals, count, fixed, start, step
        )
        if _squared_norm(step) > _squared_norm(values):  # The model cannot be trusted any further.
            break
        for e in range(m):  # What remains of the model's gradient is due to the damping.
            descent[e] = damping * diagonal[e] * (step[e] - start[e])
    for e in range(m):
        if fixed[e]:
            step[e] = -values[e]  # exactly zero, whatever the rounding error
    return damping
