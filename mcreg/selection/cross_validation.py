"""Cross-validation of one penalty, over a grid that grows and stops with the error.

The folds and the full data go down each setting's path together, a few values of λ at a time, so
that the decision to go on can use the error of all folds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import RunError
from mcreg.model import grid as grids
from mcreg.model.data import Data
from mcreg.model.path import as_fit, make_axes, walk
from mcreg.model.problem import Problem
from mcreg.model.requirements import require_unique_fit
from mcreg.model.scaling import Scaling
from mcreg.model.setting import Setting
from mcreg.options import N_LAMBDA, Grid, Selection
from mcreg.resources import Workers
from mcreg.selection.curves import Curve, Pick, Trial, least_error
from mcreg.selection.holdout import Guide, Holdout
from mcreg.selection.scores import Score, Scorer
from mcreg.solvers.working_set import Solution

_STRIDE = 10  # values of λ in one task, on an axis that the user set

_Leg = tuple[Curve, list[float]]  # the values of λ that a curve takes next


@dataclass(frozen=True)
class Validation:
    curves: list[Curve]  # from the simplest setting on
    lambdas: list[float]
    best: Pick
    one_se: Pick
    chosen: Pick
    empty: Score  # of the model with no predictors
    scalings: list[Scaling]  # of the training folds

    @property
    def trials(self) -> list[Trial]:
        return [trial for curve in self.curves for trial in curve.trials]


class CrossValidation:
    def __init__(
        self, data: Data, problem: Problem, folds: Ints, guide: Guide, workers: Workers
    ) -> None:
        """`problem` is that of all the data; `folds` has a line of labels for each repeat."""
        self.data, self.problem, self.workers = data, guide(problem, data, workers), workers
        self.repeats = len(folds)
        held_out = [line == fold for line in folds for fold in np.unique(line)]
        tasks = [(data, rows, problem, guide) for rows in held_out]
        self.holdouts: list[Holdout] = list(workers.map(Holdout, tasks))
        self.scorer = Scorer(np.array([fold.cells for fold in self.holdouts]), self.repeats)
        self.curves: list[Curve] = []

    def run(self, grid: Grid, selection: Selection) -> Validation:
        problem, axes = self.problem, make_axes(self.problem, grid, extend=True)
        for fold in self.holdouts if axes.lambdas[-1] == 0 else []:
            require_unique_fit(fold.problem)

        def add(taus: Sequence[float | None], ranks: Sequence[int | None]) -> Setting:
            settings = axes.settings(taus, ranks)
            self._trace(settings, axes.lambdas, not grid.lambda_is_set, selection.select)
            return self._require_best().curve.setting

        ranks = grids.first_ranks(problem)
        best = add(axes.taus, ranks)
        while more := grids.further_ranks(problem, ranks[-1], best.rank):
            best, ranks = add(axes.taus, more), more
        ranks = [best.rank] if problem.model.rank == "auto" else ranks
        for tau in axes.lower_taus:
            if best.tau == self.curves[-1].setting.tau:
                best = add([tau], ranks)
        if selection.refine and best.tau:
            taus = [curve.setting.tau or np.inf for curve in self.curves]
            add(grids.refinements(taus, best.tau), ranks)

        least = self._require_best()
        one_se = least.curve.one_se()
        return Validation(
            sorted(self.curves, key=lambda curve: curve.setting.order), axes.lambdas,
            least, one_se, least if selection.select == "min" else one_se,
            self.scorer.score(np.array([fold.empty_squares() for fold in self.holdouts])),
            [fold.problem.scaling for fold in self.holdouts],
        )  # fmt: skip

    def predict(self, pick: Pick) -> Floats:
        """Out of fold: repeats × n × q."""
        predictions = np.empty((self.repeats, *self.data.y.shape))
        for trial in set(pick.trials):
            own = np.broadcast_to([each is trial for each in pick.trials], predictions.shape[2])
            for i, (fold, solution) in enumerate(zip(self.holdouts, trial.solutions, strict=True)):
                repeat = predictions[i * self.repeats // len(self.holdouts)]
                repeat[np.ix_(fold.rows, own)] = fold.predict(self.data, solution)[:, own]
        return predictions

    def _best(self) -> Pick | None:
        return least_error(curve.best for curve in self.curves)

    def _require_best(self) -> Pick:
        if best := self._best():
            return best
        raise RunError(
            "No grid point converged in every fold. Try larger values of --lambda or --tau, or "
            "raise --max-iter."
        )

    def _trace(
        self, settings: list[Setting], lambdas: list[float], stops: bool, select: str
    ) -> None:
        """Follow the paths to the end of `lambdas`, or until they stop."""
        sets = 1 + len(self.holdouts)
        curves = [Curve(setting, self.scorer, [None] * sets) for setting in settings]
        self.curves += curves
        while legs := self._next_legs(curves, lambdas, stops):
            # Where a path will stop is not known, so guess the default length or a little further.
            ahead = [
                max(N_LAMBDA - len(curve.trials), 3 * len(leg))
                if stops
                else len(lambdas) - len(curve.trials)
                for curve, leg in legs
            ]
            self.workers.expect(sets * sum(ahead))
            self._advance(legs, select)

    def _next_legs(self, curves: list[Curve], lambdas: list[float], stops: bool) -> list[_Leg]:
        best, largest, legs = self._best(), self.curves[0].setting.tau, []
        for curve in reversed(curves):
            patient = curve.setting.tau == largest or (best is not None and curve is best.curve)
            stride = 0 if curve.ended else curve.stride(patient) if stops else _STRIDE
            if leg := lambdas[len(curve.trials) :][:stride]:
                legs.append((curve, leg))
        return legs

    def _advance(self, legs: list[_Leg], select: str) -> None:
        """Take all the data and every fold along each leg."""
        tasks = [
            (problem, curve.setting, leg, at, assess)
            for curve, leg in legs
            for (problem, assess), at in zip(self._sets(), curve.reached, strict=True)
        ]
        waiting, steps = list(legs), []
        for result in self.workers.map(_walk_leg, tasks):
            steps.append(result)
            self.workers.done(len(result))
            if len(steps) == 1 + len(self.holdouts):
                _extend(*waiting.pop(0), steps, select)
                steps = []

    def _sets(self) -> list[tuple[Problem, Callable[[Setting, Solution], Any]]]:
        """All the data and then each fold, with what becomes of its solutions."""
        folds = [(fold.problem, fold.squares) for fold in self.holdouts]
        return [(self.problem, partial(as_fit, self.problem)), *folds]


def _walk_leg(
    problem: Problem, setting: Setting, leg: list[float], at: Solution | None,
    assess: Callable[[Setting, Solution], Any],
) -> list[tuple[Solution, Any]]:  # fmt: skip
    """One task: a leg of one path, with each solution made into a fit or into sums of squares."""
    return [(solution, assess(setting, solution)) for solution in walk(problem, setting, leg, at)]


def _extend(
    curve: Curve, leg: list[float], steps: list[list[tuple[Solution, Any]]], select: str
) -> None:
    curve.ended = any(len(path) < len(leg) or path[-1][0].ran_away for path in steps)
    if not curve.ended:
        curve.reached = [path[-1][0] for path in steps]
    trials = []
    for point in zip(*steps, strict=False):
        solutions, (fit, *squares) = zip(*point, strict=True)
        failures = sum(not solution.converged for solution in solutions)
        curve.ran_away |= any(solution.ran_away for solution in solutions)
        trials.append(Trial(fit, np.array(squares), failures, list(solutions[1:])))
    curve.extend(trials)
    if select == "min":
        for trial in set(curve.trials) - set(curve.best.trials if curve.best else ()):
            trial.solutions = []
