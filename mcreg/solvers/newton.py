"""Damped Newton steps on the active set, for fits that are too ill-conditioned for L-BFGS.

The penalty supplies coordinates in which the objective is smooth. With g and H the gradient and
Hessian in those coordinates, a step d approximately minimises

    g'd + d'(H + damping × D) d / 2

where D is the typical diagonal of H, and no penalised block may pass through zero. A backtracking
line search follows. The damping falls after a full step and rises otherwise, as in the method of
Levenberg and Marquardt (Nocedal and Wright 2006).

`quadratic_model` finds the step by a Cholesky factorisation, and `block_newton` is the compiled
loop around it. Two kinds of step are taken here, since their time goes to large matrix routines. A
penalty on the rank needs B's singular vectors. For many rows of a group penalty, a factorisation
would cost (sq)³, and `conjugate_gradients` gives the step.
"""

from collections.abc import Callable

import numpy as np

from mcreg.arrays import Floats
from mcreg.solvers import block_newton, conjugate_gradients, quadratic_model
from mcreg.solvers.block_newton import (
    AFTER_FAILURE,
    AFTER_FULL_STEP,
    AFTER_SHORT_STEP,
    FRACTIONS,
    MAX_SYSTEM,
    MAX_USEFUL_DAMPING,
    MIN_DAMPING,
)  # fmt: skip
from mcreg.solvers.objective import EvaluatedIterate, Subproblem
from mcreg.solvers.proximal_lbfgs import evaluate

# The fixed costs of a step, as the number of flops that would take as long.
_PYTHON_OVERHEAD, _COMPILED_OVERHEAD, _LBFGS_OVERHEAD = 3e6, 1e5, 3e4
_HESSIAN_ENTRY_OVERHEAD = 100  # the passes over the Hessian
_MOST_AT_ONCE = 8  # compiled steps, after which the method is chosen again


def cost(problem: Subproblem, b: Floats) -> float:
    """The approximate number of L-BFGS steps that take as long as one Newton step."""
    step = _LBFGS_OVERHEAD + 2 * problem.loss.flops + problem.penalty.prox_flops(b)
    return min(_direct_flops(problem, b), _iterative_flops(problem, b)) / step


def _iterative_flops(problem: Subproblem, b: Floats) -> float:
    """Conjugate gradients need a convex penalty on the rows' norms."""
    if not (problem.penalty.has_row_curvature and b.any()):
        return np.inf
    return conjugate_gradients.flops(problem, np.count_nonzero(b) // b.shape[1])


def _direct_flops(problem: Subproblem, b: Floats) -> float:
    size, loss = problem.penalty.active_set_size(b, problem.weights), problem.objective.loss
    q, n = loss.yt.shape
    system = size / q if block_newton.is_separable(problem) else size
    if system > MAX_SYSTEM:
        return np.inf
    per_entry = system / 3 + n + _HESSIAN_ENTRY_OVERHEAD  # factorising and forming the Hessian
    overhead = _COMPILED_OVERHEAD
    if problem.penalty.rotates_active_set:
        per_entry += _HESSIAN_ENTRY_OVERHEAD + 2 * loss.missing_cells
        overhead = _PYTHON_OVERHEAD
    return overhead + size * system * per_entry + 2 * q**3 * loss.coupled


def newton_steps(
    problem: Subproblem, b: Floats, known: EvaluatedIterate | None, damping: float, target: float,
    most: int,
) -> tuple[EvaluatedIterate, float, int, bool]:  # fmt: skip
    """One or more steps from `b`, as in `block_newton.newton_steps`. `known` is `b`, evaluated."""
    iterative = _iterative_flops(problem, b)
    if iterative < np.inf and iterative < _direct_flops(problem, b):
        step = _iterative_step
    elif problem.penalty.rotates_active_set:
        step = _rotated_step
    else:
        return block_newton.newton_steps(problem, b, damping, target, min(most, _MOST_AT_ONCE))
    iterate = known or evaluate(problem, b)
    improved, damping = step(problem, iterate, damping)
    return improved or iterate, damping, 1, improved is not None and damping < MAX_USEFUL_DAMPING


def _iterative_step(
    problem: Subproblem, iterate: EvaluatedIterate, damping: float
) -> tuple[EvaluatedIterate | None, float]:
    step, curvature = np.zeros(iterate.b.shape), problem.penalty.curvature(iterate)
    step[curvature.rows] = conjugate_gradients.direction(problem, iterate, curvature, damping)
    if not step.any():
        return None, damping * AFTER_FAILURE
    return _line_search(problem, iterate, lambda size: iterate.b + size * step, damping)


def _rotated_step(
    problem: Subproblem, iterate: EvaluatedIterate, damping: float
) -> tuple[EvaluatedIterate | None, float]:
    active = problem.penalty.active_set(iterate)
    if not active.entries.size:
        return None, damping
    (left, right), (rows, cols) = active.bases, np.divmod(active.entries, iterate.b.shape[1])
    gradient = (left.T @ iterate.gradient @ right)[rows, cols] + active.gradient
    ridge, metric = (np.array([problem.ridge, problem.metric]) @ left**2)[:, rows]
    hessian, step = iterate.loss.hessian(rows, cols, active.bases), np.empty(rows.size)
    hessian.flat[:: rows.size + 1] += ridge
    typical = metric * np.abs(hessian.diagonal() / metric).mean()
    active.add_hessian(hessian)
    model = hessian, gradient, active.values, active.zero_groups
    if not (damping := quadratic_model.minimise(*model, typical, damping, step)):
        return None, MIN_DAMPING

    def moved(fraction: float) -> Floats:
        return problem.penalty.from_coordinates(iterate, active, active.values + fraction * step)

    return _line_search(problem, iterate, moved, damping)


def _line_search(
    problem: Subproblem, iterate: EvaluatedIterate, moved: Callable[[float], Floats], damping: float
) -> tuple[EvaluatedIterate | None, float]:
    for fraction in FRACTIONS:
        trial = evaluate(problem, moved(fraction))
        if trial.decrease_from(iterate) >= -problem.rounding_error(iterate.b):
            change = AFTER_FULL_STEP if fraction == 1 else AFTER_SHORT_STEP
            return trial, max(damping * change, MIN_DAMPING)
    return None, damping * AFTER_FAILURE
