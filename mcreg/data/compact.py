"""Matrices that are held in less memory than double precision would take, and views of them.

No step copies the whole of such a matrix. It is read in chunks, and multiplied where it lies.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.moments import Moments
from mcreg.data.storage import StoredMatrix

_SMALL_COPY = 2**25  # bytes
# A product in double precision keeps twelve digits of a predictor up to this many times as large
# as its residual SD.
_DOUBLE_CANCELLATION = 1e4


class CompactMatrix(StoredMatrix):
    is_compact = True

    def for_products(self) -> CompactMatrix:
        return self

    @abstractmethod
    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats:
        """((X − centre) × scale)'a, with at least the precision of `a`.

        A missing value counts as its column's centre.
        """

    def loses_digits(self, moments: Moments, residual_sd: Floats) -> Bools:
        """The predictors for which `transposed_times` is too inaccurate, owing to cancellation."""
        return np.hypot(moments.mean, moments.sd) > _DOUBLE_CANCELLATION * residual_sd

    def affords(self, values: int) -> bool:
        return 8 * values <= max(self.nbytes, _SMALL_COPY)

    def submatrix(self, rows: Ints, columns: Ints) -> CompactMatrix:
        """A view of some rows, which may repeat, and of some distinct columns."""
        n, p = self.shape
        whole = np.array_equal(rows, np.arange(n)) and np.array_equal(columns, np.arange(p))
        return self if whole else _Submatrix(self, rows, columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        """A dense copy of some rows and columns. Two lists select a block, as `np.ix_` does."""
        keys = key if isinstance(key, tuple) else (key, slice(None))
        rows, columns = map(_selected, self.shape, keys)
        block = self.take(rows.ravel(), columns.ravel())
        return block[slice(None) if rows.ndim else 0, slice(None) if columns.ndim else 0]


Matrix = Floats | CompactMatrix


def _selected(size: int, key: Any) -> Ints:
    return np.array(range(size)[key]) if isinstance(key, int) else np.arange(size)[key]


class _Submatrix(CompactMatrix):
    def __init__(self, whole: CompactMatrix, rows: Ints, columns: Ints) -> None:
        self._whole, self._rows, self._columns = whole, rows, columns
        self.shape = rows.size, columns.size

    @property
    def nbytes(self) -> int:
        return self._whole.nbytes

    def take(self, rows: Ints, columns: Ints) -> Floats:
        return self._whole.take(self._rows[rows], self._columns[columns])

    def submatrix(self, rows: Ints, columns: Ints) -> CompactMatrix:
        return self._whole.submatrix(self._rows[rows], self._columns[columns])

    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats:
        on_all_rows = np.zeros((len(self._whole), a.shape[1]), a.dtype)
        np.add.at(on_all_rows, self._rows, a)
        product = self._whole.transposed_times(on_all_rows, *map(self._widened, (centre, scale)))
        return product.take(self._columns, axis=0)

    def loses_digits(self, moments: Moments, residual_sd: Floats) -> Bools:
        widened = Moments(*map(self._widened, vars(moments).values()))
        return self._whole.loses_digits(widened, self._widened(residual_sd))[self._columns]

    def _widened(self, by_column: Floats) -> Floats:
        widened = np.zeros(self._whole.shape[1])
        widened[self._columns] = by_column
        return widened


class SideBySide(CompactMatrix):
    """The columns of two matrices, such as the ids of a table and its variables."""

    def __init__(self, left: CompactMatrix, right: CompactMatrix) -> None:
        self._left, self._right, self._split = left, right, left.shape[1]
        self.shape = len(left), self._split + right.shape[1]

    @property
    def nbytes(self) -> int:
        return self._left.nbytes + self._right.nbytes

    def take(self, rows: Ints, columns: Ints) -> Floats:
        taken, left = np.empty((rows.size, columns.size)), columns < self._split
        taken[:, left] = self._left.take(rows, columns[left])
        taken[:, ~left] = self._right.take(rows, columns[~left] - self._split)
        return taken

    def submatrix(self, rows: Ints, columns: Ints) -> CompactMatrix:
        if (columns >= self._split).all():
            return self._right.submatrix(rows, columns - self._split)
        return super().submatrix(rows, columns)

    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats:
        sides = (self._left, slice(self._split)), (self._right, slice(self._split, None))
        return np.vstack([x.transposed_times(a, centre[own], scale[own]) for x, own in sides])
