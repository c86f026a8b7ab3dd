"""A sparse matrix, in compressed sparse column (CSC) form."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import INDICES, MATRIX, OUT_MATRIX, VECTOR, kernel
from mcreg.data.compact import CompactMatrix


class SparseMatrix(CompactMatrix):
    def __init__(self, samples: int, starts: Ints, indices: Ints, values: Floats) -> None:
        """The arrays are those of SciPy's canonical form: sorted, and with no duplicates."""
        self.shape = samples, starts.size - 1
        self.arrays = (
            np.ascontiguousarray(starts, np.intp),
            np.ascontiguousarray(indices, np.int32),
            np.ascontiguousarray(values, float),
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def take(self, rows: Ints, columns: Ints) -> Floats:
        taken = np.empty((columns.size, rows.size))
        if taken.size:
            _expand(taken, *self.arrays, rows.astype(np.intp), columns.astype(np.intp))
        return taken.T

    @cached_property
    def missing_cells(self) -> int:
        return int(np.isnan(self.arrays[2]).sum())

    def extremes(self, rows: Ints) -> Floats:
        """Over all rows, only the stored values need to be read."""
        if not np.array_equal(rows, np.arange(len(self))):
            return super().extremes(rows)
        starts, _, values = self.arrays
        stored = np.diff(starts)
        found = np.tile(np.where(stored < len(self), 0, np.nan), (2, 1))
        for line, extreme in zip(found, (np.fmin, np.fmax), strict=True):
            own = extreme.reduceat(values, starts[:-1][stored > 0])
            line[stored > 0] = extreme(line[stored > 0], own)
        return found

    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats:
        a = np.ascontiguousarray(a, float)
        product = np.outer(-centre, a.sum(axis=0))
        _add_product(product, *self.arrays, a, centre)
        return np.multiply(product, scale[:, None], out=product)


_CSC = INDICES, types.Array(types.int32, 1, "C", readonly=True), VECTOR


@kernel(types.void(OUT_MATRIX, *_CSC, INDICES, INDICES))
def _expand(
    out: Floats, starts: Ints, indices: Ints, values: Floats, rows: Ints, columns: Ints
) -> None:
    """Write the transpose of `X[rows, columns]`. Only the range of those rows is visited."""
    low, high = rows.min(), rows.max() + 1
    dense = np.zeros(high - low)
    for line, j in enumerate(columns):
        own = indices[starts[j] : starts[j + 1]]
        first, stop = starts[j] + np.searchsorted(own, low), starts[j] + np.searchsorted(own, high)
        for entry in range(first, stop):
            dense[indices[entry] - low] = values[entry]
        for i in range(rows.size):
            out[line, i] = dense[np.uintp(rows[i] - low)]
        for entry in range(first, stop):
            dense[indices[entry] - low] = 0


@kernel(types.void(OUT_MATRIX, *_CSC, MATRIX, VECTOR))
def _add_product(
    out: Floats, starts: Ints, indices: Ints, values: Floats, a: Floats, imputed: Floats
) -> None:
    """Add X'a to `out`, with each column's `imputed` value in its gaps."""
    for j in range(len(out)):
        for entry in range(np.uintp(starts[j]), np.uintp(starts[j + 1])):
            i, value = np.uintp(indices[entry]), values[entry]
            value = imputed[j] if np.isnan(value) else value
            for k in range(a.shape[1]):
                out[j, k] += value * a[i, k]
