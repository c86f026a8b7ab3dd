"""Prediction intervals, by conformal prediction with normalised residuals (Lei et al. 2018).

A response's *scale* is the size of its residuals as a function of its prediction. The half-width of
an interval is that scale times a quantile of the held-out residuals, each divided by its own scale.
The level holds on average however wrong the scale is, and along the predictions if it is right.

Samples count equally whatever their weights, since a new sample is like a row of the training data.
Each group counts once, so that an interval holds for a new subject (Lee, Barber and Willett 2023).
"""

from __future__ import annotations

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.uncertainty.calibration import Calibration

_SCORING_STEPS = 10


class Intervals:
    def __init__(self, calibration: Calibration, level: float) -> None:
        self._calibration, self._level = calibration, level
        known = np.where(calibration.mass > 0, calibration.predicted, np.nan)
        self._sorted = [np.sort(column[~np.isnan(column)]) for column in known.T]
        basis = self._basis(calibration.predicted)
        self._effects = _log_scale(basis, np.abs(calibration.residuals).T, calibration.mass.T)
        self._own_scale = self.scale(calibration.predicted)

    def scale(self, predicted: Floats) -> Floats:
        """The relative size of the residuals, at these predictions from X alone."""
        return np.exp(self._basis(predicted) @ self._effects)[:, :, 0].T

    def quantiles(self, residuals: Floats, responses: Bools) -> Floats:
        """The half-widths at a scale of 1, from some responses' held-out residuals.

        The quantile leaves room for one more sample, and is NaN where there are too few for that.
        """
        sizes = np.abs(residuals / self._own_scale[:, responses]).T
        order = np.argsort(sizes)  # NaN comes last.
        cumulative = np.take_along_axis(self._calibration.mass.T[responses], order, 1).cumsum(1)
        enough = cumulative >= (self._level - 1e-9) * (cumulative[:, -1:] + 1)
        lines = np.arange(len(sizes))
        return np.where(enough[:, -1], sizes[lines, order[lines, enough.argmax(axis=1)]], np.nan)

    def _basis(self, predicted: Floats) -> Floats:
        """A quadratic in the normal scores of the predictions: responses × samples × 3.

        Beyond the training predictions it stays constant, so that no scale is extrapolated.
        """
        from scipy.special import ndtri

        scores = np.zeros(predicted.T.shape)
        for own, column, known in zip(scores, predicted.T, self._sorted, strict=True):
            if known.size:
                ranks = sum(known.searchsorted(column, side) for side in ("left", "right")) / 2
                own[:] = ndtri(np.clip(ranks, 0.5, known.size - 0.5) / known.size)
        return np.stack([np.ones(scores.shape), scores, scores**2], axis=-1)


def _log_scale(basis: Floats, sizes: Floats, mass: Floats) -> Floats:
    """Each response's regression of the residuals' sizes on the basis, with a log link.

    This is a gamma quasi-likelihood, fitted by Fisher scoring. The slopes are shrunk, and are 0
    unless their Wald statistic exceeds the penalty of BIC.
    """
    sizes, mass = np.nan_to_num(sizes)[:, :, None], mass[:, :, None]
    units = mass.sum(axis=1, keepdims=True).clip(2)
    mean = (mass * sizes).sum(axis=1, keepdims=True) / units
    sizes = np.divide(sizes, mean, out=np.ones(sizes.shape), where=mean > 0)
    projection = np.linalg.pinv(basis.mT @ (mass * basis), hermitian=True) @ (mass * basis).mT
    effects = np.zeros((len(basis), basis.shape[2], 1))
    for _ in range(_SCORING_STEPS):
        excess = sizes / np.exp(basis @ effects) - 1
        step = projection @ excess
        effects += step / np.abs(basis @ step).max(axis=1, keepdims=True).clip(1)
    fitted = basis @ effects
    fitted -= (mass * fitted).sum(axis=1, keepdims=True) / units
    explained, left = ((mass * each**2).sum(axis=1, keepdims=True) for each in (fitted, excess))
    slopes = basis.shape[2] - 1
    penalty = slopes * np.log(units) * left / (units - basis.shape[2]).clip(1e-9)
    return effects * (1 - np.square(penalty / np.maximum(explained, penalty + 1e-12)))


def samples_needed(level: float) -> int:
    """The fewest samples, or groups, that give an interval at a level."""
    return int(np.ceil(level / (1 - level) - 1e-6))
