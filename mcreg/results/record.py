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
from mcreg.notices import Notice
from mcreg.results.path_files import KEYS

Point = dict[str, Any]  # names one model, in the form of selected.json


@dataclass(frozen=True)
class Sizes:
    n: int
    p: int
    q: int
    covariates: int
    folds: int = 0


@dataclass(frozen=True)
class Input:
    source: str
    sha256: str
    read_as: str


@dataclass(repr=False, eq=False)
class Tables:
    """What every result has. Each command's subclass gives typed access to its own statistics."""

    run: dict[str, Any]  # the content of run.json
    tables: dict[str, pd.DataFrame]

    @property
    def command(self) -> str:
        return self.run["command"]

    @property
    def options(self) -> dict[str, Any]:
        return self.run["options"]

    @property
    def sizes(self) -> Sizes:
        return Sizes(**self.run["sizes"])

    @property
    def inputs(self) -> dict[str, Input]:
        return {role: Input(**each) for role, each in self.run.get("inputs", {}).items()}

    @property
    def covariates(self) -> dict[str, int | None]:
        """Each covariate's number of levels, or None if it is numeric."""
        names = self.options["covariates"] + self.options["categorical"]
        return {name: self.run["covariate_levels"].get(name) for name in names}

    @property
    def response_names(self) -> list[str]:
        """Those that a plot can be limited to."""
        return []

    @property
    def notices(self) -> list[Notice]:
        return [Notice(**each) for each in self.run["notice_details"]]

    def notice(self, code: str) -> Notice | None:
        return next((each for each in self.notices if each.code == code), None)


@dataclass(repr=False, eq=False)
class Record(Tables):
    """The result of `fit`, and the fitted models of `cv`.

    Most models are fits of a path, and are named by their row of the table `path`. A model that is
    on no path is named by its `method`, and has its coefficients among the `matrices`.
    """

    schema: Schema
    fits: list[FittedModel]  # one for each row of the path
    selected: Point | None
    matrices: dict[str, Floats]  # such as the range of the training data

    validated = False  # whether its errors are out of fold

    @property
    def response_names(self) -> list[str]:
        return self.schema.responses

    @property
    def path(self) -> pd.DataFrame:
        return self.tables.get("path", pd.DataFrame())

    @property
    def axes(self) -> list[str]:
        """The columns of the path that together name a fit."""
        return list(self.path.filter(KEYS))

    @property
    def covariates(self) -> dict[str, int | None]:
        levels = self.schema.levels
        return {name: len(levels.get(name, ())) or None for name in self.schema.covariates}

    @property
    def errors(self) -> pd.Series:
        """What each fit is judged by, which is NaN without a criterion."""
        return self.path.reindex(columns=["criterion"])["criterion"]

    @property
    def by_response(self) -> pd.DataFrame:
        """The selected model's errors on the training samples."""
        return self.tables["fit_responses"]

    @property
    def has_gains(self) -> bool:
        """Whether `by_response` tells the predictors' share of R² from that of the covariates."""
        return bool(self.validated and self.schema.terms and self.by_response["r2_gain"].any())

    def is_selected(self, point: Point) -> bool:
        keys = [*self.axes, "lambdas", "method"]
        return bool(self.selected and all(self.selected.get(k) == point.get(k) for k in keys))

    def row_of(self, point: Point) -> int:
        """The row of the path at a point. Keys that it lacks, or has as None, are not compared."""
        same = [self.path[key] == point[key] for key in KEYS if point.get(key) is not None]
        return int(np.flatnonzero(np.all(same, axis=0))[0])

    def fit_at(self, point: Point) -> FittedModel:
        """The model at a point, which may have a λ for each response."""
        undetermined = Undetermined.from_matrices(self.matrices)
        return replace(self._stored_at(point), steps=self.schema.steps, undetermined=undetermined)

    def _stored_at(self, point: Point) -> FittedModel:
        if "method" in point:
            fixed, b = np.split(self.matrices["coefficients"], [len(self.schema.fixed)])
            return FittedModel(fixed, Sparse.of(b))
        own = point.get("lambdas")
        lambdas = [own[name] for name in self.schema.responses] if own else [point["lambda"]]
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
