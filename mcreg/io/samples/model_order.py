"""The predictors of new samples, as a fitted model knows them."""

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.schema import Schema
from mcreg.data.storage import StoredMatrix


class InModelOrder(StoredMatrix):
    """A view with a column for each of the model's predictors."""

    def __init__(
        self, values: StoredMatrix, available: Ints, swapped: Bools, schema: Schema
    ) -> None:
        """`available` says which predictor each column of `values` is. The others are missing.

        `swapped` marks the predictors for which `values` counts the model's other allele.
        """
        self.shape, self._values = (values.shape[0], len(schema.predictors)), values
        self._places, self._swapped = np.full(self.shape[1], -1), swapped
        self._places[available] = np.arange(available.size)

    def take(self, rows: Ints, columns: Ints) -> Floats:
        present = self._places[columns] >= 0
        known = columns[present]
        values = self._values.take(rows, self._places[known])
        if self._swapped[known].any():
            np.subtract(2, values, out=values, where=self._swapped[known])
        if present.all():
            return values
        whole = np.full((rows.size, columns.size), np.nan)
        whole[:, present] = values
        return whole
