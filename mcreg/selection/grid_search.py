"""The search for one penalty's best fit, over a grid that is extended and cut short by the error.

The folds and the full data go down each setting's path together, a segment of a few values of λ at
a time, so that the decision to go on can use the error of all folds.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.scaling import Estimable
from mcreg.errors import RunError
from mcreg.estimators.base import FittedModel
from mcreg.estimators.grid import (
    TAU_REFINEMENT,
    Axes,
    Ranks,
    refinements,
    search_ranks,
    taus_to_search,
)
from mcreg.estimators.setting import Setting
from mcreg.options import Selection
from mcreg.options.model import N_LAMBDA
from mcreg.parallel.workers import Workers
from mcreg.selection import ridge_reference, stopping
from mcreg.selection.curves import ErrorCurve, GridPoint, Selected, least_error
from mcreg.selection.folds import calibration_rows
from mcreg.selection.scoring import TAU_TAIL, Score, Scorer, paired_difference
from mcreg.selection.splits import PathFit, Splits
from mcreg.solvers.working_set import Solution

_SEGMENT = 10  # values of λ in one task, on a grid that the user set
_PREDICTING_FOLDS = 5  # folds that are enough to show how the fits change with the training samples
# A finite τ also undoes some of the penalty's shrinkage. In simulations without measurement error,
# that alone lowered the error by up to this share.
_SLIGHT_GAIN = 0.03
_LEAST_GAIN = 0.0025  # the search for τ ends once its gains shrink to this share of the error
_REFERENCE_SAMPLES = 150  # held-out samples that are enough to compare a path with ridge

_Segment = tuple[ErrorCurve, list[float]]  # the values of λ that a curve takes next


@dataclass(frozen=True)
class Validated:
    """A model that was fitted to all the data, and how its fits in the folds predicted."""

    model: FittedModel
    score: Score
    predictions: Floats  # out of fold: repeats × n × q
    fold_predictions: Floats  # of the first folds, for the calibration rows: folds × rows × q
    members: list[tuple[float, Validated]] = field(default_factory=list)  # of a blend, weighted


@dataclass(frozen=True)
class CovarianceTest:
    """The best finite τ against τ = ∞, by a paired t test over the folds."""

    least_squares: Selected
    finite: Selected
    gain: float  # negative if τ = ∞ has the lower error
    se: float
    beyond_noise: bool

    @property
    def verdict(self) -> str:
        if not self.beyond_noise:
            return "within noise"
        if self.gain < 0:
            return "harms"
        return "helps" if self.gain > _SLIGHT_GAIN * self.least_squares.score.error else "slight"


@dataclass(frozen=True)
class PenaltySearch:
    """What the search found for one penalty."""

    curves: list[ErrorCurve]  # from the simplest setting on
    lambdas: list[float]
    best: Selected
    one_se: Selected
    chosen: Selected  # one of those two
    empty: Score  # of the model with no predictors
    estimable: list[Estimable]  # in each training fold
    searched_tau: bool  # whether τ was left to the search, which may rule out every finite value

    @property
    def points(self) -> list[GridPoint]:
        return [point for curve in self.curves for point in curve.points]

    @property
    def unconverged(self) -> list[GridPoint]:
        """The points at which some fit ran out of iterations. Diverged fits are not among them."""
        diverged = {curve.points[-1] for curve in self.curves if curve.diverged}
        return [point for point in self.points if point.failures and point not in diverged]

    @property
    def covariance_test(self) -> CovarianceTest | None:
        """None unless the grid has both τ = ∞ and a finite τ."""
        plain = least_error(curve.best for curve in self.curves if curve.setting.tau == np.inf)
        finite = least_error(curve.best for curve in self.curves if curve.setting.tau != np.inf)
        if not (plain and finite):
            return None
        gain, se, lower = paired_difference(plain.score, finite.score, TAU_TAIL)
        higher = paired_difference(finite.score, plain.score, TAU_TAIL)[2]
        return CovarianceTest(plain, finite, gain, se, lower or higher)

    @property
    def ruled_out_finite_tau(self) -> bool:
        return self.searched_tau and all(curve.setting.tau == np.inf for curve in self.curves)

    @property
    def at_smallest_lambda(self) -> bool:
        """Whether the error was still falling where the best curve had to stop."""
        last = self.best.curve.points[-1]
        penalised = last.model.parameters["lambda"] > 0
        return last in self.best.points and len(self.lambdas) > 1 and penalised


class GridSearch:
    def __init__(self, splits: Splits, selection: Selection, workers: Workers) -> None:
        self.splits, self._selection, self._workers = splits, selection, workers
        self._run, self._folds = workers.on(splits), range(len(splits.held_out))
        self._axes = Axes.of(splits.problem, splits.regression.grid, extend=True)
        self._stops_early = not splits.regression.grid.lambda_is_set
        tasks = [(fold, self._axes.lambdas[-1] == 0) for fold in self._folds]
        cells, empty, self._estimable = zip(*self._run(Splits.baseline, tasks), strict=True)
        self._scorer = Scorer(np.array(cells), splits.repeats)
        self._empty_squares = np.array(empty)
        self._ridge_squares: dict[int | None, Floats] = {}  # by rank
        self._curves: list[ErrorCurve] = []

    def run(self) -> PenaltySearch:
        axes = self._axes
        ranks = search_ranks(self.splits.problem, lambda ranks: self._fit(axes.taus, ranks).rank)
        if axes.searches_tau:
            self._search_tau(ranks)
        refine = self._selection.refine or (axes.searches_tau and self._covariance_helps())
        if refine and (best_tau := self._best().curve.setting.tau):
            taus = [curve.setting.tau or np.inf for curve in self._curves]
            least = min(taus) if axes.searches_tau else 0  # The search chose to stop there.
            self._fit(
                [tau for tau in refinements(taus, best_tau) if tau >= least], ranks, trial=True
            )
        self._follow([self._best().curve], trial=False)
        return self._found()

    def _search_tau(self, ranks: Ranks) -> None:
        """Go down in τ until the error rises, or until a clear gain levels off.

        Under reweighting the error often rises before it falls, so every value is tried.
        """
        previous_gain = 0.0
        for tau in self._trial_taus():
            before = self._best().score.error
            is_best = self._fit([tau], ranks, trial=True).tau == tau
            gain = before - self._best().score.error
            level = (
                gain < min(previous_gain, _LEAST_GAIN * abs(before)) and self._covariance_helps()
            )
            if (level or not is_best) and not self.splits.problem.model.reweight:
                return
            previous_gain = gain

    def _trial_taus(self) -> Iterator[float]:
        """Each value is chosen after the last one was fitted.

        Once a finite τ helps, the steps are quarter decades. That avoids a costly fit far below the
        best τ.
        """
        taus = taus_to_search(self.splits.problem, self._best().model(self.splits.data.shape[1]))
        for i, tau in enumerate(taus):
            if i > 1 and self._covariance_helps():
                yield taus[i - 1] / TAU_REFINEMENT
            yield tau

    def _covariance_helps(self) -> bool:
        test = self._found().covariance_test
        return test is not None and test.verdict == "helps"

    def _found(self) -> PenaltySearch:
        best = self._best()
        one_se = best.curve.one_se()
        return PenaltySearch(
            sorted(self._curves, key=lambda curve: curve.setting.complexity), self._axes.lambdas,
            best, one_se, one_se if self._selection.select == "1se" else best,
            self._scorer.score(self._empty_squares), list(self._estimable), self._axes.searches_tau,
        )  # fmt: skip

    def validated(self, selected: Selected) -> Validated:
        splits, (_, p, q) = self.splits, self.splits.data.shape
        rows = calibration_rows(splits.data)
        refitted = min(_PREDICTING_FOLDS, len(self._folds) // splits.repeats)
        predictions = np.empty((splits.repeats, *splits.data.y.shape))
        fold_predictions = np.empty((refitted, rows.size, q))
        for point in dict.fromkeys(selected.points):
            own = np.broadcast_to([each is point for each in selected.points], q)
            tasks = [
                (fold, selected.curve.setting, solution, rows if fold < refitted else rows[:0])
                for fold, solution in enumerate(point.solutions)
            ]
            for fold, (held, others) in enumerate(self._run(Splits.predict, tasks)):
                repeat = predictions[fold * splits.repeats // len(self._folds)]
                repeat[np.ix_(splits.held_out[fold], own)] = held[:, own]
                if fold < refitted:
                    fold_predictions[fold][:, own] = others[:, own]
        return Validated(selected.model(p), selected.score, predictions, fold_predictions)

    def _best(self) -> Selected:
        if best := least_error(curve.best for curve in self._curves):
            return best
        raise RunError(
            "No grid point converged in every fold. Try larger values of --lambda or --tau, or "
            "raise --max-iter."
        )

    def _fit(self, taus: Sequence[float | None], ranks: Ranks, trial: bool = False) -> Setting:
        """Follow the paths of further settings until they stop. Return the best setting so far."""
        starts: list[Solution | None] = [None] * (1 + len(self._folds))
        curves = [
            ErrorCurve(each, self._scorer, starts) for each in self._axes.settings(taus, ranks)
        ]
        self._curves += curves
        self._follow(curves, trial)
        return self._best().curve.setting

    def _follow(self, curves: list[ErrorCurve], trial: bool) -> None:
        """A `trial` goes only far enough to show whether its setting is the best so far."""
        while segments := self._next_segments(curves, trial):
            self._workers.expect((1 + len(self._folds)) * sum(map(self._expected_length, segments)))
            self._advance(segments)

    def _expected_length(self, segment: _Segment) -> int:
        """For the progress bar, a guess at the values of λ that a curve has still to take."""
        curve, lambdas = segment
        if self._stops_early:
            return max(N_LAMBDA - len(curve.points), 3 * len(lambdas))
        return len(self._axes.lambdas) - len(curve.points)

    def _next_segments(self, curves: list[ErrorCurve], trial: bool) -> list[_Segment]:
        best = least_error(curve.best for curve in self._curves)
        leader, segments = best.curve if best else self._curves[0], []
        for curve in reversed(curves):
            length = self._length(curve, leader, trial) if self._stops_early else _SEGMENT
            if not curve.ended and (lambdas := self._axes.lambdas[len(curve.points) :][:length]):
                segments.append((curve, lambdas))
        return segments

    def _length(self, curve: ErrorCurve, leader: ErrorCurve, trial: bool) -> int:
        """The best curve so far, and those at the largest τ, wait longest for a turn."""
        own, at_largest_tau = curve.setting, curve.setting.tau == self._curves[0].setting.tau
        if trial:
            needed = stopping.until_first_turn(curve, leader)
        elif curve is leader or (at_largest_tau and (own.rank or 0) >= (leader.setting.rank or 0)):
            needed = stopping.until_clear_turn(curve) or self._until_as_good_as_ridge(curve)
        else:
            needed = stopping.until_turn(curve)
        return int(min(needed, stopping.within_memory(curve, self.splits.problem)))

    def _until_as_good_as_ridge(self, curve: ErrorCurve) -> int:
        """Ridge is no guide under a limit on the predictors, or to a corrected error."""
        problem, rank = self.splits.problem, curve.setting.rank
        comparable = not (problem.model.max_predictors or problem.model.known_error_variance)
        if not (comparable and ridge_reference.is_affordable(problem)):
            return 0
        folds = self._folds[: math.ceil(_REFERENCE_SAMPLES / self.splits.held_out[0].size)]
        if rank not in self._ridge_squares:
            tasks = [(fold, rank) for fold in folds]
            self._ridge_squares[rank] = np.sum(list(self._run(Splits.ridge_squares, tasks)), axis=0)
        empty, ridge = self._empty_squares[: len(folds)], self._ridge_squares[rank]
        null_loss = float(np.vdot(problem.yt, problem.yt))
        return stopping.until_as_good_as_ridge(curve, empty, ridge, null_loss)

    def _advance(self, segments: list[_Segment]) -> None:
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


def _extend(curve: ErrorCurve, length: int, paths: list[list[PathFit]]) -> None:
    """Add a segment to a curve. The first of its paths is that of the full data."""
    curve.ended = any(len(path) < length or path[-1].solution.diverged for path in paths)
    if not curve.ended:
        curve.starts = [path[-1].solution for path in paths]
    points = []
    for fits in zip(*paths, strict=False):
        solutions = [fit.solution for fit in fits]
        curve.diverged |= any(solution.diverged for solution in solutions)
        failures = sum(not solution.converged for solution in solutions)
        squares = np.array([fit.squares for fit in fits[1:]])
        assert fits[0].model
        points.append(GridPoint(fits[0].model, squares, failures, solutions[1:]))
    curve.extend(points)
