"""One training set, prepared for the solver.

A `Problem` scales the data and makes them as small as is exact. It then turns each `Setting` into
an objective, which is all that the solver sees, and each solution into a `FittedModel`.
"""

from __future__ import annotations

from copy import copy
from typing import cast

import numpy as np

from mcreg.arrays import Floats, Ints, by_variable
from mcreg.data.condensing import with_fewer_rows
from mcreg.data.covariates import sparse_basis
from mcreg.data.dataset import Dataset
from mcreg.data.design import DesignMatrix, WithTerms
from mcreg.data.scaling import Scaling
from mcreg.data.standardised_design import StandardisedDesign
from mcreg.estimators.base import FittedModel
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.rotation import Rotation, row_space
from mcreg.estimators.setting import Setting
from mcreg.estimators.unscaling import Unscaling
from mcreg.losses import LOSSES
from mcreg.losses.least_squares import LeastSquares, LossInputs, unique_sorted
from mcreg.options import Model, SolverOptions
from mcreg.penalties import penalty_type
from mcreg.penalties.base import Penalty
from mcreg.penalties.constrained import Constrained
from mcreg.penalties.group import Group
from mcreg.solvers.objective import Objective
from mcreg.solvers.working_set import Solution, null_fit

OWN_COPY = 2**19  # a fold keeps its own standardised X up to this many values (4 MB)

_EXTREME = 10  # in placing the grid of τ, no error variance counts as more than this × the median


class Problem:
    def __init__(self, data: Dataset, model: Model, solver: SolverOptions) -> None:
        data = data.weighted()
        self.model, self.solver, self.loss = model, solver, LOSSES[model.loss]
        self.penalty = penalty_type(model.penalty)(model.alpha, model.mix, model.concavity)
        self.scaling = scaling = Scaling(data, model.scale)
        self.samples, self.responses = data.original_size or len(data.y), scaling.responses.size
        self.residual_df = self.samples - len(scaling.x_effects)  # of the model with no predictors
        self.largest_rank = min(scaling.predictors.size, self.responses)
        self.samples_by_response = self.samples - np.isnan(data.y[:, scaling.responses]).sum(axis=0)
        self.cells = int(self.samples_by_response.sum())

        factors, variances = data.penalty_factors[scaling.predictors], data.error_variance
        if variances is None and model.error_variance:  # that option is in X's units
            variances = np.ones(data.shape[1])
        all_phi = scaling.phi(variances)
        phi = all_phi[scaling.predictors]
        self._typical_phi = np.minimum(
            all_phi, _EXTREME * np.median(phi[phi > 0] if phi.any() else 0)
        )
        # τ₀, the unit of τ. Twelve digits keep rounding error out of the grid's printed values.
        tau0 = (scaling.y_pooled_sd / scaling.x_pooled_sd) ** 2
        self.tau0 = float(f"{tau0 * self._typical_phi[scaling.predictors].mean():.12g}")

        root = np.sqrt(data.weights / data.weights.sum())
        terms: Floats = np.empty((root.size, 0))
        term_rotation: Floats = np.empty((0, 0))
        if scaling.fixed_rows:
            terms, term_rotation = sparse_basis(data.z, scaling.terms(data.z), root)
        x: DesignMatrix = StandardisedDesign(data, scaling, root)
        y = scaling.targets(data) * root[:, None]
        terms, x, y = with_fewer_rows(terms * scaling.x_pooled_sd, x, y, data.x)
        self.observed = by_variable(1.0 - np.isnan(y)) if scaling.fixed_rows else None
        yt = by_variable(np.nan_to_num(y))
        self.rotation = self._rotation(x, yt, len(data.y), factors, phi)
        self._unscaling = Unscaling(scaling, self.rotation, term_rotation)
        if self.rotation.x_basis is not None:
            x = DesignMatrix(by_variable(x.whole().T @ self.rotation.x_basis))
        elif x.variables * yt.shape[1] <= OWN_COPY:
            x = DesignMatrix(x.whole())
        self.x = WithTerms(by_variable(terms), x) if scaling.fixed_rows else x
        self.yt = by_variable(self.rotation.of_y(yt.T))
        self.penalty_factors, self.phi = (
            np.concatenate([np.zeros(scaling.fixed_rows), values])[: self.x.variables]
            for values in (factors, phi)
        )
        self._adaptive_factors: Floats | None = None
        self._pilot: Floats | None = None
        self._objectives: dict[Setting, Objective] = {}
        self._null_fits: dict[Setting, Solution] = {}

    def _rotation(
        self, x: DesignMatrix, yt: Floats, n: int, factors: Floats, phi: Floats
    ) -> Rotation:
        """X is rotated only if all predictors have one penalty factor and one error variance."""
        fixed, penalty = self.scaling.fixed_rows, self.penalty
        if not self.loss.rotation_invariant:
            return Rotation(fixed)
        rotate_x = penalty.rotation_invariant and np.ptp(factors) == np.ptp(phi) == 0
        rotate_y = (penalty.rotation_invariant or penalty.by_row_norm) and not fixed and len(yt) > n
        x_basis = row_space(x.whole().T) if rotate_x else None
        return Rotation(fixed, x_basis, row_space(yt.T) if rotate_y else None)

    def with_pilot(self, adaptive_factors: Floats | None, pilot: Floats | None = None) -> Problem:
        """The same with a penalty factor for each block of B, or with the pilot B of its loss."""
        problem = copy(self)
        problem._adaptive_factors, problem._pilot = adaptive_factors, pilot
        problem._objectives, problem._null_fits = {}, {}
        return problem

    def objective(self, setting: Setting) -> Objective:
        if setting not in self._objectives:
            self._objectives[setting] = Objective(
                self._loss(setting), self._constrained(setting.rank), self.penalty_factors,
                self.scaling.y_pooled_sd, self.rotation.undo, self._adaptive_factors,
            )  # fmt: skip
        return self._objectives[setting]

    def null_fit(self, setting: Setting) -> Solution:
        """The fit at λ_max. Unless some predictor is unpenalised, all settings share one."""
        if self._pilot is None and self.penalty_factors[self.scaling.fixed_rows :].all():
            setting = Setting(setting.penalty)
        if setting not in self._null_fits:
            self._null_fits[setting] = null_fit(self.objective(setting), self.solver)
        return self._null_fits[setting]

    def _loss(self, setting: Setting) -> LeastSquares:
        pilot = None
        if self._pilot is not None:
            # All predictors of a rotated problem have one error variance.
            phi = self.phi if self.rotation.x_basis is None else self.phi[-1:]
            pilot = np.sqrt(phi)[:, None] * self.rotation.of_y(self._pilot)
        inputs = LossInputs(
            self.x, self.yt, self.observed, self.phi, setting.tau or np.inf,
            setting.error_variance, pilot, self.responses, self.solver.tol,
        )  # fmt: skip
        return self.loss.build(inputs)

    def _constrained(self, rank: int | None) -> Penalty:
        """The penalty, with any limits on the rank of B and on its number of nonzero rows."""
        penalty, most = self.penalty, self.model.max_predictors
        if not rank and not most:
            return penalty
        return Constrained(
            penalty.alpha,
            row_penalty=Group() if penalty.is_zero else cast(Group, penalty),
            rank=min(rank or self.responses, len(self.yt)),
            max_rows=most or self.x.variables,
            unpenalised_rows=self.scaling.fixed_rows,
        )

    def fitted_model(self, setting: Setting, solution: Solution) -> PathFit:
        fixed, b = self._unscaling.coefficients(*self._rows(solution), self.penalty, setting.rank)
        variances = dict(solution.estimates)
        parameters = setting.at(solution.lam) | {"tau": variances.pop("tau", setting.tau)}
        return PathFit(
            fixed, b, self.scaling.steps, parameters, self.scaling.undetermined, setting=setting,
            lam=solution.lam, objective=solution.objective, kkt=solution.kkt,
            converged=solution.converged, iterations=solution.iterations, variances=variances,
        )  # fmt: skip

    def error_carrying_rows(self, model: FittedModel) -> Floats:
        """The nonzero rows of √Φ B on the scaled data, with extreme error variances capped."""
        scaling, (used, b) = self.scaling, model.in_use()
        return b * (scaling.x_unit * np.sqrt(self._typical_phi))[used, None] / scaling.y_unit

    def _rows(self, solution: Solution) -> tuple[Ints, Floats]:
        """The rows of the solver's B that may be nonzero, and a block with their values."""
        if self.penalty.by_row:
            return solution.blocks, solution.b
        rows = solution.blocks // len(self.yt)
        cols, (rows, place) = solution.blocks - rows * len(self.yt), unique_sorted(rows)
        block = np.zeros((rows.size, len(self.yt)))
        block[place, cols] = solution.b[:, 0]
        return rows, block

    def dense(self, solution: Solution) -> Floats:
        """The solver's B."""
        b, (rows, block) = np.zeros((self.x.variables, len(self.yt))), self._rows(solution)
        b[rows] = block
        return b

    def residuals(self, solution: Solution) -> Floats:
        """The scaled and weighted training residuals, with a row for each response."""
        rows, block = self._rows(solution)
        residuals = self.yt - block.T @ self.x.rows(rows)
        return residuals if self.observed is None else residuals * self.observed
