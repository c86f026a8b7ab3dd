"""How a model does on samples that took no part in its fitting or tuning."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.data.moments import Moments
from mcreg.data.schema import LabelledData
from mcreg.data.transformations import restored
from mcreg.uncertainty.accuracy import accuracy
from mcreg.uncertainty.diagnostics import Distances


def with_calibration_measures(
    table: pd.DataFrame, y: Floats, predicted: Floats, weights: Floats
) -> pd.DataFrame:
    """Add what chemometricians report: the SD of the errors, the slope, and SD(y) over that SD."""
    errors, n = predicted - y, table["n"].where(table["n"] > 1)
    error_sd, y_sd, own_sd = (
        pd.Series(Moments.of(np.where(np.isnan(errors), np.nan, each), weights).sd).replace(
            0, np.nan
        )
        for each in (errors, y, predicted)
    )
    sep = error_sd.fillna(0) * np.sqrt(n / (n - 1))
    return table.assign(sep=sep, slope=table["r"] * y_sd / own_sd, rpd=y_sd / error_sd)


def by_response(validation: LabelledData, predicted: Floats) -> pd.DataFrame:
    """On the scale on which the model was fitted, as in cross-validation."""
    data, names = validation.data, validation.schema.responses
    table = accuracy(names, data.y, predicted[None], data.weights, data.groups)
    return with_calibration_measures(table, data.y, predicted, data.weights)


def by_sample(validation: LabelledData, values: Floats) -> pd.DataFrame:
    """Responses or their predictions, in the original units."""
    schema, ids = validation.schema, pd.Index(validation.samples, name="id")
    return pd.DataFrame(restored(values, schema.y_transform), ids, schema.responses)


def distance_table(found: Distances, ids: list[str]) -> pd.DataFrame:
    limits = {"leverage_limit": found.leverage_limit, "distance_limit": found.distance_limit}
    table = pd.DataFrame({"id": ids, "leverage": found.leverage, "distance": found.distance})
    return table.assign(**limits, ratio=found.ratio, flag=found.flagged)
