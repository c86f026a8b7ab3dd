"""A second start for fits of limited rank, whose warm start can be stuck in a poor local minimum.

The second start is the fit with no rank limit at the same λ, projected on the leading right
singular vectors of its fitted values, as in reduced-rank regression (Izenman 1975).
"""

from dataclasses import replace

from mcreg.options import SolverOptions
from mcreg.solvers.objective import Objective
from mcreg.solvers.working_set import Solution, solve

_UNCONSTRAINED_TOL = 0.05  # the fit with no rank limit only supplies directions
_RESTART_RATIO = 0.5  # directions change slowly, so restart only when λ has fallen by this factor
_MIN_IMPROVEMENT = 1e-9  # relative; with less, the two starts have reached the same minimum


def solve_with_restart(
    objective: Objective,
    lam: float,
    start: Solution,
    options: SolverOptions,
    force_restart: bool = False,
) -> Solution:
    """The fit from the warm start or from the second start, whichever has the lower objective.

    The second start is tried when the rank limit first binds, at intervals after that, and if
    `force_restart` is set. Each start may use `max_iter` iterations, and the result counts only its
    own.
    """
    penalty, warm = objective.penalty, solve(objective, lam, start, options)
    if warm.diverged or not (unlimited := penalty.without_binding_rank_limit(warm.b)):
        return warm
    previous = start.unconstrained
    if previous and lam > _RESTART_RATIO * previous.lam and not force_restart:
        return replace(warm, unconstrained=previous)
    full_rank = replace(objective, penalty=unlimited)
    rough = replace(options, tol=_UNCONSTRAINED_TOL)
    unconstrained = solve(full_rank, lam, previous or start, rough)
    if unconstrained.diverged:
        return warm
    b = penalty.project(unconstrained.b, objective.loss.x.rows(unconstrained.blocks))
    second_start = Solution(lam, unconstrained.blocks, b, state=warm.state)
    restarted = solve(objective, lam, second_start, options)
    is_lower = restarted.objective < warm.objective - _MIN_IMPROVEMENT * abs(warm.objective)
    is_better = restarted.converged and (is_lower or not warm.converged)
    return replace(restarted if is_better else warm, unconstrained=unconstrained)
