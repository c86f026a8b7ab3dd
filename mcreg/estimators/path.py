"""The regularisation path: start from B = 0 at λ_max, and warm-start each fit from the last.

The mean-covariance loss is not convex, so this path is what defines the estimate. A fit at a λ far
below the last one therefore passes through intermediate values.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from mcreg.estimators.grid import LAMBDA_STEP
from mcreg.estimators.problem import Problem
from mcreg.estimators.setting import Setting
from mcreg.solvers.continuation import pass_through
from mcreg.solvers.maximum_likelihood import maximum_likelihood
from mcreg.solvers.restarts import solve_with_restart
from mcreg.solvers.working_set import Solution, solve_unpenalised

_MOST_STEPS = 150  # intermediate values for one fit; they span almost eight decades of λ
_CONVEX_STRIDE = 6  # A convex problem has one minimum, so its steps may halve λ.
_RECENT = 5  # the number of fits whose iterations predict the cost of the next


def fit_path(
    problem: Problem, setting: Setting, lambdas: Sequence[float], start: Solution | None = None
) -> Iterator[Solution]:
    """The solution at each λ, going on from `start`, or else from λ_max.

    A fit that diverges ends the path. With an error variance that fit is left out, because it only
    shows that the corrected loss has no minimum there.
    """
    objective = problem.objective(setting)
    for lam in lambdas:
        if setting.tau is None:
            yield maximum_likelihood(objective, problem.tau0, problem.solver)
        elif lam == 0:
            yield solve_unpenalised(objective, problem.solver)[0]
        else:
            start = _continue_to(lam, problem, setting, start or problem.null_fit(setting))
            if not (start.diverged and setting.error_variance):
                yield start
            if start.diverged:
                return


def _continue_to(lam: float, problem: Problem, setting: Setting, solution: Solution) -> Solution:
    """The fit at one λ. Any intermediate fits are charged to its budget of iterations.

    Once the remaining ones would clearly exceed that budget, the fit is given up at once.
    """
    objective, solver = problem.objective(setting), problem.solver
    penalty = objective.penalty
    convex = not (
        objective.loss.coupled or setting.error_variance or penalty.bounded or penalty.constrained
    )
    stride = penalty.grid_exponent * (_CONVEX_STRIDE if convex else 1)
    steps = _intermediate(solution.lam, lam, LAMBDA_STEP**stride)
    if not steps:
        return solve_with_restart(objective, lam, solution, solver)
    spent = 0
    # Below τ = q τ₀, nearby local minima are common, and every step must be as exact as the path's.
    if (setting.tau or 0) >= problem.responses * problem.tau0:
        solution, steps, spent = pass_through(objective, steps, solution, solver.max_iter)
    left, recent, given_up = solver.max_iter - spent, deque([0] * _RECENT, _RECENT), False
    for done, step in enumerate(steps):
        expected = median(recent) * (len(steps) - done)
        if given_up := left <= 1 or expected > left or solution.diverged:
            break
        solution = solve_with_restart(objective, step, solution, replace(solver, max_iter=left - 1))
        recent.append(solution.iterations)
        left -= solution.iterations
    if solution.diverged:
        return replace(solution, lam=lam, iterations=solver.max_iter - left)
    last = replace(solver, max_iter=1 if given_up else max(left, 1))
    solution = solve_with_restart(objective, lam, solution, last, force_restart=True)
    return replace(solution, iterations=solver.max_iter - left + solution.iterations)


def _intermediate(high: float, low: float, ratio: float) -> list[float]:
    """The values that cut the way from `high` to `low` into steps of about the given ratio."""
    if low >= high:
        return []
    low = max(low, high * ratio**_MOST_STEPS)
    steps = round(np.log(low / high) / np.log(ratio))
    return [high * (low / high) ** (i / steps) for i in range(1, steps)]
