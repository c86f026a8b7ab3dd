"""The uncertainty that regression calibration adds to the estimates of the true effects.

The estimates solve (Σx − Σu)B = cov(X, Y). Errors in the estimated Σu and Σx therefore move B by
Σz⁻¹(δΣu − δΣx Σx⁻¹Σu)B. That is a sum over the samples, so its variance has a sandwich estimate.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import expit

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.regression_calibration import RegressionCalibration
from mcreg.inference.bayes_factors import of_one_effect
from mcreg.inference.effects import Effects
from mcreg.inference.multiplicity import q_values
from mcreg.inference.predictors import squares
from mcreg.inference.sandwich import as_normal


def with_calibration_variance(
    effects: Effects, calibration: RegressionCalibration, measured: Dataset
) -> Effects:
    """`effects` are those of the calibrated predictors, which treat the calibration as known."""
    tests, sd = effects.conditional, calibration.sd[effects.predictors, None]
    # An effect counts by its probability, or the noise in very many null estimates would add up.
    likely = np.maximum(effects.probabilities, 1 - q_values(tests.p.ravel()).reshape(tests.p.shape))
    b = np.zeros((calibration.sd.size, effects.responses.size))
    b[effects.predictors] = np.nan_to_num(tests.estimate * likely * effects.units) * sd
    added = _variances(calibration, measured.weighted(), b * calibration.corrected[:, None])
    se = np.sqrt(tests.se**2 + added[effects.predictors] / (sd * effects.units) ** 2)
    tests = replace(tests, se=se)
    # The search did not know of this variance, so no effect can be more probable than its test
    # says.
    prior = min(max(effects.probabilities.mean(), 1 / se.size), 0.5)
    z_squared = as_normal((tests.estimate / se) ** 2, tests.df)
    ceilings = expit(of_one_effect(z_squared) + np.log(prior / (1 - prior)))
    return replace(effects, conditional=tests, ceilings=ceilings)


def _variances(calibration: RegressionCalibration, data: Dataset, b: Floats) -> Floats:
    """For the effects `b` of the standardised true predictors."""
    assert data.errors
    weights, counts = data.weights / data.weights.sum(), data.errors.counts[data.x_rows]
    x = calibration.standardised(data) * np.sqrt(weights[:, None])
    expected = np.empty((len(x), b.shape[1]))
    for count in np.unique(counts):
        expected[counts == count] = calibration.expected_errors(x[counts == count], count) @ b
    contrasts, owners = data.errors.among(data.x_rows, data.weights)
    contrasts /= calibration.sd
    # Each source is a sum of terms, with one from each of some samples.
    sources: list[tuple[Floats, Floats, Ints]] = [
        (calibration.true.solve(x), -expected, np.arange(len(x)))
    ]
    if owners.size:
        sources.append(
            (calibration.true.solve(contrasts), weights @ (1 / counts) * contrasts @ b, owners)
        )
    groups, units = data.group_numbers, data.group_count
    variances = np.zeros(b.shape)
    for k in np.flatnonzero(b.any(axis=0)):
        influences = np.zeros((units, len(b)))
        for left, right, samples in sources:
            cells = groups[samples], np.arange(samples.size)
            sums = sparse.csr_array((right[:, k], cells), (units, samples.size)) @ left
            shares = np.bincount(groups[samples], weights[samples], units) / weights[samples].sum()
            influences += sums - np.outer(shares, sums.sum(axis=0))
        variances[:, k] = squares(influences) * units / (units - 1)
    return variances
