"""A dense array that keeps its own type, such as float32 or int8, and its own memory layout."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numba import from_dtype, types
from numpy.typing import NDArray

from mcreg.arrays import Bools, Floats, Ints
from mcreg.compiled import VECTOR, Kernel
from mcreg.data.compact import CompactMatrix
from mcreg.data.moments import Moments
from mcreg.data.storage import SINGLE_CANCELLATION, gather

_TILE = 2**16  # values that are converted at once, and stay in the cache for their product
_RUN = 1024  # of those, so many are neighbours in memory


class TypedArray(CompactMatrix):
    def __init__(self, values: NDArray[Any], codes: Sequence[float] = ()) -> None:
        """The `codes` mark missing values. An array is copied only if it is not contiguous."""
        self.shape, self._codes = (len(values), values.shape[1]), np.array(codes, float)
        self.values = values if values.flags.forc and values.flags.aligned else values.copy("K")

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def take(self, rows: Ints, columns: Ints) -> Floats:
        taken = gather(self.values, rows, columns).astype(float)
        for code in self._codes:
            taken[taken == code] = np.nan
        return taken

    def transposed_times(self, a: Floats, centre: Floats, scale: Floats) -> Floats:
        (n, p), by_column = self.shape, self.values.flags.f_contiguous
        lines = self.values.T if by_column else self.values
        run = min(_RUN, lines.shape[1])
        height, width = (run, _TILE // run) if by_column else (_TILE // run, run)
        buffer, result = np.empty(_TILE, a.dtype), np.zeros((p, a.shape[1]), a.dtype)
        standardise = _standardiser(lines.dtype, a.dtype)
        for left, top in product(range(0, p, width), range(0, n, height)):
            rows, out = a[top : top + height], result[left : left + width]
            shape = (len(out), len(rows)) if by_column else (len(rows), len(out))
            tile = buffer[: len(rows) * len(out)].reshape(shape)
            corner = (left, top) if by_column else (top, left)
            standardise(tile, lines, *corner, by_column, centre, scale, self._codes)
            out += (tile if by_column else tile.T) @ rows
        return result

    def loses_digits(self, moments: Moments, residual_sd: Floats) -> Bools:
        """The values are centred before they are rounded, so only covariates cause cancellation."""
        return moments.sd > SINGLE_CANCELLATION * residual_sd


@cache
def _standardiser(stored: np.dtype[Any], precision: np.dtype[Any]) -> Kernel:
    tile = types.Array(from_dtype(precision), 2, "C")
    lines = types.Array(from_dtype(stored), 2, "C", readonly=True)
    place = types.uintp, types.uintp, types.boolean
    return Kernel(_standardise, types.void(tile, lines, *place, VECTOR, VECTOR, VECTOR))


def _standardise(
    tile: Floats, lines: NDArray[Any], first_line: int, start: int, by_column: bool,
    centre: Floats, scale: Floats, codes: Floats,
) -> None:  # fmt: skip
    """Centre and scale the block that starts at `lines[first_line, start]`, into `tile`.

    A value that is not finite becomes 0: it is missing, or lies in a row that has no weight.
    """
    length = np.uintp(tile.shape[1])
    for row in range(len(tile)):
        line = first_line + np.uintp(row)
        if by_column:
            mean, factor = centre[line], scale[line]
            for i in range(length):
                tile[row, i] = (lines[line, start + i] - mean) * factor
        else:
            for i in range(length):
                tile[row, i] = (lines[line, start + i] - centre[start + i]) * scale[start + i]
        for i in range(length):
            tile[row, i] = tile[row, i] if abs(tile[row, i]) < np.inf else 0
        for code in codes:
            for i in range(length):
                tile[row, i] = 0 if lines[line, start + i] == code else tile[row, i]
