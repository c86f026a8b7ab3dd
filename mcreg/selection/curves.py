"""The cross-validation error along λ in one setting, and the points that it selects.

Each part of the responses (see `Scorer`) has its own errors, and chooses its own λ.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.estimators.base import FittedModel, by_response
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.setting import Setting
from mcreg.selection.scoring import Score, Scorer
from mcreg.solvers.working_set import Solution

_TIE = 1e-12  # errors that differ by rounding alone


@dataclass(eq=False)
class GridPoint:
    model: PathFit  # fitted to all the data
    squares: Floats  # the held-out sums of squares: folds × parts
    failures: int  # how many of its fits, in the folds or to all the data, did not converge
    solutions: list[Solution]  # of the folds; dropped once the point can no longer be selected


@dataclass(frozen=True)
class Selected:
    """A grid point for each part, all on one curve."""

    curve: ErrorCurve
    points: list[GridPoint]
    score: Score

    @property
    def lambdas(self) -> list[float]:
        return [point.model.lam for point in self.points]

    def model(self, p: int) -> FittedModel:
        """The fit to all the data. With several parts, it has no single λ."""
        first, *others = (point.model for point in self.points)
        if not others:
            return first
        parameters = first.parameters | {"lambda": None}
        return replace(by_response([first, *others], p), parameters=parameters)


@dataclass(eq=False)
class ErrorCurve:
    setting: Setting
    scorer: Scorer
    starts: list[Solution | None]  # where the paths of all the data and of each fold go on from
    points: list[GridPoint] = field(default_factory=list)
    ended: bool = False  # whether some path can go no further
    diverged: bool = False  # whether some fit of its last point did
    best: Selected | None = None
    errors: Floats = field(init=False)  # points × parts, once there is a best point

    def extend(self, points: list[GridPoint]) -> None:
        self.points += points
        if any(not point.failures for point in self.points):
            self.errors = self.scorer.part_errors(np.array([each.squares for each in self.points]))
            self.errors[[point.failures > 0 for point in self.points]] = np.inf
            self.best = self._first_within(self._minimum())

    @property
    def squares(self) -> Floats:
        """The held-out sums of squares as points × folds × parts, infinite where a fit failed."""
        failed = np.full(self.scorer.cells.shape, np.inf).reshape(-1, self.scorer.cells.shape[2])
        squares = [failed if point.failures else point.squares for point in self.points]
        return np.reshape(squares, (-1, *failed.shape))

    def keep_only_the_best_solutions(self) -> None:
        """Drop the solutions of the points that can never have the least error of any part."""
        if self.best:
            for point in compress(self.points, np.all(self.errors > self._minimum(), axis=1)):
                point.solutions = []

    def one_se(self) -> Selected:
        """The largest λ whose error is within one standard error of the minimum."""
        assert self.best
        se = self.scorer.part_se(self._squares(self.best.points))
        return self._first_within(self._minimum() + se)

    def weakest_within(self, share: float) -> Selected:
        """The smallest λ down to which the error stays within a share of its minimum."""
        minimum, places = self._minimum(), np.arange(len(self.points))[:, None]
        before_best = places < np.argmax(self.errors <= minimum, axis=0)
        allowed = before_best | (self.errors <= minimum + share * np.abs(minimum))
        return self._at(np.logical_and.accumulate(allowed).sum(axis=0) - 1)

    def _minimum(self) -> Floats:
        """The errors up to which points tie for the least. A corrected error may be negative."""
        least = self.errors.min(axis=0)
        return least + _TIE * np.abs(least)

    def _first_within(self, limits: Floats) -> Selected:
        return self._at(np.argmax(self.errors <= limits, axis=0))

    def _at(self, places: Ints) -> Selected:
        points = [self.points[i] for i in places]
        return Selected(self, points, self.scorer.score(self._squares(points)))

    def _squares(self, points: list[GridPoint]) -> Floats:
        return np.array([point.squares[:, part] for part, point in enumerate(points)]).T


def least_error(candidates: Iterable[Selected | None]) -> Selected | None:
    """The candidate with the least error. Ties go to the larger λ, and then the simpler setting."""

    def simplicity(each: Selected) -> tuple[float, ...]:
        return -each.lambdas[0], *each.curve.setting.complexity

    usable = [each for each in candidates if each]
    least = min((each.score.error for each in usable), default=np.nan)
    tied = [each for each in usable if each.score.error <= least + _TIE * abs(least)]
    return min(tied, key=simplicity, default=None)
