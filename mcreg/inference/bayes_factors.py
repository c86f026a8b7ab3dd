"""The evidence for a signal, from the z statistics of its effects.

An effect's prior is an equal mixture of normal distributions. Their variances are stated for the z
statistic, as in Zellner's g-prior, so that the evidence does not depend on any units.
"""

import numpy as np

from mcreg.arrays import Floats

_SINGLE = np.array([10, 30, 100, 400])
_SHARED = np.array([2, 6, 20, 60, 200])
_LEADING = 10  # eigenvectors
_STEP, _LARGEST = 0.1, 400  # The Bayes factor of one effect is tabulated for these values of z².


def log_mean_exp(values: Floats) -> Floats:
    """Along the last axis."""
    top = values.max(axis=-1, keepdims=True)
    return top[..., 0] + np.log(np.exp(values - top).mean(axis=-1))


_GRID = np.arange(0, _LARGEST + _STEP, _STEP)
_TABLE = log_mean_exp((_GRID[:, None] / (1 + 1 / _SINGLE) - np.log1p(_SINGLE)) / 2)


def of_one_effect(z_squared: Floats) -> Floats:
    """The log Bayes factors. Beyond the table, the prior widens with the effect."""
    large = np.maximum(z_squared, _LARGEST)
    beyond = (large - _LARGEST - np.log(large / _LARGEST)) / 2
    return _TABLE[(np.minimum(z_squared, _LARGEST) / _STEP + 0.5).astype(np.intp)] + beyond


class SharedPrior:
    """The prior of one predictor's effects on all responses.

    They are uncorrelated, or correlated as the errors are, or lie along the errors' leading
    eigenvectors. The last is usual if the predictor is measured with error, since that error
    reaches the responses through the same effects.
    """

    def __init__(self, eigenvalues: Floats, multiplicities: Floats) -> None:
        """The arguments describe the errors' correlation matrix."""
        leading = (eigenvalues / eigenvalues[0]) ** 2
        leading[min(_LEADING, leading.size - 1) :] = 0
        shapes = 1 / eigenvalues, eigenvalues**0, leading
        variances = np.vstack([np.outer(_SHARED, shape) for shape in shapes])
        self._weights = (variances / (1 + variances)).T / 2
        self._penalties = np.log1p(variances) @ multiplicities / 2

    def log_bayes_factors(self, z_squared: Floats) -> Floats:
        """Each row has the sum of the squared z statistics for each eigenvalue."""
        return log_mean_exp(z_squared @ self._weights - self._penalties)
