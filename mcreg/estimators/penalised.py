"""Penalised regression over a grid: the estimator behind `mcreg fit`, which `mcreg cv` tunes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.data.condensing import condense, is_tall
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.errors import RunError
from mcreg.estimators.adaptive import with_pilot
from mcreg.estimators.base import Estimator, FittedModel
from mcreg.estimators.criteria import judge, least_criterion
from mcreg.estimators.grid import Axes, Ranks, search_ranks
from mcreg.estimators.path import fit_path
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.problem import Problem
from mcreg.estimators.requirements import require_fittable
from mcreg.estimators.reweighting import reweighted
from mcreg.estimators.setting import Setting
from mcreg.options import Grid, Model, SolverOptions
from mcreg.parallel.workers import INLINE, Workers


@dataclass(frozen=True)
class Paths:
    """Every fit of a grid."""

    fits: list[PathFit]
    chosen: PathFit  # by the criterion, or else the last
    lambdas: list[float]
    scaling: Scaling


@dataclass(frozen=True)
class PenalisedRegression(Estimator):
    model: Model
    grid: Grid
    solver: SolverOptions
    pilot: Estimator | None = None  # for an adaptive penalty, or for a loss that needs one
    criterion: str | None = None  # the information criterion that chooses a fit

    def fit(self, data: Dataset, workers: Workers = INLINE) -> FittedModel:
        return self.paths(data, workers).chosen

    def paths(self, data: Dataset, workers: Workers = INLINE) -> Paths:
        problem = self.prepare(data, condense(data) if is_tall(data) else None, workers, check=True)
        axes, fits = Axes.of(problem, self.grid), []

        def fit_ranks(ranks: Ranks) -> int | None:
            fits.extend(self._fits(problem, axes.settings(axes.taus, ranks), axes.lambdas, workers))
            if not any(fit.converged for fit in fits):
                raise RunError(
                    "No fit converged. Try a larger --lambda or --tau, or raise --max-iter."
                )
            return least_criterion(fits).setting.rank if self.criterion else None

        search_ranks(problem, fit_ranks)
        chosen = least_criterion(fits) if self.criterion else fits[-1]
        return Paths(fits, chosen, axes.lambdas, problem.scaling)

    def prepare(
        self, data: Dataset, condensed: Dataset | None = None, workers: Workers = INLINE,
        check: bool = False,
    ) -> Problem:  # fmt: skip
        """The problem for some training samples, with any pilot fitted to those samples alone.

        `check` refuses data that the model cannot be fitted to. A fold is not checked, since it
        may by chance have nothing to fit.
        """
        problem = Problem(condensed or data, self.model, self.solver)
        if check:
            require_fittable(problem)
        if self.model.reweight:
            return reweighted(problem)
        return with_pilot(problem, self.pilot.fit(data, workers)) if self.pilot else problem

    def _fits(
        self, problem: Problem, settings: list[Setting], lambdas: list[float], workers: Workers
    ) -> list[PathFit]:
        workers.expect(len(settings) * len(lambdas))
        fits: list[PathFit] = []
        # The smallest τ takes longest, so it starts first.
        tasks = [(setting, lambdas, self.criterion) for setting in reversed(settings)]
        for path in workers.on(problem)(_path, tasks):
            fits = path + fits
            workers.done(len(path))
        return fits


def _path(
    problem: Problem, setting: Setting, lambdas: list[float], criterion: str | None
) -> list[PathFit]:
    fits = []
    for solution in fit_path(problem, setting, lambdas):
        fit = problem.fitted_model(setting, solution)
        if criterion:
            rss = problem.samples * np.square(problem.residuals(solution)).sum()
            fit = replace(fit, judgement=judge(criterion, fit, rss, problem))
        fits.append(fit)
    return fits
