"""Corrections for testing many effects."""

import numpy as np

from mcreg.arrays import Floats


def q_values(p: Floats) -> Floats:
    """The Benjamini–Hochberg adjustment along the last axis.

    SciPy has this too, in a module that takes longer to import than a small run.
    """
    order, size = np.argsort(-p, axis=-1), p.shape[-1]
    falling = np.take_along_axis(p, order, -1) * (size / np.arange(size, 0, -1))
    q = np.empty(p.shape)
    np.put_along_axis(q, order, np.minimum.accumulate(falling, axis=-1), -1)
    return q


def simes(p: Floats) -> Floats:
    """For each row, the p-value of the hypothesis that all of its null hypotheses hold."""
    return q_values(p).min(axis=1)


def bayesian_q_values(false: Floats) -> Floats:
    """The expected false share of all claims that are at least as probable (Newton et al. 2004).

    `false` holds each claim's probability of being false. A q-value is at least half of that, so
    that many certain claims cannot carry a doubtful one with them. A claim that is surely false
    gets a q-value of 1.
    """
    ordered = np.sort(false, axis=None)
    means = np.cumsum(ordered) / np.arange(1, ordered.size + 1)
    q = np.maximum(means[np.searchsorted(ordered, false, "right") - 1], false / 2)
    return np.where(false < 1, q, 1)
