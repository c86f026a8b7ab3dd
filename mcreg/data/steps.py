"""Steps that are learnt from the training samples, and applied again to every new sample.

A `FittedModel` carries its steps, and applies them before it predicts. Centring and scaling need no
step of their own, since they are linear and the coefficients absorb them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.storage import StoredMatrix


class Step(ABC):
    @abstractmethod
    def apply(self, data: Dataset) -> Dataset:
        """The data with X as it is after this step."""


Steps = tuple[Step, ...]


def applied(steps: Steps, data: Dataset) -> Dataset:
    for step in steps:
        data = step.apply(data)
    return data


@dataclass(frozen=True, eq=False)
class MeanImputation(Step):
    means: Floats

    def apply(self, data: Dataset) -> Dataset:
        return replace(data, x=_Filled(data.x, self.means))


class _Filled(StoredMatrix):
    def __init__(self, x: StoredMatrix, means: Floats) -> None:
        self._x, self._means, self.shape = x, means, x.shape

    def take(self, rows: Ints, columns: Ints) -> Floats:
        values = self._x.take(rows, columns)
        np.copyto(values, self._means[columns], where=np.isnan(values))
        return values
