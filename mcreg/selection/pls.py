"""Partial least squares (Wold et al. 2001), with its number of components cross-validated.

All the responses share the components, as in PLS2. The kernel algorithm of Dayal and MacGregor
(1997) gives the fits of NIPALS without deflating X.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.standardised_design import StandardisedDesign
from mcreg.estimators.base import EmptyModel, Estimator, FittedModel
from mcreg.estimators.coefficients import Sparse
from mcreg.linear_algebra import thin_svd
from mcreg.options import Selection
from mcreg.parallel.workers import INLINE, Workers
from mcreg.resources import require_memory
from mcreg.selection.folds import random_folds
from mcreg.selection.scoring import Scorer, response_weights, scored_weights, squared_errors

MOST_COMPONENTS = 40
_EXHAUSTED = 1e-12  # X'Y has no more to give once it falls to this share of its first size.


@dataclass(frozen=True)
class PartialLeastSquares(Estimator):
    scale: str
    selection: Selection

    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        data = data.weighted()
        n, p, _ = data.shape
        require_memory(16.0 * n * p, "It works on a dense X, and", "Use fewer predictors.")
        by_response = response_weights(Scaling(data, self.scale))
        squares, cells = np.empty((MOST_COMPONENTS + 1, self.selection.folds, 1)), []
        for fold, rows in enumerate(random_folds(data, self.selection).held_out):
            test = data.take(rows)
            for count, model in enumerate(fits(data.without(rows), self.scale)):
                predicted = model.predict(test)
                errors = squared_errors(test.y, predicted, test.weights)
                squares[count:, fold] = errors.sum(axis=0) @ by_response
            cells.append([scored_weights(test.y, predicted, test.weights).sum()])
        scores = Scorer(np.array(cells), 1).scores(squares)
        best = min(scores, key=lambda score: score.error)
        limit = best.error + best.se * (self.selection.select == "1se")
        count = next(count for count, score in enumerate(scores) if score.error <= limit)
        *_, model = islice(fits(data, self.scale), count + 1)
        return model


def fits(data: Dataset, scale: str) -> Iterator[FittedModel]:
    """The models with 0, 1, 2 and more components. Covariates are regressed out beforehand."""
    scaling, root = Scaling(data, scale), np.sqrt(data.weights / data.weights.sum())
    empty, steps = EmptyModel.of(scaling), scaling.steps
    yield FittedModel(empty.fixed, empty.b, steps, {"components": 0}, scaling.undetermined)
    xt = StandardisedDesign(data, scaling, root).whole()[:, : root.size]
    # A response with gaps has the covariance with X of the samples in which it was observed.
    y = np.nan_to_num(scaling.targets(data)) / scaling.y.observed[scaling.responses]
    rows, cols = scaling.predictors, scaling.responses
    units, b = (
        scaling.y_unit[cols] / scaling.x_unit[rows, None],
        np.zeros((rows.size, data.shape[2])),
    )
    for count, change in enumerate(_components(xt, y * root[:, None]), 1):
        b[:, cols] += change * units
        fixed = scaling.fixed_effects(scaling.x_on_terms[:, rows] @ b)
        yield FittedModel(
            fixed, Sparse.of(b, rows), steps, {"components": count}, scaling.undetermined
        )


def _components(xt: Floats, y: Floats) -> Iterator[Floats]:
    """What each component adds to B."""
    products, rotations, loadings = xt @ y, np.empty((0, len(xt))), np.empty((0, len(xt)))
    least = _EXHAUSTED * np.linalg.norm(products)
    while len(rotations) < min(MOST_COMPONENTS, *xt.shape) and np.linalg.norm(products) > least:
        weights = thin_svd(products)[0][:, 0]
        rotation = weights - loadings @ weights @ rotations
        scores = rotation @ xt
        loading, covariances = xt @ scores / (scores @ scores), rotation @ products
        products -= np.outer(loading, covariances)
        rotations, loadings = np.vstack([rotations, rotation]), np.vstack([loadings, loading])
        yield np.outer(rotation, covariances / (scores @ scores))
