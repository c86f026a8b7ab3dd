"""The tables and the notices of `infer`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints, chunks
from mcreg.assessment.data_notices import naming
from mcreg.data.dataset import Dataset
from mcreg.data.schema import LabelledData
from mcreg.inference.effects import FEWEST_UNITS, Effects
from mcreg.inference.multiplicity import q_values, simes
from mcreg.inference.predictors import CLOSE
from mcreg.notices import Notice
from mcreg.options import SheetOptions

_WITH_CORRELATES = 5_000  # Only so many of the leading predictors are compared with all others.
_LISTED_CORRELATES = 10
_SMALL_STUDY = 65  # With fewer samples, the measured power and coverage were low.


def tables(effects: Effects, training: LabelledData, fdr: float) -> dict[str, pd.DataFrame]:
    """Constant variables have rows too, but do not count as tests."""
    tested = np.ix_(effects.predictors, effects.responses)
    q = np.ones(effects.p.shape)
    q[tested] = q_values(effects.p[tested].ravel()).reshape(effects.p[tested].shape)
    return {
        "effects": _effects(effects, training, q, fdr),
        "predictors": _predictors(effects, training, fdr),
        "unresolved": _unresolved(effects, training, q, fdr),
    }


def notices(effects: Effects, training: LabelledData, sheet: SheetOptions) -> Iterator[Notice]:
    data, schema = training.data, training.schema
    untested = effects.scaling.y_varies.copy()
    untested[effects.responses] = False
    yield from naming("untested_responses", schema.responses, untested, fewest=FEWEST_UNITS)
    units = data.weighted().group_count
    if units < _SMALL_STUDY and effects.by_least_squares < effects.responses.size:
        yield Notice("small_study", count=units)
    if aliased := np.isnan(effects.estimate[np.ix_(effects.predictors, effects.responses)]).sum():
        yield Notice("aliased_effects", count=aliased)
    unused = {
        "foldid": sheet.name("foldid"),
        "variances": data.error_variance is not None,
        "penalty_factors": not np.isin(data.penalty_factors, (0, 1)).all(),
    }
    yield from (Notice("unused_by_infer", **{name: True}) for name in filter(unused.get, unused))


def _names(names: list[str], which: Ints) -> pd.Series:
    return pd.Series(names).take(which).reset_index(drop=True)


def _effects(effects: Effects, training: LabelledData, q: Floats, fdr: float) -> pd.DataFrame:
    schema, scaling, estimate = training.schema, effects.scaling, effects.estimate
    centre = np.nan_to_num(estimate)
    order = np.lexsort([-np.abs(centre / effects.se).ravel(), effects.p.ravel()])
    rows, cols = np.divmod(order, q.shape[1])
    values = {
        "estimate": estimate,
        "se": effects.se,
        "lower": centre - effects.margin,
        "upper": centre + effects.margin,
        "standardised": estimate * scaling.x_unit[:, None] / scaling.y_scale,
        "p": effects.p,
        "q": q,
        "selected": q <= fdr,
    }
    names = {
        "predictor": _names(schema.predictors, rows),
        "response": _names(schema.responses, cols),
    }
    return pd.DataFrame(names | {name: each[rows, cols] for name, each in values.items()})


def _predictors(effects: Effects, training: LabelledData, fdr: float) -> pd.DataFrame:
    names, tested = training.schema.predictors, effects.predictors
    p, q = np.ones((2, len(names)))
    p[tested] = simes(effects.p[np.ix_(tested, effects.responses)])
    q[tested] = q_values(p[tested])
    correlates = [""] * len(names)
    leading = np.argsort(p[tested], kind="stable")[:_WITH_CORRELATES]
    for j, correlations in zip(leading, effects.x.correlations(leading), strict=True):
        close = np.flatnonzero(np.abs(correlations) >= CLOSE)
        close = close[np.argsort(-np.abs(correlations[close]), kind="stable")]
        correlates[tested[j]] = "; ".join(names[i] for i in tested[close[:_LISTED_CORRELATES]])
    table = pd.DataFrame({
        "predictor": names, "p": p, "q": q, "selected": q <= fdr,
        "differing": _differing(training.data.weighted()), "correlates": correlates,
    })  # fmt: skip
    return table.sort_values("p", kind="stable", ignore_index=True)


def _differing(data: Dataset) -> Ints:
    """For each predictor, the number of samples that have a value other than its commonest."""
    (n, p, _), counts = data.shape, []
    places = np.arange(n)[:, None]
    for part in chunks(p, n):
        values = np.sort(data.predictors(part), axis=0)
        run_starts = np.maximum.accumulate((values != np.roll(values, 1, axis=0)) * places, axis=0)
        longest = (places - run_starts).max(axis=0) + 1
        counts.append(np.maximum((~np.isnan(values)).sum(axis=0) - longest, 0))
    return np.concatenate(counts)


def _unresolved(effects: Effects, training: LabelledData, q: Floats, fdr: float) -> pd.DataFrame:
    """The effects that only a rival keeps from being selected."""
    tests = effects.predictors.size * effects.responses.size
    threshold = fdr * ((q <= fdr).sum() + 1) / tests
    lost = [
        each
        for each in sorted(effects.contests, key=lambda each: each.p_alone)
        if each.p_alone <= threshold and q[each.predictor, each.response] > fdr
    ]
    places = np.array([astuple(each)[:4] for each in lost], np.intp).reshape(-1, 4).T
    predictors, responses = training.schema.predictors, training.schema.responses
    return pd.DataFrame({
        "predictor": _names(predictors, places[0]),
        "response": _names(responses, places[1]),
        "rival_predictor": _names(predictors, places[2]),
        "rival_response": _names(responses, places[3]),
        "p_alone": np.array([each.p_alone for each in lost]),
        "p": effects.p[places[0], places[1]],
    })  # fmt: skip
