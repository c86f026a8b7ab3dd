"""Decompositions and solutions that work on the smaller side of a matrix."""

import numpy as np

from mcreg.arrays import Floats, Ints

_ROUNDING = 1e-12  # an eigenvalue below this share of the largest is rounding error


def leading_eigenvectors(gram: Floats) -> tuple[Floats, Floats]:
    """A Gram matrix's positive eigenvalues, from the largest down, and their eigenvectors."""
    values, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > _ROUNDING * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]


def thin_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """U, s and V' without the null directions, from the smaller of the two Gram matrices."""
    if len(matrix) < matrix.shape[1]:
        v, singular, ut = thin_svd(matrix.T)
        return ut.T, singular, v.T
    squares, v = leading_eigenvectors(matrix.T @ matrix)
    singular = np.sqrt(squares)
    return matrix @ (v / singular), singular, v.T


def solve_updated(left: Floats, right: Floats, values: Floats) -> Floats:
    """(I + LR')⁻¹ times `values`, by the Woodbury identity if that is the smaller system.

    The arguments may be stacks of matrices.
    """
    height, width = left.shape[-2:]
    if height <= width:
        return np.linalg.solve(np.eye(height) + left @ right.mT, values)
    return values - left @ np.linalg.solve(np.eye(width) + right.mT @ left, right.mT @ values)


def orthogonal_columns(gram: Floats, order: Ints) -> Ints:
    """Each column of `order` that is orthogonal to all that were taken before it, and is not 0."""
    norms, taken = np.sqrt(gram.diagonal()), np.zeros(len(gram), bool)
    for j in order:
        overlaps = np.abs(gram[j, taken]) >= _ROUNDING * norms[j] * norms[taken]
        taken[j] = norms[j] > 0 and not overlaps.any()
    return np.flatnonzero(taken)


def spectral_norm(matrix: Floats) -> float:
    gram = matrix.T @ matrix if len(matrix) > matrix.shape[1] else matrix @ matrix.T
    return float(np.sqrt(np.linalg.eigvalsh(gram).max(initial=0)))
