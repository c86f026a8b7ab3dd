"""The search for the signals.

A sweep estimates the background and the errors' distribution from the residuals. It then takes out
each lead and puts in the most probable of its rivals, and adds any signal that is more probable
than not. The first sweeps expect many signals, since the errors' covariance would otherwise absorb
them. The later ones estimate their number, by empirical Bayes.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from mcreg.arrays import Floats
from mcreg.inference import bayes_factors
from mcreg.inference.evidence import ALL, TIE, Evidence, Place
from mcreg.inference.model import Fit, Problem

SWEEPS, _OPTIMISTIC_SWEEPS = 8, 4
_OPTIMISTIC_EFFECTS = 8  # for each response
_PROMISING = -2  # A place with lower log odds is not tried, even with its rivals.
_SHARED_TRIES = 10
_SAMPLES_PER_SINGLE, _SAMPLES_PER_SHARED = 4, 6  # These limit the size of a response's model.
_EM_STEPS = 50
# So many signals are not counted, or a few chance ones would vouch for each other.
_OWN_SUPPORT = 2
# Masked effects are sought once, among few enough predictors to invert their Gram matrix. They
# support each other from then on, so they need high log odds under a prior that expects one signal.
_MASKED_SWEEP, _MOST_FOR_MASKED, _MASKED_ODDS = 2, 1000, 3


def start(problem: Problem) -> Fit:
    """Fit the signals of linked blocks first, since the background could otherwise absorb them."""
    p, q = problem.information.shape
    fit = Fit(np.zeros((p, q)), np.zeros((p, q)), np.empty(0, int), _OPTIMISTIC_EFFECTS * q, 1.0)
    search = _Search(problem, fit, with_background=False)
    for _ in range(_OPTIMISTIC_EFFECTS):
        if not search.add_promising(only_local=True):
            break
    return search.fit(fit.singles_expected, fit.shared_expected)


def sweep(problem: Problem, fit: Fit, number: int) -> Fit:
    search = _Search(problem, fit, with_background=True)
    search.revisit()
    while search.add_promising():
        pass
    if number == _MASKED_SWEEP and search.add_masked(problem.common_variance):
        while search.add_promising():
            pass
    search.evidence.refit(np.flatnonzero(np.count_nonzero(search.evidence.b, axis=0) > 1))
    if number < _OPTIMISTIC_SWEEPS:
        return search.fit(fit.singles_expected, fit.shared_expected)
    return search.fit(search.singles_expected(), max(len(search.evidence.shared), 0.5))


class _Search:
    def __init__(self, problem: Problem, fit: Fit, with_background: bool) -> None:
        errors = problem.errors(fit, problem.background(fit if with_background else None))
        self.evidence = Evidence(errors, fit, problem.information)
        self._df, self._forced = errors.x.whiten.df, set(problem.data.forced.tolist())
        self._weights = problem.components.weights
        self._odds: dict[Place, float] = {}  # of each lead and its rivals, when it last entered
        for j in sorted(self._forced):
            self.evidence.add(j, ALL)

    def revisit(self) -> None:
        evidence = self.evidence

        def strength(lead: Place) -> float:
            """Of leads that are close, the weakest must be the first to go."""
            j, k = lead
            b, vif = evidence.b[j] if k == ALL else evidence.b[j, [k]], evidence.vif(j, k)
            return float(evidence.lengths[j] * (b @ b) / vif) if vif > 1 else np.inf

        for j, k in sorted(evidence.leads(), key=strength):
            if j in self._forced or not evidence.has(j, k):
                continue
            evidence.remove(j, k)
            if self._add_best((j, k), was_lead=True):
                continue
            if k == ALL:  # It may act on one response, where a close lead relies on it.
                best = int(self._own_odds(j).argmax())
                if evidence.vif(j, best) > 1:
                    self._add_best((j, best), was_lead=True)
            if evidence.vif(j, k) > 1:  # The close leads must take up its effects.
                evidence.refit(np.arange(evidence.b.shape[1]) if k == ALL else np.array([k]))

    def add_promising(self, only_local: bool = False) -> bool:
        """Try the best place of each response, and the best shared signals."""
        evidence = self.evidence
        single, shared = (
            evidence.all_single_odds(),
            evidence.shared_odds(np.arange(len(evidence.b))),
        )
        single[:, np.count_nonzero(evidence.b, axis=0) * _SAMPLES_PER_SINGLE >= self._df] = -np.inf
        shared[:] = shared if self._has_room_for_shared else -np.inf
        best = single.argmax(axis=0).tolist()
        tries = [(single[j, k], j, k) for k, j in enumerate(best) if single[j, k] > shared[j]]
        leading = {j for j in best if shared[j] >= single[j].max()}
        leading.update(np.argsort(-shared)[:_SHARED_TRIES].tolist())
        tries += [(shared[j], j, ALL) for j in leading]
        places = [(j, k) for odds, j, k in sorted(tries, reverse=True) if odds > _PROMISING]
        evidence.prepare([j for j, _ in places])
        places = [
            each for each in places if not only_local or evidence.is_local(each[0], self._weights)
        ]
        return sum(self._add_best(place, was_lead=False) for place in places) > 0

    def add_masked(self, prior_variance: float) -> bool:
        """Add effects that show only together, as opposite ones of correlated predictors do.

        They enter only if a multiple regression leaves little doubt of each, so this needs more
        samples than predictors.
        """
        evidence = self.evidence
        if len(evidence.b) > min(self._df, _MOST_FOR_MASKED):
            return False
        changes, z_squared = evidence.joint_effects(prior_variance)
        odds = bayes_factors.of_one_effect(z_squared) - np.log(z_squared.size)
        masked = odds > _MASKED_ODDS
        for j in np.flatnonzero(masked.any(axis=1)).tolist():
            evidence.set_effects(j, evidence.b[j] + changes[j] * masked[j])
        self._odds.update({(j, k): odds[j, k] for j, k in np.argwhere(masked).tolist()})
        return bool(masked.any())

    def _add_best(self, place: Place, was_lead: bool) -> bool:
        """A former lead gives way to its best rival. A new place enters only if it is the best."""
        evidence = self.evidence
        rivals = evidence.rivals_of_lead(*place) if was_lead else evidence.rivals(*place)
        if (total := rivals.total) <= 0:
            return False
        best = np.flatnonzero(rivals.odds >= rivals.odds.max() - TIE)
        places = list(
            zip(rivals.predictors[best].tolist(), rivals.responses[best].tolist(), strict=True)
        )
        if not was_lead and place not in places:
            return False
        j, k = place if place in places else places[0]
        vif = evidence.vif(*place) if was_lead else 1
        if k == ALL and not self._may_be_shared(j, rivals.odds.max(), vif):
            return False
        evidence.add(j, k)
        self._odds[j, k] = evidence.tempered(j, evidence.b[j], total) if k == ALL else total
        return True

    def _may_be_shared(self, j: int, odds: float, vif: float) -> bool:
        return odds > self._own_odds(j, vif).max() and self._has_room_for_shared

    def _own_odds(self, j: int, vif: float = 1) -> Floats:
        """The log odds of a predictor's single effect on each response."""
        responses = np.arange(self.evidence.b.shape[1])
        return self.evidence.single_odds(np.array([j]), responses, vif=vif)[0]

    @property
    def _has_room_for_shared(self) -> bool:
        return len(self.evidence.shared) * _SAMPLES_PER_SHARED < self._df

    def singles_expected(self) -> float:
        """The number with the highest penalised marginal likelihood, and at least 1."""
        evidence, size = self.evidence, self.evidence.b.size
        leads = [self._odds[lead] for lead in evidence.leads() if lead[1] != ALL]
        odds: Floats = np.r_[leads, evidence.all_single_odds().ravel()] - evidence.single_prior
        # A Bayes factor below 1 gives a probability that is nearly proportional to the prior's.
        strong, weak = odds[odds > 0], np.exp(odds[odds <= 0]).sum()
        expected = np.exp(evidence.single_prior) * size
        for _ in range(_EM_STEPS):
            share = min(expected / size, 0.5)
            expected = max(expit(strong + np.log(share)).sum() + weak * share - _OWN_SUPPORT, 1)
        return float(expected)

    def fit(self, singles_expected: float, shared_expected: float) -> Fit:
        evidence, b = self.evidence, self.evidence.coefficients
        certainty, sceptical = np.zeros(b.shape), -np.log(b.size) - evidence.single_prior
        for j, k in evidence.leads():
            odds = self._odds.get((j, k), np.inf)
            certainty[j, slice(None) if k == ALL else k] = expit(odds + sceptical * (k != ALL))
        shared = np.array(sorted(evidence.shared), int)
        return Fit(b, b * certainty, shared, singles_expected, shared_expected)
