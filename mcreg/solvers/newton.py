"""Damped Newton steps on the active set, for fits that are too ill-conditioned for L-BFGS.

The penalty supplies coordinates in which the objective is smooth. With g and H the gradient and
Hessian in those coordinates, a step d approximately minimises

    g'd + d'(H + damping × D) d / 2

where D is the typical diagonal of H, and no penalised block may pass through zero. A backtracking
line search follows. The damping falls after a full step and rises otherwise, as in the method of
Levenberg and Marquardt (Nocedal and Wright 2006).

`quadratic_model` finds the step by a Cholesky factorisation. For many rows of a group penalty that
would cost (sq)³, and `conjugate_gradients` gives it instead.
"""

from collections.abc import Callable

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.penalties.base import ActiveSet
from mcreg.solvers import conjugate_gradients, quadratic_model
from mcreg.solvers.objective import EvaluatedIterate, Subproblem
from mcreg.solvers.proximal_lbfgs import evaluate

MIN_DAMPING = 1e-14  # about the rounding error of the Hessian
_MAX_DAMPING = 1e3  # a Hessian that is still not positive definite is of no use
# The damping is multiplied by these, so it changes faster the clearer the evidence is.
_AFTER_FULL_STEP, _AFTER_SHORT_STEP, _IF_INDEFINITE, _AFTER_FAILURE = 0.1, 4, 10, 100
_FRACTIONS = 0.25 ** np.arange(6)  # of the step; beyond these, more damping is the better remedy

_MAX_SYSTEM = 3000  # coordinates; the Hessian then takes 72 MB
_BATCH = 64  # independent responses are solved together up to this many coordinates, to save calls

# The fixed costs of a step, as the number of flops that would take as long.
_NEWTON_OVERHEAD = 3e6  # mostly Python
_HESSIAN_ENTRY_OVERHEAD = 200  # NumPy's passes over the Hessian
_LBFGS_OVERHEAD = 3e4


def cost(problem: Subproblem, b: Floats) -> float:
    """The approximate number of L-BFGS steps that take as long as one Newton step."""
    step = _LBFGS_OVERHEAD + 2 * problem.loss.flops + problem.penalty.prox_flops(b)
    return (_NEWTON_OVERHEAD + min(_direct_flops(problem, b), _iterative_flops(problem, b))) / step


def _iterative_flops(problem: Subproblem, b: Floats) -> float:
    """Conjugate gradients need a convex penalty on the rows' norms."""
    if not (problem.penalty.has_row_curvature and b.any()):
        return np.inf
    return conjugate_gradients.flops(problem, np.count_nonzero(b) // b.shape[1])


def _direct_flops(problem: Subproblem, b: Floats) -> float:
    size, loss = problem.penalty.active_set_size(b, problem.weights), problem.objective.loss
    q, n = loss.yt.shape
    system = min(size, max(_BATCH, size / q)) if _is_separable(problem) else size
    if system > _MAX_SYSTEM:
        return np.inf
    per_entry = system / 3 + n + _HESSIAN_ENTRY_OVERHEAD  # factorising and forming the Hessian
    if problem.penalty.rotates_active_set:
        per_entry += 2 * loss.missing_cells
    return size * system * per_entry + 2 * q**3 * loss.coupled


def newton_step(
    problem: Subproblem, iterate: EvaluatedIterate, damping: float
) -> tuple[EvaluatedIterate | None, float]:
    """Return a better iterate, or None if the step fails, and the damping for the next step."""
    penalty = problem.penalty
    if _iterative_flops(problem, iterate.b) < _direct_flops(problem, iterate.b):
        step, curvature = np.zeros(iterate.b.shape), penalty.curvature(iterate)
        step[curvature.rows] = conjugate_gradients.direction(problem, iterate, curvature, damping)
        if not step.any():
            return None, damping * _AFTER_FAILURE
        return _line_search(problem, iterate, lambda size: iterate.b + size * step, damping)
    active = penalty.active_set(iterate)
    if not active.entries.size:
        return None, damping
    direction, damping = _direction(problem, iterate, active, damping)
    if direction is None:
        return None, MIN_DAMPING

    def moved(fraction: float) -> Floats:
        return penalty.from_coordinates(iterate, active, active.values + fraction * direction)

    return _line_search(problem, iterate, moved, damping)


def _line_search(
    problem: Subproblem, iterate: EvaluatedIterate, moved: Callable[[float], Floats], damping: float
) -> tuple[EvaluatedIterate | None, float]:
    for fraction in _FRACTIONS:
        trial = evaluate(problem, moved(fraction))
        if trial.decrease_from(iterate) >= -problem.rounding_error(iterate.b):
            change = _AFTER_FULL_STEP if fraction == 1 else _AFTER_SHORT_STEP
            return trial, max(damping * change, MIN_DAMPING)
    return None, damping * _AFTER_FAILURE


def _direction(
    problem: Subproblem, iterate: EvaluatedIterate, active: ActiveSet, damping: float
) -> tuple[Floats | None, float]:
    """The Newton direction, and the damping that made the Hessian positive definite."""
    blocks, cols = np.divmod(active.entries, iterate.b.shape[1])
    gradient, diagonals = iterate.gradient, np.array([problem.ridge, problem.metric])
    if active.bases:
        left, right = active.bases
        rows, gradient, diagonals = blocks, left.T @ gradient @ right, diagonals @ left**2
    else:
        rows, cols = problem.loss.rows[active.entries], problem.loss.cols[active.entries]
    gradient = gradient.ravel()[active.entries] + active.gradient
    ridge, metric = diagonals[:, blocks]

    loss_hessian, direction = iterate.loss.hessian(active.bases), np.zeros(rows.size)
    for batch in _batches(cols) if _is_separable(problem) else [np.arange(rows.size)]:
        hessian = loss_hessian(rows[batch], cols[batch])
        hessian.flat[:: batch.size + 1] += ridge[batch]
        typical_diagonal = metric[batch] * np.abs(hessian.diagonal() / metric[batch]).mean()
        if active.add_hessian:
            active.add_hessian(hessian)
        if active.hessian_diagonal is not None:
            hessian.flat[:: batch.size + 1] += active.hessian_diagonal[batch]
        model = hessian, gradient[batch], active.values[batch], active.zero_groups[batch]
        solved = np.empty(batch.size)
        while not quadratic_model.minimise(*model, damping * typical_diagonal, solved):
            if damping > _MAX_DAMPING:
                return None, damping
            damping *= _IF_INDEFINITE
        direction[batch] = solved
    return direction, damping


def _is_separable(problem: Subproblem) -> bool:
    """Whether the Hessian is block diagonal, with one block for each response."""
    return problem.penalty.entrywise and not problem.objective.loss.coupled


def _batches(cols: Ints) -> list[Ints]:
    """Split the coordinates into batches of whole responses."""
    order = np.argsort(cols, kind="stable")
    batch = np.searchsorted(cols[order], cols[order]) // _BATCH
    return np.split(order, np.flatnonzero(np.diff(batch)) + 1)
