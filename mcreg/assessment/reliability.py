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
    of_means = Moments.of(data.predictors(), data.weights).sd ** 2 * n / (n - 1)
    # A mean of m measurements has only 1/m of the error variance.
    variance = of_means + error * np.average(
        1 - 1 / errors.counts[data.x_rows], weights=data.weights
    )
    reliability = np.maximum(1 - error / np.where(variance > 0, variance, np.nan), 0)
    columns = {"variance": variance, "error_variance": error, "reliability": reliability}
    return {"reliability": pd.DataFrame({"predictor": training.schema.predictors} | columns)}
