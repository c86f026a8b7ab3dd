"""The one scorer: weighted squared errors over the observed cells, and their summary over folds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.errors import InputError
from mcreg.estimators.setting import Setting
from mcreg.selection.folds import Folds

# These are the levels, in each direction, of the tests between methods and between values of τ.
METHOD_TAIL, TAU_TAIL = 0.025, 0.05
_SOLVER_NOISE = 1e-4  # a relative difference this small may be the inaccuracy of the fits
# A finite τ also undoes some of the penalty's shrinkage. In simulations without measurement error,
# that alone lowered the error by up to this share.
_SLIGHT_GAIN = 0.03


def squared_errors(y: Floats, predicted: Floats, weights: Floats) -> Floats:
    """Each cell's weighted squared error. It is 0 where the response or its prediction is NaN."""
    squares = np.square(predicted - y)
    squares *= weights[:, None]
    return np.fmax(squares, 0, out=squares)


def scored_weights(y: Floats, predicted: Floats, weights: Floats) -> Floats:
    """For each response, the total weight of the cells that `squared_errors` counts."""
    return weights @ ~np.isnan(predicted - y)


def response_weights(overall: Scaling) -> Floats:
    """What each response's squared errors are multiplied by. A constant response does not count."""
    return overall.y.varies / overall.y_scale**2


@dataclass(frozen=True)
class Score:
    error: float
    se: float
    by_fold: Floats  # repeats × folds


class Scorer:
    """Turns the folds' sums of squares into mean squared errors and their standard errors.

    Sums come as folds × parts, with the folds of one repeat after another. A *part* is a set of
    responses that choose one λ: all of them, or with `--per-response` each one alone.
    """

    def __init__(self, cells: Floats, repeats: int) -> None:
        """`cells` has the total weight of the cells behind each sum."""
        if not cells.any():
            raise InputError(
                "No held-out sample can be predicted, because each has a level of a covariate that "
                "the other folds lack. To predict at these levels, leave them out of --groups and "
                "--foldid. To predict at new levels, leave them out of --covariates."
            )
        self.cells = cells.reshape(repeats, -1, cells.shape[1])

    def part_errors(self, squares: Floats) -> Floats:
        return squares.sum(axis=-2) / self.cells.sum(axis=(0, 1)).clip(1e-300)

    def part_se(self, squares: Floats) -> Floats:
        return _by_fold(squares.reshape(self.cells.shape), self.cells)[1]

    def score(self, squares: Floats) -> Score:
        return self.scores(squares[None])[0]

    def scores(self, squares: Floats) -> list[Score]:
        """The score over all parts, for each of a stack of sums of squares."""
        cells = self.cells.sum(axis=2, keepdims=True)
        totals = squares.sum(axis=2).T.reshape(*cells.shape[:2], -1)
        by_fold, ses = _by_fold(totals, cells)
        errors = totals.sum(axis=(0, 1)) / cells.sum()
        return list(map(Score, errors.tolist(), ses.tolist(), by_fold.transpose(2, 0, 1)))


def _by_fold(squares: Floats, cells: Floats) -> tuple[Floats, Floats]:
    """The folds' errors, and the standard error of their mean.

    Repeats reuse the same samples, so they steady the error but do not shrink its standard error.
    """
    scored = cells > 0
    errors, folds = squares / np.where(scored, cells, np.inf), scored.sum(axis=1).clip(1)
    deviations = (errors - (errors.sum(axis=1) / folds)[:, None]) * scored
    variances = np.square(deviations).sum(axis=1) / (folds * (folds - 1)).clip(1)
    return np.where(scored, errors, np.nan), np.sqrt(variances.mean(axis=0))


def fold_score(data: Dataset, predictions: Floats, folds: Folds, overall: Scaling) -> Score:
    """The score of out-of-fold predictions, which come as repeats × n × q."""
    squares, cells = [], []
    for rows, predicted in zip(folds.held_out, folds.split(predictions), strict=True):
        test = data.y[rows], predicted, data.weights[rows]
        squares.append([squared_errors(*test).sum(axis=0) @ response_weights(overall)])
        cells.append([scored_weights(*test) @ overall.y.varies])
    return Scorer(np.array(cells), folds.repeats).score(np.array(squares))


def paired_difference(
    score: Score, best: Score, tail: float = METHOD_TAIL
) -> tuple[float, float, bool]:
    """The difference in error, its standard error, and whether a paired t test finds it positive.

    `tail` is the test's one-sided level. Training sets overlap, so the variance gets the correction
    of Nadeau and Bengio (2003).
    """
    by_fold, folds = (score.by_fold - best.by_fold).ravel(), score.by_fold.shape[1]
    by_fold, difference = by_fold[~np.isnan(by_fold)], score.error - best.error
    if by_fold.size < 2:
        return difference, np.nan, False
    se = float(by_fold.std(ddof=1) * np.sqrt(1 / by_fold.size + 1 / (folds - 1)))
    noise = max(margin(se, by_fold.size, tail), _SOLVER_NOISE * best.error)
    return difference, se, bool(difference > noise)


def margin(se: float, folds: int, tail: float) -> float:
    """Half the width of the interval that goes with a paired t test over the folds."""
    from scipy.special import stdtrit

    return stdtrit(folds - 1, 1 - tail) * se


@dataclass(frozen=True)
class TauTest:
    """The best finite τ against τ = ∞, by a paired t test over the folds."""

    penalty: str
    tau: float
    gain: float  # negative if τ = ∞ has the lower error
    se: float | None
    verdict: str

    @classmethod
    def of(cls, setting: Setting, finite: Score, least_squares: Score) -> TauTest:
        gain, se, lower = paired_difference(least_squares, finite, TAU_TAIL)
        if not (lower or paired_difference(finite, least_squares, TAU_TAIL)[2]):
            verdict = "within noise"
        elif gain < 0:
            verdict = "harms"
        else:
            verdict = "helps" if gain > _SLIGHT_GAIN * least_squares.error else "slight"
        assert setting.tau is not None
        return cls(setting.penalty, setting.tau, gain, None if np.isnan(se) else se, verdict)
