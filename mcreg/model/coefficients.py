"""One fit's coefficients in the original units, in a form that is small to keep."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np

from mcreg.arrays import Floats, Ints

INTERCEPT = "(Intercept)"


@dataclass(frozen=True)
class Sparse:
    """B by its nonzero entries."""

    rows: Ints
    cols: Ints
    values: Floats

    @property
    def complexity(self) -> int | None:
        """A count that grows as the penalty weakens, if the model has one."""
        return self.values.size

    def dense(self, p: int, q: int) -> Floats:
        b = np.zeros((p, q))
        b[self.rows, self.cols] = self.values
        return b

    def size(self) -> tuple[int, int]:
        """The numbers of nonzero entries and of nonzero rows."""
        return self.values.size, np.unique(self.rows).size


@dataclass(frozen=True)
class Factored:
    """B as the product of those of `PARTS` that it has. The fits of a path share the bases."""

    parts: dict[str, Floats]

    PARTS = ("x_basis", "left", "right", "y_basis")
    SHARED = ("x_basis", "y_basis")

    @property
    def rank(self) -> int | None:
        return len(self.parts["right"]) if "right" in self.parts else None

    complexity = rank

    def _chain(self) -> list[Floats]:
        return [np.ascontiguousarray(self.parts[name]) for name in self.PARTS if name in self.parts]

    def dense(self, p: int, q: int) -> Floats:
        return reduce(lambda product, part: part @ product, reversed(self._chain()))

    def times(self, x: Floats) -> Floats:
        """x @ B, without forming B."""
        return reduce(np.matmul, self._chain(), x)

    def size(self) -> tuple[int, int]:
        chain = self._chain()
        if not self.parts["left"].any():
            return 0, 0
        rows = int(chain[0].any(axis=1).sum())
        return rows * int(chain[-1].any(axis=0).sum()), rows


@dataclass(frozen=True)
class Coefficients:
    fixed: Floats  # the intercepts, then the covariates' effects: (1 + c) × q
    b: Sparse | Factored
