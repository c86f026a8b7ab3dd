"""Steps that are learnt from the training samples, and applied again to every new sample.

`Scaling` learns them within each training set. A `FittedModel` carries them and applies them before
it predicts, and model.json stores each under its key. Centring and scaling need no step of their
own, since they are linear and the coefficients absorb them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.storage import StoredMatrix


class Step(ABC):
    key: ClassVar[str]  # in model.json

    @abstractmethod
    def take(self, x: StoredMatrix, rows: Ints, columns: Ints) -> Floats:
        """Some rows and columns of X, as they are after this step."""

    @abstractmethod
    def to_json(self) -> Any:
        """What the step has learnt, as plain values."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: Any) -> Step: ...


Steps = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class MeanImputation(Step):
    means: Floats

    key = "x_means"

    @classmethod
    def from_json(cls, stored: list[float]) -> MeanImputation:
        return cls(np.array(stored))

    def take(self, x: StoredMatrix, rows: Ints, columns: Ints) -> Floats:
        values = x.take(rows, columns)
        np.copyto(values, self.means[columns], where=np.isnan(values))
        return values

    def to_json(self) -> list[float]:
        return self.means.tolist()


STEPS: tuple[type[Step], ...] = (MeanImputation,)  # in the order in which they apply


def applied(steps: Steps, data: Dataset) -> Dataset:
    """The data with a view of X after the steps."""
    for step in steps:
        data = replace(data, x=_After(step, data.x))
    return data


class _After(StoredMatrix):
    def __init__(self, step: Step, x: StoredMatrix) -> None:
        self._step, self._x, self.shape = step, x, x.shape

    def take(self, rows: Ints, columns: Ints) -> Floats:
        return self._step.take(self._x, rows, columns)
