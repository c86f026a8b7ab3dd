"""A design matrix that standardises the stored X as it reads it, so that all folds share one X."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints, aligned, chunk_length, chunks, padded
from mcreg.compiled import INDICES, MATRIX, OUT_MATRIX, VECTOR, kernel
from mcreg.data.dataset import Dataset
from mcreg.data.design import DesignMatrix
from mcreg.data.scaling import Scaling

# A dot product in single precision is off by at most this share of its vectors' norms.
_SINGLE_PRECISION = 2e-7
_TILE = 256  # samples whose rows stay in the cache together, when X is stored by row


class StandardisedDesign(DesignMatrix):
    def __init__(self, data: Dataset, scaling: Scaling, root_weights: Floats) -> None:
        """Each sample is multiplied by its entry of `root_weights`."""
        self._data, self._scaling, self._root_weights = data, scaling, root_weights
        self._terms = np.asfortranarray(scaling.terms(data.z))
        self._inverse_scale = scaling.x_varies / scaling.x_unit
        self.variables = scaling.predictors.size

    def rows(self, which: Ints) -> Floats:
        scaling, data, n = self._scaling, self._data, self._root_weights.size
        out, predictors = aligned(which.size, padded(n)), scaling.predictors[which]
        out[:, n:] = 0
        # A compact X is expanded to be read, which in one piece would double the memory.
        step = chunk_length(n) if data.x.is_compact else max(predictors.size, 1)
        for start in range(0, predictors.size, step):
            part = predictors[start : start + step]
            _standardise(
                out[start:], *data.x.locate(data.x_rows, part), part, scaling.x.mean,
                self._terms.T, scaling.x_effects, self._inverse_scale, self._root_weights,
            )  # fmt: skip
        return out

    @cached_property
    def squares(self) -> Floats:
        """This holds for the training samples, whose sums of squares `Scaling` already has."""
        scaling = self._scaling
        return np.square(scaling.x_residual_sd * self._inverse_scale)[scaling.predictors]

    def times(self, a: Floats, slack: float = 0.0) -> Floats:
        """Single precision is twice as fast, and is used where its error is within the slack."""
        norm = np.sqrt(np.einsum("ik,ik->k", a, a).max())
        if 0 < _SINGLE_PRECISION * norm * np.sqrt(self.squares.max()) <= slack < 1e30 * norm:
            return self._times_as_stored(a, norm, np.float32)
        if self._data.x.is_compact and 0 < norm < np.inf:
            return self._times_as_stored(a, norm, np.float64)
        product = np.empty((self.variables, a.shape[1]))
        for part in chunks(self.variables, self._root_weights.size):
            np.matmul(self.rows(part), a, out=product[part[0] : part[-1] + 1])
        return product

    def _times_as_stored(self, a: Floats, norm: float, precision: type) -> Floats:
        """This holds for the training samples, on which the terms are orthonormal."""
        scaling, data, root = self._scaling, self._data, self._root_weights[:, None]
        # Projecting the intercept and covariates out of `a` is the same as doing so in X.
        terms, normalised = root * self._terms, a[: root.size] / norm
        on_all_rows: Floats = np.zeros((data.x.shape[0], a.shape[1]), precision)
        on_all_rows[data.x_rows] = root * (normalised - terms @ (terms.T @ normalised))
        scale = self._inverse_scale * norm
        product = data.x.for_products().transposed_times(on_all_rows, scaling.x.mean, scale)
        if self.variables != len(product):
            product = product[scaling.predictors]
        for part in self._need_standardising:
            product[part] = self.rows(part) @ a
        return product

    @cached_property
    def _need_standardising(self) -> list[Ints]:
        """The variables that the product with the stored X does not serve, in chunks."""
        scaling = self._scaling
        inexact = self._data.x.for_products().loses_digits(scaling.x, scaling.x_residual_sd)
        which = np.flatnonzero(inexact[scaling.predictors])
        return [which[part] for part in chunks(which.size, self._root_weights.size)]


_ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True)


@kernel(types.void(OUT_MATRIX, _ANY_MATRIX, *[INDICES] * 3, VECTOR, MATRIX, MATRIX, VECTOR, VECTOR))
def _standardise(
    out: Floats, x: Floats, rows: Ints, columns: Ints, predictors: Ints, mean: Floats,
    terms: Floats, effects: Floats, inverse_scale: Floats, root_weights: Floats,
) -> None:  # fmt: skip
    """Centre, impute, adjust for covariates, scale and weight `x[rows, columns]`, into `out`.

    `predictors` says which predictor each of those columns is.
    """
    n, tile = rows.size, _TILE if x.strides[0] > x.strides[1] else rows.size
    for start in range(0, n, max(tile, 1)):
        first, stop = np.uintp(start), np.uintp(min(start + tile, n))
        for line in range(columns.size):
            column, j = np.uintp(columns[line]), np.uintp(predictors[line])
            centre, factor = mean[j], inverse_scale[j]
            for i in range(first, stop):
                value = x[np.uintp(rows[i]), column] - centre
                out[line, i] = value if value == value else 0.0
            for t in range(len(effects) if len(effects) > 1 else 0):
                for i in range(first, stop):
                    out[line, i] -= terms[t, i] * effects[t, j]
            for i in range(first, stop):
                out[line, i] *= factor * root_weights[i]
