"""Proximal L-BFGS, which needs nothing from a penalty but its proximal operator.

The method moves a point v and takes b = prox(v), so that b always has the penalty's exact zeros.
With f the smooth part of the objective,

    r = ∇f(b) + (v − b) / step

is a subgradient of the objective at b, known as the normal map (Robinson 1992). The method solves
r = 0. Nonzero entries of b follow the L-BFGS direction (Liu and Nocedal 1989), and zero entries
take a gradient step, which lets them enter. A backtracking line search on the objective accepts
each step. If it fails, the method forgets its curvature pairs and takes a proximal gradient step.

Block j has the step size `step / metric[j]`. A direction needs few digits, so L-BFGS works in
single precision, on vectors that are rescaled to be of order 1 in the metric.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats
from mcreg.compiled import OUT_MATRIX, OUT_VECTOR, caller, helper, kernel
from mcreg.losses.kernels import EVALUATE
from mcreg.penalties.base import PROX
from mcreg.solvers.objective import COMPILED, Compiled, EvaluatedIterate, Subproblem

_MEMORY = 5  # the number of curvature pairs; each adds to the cost of every step
_BACKTRACK = 3  # a rejected step is divided by this
_MIN_FRACTION = 0.05  # a direction that fails even at this fraction of its length is abandoned
_MIN_INITIAL_STEP = 1e-5  # rounding error can make any step seem too long, so do not inherit that
_STEP_GROWTH = 2  # err on the long side, as a short step exaggerates the penalty's curvature in r
_TINY_RESIDUAL = 1e-100  # avoids division by zero when r is 0


def proximal_lbfgs(
    problem: Subproblem, b: Floats, step: float, target: float, max_steps: int
) -> tuple[EvaluatedIterate, float, int]:
    """Iterate until no block of r has a norm above `target`, or for `max_steps` evaluations.

    Return the last iterate, the step size to start with next time, and the number of steps.
    """
    flat, gradient, a = b.flatten(), np.empty(b.size), problem.loss.workspace()
    rounding_error = problem.rounding_error(b) if max_steps else 0.0
    *values, step, steps = iterate(
        problem.compiled, a, flat, gradient, b.shape[1], rounding_error, step, target, max_steps
    )
    return problem.iterate(flat, gradient, a, tuple(values)), max(step, _MIN_INITIAL_STEP), steps


def evaluate(problem: Subproblem, b: Floats) -> EvaluatedIterate:
    """The objective and the gradient of its smooth part at `b`."""
    return proximal_lbfgs(problem, b, step=1.0, target=0.0, max_steps=0)[0]


@helper
def _two_loop_recursion(
    out: Floats, active: Floats, all_s: Floats, all_y: Floats, pairs: int
) -> float:
    """Multiply `out` by the inverse Hessian of L-BFGS, restricted to the active entries.

    Pairs without positive curvature are skipped. Return the initial scaling s'y / y'y of the newest
    pair that is used, or 0 if there is none.
    """
    m, zero, depth = out.size, np.float32(0), min(pairs, _MEMORY)
    scale, alphas, curvatures = zero, np.zeros(_MEMORY, np.float32), np.zeros(_MEMORY, np.float32)
    for age in range(depth):
        s, y = all_s[(pairs - 1 - age) % _MEMORY], all_y[(pairs - 1 - age) % _MEMORY]
        sy = sd = yy = zero
        for e in range(m):
            active_y = y[e] * active[e]
            sy += s[e] * active_y
            yy += active_y * active_y
            sd += s[e] * out[e]
        if sy > 0 and yy > 0:
            alpha = sd / sy
            alphas[age], curvatures[age], scale = alpha, sy, scale if scale else sy / yy
            for e in range(m):
                out[e] -= alpha * y[e] * active[e]
    for e in range(m if scale else 0):
        out[e] *= scale
    for age in range(depth - 1, -1, -1):
        s, y = all_s[(pairs - 1 - age) % _MEMORY], all_y[(pairs - 1 - age) % _MEMORY]
        if curvatures[age] > 0:
            yd = zero
            for e in range(m):
                yd += y[e] * out[e]
            correction = alphas[age] - yd / curvatures[age]
            for e in range(m):
                out[e] += correction * s[e] * active[e]
    return float(scale)


@helper
def _sum_of_squares(values: Floats, start: int, stop: int) -> float:
    total = 0.0
    for e in range(np.uintp(start), np.uintp(stop)):
        total += values[e] * values[e]
    return total


@helper
def _has_converged(r: Floats, block_size: int, target: float) -> bool:
    for start in range(0, r.size, block_size):
        if _sum_of_squares(r, start, start + block_size) > target * target:
            return False
    return True


@helper
def _add_ridge(gradient: Floats, b: Floats, ridge: Floats, block_size: int) -> float:
    """Add the gradient of Σ_j ridge_j ‖b_j‖² / 2 to `gradient`, and return its value."""
    value = 0.0
    for j in range(ridge.size):
        value += ridge[j] * _sum_of_squares(b, j * block_size, (j + 1) * block_size) / 2
        for e in range(np.uintp(j * block_size), np.uintp((j + 1) * block_size)):
            gradient[e] += ridge[j] * b[e]
    return value


_FLOAT = types.float64
ITERATE = types.Tuple((*[_FLOAT] * 5, types.intp))(
    COMPILED, OUT_MATRIX, OUT_VECTOR, OUT_VECTOR, types.intp, _FLOAT, _FLOAT, _FLOAT, types.intp
)
_evaluate, _prox = caller(EVALUATE), caller(PROX)


@kernel(ITERATE)
def iterate(
    problem: Compiled, a: Floats, out_b: Floats, out_gradient: Floats, block_size: int,
    rounding_error: float, step: float, target: float, max_steps: int,
) -> tuple[float, float, float, float, float, int]:  # fmt: skip
    """Return the objective, the loss, κ, log det(W⁻¹), the next step size and the step count."""
    of_loss, data, of_penalty, parameters, weights, ridge, metric = problem
    b, gradient, m, blocks = out_b, out_gradient, out_b.size, weights.size
    new_b, new_gradient, steps, has_ridge = b.copy(), np.empty(m), np.zeros(blocks), ridge.any()
    loss, kappa, log_det = _evaluate(of_loss, data, b, gradient, a)
    value = loss + _prox(
        of_penalty, new_b.reshape((blocks, block_size)), steps, weights, parameters
    )
    value += _add_ridge(gradient, b, ridge, block_size) if has_ridge else 0.0

    m *= max_steps > 0  # a mere evaluation needs no workspace
    v, r, direction, inverse_step = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    single = np.empty((2 * _MEMORY + 3, m), np.float32)
    all_s, all_y = single[:_MEMORY], single[_MEMORY : 2 * _MEMORY]
    root_metric, active, scaled = single[-3], single[-2], single[-1]
    pairs, fraction, r_size, accepted = 0, 1.0, 1.0, True
    evaluations, directions, sum_log_scale = 0, 0, 0.0
    while evaluations < max_steps and m:
        # 1. With no curvature pairs, start from v = b with a proximal gradient step.
        if pairs == 0:
            for j in range(blocks):
                steps[j] = step / metric[j]
                root = np.sqrt(metric[j] / metric[0])
                for e in range(np.uintp(j * block_size), np.uintp((j + 1) * block_size)):
                    inverse_step[e], root_metric[e] = metric[j] / step, root
                    v[e], direction[e] = b[e], steps[j] * gradient[e]

        # 2. Evaluate the trial point prox(v − fraction × direction).
        for e in range(m):
            new_b[e] = v[e] - fraction * direction[e]
        new_value = _prox(
            of_penalty, new_b.reshape((blocks, block_size)), steps, weights, parameters
        )
        if pairs == 0:  # the gradient mapping stands in for r
            for e in range(m):
                r[e] = (b[e] - new_b[e]) * inverse_step[e]
            if evaluations == 0 and _has_converged(r, block_size, target):
                break
            r_size = np.sqrt(_sum_of_squares(r, np.intp(0), m) / m) + _TINY_RESIDUAL
        evaluations += 1
        new_loss, new_kappa, new_log_det = _evaluate(of_loss, data, new_b, new_gradient, a)
        ridge_value = _add_ridge(new_gradient, new_b, ridge, block_size) if has_ridge else 0.0
        new_value += new_loss + ridge_value

        # 3. Backtrack if the objective, at the current κ, has risen.
        accepted = new_value - (new_kappa - kappa) * new_log_det <= value + rounding_error
        if not accepted:
            if pairs == 0:
                step /= _BACKTRACK
            elif fraction > _MIN_FRACTION:
                fraction /= _BACKTRACK
            else:
                pairs, fraction = 0, 1.0
            continue

        # 4. Accept the step, and store the changes in v and r as the curvature pair (s, y). Where
        # an entry is zero at either end, the changes in b and the gradient are more informative.
        s, y = all_s[pairs % _MEMORY], all_y[pairs % _MEMORY]
        s_scale, y_scale = metric[0] / r_size, 1 / r_size
        for e in range(m):
            move = -fraction * direction[e]
            v[e] += move
            new_r = new_gradient[e] + (v[e] - new_b[e]) * inverse_step[e]
            smooth = (pairs > 0) & (b[e] != 0) & (new_b[e] != 0)
            change = new_r - r[e] if smooth else new_gradient[e] - gradient[e]
            s[e] = np.float32((move if smooth else new_b[e] - b[e]) * s_scale) * root_metric[e]
            y[e], r[e] = np.float32(change * y_scale) / root_metric[e], new_r
        b, new_b, gradient, new_gradient = new_b, b, new_gradient, gradient
        value, loss, kappa, log_det = new_value, new_loss, new_kappa, new_log_det
        pairs, fraction = pairs + 1, 1.0
        if _has_converged(r, block_size, target):
            break

        # 5. Choose the next direction: L-BFGS for the nonzero entries, and step × r for the zeros.
        for e in range(m):
            active[e] = b[e] != 0
            scaled[e] = np.float32(r[e] * y_scale) / root_metric[e] * active[e]
        scale = _two_loop_recursion(scaled, active, all_s, all_y, pairs)
        unscale = (1.0 if scale else _STEP_GROWTH * step) / s_scale
        for e in range(m):
            if active[e]:
                direction[e] = scaled[e] / root_metric[e] * unscale
            else:
                direction[e] = r[e] / inverse_step[e]
        sum_log_scale += np.log(scale if 0 < scale < np.inf else _STEP_GROWTH * step)
        directions += 1

    if not accepted:  # `a` still belongs to the rejected trial point
        _evaluate(of_loss, data, b, new_gradient, a)
    for e in range(m):
        out_b[e], out_gradient[e] = b[e], gradient[e]
    if directions:  # the geometric mean of the scalings estimates the inverse curvature
        step = _STEP_GROWTH * np.exp(sum_log_scale / directions)
    return value, loss, kappa, log_det, step, evaluations
