"""Looking ahead along λ, by rough fits in large steps.

The cross-validation error can rise and then fall by far, as when the signal lies in a weak
direction of X and useless predictors enter first. No rule that sees only the start of a path can
foresee that. So a few folds follow the least-squares path to its end, and guide the exact paths.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.estimators.setting import Setting
from mcreg.options import Selection
from mcreg.selection.holdout import Holdout
from mcreg.solvers.working_set import WorkingSetTooLarge, solve

STRIDE = 10  # values of λ from one fit to the next, which is half a decade of the default grid
_CELLS = 300  # so many held-out values of Y are enough to show where the error is least
_TOL = 0.03
_SATURATED = 0.05  # a training error below this share of the held-out error leaves little to learn
_MOST_VALUES = 2**27  # of X in one working set, which take 1 GB


@dataclass(frozen=True)
class RoughPath:
    squares: Floats  # the held-out sums of squares, at every `STRIDE`-th value of λ: fits × parts
    cut_short: bool  # whether it was stopped to save memory


def folds_needed(data: Dataset, folds: int) -> int:
    """How many folds look ahead. They hold out at least as much as one of the default folds."""
    cells = data.weighted().group_count * np.mean(~np.isnan(data.y), axis=0).sum()
    return min(int(np.ceil(folds * max(_CELLS / cells, 1 / Selection.folds))), folds)


def rough_path(holdout: Holdout, setting: Setting, lambdas: list[float]) -> RoughPath:
    """Follow one fold's path until it fits the training samples almost exactly."""
    problem, options = holdout.problem, replace(holdout.problem.solver, tol=_TOL)
    objective, solution = problem.objective(setting), problem.null_fit(setting)
    squares = [holdout.squares(problem.fitted_model(setting, solution))]
    null_loss = np.square(problem.residuals(solution)).sum()
    for lam in lambdas[STRIDE::STRIDE]:
        try:
            solution = solve(objective, lam, solution, options, _MOST_VALUES)
        except WorkingSetTooLarge:
            return RoughPath(np.array(squares), cut_short=True)
        if not solution.converged:
            break
        squares.append(holdout.squares(problem.fitted_model(setting, solution)))
        loss, errors = np.square(problem.residuals(solution)).sum(), np.sum(squares, axis=1)
        if loss * errors[0] <= _SATURATED * errors.min() * null_loss:  # Both are relative.
            break
    return RoughPath(np.array(squares), cut_short=False)


def by_fold(paths: list[RoughPath]) -> Floats:
    """The sums of squares as fits × folds × parts. A path that has ended keeps its last fit."""
    fits = np.arange(max(len(path.squares) for path in paths))
    return np.stack([path.squares.take(fits, axis=0, mode="clip") for path in paths], axis=1)
