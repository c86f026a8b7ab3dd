"""Stability selection over complementary half-samples (Shah and Samworth 2013).

Each half selects the first candidates to enter its path. If that is k of P candidates, then those
that at least a share π of the halves select include on average at most k² / ((2π − 1) P) false
ones. A candidate is an entry of B, or under a group penalty a whole row.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.errors import InputError, RunError, count
from mcreg.estimators.base import FittedModel
from mcreg.estimators.grid import lambda_values
from mcreg.estimators.path import fit_path
from mcreg.estimators.penalised import PenalisedRegression
from mcreg.estimators.problem import Problem
from mcreg.estimators.requirements import require_fittable
from mcreg.estimators.setting import Setting
from mcreg.options import Subsampling
from mcreg.parallel.workers import Workers

_SMALLEST_HALF = 3  # samples or groups


@dataclass(frozen=True)
class Frequencies:
    by_row: bool  # whether the candidates are the rows of B
    selected: Ints  # the candidates that some half selected; entries are numbered row by row
    shares: Floats  # of the halves that selected each
    candidates: int  # P
    per_half: int  # k
    bound: float
    short_halves: int  # those whose path ended with fewer than k
    scaling: Scaling


def frequencies(
    data: Dataset, regression: PenalisedRegression, plan: Subsampling, workers: Workers
) -> Frequencies:
    data, model = data.weighted(), regression.model
    require_fittable(problem := Problem(data, model, regression.solver))
    by_row = problem.penalty.by_row_norm
    penalised = int(np.count_nonzero(problem.penalty_factors))
    candidates = penalised if by_row else penalised * problem.responses
    denominator = (2 * plan.threshold - 1) * candidates
    size = min(math.floor(math.sqrt(plan.false * denominator) + 1e-9), candidates)
    if size < 1:
        raise InputError(
            f"With {count(candidates, 'candidate')}, no selection can keep to --false "
            f"{plan.false:g}. Raise it, or raise --threshold."
        )
    rank = model.rank[0] if isinstance(model.rank, tuple) else None
    setting = Setting(model.penalty, plan.tau, rank, model.known_error_variance)
    tasks = [(rows, regression, setting, size) for rows in _halves(data, plan)]
    selections = workers.all(data, _first_to_enter, tasks)
    selected, times = np.unique(np.concatenate(selections), return_counts=True)
    short = sum(selection.size < size for selection in selections)
    return Frequencies(
        by_row, selected, times / len(selections), candidates, size, size**2 / denominator, short,
        problem.scaling,
    )  # fmt: skip


def _halves(data: Dataset, plan: Subsampling) -> list[Ints]:
    """Pairs of disjoint halves. A group stays in one half."""
    labels = data.group_numbers
    groups, generator = np.unique(labels), np.random.default_rng(plan.seed)
    if (half := groups.size // 2) < _SMALLEST_HALF:
        raise InputError("Stability selection needs at least 6 samples, or 6 groups.")
    orders = [generator.permutation(groups)[: 2 * half].reshape(2, half) for _ in range(plan.pairs)]
    return [np.flatnonzero(np.isin(labels, side)) for order in orders for side in order]


def _first_to_enter(
    data: Dataset, rows: Ints, regression: PenalisedRegression, setting: Setting, size: int
) -> Ints:
    """The largest `size` candidates in the first fit of a half-sample's path that has so many."""
    problem, selected = regression.prepare(data.take(rows)), rows[:0]
    lambda_max = problem.null_fit(setting).lam
    lambdas = lambda_values(problem, regression.grid, lambda_max, True) if lambda_max else []
    for solution in fit_path(problem, setting, lambdas):
        if solution.diverged:
            break
        if not solution.converged:
            raise RunError("A fit did not converge. Raise --max-iter, or try a larger --tau.")
        selected = _largest_first(problem.fitted_model(setting, solution), problem, data)
        if selected.size >= size:
            break
    return selected[:size]


def _largest_first(model: FittedModel, problem: Problem, data: Dataset) -> Ints:
    """The model's nonzero penalised candidates, in decreasing order of their standardised size."""
    (rows, block), scaling, q = model.in_use(), problem.scaling, data.shape[2]
    block = block * (scaling.x_unit * (data.penalty_factors > 0))[rows, None] / scaling.y_unit
    if problem.penalty.by_row_norm:
        candidates, sizes = rows, np.linalg.norm(block, axis=1)
    else:
        candidates = (rows[:, None].astype(np.intp) * q + np.arange(q)).ravel()
        sizes = np.abs(block).ravel()
    return candidates[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
