"""Predictors that nearly repeat each other, as markers in strong linkage disequilibrium do."""

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.inference.predictors import Predictors, squares

# Correlates are sought in windows of consecutive columns, as wide as so many operations allow.
_OPERATIONS, _NARROWEST, _MOST_CELLS = 2**36, 256, 2**24
_SQUARINGS = 5  # A correlate counts as r³² of a copy, which is 0.7 at r = 0.99 and 0.03 at r = 0.9.


def windows(n: int, p: int) -> list[Ints]:
    width = max(min(_OPERATIONS // (n * p), _MOST_CELLS // n), _NARROWEST)
    return np.array_split(np.arange(p), -(-p // width))


def uniqueness(x: Predictors) -> Floats:
    """One over each predictor's number of near copies, so that all of them together count once."""
    copies = np.empty(x.shape[1])
    for window in windows(*x.shape):
        columns = x.columns(window)
        columns = (columns / np.sqrt(squares(columns))).astype(np.float32)
        for part in chunks(window.size, window.size // 8):
            # Small correlations are raised to where their powers cannot underflow, which is slow.
            powers = np.maximum(np.abs(columns[:, part].T @ columns), 0.25)
            for _ in range(_SQUARINGS):
                powers *= powers
            copies[window[part]] = powers.sum(axis=1)
    return 1 / np.maximum(copies.round(3), 1)
