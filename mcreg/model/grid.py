"""The values of λ and τ at which to fit."""

import numpy as np

from mcreg.errors import InputError
from mcreg.model.problem import Problem
from mcreg.options import LAMBDA_RATIO, N_LAMBDA, Grid

LEAST_RATIO = 1e-6
STEP = LAMBDA_RATIO ** (1 / (N_LAMBDA - 1))
TAU_MULTIPLES = (100, 30, 10, 3, 1)
LOWER_TAU_MULTIPLES = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001)


def tau_values(problem: Problem, grid: Grid) -> list[float]:
    return list(grid.tau or [np.inf, *multiples(problem, TAU_MULTIPLES)])


def multiples(problem: Problem, factors: tuple[float, ...]) -> list[float]:
    """Multiples of τ₀. There are none if no predictor has error, since τ then does nothing."""
    return [float(f"{problem.tau_unit * factor:.12g}") for factor in factors if problem.tau_unit]


def lambda_values(problem: Problem, grid: Grid, lambda_max: float, extend: bool) -> list[float]:
    """The λ axis. With `extend`, a default axis goes on as far as it may ever be needed."""
    reach = problem.penalty.reach
    if grid.lambda_:
        return list(grid.lambda_)
    if reach == 0:
        return [0.0]
    if lambda_max == 0:
        raise InputError("No penalised predictor is correlated with any response, so B is 0.")
    if grid.lambda_is_set or not extend:
        count, ratio = grid.n_lambda or N_LAMBDA, grid.lambda_ratio or LAMBDA_RATIO**reach
    else:
        count, ratio = 1 + round(np.log(LEAST_RATIO) / np.log(STEP)), LEAST_RATIO**reach
    return (lambda_max * ratio ** (np.arange(count) / max(count - 1, 1))).tolist()


def refinements(taus: list[float], best: float) -> list[float]:
    """Quarter-decade steps from `best` towards its neighbours, or two steps where it has none."""
    if best == np.inf:
        return []
    added = []
    for side in (1, -1):
        gaps = [side * np.log10(tau / best) for tau in taus if tau < np.inf]
        room = min((gap for gap in gaps if gap > 0), default=0.75)
        added += [best * 10 ** (side * step) for step in (0.25, 0.5, 0.75) if step < room - 0.1]
    return [float(tau) for tau in added]
