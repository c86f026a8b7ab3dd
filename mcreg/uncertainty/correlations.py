"""Correlations between the responses: those that are seen, and those that the model implies."""

import numpy as np
import pandas as pd

from mcreg.arrays import Floats

_FEWEST_PAIRS = 8  # A correlation of fewer samples is NaN.


def pairwise(table: pd.DataFrame) -> Floats:
    return table.corr(min_periods=min(_FEWEST_PAIRS, len(table))).to_numpy()


def implied_by(c: Floats, tau: float) -> Floats:
    """The residuals' covariance is proportional to I + C'C/τ, where C is Φ^½ B."""
    covariance = np.eye(c.shape[1]) + c.T @ c / tau
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))
