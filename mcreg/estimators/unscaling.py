"""The way back from the solver's scaled and rotated B to a model in the original units."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.scaling import Scaling
from mcreg.estimators.coefficients import Factored, Sparse
from mcreg.estimators.rotation import Rotation
from mcreg.penalties.base import Penalty, numerical_rank


@dataclass(frozen=True)
class Unscaling:
    scaling: Scaling
    rotation: Rotation
    term_rotation: Floats  # takes the solver's coefficients of the terms to those of `scaling`

    def coefficients(
        self, rows: Ints, block: Floats, penalty: Penalty, rank: int | None
    ) -> tuple[Floats, Sparse | Factored]:
        """The fixed effects and B, from a block that holds the given rows of the solver's B."""
        scaling, fixed = self.scaling, self.scaling.fixed_rows
        solved, rows, block = block[:fixed], rows[fixed:] - fixed, block[fixed:]
        b: Sparse | Factored
        if penalty.rotation_invariant:
            b = self._factored(block, penalty.low_rank)
            factors = b.factors()[1][self.rotation.x_basis is not None :]
            explained = reduce(np.matmul, factors, self._rotated_x_on_terms)
        else:
            rows = scaling.predictors[rows]
            x_unit = scaling.x_unit[rows, None]
            values = self._in_y_units(block) / x_unit
            explained = scaling.x_on_terms[:, rows] @ values
            if rank:
                left, right = _low_rank(block, rank)
                b = Factored({"left": left / x_unit, "right": self._in_y_units(right)}, rows)
            else:
                b = Sparse.of(values, rows)
        return scaling.fixed_effects(explained, self.term_rotation @ solved), b

    def _in_y_units(self, values: Floats) -> Floats:
        """Rows over the solver's responses, as rows over all columns of Y."""
        y_unit, basis = self.scaling.y_unit, self.rotation.y_basis
        values = values if basis is None else values @ basis.T
        if values.shape[1] == y_unit.size:
            return values * y_unit
        widened = np.zeros((len(values), y_unit.size))
        widened[:, self.scaling.responses] = values
        return widened * y_unit

    def _per_x_unit(self, values: Floats) -> Floats:
        """Columns over the solver's predictors, as columns over all columns of X."""
        x_unit = self.scaling.x_unit
        widened = np.zeros((x_unit.size, values.shape[1]))
        widened[self.scaling.predictors] = values
        return widened / x_unit[:, None]

    def _factored(self, core: Floats, low_rank: bool) -> Factored:
        """A basis carries the units of its side. Where there is none, the nearest factor does."""
        parts = dict(zip(("left", "right"), _low_rank(core) if low_rank else [core], strict=False))
        if self.rotation.x_basis is None:
            parts["left"] = self._per_x_unit(parts["left"])
        if self.rotation.y_basis is None:
            last = list(parts)[-1]
            parts[last] = self._in_y_units(parts[last])
        return Factored(self._bases | parts)

    @cached_property
    def _bases(self) -> dict[str, Floats]:
        bases, x_basis, y_basis = {}, self.rotation.x_basis, self.rotation.y_basis
        if x_basis is not None:
            bases["x_basis"] = self._per_x_unit(x_basis)
        if y_basis is not None:
            bases["y_basis"] = self._in_y_units(np.eye(y_basis.shape[1]))
        return bases

    @cached_property
    def _rotated_x_on_terms(self) -> Floats:
        x_on_terms = self.scaling.x_on_terms
        return x_on_terms @ self._bases["x_basis"] if "x_basis" in self._bases else x_on_terms


def _low_rank(b: Floats, most: int | None = None) -> tuple[Floats, Floats]:
    """B as a product of two factors, of which the second has orthonormal rows."""
    _, singular, vt = np.linalg.svd(b, full_matrices=False)
    right = vt[: numerical_rank(singular)][:most]
    return b @ right.T, right
