"""The tables of `infer`."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints, chunks
from mcreg.assessment.signal_table import signal_table
from mcreg.data.dataset import Dataset
from mcreg.data.schema import LabelledData
from mcreg.inference.effects import Effects
from mcreg.inference.estimates import LEVEL
from mcreg.inference.multiplicity import bayesian_q_values, q_values, simes
from mcreg.inference.predictors import Predictors, squares

_CLOSE = 0.8  # the absolute correlation from which two predictors are close correlates
# So many of the leading predictors are compared with all others, or fewer if X is very large.
_WITH_CORRELATES, _FEWEST_WITH_CORRELATES, _OPERATIONS = 5_000, 500, 2**38
_LISTED_CORRELATES = 10


def tables(
    effects: Effects, training: LabelledData, fdr: float, genome_map: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    """Constant variables have rows too, but do not count as tests."""
    schema, p = training.schema, effects.conditional.p
    ceilings = effects.ceilings * (p < 1 - LEVEL)  # No effect is selected if its interval holds 0.
    false = 1 - np.minimum(effects.probabilities, ceilings)
    signals = signal_table(effects, ceilings, fdr)
    rows, columns = signals["predictor"].to_numpy(), signals["response"].to_numpy()
    members = signals.sort_values("probability").drop_duplicates(
        ["predictor", "response"], keep="last"
    )
    numbers = np.full(p.shape, np.nan)
    numbers[members["predictor"], members["response"]] = members["signal"]
    predictors = _predictors(effects, training, p, false.prod(axis=1), fdr)
    if genome_map is not None:
        predictors["chromosome"] = genome_map["chromosome"].fillna("").to_numpy()
        predictors["position"] = genome_map["position"].to_numpy()
    return {
        "signals": signals.assign(
            predictor=_names(schema.predictors, effects.predictors[rows]),
            response=_names(schema.responses, effects.responses[columns]),
            estimate=signals["estimate"] * effects.units[rows, columns],
        ),
        "effects": _effects(effects, training, p, bayesian_q_values(false), numbers, fdr),
        "predictors": predictors.sort_values("p", kind="stable", ignore_index=True),
    }


def beside_uncorrected(
    corrected: pd.DataFrame, effects: Effects, training: LabelledData
) -> pd.DataFrame:
    """The table of effects, with those of the predictors as they were measured.

    The marginal tests are taken from there too, since a scan uses the measured values.
    """
    p, keys = effects.conditional.p, ["predictor", "response"]
    plain = _effects(effects, training, p, p, np.full(p.shape, np.nan), 0)
    names = {"estimate": "uncorrected"} | {
        each: f"uncorrected_{each}" for each in ("se", "lower", "upper")
    }
    marginal = ["marginal_p", "marginal_q"]
    plain = plain[[*keys, *marginal, *names]].rename(columns=names)
    return corrected.drop(columns=marginal).merge(plain, "left", keys)


def _names(names: list[str], which: Ints) -> pd.Series:
    return pd.Series(names).take(which).reset_index(drop=True)


def _effects(
    effects: Effects, training: LabelledData, p: Floats, q: Floats, signals: Floats, fdr: float
) -> pd.DataFrame:
    schema, scaling, tests, units = (
        training.schema,
        effects.scaling,
        effects.conditional,
        effects.units,
    )
    shape = len(schema.predictors), len(schema.responses)

    def whole(tested: Any, untested: Any) -> Any:
        values = np.full(shape, untested)
        values[np.ix_(effects.predictors, effects.responses)] = tested
        return values

    estimate = whole(np.where(np.isfinite(tests.se), tests.estimate * units, np.nan), np.nan)
    centre, margin, marginal = (
        np.nan_to_num(estimate),
        whole(tests.margin * units, np.inf),
        effects.marginal.p,
    )
    values = {
        "estimate": estimate,
        "se": whole(tests.se * units, np.inf),
        "lower": centre - margin,
        "upper": centre + margin,
        "standardised": estimate * scaling.x_unit[:, None] / scaling.y_scale,
        "p": whole(p, 1.0),
        "q": whole(q, 1.0),
        "selected": whole(q <= fdr, False),
        "signal": whole(signals, np.nan),
        "marginal_p": whole(marginal, 1.0),
        "marginal_q": whole(q_values(marginal.ravel()).reshape(p.shape), 1.0),
    }
    order = np.lexsort([-np.abs(centre / values["se"]).ravel(), values["p"].ravel()])
    rows, columns = np.divmod(order, shape[1])
    names = {
        "predictor": _names(schema.predictors, rows),
        "response": _names(schema.responses, columns),
    }
    table = pd.DataFrame(names | {name: each.ravel()[order] for name, each in values.items()})
    return table.astype({"signal": "Int64"})


def _predictors(
    effects: Effects, training: LabelledData, tests: Floats, false: Floats, fdr: float
) -> pd.DataFrame:
    """`false` is each tested predictor's probability of having no effect."""
    names, tested = training.schema.predictors, effects.predictors
    p, q = np.ones((2, len(names)))
    p[tested], q[tested] = simes(tests), bayesian_q_values(false)
    correlates = [""] * len(names)
    for j, close in _correlates(effects.x, np.argsort(p[tested], kind="stable")).items():
        correlates[tested[j]] = "; ".join(names[i] for i in tested[close])
    return pd.DataFrame({
        "predictor": names, "p": p, "q": q, "selected": q <= fdr,
        "differing": _differing(training.data.weighted()), "correlates": correlates,
        "column": np.arange(len(names)) + 1,
    })  # fmt: skip


def _correlates(x: Predictors, ranking: Ints) -> dict[int, Ints]:
    """The closest correlates of those leading predictors that have any."""
    affordable = max(_OPERATIONS // (x.shape[0] * x.shape[1]), _FEWEST_WITH_CORRELATES)
    leading = ranking[: min(_WITH_CORRELATES, affordable)]
    own = x.columns(leading)
    own, pairs = (own / np.sqrt(squares(own))).T, []
    for span, block in x.blocks():
        block = block / np.sqrt(squares(block))
        for part in chunks(leading.size, block.shape[1] // 32):
            sizes = np.abs(own[part] @ block)
            i, j = np.nonzero(sizes >= _CLOSE)
            found = pd.DataFrame(
                {"own": leading[part[i]], "other": span.start + j, "size": sizes[i, j].round(9)}
            )
            pairs.append(_closest(found[found["own"] != found["other"]]))
    closest = _closest(pd.concat(pairs))
    others = closest["other"].to_numpy()
    return {int(j): others[rows] for j, rows in closest.groupby("own").indices.items()}


def _closest(pairs: pd.DataFrame) -> pd.DataFrame:
    ordered = pairs.sort_values("size", ascending=False, kind="stable")
    return ordered.groupby("own").head(_LISTED_CORRELATES)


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
