"""The whole procedure: from a data set to its signals, and to a test of every entry of B."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.standardised_design import StandardisedDesign
from mcreg.errors import InputError, NothingToFit
from mcreg.inference import search
from mcreg.inference.background import Background
from mcreg.inference.components import Components
from mcreg.inference.estimates import Posterior, Tests, conditional_tests, marginal_tests
from mcreg.inference.evidence import Evidence
from mcreg.inference.imputation import imputed
from mcreg.inference.model import Fit, Problem
from mcreg.inference.observations import Observations
from mcreg.inference.predictors import Predictors
from mcreg.inference.signals import Signal, signals_of
from mcreg.inference.whitening import Groups, Whitening
from mcreg.parallel.workers import Workers
from mcreg.resources import require_memory

FEWEST_UNITS = 6  # the samples, or groups, that a response needs beyond the covariates
_RESPONSES_PER_TASK = 8


@dataclass(frozen=True)
class Effects:
    """Its matrices are on the standardised data, for the `predictors` and `responses` alone."""

    predictors: Ints  # those that were tested
    responses: Ints
    signals: list[Signal]
    probabilities: Floats  # that each effect is nonzero
    conditional: Tests
    marginal: Tests
    background: Background
    scaling: Scaling
    x: Predictors
    ceilings: Floats | float = 1.0  # on the probability of each effect by itself

    @property
    def units(self) -> Floats:
        """The factor that converts each effect to the original units."""
        return self.scaling.y_unit[self.responses] / self.scaling.x_unit[self.predictors, None]

    @property
    def spreads(self) -> Floats:
        """An effect times this, squared, is the share of its response's variance explained."""
        scaling = self.scaling
        return (
            self.units * scaling.x_residual_sd[self.predictors, None] / scaling.y.sd[self.responses]
        )


def estimate_effects(
    data: Dataset, workers: Workers, background: Background | bool = True, coverage: float = 0.95
) -> Effects:
    """`background` is given, or says whether to estimate one. `coverage` is that of the sets."""
    data = data.weighted()
    n, p, q = data.shape
    require_memory(8.0 * (12 * n * q + 40 * p * q), "This job", "Use fewer variables.")
    scaling = Scaling(data, "both")
    testable = _testable(data, scaling)
    observations = _observations(data, scaling, testable)
    tasks = [
        (own,)
        for _, responses in observations.patterns
        for own in np.array_split(responses, -(-responses.size // _RESPONSES_PER_TASK))
    ]
    workers.expect(search.SWEEPS + 3 + 2 * len(tasks))

    def step(run: Any, function: Callable[..., Any], *arguments: Any) -> Any:
        (result,) = run(function, [arguments])
        workers.done(1)
        return result

    components, information = step(workers.on(observations), _summaries)
    if isinstance(background, bool):
        known = None if background else Background.none(*observations.y.shape)
    else:
        known = background
    problem = Problem(observations, components, information, known)
    run = workers.on(problem)
    fit = step(run, search.start)
    for number in range(search.SWEEPS):
        fit = step(run, search.sweep, fit, number)
    signals, probabilities, posterior = step(run, _conclusions, fit, coverage)
    run = workers.on((problem, posterior))
    order = np.argsort(np.concatenate([own for (own,) in tasks]))

    def tests(function: Callable[..., Tests]) -> Tests:
        found = []
        for each in run(function, tasks):
            found.append(vars(each).values())
            workers.done(1)
        return Tests(*(np.hstack(parts)[:, order] for parts in zip(*found, strict=True)))

    return Effects(
        scaling.predictors, scaling.responses[testable], signals, probabilities,
        tests(conditional_tests), tests(marginal_tests), posterior.background, scaling,
        observations.x,
    )  # fmt: skip


def _testable(data: Dataset, scaling: Scaling) -> Bools:
    """Whether each varying response has enough samples or groups to spare."""
    for varies, kind in ((scaling.y_varies, "response"), (scaling.x_varies, "predictor")):
        if not varies.any():
            raise NothingToFit(f"Every {kind} is constant, or fully explained by covariates.")
    groups, observed = data.group_numbers, ~np.isnan(data.y[:, scaling.responses].T)
    units = np.array([np.unique(groups[seen]).size for seen in observed])
    units = np.minimum(units, observed.sum(axis=1) - (len(scaling.x_effects) - 1))
    if not (testable := units >= FEWEST_UNITS).any():
        raise InputError(
            f"Inference needs a response with at least {FEWEST_UNITS} samples beyond the number "
            f"of covariates, and with at least {FEWEST_UNITS} groups."
        )
    return testable


def _observations(data: Dataset, scaling: Scaling, testable: Bools) -> Observations:
    root = np.sqrt(data.weights / data.weights.mean())
    y, terms = (
        root[:, None] * scaling.targets(data)[:, testable],
        root[:, None] * scaling.terms(data.z),
    )
    gaps = imputed(data, scaling, root) if data.x.missing_cells else None
    x = Predictors(StandardisedDesign(data, scaling, root), root.size, gaps)
    x = x.whitened(Whitening.of(terms, None)) if data.x.missing_cells else x
    groups = None
    if data.group_count < root.size:
        groups = Groups(data.group_numbers, root).fitted_to(
            np.nan_to_num(y), terms / root.size**0.5
        )
    forced = np.flatnonzero(data.penalty_factors[scaling.predictors] == 0)
    return Observations(x, np.nan_to_num(y), ~np.isnan(y), terms, groups, forced, data.weights)


def _summaries(data: Observations) -> tuple[Components, Floats]:
    return Components.of(data.x.whitened(data.whitening)), data.information()


def _conclusions(
    problem: Problem, fit: Fit, coverage: float
) -> tuple[list[Signal], Floats, Posterior]:
    background = problem.background(fit)
    evidence = Evidence(problem.errors(fit, background), fit, problem.information)
    signals = list(signals_of(evidence, problem.data.forced, coverage))
    absent, mean_squares = expit(-evidence.all_single_odds()), np.zeros(fit.b.shape)
    for each in signals:
        absent[each.predictors, each.responses] *= np.maximum(1 - each.probabilities, 0)
        mean_squares[each.predictors, each.responses] += each.probabilities * each.estimates**2
    return signals, 1 - absent, Posterior.of(problem, evidence, background, mean_squares)
