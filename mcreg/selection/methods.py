"""The named methods of `compare` and `study`, as estimators."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pkgutil import resolve_name

from mcreg.data.dataset import Dataset
from mcreg.errors import InputError, McregError
from mcreg.estimators.base import Estimator, FittedModel, Warnings
from mcreg.estimators.problem import Problem
from mcreg.estimators.requirements import require_fittable, require_room
from mcreg.notices import Notice
from mcreg.options import Grid, Model, Options, Selection, SolverOptions
from mcreg.options.methods import KNOWN, METHODS
from mcreg.parallel.workers import INLINE, Workers
from mcreg.selection.cross_validation import CrossValidated, penalised_regression


@dataclass(frozen=True)
class Tuning:
    """The options that all methods of a comparison share."""

    scale: str
    grid: Grid
    selection: Selection
    solver: SolverOptions


@dataclass(frozen=True)
class Method(Estimator):
    """An estimator whose errors say which method raised them."""

    name: str
    estimator: Estimator

    @classmethod
    def named(cls, name: str, tuning: Tuning, **known: float | None) -> Method:
        """`known` has the true `tau` or `error_variance`, for the methods that need them."""
        preset = METHODS[name]
        if "estimator" in preset:
            settings = (tuning.scale, replace(tuning.selection, repeats=1)) * ("tuned" in preset)
            return cls(name, resolve_name(preset["estimator"])(*settings))
        for key in preset:
            if preset[key] == KNOWN and known.get(key) is None:
                needs = "--error-variance" if key == "error_variance" else "a simulation's true tau"
                raise InputError(f"The method {name} needs {needs}.")
        unpenalised = preset.get("penalty") == "none"
        keywords = {"tau": tuning.grid.tau} if unpenalised else dict(vars(tuning.grid))
        keywords |= {key: known[key] if value == KNOWN else value for key, value in preset.items()}
        options = Options("cv", keywords | {"scale": tuning.scale})
        model, grid, selection = options[Model], options[Grid], replace(tuning.selection, repeats=1)
        selection = replace(selection, select=preset.get("select", selection.select))
        if unpenalised and "tau" in preset:  # there is nothing to tune
            return cls(name, penalised_regression(model, grid, tuning.solver, selection.seed))
        return cls(name, CrossValidated(model, grid, selection, tuning.solver))

    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        with self._named_in_errors():
            return self.estimator.fit(data, workers)

    def require_usable(self, data: Dataset, folds: int) -> None:
        """Refuse before any work the data that a penalised method would refuse later."""
        if isinstance(model := getattr(self.estimator, "model", None), Model):
            require_room(data, model, folds)
            with self._named_in_errors():
                require_fittable(Problem(data, model.by_penalty()[0], SolverOptions()))

    @contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except McregError as error:
            raise type(error)(f"The method {self.name} cannot be used. {error}") from None


def warning_notices(method: str, warnings: Sequence[Warnings], units: str) -> list[Notice]:
    """`warnings` has an entry for each time that the method was fitted, which `units` names."""
    times = Counter(code for each in warnings for code in each)
    total = {units: len(warnings)}
    return [Notice(code, method=method, times=n, **total) for code, n in times.items()]
