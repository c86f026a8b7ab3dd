"""Credible sets: for each signal, the fewest effects that very probably include its cause."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mcreg.arrays import Floats, Ints
from mcreg.inference.affected import affected
from mcreg.inference.evidence import ALL, TIE, Evidence, Rivals

# This is added to the errors' variances, since their correlations are only estimates.
_ALLOWANCE = 0.4
_CERTAIN = 50.0  # log odds


@dataclass(frozen=True)
class Signal:
    """The members of a credible set, from the most probable down."""

    predictors: Ints
    responses: Ints
    probabilities: Floats
    estimates: Floats  # of each member's effect on the standardised data, if it is the cause


def signals_of(evidence: Evidence, forced: Ints, coverage: float) -> Iterator[Signal]:
    """A shared signal gives one for each response."""
    for j, k in evidence.leads():
        fitted = evidence.b[j].copy()
        with evidence.without(j, k):
            rivals = evidence.rivals_of_lead(j, k)
            if j in forced:  # It is known to act, so only its responses are in doubt.
                rivals = Rivals(np.array([j]), np.array([ALL]), np.array([_CERTAIN]))
            elif k == ALL:
                rivals = rivals._replace(odds=evidence.tempered(j, fitted, rivals.odds))
            predictors, responses, probabilities = _credible_set(rivals, coverage)
            if not probabilities.any():
                continue
            if k != ALL:
                estimates = _single_estimates(evidence, predictors, responses)
                yield Signal(predictors, responses, probabilities, estimates)
                continue
            shares, by_response = _shared_estimates(evidence, predictors)
        for m, (share, estimates) in enumerate(zip(shares, by_response.T, strict=True)):
            yield Signal(predictors, np.full(predictors.size, m), probabilities * share, estimates)


def _credible_set(rivals: Rivals, coverage: float) -> tuple[Ints, Ints, Floats]:
    order = np.lexsort([rivals.predictors, -rivals.odds.round(6)])
    odds = rivals.odds[order]
    shares = np.exp(odds - rivals.total) if np.isfinite(rivals.total) else np.zeros(odds.size)
    last = min(int(np.searchsorted(np.cumsum(shares), coverage)), odds.size - 1)
    kept = odds >= odds[last] - TIE  # Identical predictors stay together.
    members = order[kept]
    return rivals.predictors[members], rivals.responses[members], shares[kept] * expit(rivals.total)


def _single_estimates(evidence: Evidence, predictors: Ints, responses: Ints) -> Floats:
    columns, places = np.unique(responses, return_inverse=True)
    scores = evidence.scores(predictors, columns)[np.arange(places.size), places]
    curvature = evidence.lengths[predictors] * evidence.covariance.diagonal[responses]
    return scores / (curvature * evidence.scale[predictors, responses] * evidence.errors.free)


def _shared_estimates(evidence: Evidence, predictors: Ints) -> tuple[Floats, Floats]:
    """The probability that each response is affected, and the members' effects on each."""
    lengths, lead = evidence.lengths[predictors, None], predictors[0]
    slopes = evidence.products[predictors] / lengths + evidence.b[predictors]
    se = np.sqrt(evidence.vif(lead, ALL) * evidence.errors.shared_variances[lead] / lengths[0])
    shares, z = affected(slopes[0] / se, evidence.covariance.plus_identity(_ALLOWANCE))
    # The lead's estimates gain from the other responses, and each member's change in proportion.
    proportions = slopes @ slopes[0] / (slopes[0] @ slopes[0])
    return shares, (slopes + np.outer(proportions, z * se - slopes[0])) / evidence.scale[predictors]
