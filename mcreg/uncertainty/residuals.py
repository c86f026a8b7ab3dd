"""The residuals' outliers, their correlations, and the correlations that the model implies."""

import numpy as np
import pandas as pd

from mcreg.arrays import Floats

_FEWEST_PAIRS = 8  # A correlation of fewer samples is NaN.
OUTLYING = 3.5  # robust standard deviations from the median
_MAD_TO_SD = 1.4826


def pairwise(table: pd.DataFrame) -> Floats:
    return table.corr(min_periods=min(_FEWEST_PAIRS, len(table))).to_numpy()


def implied_by(c: Floats, tau: float) -> Floats:
    """The residuals' covariance is proportional to I + C'C/τ, where C is Φ^½ B."""
    covariance = np.eye(c.shape[1]) + c.T @ c / tau
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def outlying_distances(residuals: pd.Series) -> Floats:
    """Each outlier's distance from the median, or else 0. Outliers do not inflate the MAD."""
    deviations = (residuals - residuals.median()).abs()
    limit = OUTLYING * _MAD_TO_SD * deviations.median() or np.inf
    return deviations.where(deviations > limit, 0).to_numpy()
