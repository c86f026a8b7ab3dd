"""The tuning grid: the values of λ, τ, the rank and the error variance at which to fit."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count, product

import numpy as np

from mcreg.errors import NothingToFit
from mcreg.estimators.base import FittedModel
from mcreg.estimators.problem import Problem
from mcreg.estimators.requirements import require_unique_fit
from mcreg.estimators.setting import Setting
from mcreg.linear_algebra import spectral_norm
from mcreg.options import Grid
from mcreg.options.model import LAMBDA_RATIO, N_LAMBDA

LAMBDA_STEP = LAMBDA_RATIO ** (1 / (N_LAMBDA - 1))  # between neighbours on the default grid
_LEAST_LAMBDA_RATIO = 1e-6  # cross-validation may go this far down, as spectra need
# The grid of τ takes half-decade steps from τ₀, below which the best τ rarely lies on real data.
_LARGEST_TAU_STEP, _LEAST_TAU_STEP = 4, -6  # `fit` starts at 100 τ₀, and `cv` can reach τ₀ / 1000
TAU_REFINEMENT = 10**0.25  # the ratio between neighbours where that grid is refined
_ERROR_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5)  # of X's variance, where the error variance is tuned
# Where the covariance model helps, the best τ is once or twice ‖B'ΦB‖₂ of least squares. At a τ far
# above that, W is close to I. So the search for τ starts at this multiple of that norm.
_FIRST_TAU = 3
_RANKS_PAST_BEST = 2  # --rank auto stops once this many ranks in a row are no better

Ranks = Sequence[int | None]


@dataclass(frozen=True)
class Axes:
    """The tuning grid of one penalty, with τ and λ in decreasing order."""

    penalty: str
    taus: Sequence[float | None]
    searches_tau: bool  # whether cross-validation goes on from τ = ∞ to `taus_to_search`
    error_variances: Sequence[float | None]
    lambdas: list[float]

    @classmethod
    def of(cls, problem: Problem, grid: Grid, extend: bool = False) -> Axes:
        """With `extend`, the default axes go on as far as cross-validation may need them."""
        penalty, taus = problem.model.penalty, _taus(problem, grid)
        lambda_max = max(problem.null_fit(Setting(penalty, tau)).lam for tau in taus)
        # Reweighting has an error that rises before it falls as τ does, so it takes the whole axis.
        if searches_tau := extend and not (grid.tau or problem.model.reweight) and len(taus) > 1:
            taus = taus[:1]
        lambdas = lambda_values(problem, grid, lambda_max, extend)
        if lambdas[-1] == 0:
            require_unique_fit(problem)
        return cls(penalty, taus, searches_tau, _error_variances(problem), lambdas)

    def settings(self, taus: Sequence[float | None], ranks: Ranks) -> list[Setting]:
        return [Setting(self.penalty, *each) for each in product(taus, ranks, self.error_variances)]


def lambda_values(problem: Problem, grid: Grid, lambda_max: float, extend: bool) -> list[float]:
    exponent = problem.penalty.grid_exponent
    if problem.penalty.is_zero:
        return [0.0]
    if grid.lambda_:
        return list(grid.lambda_)
    if lambda_max == 0:
        raise NothingToFit("No penalised predictor is correlated with any response, so B is 0.")
    if grid.lambda_is_set or not extend:
        size, ratio = grid.n_lambda or N_LAMBDA, grid.lambda_ratio or LAMBDA_RATIO**exponent
    else:
        size = 1 + round(np.log(_LEAST_LAMBDA_RATIO) / np.log(LAMBDA_STEP))
        ratio = _LEAST_LAMBDA_RATIO**exponent
    return (lambda_max * ratio ** (np.arange(size) / max(size - 1, 1))).tolist()


def search_ranks(problem: Problem, fit_ranks: Callable[[Ranks], int | None]) -> Ranks:
    """Have `fit_ranks` fit each rank that `--rank` asks for. It returns the best rank so far.

    The result lists the ranks that stay in contention: the best one for auto, and otherwise all.
    """
    if not isinstance(asked := problem.model.rank, str):
        fit_ranks(ranks := asked or [None])
        return ranks
    last, best = 0, 1
    while more := range(last + 1, min(best + _RANKS_PAST_BEST, problem.largest_rank) + 1):
        last, best = more[-1], fit_ranks(more) or best
    return [best]


def taus_to_search(problem: Problem, least_squares: FittedModel) -> list[float]:
    """Decreasing values of τ, from the least that is well above ‖B'ΦB‖₂, and at least 3 τ₀."""
    start = _FIRST_TAU * spectral_norm(problem.error_carrying_rows(least_squares)) ** 2
    first = next(step for step in count(1) if _tau_at(problem, step) >= start)
    return [_tau_at(problem, step) for step in range(first, _LEAST_TAU_STEP - 1, -1)]


def refinements(taus: list[float], best: float) -> list[float]:
    """Up to three quarter-decade steps from the best τ to each neighbour, or two if it has none."""
    if best == np.inf:
        return []
    added = []
    for side in (1, -1):
        gaps = [side * math.log(tau / best, TAU_REFINEMENT) for tau in taus if tau < np.inf]
        room = min((gap for gap in gaps if gap > 0), default=3)
        added += [best * TAU_REFINEMENT ** (side * step) for step in range(1, min(round(room), 4))]
    return added


def _taus(problem: Problem, grid: Grid) -> Sequence[float | None]:
    """The values of τ of a whole path."""
    if grid.tau:
        return grid.tau
    if problem.loss.estimates_tau and problem.penalty.is_zero:
        return [None]
    if not problem.tau0:  # no predictor has measurement error, so τ changes nothing
        return [np.inf]
    return [np.inf, *(_tau_at(problem, step) for step in range(_LARGEST_TAU_STEP, -1, -1))]


def _tau_at(problem: Problem, step: int) -> float:
    """τ₀ × 1, 3, 10, 30, ... for the steps 0, 1, 2, 3, ... Twelve digits hide rounding error."""
    return float(f"{problem.tau0 * (1, 3)[step % 2] * 10.0 ** (step // 2):.12g}")


def _error_variances(problem: Problem) -> Sequence[float | None]:
    if not problem.loss.has_error_variance:
        return [None]
    if problem.model.error_variance:
        return problem.model.error_variance[::-1]
    whole = problem.scaling.x_pooled_sd**2 / (problem.phi.mean() or np.inf)
    return sorted({float(f"{whole * share:.12g}") for share in _ERROR_SHARES})
