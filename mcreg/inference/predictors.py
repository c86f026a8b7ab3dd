"""The standardised predictors, read in blocks of columns."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.standardised_design import StandardisedDesign

CLOSE = 0.8  # the absolute correlation from which two predictors are close correlates
_KEPT_CELLS = 2**25  # A larger X is standardised again whenever it is read.
_WINDOW = 4_000
_PRODUCT_CELLS = 2**22  # the size of the largest temporary matrix
_BLOCK_CELLS, _BLOCK_COLUMNS = 2**18, 128  # A block fits the cache, unless that is too narrow.


class Predictors:
    """The columns of X that vary: adjusted for the covariates, weighted, and of unit length."""

    def __init__(self, data: Dataset, scaling: Scaling, root_weights: Floats) -> None:
        self.shape = root_weights.size, scaling.predictors.size
        self._design = StandardisedDesign(data, scaling, root_weights)

    def columns(self, which: Ints) -> Floats:
        return self._read(which) if self._whole is None else self._whole[:, which]

    def blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """Consecutive columns with their numbers. The caller must not change them."""
        n, p = self.shape
        width = max(_BLOCK_CELLS // n, min(_BLOCK_COLUMNS, _PRODUCT_CELLS // n), 1)
        for start in range(0, p, width):
            part, span = np.arange(start, min(start + width, p)), slice(start, start + width)
            yield part, self._read(part) if self._whole is None else self._whole[:, span]

    def transposed_times(self, values: Floats) -> Floats:
        return np.concatenate([block.T @ values for _, block in self.blocks()])

    def times(self, coefficients: Floats) -> Floats:
        product = np.zeros((self.shape[0], coefficients.shape[1]))
        for part, block in self.blocks():
            product += block @ coefficients[part]
        return product

    def correlations(self, which: Ints) -> Iterator[Floats]:
        """The correlations of each given predictor with all, with 0 for that with itself."""
        run = max(_PRODUCT_CELLS // max(self.shape), 1)
        for start in range(0, which.size, run):
            part = which[start : start + run]
            own = self.columns(part).T
            rows = np.hstack([own @ block for _, block in self.blocks()])
            rows[np.arange(part.size), part] = 0
            yield from rows

    def close_correlates(self) -> Ints:
        """Each predictor's closest correlate if that is close, and else the predictor itself.

        The search keeps to windows of consecutive columns, so that its cost grows only with p.
        """
        n, p = self.shape
        closest, width = np.arange(p), max(min(_WINDOW, _KEPT_CELLS // n), 2)
        for window in np.array_split(np.arange(p), -(-p // width)):
            columns = self.columns(window)
            for part in chunks(window.size, window.size // 8):
                sizes = np.abs(columns[:, part].T @ columns)
                sizes[np.arange(part.size), part] = CLOSE
                closest[window[part]] = window[sizes.argmax(axis=1)]
        return closest

    @cached_property
    def row_squares(self) -> Floats:
        """Each sample's mean square over the predictors, relative to the average sample's."""
        n, p = self.shape
        return np.sum([np.einsum("ij,ij->i", x, x) for _, x in self.blocks()], axis=0) * (n / p)

    @cached_property
    def _whole(self) -> Floats | None:
        n, p = self.shape
        return self._read(np.arange(p)) if n * p <= _KEPT_CELLS else None

    def _read(self, which: Ints) -> Floats:
        rows = self._design.rows(which)[:, : self.shape[0]]
        rows /= np.sqrt(np.einsum("ji,ji->j", rows, rows))[:, None]
        return rows.T
