"""How much further a path on the default grid of λ must go to show where its error is least.

Each function returns the fewest further values of λ that could settle its question, so 0 means
stop.
"""

import numpy as np

from mcreg.estimators.problem import Problem
from mcreg.penalties.base import SparsePenalty
from mcreg.selection.curves import ErrorCurve

_PATIENCE = 5  # the error has turned after this many values of λ in a row above its minimum
_BRIEF_PATIENCE = 2  # the smallest λ cost the most, so a trial of τ takes only this many
_NO_RISE = 1e-7  # a relative rise this small is the solver's inaccuracy
_CLEAR_CHANGE = 0.01  # as a share of the error, or of the objective from one λ to the next
_FEW_PREDICTORS = 10  # in a waiting model; each useless one raises the error by about 1 / n
_LONGEST_LEVEL, _LONGEST_WAIT = 20, 60  # values of λ; twenty are a decade of the default grid

_LARGE = 2**22  # values of X in a large working set, which take 32 MB
_GROWTH = 3  # the most that a working set usually grows by, from one λ to the next
_LARGE_X = 32 * _LARGE  # A smaller X, of under 1 GB, may as well be copied whole.
_CLEAR_FALL = 0.005  # as a share of what the path has gained so far


def until_turn(curve: ErrorCurve, patience: int = _PATIENCE) -> int:
    """Go on until each part's error has been above its minimum for `patience` values in a row."""
    if not curve.best:
        return max(patience - len(curve.points), 0)
    return max([0, *(patience - since for since in _values_since_minimum(curve).values())])


def until_clear_turn(curve: ErrorCurve, problem: Problem) -> int:
    """Go on until the error has turned and risen clearly, or has stayed level for long.

    On collinear data the error can drift up while the model waits for its next predictor, and then
    fall by far. A rise therefore counts only if it exceeds what a waiting model explains.
    """
    needed = until_turn(curve)
    if needed or curve.points[-1].failures or len(curve.points) < 2:
        return needed
    least, waiting = curve.errors.min(axis=0), _may_be_waiting(curve, problem)
    for part, since in _values_since_minimum(curve).items():
        rise = (curve.errors[-1, part] - least[part]) / abs(least[part])
        if waiting and rise <= _FEW_PREDICTORS / problem.samples:
            needed = max(needed, _LONGEST_WAIT - since)
        elif rise <= _CLEAR_CHANGE:
            needed = max(needed, _LONGEST_LEVEL - since)
    return min(needed, _PATIENCE)


def _may_be_waiting(curve: ErrorCurve, problem: Problem) -> bool:
    """Whether the objective has almost stopped falling, although the model has room to grow."""
    before, now = (point.model for point in curve.points[-2:])
    fall = before.extras["objective"] - now.extras["objective"]
    if fall > _CLEAR_CHANGE * abs(now.extras["objective"]):
        return False
    if problem.penalty.selects:
        return now.b.size()[0] <= problem.scaling.predictors.size * problem.responses / 2
    return (now.b.rank or 0) <= problem.largest_rank / 2


def until_first_turn(curve: ErrorCurve, leader: ErrorCurve) -> int:
    """For a trial of τ, go as far as the leader's best λ, and stop at the first turn from there.

    The leader has already crossed any plateau that comes before that λ.
    """
    assert leader.best
    reach = 1 + max(map(leader.points.index, leader.best.points))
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
    room = _LARGE / (n * max(points[-1].model.in_use()[0].size, 1))
    if room > 1:
        return max(int(np.log(room) / np.log(_GROWTH)), 1)
    first, before, now = (curve.scorer.part_errors(points[i].squares) for i in (0, -2, -1))
    return int((before - now > _CLEAR_FALL * np.abs(first - now)).any())


def _values_since_minimum(curve: ErrorCurve) -> dict[int, int]:
    """The number of values of λ past its least error, for each part whose error is not 0."""
    least = curve.errors.min(axis=0)
    since = np.argmax(curve.errors[::-1] <= least + _NO_RISE * np.abs(least), axis=0)
    return {int(part): int(since[part]) for part in np.flatnonzero(least)}
