"""A named method, tuned and fitted on some data, as one step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mcreg.errors import InputError, RunError
from mcreg.methods import KNOWN, METHODS
from mcreg.model.coefficients import Coefficients
from mcreg.model.data import Data
from mcreg.model.path import Fit
from mcreg.options import Accuracy, Grid, Model, Selection, split
from mcreg.parallel.workers import INLINE
from mcreg.selection.criteria import trace
from mcreg.selection.folds import random_folds
from mcreg.selection.search import search


@dataclass(frozen=True)
class Method:
    name: str
    model: Model
    grid: Grid

    @classmethod
    def named(cls, name: str, scale: str, grid: Grid, **known: float | None) -> Method:
        """It takes those parts of `grid` that it has a use for."""
        own = METHODS[name]
        for key in own:
            if own[key] == KNOWN and known.get(key) is None:
                needs = "--error-variance" if key == "error_variance" else "a simulation's true tau"
                raise InputError(f"The method {name} needs {needs}.")
        shared = {"tau": grid.tau} if own.get("penalty") == "none" else vars(grid)
        options = {key: known[key] if value == KNOWN else value for key, value in own.items()}
        return cls(name, *split(shared | options | {"scale": scale}, Model, Grid, command="cv"))

    def estimate(
        self, data: Data, selection: Selection, accuracy: Accuracy
    ) -> tuple[Coefficients, Fit]:
        """The selected coefficients, and the fit that they, or the first response's, come from."""
        try:
            return self._estimate(data, selection, accuracy)
        except (InputError, RunError) as error:
            raise type(error)(f"The method {self.name} failed. {error}") from None

    def _estimate(
        self, data: Data, selection: Selection, accuracy: Accuracy
    ) -> tuple[Coefficients, Fit]:
        model, grid = self.model, self.grid
        if model.penalty == "none" and "tau" in METHODS[self.name]:  # nothing to tune
            (fit,) = trace(data, model, grid, None, accuracy, INLINE).fits
            return fit.coefficients, fit
        folds = random_folds(len(data.y), data.groups, replace(selection, repeats=1))
        chosen = search(data, folds, model, grid, selection, accuracy, INLINE).winner.chosen
        return chosen.coefficients(data.shape[1]), chosen.trials[0].fit


def describe(coefficients: Coefficients, fit: Fit) -> dict[str, Any]:
    setting, lam = fit.setting, fit.lam if coefficients is fit.coefficients else None
    place = {"penalty": setting.penalty, "tau": setting.tau, "lambda": lam, "rank": setting.rank}
    return place | {"nonzero": coefficients.b.size()[0]}
