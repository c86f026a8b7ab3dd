"""Which points of the default grid to try next, given the errors so far.

These functions see only numbers, and fit nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.estimators.grid import TAU_REFINEMENT, refinements

NEGLIGIBLE = 0.01  # a gain of this share of the error is not worth further fits
_LEVEL = 0.0025  # the search for τ ends once its gains shrink to this share of the error
_CLEAR_GAIN = 0.03  # finer steps of τ add a fraction of its gain, so they are tried only above this
# A path goes so many values of λ past its least error. The smallest λ cost the most, so only the
# paths of the largest τ, and in the end the best path, wait long.
PATIENCE, BRIEF_PATIENCE = 5, 2


@dataclass(frozen=True)
class Guide:
    """Another path on the same grid of λ, which shows how far down a gain may lie."""

    squares: Floats  # held out, in the first few folds: fits × folds × parts
    stride: int = 1  # values of λ from one fit to the next


def further_lambdas(squares: Floats, guide: Guide, patience: int) -> int:
    """How many more values of λ a path takes before it is judged again. 0 means that it stops.

    `squares` has the path's held-out sums of squares as fits × folds × parts, and is infinite
    where a fit failed. The path goes on until its error has turned, and towards any smaller λ at
    which the guide does better than the path has done.
    """
    if not np.isfinite(squares).any():
        return max(patience - len(squares), 0)
    own = squares.sum(axis=1)
    since_least = len(own) - 1 - _first_within(own, 0)
    until_turn = (patience - since_least)[own.min(axis=0) != 0].max(initial=0)
    if not (guide.squares.size and np.isfinite(own[-1]).all()):
        return int(until_turn)

    ahead, least = (
        guide.squares.sum(axis=1),
        squares[:, : guide.squares.shape[1]].sum(axis=1).min(0),
    )
    promising = ahead.min(axis=0) < least - NEGLIGIBLE * np.abs(least)
    distances = guide.stride * _first_within(ahead, NEGLIGIBLE) + 1 - len(own)
    return int(max(until_turn, min(distances[promising].max(initial=0), PATIENCE)))


def _first_within(errors: Floats, share: float) -> Floats:
    """For each part, the first fit whose error exceeds the least by at most that share."""
    least = errors.min(axis=0)
    return np.argmax(errors <= least + share * np.abs(least), axis=0)


def next_tau(errors: dict[float, float], candidates: list[float]) -> float | None:
    """The next τ down, or None once the error has risen or its gains have levelled off.

    `errors` has the least error at each τ so far, from τ = ∞ down, and `candidates` are half a
    decade apart. Once a finite τ gains, the steps are halved, since a τ far below the best one is
    costly to fit.
    """
    last, gains = min(errors), -np.diff(list(errors.values()))
    lower = next((tau for tau in candidates if tau < last), None)
    if last == np.inf or lower is None:
        return lower
    levelled = gains.size > 1 and gains[-1] < min(gains[-2], _LEVEL * abs(errors[last]))
    if not gains[-1] > 0 or levelled:
        return None
    halved = last in candidates[1:] and _finite_tau_gains(errors)
    return last / TAU_REFINEMENT if halved else lower


def finer_taus(errors: dict[float, float], asked: bool, default_axis: bool) -> list[float]:
    """Quarter-decade steps around the best τ, if they were `asked` for or are likely to gain.

    On the default axis, they stay above the τ at which the search ended.
    """
    if not (asked or (default_axis and _finite_tau_gains(errors))):
        return []
    finer = refinements(list(errors), min(errors, key=errors.__getitem__))
    return [tau for tau in finer if tau >= min(errors) or not default_axis]


def _finite_tau_gains(errors: dict[float, float]) -> bool:
    least = min(errors.values())
    return errors[np.inf] > least + _CLEAR_GAIN * abs(least)
