"""The names and codings with which a model labels its coefficients and reads new samples."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from mcreg.data.covariates import Term
from mcreg.data.dataset import Dataset
from mcreg.data.measurements import MeasurementErrors
from mcreg.data.read_plan import TablePlan
from mcreg.data.steps import MeanImputation, Steps

INTERCEPT = "(Intercept)"
_OF_VARIANTS = ("counted_alleles", "other_alleles", "variant_ids", "variant_positions")


@dataclass(frozen=True)
class Schema:
    predictors: list[str]
    responses: list[str]
    terms: list[Term]
    levels: dict[str, list[str]]  # of the categorical covariates; the first is the reference
    id_column: str  # X's name for its ids, or ""
    steps: Steps = ()  # the imputation, if `predict` does one
    x_unit: list[float] = field(default_factory=list)  # what each column was divided by
    y_unit: list[float] = field(default_factory=list)
    phi: list[float] = field(default_factory=list)  # on the scaled data
    counted_alleles: list[str] | None = None  # of each predictor, if they are PLINK's genotypes
    other_alleles: list[str] | None = None
    variant_ids: list[str] | None = None
    variant_positions: list[str] | None = None  # as chromosome:position, or "" if unknown
    plans: dict[str, TablePlan] = field(default_factory=dict)  # of the tables x and y
    transform: str = "none"  # of X, and then
    y_transform: str | None = None  # of Y, as their options spell them

    @property
    def fixed(self) -> list[str]:
        """The rows of the coefficient matrix that come before the predictors."""
        return [INTERCEPT, *(term.name for term in self.terms)]

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*(term.covariate for term in self.terms), *self.levels]))

    @property
    def imputes(self) -> bool:
        return bool(self.steps)

    def to_json(self) -> dict[str, Any]:
        stored = vars(self) | {"terms": [asdict(term) for term in self.terms]}
        stored["plans"] = {role: vars(plan) for role, plan in self.plans.items()}
        del stored["steps"]
        means = [step.means.tolist() for step in self.steps if isinstance(step, MeanImputation)]
        return stored | {"x_means": next(iter(means), None)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Schema:
        means = stored.pop("x_means", None)
        steps = (MeanImputation(np.array(means)),) if means else ()
        optional = [means, *map(stored.get, _OF_VARIANTS)]
        stored["terms"] = [Term(**term) for term in stored["terms"]]
        stored["plans"] = {role: TablePlan(**own) for role, own in stored.get("plans", {}).items()}
        schema = cls(**stored, steps=steps)
        lengths = {len(schema.predictors), len(schema.x_unit), len(schema.phi)}
        lengths |= {len(each) for each in optional if each}
        if len(lengths) > 1 or len(schema.responses) != len(schema.y_unit):
            raise ValueError("the lists in model.json differ in length.")
        return schema


@dataclass(frozen=True)
class LabelledData:
    """A data set, with the names of its variables and of its samples."""

    data: Dataset
    schema: Schema
    samples: list[str]
    errors: MeasurementErrors | None = None  # of the predictors, if they are known or estimated
