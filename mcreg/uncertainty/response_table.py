"""The accuracy of each response, as a table."""

import pandas as pd

from mcreg.arrays import Floats, Ints
from mcreg.uncertainty.accuracy import measures


def accuracy(
    responses: list[str], y: Floats, predictions: Floats, weights: Floats,
    groups: Ints | None = None,
) -> pd.DataFrame:  # fmt: skip
    return pd.DataFrame({"response": responses} | measures(y, predictions, weights, groups))
