"""The data that an estimator is fitted to: aligned by sample, and in their original units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.data.measurements import MeasurementErrors
from mcreg.data.storage import StoredMatrix, stored

_T = TypeVar("_T")


@dataclass(frozen=True)
class Dataset:
    """Some samples. All subsets share one X, and `x_rows` lists the rows that are their own."""

    x: StoredMatrix
    x_rows: Ints
    y: Floats  # n × q; NaN is a missing response
    z: Floats  # n × c coded covariates
    weights: Floats
    penalty_factors: Floats  # one for each predictor
    error_variance: Floats | None  # of each predictor's measurement error, in its own units
    groups: Ints | None  # a label for each sample; the samples of a group stay in one fold
    errors: MeasurementErrors | None = None  # if X is to be calibrated before it is fitted
    original_size: int | None = None  # the number of real samples, if these are condensed ones
    _projections: dict[int, tuple[Any, Any]] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, x: Floats | StoredMatrix, y: Floats, z: Floats | None = None,
        weights: Floats | None = None, penalty_factors: Floats | None = None,
        error_variance: Floats | None = None, groups: Ints | None = None,
    ) -> Dataset:  # fmt: skip
        n, p = x.shape
        return cls(
            stored(x),
            np.arange(n),
            np.ascontiguousarray(y),
            np.empty((n, 0)) if z is None else z,
            np.ones(n) if weights is None else weights,
            np.ones(p) if penalty_factors is None else penalty_factors,
            error_variance,
            groups,
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of samples, predictors and responses."""
        return len(self.y), self.x.shape[1], self.y.shape[1]

    @property
    def group_count(self) -> int:
        """The number of independent units: the groups, or else the samples."""
        return len(self.y) if self.groups is None else np.unique(self.groups).size

    @property
    def group_numbers(self) -> Ints:
        """Each sample's group, numbered from 0. Without groups, each sample has its own."""
        if self.groups is None:
            return np.arange(len(self.y))
        return np.unique(self.groups, return_inverse=True)[1]

    def take(self, rows: Ints) -> Dataset:
        taken = {name: getattr(self, name)[rows] for name in ("x_rows", "y", "z", "weights")}
        return replace(self, **taken, groups=None if self.groups is None else self.groups[rows])

    def without(self, rows: Ints) -> Dataset:
        return self.take(np.delete(np.arange(len(self.y)), rows))

    def weighted(self) -> Dataset:
        """The samples whose weight is above 0."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def predictors(self, columns: Ints | None = None) -> Floats:
        """A dense copy of some columns of X, or of all of them."""
        return self.x.take(self.x_rows, np.arange(self.shape[1]) if columns is None else columns)

    def times(self, columns: Ints, matrix: Floats) -> Floats:
        """Some columns of X times a matrix."""
        product = np.empty((len(self.y), matrix.shape[1]))
        for part in chunks(len(product), columns.size // 8):
            x = self.x.take(self.x_rows[part], columns)
            np.matmul(x, matrix, out=product[part[0] : part[-1] + 1])
        return product

    def kept(self, key: Any, compute: Callable[[], _T]) -> _T:
        """What follows from the data and from an object that many fits share, computed once."""
        if id(key) not in self._projections:  # Holding the object keeps its id unique.
            self._projections[id(key)] = key, compute()
        return self._projections[id(key)][1]
