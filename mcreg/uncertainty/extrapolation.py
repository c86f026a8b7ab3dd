"""Recognising wild extrapolations: predictions that rest on values far outside the training data.

A predictor that barely varied in training gets a huge coefficient in its own units. A new sample
with an ordinary-looking value can then move a prediction by thousands of standard deviations.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.steps import applied
from mcreg.data.storage import extremes
from mcreg.estimators.base import FittedModel
from mcreg.notices import NAMED_CELLS, Notice

# Distances are measured in widths of the training range, from its nearer end. On twelve public
# data sets, no held-out predictor was 5 widths outside, and no prediction was 1 width outside.
_FAR_PREDICTOR = 10
_FAR_RESPONSE = 3
_MATERIAL = 0.5  # the shift of a prediction, in widths of its response, that makes it worthless
_UNUSUAL_COVARIATE = 0.5  # the distance at which the diagnostics flag a sample


@dataclass(frozen=True)
class Extrapolations:
    cells: Bools  # samples × responses
    causes: Ints  # for each sample, the variable that moves its predictions most

    def notice(self, samples: list[str], variables: list[str], withheld: bool) -> Notice:
        rows = np.flatnonzero(self.cells.any(axis=1))
        cells = [
            Notice("extrapolated_sample", sample=samples[i], variable=variables[self.causes[i]])
            for i in rows[:NAMED_CELLS]
        ]
        more = rows.size - len(cells)
        return Notice("extrapolation", count=rows.size, cells=cells, more=more, withheld=withheld)


@dataclass(frozen=True)
class TrainingRange:
    """The least and the greatest training value of each column, as the two rows of a matrix."""

    x: Floats  # the covariates, and then the predictors
    y: Floats

    @classmethod
    def of(cls, data: Dataset) -> TrainingRange:
        data = data.weighted()
        return cls(np.hstack([extremes(data.z), data.x.extremes(data.x_rows)]), extremes(data.y))

    def matrices(self) -> dict[str, Floats]:
        return {"x_range": self.x, "y_range": self.y}

    @staticmethod
    def stored_in(matrices: dict[str, Floats]) -> bool:
        return "x_range" in matrices

    @classmethod
    def from_matrices(cls, matrices: dict[str, Floats]) -> TrainingRange:
        return cls(matrices["x_range"], matrices["y_range"])

    def unusual_covariates(self, z: Floats) -> Bools:
        low, high = self.x[:, : z.shape[1]]
        return _outside(z, low, high) > _UNUSUAL_COVARIATE * (high - low)

    def with_given(self, wild: Extrapolations, given: Floats, predicted: Floats) -> Extrapolations:
        """The wild predictions, once they are conditioned on some given responses.

        One wild residual spoils all of a sample's predictions. A response as the cause is numbered
        after the predictors.
        """
        far, hidden = self._far_responses(predicted), np.isnan(given)
        spoilt = ((far | wild.cells) & ~hidden).any(axis=1, keepdims=True)
        by_response = self.x.shape[1] + (far * (2 - hidden)).argmax(axis=1)
        causes = np.where(wild.cells.any(axis=1), wild.causes, by_response)
        return Extrapolations((wild.cells | far | spoilt) & hidden, causes)

    def _far_responses(self, y: Floats) -> Bools:
        return _outside(y, *self.y) > _FAR_RESPONSE * self._y_width

    @property
    def _y_width(self) -> Floats:
        low, high = self.y
        return np.where(high > low, high - low, np.inf)

    def extrapolations(self, model: FittedModel, new: Dataset) -> Extrapolations:
        """Which predictions are wild.

        A sample is wild if its far predictors shift some prediction materially, or if some
        prediction is itself far. Such a sample loses every prediction that is far, or that its
        values outside the training range shift materially.
        """
        (n, _, _), covariates, (used, b) = new.shape, new.z.shape[1], model.in_use()
        variables = np.r_[:covariates, covariates + used]
        low, high = self.x[:, variables]
        effects = np.abs(np.vstack([model.fixed[1:], b])) / self._y_width
        cells, causes = np.zeros((n, b.shape[1]), bool), np.zeros(n, np.intp)
        for rows in chunks(n, variables.size) if variables.size else ():
            part = new.take(rows)
            values = np.hstack([part.z, applied(model.steps, part).predictors(used)])
            predicted = model.predict(part)
            excess = _outside(values, low, high)
            far = self._far_responses(predicted)
            by_far_predictors = (excess * (excess > _FAR_PREDICTOR * (high - low))) @ effects
            wild = (far | (by_far_predictors > _MATERIAL)).any(axis=1, keepdims=True)
            cells[rows] = wild & (far | (excess @ effects > _MATERIAL))
            # If every value is inside its own range, the cause is the largest term.
            distance = np.where(
                excess.any(axis=1, keepdims=True), excess, np.abs(values - (low + high) / 2)
            )
            causes[rows] = variables[np.argmax(distance * effects.max(axis=1), axis=1)]
        return Extrapolations(cells, causes)


def _outside(values: Floats, low: Floats, high: Floats) -> Floats:
    """Each value's distance from a range. It is 0 for a value that is inside, or missing."""
    return np.fmax(np.maximum(values - high, low - values), 0)
