"""Several rows of X for one row of Y, which measure one sample's predictors again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mcreg.arrays import Floats, Ints, group_sums
from mcreg.data.schema import LabelledData
from mcreg.data.storage import StoredMatrix


def averaged(training: LabelledData) -> LabelledData | None:
    """The data with one row for each group, if no group's responses vary. Otherwise None."""
    kept, data = np.flatnonzero(training.data.weights), training.data.weighted()
    member = data.group_numbers
    _, first, sizes = np.unique(member, return_index=True, return_counts=True)
    if sizes.max() == 1 or not np.array_equal(data.y, data.y[first][member], equal_nan=True):
        return None
    weights = np.bincount(member, data.weights) / sizes
    means = replace(
        data.take(first), x=_GroupMeans(data.x, data.x_rows, member), x_rows=np.arange(first.size),
        z=_means(data.z, member), weights=weights / weights.mean(), groups=None,
    )  # fmt: skip
    return replace(training, data=means, samples=[training.samples[row] for row in kept[first]])


class _GroupMeans(StoredMatrix):
    def __init__(self, x: StoredMatrix, rows: Ints, member: Ints) -> None:
        self._x, self._rows, self._member = x, rows, member
        self.shape = int(member.max()) + 1, x.shape[1]

    def take(self, rows: Ints, columns: Ints) -> Floats:
        groups, place = np.unique(rows, return_inverse=True)
        needed = np.isin(self._member, groups)
        values = self._x.take(self._rows[needed], columns)
        return _means(values, np.searchsorted(groups, self._member[needed]))[place]


def _means(values: Floats, member: Ints) -> Floats:
    """Each group's mean over its observed values, which is NaN if it has none."""
    counts = group_sums(1.0 - np.isnan(values), member)
    return group_sums(np.nan_to_num(values), member) / np.where(counts, counts, np.nan)
