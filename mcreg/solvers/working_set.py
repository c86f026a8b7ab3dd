"""The outer solver, which minimises over a growing working set of blocks.

1. Start from the previous fit's support, and add the blocks that the sequential strong rule expects
   to enter (Tibshirani and others 2012).
2. Minimise over the working set with the inner solver.
3. Compute the full gradient. If blocks outside the set violate the optimality condition, add the
   worst of them and return to step 2.

A zero block's *entry λ* is the dual norm of its gradient divided by its penalty factor. The block
is optimal at zero for as long as λ is at least that value.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.options import SolverOptions
from mcreg.solvers.inner_solver import SolverState, solve_subproblem
from mcreg.solvers.objective import EvaluatedIterate, Objective, Subproblem

_GRADIENT_ERROR = 0.1  # the fraction of the tolerance that rounding may take in the full gradient
# While blocks outside have a larger violation than this, the working set will change again, so the
# inner tolerance is only this fraction of their violation.
_INEXACT = 0.1
_CANDIDATE_RATIO = 0.7  # blocks with an entry λ below this fraction of λ will not enter soon
_MIN_GROWTH = 5  # blocks, so that a small working set does not need many rounds to grow
_NULL_FIT_TOL = 1e-12  # λ_max, and with it the whole grid, depends on this fit
_ZERO_GRADIENT = 1e-11  # relative to its Cauchy–Schwarz bound, a smaller gradient is rounding error


@dataclass(frozen=True)
class Solution:
    """The fit at one λ, together with what the fit at the next λ needs for a warm start."""

    lam: float
    blocks: Ints  # sorted, and including every nonzero block
    b: Floats  # one row for each of `blocks`
    objective: float = np.nan
    kkt: float = np.nan
    iterations: int = 0
    converged: bool = False
    candidates: Ints = field(default_factory=lambda: np.empty(0, np.intp))  # may enter soon
    entry_lambdas: Floats = field(default_factory=lambda: np.empty(0))  # of the candidates
    state: SolverState = field(default_factory=SolverState)
    estimates: dict[str, float] = field(default_factory=dict)  # of the loss's own parameters
    unconstrained: Solution | None = None  # the latest fit without the rank limit

    def without_warm_start(self) -> Solution:
        """A smaller copy, with only the coefficients and the record of convergence."""
        return Solution(
            self.lam, self.blocks, self.b, self.objective, self.kkt, self.iterations, self.converged
        )

    @property
    def diverged(self) -> bool:
        return self.kkt == np.inf


class WorkingSetTooLarge(Exception):
    """A fit would hold more values of X than its caller allows."""


def solve(
    objective: Objective, lam: float, start: Solution, options: SolverOptions,
    max_values: float = np.inf,
) -> Solution:  # fmt: skip
    """The fit at `lam`, warm-started from `start`. Its working set holds `max_values` at most."""
    penalty, state, tol = objective.penalty, start.state.next_fit(), options.tol
    blocks, b, iterations = start.blocks, start.b, 0
    candidates, entry_lambdas = start.candidates, start.entry_lambdas
    max_gradient_error = _GRADIENT_ERROR * options.tol * lam / objective.block_size**0.5
    # The strong rule assumes that an entry λ changes no faster than λ itself.
    entering = candidates[entry_lambdas > min(2 * lam - start.lam, lam)]
    while True:
        blocks, b = _add_blocks(blocks, b, entering)
        if entering.size and objective.values_of_x(blocks) > max_values:
            raise WorkingSetTooLarge
        problem = Subproblem(objective, lam, blocks)
        iterate, kkt, cost = solve_subproblem(problem, b, state, tol, options.max_iter - iterations)
        b, iterations = iterate.b, iterations + cost
        if not penalty.selects or kkt == np.inf:
            candidates, entry_lambdas = candidates[:0], entry_lambdas[:0]  # some have entered
            break

        gradient = iterate.loss.full_gradient(max_gradient_error)
        in_support = b.any(axis=1) | (problem.weights == 0)
        candidates, entry_lambdas = _screen(objective, gradient, b, blocks[in_support], lam)
        entering = _difference(candidates[entry_lambdas > lam], blocks)
        if not entering.size and (tol == options.tol or kkt <= options.tol):
            blocks, b = blocks[in_support], b[in_support]
            break
        violation = entry_lambdas.max() / lam - 1 if entering.size else 0.0
        tol = max(options.tol, _INEXACT * violation if violation > _INEXACT else 0.0)
        del problem, iterate  # This frees the working set's X before the next one is made.
    value = iterate.value if kkt < np.inf else np.nan
    return Solution(
        lam, blocks, b, value, kkt, iterations, kkt <= options.tol,
        candidates, entry_lambdas, state, objective.loss.estimates(iterate.loss),
    )  # fmt: skip


def null_fit(objective: Objective, options: SolverOptions) -> Solution:
    """The start of the path, where only the unpenalised rows are fitted and `lam` is λ_max."""
    loss, penalty, factors = objective.loss, objective.penalty, objective.factors
    blocks, penalised = objective.unpenalised_blocks, factors > 0
    exact = replace(options, tol=_NULL_FIT_TOL)
    iterate = _fit_unpenalised_rows(objective, np.flatnonzero(~penalised), exact)[0]
    gradient = iterate.loss.full_gradient()
    rounding_error = _ZERO_GRADIENT * np.sqrt(loss.row_curvature * loss.null_loss)
    # A predictor that the unpenalised ones explain completely must never enter.
    gradient[np.abs(gradient).max(axis=1) < rounding_error] = 0
    if penalty.selects:
        candidates, entry_lambdas = _screen(objective, gradient, iterate.b, blocks, None)
        lam = float(entry_lambdas.max(initial=0.0))
        return Solution(lam, blocks, iterate.b, candidates=candidates, entry_lambdas=entry_lambdas)
    lam = penalty.lambda_max(gradient[penalised], factors[penalised], loss.x.whole()[penalised])
    others = objective.blocks_of(np.flatnonzero(penalised))
    return Solution(lam, *_add_blocks(blocks, iterate.b, others))


def solve_unpenalised(
    objective: Objective, options: SolverOptions, *guesses: Floats
) -> tuple[Solution, float]:
    """The fit at λ = 0, and its profile loss."""
    rows, loss = np.arange(len(objective.factors)), objective.loss
    iterate, kkt, iterations = _fit_unpenalised_rows(objective, rows, options, *guesses)
    solution = Solution(
        0.0, objective.blocks_of(rows), iterate.b, iterate.value, kkt, iterations,
        kkt <= options.tol, estimates=loss.estimates(iterate.loss),
    )  # fmt: skip
    return solution, loss.profile_loss(iterate.loss)


def _fit_unpenalised_rows(
    objective: Objective, rows: Ints, options: SolverOptions, *guesses: Floats
) -> tuple[EvaluatedIterate, float, int]:
    """The best fit of the given rows, from the guesses or else from the loss's own guesses."""
    problem = Subproblem(objective, 0.0, objective.blocks_of(rows))
    loss, fits = objective.loss, []
    for guess in guesses or loss.initial_guesses(rows):
        b = objective.penalty.project(guess, problem.loss.xt).reshape(-1, objective.block_size)
        state = SolverState(ill_conditioned=True)
        iterate, kkt, cost = solve_subproblem(problem, b, state, options.tol, options.max_iter)
        fits.append((iterate, kkt, cost))
        if not cost and not guesses:  # the loss's guess was its closed-form minimiser
            break
    return min(fits, key=lambda fit: (fit[1] > options.tol, loss.profile_loss(fit[0].loss)))


def _screen(
    objective: Objective, gradient: Floats, b: Floats, support: Ints, lam: float | None
) -> tuple[Ints, Floats]:
    """The blocks outside the support that are nearest to entering, and their entry λ.

    They are few enough to at most about double the working set. That keeps Newton steps small when
    hundreds of collinear predictors violate the optimality condition at once.
    """
    penalty, weights = objective.penalty, objective.reciprocal_weights
    norms = penalty.entry_norms(gradient.reshape(-1, objective.block_size), b)
    entry_lambdas = (norms.reshape(len(weights), -1) * weights.astype(norms.dtype)).ravel()
    entry_lambdas[support] = 0
    blocks = np.flatnonzero(entry_lambdas > _CANDIDATE_RATIO * (lam or entry_lambdas.max()))
    limit = support.size + _MIN_GROWTH + gradient.shape[1] // objective.block_size
    if blocks.size > limit:
        blocks = blocks[np.argpartition(entry_lambdas[blocks], -limit)[-limit:]]
    return blocks, entry_lambdas[blocks].astype(float)


def _add_blocks(blocks: Ints, b: Floats, new: Ints) -> tuple[Ints, Floats]:
    """The sorted union of the blocks, and `b` with zero rows for the new ones."""
    union = np.sort(np.concatenate([blocks, new]))
    padded = np.zeros((union.size, b.shape[1]))
    padded[union.searchsorted(blocks)] = b
    return union, padded


def _difference(blocks: Ints, excluded: Ints) -> Ints:
    """The blocks that are not in the sorted array `excluded`. This is faster than `np.isin`."""
    return blocks[excluded.searchsorted(blocks) == excluded.searchsorted(blocks, "right")]
