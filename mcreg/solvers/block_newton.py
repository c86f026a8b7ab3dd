"""Compiled Newton steps, for a penalty that is a sum over the blocks.

This is an active-set method. A very short proximal gradient step gives a sign or a direction to
each zero block that violates the optimality condition. That block then joins the Newton step, which
holds any block at zero that would pass through it. Independent responses take their steps one by
one, and those that are already optimal take none.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import ADDRESS, INDICES, MATRIX, OUT_MATRIX, OUT_VECTOR, caller, helper, kernel
from mcreg.losses.hessians import HESSIAN, Point
from mcreg.losses.least_squares import NO_MATRIX
from mcreg.penalties.base import DERIVATIVES, INACTIVE, PROX
from mcreg.solvers.objective import COMPILED, Compiled, EvaluatedIterate, Subproblem
from mcreg.solvers.proximal_lbfgs import ITERATE, iterate
from mcreg.solvers.quadratic_model import MINIMISE, minimise

MAX_SYSTEM = 3000  # coordinates; the Hessian then takes 72 MB
MIN_DAMPING = 1e-14  # about the rounding error of the Hessian
MAX_USEFUL_DAMPING = 1e-3  # with more damping, a Newton step is no better than a gradient step
# The damping is multiplied by these, so it changes faster the clearer the evidence is.
AFTER_FULL_STEP, AFTER_SHORT_STEP, AFTER_FAILURE = 0.1, 4, 100
FRACTIONS = 0.25 ** np.arange(6)  # of the step; beyond these, more damping is the better remedy
_ENTRY = 1e-4  # the length of the step that lets blocks enter, relative to a gradient step

_iterate, _hessian, _minimise = caller(ITERATE), caller(HESSIAN), caller(MINIMISE)
_prox, _derivatives = caller(PROX), caller(DERIVATIVES)
# The kernels that are not a part of the subproblem: `iterate`, the Hessian, `minimise` and the
# penalty's derivatives. X' and the rows and columns of the entries follow.
_Parts = tuple[int, int, int, int, Floats, Ints, Ints]
_PARTS = types.Tuple((*[ADDRESS] * 4, MATRIX, INDICES, INDICES))
# For each entry: its value, the objective's gradient and its zero group. Then the blocks'
# curvature.
_Model = tuple[Floats, Floats, Ints, Floats]


def is_separable(problem: Subproblem) -> bool:
    """Whether the Hessian is block diagonal, with one block for each response."""
    return problem.penalty.entrywise and not problem.objective.loss.coupled


def newton_steps(
    problem: Subproblem, b: Floats, damping: float, target: float, most: int
) -> tuple[EvaluatedIterate, float, int, bool]:
    """Step until no block violates optimality by more than `target`, or `most` times.

    Return the last iterate, the next damping, the number of steps, and whether none failed.
    """
    loss, flat, gradient = problem.loss, b.flatten(), np.empty(b.size)
    kernels = iterate, loss.loss.hessian, minimise, problem.penalty.derivatives
    parts = *(each.address for each in kernels), loss.xt, loss.rows, loss.cols
    a, systems = loss.workspace(), len(loss.loss.yt) if is_separable(problem) else 1
    *values, damping, steps, succeeded = _steps(
        problem.compiled, parts, a, flat, gradient, systems, problem.rounding_error(b), damping,
        target, most,
    )  # fmt: skip
    return problem.iterate(flat, gradient, a, tuple(values)), damping, steps, succeeded


@helper
def _model(problem: Compiled, parts: _Parts, b: Floats, gradient: Floats) -> _Model:
    _, _, of_penalty, parameters, weights, _, metric = problem
    shape = weights.size, b.size // weights.size
    values, steps = np.empty(b.size), np.empty(weights.size)
    for j in range(weights.size):
        steps[j] = _ENTRY / metric[j]
        for e in range(j * shape[1], (j + 1) * shape[1]):
            values[e] = b[e] - steps[j] * gradient[e]
    _prox(of_penalty, values.reshape(shape), steps, weights, parameters)
    for e in range(b.size):
        if b[e] != 0 or weights[e // shape[1]] == 0:
            values[e] = b[e]
    total, groups, curvature = np.empty(b.size), np.empty(b.size, np.intp), np.empty((shape[0], 2))
    _derivatives(
        parts[3],
        values.reshape(shape),
        weights,
        parameters,
        total.reshape(shape),
        curvature,
        groups,
    )
    for e in range(b.size):
        total[e] = total[e] + gradient[e] if groups[e] != INACTIVE else 0.0
    return values, total, groups, curvature


@helper
def _systems(model: _Model, cols: Ints, count: int, target: float) -> tuple[Ints, Ints]:
    """The active entries of the systems that are not optimal, and where each system starts."""
    _, gradient, groups, curvature = model
    size, ends = gradient.size // len(curvature), np.zeros(count + 2, np.intp)
    unsolved = np.zeros(count, np.intp)
    for start in range(0, gradient.size, size):
        squares = 0.0
        for e in range(start, start + size):
            squares += gradient[e] * gradient[e]
        for e in range(start, start + size if squares > target * target else start):
            unsolved[cols[e] * (count > 1)] = 1
    for e in range(groups.size):
        system = cols[e] * (count > 1)
        ends[system + 2] += unsolved[system] * (groups[e] != INACTIVE)
    for system in range(count):
        ends[system + 2] += ends[system + 1]
    entries = np.empty(ends[-1], np.intp)
    for e in range(groups.size):
        system = cols[e] * (count > 1)
        if unsolved[system] and groups[e] != INACTIVE:
            entries[ends[system + 1]] = e
            ends[system + 1] += 1
    return entries, ends


@helper
def _solve(
    problem: Compiled, parts: _Parts, point: Point, model: _Model, entries: Ints, damping: float,
    step: Floats,
) -> float:  # fmt: skip
    """Write the step of one system, and return what `minimise` does."""
    (values, gradient, groups, curvature), ridge, metric = model, problem[5], problem[6]
    m, size = entries.size, values.size // len(curvature)
    labels, own, hessian = np.empty((3, m), np.intp), np.empty((3, m)), np.empty((m, m))
    for f in range(m):
        e = entries[f]
        labels[0, f], labels[1, f], labels[2, f] = parts[5][e], parts[6][e], groups[e]
        own[0, f], own[1, f] = gradient[e], values[e]
    _hessian(parts[1], problem[1], point, labels[0], labels[1], hessian)
    typical, first = 0.0, 0
    while first < m:  # Add the penalty's Hessian, block by block.
        j, stop, squares = entries[first] // size, first, 0.0
        while stop < m and entries[stop] // size == j:
            squares += own[1, stop] * own[1, stop]
            stop += 1
        radial = curvature[j, 1] / squares if squares else 0.0
        for f in range(first, stop):
            typical += abs(hessian[f, f] + ridge[j]) / metric[j] / m
            hessian[f, f] += ridge[j] + curvature[j, 0]
            for h in range(first, stop):
                hessian[f, h] += radial * own[1, f] * own[1, h]
        first = stop
    for f in range(m):
        own[2, f] = typical * metric[entries[f] // size]
    return _minimise(parts[2], hessian, own[0], own[1], labels[2], own[2], damping, step)


_FLOAT = types.float64
_SIGNATURE = types.Tuple((*[_FLOAT] * 5, types.intp, types.boolean))(
    COMPILED, _PARTS, OUT_MATRIX, OUT_VECTOR, OUT_VECTOR, types.intp, *[_FLOAT] * 3, types.intp
)


@kernel(_SIGNATURE)
def _steps(
    problem: Compiled, parts: _Parts, a: Floats, b: Floats, gradient: Floats, count: int,
    rounding_error: float, damping: float, target: float, most: int,
) -> tuple[float, float, float, float, float, int, bool]:  # fmt: skip
    size, trial = b.size // problem[4].size, np.empty(b.size)
    found = _iterate(parts[0], problem, a, b, gradient, size, 0.0, 1.0, 0.0, 0)
    steps, succeeded = 0, True
    while steps < most and succeeded:
        # 1. Find the step of each system that is not yet optimal.
        model = _model(problem, parts, b, gradient)
        entries, ends = _systems(model, parts[6], count, target)
        if not entries.size:
            break
        step, point = np.empty(entries.size), (parts[4], b, a, found[2], NO_MATRIX, NO_MATRIX)
        for system in range(count):
            start, stop = ends[system], ends[system + 1]
            if stop - start > MAX_SYSTEM:
                damping = 0.0
            if stop > start and damping:
                own = entries[start:stop]
                damping = _solve(problem, parts, point, model, own, damping, step[start:stop])
        steps += 1
        if not damping:
            return found[0], found[1], found[2], found[3], MIN_DAMPING, steps, False

        # 2. Backtrack until the objective, at the current κ, has not risen.
        for fraction in FRACTIONS:
            for e in range(b.size):
                trial[e] = b[e]
            for f in range(entries.size):
                trial[entries[f]] = model[0][entries[f]] + fraction * step[f]
            new = _iterate(parts[0], problem, a, trial, gradient, size, 0.0, 1.0, 0.0, 0)
            if new[0] - (new[2] - found[2]) * new[3] <= found[0] + rounding_error:
                found, change = new, AFTER_FULL_STEP if fraction == 1 else AFTER_SHORT_STEP
                for e in range(b.size):
                    b[e] = trial[e]
                break
        else:
            _iterate(parts[0], problem, a, b, gradient, size, 0.0, 1.0, 0.0, 0)
            change, succeeded = AFTER_FAILURE, False
        damping = max(damping * change, MIN_DAMPING)
        succeeded &= damping < MAX_USEFUL_DAMPING
    return found[0], found[1], found[2], found[3], damping, steps, succeeded
