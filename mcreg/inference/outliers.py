"""Winsorising the residuals, so that a few wild values cannot make a discovery.

The limit grows with the number of samples, as in adaptive Huber regression (Sun, Zhou and Fan
2020). So with many samples nothing is changed, and the fit is that of least squares.
"""

import numpy as np

from mcreg.arrays import Floats
from mcreg.inference.covariance import LEAST_SD
from mcreg.inference.predictors import squares
from mcreg.linear_algebra import thin_svd

_LEAST_LIMIT = 4.0  # standard deviations
_SAMPLES_PER_SQUARE = 30  # The squared limit is the number of samples over this, if that is larger.
_ROUNDS = 3
_RIDGE = 0.05  # This keeps the responses' correlation matrix invertible.


def winsorised(residuals: Floats) -> Floats:
    """Limit each response, and then each one's departure from what the others imply."""
    limit = max(_LEAST_LIMIT, np.sqrt(len(residuals) / _SAMPLES_PER_SQUARE))
    residuals = _clipped(residuals, limit)
    sd = np.maximum(np.sqrt(squares(residuals) / len(residuals)), LEAST_SD)
    _, singular, vt = thin_svd(z := residuals / sd)
    root = np.sqrt(_RIDGE + (1 - _RIDGE) * singular**2 / len(z))
    decorrelated = _clipped(z @ vt.T / root @ vt, limit)
    stretch = decorrelated @ vt.T * (root - np.sqrt(_RIDGE)) @ vt
    return (np.sqrt(_RIDGE) * decorrelated + stretch) * sd


def _clipped(values: Floats, limit: float) -> Floats:
    for _ in range(_ROUNDS):
        bound = limit * np.sqrt(squares(values) / np.maximum(np.count_nonzero(values, axis=0), 1))
        values = np.clip(values, -bound, bound)
    return values
