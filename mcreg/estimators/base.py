"""The estimator interface: `Estimator.fit` takes a `Dataset` and returns a `FittedModel`.

Cross-validation, nested cross-validation, stability selection, simulation studies, pilot fits and
the scikit-learn classes all go through it, and `FittedModel.predict` makes every prediction.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.steps import Steps, applied
from mcreg.data.undetermined import Undetermined
from mcreg.estimators.coefficients import Factored, Sparse
from mcreg.parallel.workers import INLINE, Workers

Warnings = tuple[str, ...]  # the codes of notices that say why a fit may not be its method's best


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A linear model in the original units."""

    fixed: Floats  # the intercepts, and below them the covariates' coefficients: (1 + c) × q
    b: Sparse | Factored
    steps: Steps = ()  # what is done to X before B applies
    parameters: dict[str, Any] = field(default_factory=dict)  # such as the penalty, τ and λ
    undetermined: Undetermined | None = None
    warnings: Warnings = ()

    def predict(self, data: Dataset) -> Floats:
        """The predictions, which are NaN where the training samples did not determine them."""
        rows, (first, *others) = self.b.factors(self.fixed.shape[1])
        shares_basis = rows is None and isinstance(self.b, Factored) and "x_basis" in self.b.parts

        def times_first() -> Floats:
            columns = np.arange(len(first)) if rows is None else rows
            return applied(self.steps, data).times(columns, first)

        product = data.kept(first, times_first) if shares_basis else times_first()
        predicted = reduce(np.matmul, others, product) + self.fixed[0]
        if data.z.size:
            predicted += data.z @ self.fixed[1:]
        if self.undetermined:
            predicted[self.undetermined.predictions(data.z, predicted.shape[1])] = np.nan
        return predicted

    def in_use(self) -> tuple[Ints, Floats]:
        """The predictors that have a nonzero coefficient, and their rows of B."""
        rows, factors = self.b.factors(self.fixed.shape[1])
        block = reduce(lambda product, factor: factor @ product, factors[::-1])
        used = np.flatnonzero(block.any(axis=1))
        return used if rows is None else rows[used], block[used]

    def slopes(self, p: int) -> Floats:
        """B as a dense matrix with a row for each of the p predictors."""
        b, (rows, block) = np.zeros((p, self.fixed.shape[1])), self.in_use()
        b[rows] = block
        return b

    def matrix(self, p: int) -> Floats:
        """The intercepts, the covariates' coefficients and B, one below the other."""
        return np.vstack([self.fixed, self.slopes(p)])


class Estimator(ABC):
    @abstractmethod
    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        """Fit to the samples, tuning on them alone. `workers` may run parts of that in parallel."""


class EmptyModel(Estimator):
    """Least squares on the intercept and the covariates, with no predictors."""

    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        return self.of(Scaling(data.weighted(), "none"))

    @staticmethod
    def of(scaling: Scaling) -> FittedModel:
        no_slopes = Sparse.of(np.empty((0, 0)))
        return FittedModel(scaling.fixed_effects(), no_slopes, undetermined=scaling.undetermined)


def combine(models: Sequence[FittedModel], weights: Floats, p: int) -> FittedModel:
    """The sum of the models, each times its weight, or its row of weights by response."""
    matrix = np.zeros((len(models[0].fixed) + p, models[0].fixed.shape[1]))
    for model, weight in zip(models, weights, strict=True):
        matrix += weight * model.matrix(p)
    like = models[0]
    return FittedModel(matrix[:-p], Sparse.of(matrix[-p:]), like.steps, {}, like.undetermined)


def by_response(models: Sequence[FittedModel], p: int) -> FittedModel:
    """The model that takes each response from its own model. A single model serves them all."""
    if len(models) == 1:
        return models[0]
    distinct = list(dict.fromkeys(models))
    return combine(distinct, np.array([[each is own for own in models] for each in distinct]), p)
