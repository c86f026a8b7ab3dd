"""Passing quickly through intermediate values of λ, on a problem with few coefficients.

There, setting up a working set costs far more than the arithmetic. So one subproblem holds every
block, and only its λ changes. The intermediate fits need only be accurate enough to stay in the
same local minimum.
"""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Floats
from mcreg.solvers.inner_solver import SolverState
from mcreg.solvers.objective import Objective, Subproblem
from mcreg.solvers.proximal_lbfgs import proximal_lbfgs
from mcreg.solvers.working_set import Solution

_FEW_COEFFICIENTS = 500  # up to this many, a step over all of them costs less than a working set
_TOL = 1e-3  # far less than the 11% by which λ changes from one value to the next
_MAX_STEPS = 50  # a fit that needs more is ill-conditioned, and is left to the full solver


def pass_through(
    objective: Objective, lambdas: list[float], start: Solution, max_iter: int
) -> tuple[Solution, list[float], int]:
    """An approximate fit as far down `lambdas` as is quick, the other values, and the cost."""
    p, q = objective.loss.shape
    needs_supervision = objective.penalty.bounded or objective.penalty.constrained
    if p * q > _FEW_COEFFICIENTS or needs_supervision or start.state.ill_conditioned:
        return start, lambdas, 0
    blocks = np.arange(p * q // objective.block_size)
    b: Floats = np.zeros((blocks.size, objective.block_size))
    b[start.blocks] = start.b
    problem, step, passed, iterations = Subproblem(objective, start.lam, blocks), 1.0, 0, 0
    for lam in lambdas:
        problem.set_lambda(lam)
        allowed = min(_MAX_STEPS, max_iter - iterations - 1)
        iterate, next_step, steps = proximal_lbfgs(problem, b, step, _TOL * lam, allowed)
        if steps >= allowed:
            break
        b, step, passed, iterations = iterate.b, next_step, passed + 1, iterations + steps
    lam, state = [start.lam, *lambdas][passed], SolverState(step)
    return Solution(lam, blocks, b, state=state), lambdas[passed:], iterations
