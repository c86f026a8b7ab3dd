"""The held-out error of ridge regression, which shows what a path may still have to gain.

Signal can lie in weak directions of X, as on spectra with a shifting baseline. Useless predictors
then enter a path first, and its error rises before it falls by far. One eigendecomposition gives
ridge at every λ, and so looks past that rise.
"""

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.standardised_design import StandardisedDesign
from mcreg.estimators.problem import Problem

_LAMBDAS = np.r_[np.inf, np.geomspace(1, 1e-12, 25)]  # as multiples of X'X's largest eigenvalue
_ZERO_EIGENVALUE = 1e-14  # relative to the largest
_MOST_VALUES, _LARGEST_GRAM = 2**23, 2000  # Beyond these, X is too costly to copy or to decompose.


def is_affordable(problem: Problem) -> bool:
    p, n = problem.x.variables, problem.yt.shape[1]
    return n * p <= _MOST_VALUES and min(n, p) <= _LARGEST_GRAM


def ridge_squares(problem: Problem, test: Dataset, rank: int | None) -> Floats:
    """The held-out sum of squares on the scaled data, for each λ from ∞ down.

    With a `rank`, the fits are projected as in reduced-rank regression.
    """
    root, y_basis = np.sqrt(test.weights), problem.rotation.y_basis
    x_test = StandardisedDesign(test, problem.scaling, root).whole().T[: root.size]
    y_test = problem.scaling.targets(test) * root[:, None]
    y = problem.yt.T if y_basis is None else problem.yt.T @ y_basis.T
    y = y * (problem.samples / problem.samples_by_response.clip(1))  # Missing cells hold zeros.
    values, scores, products = _components(problem.x.whole(), y, problem.rotation.of_x(x_test))
    squares = []
    for lam in _LAMBDAS * (values.max(initial=0) or 1):
        b = products / (values + lam)[:, None]
        if rank:
            leading = np.linalg.svd(np.sqrt(values)[:, None] * b, full_matrices=False)[2][:rank]
            b = b @ leading.T @ leading
        squares.append(np.nansum(np.square(y_test - scores @ b)))
    return np.array(squares)


def _components(xt: Floats, y: Floats, x_test: Floats) -> tuple[Floats, Floats, Floats]:
    """With X'X = VDV', return D, the test samples' XV and V'X'Y, from the smaller Gram matrix."""
    wide = len(xt) > xt.shape[1]
    values, vectors = np.linalg.eigh(xt.T @ xt if wide else xt @ xt.T)
    kept = values > _ZERO_EIGENVALUE * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    if not wide:
        return values, x_test @ vectors, vectors.T @ (xt @ y)
    root = np.sqrt(values)
    return values, x_test @ xt @ (vectors / root), (vectors * root).T @ y
