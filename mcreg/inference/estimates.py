"""The estimate and the standard error of every effect, with the other predictors held fixed.

Each effect in turn is left free, while every other has a normal prior whose variance is its
posterior mean square. So a certain signal is adjusted for in full, and a doubtful rival widens the
interval. Every effect also gets a variance that grows with the number of samples for each
predictor. With many samples nothing is shrunk, and the estimates are those of least squares.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import stdtr, stdtrit

from mcreg.arrays import Floats, Ints
from mcreg.inference.background import Background
from mcreg.inference.covariance import LEAST_SD
from mcreg.inference.evidence import Evidence
from mcreg.inference.model import LARGEST_VARIANCE, Problem
from mcreg.inference.predictors import squares
from mcreg.inference.sandwich import TINY, moderated, sandwich
from mcreg.inference.whitening import Whitening

LEVEL = 0.95  # of the confidence intervals
# The variances, in squared standard errors, of effects on other responses that may have been
# missed.
_MISSED, _MISSED_OF_SHARED = 0.5, 5
_DF_OF_CHOICE = (
    2  # Choosing a lead costs so many degrees of freedom, beyond that of its coefficient.
)
_ALIASED = 1e-9  # A predictor with less than this share of its sum of squares left is constant.


@dataclass(frozen=True)
class Tests:
    """Matrices with a row for each predictor. An effect with no estimate has an infinite `se`."""

    estimate: Floats
    se: Floats
    df: Floats

    @property
    def margin(self) -> Floats:
        """Half the width of the confidence interval."""
        values, places = np.unique(self.df, return_inverse=True)
        return stdtrit(values, (1 + LEVEL) / 2)[places].reshape(self.df.shape) * self.se

    @property
    def p(self) -> Floats:
        return 2 * stdtr(self.df, -np.abs(self.estimate) / self.se)


@dataclass(frozen=True)
class Posterior:
    """What the estimates need of the fitted model."""

    background: Background
    y: Floats  # the responses, less the noise that they share
    sd: Floats  # of the errors that remain
    mean_squares: sparse.csc_array  # of the effects that are in a credible set or in the model
    common_variance: float
    searched: Floats  # the degrees of freedom that each response lost to the choice of its leads
    leads: Ints
    # These are added to the leads' estimates and variances, since their other effects are
    # uncertain.
    shifts: Floats
    variances: Floats

    @classmethod
    def of(
        cls, problem: Problem, evidence: Evidence, background: Background, mean_squares: Floats
    ) -> Posterior:
        data, b, common = problem.data, evidence.coefficients, problem.common_variance
        covariance = evidence.covariance.plus_identity(allowance := common + _MISSED)
        noise = covariance.solve(data.residuals(b) / covariance.sd) * covariance.sd
        free = covariance.free_share(data.whitening.df)
        noise /= covariance.diagonal * free
        y, sd = data.x.times(b) + noise, noise.std(axis=0)

        leads = np.flatnonzero(b.any(axis=1))
        shifts, added = np.empty((2, leads.size, b.shape[1]))
        # The allowance only damps the weights. The residuals lack it, so each variance must too.
        usual = 1 / covariance.diagonal - allowance * covariance.borrowed(np.zeros(b.shape[1]))
        for i, j in enumerate(leads):
            root = np.sqrt(evidence.lengths[j])
            z, unit = evidence.products[j] / root, evidence.scale[j] * root
            known = covariance.solve(z) / covariance.diagonal
            priors = mean_squares[j] * unit**2 + _MISSED_OF_SHARED * (j in evidence.shared)
            # A huge effect is free in any case, and would only cost digits.
            fitted = evidence.b[j] * root * (priors < LARGEST_VARIANCE)
            priors = np.minimum(priors, LARGEST_VARIANCE)
            estimates, variances = covariance.given_the_others(z + fitted, priors)
            variances -= allowance * covariance.borrowed(priors)
            shifts[i] = (estimates - fitted - known) / unit
            added[i] = np.maximum(variances - usual, 0) / unit**2
        chosen = np.count_nonzero(np.delete(b, data.forced, axis=0), axis=0)
        searched = _DF_OF_CHOICE * chosen / (1 + common)
        nuisance = sparse.csc_array(np.maximum(mean_squares, b**2))
        return cls(background, y, sd, nuisance, common, searched, leads, shifts, added)


def conditional_tests(shared: tuple[Problem, Posterior], responses: Ints) -> Tests:
    """For some responses that are observed on the same samples."""
    problem, posterior = shared
    data, components, background = problem.data, problem.components, posterior.background
    design = data.whitening_of(responses[0])
    directions, batches = (
        each if data.groups is None else data.groups.undone(each)
        for each in (components.vectors, background.vectors)
    )
    added = background.variances - 1
    whiten = design.with_random_effects(design(batches * np.sqrt(added))[:, added > 0])
    x, typical = data.x.whitened(whiten), components.spectrum.sum() / components.weights.sum()
    common = Whitening.none(len(data.y)).with_random_effects(
        whiten(directions * np.sqrt(components.values * posterior.common_variance / typical))
    )
    regressions = [_Regression(whiten, common, problem, posterior, k) for k in responses.tolist()]
    p = x.shape[1]
    estimate, variance, ratio, units = np.empty((4, p, responses.size))
    for span, block in x.blocks():
        shrunk = common(common(block))
        for i, each in enumerate(regressions):
            found = each.test(span, block, shrunk, data.group_numbers)
            estimate[span, i], variance[span, i], ratio[span, i], units[span, i] = found
    estimate[posterior.leads] += posterior.shifts[:, responses]
    variance[posterior.leads] += posterior.variances[:, responses]
    variance[problem.information[:, responses] < _ALIASED] = np.inf
    df = np.minimum([each.df for each in regressions], data.most_df(responses[0]))
    inflation = moderated(ratio, units, design.size, df)
    variance *= inflation.ratio * background.control[responses]
    return Tests(estimate, np.sqrt(variance), np.array(inflation.df))


class _Regression:
    """One response's ridge regression, in which each predictor in turn is unpenalised."""

    def __init__(
        self, whiten: Whitening, common: Whitening, problem: Problem, posterior: Posterior, k: int
    ) -> None:
        data, own = problem.data, posterior.mean_squares[:, [k]].tocoo()
        self._size, self._members = whiten.size, own.row
        self._y = whiten(posterior.y[:, [k]])
        columns = whiten(data.x.columns(own.row))
        self._effects = columns * np.sqrt(own.data)
        # Each prior SD, relative to that of the errors. A forced predictor is hardly shrunk at all.
        widest = np.sqrt(LARGEST_VARIANCE / whiten.size)
        spread = np.minimum(np.sqrt(own.data) / max(posterior.sd[k], LEAST_SD), widest)
        spread[np.isin(own.row, data.forced)] = widest
        signals = Whitening.none(len(columns)).with_random_effects(common(columns * spread))
        self._signals = common(signals.basis) * np.sqrt(1 - (1 - signals.removed) ** 2)

        self._residuals = self._solve(self._y, common(common(self._y)))
        # The residuals' expected sum of squares is the error variance times this trace.
        df = whiten.df - np.sum(1 - (1 - common.removed) ** 4)
        df += (
            squares(self._signals.T @ self._signals).sum()
            - 2 * squares(common(self._signals)).sum()
        )
        self.df = max(df - posterior.searched[k], df / 2, 1)
        self._variance = max(squares(self._residuals)[0] / self.df, LEAST_SD**2)

    def _solve(self, columns: Floats, shrunk: Floats) -> Floats:
        """The inverse covariance times some columns, given that product without the signals."""
        return shrunk - ((columns.T @ self._signals) @ self._signals.T).T

    def test(self, span: slice, x: Floats, shrunk: Floats, groups: Ints | None) -> Floats:
        """The estimates, their classical variances, and what `sandwich` gives."""
        contrasts = self._solve(x, shrunk)
        contrasts /= np.einsum("ij,ij->j", contrasts, x) + TINY
        biases = contrasts.T @ self._effects
        biases[np.arange(span.start, span.stop)[:, None] == self._members] = 0
        variance = self._variance * squares(contrasts) + squares(biases.T) + TINY
        ratio, units = sandwich(contrasts, self._residuals, groups, self._size)
        return np.array([self._y[:, 0] @ contrasts, variance, ratio[:, 0], units[:, 0]])


def marginal_tests(shared: tuple[Problem, Posterior], responses: Ints) -> Tests:
    """Each predictor by itself. Without weights or groups, these are the ordinary t tests."""
    data = shared[0].data
    whiten = data.whitening_of(responses[0])
    y, p, df = whiten(data.y[:, responses]), data.x.shape[1], max(whiten.df - 1, 1)
    lengths, units, (slopes, ratios) = (
        np.empty((p, 1)),
        np.empty((p, 1)),
        np.empty((2, p, responses.size)),
    )
    for span, block in data.x.whitened(whiten).blocks():
        lengths[span, 0] = squares(block) + TINY
        slopes[span] = block.T @ y / lengths[span]
        if not data.is_plain:
            ratios[span], units[span] = sandwich(block, y, data.group_numbers, whiten.size)
    variance = np.maximum(squares(y) - slopes**2 * lengths, TINY) / (df * lengths)
    variance[shared[0].information[:, responses] < _ALIASED] = np.inf
    if data.is_plain:
        return Tests(slopes, np.sqrt(variance), np.full(slopes.shape, df))
    inflation = moderated(ratios, units, whiten.size, min(df, data.most_df(responses[0])))
    return Tests(slopes, np.sqrt(variance * inflation.ratio), np.array(inflation.df))
