"""All that a run produced, as it is held in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.data.schema import Schema
from mcreg.data.undetermined import Undetermined
from mcreg.estimators.base import FittedModel, by_response
from mcreg.estimators.coefficients import Sparse
from mcreg.results.path_files import KEYS

Point = dict[str, Any]  # names one model, in the form of selected.json


@dataclass(repr=False, eq=False)
class Tables:
    """What every result has."""

    run: dict[str, Any]
    tables: dict[str, pd.DataFrame]


@dataclass(repr=False, eq=False)
class Record(Tables):
    """A result with fitted models.

    Most models are fits of a path, and are named by their row of the table `path`. A model that is
    on no path is named by its `method`, and has its coefficients among the `matrices`.
    """

    schema: Schema
    fits: list[FittedModel]  # one for each row of the path
    selected: Point | None
    matrices: dict[str, Floats]  # such as the range of the training data

    @property
    def path(self) -> pd.DataFrame:
        return self.tables.get("path", pd.DataFrame())

    @property
    def axes(self) -> list[str]:
        """The columns of the path that together name a fit."""
        return list(self.path.filter(KEYS))

    @property
    def validated(self) -> bool:
        return "cv" in self.tables

    @property
    def errors(self) -> pd.Series:
        """What each fit is judged by: its cross-validation error, its criterion, or else NaN."""
        if self.validated:
            return self.tables["cv"]["error"].where(self.tables["cv"]["converged"])
        return self.path.reindex(columns=["criterion"])["criterion"]

    @property
    def by_response(self) -> pd.DataFrame:
        """The selected model's errors: out of fold, or else on the training samples."""
        return self.tables["cv_responses" if self.validated else "fit_responses"]

    def is_selected(self, point: Point) -> bool:
        keys = [*self.axes, "lambdas", "method"]
        return bool(self.selected and all(self.selected.get(k) == point.get(k) for k in keys))

    def row_of(self, point: Point) -> int:
        """The row of the path at a point. Keys that it lacks, or has as None, are not compared."""
        same = [self.path[key] == point[key] for key in KEYS if point.get(key) is not None]
        return int(np.flatnonzero(np.all(same, axis=0))[0])

    def fit_at(self, point: Point) -> FittedModel:
        """The model at a point, which may have a λ for each response."""
        return replace(
            self._stored_at(point), undetermined=Undetermined.from_matrices(self.matrices)
        )

    def _stored_at(self, point: Point) -> FittedModel:
        if "method" in point:
            fixed, b = np.split(self.matrices["coefficients"], [len(self.schema.fixed)])
            return FittedModel(fixed, Sparse.of(b))
        lambdas = (
            [point["lambdas"][k] for k in self.schema.responses]
            if "lambdas" in point
            else [point["lambda"]]
        )
        fits = {lam: self.fits[self.row_of(point | {"lambda": lam})] for lam in set(lambdas)}
        return by_response([fits[lam] for lam in lambdas], len(self.schema.predictors))

    def matrix(self, point: Point) -> pd.DataFrame:
        """The coefficients by name. Those that the data did not determine are NaN."""
        schema, model = self.schema, self.fit_at(point)
        values, top = model.matrix(len(schema.predictors)), len(schema.fixed)
        if model.undetermined:
            widths = np.ptp(self.matrices["x_range"][:, : top - 1], axis=0)
            values[:top][model.undetermined.coefficients(widths, values.shape[1])] = np.nan
        names = pd.Index(schema.fixed + schema.predictors, name="predictor")
        return pd.DataFrame(values + 0.0, names, schema.responses)  # the sum turns −0 into 0
