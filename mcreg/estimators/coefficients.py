"""The coefficient matrix B, in the original units and in two forms that are small to keep."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from mcreg.arrays import Floats, Ints


@dataclass(frozen=True)
class Sparse:
    """B as its nonzero entries, sorted by row."""

    rows: Ints
    cols: Ints
    values: Floats

    rank = None  # only a factored B knows its rank

    @classmethod
    def of(cls, block: Floats, rows: Ints | None = None) -> Sparse:
        """From a dense matrix, or from a block that holds the given rows."""
        i, k = np.nonzero(block)
        return cls(
            (i if rows is None else rows[i]).astype(np.int32), k.astype(np.int32), block[i, k]
        )

    def size(self) -> tuple[int, int]:
        """The numbers of nonzero entries and of nonzero rows."""
        return self.values.size, int(np.count_nonzero(self._starts_a_row()))

    def factors(self, q: int) -> tuple[Ints | None, list[Floats]]:
        """The rows that may be nonzero (None for all), and matrices whose product gives them."""
        starts = self._starts_a_row()
        block = np.zeros((np.count_nonzero(starts), q))
        block[starts.cumsum() - 1, self.cols] = self.values
        return self.rows[starts], [block]

    def _starts_a_row(self) -> Ints:
        starts = np.ones(self.rows.size, bool)
        np.not_equal(self.rows[1:], self.rows[:-1], out=starts[1:])
        return starts


@dataclass(frozen=True)
class Factored:
    """B as the product of those of `PARTS` that it has. All fits of a path share the two bases.

    A low-rank B may also hold the centred X of some samples times its first part, which gives those
    samples' scores.
    """

    parts: dict[str, Floats]
    rows: Ints | None = None  # if the product gives only these rows, and the others are zero

    PARTS = ("x_basis", "left", "right", "y_basis")
    SHARED = ("x_basis", "x_times_x_basis", "y_basis")

    @property
    def rank(self) -> int | None:
        return len(self.parts["right"]) if "right" in self.parts else None

    def size(self) -> tuple[int, int]:
        if not self.parts["left"].any():
            return 0, 0
        factors = self.factors()[1]
        rows = int(factors[0].any(axis=1).sum())
        return rows * int(factors[-1].any(axis=0).sum()), rows

    def factors(self, q: int = 0) -> tuple[Ints | None, list[Floats]]:
        parts = [self.parts[name] for name in self.PARTS if name in self.parts]
        return self.rows, list(map(np.ascontiguousarray, parts))

    def low_rank_form(self, p: int) -> tuple[Floats, Floats, Floats]:
        """B as the product of a p × r and an r × q matrix, and X times the first of them."""
        factors, rotated = self.factors()[1], "x_basis" in self.parts
        right = reduce(np.matmul, factors[1 + rotated :])
        if rotated:
            return factors[0] @ factors[1], right, self.parts["x_times_x_basis"] @ factors[1]
        left = np.zeros((p, len(right)))
        left[slice(None) if self.rows is None else self.rows] = factors[0]
        return left, right, self.parts["x_times_left"]
