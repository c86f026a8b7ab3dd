"""The model of `infer`: Y = XB + a dense background + errors, with B a sum of a few signals.

A signal is the effect of one predictor on one response, or its effects on many. A `Fit` holds the
signals, and `Errors` holds what the residuals of a fit show about the rest of the model.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.inference.background import Background
from mcreg.inference.components import Components
from mcreg.inference.covariance import ErrorCovariance
from mcreg.inference.observations import Observations
from mcreg.inference.predictors import Predictors, squares
from mcreg.inference.sandwich import TINY, Inflation, moderated, sandwich

# A score's variance is at least this share of what the errors' covariance implies. Otherwise,
# chance effects on two identical responses would each seem certain, given the other.
_LEAST_OF_MODEL = 0.1
_SAMPLES_PER_PREDICTOR, _POWER = 10, 4
LARGEST_VARIANCE = 1e8  # of a prior, in squared standard errors. The limit keeps the sums accurate.


@dataclass(frozen=True)
class Fit:
    """Each signal is represented by its lead, which is its most probable predictor."""

    b: Floats  # the leads' effects, on the standardised data
    certain: Floats  # the same, times their probabilities under a prior that expects one signal
    shared: Ints  # the leads that act on all responses
    singles_expected: float  # the numbers of signals of each kind that the prior expects
    shared_expected: float


@dataclass(frozen=True)
class Errors:
    x: Predictors  # whitened for the groups, the covariates and the background
    covariance: ErrorCovariance
    lengths: Floats  # each predictor's sum of squares
    products: Floats  # X'R, with the residuals R in units of their SD
    score_variances: Floats  # of each column of R times the inverse correlation matrix
    shared_variances: Floats  # of each predictor's products, over its sum of squares
    inflation: Inflation
    free: float  # the share of a predictor that the other responses' residuals do not fit


@dataclass(frozen=True)
class Problem:
    data: Observations
    components: Components
    information: Floats  # as `Observations.information` gives it
    known_background: Background | None  # If there is none, it is estimated.

    @property
    def common_variance(self) -> float:
        """The prior variance that every effect gets: (n / 10p)⁴ squared standard errors."""
        ratio = self.data.whitening.df / (_SAMPLES_PER_PREDICTOR * len(self.information))
        return min(ratio**_POWER, LARGEST_VARIANCE)

    def background(self, fit: Fit | None) -> Background:
        """Doubtful signals stay in the residuals, since a background can mimic them."""
        data = self.data
        if fit is None:
            return Background.none(*data.y.shape)
        if self.known_background:
            return self.known_background
        residuals = data.whitening(data.residuals(fit.certain))
        if not data.is_plain:
            # Weights and clusters add variance along every component, which the sandwich covers.
            vectors = self.components.vectors
            ratios = sandwich(vectors, residuals, data.group_numbers, len(residuals))[0]
            design_effects = np.maximum(np.median(ratios, axis=0), 1)
            residuals = residuals - vectors @ (vectors.T @ residuals * (1 - design_effects**-0.5))
        return Background.of(self.components, residuals, data.whitening.df, data.units)

    def errors(self, fit: Fit, background: Background) -> Errors:
        data, (n, p), q = self.data, self.data.x.shape, fit.b.shape[1]
        whiten = data.whitening.with_variances(background.vectors, background.variances)
        x, residuals = data.x.whitened(whiten), whiten(data.residuals(fit.b))
        covariance = ErrorCovariance.of(residuals, data.units, background.batches)
        scores = covariance.solve(residuals := residuals / covariance.sd)
        lengths, units, (products, ratios) = np.empty(p), np.empty((p, 1)), np.empty((2, p, q))
        for span, block in x.blocks():
            lengths[span], products[span] = squares(block) + TINY, block.T @ residuals
            ratios[span], units[span] = sandwich(block, scores, data.group_numbers, n)
        df = np.maximum(whiten.df - np.count_nonzero(fit.b, axis=0), 1)
        inflation = moderated(ratios, units, n, np.minimum(df, data.most_df()))
        least = np.maximum(_LEAST_OF_MODEL * n * covariance.diagonal, 1)
        score_variances = np.maximum(squares(scores), least) / df * background.control
        shared_variances = inflation.ratio.mean(axis=1) * np.mean(n / df * background.control)
        return Errors(
            x, covariance, lengths, products, score_variances, shared_variances, inflation,
            covariance.free_share(whiten.df),
        )  # fmt: skip
