"""The whole procedure: from a data set to a test of every entry of B, in the original units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.errors import InputError, NothingToFit
from mcreg.inference.estimates import Contest, ResponseTests
from mcreg.inference.least_squares import least_squares_tests
from mcreg.inference.post_selection import selected_set_tests
from mcreg.inference.predictors import Predictors
from mcreg.inference.regression import Observations
from mcreg.inference.stepwise import SWEEPS, Selection, common_predictors, sweep
from mcreg.parallel.workers import Workers
from mcreg.resources import require_memory

_SAMPLES_PER_PREDICTOR = 10  # With that many samples, or groups, all predictors are adjusted for.
FEWEST_UNITS = 6  # the samples, or groups, that a response needs beyond the covariates


@dataclass(frozen=True)
class Effects:
    """Matrices of the shape of B. An effect with no estimate is NaN, and has a p-value of 1."""

    estimate: Floats
    se: Floats
    margin: Floats  # half the width of the confidence interval
    p: Floats
    predictors: Ints  # those that were tested
    responses: Ints
    by_least_squares: int  # the number of responses that were adjusted for all predictors
    contests: list[Contest]
    scaling: Scaling
    x: Predictors  # its columns are `predictors`


def estimate_effects(data: Dataset, workers: Workers) -> Effects:
    data = data.weighted()
    n, p, q = data.shape
    gram = p * p * (n >= _SAMPLES_PER_PREDICTOR * p)
    require_memory(8.0 * (8 * n * q + 30 * p * q + 5 * gram), "This job", "Use fewer variables.")
    scaling = Scaling(data, "both")
    units, testable = _independent_units(data, scaling)
    root = np.sqrt(data.weights / data.weights.mean())
    predictors, responses = scaling.predictors, scaling.responses[testable]
    observations = Observations(
        Predictors(data, scaling, root), root[:, None] * scaling.targets(data)[:, testable],
        root[:, None] * scaling.terms(data.z), root,
        None if data.group_count == n else data.group_numbers,
    )  # fmt: skip
    tall = units[testable] >= _SAMPLES_PER_PREDICTOR * predictors.size
    unpenalised = np.flatnonzero(data.penalty_factors[predictors] == 0)

    estimate, p_values = np.full((p, q), np.nan), np.ones((p, q))
    se, margin, contests = np.full((p, q), np.inf), np.full((p, q), np.inf), []
    x_length = scaling.x_residual_sd[predictors] * np.sqrt(n)
    for found in _test_responses(observations, tall, unpenalised, workers):
        tests, k = found.tests, responses[found.response]
        unit = scaling.y_unit[k] / x_length
        estimate[predictors, k] = np.where(np.isfinite(tests.se), tests.estimate * unit, np.nan)
        se[predictors, k], margin[predictors, k] = tests.se * unit, tests.margin * unit
        p_values[predictors, k] = tests.p
        contests += [
            replace(
                each, predictor=predictors[each.predictor], response=k,
                rival_predictor=predictors[each.rival_predictor],
                rival_response=responses[each.rival_response],
            )
            for each in found.contests
        ]  # fmt: skip
    return Effects(
        estimate, se, margin, p_values, predictors, responses, int(tall.sum()), contests, scaling,
        observations.x,
    )  # fmt: skip


def _independent_units(data: Dataset, scaling: Scaling) -> tuple[Ints, Bools]:
    """How many samples or groups each varying response has to spare, and whether that is enough."""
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
    return units, testable


def _test_responses(
    data: Observations, tall: Bools, unpenalised: Ints, workers: Workers
) -> list[ResponseTests]:
    patterns: dict[bytes, list[int]] = {}
    for k in np.flatnonzero(tall).tolist():
        patterns.setdefault(np.isnan(data.y[:, k]).tobytes(), []).append(k)
    run, wide = workers.on(data), np.flatnonzero(~tall)
    found: list[ResponseTests] = []
    workers.expect(len(patterns) + wide.size + len(SWEEPS) * bool(wide.size))

    def collect(results: Iterator[list[ResponseTests]]) -> None:
        for tests in results:
            found.extend(tests)
            workers.done(1)

    collect(run(least_squares_tests, [(np.array(each),) for each in patterns.values()]))
    if wide.size:
        (common,) = run(common_predictors, [(unpenalised,)])
        selection = Selection.empty(data)
        for number in range(len(SWEEPS)):
            (selection,) = run(sweep, [(selection, number, common)])
            workers.done(1)
        (correlates,) = run(_close_correlates, [()])
        run = workers.on((data, selection, correlates))
        collect(run(selected_set_tests, [(k,) for k in wide.tolist()]))
    return found


def _close_correlates(data: Observations) -> Ints:
    return data.x.close_correlates()
