"""Cross-validation over a grid that grows and stops with the error.

The folds and the full data go down each τ's path together, a few values of λ at a time, so that
the decision to go on can use the error of all folds.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.errors import RunError
from mcreg.model import grid as axes
from mcreg.model.data import Data
from mcreg.model.path import as_fit, make_grid, walk
from mcreg.model.problem import Problem
from mcreg.options import N_LAMBDA, Accuracy, Grid, Model, Selection
from mcreg.resources import Workers
from mcreg.selection.curves import Curve, Score, Trial, least_error
from mcreg.selection.holdout import Holdout
from mcreg.solvers.working_set import Solution

_STRIDE = 10  # values of λ in one task, on an axis that the user set

_Leg = tuple[Curve, list[float]]  # the values of λ that a curve takes next


@dataclass(frozen=True)
class Validation:
    trials: list[Trial]  # by falling τ, then falling λ
    taus: list[float]
    lambdas: list[float]
    best: Trial
    one_se: Trial
    chosen: Trial
    empty: Score  # of the model with no predictors
    predictions: Floats  # of the chosen model, out of fold: repeats × n × q
    holdouts: list[Holdout]


class CrossValidation:
    def __init__(
        self, data: Data, problem: Problem, folds: Ints, model: Model, accuracy: Accuracy,
        workers: Workers,
    ) -> None:  # fmt: skip
        """`problem` is that of all the data; `folds` has a line of labels for each repeat."""
        self.data, self.problem, self.accuracy, self.workers = data, problem, accuracy, workers
        self.repeats = len(folds)
        held_out = [line == fold for line in folds for fold in np.unique(line)]
        tasks = [(data, rows, model, problem.scaling) for rows in held_out]
        self.holdouts: list[Holdout] = list(workers.map(Holdout, tasks))
        self.cells = np.reshape([fold.cells for fold in self.holdouts], (self.repeats, -1))
        self.curves: list[Curve] = []

    def run(self, grid: Grid, selection: Selection) -> Validation:
        taus, lambdas = make_grid(self.problem, grid, self.accuracy, extend=True)
        for fold in self.holdouts if lambdas[-1] == 0 else []:
            fold.problem.require_unique_fit()

        def add(taus: list[float]) -> Trial:
            self._trace(taus, lambdas, not grid.lambda_is_set, selection.select)
            if best := self._best():
                return best
            raise RunError(
                "No grid point converged in every fold. Raise --max-iter, or try larger values "
                "of --lambda or --tau."
            )

        best = add(taus)
        for tau in [] if grid.tau else axes.multiples(self.problem, axes.LOWER_TAU_MULTIPLES):
            if best.fit.tau == self.curves[-1].tau:
                best = add([tau])
        if selection.refine:
            best = add(axes.refinements([curve.tau for curve in self.curves], best.fit.tau))

        curves = sorted(self.curves, key=lambda curve: -curve.tau)
        trials = [trial for curve in curves for trial in curve.trials]
        one_se = next(
            trial
            for trial in trials
            if trial.fit.tau == best.fit.tau
            and not trial.failures
            and trial.score.error <= best.score.error + best.score.se
        )
        chosen = best if selection.select == "min" else one_se
        empty = self._score([fold.squared_error(None) for fold in self.holdouts])
        taus, predictions = [curve.tau for curve in curves], self._predict(chosen)
        return Validation(
            trials, taus, lambdas, best, one_se, chosen, empty, predictions, self.holdouts
        )

    def _best(self) -> Trial | None:
        return least_error(trial for curve in self.curves for trial in curve.trials)

    def _trace(self, taus: list[float], lambdas: list[float], stops: bool, select: str) -> None:
        """Follow the paths at `taus` to the end of `lambdas`, or until they stop."""
        sets = 1 + len(self.holdouts)
        curves = [Curve(tau, [None] * sets) for tau in taus]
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
        best = self._best()
        patient, legs = {self.curves[0].tau, best and best.fit.tau}, []
        for curve in reversed(curves):
            stride = curve.stride(curve.tau in patient) if stops else _STRIDE
            if leg := lambdas[len(curve.trials) :][:stride]:
                legs.append((curve, leg))
        return legs

    def _advance(self, legs: list[_Leg], select: str) -> None:
        """Take all the data and every fold along each leg."""
        tasks = [
            (problem, curve.tau, leg, at, self.accuracy, assess)
            for curve, leg in legs
            for (problem, assess), at in zip(self._sets(curve.tau), curve.reached, strict=True)
        ]
        waiting, steps = [curve for curve, _ in legs], []
        for result in self.workers.map(_walk_leg, tasks):
            steps.append(result)
            self.workers.done(len(result))
            if len(steps) == len(waiting[0].reached):
                self._extend(waiting.pop(0), steps, select)
                steps = []

    def _sets(self, tau: float) -> list[tuple[Problem, Callable[[Solution], Any]]]:
        """All the data and then each fold, with what becomes of its solutions."""
        folds = [(fold.problem, fold.squared_error) for fold in self.holdouts]
        return [(self.problem, partial(as_fit, self.problem, tau)), *folds]

    def _extend(self, curve: Curve, steps: list[list[tuple[Solution, Any]]], select: str) -> None:
        curve.reached = [path[-1][0] for path in steps]
        for point in zip(*steps, strict=True):
            solutions, (fit, *errors) = zip(*point, strict=True)
            failures = sum(not solution.converged for solution in solutions)
            curve.trials.append(Trial(fit, self._score(errors), failures, list(solutions[1:])))
        if select == "min":
            best = least_error(curve.trials)
            for trial in curve.trials:
                if trial is not best:
                    trial.solutions = []

    def _score(self, squared_errors: list[float]) -> Score:
        """Repeats reuse the same samples, so they steady the error but do not shrink its `se`."""
        squares, scored = np.reshape(squared_errors, self.cells.shape), self.cells > 0
        by_fold = squares / np.where(scored, self.cells, np.nan)
        variances = [
            line[used].var(ddof=1) / used.sum() if used.sum() > 1 else 0.0
            for line, used in zip(by_fold, scored, strict=True)
        ]
        se = float(np.sqrt(sum(variances) / self.repeats))
        return Score(float(squares.sum() / self.cells.sum()), se, by_fold)

    def _predict(self, trial: Trial) -> Floats:
        predictions = np.empty((self.repeats, *self.data.y.shape))
        for i, (fold, solution) in enumerate(zip(self.holdouts, trial.solutions, strict=True)):
            predictions[i // self.cells.shape[1], fold.rows] = fold.predict(self.data, solution)
        return predictions


def _walk_leg(
    problem: Problem, tau: float, leg: list[float], at: Solution | None, accuracy: Accuracy,
    assess: Callable[[Solution], Any],
) -> list[tuple[Solution, Any]]:  # fmt: skip
    """One task: a leg of one path, with each solution made into a fit or a squared error."""
    return [(solution, assess(solution)) for solution in walk(problem, tau, leg, at, accuracy)]
