"""The scaled problem for one set of training rows, as small as it can exactly be made."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, by_variable
from mcreg.losses import coco, frozen
from mcreg.losses.design import Design
from mcreg.losses.least_squares import LeastSquares, runs
from mcreg.losses.mean_covariance import Likelihood, MeanCovariance
from mcreg.model.coefficients import Coefficients, Factored, Sparse
from mcreg.model.condensing import fewer_rows
from mcreg.model.data import Data
from mcreg.model.rotation import Rotation, row_space
from mcreg.model.scaling import Scaling
from mcreg.model.setting import Setting
from mcreg.model.shared_design import SharedDesign
from mcreg.options import Accuracy, Model
from mcreg.penalties import penalty_type
from mcreg.penalties.base import Penalty, numerical_rank
from mcreg.penalties.constrained import Constrained
from mcreg.penalties.group import Group
from mcreg.solvers.objective import Objective
from mcreg.solvers.working_set import Solution, origin

OWN_COPY = 2**19  # numbers of X, up to which a fold keeps a copy


class Problem:
    def __init__(self, data: Data, model: Model, accuracy: Accuracy) -> None:
        data = data.weighted()
        self.model, self.accuracy = model, accuracy
        self.penalty = penalty_type(model.penalty)(model.alpha, model.mix, model.concavity)
        self.scaling = scaling = Scaling(data, model.scale)
        self.samples, self.responses = data.stands_for or len(data.y), scaling.responses.size
        self.spare_samples = self.samples - len(scaling.x_effects)
        self.largest_rank = min(scaling.predictors.size, self.responses)
        root = np.sqrt(data.weights / data.weights.sum())
        y = scaling.targets(data) * root[:, None]
        self.observed = by_variable(1.0 - np.isnan(y)) if scaling.free else None
        self.cells = self.samples * self.responses - int(np.isnan(y).sum())
        self.x: Design = SharedDesign(data, scaling, root)
        self.yt = by_variable(np.nan_to_num(y))
        if not scaling.free and len(y) >= 1.5 * (self.x.variables + self.responses):
            xt, self.yt = map(by_variable, fewer_rows(self.x.whole().T, self.yt.T))
            self.x = Design(xt)

        free, factors = scaling.free, data.factors[scaling.predictors]
        variances = data.error_variance
        if variances is None and model.error_variance:  # which is in X's units
            variances = np.ones(data.shape[1])
        phi = scaling.phi(variances)[scaling.predictors]
        # Twelve digits keep rounding error out of the grid's printed values.
        self.tau_unit = float(f"{(scaling.y_spread / scaling.x_spread) ** 2 * phi.mean():.12g}")

        x_basis = y_basis = None
        both_sides = self.penalty.rotation_invariant
        if model.loss != "coco":
            if both_sides and np.ptp(factors) == 0 and np.ptp(phi) == 0:
                x_basis = row_space(self.x.whole()[free:].T)
                factors, phi = factors[: x_basis.shape[1]], phi[: x_basis.shape[1]]
            if (both_sides or self.penalty.by_length) and not free and self.responses > len(y):
                y_basis = row_space(self.yt.T)
        self.rotation = Rotation(free, x_basis, y_basis)
        self.x = self._held(self.x, self.yt.shape[1])
        self.yt = by_variable(self.rotation.responses(self.yt.T))
        self.factors, self.phi = np.r_[np.zeros(free), factors], np.r_[np.zeros(free), phi]
        self._adaptive: Floats | None = None
        self._pilot: Floats | None = None
        self._objectives: dict[Setting, Objective] = {}
        self._origins: dict[Setting, Solution] = {}

    def _held(self, x: Design, n: int) -> Design:
        """The design with numbers of its own, if it is rotated or small."""
        if self.rotation.x_basis is not None:
            return Design(by_variable(self.rotation.design(x.whole().T)))
        return Design(x.whole()) if x.variables * n <= OWN_COPY else x

    def guided(self, adaptive: Floats | None, pilot: Floats | None = None) -> Problem:
        """The same with a factor for each unit's penalty, or with a B to freeze W at."""
        guided = copy(self)
        guided._adaptive, guided._pilot = adaptive, pilot
        guided._objectives, guided._origins = {}, {}
        return guided

    def objective(self, setting: Setting) -> Objective:
        if setting not in self._objectives:
            self._objectives[setting] = Objective(
                self._loss(setting), self._limited(setting.rank), self.factors,
                self.scaling.y_spread, self.rotation.undo, self._adaptive,
            )  # fmt: skip
        return self._objectives[setting]

    def origin(self, setting: Setting) -> Solution:
        """The top of a path. Most settings have the same one."""
        if self._pilot is None and self.factors[self.scaling.free :].all():
            setting = Setting(setting.penalty)
        if setting not in self._origins:
            self._origins[setting] = origin(self.objective(setting), self.accuracy)
        return self._origins[setting]

    def _loss(self, setting: Setting) -> LeastSquares:
        data, tau = (self.x, self.yt, self.observed), setting.tau or np.inf
        if setting.error_variance:
            variances = setting.error_variance * self.phi
            return coco.corrected(self.x.whole(), self.yt, variances, self.accuracy.tol)
        if self._pilot is not None:
            # A rotated problem has one Φ, apart from the free rows.
            phi = self.phi if self.rotation.x_basis is None else self.phi[-1:]
            pilot = self.rotation.responses(self._pilot)
            return frozen.Frozen(*data, frozen.discounts(np.sqrt(phi)[:, None] * pilot, tau))
        if self.model.loss == "likelihood":
            return Likelihood(*data, self.phi, tau, self.responses)
        return MeanCovariance(*data, self.phi, tau)

    def _limited(self, rank: int | None) -> Penalty:
        penalty, most = self.penalty, self.model.max_predictors
        if not rank and not most:
            return penalty
        rows = penalty if isinstance(penalty, Group) else Group()
        rank, most = min(rank or self.responses, len(self.yt)), most or self.x.variables
        return Constrained(penalty.alpha, rows=rows, rank=rank, most=most, free=self.scaling.free)

    def block(self, solution: Solution) -> tuple[Ints, Floats]:
        """The rows of the solver's B that may be nonzero, and their values."""
        if self.penalty.by_row:
            return solution.units, solution.b
        rows = solution.units // len(self.yt)
        cols, (rows, place) = solution.units - rows * len(self.yt), runs(rows)
        block = np.zeros((rows.size, len(self.yt)))
        block[place, cols] = solution.b[:, 0]
        return rows, block

    def design(self, data: Data, root: Floats) -> Design:
        """New rows as the solver sees its own, each times its `root`."""
        return self._held(SharedDesign(data, self.scaling, root), 4 * root.size)

    def signal(self, x: Design, solution: Solution) -> Floats:
        """What a solution adds to the baseline, in Y's units, on a `design` and its padding."""
        rows, block = self.block(solution)
        return self._in_y_units(x.rows(rows).T @ block)

    def dense(self, solution: Solution) -> Floats:
        """The solver's B."""
        b, (rows, block) = np.zeros((self.x.variables, len(self.yt))), self.block(solution)
        b[rows] = block
        return b

    def residuals(self, solution: Solution) -> Floats:
        """Those of the training rows, in the form of `yt`."""
        rows, block = self.block(solution)
        residuals = self.yt - block.T @ self.x.rows(rows)
        return residuals if self.observed is None else residuals * self.observed

    def _in_y_units(self, values: Floats) -> Floats:
        scaling = self.scaling
        if self.rotation.y_basis is not None:
            values = values @ self.rotation.y_basis.T
        if self.responses == scaling.y_unit.size:
            return values * scaling.y_unit
        widened = np.zeros((len(values), scaling.y_unit.size))
        widened[:, scaling.responses] = values
        return widened * scaling.y_unit

    def _in_x_units(self, values: Floats) -> Floats:
        scaling = self.scaling
        widened = np.zeros((scaling.x_unit.size, values.shape[1]))
        widened[scaling.predictors] = values
        return widened / scaling.x_unit[:, None]

    @cached_property
    def _bases(self) -> dict[str, Floats]:
        bases = {}
        if self.rotation.x_basis is not None:
            bases["x_basis"] = self._in_x_units(self.rotation.x_basis)
        if self.rotation.y_basis is not None:
            bases["y_basis"] = self._in_y_units(np.eye(len(self.yt)))
        return bases

    def coefficients(self, setting: Setting, solution: Solution) -> Coefficients:
        scaling, (rows, block) = self.scaling, self.block(solution)
        free, rows, block = block[: scaling.free], rows[scaling.free :], block[scaling.free :]
        b: Sparse | Factored
        if self.penalty.rotation_invariant:
            b = self._factored(block)
            return Coefficients(scaling.fixed_effects(free, b.times(scaling.x_profile)), b)
        rows = scaling.predictors[rows - scaling.free]
        if setting.rank:
            left, right = _low_rank(block, setting.rank)
            parts = {"left": left / scaling.x_unit[rows, None], "right": self._in_y_units(right)}
            b = Factored(parts, rows)
        block = self._in_y_units(block) / scaling.x_unit[rows, None]
        if not setting.rank:
            i, k = np.nonzero(block)
            b = Sparse(rows[i].astype(np.int32), k.astype(np.int32), block[i, k])
        return Coefficients(scaling.fixed_effects(free, scaling.x_profile[:, rows] @ block), b)

    def _factored(self, core: Floats) -> Factored:
        parts = {"left": core}
        if self.penalty.low_rank:
            parts["left"], parts["right"] = _low_rank(core)
        if self.rotation.x_basis is None:
            parts["left"] = self._in_x_units(parts["left"])
        if self.rotation.y_basis is None:
            last = list(parts)[-1]
            parts[last] = self._in_y_units(parts[last])
        return Factored(self._bases | parts)


def _low_rank(b: Floats, most: int | None = None) -> tuple[Floats, Floats]:
    _, singular, vt = np.linalg.svd(b, full_matrices=False)
    right = vt[: numerical_rank(singular)][:most]
    return b @ right.T, right
