"""The posterior odds of every possible signal, given the effects that are in the model."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.inference import bayes_factors
from mcreg.inference.model import Errors, Fit
from mcreg.inference.predictors import squares
from mcreg.inference.sandwich import TINY, as_normal

ALL = -1  # in place of a response, for a signal that acts on all of them
Place = tuple[int, int]  # a predictor, and a response or ALL
TIE = 1e-6  # Log odds that differ by less are those of identical predictors.
_RIVAL_R2 = 0.1  # Two statistics with a smaller squared correlation show different signals.
_CLOSE_R2, _LOCAL_SHARE = 0.5, 0.7
# Shared leads seldom act on the same responses, so they confound each other only if they are
# closer.
_CLOSE_SHARED_R2 = 0.8
_RIDGE = 1e-4  # This lets leads that are collinear be fitted together.
_LEAST_INFORMATION = 0.01  # A response has no effect of a predictor that hardly varies where it is.


class Rivals(NamedTuple):
    """The places that could explain one signal, and the log odds of each."""

    predictors: Ints
    responses: Ints
    odds: Floats

    @property
    def total(self) -> float:
        return float(np.logaddexp.reduce(self.odds))


class Evidence:
    """The distribution of the errors stays fixed, so that a change of B costs one update of X'R.

    Here `b` holds the effects in units of the errors' SD, scaled so that X'X b is their part of
    X'R.
    """

    def __init__(self, errors: Errors, fit: Fit, information: Floats) -> None:
        self.errors, self.covariance, self.lengths = errors, errors.covariance, errors.lengths
        self.products = errors.products.copy()
        self._rotated = self.products @ self.covariance.vectors
        self.shared, (p, q) = set(fit.shared.tolist()), fit.b.shape
        self._testable = information > _LEAST_INFORMATION
        self.scale = np.maximum(information, _LEAST_INFORMATION) / self.covariance.sd
        self.b = fit.b * self._scales()
        self._start = fit.b, self.b.copy()
        self.single_prior = np.log(min(fit.singles_expected / (p * q), 0.5))
        self._shared_prior = np.log(min(fit.shared_expected / p, 0.5))
        self._shared = bayes_factors.SharedPrior(*self.covariance.spectrum)
        self._grams: dict[int, Floats] = {}
        self.prepare(np.flatnonzero(self.b.any(axis=1)).tolist())

    def _scales(self) -> Floats:
        """A shared signal is fitted to each response by itself, so the others take none of it."""
        scales = self.scale * self.errors.free
        scales[list(self.shared)] = self.scale[list(self.shared)]
        return scales

    @property
    def coefficients(self) -> Floats:
        coefficients, b = self._start
        return np.where(self.b, coefficients + (self.b - b) / self._scales(), 0)

    def leads(self) -> list[Place]:
        singles = [(j, k) for j, k in np.argwhere(self.b).tolist() if j not in self.shared]
        return [(j, ALL) for j in sorted(self.shared)] + singles

    def has(self, j: int, k: int) -> bool:
        return j in self.shared if k == ALL else bool(self.b[j, k]) and j not in self.shared

    def prepare(self, predictors: list[int]) -> None:
        """Compute these predictors' products with all the others in one pass."""
        if new := [j for j in dict.fromkeys(predictors) if j not in self._grams]:
            x = self.errors.x
            products = x.transposed_times(x.columns(np.array(new))).T.copy()
            self._grams.update(zip(new, products, strict=True))

    def _gram(self, j: int) -> Floats:
        self.prepare([j])
        return self._grams[j]

    def set_effects(self, j: int, row: Floats) -> None:
        changed, gram = np.flatnonzero(step := row - self.b[j]), self._gram(j)[:, None]
        self.products[:, changed] -= gram * step[changed]
        self._rotated -= gram * (step[changed] @ self.covariance.vectors[changed])
        self.b[j] = row

    def add(self, j: int, k: int) -> None:
        """Fit the effect, with the predictor's other effects, by generalised least squares."""
        row = self.b[j].copy()
        if k == ALL:
            row += self.products[j] / self.lengths[j] * self._testable[j]
            self.shared.add(j)
        else:
            row[k] = TINY  # A nonzero entry marks an effect as in the model.
            own = np.flatnonzero(row)
            scores = self.scores(np.array([j]), own)[0] / self.lengths[j]
            row[own] += np.linalg.solve(self.covariance.precision(own, own), scores)
        self.set_effects(j, row)

    def refit(self, responses: Ints) -> None:
        """Fit each response's leads together. One at a time, correlated ones converge slowly."""
        for k in responses[self.b[:, responses].any(axis=0)]:
            leads, own = np.flatnonzero(self.b[:, k]), np.array([k])
            scores = self.scores(leads, own)[:, 0] / self.covariance.diagonal[k]
            scores = np.where(np.isin(leads, list(self.shared)), self.products[leads, k], scores)
            step = np.linalg.solve(self._ridge(leads), scores)
            change = sum(
                self._grams[j] * each for j, each in zip(leads.tolist(), step, strict=True)
            )
            self.products[:, k] -= change
            self._rotated -= np.outer(change, self.covariance.vectors[k])
            self.b[leads, k] += step

    def joint_effects(self, prior_variance: float) -> tuple[Floats, Floats]:
        """The changes of b in a ridge regression of the residuals on all of X, and their z².

        The prior variance is in squared standard errors. This forms a p × p matrix.
        """
        self.prepare(everything := list(range(len(self.b))))
        gram = np.array([self._grams[j] for j in everything])
        inverse = np.linalg.inv(gram + np.diag(self.lengths) * (_RIDGE + 1 / prior_variance))
        changes, errors = inverse @ self.products, self.errors
        ratios = np.maximum(errors.shared_variances[:, None], errors.inflation.ratio)
        t_squared = changes**2 / (np.einsum("ij,ij->i", inverse @ gram, inverse)[:, None] * ratios)
        return changes, as_normal(t_squared, errors.inflation.df) * self._testable

    def remove(self, j: int, k: int) -> None:
        self.shared.discard(j)
        row = self.b[j] * (k != ALL)
        row[k] = 0
        self.set_effects(j, row)

    @contextmanager
    def without(self, j: int, k: int) -> Iterator[None]:
        row, shared = self.b[j].copy(), self.shared.copy()
        self.remove(j, k)
        yield
        self.set_effects(j, row)
        self.shared = shared

    def scores(self, rows: Ints, columns: Ints) -> Floats:
        """A block of X'R times the inverse of the errors' correlation matrix."""
        own = self.products[rows[:, None], columns] / self.covariance.floor
        return own - self._rotated[rows] @ self.covariance.correction[columns].T

    def single_odds(
        self, rows: Ints, columns: Ints, like: Place | None = None, vif: float = 1
    ) -> Floats:
        """The log odds of new effects. The rivals of the place `like` all get its variance."""
        cells, inflation = (rows[:, None], columns), self.errors.inflation
        variances = vif * self.lengths[rows, None] * self.errors.score_variances[columns]
        t_squared = self.scores(rows, columns) ** 2 / (variances * inflation.ratio[like or cells])
        df = inflation.df[like or cells]
        z_squared = as_normal(t_squared, df)
        if like:  # The best rival's residuals show the error variance, as in a likelihood ratio.
            shortfall = as_normal(t_squared.max() - t_squared, df)
            z_squared = np.maximum(z_squared.max() - shortfall, 0)
        odds = bayes_factors.of_one_effect(z_squared)
        return np.where(
            (self.b[cells] == 0) & self._testable[cells], odds + self.single_prior, -np.inf
        )

    def all_single_odds(self) -> Floats:
        return self.single_odds(np.arange(len(self.b)), np.arange(self.b.shape[1]))

    def shared_odds(self, rows: Ints, like: int | None = None, vif: float = 1) -> Floats:
        """The log odds of a shared signal, against the single effects that it would replace."""
        variances = vif * self.errors.shared_variances[rows if like is None else [like]]
        variances = (variances * self.lengths[rows])[:, None] * self.covariance.spectrum[0]

        def by_eigenvalue(products: Floats, rotated: Floats) -> Floats:
            rest = np.maximum(squares(products.T) - squares(rotated.T), 0)
            return np.column_stack([rotated**2, rest]) / variances

        fitted = self.lengths[rows, None] * self.b[rows]
        rotated, count = fitted @ self.covariance.vectors, np.count_nonzero(fitted, axis=1)
        z_squared = by_eigenvalue(self.products[rows] + fitted, self._rotated[rows] + rotated)
        each = by_eigenvalue(fitted, rotated).sum(axis=1) / np.maximum(count, 1)
        replaced = count * np.maximum(bayes_factors.of_one_effect(each) + self.single_prior, 0)
        odds = self._shared.log_bayes_factors(z_squared) + self._shared_prior - replaced
        possible = ~np.isin(rows, list(self.shared)) & (self.b.shape[1] > 1)
        return np.where(possible, odds, -np.inf)

    def tempered(self, j: int, b: Floats, odds: Any) -> Any:
        """The log odds of a shared signal with the effects b, from the likelihood ratio.

        The Wald statistic overstates them, since the covariance was fitted to the same residuals.
        """
        df = self.errors.inflation.df[j].mean()
        variance = self.vif(j, ALL) * self.errors.shared_variances[j] / self.lengths[j]
        wald = self.covariance.solve(b) @ b / variance + TINY
        return self._shared_prior + (odds - self._shared_prior) * as_normal(wald, df) / wald

    def is_local(self, j: int, weights: Floats) -> bool:
        """Whether its close correlates have most of a predictor's LD score, as in a linked block.

        If they do not, it follows a pattern of the whole of X, as it would under a batch.
        """
        r2, df = self._r_squared(j), self.errors.x.whiten.df
        return bool(weights @ (r2 * (r2 > _CLOSE_R2)) > _LOCAL_SHARE * (weights @ (r2 - 1 / df)))

    def _r_squared(self, j: int) -> Floats:
        return self._gram(j) ** 2 / (self.lengths * self.lengths[j])

    def vif(self, j: int, k: int) -> float:
        """The variance inflation factor of a lead, from the other leads that are close to it."""
        leads = np.array(sorted(self.shared), int) if k == ALL else np.flatnonzero(self.b[:, k])
        products, least = self._gram(j)[leads], _CLOSE_SHARED_R2 if k == ALL else _CLOSE_R2
        close = (products**2 > least * self.lengths[leads] * self.lengths[j]) & (leads != j)
        if not close.any():
            return 1.0
        explained = products[close] @ np.linalg.solve(self._ridge(leads[close]), products[close])
        return float(1 / (1 - explained / self.lengths[j]))

    def _ridge(self, leads: Ints) -> Floats:
        """The Gram matrix of some leads, with a small ridge."""
        gram = np.array([self._grams[j][leads] for j in leads.tolist()])
        return gram + _RIDGE * np.diag(self.lengths[leads])

    def rivals_of_lead(self, j: int, k: int) -> Rivals:
        """For a lead that was just taken out.

        The other leads keep their effects, so two close ones with opposite effects would each seem
        certain, even if they fitted only noise. The total odds therefore allow for its `vif`.
        """
        rivals = self.rivals(j, k)
        if (vif := self.vif(j, k)) == 1 or not np.isfinite(rivals.total):
            return rivals
        return rivals._replace(odds=rivals.odds - rivals.total + self.rivals(j, k, vif).total)

    def rivals(self, j: int, k: int, vif: float = 1) -> Rivals:
        """The places whose statistics are correlated with that of this place, itself included."""
        r2 = self._r_squared(j)
        rows = np.flatnonzero(r2 > _RIVAL_R2)
        if k == ALL:
            return Rivals(rows, np.full(rows.size, ALL), self.shared_odds(rows, j, vif))
        partial = self.covariance.partial_correlations(k) ** 2
        columns = np.flatnonzero(partial > _RIVAL_R2)
        i, m = np.nonzero(r2[rows, None] * partial[columns] > _RIVAL_R2)
        return Rivals(rows[i], columns[m], self.single_odds(rows, columns, (j, k), vif)[i, m])
