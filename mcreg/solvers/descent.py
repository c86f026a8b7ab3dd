"""Proximal gradient descent with adaptive Barzilai–Borwein steps and a nonmonotone line search."""

from typing import Any

import numpy as np
from numba import types

from mcreg.arrays import Floats
from mcreg.compiled import OUT_MATRIX, VECTOR, kernel
from mcreg.losses.kernels import BLOCK, EVALUATE
from mcreg.penalties.base import PROX
from mcreg.solvers.objective import Point, Subproblem

_MEMORY = 10  # a step must improve on the worst of this many recent values
_SHORT_MEMORY = 4  # a short step is the least of this many recent ones


def descend(
    problem: Subproblem, start: Point, step: float, target: float, budget: int
) -> tuple[Floats, float, int]:
    """Step until no unit's residual exceeds `target`, or `budget` evaluations are spent.

    Returns the coefficients, the next step length and the number of evaluations.
    """
    b, gradient = start.site.b.copy(), start.site.gradient.copy()
    loss, penalty = problem.loss, problem.penalty
    step, spent = _descend(
        loss.kernel, loss.block, *loss.workspace(),
        penalty.prox, penalty.parameter, problem.level, problem.ridge, problem.metric,
        b, gradient, start.value, problem.rounding, step, target, budget,
    )  # fmt: skip
    return b, step, spent


_FLOAT = types.float64
_SIGNATURE = types.Tuple((_FLOAT, types.intp))(
    types.FunctionType(EVALUATE), BLOCK, OUT_MATRIX, OUT_MATRIX,
    types.FunctionType(PROX), _FLOAT, VECTOR, VECTOR, VECTOR,
    OUT_MATRIX, OUT_MATRIX, _FLOAT, _FLOAT, _FLOAT, _FLOAT, types.intp,
)  # fmt: skip


@kernel(_SIGNATURE)
def _descend(
    evaluate: Any, block: Any, a: Floats, latent: Floats,
    prox: Any, parameter: float, level: Floats, ridge: Floats, metric: Floats,
    b: Floats, gradient: Floats, value: float, rounding: float,
    step: float, target: float, budget: int,
) -> tuple[float, int]:  # fmt: skip
    units, width = b.shape
    trial, slope, steps = np.empty((units, width)), np.empty((units, width)), np.empty(units)
    recent, short_steps = np.empty(_MEMORY), np.empty(_SHORT_MEMORY)
    recent.fill(value)
    short_steps.fill(np.inf)
    accepted = 0
    for spent in range(1, budget + 1):
        for j in range(units):
            steps[j] = step / metric[j]
            for k in range(width):
                trial[j, k] = b[j, k] - steps[j] * gradient[j, k]
        value = prox(trial, steps, level, parameter)
        value += evaluate(block, trial.reshape(trial.size), slope.reshape(slope.size), a, latent)

        # s is the move and y the change of gradient, in the metric.
        ss = sy = yy = worst = 0.0
        for j in range(units):
            residual, inverse = 0.0, 1 / metric[j]
            for k in range(width):
                value += ridge[j] * trial[j, k] * trial[j, k] / 2
                slope[j, k] += ridge[j] * trial[j, k]
                s, y = trial[j, k] - b[j, k], slope[j, k] - gradient[j, k]
                ss += s * s * metric[j]
                sy += s * y
                yy += y * y * inverse * (s != 0)
                subgradient = y - s / steps[j]  # of the whole objective, at the trial point
                residual += subgradient * subgradient
            worst = max(worst, residual)

        ceiling = recent[0]
        for past in recent:
            ceiling = max(ceiling, past)
        if not value <= ceiling - 1e-4 * ss / step + rounding:
            step /= 3
            continue
        for j in range(units):
            for k in range(width):
                b[j, k], gradient[j, k] = trial[j, k], slope[j, k]
        accepted += 1
        recent[accepted % _MEMORY] = value
        if sy > 0:
            step, short = ss / sy, sy / yy
            short_steps[accepted % _SHORT_MEMORY] = short
            if short < 0.7 * step:  # the move was far from an eigenvector, so be careful
                for past in short_steps:
                    step = min(step, past)
        else:
            step = min(3 * step, 1e12)
        if worst <= target * target:
            return step, spent
    return step, budget
