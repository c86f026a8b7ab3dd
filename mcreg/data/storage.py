"""How the predictors are held in memory, in their original units.

Only a `StoredMatrix` indexes X. A new kind of storage needs just `shape` and `take`, and may
override the other methods to be faster or leaner, as those in `compact` do.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.moments import Moments

# The error bound of a product in single precision fails for a predictor whose size is more than
# this many times its residual SD.
SINGLE_CANCELLATION = 4
_COPYING = Lock()  # the folds ask for the single-precision copy at the same time


def extremes(values: Floats) -> Floats:
    """The least and the greatest observed value of each column, as the two rows of a matrix."""
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def gather(values: NDArray[Any], rows: Ints, columns: Ints) -> NDArray[Any]:
    """A copy of some rows of some columns, read in the order in which they lie in memory."""
    by_column = values.flags.f_contiguous
    lines, outer, inner = (values.T, columns, rows) if by_column else (values, rows, columns)
    if 3 * inner.size > lines.shape[1]:  # whole lines are quicker to copy than single values
        taken = lines[outer].take(inner, axis=1)
    else:
        taken = lines[outer[:, None], inner]
    return taken.T if by_column else taken


class Multiplier(Protocol):
    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats: ...

    def loses_digits(self, moments: Moments, residual_sd: Floats) -> Bools: ...


class StoredMatrix(ABC):
    """Samples × predictors. A missing value reads as NaN."""

    shape: tuple[int, int]
    is_compact = False  # whether reading all of it in double precision would take more memory

    @abstractmethod
    def take(self, rows: Ints, columns: Ints) -> Floats:
        """A dense copy, in double precision, of the given rows of the given columns."""

    def locate(self, rows: Ints, columns: Ints) -> tuple[Floats, Ints, Ints]:
        """A dense array that holds those values, and the rows and columns where it holds them."""
        return self.take(rows, columns), np.arange(rows.size), np.arange(columns.size)

    @property
    def nbytes(self) -> int:
        return 8 * self.shape[0] * self.shape[1]

    def affords(self, values: int) -> bool:
        """Whether a shortcut may hold so many values in double precision beside this matrix."""
        return True

    @cached_property
    def missing_cells(self) -> int:
        n, p = self.shape
        return sum(int(np.isnan(self.take(np.arange(n), part)).sum()) for part in chunks(p, n))

    def extremes(self, rows: Ints) -> Floats:
        """Each column's least and greatest value in the given rows."""
        return np.hstack(
            [extremes(self.take(rows, part)) for part in chunks(self.shape[1], rows.size)]
        )

    def for_products(self) -> Multiplier:
        """What gives X'a quickly. By default it is a copy, made when a fit first asks for it."""
        with _COPYING:
            return self._single_precision

    @cached_property
    def _single_precision(self) -> SinglePrecisionCopy:
        return SinglePrecisionCopy.of(self)


class DenseMatrix(StoredMatrix):
    def __init__(self, values: Floats, as_it_is: bool = False) -> None:
        self.shape = n, p = values.shape
        # A fit reads whole columns of a wide X. A tall X is left as it is, to save a copy.
        self.values = np.asfortranarray(values) if 4 * p > n and not as_it_is else values

    def take(self, rows: Ints, columns: Ints) -> Floats:
        """The copy's layout depends on the shape alone, since a layout changes the rounding."""
        taken = gather(self.values, rows, columns)
        return taken if 4 * self.shape[1] > self.shape[0] else np.ascontiguousarray(taken)

    def locate(self, rows: Ints, columns: Ints) -> tuple[Floats, Ints, Ints]:
        return self.values, rows, columns

    def extremes(self, rows: Ints) -> Floats:
        return extremes(self.values) if rows.size == self.shape[0] else super().extremes(rows)

    @cached_property
    def missing_cells(self) -> int:
        return int(np.isnan(self.values).sum()) if np.isnan(self.values.sum()) else 0


def stored(values: Floats | StoredMatrix, as_it_is: bool = False) -> StoredMatrix:
    """An array that is only to be read once is kept `as_it_is`, which saves a copy."""
    return values if isinstance(values, StoredMatrix) else DenseMatrix(values, as_it_is)


@dataclass(frozen=True)
class SinglePrecisionCopy:
    """X' with each predictor centred and scaled, so that single precision loses few digits."""

    values: Floats
    centre: Floats
    scale: Floats
    has_gaps: Bools  # for each predictor; the copy holds zeros for those that do

    @classmethod
    def of(cls, x: StoredMatrix) -> SinglePrecisionCopy:
        n, p = x.shape
        values, centre, scale = np.empty((p, n), np.float32), np.empty(p), np.empty(p)
        for part in chunks(p, n):
            xt = x.take(np.arange(n), part).T
            centre[part] = xt.mean(axis=1)
            xt = np.nan_to_num(xt - centre[part, None], copy=False)
            scale[part] = np.maximum(xt.max(axis=1), 1e-300)
            values[part[0] : part[-1] + 1] = xt / scale[part, None]
        return cls(values, centre, scale, np.isnan(centre))

    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats:
        """As in `CompactMatrix`. The columns of `a` must sum to 0, so the centre drops out."""
        factors = (self.scale * scale).astype(np.float32)[:, None]
        return np.multiply((a.T @ self.values.T).T, factors, order="C")

    def loses_digits(self, moments: Moments, residual_sd: Floats) -> Bools:
        size = np.hypot(moments.mean - self.centre, moments.sd)
        return self.has_gaps | (size > SINGLE_CANCELLATION * residual_sd)
