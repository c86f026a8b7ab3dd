"""The compiled proximal steps of penalties that see only the length of each unit.

The slope of such a penalty is `level` up to a length of knee × level, and then falls in a straight
line to 0 at end × level. `parameters` starts with the knee and the end.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats
from mcreg.compiled import MATRIX, OUT_MATRIX, helper, kernel
from mcreg.penalties.base import PROX

HEAD = 5  # under constraints, `parameters` goes on: rank, most rows, free rows; and then V'
_ROUNDING = 1e-12  # a direction shorter than this share of the longest row is not there


@helper
def _value(length: float, level: float, knee: float, end: float) -> float:
    if level == 0 or length <= knee * level:
        return level * length
    length = min(length, end * level)
    return level * length - (length - knee * level) ** 2 / (2 * (end - knee))


@helper
def _shrink(length: float, step: float, level: float, knee: float, end: float) -> float:
    """The length that minimises the penalty + (· − length)² / (2 step)."""
    short = max(length - step * level, 0.0)
    if level == 0 or step == 0 or knee == np.inf:
        return short
    bend = step / (end - knee)
    if bend < 1:
        if short <= knee * level:
            return short
        return min(knee * level + (short - knee * level) / (1 - bend), length)
    # The step is so long that there are two local minima.
    short, long = min(short, knee * level), max(length, end * level)
    saving = _value(long, level, knee, end) - _value(short, level, knee, end)
    return short if 2 * step * saving >= (length - short) ** 2 - (length - long) ** 2 else long


@helper
def _dot(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for k in range(left.shape[1]):
        total += left[i, k] * right[j, k]
    return total


@kernel(PROX)
def prox(b: Floats, step: Floats, level: Floats, parameters: Floats) -> float:
    knee, end, total = parameters[0], parameters[1], 0.0
    for j in range(len(b)):
        length = np.sqrt(_dot(b, j, b, j))
        if length > 0:
            kept = _shrink(length, step[j], level[j], knee, end)
            for k in range(b.shape[1]):
                b[j, k] *= kept / length
            total += _value(kept, level[j], knee, end)
    return total


@helper
def _orthonormalise(vt: Floats, t: int, least: float) -> bool:
    """Make row t a unit vector beside the earlier rows, or zero if less than `least` is left."""
    for _ in range(2):
        for earlier in range(t):
            overlap = _dot(vt, t, vt, earlier)
            for k in range(vt.shape[1]):
                vt[t, k] -= overlap * vt[earlier, k]
    length = np.sqrt(_dot(vt, t, vt, t))
    for k in range(vt.shape[1]):
        vt[t, k] = vt[t, k] / length if length > least else 0.0
    return length > least


@helper
def _span(vt: Floats, start: int, b: Floats, weights: Floats) -> int:
    """Fill `vt` from `start` on with the weightiest directions of b's rows that it still lacks."""
    rest, least = np.empty(b.shape), 0.0
    for j in range(len(b)):
        root = np.sqrt(weights[j])
        for k in range(b.shape[1]):
            rest[j, k] = root * b[j, k]
        least = max(least, _ROUNDING * np.sqrt(_dot(rest, j, rest, j)))
    for t in range(len(vt)):
        if t >= start:
            longest, most = 0, 0.0
            for j in range(len(b)):
                squares = _dot(rest, j, rest, j)
                if squares > most:
                    longest, most = j, squares
            for k in range(b.shape[1]):
                vt[t, k] = rest[longest, k] if most else 0.0
            if not _orthonormalise(vt, t, least):
                for u in range(t, len(vt)):
                    for k in range(b.shape[1]):
                        vt[u, k] = 0.0
                return t
        for j in range(len(b)):
            overlap = _dot(rest, j, vt, t)
            for k in range(b.shape[1]):
                rest[j, k] -= overlap * vt[t, k]
    return len(vt)


@kernel(types.intp(MATRIX, OUT_MATRIX))
def row_space(b: Floats, vt: Floats) -> int:
    """Fill the first rows of `vt` with an orthonormal basis of b's rows, and count them."""
    return _span(vt, np.intp(0), b, np.ones(len(b)))


@helper
def _shares(out: Floats, b: Floats, step: Floats, level: Floats, parameters: Floats) -> float:
    """Fill `out` with the share of each row that is kept, and return the penalty of those."""
    knee, end, room = parameters[0], parameters[1], int(parameters[3])
    values, gains = np.empty(len(b)), np.empty(len(b))
    for j in range(len(b)):
        length = np.sqrt(_dot(b, j, b, j))
        kept = _shrink(length, step[j], level[j], knee, end)
        out[j], values[j] = kept / length if kept else 0.0, _value(kept, level[j], knee, end)
        gains[j] = kept * (2 * length - kept) / (2 * step[j]) - values[j] if level[j] else np.inf
        room -= kept > 0
    for _ in range(-room):  # too many rows: drop those that gain least
        last = -1
        for j in range(len(b)):
            if out[j] and (last < 0 or gains[j] < gains[last]):
                last = j
        out[last] = values[last] = 0.0
    total = 0.0
    for j in range(len(b)):
        total += values[j]
    return total


@kernel(PROX)
def constrained_prox(whole: Floats, steps: Floats, levels: Floats, parameters: Floats) -> float:
    """The step with a limited rank and number of rows: B = AV', with A shrunk row by row.

    V is found by subspace iteration, with each row weighted by the share of it that is kept. It
    stays in `parameters` for the next call to start from.
    """
    rank, free, q = int(parameters[2]), int(parameters[4]), whole.shape[1]
    b, step, level = whole[free:], steps[free:], levels[free:]
    s, total = len(b), 0.0
    if s == 0 or step[0] == 0:
        for j in range(s):
            total += _value(np.sqrt(_dot(b, j, b, j)), level[j], parameters[0], parameters[1])
        return total
    shares, weights, kept = np.empty(s), np.empty(s), 0
    total = _shares(shares, b, step, level, parameters)
    for j in range(s):
        weights[j], kept = shares[j] / step[j], kept + (shares[j] > 0)
    if min(kept, q) <= rank:
        for j in range(s):
            for k in range(q):
                b[j, k] *= shares[j]
        return total

    vt, new = parameters[HEAD:].reshape((rank, q)), np.empty((rank, q))
    a, first, change = np.empty((s, rank)), 0.0, 1.0
    for sweep in range(100):
        for j in range(s):
            for t in range(rank):
                a[j, t] = _dot(b, j, vt, t)
        total = _shares(shares, a, step, level, parameters)
        if change <= 1e-4 * first + 1e-29 or sweep == 99:  # these are squares
            break
        new.fill(0.0)
        for j in range(s):
            for t in range(rank if shares[j] else 0):
                weight = shares[j] / step[j] * a[j, t]
                for k in range(q):
                    new[t, k] += weight * b[j, k]
        least, change = _ROUNDING * np.sqrt(_dot(new, 0, new, 0)), 0.0
        for t in range(rank):
            if not _orthonormalise(new, t, least):
                _span(new, t, b, weights)
                break
        for t in range(rank):  # the part of the new V that lies outside the old
            rest = new[t].copy()
            for u in range(rank):
                overlap = _dot(new, t, vt, u)
                for k in range(q):
                    rest[k] -= overlap * vt[u, k]
            for k in range(q):
                change += rest[k] * rest[k]
        for t in range(rank):
            for k in range(q):
                vt[t, k] = new[t, k]
        first = change if sweep == 0 or first > 0.5 else first
    b.fill(0.0)
    for j in range(s):
        for t in range(rank if shares[j] else 0):
            weight = shares[j] * a[j, t]
            for k in range(q):
                b[j, k] += weight * vt[t, k]
    return total
