"""How reliable one measurement of each predictor is."""

import numpy as np
import pandas as pd

from mcreg.data.moments import Moments
from mcreg.data.schema import LabelledData


def reliability_table(training: LabelledData) -> dict[str, pd.DataFrame]:
    """The table under its name, if the errors are known. It is not adjusted for the covariates."""
    if not (errors := training.errors):
        return {}
    data = training.data.weighted()
    n, error = len(data.y), errors.variances_among(data.x_rows, data.weights)
    x = data.predictors()
    of_means = Moments.of(x, data.weights).sd ** 2 * n / (n - 1)
    # A mean of m measurements has only 1/m of the error variance.
    lost = np.where(np.isnan(x), np.nan, 1 - 1 / errors.counts[data.x_rows, None])
    uneven, samples = errors.uneven_among(data.x_rows)
    np.subtract.at(lost, samples, np.square(uneven))
    variance = of_means + error * Moments.of(lost, data.weights).mean
    error = np.where(errors.unknown, np.nan, error)
    reliability = np.maximum(1 - error / np.where(variance > 0, variance, np.nan), 0)
    columns = {"variance": variance, "error_variance": error, "reliability": reliability}
    return {"reliability": pd.DataFrame({"predictor": training.schema.predictors} | columns)}
