"""Finding the rows, or the columns, of a matrix that are equal. Gaps count as equal."""

from collections.abc import Callable

import numpy as np

from mcreg.arrays import Floats, Ints

_MOST_CELLS = 2**19  # hashed at once


def first_equal(values: Callable[[Ints, Ints], Floats], n: int, size: int) -> Ints:
    """For each row, the first row that equals it. `values` gives some rows of some columns.

    The rows are hashed over more and more columns, and each drops out as soon as it is unique.
    """
    rows, hashes, first = np.arange(n), np.zeros(n, np.uint64), np.arange(n)
    start, width = 0, 2
    while rows.size and start < size:
        part = np.arange(start, min(start + width, size))
        hashes += _hashed(values(rows, part), part).sum(axis=1)
        _, leader, label, times = np.unique(hashes, True, True, True)
        first[rows], repeated = rows[leader][label], times[label] > 1
        rows, hashes = rows[repeated], hashes[repeated]
        start, width = start + width, min(4 * width, _MOST_CELLS // max(rows.size, 1) + 1)
    return first


def _hashed(values: Floats, columns: Ints) -> Ints:
    """Each value's bits and its column, mixed by multiplying and shifting."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    bits = bits + (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> np.uint64(31))
