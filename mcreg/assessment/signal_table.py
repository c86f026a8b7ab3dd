"""The table of signals, with a row for each member of a credible set."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mcreg.arrays import Floats, Ints
from mcreg.inference.effects import Effects
from mcreg.inference.multiplicity import bayesian_q_values

_LISTED = 0.5  # A less probable signal is left out.


def signal_table(effects: Effects, ceilings: Floats, fdr: float) -> pd.DataFrame:
    """Its predictors and responses are places in `effects`, and its estimates are standardised.

    A signal with one member is that effect, so its probability is limited by that one's `ceilings`.
    """
    signals = [each for each in effects.signals if each.probabilities.sum() >= _LISTED]
    sizes = np.array([each.predictors.size for each in signals], int)
    number, first = np.arange(sizes.size).repeat(sizes), sizes.cumsum() - sizes
    rows, columns, probabilities, estimates = (
        np.concatenate([np.empty(0, kind), *(getattr(each, name) for each in signals)])
        for name, kind in (
            ("predictors", int),
            ("responses", int),
            ("probabilities", float),
            ("estimates", float),
        )
    )
    alone = sizes[number] == 1
    estimates = np.where(alone, effects.conditional.estimate[rows, columns], estimates)
    supported = np.where(alone, np.minimum(probabilities, ceilings[rows, columns]), probabilities)
    q = bayesian_q_values(np.maximum(1 - np.bincount(number, supported, sizes.size), 0))
    explained = np.minimum(np.square(estimates * effects.spreads[rows, columns]), 1)
    rank = _ranks(q.round(3), -explained[first])
    locus = _loci(number, rows, explained[first] * (q <= fdr), rank)
    table = pd.DataFrame({
        "signal": rank[number], "predictor": rows, "response": columns,
        "probability": probabilities, "q": q[number], "selected": q[number] <= fdr,
        "locus": locus[number], "estimate": estimates, "explained": explained,
    })  # fmt: skip
    return table.sort_values("signal", kind="stable", ignore_index=True)


def _ranks(*keys: Floats | Ints) -> Ints:
    """From 1, by the first key and then by the next."""
    return np.argsort(np.lexsort(keys[::-1])) + 1


def _loci(number: Ints, predictors: Ints, explained: Floats, rank: Ints) -> Ints:
    """Signals whose sets share a predictor form a locus. The first explains the most variance."""
    if not rank.size:
        return rank
    size = rank.size + predictors.max() + 1
    links = sparse.coo_array((np.ones(number.size), (number, rank.size + predictors)), (size, size))
    _, locus = np.unique(
        connected_components(links, directed=False)[1][: rank.size], return_inverse=True
    )
    best = pd.Series(rank).groupby(locus).min().to_numpy()
    return _ranks(-np.bincount(locus, explained), best)[locus]
