"""Replacing tall data by a few pseudo-samples with the same sufficient statistics.

Every loss depends on the complete samples only through their means and cross-products. A root of
the cross-product matrix has at most p + q rows, so fitting it is exact and much faster. Samples
with a missing response stay as they are.

`condense` serves a whole cross-validation, whose folds then need only pool the parts' rows.
`with_fewer_rows` serves one training set after it is scaled, and so also if X had gaps. Both take
their rows from `_root`.
"""

from dataclasses import replace

import numpy as np

from mcreg.arrays import Floats, by_variable, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.design import DesignMatrix
from mcreg.data.storage import StoredMatrix
from mcreg.linear_algebra import orthogonal_columns

_SAMPLES_PER_VARIABLE = 3  # with fewer, forming the cross-products costs more than it saves
_ROWS_PER_VARIABLE = 1.5  # the same, once X is already scaled
_OVERHEAD = 20  # the fixed cost of condensing, counted in variables
_MOST_INCOMPLETE = 0.25  # of the samples; every fold holds a copy of them
_CHUNK_WIDTH = 128  # wider data still take chunks of 1,024 samples, which BLAS needs to be fast


def is_tall(data: Dataset, parts: int = 1) -> bool:
    """Whether it pays to condense the data, in the given number of parts."""
    n, p, q = data.shape
    variables = p + q + data.z.shape[1] + _OVERHEAD
    fewest = _SAMPLES_PER_VARIABLE * parts * variables
    # The roots of the parts and of the training sets take as much memory as that many samples.
    if n < fewest or not data.x.affords(fewest * variables):
        return False
    incomplete = int(np.isnan(data.y).any(axis=1).sum())
    return incomplete <= _MOST_INCOMPLETE * n and data.x.affords(incomplete * p * parts)


def with_fewer_rows(
    terms: Floats, x: DesignMatrix, y: Floats, source: StoredMatrix
) -> tuple[Floats, DesignMatrix, Floats]:
    """The scaled terms, X and Y, with their complete rows condensed if they are many."""
    complete, starts = ~np.isnan(y).any(axis=1), np.cumsum([terms.shape[1], x.variables])
    tall = complete.sum() >= max(_ROWS_PER_VARIABLE * (starts[1] + y.shape[1]), len(y) / 3)
    if not (tall and source.affords(len(y) * x.variables)):
        return terms, x, y
    joint = np.hstack([terms, x.whole().T[: len(y)], y])
    rows = joint if complete.all() else joint[complete]
    rows = np.vstack([_root(rows.T @ rows, terms.shape[1]), joint[~complete]])
    terms, whole, y = np.hsplit(rows, starts)
    return terms, DesignMatrix(by_variable(whole)), y


def condense(data: Dataset) -> Dataset | None:
    """Pseudo-samples with the same total weight, means and covariances.

    The result is None if X has missing values, or if no sample has any weight.
    """
    data = data.weighted()
    if not len(data.y) or data.x.missing_cells:
        return None
    incomplete = np.isnan(data.y).any(axis=1)
    kept, complete = (data.take(np.flatnonzero(rows)) for rows in (incomplete, ~incomplete))
    kept = replace(kept, original_size=len(kept.y))
    return pooled([_condense_complete(complete), kept] if len(complete.y) else [kept])


def _condense_complete(data: Dataset) -> Dataset:
    (n, p, q), total = data.shape, data.weights.sum()
    width = p + q + data.z.shape[1]
    sums, gram, shift = np.zeros(width), np.zeros((width, width)), None
    for rows in chunks(n, min(width, _CHUNK_WIDTH)):
        part = data.take(rows)
        values = np.hstack([part.predictors(), part.y, part.z])
        if shift is None:  # a median of a few samples keeps offsets out of the sums
            shift = np.sort(values[:: len(values) // 9 + 1], axis=0)[min(len(values) - 1, 4)]
        values -= shift
        root = np.sqrt(part.weights / total)
        values *= root[:, None]
        sums += root @ values
        gram += values.T @ values
    assert shift is not None
    gram -= np.outer(sums, sums)
    varies = np.diag(gram) > np.square(2 * np.finfo(float).eps * shift)
    centred = _with_zero_means(_root(gram * varies * varies[:, None]))
    x, y, z = np.hsplit(shift + (sums + len(centred) ** 0.5 * centred) * varies, [p, p + q])
    return _pseudo_samples(data, x, y, z, np.full(len(x), total / len(x)), n)


def pooled(parts: list[Dataset]) -> Dataset:
    """Several condensed data sets as one."""
    arrays = ([part.predictors(), part.y, part.z, part.weights] for part in parts)
    x, y, z, weights = map(np.concatenate, zip(*arrays, strict=True))
    return _pseudo_samples(parts[0], x, y, z, weights, sum(p.original_size or 0 for p in parts))


def _root(gram: Floats, terms: int = 0) -> Floats:
    """R with R'R = `gram`, by a pivoted Cholesky factorisation that stops at the rank.

    Those of the first `terms` columns that are orthogonal are the first pivots, and so stay sparse.
    """
    from scipy.linalg.lapack import dpstrf

    norms, sparse = np.sqrt(gram.diagonal()), orthogonal_columns(gram, np.arange(terms))
    norms[norms == 0], others = 1, np.delete(np.arange(len(gram)), sparse)
    gram = gram / norms / norms[:, None]
    top = gram[sparse]
    top[:, sparse] = np.eye(sparse.size)
    rest = (gram - top.T @ top)[np.ix_(others, others)] if terms else gram
    factor, order, rank, _ = dpstrf(rest, tol=1e-15)
    root = np.pad(top, ((0, max(rank, 1)), (0, 0)))
    root[len(top) : len(top) + rank, others[order - 1]] = np.triu(factor[:rank])
    return root * norms


def _with_zero_means(root: Floats) -> Floats:
    """One more row, the same cross-products, and column sums of zero.

    A Householder reflection swaps an added row of zeros with the direction of the mean.
    """
    rows = np.vstack([root, np.zeros(root.shape[1])])
    normal = np.full(len(rows), -(len(rows) ** -0.5))
    normal[-1] += 1
    return rows - np.outer(normal, normal @ rows) / normal[-1]


def _pseudo_samples(
    like: Dataset, x: Floats, y: Floats, z: Floats, weights: Floats, original_size: int
) -> Dataset:
    made = Dataset.of(x, y, z, weights, like.penalty_factors, like.error_variance)
    return replace(made, original_size=original_size)
