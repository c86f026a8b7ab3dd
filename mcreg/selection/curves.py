"""The error along λ at one τ: which point is best, and when the error has turned."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from mcreg.arrays import Floats
from mcreg.model.path import Fit
from mcreg.solvers.working_set import Solution

_TURN = 5  # the error has turned after this many values in a row above its least
_CLEAR_RISE = 0.01
_PLATEAU = 20  # the longest wait for a clear rise


@dataclass(frozen=True)
class Score:
    error: float
    se: float
    by_fold: Floats  # repeats × folds


@dataclass(eq=False)
class Trial:
    """One grid point."""

    fit: Fit  # to all the data
    score: Score
    failures: int  # how many of its fits, in the folds or to all the data, did not converge
    solutions: list[Solution]  # of the folds; dropped once the point can no longer be selected


@dataclass
class Curve:
    """The error along λ at one τ, and the place that each fold's path has reached."""

    tau: float
    reached: list[Solution | None]
    trials: list[Trial] = field(default_factory=list)

    def stride(self, patient: bool) -> int:
        """How many more values of λ it certainly takes to see that the error has turned.

        On collinear data the error can drift up while the model waits for its next predictor, and
        then fall by far. A `patient` curve therefore waits for a clear rise in a growing model.
        """
        best = least_error(self.trials)
        since = len(self.trials) - 1 - (self.trials.index(best) if best else -1)
        if since < _TURN:
            return _TURN - since
        last = self.trials[-1]
        if not patient or not best or last.failures:
            return 0
        before, now = (trial.fit.coefficients.b.complexity for trial in (best, last))
        grown = before is None or now is None or now > before
        if grown and last.score.error > (1 + _CLEAR_RISE) * best.score.error:
            return 0
        return min(_TURN, _PLATEAU - since)


def least_error(trials: Iterable[Trial]) -> Trial | None:
    """The least error. Ties, up to rounding, go to the larger λ and then to the larger τ."""
    usable = [trial for trial in trials if not trial.failures]
    least = min((trial.score.error for trial in usable), default=np.nan)
    tied = [trial for trial in usable if trial.score.error <= least * (1 + 1e-12)]
    return max(tied, key=lambda trial: (trial.fit.lam, trial.fit.tau), default=None)
