"""The aligned data, in their original units, and weighted summaries of their columns."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Bools, Floats, Ints

COLLINEAR = 1e-7  # a column that others explain to within this share of its size


@dataclass(frozen=True)
class Data:
    x: Floats  # n × p; NaN is imputed by the training mean
    y: Floats  # n × q; NaN is a missing response
    z: Floats  # n × c coded covariates
    weights: Floats  # n
    factors: Floats  # p penalty factors
    error_variance: Floats | None = None  # p, in X's units
    groups: Ints | None = None  # n labels; a group stays in one fold

    def take(self, rows: Ints) -> Data:
        x, y, z, weights = self.x[rows], self.y[rows], self.z[rows], self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, x=x, y=y, z=z, weights=weights, groups=groups)


@dataclass(frozen=True)
class Moments:
    """Weighted means and standard deviations (divisor n) of the observed cells of each column."""

    mean: Floats
    sd: Floats  # exactly 0 for a column that is constant, up to rounding, or empty
    seen: Bools  # whether the column has any observed cell

    @property
    def varies(self) -> Bools:
        return self.sd > 0

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Moments:
        if not weights.all():
            values, weights = values[weights > 0], weights[weights > 0]
        high = np.nan_to_num(np.fmax.reduce(values, initial=np.nan))
        low = np.nan_to_num(np.fmin.reduce(values, initial=np.nan))
        varies = high - low > 4 * np.finfo(float).eps * np.maximum(high, -low)
        # Mapping each column to [0, 1] keeps its offset and its size out of the sums.
        span = np.where(varies, high - low, 1)
        deviations = values - low
        deviations /= span
        missing = np.isnan(deviations)
        total = np.full(len(low), weights.sum())
        if missing.any():
            deviations[missing] = 0
            total = np.maximum(weights @ ~missing, np.finfo(float).tiny)
        mean = weights @ deviations / total
        deviations -= mean
        deviations[missing] = 0
        sd = np.sqrt(weights @ np.square(deviations, out=deviations) / total)
        return cls(low + span * mean, span * sd * varies, ~missing.all(axis=0))


def fewer_rows(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """For tall data, at most p + q rows with the same cross-products, and so the same loss."""
    p = x.shape[1]
    if len(x) < 1.5 * (p + y.shape[1]):
        return x, y
    from scipy.linalg.lapack import dpstrf

    xy = x.T @ y
    gram = np.block([[x.T @ x, xy], [xy.T, y.T @ y]])
    size = np.sqrt(np.diag(gram))
    size[size == 0] = 1
    factor, order, rank, _ = dpstrf(gram / size / size[:, None], tol=1e-15)
    root = np.zeros((max(rank, 1), len(gram)))
    root[:rank, order - 1] = np.triu(factor[:rank])
    root *= size
    return root[:, :p], root[:, p:]
