"""The data split into folds, which all tasks of one cross-validation share, and those tasks."""

from __future__ import annotations

from dataclasses import dataclass

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.condensing import condense, is_tall, pooled
from mcreg.data.dataset import Dataset
from mcreg.estimators.base import FittedModel
from mcreg.estimators.path import fit_path
from mcreg.estimators.penalised import PenalisedRegression
from mcreg.estimators.requirements import require_unique_fit
from mcreg.estimators.setting import Setting
from mcreg.parallel.workers import Workers
from mcreg.selection.folds import held_out
from mcreg.selection.holdout import Holdout
from mcreg.selection.look_ahead import RoughPath, rough_path
from mcreg.solvers.working_set import Solution


@dataclass(frozen=True)
class PathFit:
    """One fit of a path. It has its model if it is to all the data, and otherwise its errors."""

    solution: Solution  # in the solver's own form, which is compact and can start the next fit
    model: FittedModel | None = None
    squares: Floats | None = None


class Splits:
    """A fold is prepared where a task first needs it, so a cluster is sent only the data."""

    def __init__(
        self, regression: PenalisedRegression, data: Dataset, folds: Ints, workers: Workers
    ) -> None:
        """`folds` has a row for each repeat, with each sample's fold."""
        self.regression, self.data, self.repeats = regression, data, len(folds)
        self.held_out = held_out(folds)
        self._per_repeat = len(self.held_out) // self.repeats
        self._condensed: list[Dataset] = []
        if is_tall(data, self._per_repeat):
            parts = list(workers.map(condense, [(data.take(rows),) for rows in self.held_out]))
            self._condensed = parts if all(parts) else []
        whole = pooled(self._condensed[: self._per_repeat]) if self._condensed else None
        self.problem = regression.prepare(data, whole, workers, check=True)
        self._holdouts: dict[int, Holdout] = {}

    def _holdout(self, fold: int) -> Holdout:
        if fold not in self._holdouts:
            rows, condensed = self.held_out[fold], None
            test = self._condensed[fold] if self._condensed else self.data.take(rows)
            if self._condensed:
                first = fold - fold % self._per_repeat
                repeat = self._condensed[first : first + self._per_repeat]
                condensed = pooled([part for part in repeat if part is not test])
            problem = self.regression.prepare(self.data.without(rows), condensed)
            if problem.scaling.undetermined:  # Pseudo-samples would mix in what cannot be scored.
                test = self.data.take(rows)
            self._holdouts[fold] = Holdout(problem, test, self.problem.scaling)
        return self._holdouts[fold]

    def baseline(self, fold: int, unpenalised: bool) -> tuple[Floats, Floats, Bools]:
        """A fold's held-out cells, the empty model's errors, and the responses that it can fit."""
        holdout = self._holdout(fold)
        if unpenalised:
            require_unique_fit(holdout.problem)
        return holdout.cells, holdout.squares(holdout.empty), holdout.problem.scaling.y_varies

    def predict_empty(self, fold: int) -> Floats:
        holdout = self._holdout(fold)
        return holdout.predict(holdout.empty, self.data.take(self.held_out[fold]))

    def look_ahead(self, fold: int, setting: Setting, lambdas: list[float]) -> RoughPath:
        return rough_path(self._holdout(fold), setting, lambdas)

    def segment(
        self, fold: int | None, setting: Setting, lambdas: list[float], start: Solution | None
    ) -> list[PathFit]:
        """The next few fits of one path, in a fold or, for None, to all the data."""
        holdout = None if fold is None else self._holdout(fold)
        problem, fits = holdout.problem if holdout else self.problem, []
        for solution in fit_path(problem, setting, lambdas, start):
            model = problem.fitted_model(setting, solution)
            kept = solution if solution.lam == lambdas[-1] else solution.without_warm_start()
            fits.append(
                PathFit(kept, None, holdout.squares(model)) if holdout else PathFit(kept, model)
            )
        return fits

    def predict(
        self, fold: int, setting: Setting, solution: Solution, others: Ints
    ) -> tuple[Floats, Floats]:
        """One fold's predictions for its held-out samples, and for some other rows."""
        holdout = self._holdout(fold)
        model = holdout.problem.fitted_model(setting, solution)
        held, also = (self.data.take(rows) for rows in (self.held_out[fold], others))
        return holdout.predict(model, held), holdout.predict(model, also)
