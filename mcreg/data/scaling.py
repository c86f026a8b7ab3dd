"""The centring, covariate adjustment and scaling that are learnt from the training samples.

The solver sees X and Y as the scaled residuals of their regressions on the *terms*, which are the
intercept and the covariates. Constant columns are left out. With complete Y that removes the terms
from the problem (the Frisch–Waugh–Lovell theorem). With missing responses it does not, so the terms
then come first in the design matrix, as unpenalised and error-free variables.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.moments import COLLINEAR, Moments
from mcreg.data.steps import MeanImputation, Steps
from mcreg.data.undetermined import EVERY_RESPONSE, Undetermined
from mcreg.linear_algebra import thin_svd

_UNOBSERVED = 1e-10  # a smaller share of a term's sum of squares is rounding error


class Scaling:
    def __init__(self, data: Dataset, scale: str) -> None:
        """Learn from `data`, whose weights must be positive. `scale` is the option of that name."""
        (n, p, q), weights = data.shape, data.weights / data.weights.sum()
        root = np.sqrt(weights)[:, None]
        self.y, self.z = Moments.of(data.y, weights), Moments.of(data.z, weights)
        self._z_basis, null_space = _orthonormalising(root * (data.z - self.z.mean), self.z)
        terms, rank = root * self.terms(data.z), self._z_basis.shape[1]

        # The regressions of the centred X and Y on the terms.
        self.x_effects: Floats = np.zeros((1 + rank, p))
        self.y_effects: Floats = np.zeros((1 + rank, q))
        self.x_residual_sd, parts = np.empty(p), []
        for columns in chunks(p, n):
            x = data.predictors(columns)
            parts.append(part := Moments.of(x, weights))
            self.x_residual_sd[columns] = part.sd * np.sqrt(part.observed)
            if rank:
                x = root * np.nan_to_num(x - part.mean)
                self.x_effects[:, columns], self.x_residual_sd[columns], _ = _regress(terms, x)
        self.x, y_residual_sd = Moments.joined(parts), self.y.sd
        free = {EVERY_RESPONSE: np.hstack([-null_space @ self.z.mean[:, None], null_space])}
        if rank:
            y = root * (data.y - self.y.mean)
            self.y_effects, y_residual_sd, unobserved = _regress(terms, y)
            free |= {k: self.in_z_units(vt.T).T for k, vt in unobserved.items()}
        responses = np.repeat(list(free), list(map(len, free.values())))
        self.undetermined = (
            Undetermined(responses, np.vstack(list(free.values()))) if responses.size else None
        )

        # What each column is divided by. Errors and standardised effects are given in `y_scale`.
        self.x_unit = np.where(self.x.varies & (scale != "none"), self.x.sd, 1)
        self.y_unit = self.y_scale = np.where(self.y.varies & (scale == "both"), self.y.sd, 1)
        if scale == "both" and self.y.varies.any():
            # The noise in a response's gradient grows with the root of its sample size. In these
            # units it is the same for all responses, so that one λ suits them all.
            share = self.y.observed / self.y.observed[self.y.varies].max()
            self.y_unit = self.y_scale * np.sqrt(np.where(self.y.varies, share, 1))
        self.x_varies = self.x.varies & (self.x_residual_sd > COLLINEAR * self.x.sd)
        self.y_varies = self.y.varies & (y_residual_sd > COLLINEAR * self.y.sd)
        # The columns that the solver sees, and how many rows of its B belong to the terms.
        self.predictors, self.responses = _at_least_one(self.x_varies), _at_least_one(self.y_varies)
        self.fixed_rows = 1 + rank if np.isnan(data.y[:, self.responses]).any() else 0
        self.steps = self.steps_for(gaps=data.x.missing_cells > 0)

    def steps_for(self, gaps: bool) -> Steps:
        """The steps that were learnt. New samples may have `gaps` although training had none."""
        return (MeanImputation(self.x.mean),) if gaps else ()

    @cached_property
    def x_pooled_sd(self) -> float:
        """The pooled standard deviation of the scaled X."""
        return _pooled((self.x.sd / self.x_unit)[self.predictors])

    @cached_property
    def y_pooled_sd(self) -> float:
        return _pooled((self.y.sd / self.y_scale)[self.responses])

    def phi(self, error_variance: Floats | None) -> Floats:
        """The diagonal of Φ on the scaled data, from any known error variances in X's units."""
        if error_variance is None:
            return np.ones(self.x_unit.size)
        return error_variance / self.x_unit**2

    def terms(self, z: Floats) -> Floats:
        """The intercept and the covariates, in a basis that is orthonormal in training."""
        return np.hstack([np.ones((len(z), 1)), (z - self.z.mean) @ self._z_basis])

    def targets(self, data: Dataset) -> Floats:
        """The Y that the solver sees."""
        residuals = data.y - (self.y.mean + self.terms(data.z) @ self.y_effects)
        return (residuals * (self.y_varies / self.y_unit))[:, self.responses]

    @cached_property
    def x_on_terms(self) -> Floats:
        """The coefficients of the uncentred X on the terms."""
        return np.vstack([self.x_effects[0] + self.x.mean, self.x_effects[1:]])

    def fixed_effects(
        self, explained: Floats | float = 0.0, solved: Floats | None = None
    ) -> Floats:
        """The intercepts and the covariates' coefficients, in the original units.

        `explained` is `x_on_terms` times B, and `solved` holds the solver's rows for the terms.
        With neither, these are the coefficients of the model with no predictors.
        """
        effects = self.y_effects - explained
        if solved is not None and solved.size:
            effects[:, self.responses] += solved * self.x_pooled_sd * self.y_unit[self.responses]
        if not self.z.mean.size:
            return effects + self.y.mean
        fixed = self.in_z_units(effects)
        fixed[0] += self.y.mean
        return fixed

    def in_z_units(self, effects: Floats) -> Floats:
        """Coefficients of the terms, as those of the intercept and the covariates."""
        slopes = self._z_basis @ effects[1:]
        return np.vstack([effects[0] - self.z.mean @ slopes, slopes])


def _orthonormalising(weighted: Floats, moments: Moments) -> tuple[Floats, Floats]:
    """The matrix that takes centred, weighted covariates to an orthonormal basis of their span.

    The rows of the second matrix span the combinations of the covariates that are constant.
    """
    if not weighted.size:
        return np.empty((0, 0)), np.empty((0, 0))
    unit = np.where(moments.varies, moments.sd, np.abs(moments.mean) + (moments.mean == 0))
    _, singular, vt = np.linalg.svd(np.linalg.qr(weighted * (moments.varies / unit), "r"))
    rank = np.count_nonzero(singular > COLLINEAR)
    return (vt[:rank] / singular[:rank, None] * (moments.varies / unit)).T, vt[rank:] / unit


def _regress(terms: Floats, values: Floats) -> tuple[Floats, Floats, dict[int, Floats]]:
    """Regress each column's observed cells on orthonormal terms.

    Return the effects, the residual norms, and by column the directions that its cells leave free.
    """
    effects, missing, free = terms.T @ np.nan_to_num(values), np.isnan(values), {}
    for k in np.flatnonzero(missing.any(axis=0)).tolist():
        # Without the missing rows USV', the terms' Gram matrix is I − VS²V'.
        _, singular, vt = thin_svd(terms[missing[:, k]])
        left = 1 - singular**2
        inverse = 1 / np.where(left > _UNOBSERVED, left, np.inf)
        effects[:, k] += (inverse - 1) * (vt @ effects[:, k]) @ vt
        free[k] = vt[left <= _UNOBSERVED]
    return effects, np.linalg.norm(np.nan_to_num(values - terms @ effects), axis=0), free


def _at_least_one(varies: Bools) -> Ints:
    """The columns that vary. If none does, one column of zeros keeps the problem well formed."""
    return np.flatnonzero(varies) if varies.any() else np.zeros(1, np.intp)


def _pooled(sd: Floats) -> float:
    return float(np.sqrt(sd @ sd / sd.size)) or 1.0
