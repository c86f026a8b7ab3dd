"""Filling each gap in X with its mean given the predictors that are correlated with it.

Filling it with the column's mean would leave a part of an effect for a neighbour to take.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from mcreg.arrays import Bools, Floats, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.inference.linkage import windows

_MOST_NEIGHBOURS, _SAMPLES_PER_NEIGHBOUR = 20, 10
_LEAST_EIGENVALUE = 0.01  # of the neighbours' correlations, which gaps can make indefinite


def imputed(data: Dataset, scaling: Scaling, root_weights: Floats) -> sparse.csc_array:
    """The values in the gaps of the standardised predictors, times the roots of the weights."""
    parts = []
    for places in windows(root_weights.size, scaling.predictors.size):
        window = scaling.predictors[places]
        x = (data.predictors(window) - scaling.x.mean[window]) / scaling.x_unit[window]
        parts.append(sparse.csc_array(_in_window(x) * root_weights[:, None]))
    return sparse.csc_array(sparse.hstack(parts))


def _in_window(x: Floats) -> Floats:
    (n, width), gaps = x.shape, np.isnan(x)
    x, filled, gappy = np.nan_to_num(x), np.zeros(x.shape), np.flatnonzero(gaps.any(axis=0))
    most = min(_MOST_NEIGHBOURS, n // _SAMPLES_PER_NEIGHBOUR)
    for part in (gappy[each] for each in chunks(gappy.size, width // 8)):
        z_squared = (x[:, part].T @ x) ** 2 / (n - gaps[:, part].sum(axis=0))[:, None]
        z_squared[np.arange(part.size), part] = 0
        for j, own in zip(part, z_squared, strict=True):
            # The largest of so many chance correlations would seldom pass this threshold.
            near = np.flatnonzero(own > 2 * np.log(width))
            if (near := near[np.argsort(-own[near], kind="stable")[:most]]).size:
                columns = np.r_[j, near]
                filled[gaps[:, j], j] = _conditional_means(x[:, columns], ~gaps[:, columns])
    return filled


def _conditional_means(x: Floats, seen: Bools) -> Floats:
    """For the gaps of the first column, from those of the others that each sample has."""
    counts = np.maximum(seen.T @ seen.astype(float), 1)
    values, vectors = np.linalg.eigh(x.T @ x / counts)
    covariance = vectors * np.maximum(values, _LEAST_EIGENVALUE) @ vectors.T
    known, others = seen[~seen[:, 0], 1:], x[~seen[:, 0], 1:]
    codes = known @ (1 << np.arange(known.shape[1]))
    _, first, pattern = np.unique(codes, return_index=True, return_inverse=True)
    masks = known[first]
    systems = np.where(
        masks[:, :, None] & masks[:, None], covariance[1:, 1:], np.eye(masks.shape[1])
    )
    slopes = np.linalg.solve(systems, (masks * covariance[0, 1:])[..., None])[..., 0]
    return np.einsum("ij,ij->i", others, slopes[pattern])
