"""Proximal quasi-Newton descent, which needs nothing of a penalty but its prox.

It moves a point v and takes b = prox(v), so b always has the penalty's exact zeros. Then
r = gradient + (v − b) / step is a subgradient of the objective at b, and the task is to make it
vanish. Where b is not zero, L-BFGS does that; elsewhere a gradient step lets entries enter.
"""

from typing import Any

import numpy as np
from numba import types

from mcreg.arrays import Floats
from mcreg.compiled import MATRIX, OUT_MATRIX, OUT_VECTOR, VECTOR, helper, kernel
from mcreg.losses.kernels import BLOCK, EVALUATE
from mcreg.penalties.base import PROX
from mcreg.solvers.objective import Point, Subproblem

_MEMORY = 5  # pairs of a move in v and the change in r that came of it


def descend(
    problem: Subproblem, start: Point, step: float, target: float, budget: int
) -> tuple[Floats, float, int]:
    """Step until no unit's subgradient is longer than `target`, or `budget` evaluations are spent.

    Returns the coefficients, the step length to start with next, and the evaluations spent.
    """
    b, gradient = start.site.b.flatten(), start.site.gradient.flatten()
    loss, penalty, width = problem.loss, problem.penalty, problem.objective.width
    by_entry = np.repeat([problem.ridge, 1 / problem.metric], width, axis=1)
    step, spent = _descend(
        loss.kernel, loss.block, *loss.workspace(),
        penalty.prox, problem.parameters, problem.level, by_entry,
        b, gradient, start.value, start.loss.kappa, problem.rounding, step, target, budget,
    )  # fmt: skip
    return b.reshape(-1, width), step, spent


@helper
def _direction(
    out: Floats, r: Floats, b: Floats, reach: Floats, moves: Floats, changes: Floats, pairs: int,
    step: float,
) -> float:  # fmt: skip
    """Fill `out` with the amount to take off v, and return the scale that L-BFGS found."""
    m, scale, weights, curvatures = r.size, 0.0, np.zeros(_MEMORY), np.zeros(_MEMORY)
    free = np.empty(m)
    for e in range(m):
        free[e] = b[e] != 0
        out[e] = r[e] * free[e]
    for age in range(min(pairs, _MEMORY)):
        s, y = moves[(pairs - 1 - age) % _MEMORY], changes[(pairs - 1 - age) % _MEMORY]
        sy = sd = 0.0
        for e in range(m):
            sy += s[e] * y[e] * free[e]
            sd += s[e] * out[e]
        if sy > 0:
            weight = sd / sy
            weights[age], curvatures[age] = weight, sy
            for e in range(m):
                out[e] -= weight * y[e] * free[e]
            if scale == 0:
                for e in range(m):
                    scale += y[e] * y[e] * reach[e] * free[e]
                scale = sy / scale
    scale = scale if scale > 0 else 2 * step
    for e in range(m):
        out[e] *= scale * reach[e]
    for age in range(min(pairs, _MEMORY) - 1, -1, -1):
        s, y = moves[(pairs - 1 - age) % _MEMORY], changes[(pairs - 1 - age) % _MEMORY]
        if curvatures[age] > 0:
            yd = 0.0
            for e in range(m):
                yd += y[e] * out[e]
            weight = weights[age] - yd / curvatures[age]
            for e in range(m):
                out[e] += weight * s[e] * free[e]
    for e in range(m):
        out[e] += step * reach[e] * r[e] * (1 - free[e])
    return scale


@helper
def _is_within(r: Floats, units: int, target: float) -> bool:
    width = r.size // units
    for j in range(units):
        squares = 0.0
        for e in range(j * width, (j + 1) * width):
            squares += r[e] * r[e]
        if squares > target * target:
            return False
    return True


_FLOAT = types.float64
_SIGNATURE = types.Tuple((_FLOAT, types.intp))(
    types.FunctionType(EVALUATE), BLOCK, OUT_MATRIX, OUT_MATRIX,
    types.FunctionType(PROX), OUT_VECTOR, VECTOR, MATRIX,
    OUT_VECTOR, OUT_VECTOR, _FLOAT, _FLOAT, _FLOAT, _FLOAT, _FLOAT, types.intp,
)  # fmt: skip


@kernel(_SIGNATURE)
def _descend(
    evaluate: Any, block: Any, a: Floats, latent: Floats,
    prox: Any, parameters: Floats, level: Floats, by_entry: Floats,
    b: Floats, gradient: Floats, value: float, kappa: float, rounding: float,
    step: float, target: float, budget: int,
) -> tuple[float, int]:  # fmt: skip
    m, units, ridge, reach = b.size, level.size, by_entry[0], by_entry[1]
    width, steps = m // units, np.empty(units)
    v, r, direction = np.empty(m), np.empty(m), np.empty(m)
    new_b, new_gradient = np.empty(m), np.empty(m)
    moves, changes = np.empty((_MEMORY, m)), np.empty((_MEMORY, m))
    pairs, share, scales, log_scale, spent = 0, 1.0, 0, 0.0, 0
    while spent < budget:
        spent += 1
        if pairs == 0:  # a proximal gradient step, which finds v and settles the step length
            for e in range(m):
                v[e], r[e], direction[e] = b[e], gradient[e], step * reach[e] * gradient[e]
            for j in range(units):
                steps[j] = step * reach[j * width]
        for e in range(m):
            new_b[e] = v[e] - share * direction[e]
        new_value = prox(new_b.reshape((units, width)), steps, level, parameters)
        loss, new_kappa, log_det = evaluate(block, new_b, new_gradient, a, latent)
        new_value += loss
        for e in range(m):
            new_value += ridge[e] * new_b[e] * new_b[e] / 2
            new_gradient[e] += ridge[e] * new_b[e]

        if not new_value - (new_kappa - kappa) * log_det <= value + rounding:
            if pairs == 0:
                step /= 3
            elif share > 0.05:
                share /= 3
            else:
                pairs, share = 0, 1.0
            continue

        s, y = moves[pairs % _MEMORY], changes[pairs % _MEMORY]
        for e in range(m):
            v[e] -= share * direction[e]
            new_r = new_gradient[e] + (v[e] - new_b[e]) / (step * reach[e])
            # Across a kink, v and r say little about curvature, but b and the gradient do.
            smooth = (pairs > 0) & (b[e] != 0) & (new_b[e] != 0)
            s[e] = -share * direction[e] if smooth else new_b[e] - b[e]
            y[e] = new_r - r[e] if smooth else new_gradient[e] - gradient[e]
            b[e], gradient[e], r[e] = new_b[e], new_gradient[e], new_r
        value, kappa, pairs, share = new_value, new_kappa, pairs + 1, 1.0
        if _is_within(r, units, target):
            break
        log_scale += np.log(_direction(direction, r, b, reach, moves, changes, pairs, step))
        scales += 1
    # Too short a step makes the penalty's own curvature look steep, so err on the long side.
    return (2 * np.exp(log_scale / scales) if scales else step), spent
