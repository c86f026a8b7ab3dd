"""The dense background: relatedness, ancestry and hidden batches.

Each of these makes samples with similar predictors have similar responses, so it adds variance
along the leading principal components of X. A linear mixed model gives that variance a smooth form.
A component that stands out from the others may be a batch, and gets a variance of its own. Genomic
control (Devlin and Roeder 1999) then allows for whatever is left in each response.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.inference.components import Components
from mcreg.inference.covariance import ErrorCovariance
from mcreg.inference.predictors import squares
from mcreg.inference.sandwich import TINY

_HERITABILITIES = np.r_[0, 0.02, 0.05:0.96:0.05]
_MOST_CONTROL = 1.7  # A larger excess is more likely to be that of many real effects.
_OUTSTANDING = 4  # times the median eigenvalue
_BATCH_EVIDENCE, _CONTROL_EVIDENCE = 3, 2  # An excess of so many standard errors is left to chance.
# A component is only an estimate of a batch, so it leaves some of that batch in the predictors.
# This share of its variance stays in the errors' covariance, which keeps tests away from those
# responses.
_LEFT_OF_BATCH = 0.1


@dataclass(frozen=True)
class Background:
    vectors: Floats  # the components
    variances: Floats  # along each of them, relative to that of the other directions
    batches: Floats  # the responses' components along each direction that shows a batch
    control: Floats  # the factor by which the variance of each response's statistics is raised
    share: float  # of the residual variance, in the mean over the responses

    @classmethod
    def none(cls, n: int, q: int) -> Background:
        return cls(np.empty((n, 0)), np.empty(0), np.empty((0, q)), np.ones(q), 0.0)

    @classmethod
    def of(cls, components: Components, residuals: Floats, df: int, units: Ints) -> Background:
        along = components.vectors.T @ residuals

        def whitened(variances: Floats) -> Floats:
            return residuals - components.vectors @ (along * (1 - variances**-0.5)[:, None])

        variances, excess = _mixed_model(components, along, squares(residuals), df)
        outstanding = components.values > _OUTSTANDING * components.median
        variances[outstanding] *= np.maximum(excess[outstanding], 1)
        # A batch may act on only one combination of the responses, which their mean would dilute.
        covariance = ErrorCovariance.of(errors := whitened(variances), units, along[:0])
        typical = np.mean(covariance.held_out_distances(errors, len(errors))) + TINY
        own = along[outstanding] / np.sqrt(variances[outstanding, None])
        q = along.shape[1]
        chi_squared = q * covariance.held_out_distances(own, len(errors)) / typical
        factors = 1 + np.maximum(chi_squared - q - _BATCH_EVIDENCE * (2 * q) ** 0.5, 0)
        variances[outstanding] *= factors
        left = np.sqrt(_LEFT_OF_BATCH * (1 - 1 / factors))
        batches = (along[outstanding] * left[:, None])[factors > 1]

        errors = whitened(variances)
        scores = covariance.solve(errors / covariance.sd)
        share = 1 - np.mean((squares(errors) + TINY) / (squares(residuals) + TINY))
        control = _control(components, variances, scores, df)
        return cls(components.vectors, variances, batches, control, float(share))


def _mixed_model(components: Components, along: Floats, totals: Floats, df: int) -> Floats:
    """The variance along each component, and the responses' mean square there relative to it.

    The responses share one heritability, which has the highest restricted likelihood.
    """
    kept, spectrum = components.values.size, components.spectrum
    spectrum = spectrum * (scale := df / spectrum.sum())
    # All the other directions count as one, at their mean eigenvalue.
    counts = np.r_[np.ones(kept), max(df - kept, 0)]
    values = np.r_[spectrum[:kept], spectrum[kept:].sum() / max(counts[-1], 1)]
    sums = np.vstack([along**2, np.maximum(totals - squares(along), 0)])
    candidates = 1 + _HERITABILITIES[:, None] * (values - 1)
    rss = 1 / candidates @ sums + TINY
    best = np.argmin(np.log(candidates) @ counts + df * np.log(rss).mean(axis=1))
    variances = candidates[best, :-1]
    # With few predictors, every effect lies along the components. So only the excess over the
    # median component shows a background.
    median = 1 + _HERITABILITIES[best] * (scale * components.median - 1)
    excess = np.mean(along**2 / rss[best], axis=1) * df / variances
    return np.array([np.maximum(variances / median, 1), excess])


def _control(components: Components, variances: Floats, scores: Floats, df: int) -> Floats:
    """Each response's mean squared z statistic over the predictors, less what chance explains."""
    weights = components.values / variances
    weights /= weights.sum() + components.others.sum()
    z_squared = (components.vectors.T @ scores) ** 2 / (squares(scores) / df + TINY)
    excess = weights @ (z_squared - 1) - _CONTROL_EVIDENCE * np.sqrt(2 * weights @ weights)
    return np.clip(1 + excess, 1, _MOST_CONTROL)
