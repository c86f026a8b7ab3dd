"""The inner solver, which minimises the objective over one working set.

It starts with proximal L-BFGS, whose steps are cheap. Once they have cost as much as a few Newton
steps would, the problem counts as ill-conditioned. The solver then alternates between Newton
steps on the active set and a few L-BFGS steps, which let the active set change. It returns to
L-BFGS alone if a Newton step fails or needs heavy damping. All costs are counted in L-BFGS steps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.solvers import newton
from mcreg.solvers.block_newton import MIN_DAMPING
from mcreg.solvers.objective import EvaluatedIterate, Subproblem
from mcreg.solvers.proximal_lbfgs import evaluate, proximal_lbfgs

_PATIENCE = 4  # L-BFGS may cost this many Newton steps, which is about what Newton would need
_WARM_UP_STEPS = 20  # L-BFGS gets these in addition, to build up its curvature pairs
_STEPS_AFTER_NEWTON = 3  # enough for blocks to enter the active set
_STEPS_BETWEEN_CHECKS = 500  # L-BFGS stops at least this often for the test of divergence

# L-BFGS stops on the norms of the blocks' subgradients, and the penalty may measure `kkt` in
# another norm. So L-BFGS aims for the tolerance times a ratio, which is adapted as follows.
_SAFETY = 0.5  # after a miss, aim for this fraction of the tolerance
_STALLED_RATIO = 1e-6  # a smaller ratio shows that L-BFGS is stuck, so Newton steps take over
_MIN_INITIAL_RATIO = 0.01  # keeps one hard fit from slowing down those that follow
_OVERSHOOT = 3  # the ratio doubles after a fit that was this many times more accurate than needed


@dataclass
class SolverState:
    """Step size, damping and choice of method, carried from one λ to the next."""

    step: float = 1.0
    damping: float = MIN_DAMPING
    ill_conditioned: bool = False  # whether Newton steps are in use
    newton_fits: int = 0  # the number of consecutive fits that ended with Newton steps
    kkt_scale: float = 0.0  # divided by λ; 0 if it is not yet known
    tol_ratio: float = 1.0

    def next_fit(self) -> SolverState:
        """The state for the next λ. L-BFGS is tried again after 1, 2, 4, 8, ... Newton fits."""
        fits = self.newton_fits + 1 if self.ill_conditioned else 0
        return replace(self, ill_conditioned=fits.bit_count() > 1, newton_fits=fits)


def solve_subproblem(
    problem: Subproblem, b: Floats, state: SolverState, tol: float, max_iter: int
) -> tuple[EvaluatedIterate, float, int]:
    """Minimise from `b`, and update `state`. Return the last iterate, its `kkt` and the cost."""
    if not b.size:
        return evaluate(problem, b), 0.0, 0
    iterations, tol_ratio, kkt_scale = 0, state.tol_ratio, state.kkt_scale * problem.lam
    kkt, iterate = 2 * tol, None  # unknown, so assume that `b` is not optimal
    if not kkt_scale:
        iterate = evaluate(problem, b)
        kkt, kkt_scale = problem.kkt(iterate)
    while tol < kkt < np.inf:
        newton_cost = newton.cost(problem, b)
        state.ill_conditioned &= iterations + newton_cost < max_iter
        if state.ill_conditioned:
            each, target = int(newton_cost) + 1, tol_ratio * tol * kkt_scale
            iterate, state.damping, steps, state.ill_conditioned = newton.newton_steps(
                problem, b, iterate, state.damping, target, (max_iter - iterations) // each
            )
            b, iterations = iterate.b, iterations + steps * each
            kkt, kkt_scale = problem.kkt(iterate)
            if kkt <= tol:
                break

        max_steps = min(_lbfgs_steps(state, newton_cost), max_iter - iterations)
        target = tol_ratio * tol * kkt_scale
        iterate, state.step, steps = proximal_lbfgs(problem, b, state.step, target, max_steps)
        b, iterations = iterate.b, iterations + steps
        kkt, kkt_scale = problem.kkt(iterate)
        if iterations >= max_iter:
            break
        if steps == max_steps:
            state.ill_conditioned |= iterations > _PATIENCE * newton_cost
        elif kkt > tol:  # L-BFGS met its target, but the target was too loose
            tol_ratio *= _SAFETY * tol / kkt
            state.ill_conditioned |= tol_ratio < _STALLED_RATIO
            iterations += not steps  # every round costs something, so the loop ends
    assert iterate
    state.kkt_scale = kkt_scale / (problem.lam or np.inf)
    growth = 2 if kkt < tol / _OVERSHOOT else 1
    state.tol_ratio = min(max(tol_ratio, _MIN_INITIAL_RATIO) * growth, 1)
    return iterate, kkt, iterations


def _lbfgs_steps(state: SolverState, newton_cost: float) -> int:
    """The number of L-BFGS steps to allow before choosing the method again."""
    if state.ill_conditioned:
        return _STEPS_AFTER_NEWTON
    return int(min(_PATIENCE * newton_cost + _WARM_UP_STEPS, _STEPS_BETWEEN_CHECKS))
