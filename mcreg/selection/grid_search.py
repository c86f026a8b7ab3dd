"""The search for one penalty's best fit, over a grid that is extended and cut short by the error.

The folds and the full data go down each setting's path together, a segment of a few values of λ at
a time, so that the decision to go on can use the error of all folds.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.errors import RunError
from mcreg.estimators.base import FittedModel
from mcreg.estimators.grid import Axes, Ranks, search_ranks, taus_to_search
from mcreg.estimators.setting import Setting
from mcreg.options import Selection
from mcreg.options.model import N_LAMBDA
from mcreg.parallel.workers import Workers
from mcreg.selection import look_ahead, next_points
from mcreg.selection.assessed_rows import calibration_rows
from mcreg.selection.curves import ErrorCurve, GridPoint, Selected, least_error
from mcreg.selection.next_points import BRIEF_PATIENCE, PATIENCE, Guide
from mcreg.selection.scoring import Score, Scorer, TauTest
from mcreg.selection.splits import Segment, Splits
from mcreg.solvers.working_set import Solution

_PREDICTING_FOLDS = 5  # folds that are enough to show how the fits change with the training samples

_Next = tuple[ErrorCurve, list[float]]  # the values of λ that a curve takes next


@dataclass(frozen=True)
class Validated:
    """A model that was fitted to all the data, and how its fits in the folds predicted."""

    model: FittedModel
    score: Score
    predictions: Floats  # out of fold: repeats × n × q
    fold_predictions: Floats  # of the first folds, for the calibration rows: folds × rows × q
    selected: Selected | None = None  # its grid points, unless it is a blend
    members: list[tuple[float, Validated]] = field(default_factory=list)  # of a blend, weighted


@dataclass(frozen=True)
class PenaltySearch:
    """What the search found for one penalty."""

    curves: list[ErrorCurve]  # from the simplest setting on
    lambdas: list[float]
    best: Selected
    one_se: Selected
    chosen: Selected  # one of those two
    empty: Score  # of the model with no predictors
    always_vary: Bools  # the responses that vary in every training fold
    cut_short: bool  # whether the look-ahead was stopped to save memory

    @property
    def points(self) -> list[GridPoint]:
        return [point for curve in self.curves for point in curve.points]

    @property
    def unconverged(self) -> list[GridPoint]:
        """The points at which some fit ran out of iterations. Diverged fits are not among them."""
        diverged = {curve.points[-1] for curve in self.curves if curve.diverged}
        return [point for point in self.points if point.failures and point not in diverged]

    @property
    def tau_test(self) -> TauTest | None:
        """None unless the grid has both τ = ∞ and a finite τ."""
        plain = least_error(curve.best for curve in self.curves if curve.setting.tau == np.inf)
        finite = least_error(curve.best for curve in self.curves if curve.setting.tau != np.inf)
        if not (plain and finite):
            return None
        return TauTest.of(finite.curve.setting, finite.score, plain.score)

    @property
    def at_smallest_lambda(self) -> bool:
        """Whether the error was still falling where the best curve had to stop."""
        last = self.best.curve.points[-1]
        penalised = last.model.lam > 0
        return last in self.best.points and len(self.lambdas) > 1 and penalised


class GridSearch:
    def __init__(self, splits: Splits, selection: Selection, workers: Workers) -> None:
        self.splits, self._selection, self._workers = splits, selection, workers
        self._run, self._folds = workers.on(splits), range(len(splits.folds))
        self._axes = Axes.of(splits.problem, splits.regression.grid, extend=True)
        self._stops_early = not splits.regression.grid.lambda_is_set and self._axes.lambdas[0] > 0
        tasks = [(fold, self._axes.lambdas[-1] == 0) for fold in self._folds]
        cells, empty, varies = zip(*self._run(Splits.baseline, tasks), strict=True)
        self._always_vary = np.all(varies, axis=0)
        self._scorer = Scorer(np.array(cells), splits.folds.repeats)
        self._empty_squares = np.array(empty)
        self._rough_paths: dict[Setting, list[look_ahead.RoughPath]] = {}
        self._curves: list[ErrorCurve] = []

    def run(self) -> PenaltySearch:
        axes, problem = self._axes, self.splits.problem
        ranks = search_ranks(problem, lambda ranks: self._fit(axes.taus, ranks).rank)
        if axes.searches_tau:
            candidates = taus_to_search(problem, self._best().model(self.splits.data.shape[1]))
            while tau := next_points.next_tau(self._errors_by_tau(), candidates):
                self._fit([tau], ranks)
        if None not in axes.taus:
            asked, default = self._selection.refine, not self.splits.regression.grid.tau
            self._fit(next_points.finer_taus(self._errors_by_tau(), asked, default), ranks)
        self._follow([self._best().curve], PATIENCE)
        return self._found()

    def _errors_by_tau(self) -> dict[float, float]:
        """The least error at each τ, which is infinite if no fit converged there."""
        errors: dict[float, float] = {}
        for curve in self._curves:
            tau, own = curve.setting.tau or np.inf, curve.best.score.error if curve.best else np.inf
            errors[tau] = min(errors.get(tau, np.inf), own)
        return errors

    def _found(self) -> PenaltySearch:
        best = self._best()
        one_se = best.curve.one_se()
        return PenaltySearch(
            sorted(self._curves, key=lambda curve: curve.setting.complexity), self._axes.lambdas,
            best, one_se, one_se if self._selection.select == "1se" else best,
            self._scorer.score(self._empty_squares), self._always_vary,
            any(path.cut_short for paths in self._rough_paths.values() for path in paths),
        )  # fmt: skip

    def validated(self, selected: Selected) -> Validated:
        splits, (_, p, q) = self.splits, self.splits.data.shape
        rows = calibration_rows(splits.data)
        refitted = min(_PREDICTING_FOLDS, splits.folds.per_repeat)
        by_fold = [np.empty((held.size, q)) for held in splits.folds.held_out]
        fold_predictions = np.empty((refitted, rows.size, q))
        for point in dict.fromkeys(selected.points):
            own = np.broadcast_to([each is point for each in selected.points], q)
            tasks = [
                (fold, selected.curve.setting, solution, rows if fold < refitted else rows[:0])
                for fold, solution in enumerate(point.solutions)
            ]
            for fold, (held, others) in enumerate(self._run(Splits.predict, tasks)):
                by_fold[fold][:, own] = held[:, own]
                if fold < refitted:
                    fold_predictions[fold][:, own] = others[:, own]
        predictions = splits.folds.gathered(by_fold, q)
        return Validated(selected.model(p), selected.score, predictions, fold_predictions, selected)

    def empty_predictions(self) -> Floats:
        """The out-of-fold predictions of the model with no predictors: repeats × n × q."""
        by_fold = self._run(Splits.predict_empty, [(fold,) for fold in self._folds])
        return self.splits.folds.gathered(by_fold, self.splits.data.shape[2])

    def _best(self) -> Selected:
        if best := least_error(curve.best for curve in self._curves):
            return best
        raise RunError(
            "No grid point converged in every fold. Try larger values of --lambda or --tau, or "
            "raise --max-iter."
        )

    def _fit(self, taus: Sequence[float | None], ranks: Ranks) -> Setting:
        """Follow the paths of further settings until they stop. Return the best setting so far."""
        starts: list[Solution | None] = [None] * (1 + len(self._folds))
        curves = [
            ErrorCurve(each, self._scorer, starts) for each in self._axes.settings(taus, ranks)
        ]
        self._curves += curves
        self._follow(curves, BRIEF_PATIENCE)
        return self._best().curve.setting

    def _follow(self, curves: list[ErrorCurve], patience: int) -> None:
        while segments := self._next_segments(curves, patience):
            self._workers.expect((1 + len(self._folds)) * sum(map(self._expected_length, segments)))
            self._advance(segments)

    def _expected_length(self, segment: _Next) -> int:
        """For the progress bar, a guess at the values of λ that a curve has still to take."""
        curve, lambdas = segment
        if self._stops_early:
            return max(N_LAMBDA - len(curve.points), 3 * len(lambdas))
        return len(self._axes.lambdas) - len(curve.points)

    def _next_segments(self, curves: list[ErrorCurve], patience: int) -> list[_Next]:
        best, segments = least_error(curve.best for curve in self._curves), []
        for curve in reversed(curves):
            remaining = [] if curve.ended else self._axes.lambdas[len(curve.points) :]
            leader = best.curve if best else curve
            if remaining and (length := self._length(curve, leader, patience)):
                segments.append((curve, remaining[:length]))
        return segments

    def _length(self, curve: ErrorCurve, leader: ErrorCurve, patience: int) -> int:
        """The look-ahead guides the paths of the largest τ, and the best path guides the others."""
        if not self._stops_early:
            return look_ahead.STRIDE
        if curve.setting.tau == self._curves[0].setting.tau:
            guide, patience = self._look_ahead(replace(curve.setting, tau=np.inf)), PATIENCE
        else:
            guide = Guide(leader.squares)
        return next_points.further_lambdas(curve.squares, guide, patience)

    def _look_ahead(self, setting: Setting) -> Guide:
        if setting not in self._rough_paths:
            folds = look_ahead.folds_needed(self.splits.data, self.splits.folds.per_repeat)
            tasks = [(fold, setting, self._axes.lambdas) for fold in range(folds)]
            self._rough_paths[setting] = list(self._run(Splits.look_ahead, tasks))
        return Guide(look_ahead.by_fold(self._rough_paths[setting]), look_ahead.STRIDE)

    def _advance(self, segments: list[_Next]) -> None:
        """Take the full data and every fold along each segment."""
        tasks = [
            (fold, curve.setting, lambdas, start)
            for curve, lambdas in segments
            for fold, start in zip([None, *self._folds], curve.starts, strict=True)
        ]
        results = self._run(Splits.segment, tasks)
        for curve, lambdas in segments:
            paths = [next(results) for _ in curve.starts]
            self._workers.done(sum(map(len, paths)))
            _extend(curve, len(lambdas), paths)
            if self._selection.select == "min":
                curve.keep_only_the_best_solutions()


def _extend(curve: ErrorCurve, length: int, paths: list[Segment]) -> None:
    """Add a segment to a curve. The first of its paths is that of the full data."""
    curve.ended = any(len(path) < length or path[-1][0].diverged for path in paths)
    if not curve.ended:
        curve.starts = [path[-1][0] for path in paths]
    points = []
    for fits in zip(*paths, strict=False):
        solutions, (model, *squares) = zip(*fits, strict=True)
        curve.diverged |= any(solution.diverged for solution in solutions)
        failures = sum(not solution.converged for solution in solutions)
        points.append(GridPoint(model, np.array(squares), failures, list(solutions[1:])))
    curve.extend(points)
