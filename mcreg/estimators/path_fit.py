"""One fit of a regularisation path, with the record of how it was reached."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mcreg.estimators.base import FittedModel
from mcreg.estimators.setting import Setting


@dataclass(frozen=True)
class Judgement:
    """A fit's information criterion. It is NaN for an unconverged or nearly saturated fit."""

    df: int
    criterion: float


@dataclass(frozen=True, eq=False, kw_only=True)
class PathFit(FittedModel):
    setting: Setting
    lam: float
    objective: float
    kkt: float
    converged: bool
    iterations: int
    variances: dict[str, float]  # those that the loss estimates, by their names in path.csv
    judgement: Judgement | None = None

    # The columns of `row` that are not real numbers, with the Arrow types that they load as.
    COLUMN_TYPES: ClassVar[dict[str, str]] = {
        "penalty": "string", "nonzero": "int64", "predictors": "int64", "converged": "bool",
        "iterations": "int64", "df": "int64",
    }  # fmt: skip

    @property
    def diverged(self) -> bool:
        return self.kkt == np.inf

    def row(self) -> dict[str, Any]:
        """Its row of path.csv."""
        nonzero, predictors = self.b.size()
        row = {key: self.parameters[key] for key in Setting.COLUMNS}
        row |= {"nonzero": nonzero, "predictors": predictors, "objective": self.objective}
        row |= {"kkt": self.kkt, "converged": self.converged, "iterations": self.iterations}
        row |= self.variances | (vars(self.judgement) if self.judgement else {})
        return row | self.parameters
