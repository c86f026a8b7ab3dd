"""Penalised regression tuned by cross-validation: the estimator behind `mcreg cv`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.errors import InputError, NothingToFit
from mcreg.estimators.base import EmptyModel, Estimator, FittedModel
from mcreg.estimators.penalised import PenalisedRegression
from mcreg.losses import LOSSES
from mcreg.options import Grid, Model, Selection, SolverOptions
from mcreg.parallel.workers import INLINE, Workers
from mcreg.selection.blend import blend, member
from mcreg.selection.folds import Folds, random_folds
from mcreg.selection.grid_search import GridSearch, PenaltySearch, Validated
from mcreg.selection.splits import Splits


@dataclass(frozen=True)
class Search:
    """All that a cross-validation found."""

    penalties: list[PenaltySearch]
    winner: PenaltySearch  # ties go to the penalty that was named first
    folds: Folds
    selected: Validated  # the winner's chosen model, or the blend
    scaling: Scaling  # of all the data
    empty_predictions: Floats  # out of fold, by the model with no predictors

    @property
    def least_error(self) -> float:
        """That of the blend, or else of the best grid point."""
        return (self.selected if self.selected.members else self.winner.best).score.error


@dataclass(frozen=True)
class CrossValidated(Estimator):
    model: Model
    grid: Grid
    selection: Selection
    solver: SolverOptions
    folds: Folds | None = None  # Random ones are drawn if there are none.

    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        search = self.search(data, workers)
        warnings = {
            "method_unconverged": any(each.unconverged for each in search.penalties),
            "method_at_smallest_lambda": search.winner.at_smallest_lambda,
        }
        return replace(search.selected.model, warnings=tuple(filter(warnings.get, warnings)))

    def search(self, data: Dataset, workers: Workers = INLINE) -> Search:
        """Search each penalty on the same folds."""
        folds = self.folds or random_folds(data, self.selection, "the number of inner folds")
        penalties: list[PenaltySearch] = []
        candidates: list[Validated] = []
        blending = self.selection.select == "blend"
        for model in self.model.by_penalty():
            estimator = penalised_regression(model, self.grid, self.solver, self.selection.seed)
            search = GridSearch(Splits(estimator, data, folds, workers), self.selection, workers)
            penalties.append(found := search.run())
            winner = min(penalties, key=lambda each: each.best.score.error)
            if blending:
                candidates.append(search.validated(member(found)))
            elif found is winner:
                candidates = [search.validated(found.chosen)]
            if len(penalties) == 1:
                scaling, empty = search.splits.problem.scaling, search.empty_predictions()
            for point in found.points:
                point.solutions = []
            del search  # frees this penalty's folds before those of the next are made

        selected = blend(candidates, data, folds, scaling) if blending else candidates[0]
        return Search(penalties, winner, folds, selected, scaling, empty)


def penalised_regression(
    model: Model, grid: Grid, solver: SolverOptions, seed: int
) -> PenalisedRegression:
    """The estimator for a model, with a pilot if the model needs one."""
    needs_pilot = model.adaptive or LOSSES[model.loss].needs_pilot
    pilot = Pilot(model, solver, seed) if needs_pilot else None
    return PenalisedRegression(model, grid, solver, pilot)


@dataclass(frozen=True)
class Pilot(Estimator):
    """Least squares with the model's penalty, tuned by five-fold cross-validation."""

    model: Model
    solver: SolverOptions
    seed: int

    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        if data.group_count < 2:
            raise InputError(
                "The pilot fit is tuned by cross-validation, so every training set needs at least "
                "2 groups. Use more groups, or a model without a pilot."
            )
        own = self.model
        plain = Model(own.penalty, Model.loss, own.scale, own.alpha, own.mix, own.concavity)
        selection = Selection(min(data.group_count, Selection.folds), seed=self.seed)
        try:
            return CrossValidated(plain, Grid((np.inf,)), selection, self.solver).fit(data, workers)
        except NothingToFit:  # as can happen by chance in a small training fold
            return EmptyModel().fit(data)
