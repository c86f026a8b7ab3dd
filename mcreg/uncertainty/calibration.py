"""The calibration samples: responses and their out-of-fold predictions, kept with a result.

Their residuals give prediction intervals. They are also the factored form of the residual
covariance, which has no more rows than there are samples, however many responses there are.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, group_sums
from mcreg.data.dataset import Dataset
from mcreg.selection.assessed_rows import calibration_rows

_SURPRISING = 3  # heavy tails seldom give a residual this many times the largest so far


@dataclass(frozen=True)
class Calibration:
    observed: Floats  # NaN where a response is missing
    predicted: Floats
    weights: Floats
    groups: Ints  # numbered from 0; without groups, each sample has its own

    @classmethod
    def of(cls, data: Dataset, out_of_fold: Floats) -> Calibration:
        part = data.take(rows := calibration_rows(data))
        return cls(
            part.y, out_of_fold[rows], part.weights / part.weights.mean(), part.group_numbers
        )

    def matrices(self) -> dict[str, Floats]:
        samples = np.column_stack([self.weights, self.groups])
        return {"observed": self.observed, "predicted": self.predicted, "weight_and_group": samples}

    @staticmethod
    def stored_in(matrices: dict[str, Floats]) -> bool:
        return "observed" in matrices

    @classmethod
    def from_matrices(cls, matrices: dict[str, Floats]) -> Calibration:
        weights, groups = matrices["weight_and_group"].T
        return cls(matrices["observed"], matrices["predicted"], weights, groups.astype(np.intp))

    def surprising(self, residuals: Floats) -> Bools:
        """Which residuals of new samples are far larger than any of that response's here."""
        largest = np.fmax.reduce(np.abs(self.residuals))
        return np.abs(residuals) > _SURPRISING * largest

    @cached_property
    def residuals(self) -> Floats:
        return self.observed - self.predicted

    @cached_property
    def mass(self) -> Floats:
        """Each residual's share of its group, so that every group counts once for each response."""
        known = ~np.isnan(self.residuals)
        return known / group_sums(1.0 * known, self.groups)[self.groups].clip(1)
