"""How much further a path on the default grid of λ goes, to show where its error is least.

Each function returns the number of values of λ to take before it is asked again, so 0 means stop.
"""

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.estimators.problem import Problem
from mcreg.penalties.base import SparsePenalty
from mcreg.selection.curves import ErrorCurve

_PATIENCE = 5  # the error has turned after this many values of λ in a row above its minimum
_BRIEF_PATIENCE = 2  # the smallest λ cost the most, so a trial of τ takes only this many
_NO_RISE = 1e-7  # a relative rise this small is the solver's inaccuracy
_CLEAR_RISE = 0.01  # on a plateau the error drifts by less than this share
_LONGEST_PLATEAU = 20  # values of λ, which is a decade of the default grid

_CLEARLY_BETTER = 0.9  # ridge counts as better below this multiple of the path's least error
_FITTED_CLOSELY = 0.75  # an objective below this multiple of ridge's error leaves little to learn

_LARGE_WORKING_SET = 2**22  # values of X, which take 32 MB
_LARGE_X = 2**27  # values; a smaller X, of under 1 GB, may as well be copied whole
_GROWTH = 3  # the most that a working set usually grows by, from one λ to the next
_CLEAR_FALL = 0.005  # as a share of what the path has gained so far


def until_turn(curve: ErrorCurve, patience: int = _PATIENCE) -> int:
    """Go on until each part's error has been above its minimum for `patience` values in a row."""
    if not curve.best:
        return max(patience - len(curve.points), 0)
    return max([0, *(patience - since for since in _values_since_minimum(curve).values())])


def until_clear_turn(curve: ErrorCurve) -> int:
    """Go on until the error has turned and risen clearly, or has stayed level for long."""
    needed = until_turn(curve)
    if needed or curve.points[-1].failures:
        return needed
    level = _near_minimum(curve, _CLEAR_RISE)[-1]
    for part, since in _values_since_minimum(curve).items():
        if level[part]:
            needed = max(needed, _LONGEST_PLATEAU - since)
    return min(needed, _PATIENCE)


def until_as_good_as_ridge(
    curve: ErrorCurve, empty: Floats, ridge: Floats, null_loss: float
) -> int:
    """Go on while ridge predicts clearly better, and the path has yet to fit the data as closely.

    `empty` has the empty model's sums of squares in the first few folds, and `ridge` has the result
    of `ridge_squares` over those folds.
    """
    last, least = curve.points[-1], min(each.squares[: len(empty)].sum() for each in curve.points)
    if last.failures or not ridge[0]:
        return 0
    reference = ridge.min() / ridge[0]
    behind = reference * empty.sum() < _CLEARLY_BETTER * least
    has_room = last.model.extras["objective"] > _FITTED_CLOSELY * reference * null_loss
    return _BRIEF_PATIENCE if behind and has_room else 0


def until_first_turn(curve: ErrorCurve, leader: ErrorCurve) -> int:
    """For a trial of τ, go to where the leader nears its least error, and on to the first turn.

    The leader has already crossed any plateau that comes before that λ.
    """
    reach = 1 + int(_near_minimum(leader, _CLEAR_RISE).argmax(axis=0).max())
    return max(reach - len(curve.points), until_turn(curve, _BRIEF_PATIENCE))


def within_memory(curve: ErrorCurve, problem: Problem) -> float:
    """A large working set goes on one λ at a time, and only while the error clearly falls.

    Past the least error it soon takes in most predictors, and with them a dense copy of X.
    """
    n, points = problem.yt.shape[1], curve.points
    if n * problem.x.variables <= _LARGE_X or not isinstance(problem.penalty, SparsePenalty):
        return np.inf
    if len(points) < 2:
        return _PATIENCE
    room = _LARGE_WORKING_SET / (n * max(points[-1].model.in_use()[0].size, 1))
    if room > 1:
        return max(int(np.log(room) / np.log(_GROWTH)), 1)
    first, before, now = (curve.scorer.part_errors(points[i].squares) for i in (0, -2, -1))
    return int((before - now > _CLEAR_FALL * np.abs(first - now)).any())


def _values_since_minimum(curve: ErrorCurve) -> dict[int, int]:
    """The number of values of λ past its least error, for each part whose error is not 0."""
    since = _near_minimum(curve, _NO_RISE)[::-1].argmax(axis=0)
    return {int(part): int(since[part]) for part in np.flatnonzero(curve.errors.min(axis=0))}


def _near_minimum(curve: ErrorCurve, share: float) -> Bools:
    """For each point and part, whether the error exceeds its minimum by at most that share."""
    least = curve.errors.min(axis=0)
    return curve.errors <= least + share * np.abs(least)
