"""The Newton direction for a penalty on the rows' norms, without forming the Hessian.

Over s active rows and q responses the Hessian has (sq)² entries, but it is close to

    G ⊗ W + diag(t) ⊗ I + Σ_j r_j (e_j ⊗ d_j)(e_j ⊗ d_j)'

G is twice the Gram matrix of the predictors, d_j is row j's direction, and t_j and t_j + r_j are
the penalty's curvatures across and along it. A few s × s inverses and the Woodbury identity invert
this matrix, which preconditions conjugate gradients (Nocedal and Wright 2006, chapter 7). It is
exact for least squares with complete Y. Products with the true Hessian are differences of
gradients.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.penalties.base import RowCurvature
from mcreg.solvers.objective import EvaluatedIterate, Subproblem
from mcreg.solvers.proximal_lbfgs import evaluate

_FORCING = 0.03  # the relative residual at which a direction is accurate enough
_MAX_STEPS = 25
_MAX_ROUNDS = 8  # of fixing rows at zero and solving again
_DIFFERENCE = 1e-6  # relative to B; it balances the truncation error against rounding
_BIN_RATIO = 2  # eigenvalues of W within this ratio share one inverse
_CALL_OVERHEAD = 1.5e6  # the Python of one step, as the number of flops that would take as long
_SETUP_OVERHEAD = 2e7  # that of the preconditioners, over all rounds
_TYPICAL_STEPS = 6, 20  # over all rounds: where the preconditioner is exact, and where it is not

Operator = Callable[[Floats], Floats]


def flops(problem: Subproblem, rows: int) -> float:
    """The approximate cost of one direction."""
    loss = problem.objective.loss
    (q, n), inexact = loss.yt.shape, loss.coupled or loss.observed is not None
    step = _CALL_OVERHEAD + 2 * problem.loss.flops + 8 * rows**2 * q
    setup = _SETUP_OVERHEAD + rows**2 * (n + 20 * rows) + 20 * q**3 * loss.coupled
    return setup + _TYPICAL_STEPS[inexact] * step


def direction(
    problem: Subproblem, iterate: EvaluatedIterate, curvature: RowCurvature, damping: float
) -> Floats:
    """The step for the active rows. A row that would pass through zero is held there."""
    rows, evaluation = curvature.rows, iterate.loss
    b, (w, p) = iterate.b[rows], problem.objective.loss.weight_matrices(evaluation)
    regressors = problem.loss.xt[rows] + p[rows] @ evaluation.weighted_residuals
    gram, (values, basis) = 2 * regressors @ regressors.T, _binned_eigenvalues(w)
    damped = curvature.across + damping * gram.diagonal() * values.mean()
    diagonal, unit = damped + problem.ridge[rows], curvature.directions

    def hessian_times(v: Floats) -> Floats:
        moved, size = iterate.b.copy(), _DIFFERENCE * np.linalg.norm(b) / np.linalg.norm(v)
        moved[rows] += size * v
        smooth = (evaluate(problem, moved).gradient - iterate.gradient)[rows] / size
        return smooth + damped[:, None] * v + unit * (curvature.radial * _dots(unit, v))[:, None]

    gradient = iterate.gradient[rows] + curvature.gradient
    step, free = np.zeros(b.shape), np.arange(rows.size)
    for _ in range(_MAX_ROUNDS):
        inverse = _preconditioner(
            free, gram, diagonal, curvature.radial, unit @ basis, values, basis
        )
        residual = -gradient - (hessian_times(step) if step.any() else 0)
        change = _solve(hessian_times, inverse, residual)
        # Go along `change` until the first row reaches zero, and fix all rows that would cross it.
        left, approach = _dots(b, b + step), -_dots(b, change)
        crossing = np.flatnonzero((approach > left.clip(0)) & (iterate.weights[rows] > 0))
        if not crossing.size:
            return step + change
        step += (left[crossing].clip(0) / approach[crossing]).min() * change
        step[crossing], free = -b[crossing], np.setdiff1d(free, crossing)
    return step


def _dots(left: Floats, right: Floats) -> Floats:
    return np.einsum("jk,jk->j", left, right)


def _binned_eigenvalues(w: Floats) -> tuple[Floats, Floats]:
    """W's eigenvalues, each replaced by the mean of those near it, and its eigenvectors."""
    values, vectors = np.linalg.eigh(w)
    bins = np.round(-np.log(values.clip(np.finfo(float).eps, 1)) / np.log(_BIN_RATIO)).astype(int)
    return np.bincount(bins, values)[bins] / np.bincount(bins)[bins], vectors


def _preconditioner(
    free: Ints, gram: Floats, diagonal: Floats, radial: Floats, unit: Floats, values: Floats,
    basis: Floats,
) -> Operator:  # fmt: skip
    """The inverse of the approximate Hessian on the free rows. `unit` is in W's eigenvectors."""
    gram, unit, radial = gram[free][:, free], unit[free], radial[free]
    inverses = [
        (values == value, np.linalg.inv(value * gram + np.diag(diagonal[free])))
        for value in np.unique(values)
    ]
    along = sum(inverse * (unit[:, own] @ unit[:, own].T) for own, inverse in inverses)
    correction = np.linalg.inv(np.eye(free.size) + radial[:, None] * along) * radial

    def without_radial(v: Floats) -> Floats:
        return np.hstack([inverse @ v[:, own] for own, inverse in inverses])

    def apply(residual: Floats) -> Floats:
        first, out = without_radial(residual[free] @ basis), np.zeros(residual.shape)
        second = without_radial(unit * (correction @ _dots(unit, first))[:, None])
        out[free] = (first - second) @ basis.T
        return out

    return apply


def _solve(hessian_times: Operator, inverse: Operator, residual: Floats) -> Floats:
    """Preconditioned conjugate gradients, which stop where the curvature is not positive."""
    solution, search = np.zeros(residual.shape), inverse(residual)
    size = first = np.vdot(residual, search)
    for steps in range(_MAX_STEPS):
        if not size > _FORCING**2 * abs(first):
            break
        product = hessian_times(search)
        if not (curvature := np.vdot(search, product)) > 0:
            return solution if steps else search
        solution += size / curvature * search
        residual = residual - size / curvature * product
        preconditioned, previous = inverse(residual), size
        size = np.vdot(residual, preconditioned)
        search = preconditioned + size / previous * search
    return solution
