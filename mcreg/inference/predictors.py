"""The predictors as inference sees them, read in blocks of columns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from mcreg.arrays import Floats, Ints, padded
from mcreg.data.standardised_design import StandardisedDesign
from mcreg.inference.whitening import Whitening

_KEPT_CELLS = 2**24  # A larger X is transformed again whenever it is read.
_BLOCK_CELLS, _BLOCK_COLUMNS = 2**19, 128  # A block fits the cache, unless that is too narrow.
_MOST_BLOCK_CELLS = 2**22


def squares(values: Floats) -> Floats:
    return np.einsum("ij,ij->j", values, values)


class Predictors:
    """The standardised columns of X, plus any `imputed` values, after a whitening of the rows."""

    def __init__(
        self, design: StandardisedDesign, n: int, imputed: sparse.csc_array | None = None,
        whiten: Whitening | None = None,
    ) -> None:  # fmt: skip
        self.shape = n, design.variables
        self._design, self._imputed, self.whiten = design, imputed, whiten or Whitening.none(n)

    def whitened(self, whiten: Whitening) -> Predictors:
        return Predictors(self._design, self.shape[0], self._imputed, whiten)

    def columns(self, which: Ints) -> Floats:
        return self._read(which) if self._whole is None else self._whole[:, which]

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Consecutive columns with their places. The caller must not change them."""
        n, p = self.shape
        width = max(_BLOCK_CELLS // n, min(_BLOCK_COLUMNS, _MOST_BLOCK_CELLS // n), 1)
        for start in range(0, p, width):
            span = slice(start, min(start + width, p))
            yield span, self._read(np.r_[span]) if self._whole is None else self._whole[:, span]

    def transposed_times(self, values: Floats) -> Floats:
        if self._whole is not None:
            return self._whole.T @ values
        values = self.whiten.transposed(values)
        # The design's rows end on a cache line.
        padding = (0, padded(len(values)) - len(values)), (0, 0)
        product = self._design.times(np.pad(values, padding))
        return product if self._imputed is None else product + self._imputed.T @ values

    def times(self, coefficients: Floats) -> Floats:
        """This reads only the columns that have a coefficient."""
        used, n = np.flatnonzero(coefficients.any(axis=1)), self.shape[0]
        product = np.zeros((n, coefficients.shape[1]))
        for part in np.array_split(used, n * used.size // _MOST_BLOCK_CELLS + 1):
            product += self.columns(part) @ coefficients[part]
        return product

    @cached_property
    def _whole(self) -> Floats | None:
        n, p = self.shape
        return np.asfortranarray(self._read(np.arange(p))) if n * p <= _KEPT_CELLS else None

    def _read(self, which: Ints) -> Floats:
        values = self._design.rows(which)[:, : self.shape[0]].T
        if self._imputed is not None:
            cells = self._imputed[:, which].tocoo()
            values[cells.row, cells.col] += cells.data
        return self.whiten(values)
