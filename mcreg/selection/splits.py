"""The data split into folds, which all tasks of one cross-validation share, and those tasks."""

from __future__ import annotations

from typing import Any

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.condensing import condense, is_tall, pooled
from mcreg.data.dataset import Dataset
from mcreg.data.regression_calibration import RegressionCalibration, calibrated
from mcreg.estimators.path import fit_path
from mcreg.estimators.penalised import PenalisedRegression
from mcreg.estimators.requirements import require_unique_fit
from mcreg.estimators.setting import Setting
from mcreg.parallel.workers import Workers
from mcreg.selection.folds import Folds
from mcreg.selection.holdout import Holdout
from mcreg.selection.look_ahead import RoughPath, rough_path
from mcreg.solvers.working_set import Solution

# The fits along a few values of λ. Each solution comes with its `PathFit` if it is to all the data,
# and otherwise with its held-out sums of squares.
Segment = list[tuple[Solution, Any]]


class Splits:
    """A fold is prepared where a task first needs it, so a cluster is sent only the data."""

    def __init__(
        self, regression: PenalisedRegression, data: Dataset, folds: Folds, workers: Workers
    ) -> None:
        self.regression, self.data, self.folds = regression, data, folds
        self._condensed: list[Dataset] = []
        if is_tall(data, folds.per_repeat) and not data.errors:
            parts = list(workers.map(condense, [(data.take(rows),) for rows in folds.held_out]))
            self._condensed = parts if all(parts) else []
        whole = pooled(self._condensed[: folds.per_repeat]) if self._condensed else None
        self.problem = regression.prepare(calibrated(data)[1], whole, workers, check=True)
        self._holdouts: dict[int, Holdout] = {}
        self._calibrations: dict[int, RegressionCalibration | None] = {}

    def _holdout(self, fold: int) -> Holdout:
        if fold not in self._holdouts:
            rows, parts = self.folds.held_out[fold], self._condensed
            train = pooled([parts[k] for k in self.folds.training_folds(fold)]) if parts else None
            self._calibrations[fold], training = calibrated(self.data.without(rows))
            problem = self.regression.prepare(training, train)
            # Pseudo-samples would mix in any held-out samples that cannot be scored.
            condensed = parts and not problem.scaling.undetermined
            test = parts[fold] if condensed else self._as_seen(fold, rows)
            self._holdouts[fold] = Holdout(problem, test, self.problem.scaling)
        return self._holdouts[fold]

    def _as_seen(self, fold: int, rows: Ints) -> Dataset:
        """Some samples, after any calibration that the fold has learnt."""
        data, calibration = self.data.take(rows), self._calibrations[fold]
        return calibration.apply(data) if calibration and rows.size else data

    def baseline(self, fold: int, unpenalised: bool) -> tuple[Floats, Floats, Bools]:
        """A fold's held-out cells, the empty model's errors, and the responses that it can fit."""
        holdout = self._holdout(fold)
        if unpenalised:
            require_unique_fit(holdout.problem)
        return holdout.cells, holdout.squares(holdout.empty), holdout.problem.scaling.y_varies

    def predict_empty(self, fold: int) -> Floats:
        holdout = self._holdout(fold)
        return holdout.predict(holdout.empty, self.data.take(self.folds.held_out[fold]))

    def look_ahead(self, fold: int, setting: Setting, lambdas: list[float]) -> RoughPath:
        return rough_path(self._holdout(fold), setting, lambdas)

    def segment(
        self, fold: int | None, setting: Setting, lambdas: list[float], start: Solution | None
    ) -> Segment:
        """The next few fits of one path, in a fold or, for None, to all the data."""
        holdout = None if fold is None else self._holdout(fold)
        problem, fits = holdout.problem if holdout else self.problem, []
        for solution in fit_path(problem, setting, lambdas, start):
            model = problem.fitted_model(setting, solution)
            kept = solution if solution.lam == lambdas[-1] else solution.without_warm_start()
            fits.append((kept, holdout.squares(model) if holdout else model))
        return fits

    def predict(
        self, fold: int, setting: Setting, solution: Solution, others: Ints
    ) -> tuple[Floats, Floats]:
        """One fold's predictions for its held-out samples, and for some other rows."""
        holdout = self._holdout(fold)
        model = holdout.problem.fitted_model(setting, solution)
        held, also = (self._as_seen(fold, rows) for rows in (self.folds.held_out[fold], others))
        return holdout.predict(model, held), holdout.predict(model, also)
