"""The scaled problem for one set of training rows, as small as it can exactly be made."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, by_variable
from mcreg.losses import coco, frozen
from mcreg.losses.least_squares import LeastSquares
from mcreg.losses.mean_covariance import Likelihood, MeanCovariance
from mcreg.model.coefficients import Coefficients, Factored, Sparse
from mcreg.model.data import Data, fewer_rows
from mcreg.model.rotation import Rotation, row_space
from mcreg.model.scaling import Scaling
from mcreg.model.setting import Setting
from mcreg.options import Accuracy, Model
from mcreg.penalties import penalty_type
from mcreg.penalties.base import Penalty, numerical_rank
from mcreg.penalties.constrained import Constrained
from mcreg.penalties.group import Group
from mcreg.solvers.objective import Objective
from mcreg.solvers.working_set import Solution


class Problem:
    def __init__(self, data: Data, model: Model, accuracy: Accuracy) -> None:
        if not data.weights.all():
            data = data.take(np.flatnonzero(data.weights))
        self.model, self.accuracy = model, accuracy
        self.penalty = penalty_type(model.penalty)(model.alpha, model.mix, model.concavity)
        self.scaling = scaling = Scaling(data, model.scale)
        self.samples, self.responses = len(data.x), scaling.responses.size
        self.spare_samples = self.samples - len(scaling.x_effects)
        self.largest_rank = min(scaling.predictors.size, self.responses)
        root = np.sqrt(data.weights / data.weights.sum())[:, None]
        x, y = scaling.design(data), scaling.targets(data) * root
        x *= root
        self.observed, self.cells = None, int(np.count_nonzero(~np.isnan(y)))
        if scaling.free:
            self.observed = by_variable(1.0 - np.isnan(y))
            y = np.nan_to_num(y)
        else:
            x, y = fewer_rows(x, y)

        free, factors = scaling.free, data.factors[scaling.predictors]
        phi = np.ones(factors.size)
        if data.error_variance is not None or model.error_variance:  # these are in X's units
            given = 1 if data.error_variance is None else data.error_variance
            phi = (given / scaling.x_unit**2)[scaling.predictors]
        # Twelve digits keep rounding error out of the grid's printed values.
        self.tau_unit = float(f"{(scaling.y_spread / scaling.x_spread) ** 2 * phi.mean():.12g}")

        x_basis = y_basis = None
        if self.penalty.rotation_invariant and model.loss != "coco":
            if np.ptp(factors) == 0 and np.ptp(phi) == 0:
                x_basis = row_space(x[:, free:])
                factors, phi = factors[: x_basis.shape[1]], phi[: x_basis.shape[1]]
            if not free and y.shape[1] > len(y):
                y_basis = row_space(y)
        self.rotation = Rotation(free, x_basis, y_basis)
        x, y = self.rotation.design(x), self.rotation.responses(y)
        self.xt, self.yt = by_variable(x), by_variable(y)
        self.factors, self.phi = np.r_[np.zeros(free), factors], np.r_[np.zeros(free), phi]
        self._adaptive: Floats | None = None
        self._pilot: Floats | None = None
        self._objectives: dict[Setting, Objective] = {}

    def guided(self, adaptive: Floats | None, pilot: Floats | None = None) -> Problem:
        """The same with a factor for each unit's penalty, or with a B to freeze W at."""
        guided = copy(self)
        guided._adaptive, guided._pilot, guided._objectives = adaptive, pilot, {}
        return guided

    def objective(self, setting: Setting) -> Objective:
        if setting not in self._objectives:
            self._objectives[setting] = Objective(
                self._loss(setting), self._limited(setting.rank), self.factors,
                self.scaling.y_spread, self.rotation.undo, self._adaptive,
            )  # fmt: skip
        return self._objectives[setting]

    def _loss(self, setting: Setting) -> LeastSquares:
        data, tau = (self.xt, self.yt, self.observed), setting.tau or np.inf
        if setting.error_variance:
            variances = setting.error_variance * self.phi
            return coco.corrected(self.xt, self.yt, variances, self.accuracy.tol)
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
        return Constrained(
            penalty.alpha, rows=penalty if isinstance(penalty, Group) else Group(),
            rank=rank or self.responses, most=most or len(self.xt), free=self.scaling.free,
        )  # fmt: skip

    def _block(self, solution: Solution) -> tuple[Ints, Floats]:
        """The rows of the solver's B that may be nonzero, and their values."""
        if self.penalty.by_row:
            return solution.units, solution.b
        rows, cols = np.divmod(solution.units, len(self.yt))
        rows, place = np.unique(rows, return_inverse=True)
        block = np.zeros((rows.size, len(self.yt)))
        block[place, cols] = solution.b[:, 0]
        return rows, block

    def design(self, data: Data) -> Floats:
        """New rows as the solver sees its own."""
        return self.rotation.design(self.scaling.design(data))

    def signal(self, xt: Floats, solution: Solution) -> Floats:
        """What a solution adds to the baseline, in Y's units, given the transposed `design`."""
        rows, block = self._block(solution)
        return self._in_y_units((xt if rows.size == len(xt) else xt[rows]).T @ block)

    def residual(self, solution: Solution) -> float:
        """The weighted mean over the training rows of their squared, scaled residuals."""
        rows, block = self._block(solution)
        residuals = self.yt - block.T @ self.xt[rows]
        return float(
            np.square(residuals if self.observed is None else residuals * self.observed).sum()
        )

    def _in_y_units(self, values: Floats) -> Floats:
        scaling = self.scaling
        if self.rotation.y_basis is not None:
            values = values @ self.rotation.y_basis.T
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
        scaling, (rows, block) = self.scaling, self._block(solution)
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


def memory_needed(data: Data, folds: int) -> float:
    """Roughly, in bytes: the data, a problem for each fold, and a few matrices the size of B."""
    (n, p), q = data.x.shape, data.y.shape[1]
    rows = n if np.isnan(data.y).any() else min(n, 1.5 * (p + q))
    return 8.0 * ((4 * n + (folds + 1) * rows) * (p + q) + 6 * p * q)
