"""The scaled problem for one set of training rows, as small as it can exactly be made."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, by_variable
from mcreg.errors import InputError
from mcreg.losses.mean_covariance import MeanCovariance
from mcreg.model.coefficients import Coefficients, Factored, Sparse
from mcreg.model.data import COLLINEAR, Data, fewer_rows
from mcreg.model.scaling import Scaling
from mcreg.options import Model
from mcreg.penalties import penalty_type
from mcreg.penalties.base import numerical_rank
from mcreg.solvers.objective import Objective
from mcreg.solvers.working_set import Solution


class Problem:
    def __init__(self, data: Data, model: Model) -> None:
        if not data.weights.all():
            data = data.take(np.flatnonzero(data.weights))
        self.penalty = penalty_type(model.penalty)(model.alpha, model.mix)
        self.scaling = scaling = Scaling(data, model.scale)
        self.spare_samples = len(data.x) - len(scaling.x_effects)
        root = np.sqrt(data.weights / data.weights.sum())[:, None]
        x, y = scaling.design(data), scaling.targets(data) * root
        x *= root
        self.observed = None
        if scaling.free:
            self.observed = by_variable(1.0 - np.isnan(y))
            y = np.nan_to_num(y)
        else:
            x, y = fewer_rows(x, y)

        free, factors = scaling.free, data.factors[scaling.predictors]
        phi = np.ones(factors.size)
        if data.error_variance is not None:
            phi = (data.error_variance / scaling.x_unit**2)[scaling.predictors]
        # Twelve digits keep rounding error out of the grid's printed values.
        self.tau_unit = float(f"{(scaling.y_spread / scaling.x_spread) ** 2 * phi.mean():.12g}")

        # Such a penalty keeps B in the row spaces of X and Y, which have at most n dimensions.
        # There the columns of X are also orthogonal.
        self.x_basis = self.y_basis = None
        if self.penalty.rotation_invariant:
            if np.ptp(factors) == 0 and np.ptp(phi) == 0:
                self.x_basis, rank = _row_space(x[:, free:])
                x = self._rotate(x)
                factors, phi = factors[:rank], phi[:rank]
            if not free and y.shape[1] > len(y):
                self.y_basis, _ = _row_space(y)
                y = y @ self.y_basis
        self.xt, self.yt = by_variable(x), by_variable(y)
        self.factors, self.phi = np.r_[np.zeros(free), factors], np.r_[np.zeros(free), phi]

    def require_something_to_fit(self) -> None:
        scaling = self.scaling
        for varies, kind in ((scaling.y_varies, "response"), (scaling.x_varies, "predictor")):
            if not varies.any():
                raise InputError(f"Every {kind} is constant, or fully explained by covariates.")
        free = np.count_nonzero(self.factors[scaling.free :] == 0)
        if free == len(self.factors) - scaling.free:
            raise InputError("Every penalty_factor is 0. For no penalty, give --penalty none.")
        if free >= self.spare_samples:
            raise InputError(
                f"The {free:,} predictors with a penalty_factor of 0 would fit the samples "
                "exactly. Give some of them a factor above 0."
            )

    def require_unique_fit(self) -> None:
        """With no penalty, X must have full rank on the observed rows of every response."""
        scaling, free = self.scaling, self.scaling.free
        x = self.xt / np.linalg.norm(self.xt, axis=1, keepdims=True).clip(1e-300)
        p = int(scaling.x_varies.sum())
        for seen in [1] if self.observed is None else np.unique(self.observed, axis=0):
            rank = np.linalg.matrix_rank(x * seen, COLLINEAR)
            rank -= np.linalg.matrix_rank(x[:free] * seen, COLLINEAR) if free else 0
            if rank < p:
                raise InputError(
                    f"With no penalty there is no unique fit: the {p:,} predictors span only "
                    f"{rank:,} dimensions, as they are collinear or outnumber the samples that a "
                    "fit trains on. Choose a --penalty, such as ridge, and a lambda above 0."
                )

    def objective(self, tau: float) -> Objective:
        loss = MeanCovariance(self.xt, self.yt, self.observed, self.phi, tau)
        return Objective(loss, self.penalty, self.factors, self.scaling.y_spread, self._unrotate)

    def _rotate(self, x: Floats) -> Floats:
        free = self.scaling.free
        return x if self.x_basis is None else np.hstack([x[:, :free], x[:, free:] @ self.x_basis])

    def _unrotate(self, b: Floats) -> Floats:
        free = self.scaling.free
        if self.x_basis is not None and len(b) == len(self.xt):
            b = np.vstack([b[:free], self.x_basis @ b[free:]])
        return b if self.y_basis is None else b @ self.y_basis.T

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
        return self._rotate(self.scaling.design(data))

    def signal(self, xt: Floats, solution: Solution) -> Floats:
        """What a solution adds to the baseline, in Y's units, given the transposed `design`."""
        rows, block = self._block(solution)
        return self._in_y_units((xt if rows.size == len(xt) else xt[rows]).T @ block)

    def _in_y_units(self, values: Floats) -> Floats:
        scaling = self.scaling
        if self.y_basis is not None:
            values = values @ self.y_basis.T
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
        if self.x_basis is not None:
            bases["x_basis"] = self._in_x_units(self.x_basis)
        if self.y_basis is not None:
            bases["y_basis"] = self._in_y_units(np.eye(len(self.yt)))
        return bases

    def coefficients(self, solution: Solution) -> Coefficients:
        scaling, (rows, block) = self.scaling, self._block(solution)
        free, rows, block = block[: scaling.free], rows[scaling.free :], block[scaling.free :]
        b: Sparse | Factored
        if self.penalty.rotation_invariant:
            b = self._factored(block)
            explained = b.times(scaling.x_profile)
        else:
            rows = scaling.predictors[rows - scaling.free]
            block = self._in_y_units(block) / scaling.x_unit[rows, None]
            i, k = np.nonzero(block)
            b = Sparse(rows[i].astype(np.int32), k.astype(np.int32), block[i, k])
            explained = scaling.x_profile[:, rows] @ block
        return Coefficients(scaling.fixed_effects(free, explained), b)

    def _factored(self, core: Floats) -> Factored:
        parts = {"left": core}
        if self.penalty.low_rank:
            _, singular, vt = np.linalg.svd(core, full_matrices=False)
            right = vt[: numerical_rank(singular)]
            parts = {"left": core @ right.T, "right": right}
        if self.x_basis is None:
            parts["left"] = self._in_x_units(parts["left"])
        if self.y_basis is None:
            last = list(parts)[-1]
            parts[last] = self._in_y_units(parts[last])
        return Factored(self._bases | parts)


def memory_needed(data: Data, folds: int) -> float:
    """Roughly, in bytes: the data, a problem for each fold, and a few matrices the size of B."""
    (n, p), q = data.x.shape, data.y.shape[1]
    rows = n if np.isnan(data.y).any() else min(n, 1.5 * (p + q))
    return 8.0 * ((4 * n + (folds + 1) * rows) * (p + q) + 6 * p * q)


def _row_space(matrix: Floats) -> tuple[Floats, int]:
    _, singular, vt = np.linalg.svd(matrix, full_matrices=False)
    rank = max(numerical_rank(singular), 1)
    return vt[:rank].T, rank
