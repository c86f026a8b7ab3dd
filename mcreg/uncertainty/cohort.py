"""Checks of new samples as a cohort, against the means and the spreads of the training samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.moments import Moments
from mcreg.data.scaling import Scaling

_FEWEST = 5  # Fewer samples are judged one by one, and not as a cohort.
_MATERIAL_SHIFT, _FALSE_ALARMS = 0.5, 0.001  # The shift is in training standard deviations.
_UNMEASURED = 0.9  # A sample that lacks this share of its predictors has almost no measurements.


@dataclass(frozen=True)
class TrainingMoments:
    x: Floats  # 2 × p: the predictors' means and standard deviations
    z: Floats  # 1 × c: the means of the covariates' terms

    @classmethod
    def of(cls, scaling: Scaling) -> TrainingMoments:
        return cls(np.array([scaling.x.mean, scaling.x.sd]), scaling.z.mean[None])

    def matrices(self) -> dict[str, Floats]:
        return {"x_moments": self.x} | ({"z_means": self.z} if self.z.size else {})

    @classmethod
    def from_matrices(cls, matrices: dict[str, Floats]) -> TrainingMoments | None:
        if "x_moments" not in matrices:
            return None
        return cls(matrices["x_moments"], matrices.get("z_means", np.empty((1, 0))))

    def shifts(self, new: Dataset, columns: Ints, trained_on: int) -> Floats:
        """Each column's change of mean in standard deviations, or 0 if it is slight or unsure."""
        from scipy.special import ndtri

        n, (mean, sd) = len(new.y), self.x[:, columns]
        if n < _FEWEST or not columns.size:
            return np.zeros(columns.size)
        parts = (new.predictors(columns[part]) for part in chunks(columns.size, n))
        own = Moments.joined([Moments.of(part, np.ones(n)) for part in parts])
        sd = np.where(sd > 0, sd, np.inf)
        with np.errstate(divide="ignore"):
            se = np.sqrt(np.maximum(own.sd / sd, 1) ** 2 / (n * own.observed) + 1 / trained_on)
        shifts, quantile = np.abs(own.mean - mean) / sd, -ndtri(_FALSE_ALARMS / 2 / columns.size)
        return np.where(shifts > np.maximum(quantile * se, _MATERIAL_SHIFT), shifts, 0)


def unmeasured(new: Dataset, available: Ints, used: Ints) -> Bools:
    """Which samples lack nearly all of the `available` predictors, and most of the `used` ones."""
    found = np.zeros(len(new.y), bool)
    for rows in chunks(found.size, used.size) if used.size else ():
        for row in rows[np.isnan(new.take(rows).predictors(used)).mean(axis=1) > 0.5]:
            gaps = np.isnan(new.take(np.array([row])).predictors(available))
            found[row] = gaps.mean() >= _UNMEASURED
    return found
