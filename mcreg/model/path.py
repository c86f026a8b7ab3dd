"""Paths: at one τ, start from B = 0 at λ_max and warm-start downwards.

The loss is not convex, so this walk is what defines the estimate.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from mcreg.model import grid as axes
from mcreg.model.coefficients import Coefficients
from mcreg.model.problem import Problem
from mcreg.options import Accuracy, Grid
from mcreg.resources import Workers
from mcreg.solvers.objective import Objective
from mcreg.solvers.working_set import Solution, origin, solve, solve_unpenalised


@dataclass(frozen=True)
class Fit:
    tau: float
    lam: float
    objective: float
    kkt: float
    converged: bool
    iterations: int
    coefficients: Coefficients


def walk(
    problem: Problem, tau: float, lambdas: Sequence[float], at: Solution | None, accuracy: Accuracy
) -> Iterator[Solution]:
    """The solution at each λ, going on from `at`, or else from the top of the path."""
    objective = problem.objective(tau)
    for lam in lambdas:
        if lam == 0:
            yield solve_unpenalised(objective, accuracy)
            continue
        at = _stride(objective, at or origin(objective, accuracy), lam, accuracy)
        yield at


def _stride(objective: Objective, at: Solution, lam: float, accuracy: Accuracy) -> Solution:
    """Go to one λ by way of any stepping stones, which share its iterations.

    If at the recent pace the rest cannot be paid for, give up at once: the fit would not be the
    path's in any case.
    """
    stones = _stepping_stones(at.lam, lam, axes.STEP**objective.penalty.reach)
    left, recent = accuracy.max_iter, deque([0] * 5, maxlen=5)
    for passed, stone in enumerate(stones):
        if left <= 1 or median(recent) * (len(stones) - passed) > left:
            allowed = 1
            break
        at = solve(objective, stone, at, replace(accuracy, max_iter=left - 1))
        recent.append(at.iterations)
        left -= at.iterations
    else:
        allowed = left
    at = solve(objective, lam, at, replace(accuracy, max_iter=allowed))
    return replace(at, iterations=accuracy.max_iter - left + at.iterations)


def _stepping_stones(high: float, low: float, step: float) -> list[float]:
    """Values of λ that cut a long stride into steps about as short as the default grid's."""
    if low >= high:
        return []
    low = max(low, high * step**150)
    steps = round(np.log(low / high) / np.log(step))
    return [high * (low / high) ** (i / steps) for i in range(1, steps)]


def as_fit(problem: Problem, tau: float, solution: Solution) -> Fit:
    numbers = solution.objective, solution.kkt, solution.converged, solution.iterations
    return Fit(tau, solution.lam, *numbers, problem.coefficients(solution))


def make_grid(
    problem: Problem, grid: Grid, accuracy: Accuracy, extend: bool = False
) -> tuple[list[float], list[float]]:
    """The τ and λ axes, each from its largest value down."""
    taus = axes.tau_values(problem, grid)
    # λ_max depends on τ only through unpenalised predictors that have error.
    relevant = taus if problem.phi[problem.factors == 0].any() else taus[:1]
    lambda_max = max(origin(problem.objective(tau), accuracy).lam for tau in relevant)
    lambdas = axes.lambda_values(problem, grid, lambda_max, extend)
    if lambdas[-1] == 0:
        problem.require_unique_fit()
    return taus, lambdas


def fit_paths(problem: Problem, grid: Grid, accuracy: Accuracy, workers: Workers) -> list[Fit]:
    taus, lambdas = make_grid(problem, grid, accuracy)
    workers.expect(len(taus) * len(lambdas))
    fits: list[Fit] = []
    # Small τ takes longest, so it starts first.
    for path in workers.map(_path, [(problem, tau, lambdas, accuracy) for tau in taus[::-1]]):
        fits = path + fits
        workers.done(len(path))
    return fits


def _path(problem: Problem, tau: float, lambdas: list[float], accuracy: Accuracy) -> list[Fit]:
    solutions = walk(problem, tau, lambdas, None, accuracy)
    return [as_fit(problem, tau, solution) for solution in solutions]
