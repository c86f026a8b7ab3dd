"""Finding a response among the predictors, where it would predict itself."""

from collections.abc import Iterator
from math import lgamma, log

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.data.compact import CompactMatrix, Matrix
from mcreg.errors import InputError, as_typed, listing
from mcreg.io.variables import Variables

# A copy may be rounded to six digits, as PLINK rounds, but by far less than the response varies.
_ROUNDING, _OF_SPREAD = 1e-5, 1e-3
_CHANCE = 1e-3  # Discrete columns may be equal by chance. Only a rarer coincidence stops a run.


def require_no_copies(predictors: Variables, responses: Variables, x: Matrix, y: Floats) -> None:
    """Refuse a predictor that has a response's values wherever the response has one."""
    x_names, y_names = list(predictors.columns), list(responses.columns)
    copies = [(x_names[j], y_names[k]) for j, k in _copies(x, y)]
    if copies:
        predictor, response = copies[0]
        names = list(dict.fromkeys(name for name, _ in copies))
        raise InputError(
            f"The predictor '{predictor}' of {predictors.table.label} has the values of the "
            f"response '{response}' of {responses.table.label}, which would predict itself. "
            f"To leave out {listing(names)}, give {as_typed('--ignore', names)}."
        )


def _copies(x: Matrix, y: Floats) -> Iterator[tuple[int, int]]:
    """Equal columns have equal projections on a random vector, so sorting those finds them.

    Responses with the same gaps share one projection of X.
    """
    n, p = x.shape
    observed = ~np.isnan(y)
    patterns: dict[bytes, list[int]] = {}
    for k, packed in enumerate(np.packbits(observed, axis=0).T):
        patterns.setdefault(packed.tobytes(), []).append(k)
    weights, groups = np.random.default_rng(0).standard_normal(n), list(patterns.values())
    for block in chunks(len(groups), max(n, p)):
        masked = weights * observed[:, [groups[i][0] for i in block]].T
        for i, projected in zip(block, _projections(masked, x), strict=True):
            order, part = np.argsort(projected), np.nan_to_num(y[:, groups[i]], copy=False)
            centres = weights @ part
            # Rounding errors add up as their root sum of squares.
            margins = 3 * _ROUNDING * np.sqrt(np.einsum("ik,ik->k", part, part))
            starts = np.searchsorted(projected[order], centres - margins)
            stops = np.searchsorted(projected[order], centres + margins, "right")
            for m in np.flatnonzero(stops > starts).tolist():
                k, near = groups[i][m], order[starts[m] : stops[m]]
                yield from ((j, k) for j in _equal(x, near, y[:, k], p * y.shape[1]))


def _projections(weights: Floats, x: Matrix) -> Floats:
    """A missing value counts as 0, as it does in the responses."""
    if isinstance(x, CompactMatrix):
        return x.transposed_times(weights.T, np.zeros(x.shape[1]), np.ones(x.shape[1])).T
    projected = weights @ x
    gappy = np.flatnonzero(np.isnan(projected[0]))
    for block in chunks(gappy.size, len(x)):
        projected[:, gappy[block]] = weights @ np.nan_to_num(x[:, gappy[block]], copy=False)
    return projected


def _equal(x: Matrix, columns: Ints, response: Floats, comparisons: int) -> list[int]:
    """Which of these columns of X equal the response, if chance cannot explain that."""
    rows = np.flatnonzero(~np.isnan(response))
    values = response[rows]
    if not rows.size:
        return []
    tolerance = np.minimum(_ROUNDING * np.abs(values), _OF_SPREAD * values.std())
    for block in chunks(rows.size, columns.size):
        differences = np.abs(x[np.ix_(rows[block], columns)] - values[block, None])
        columns = columns[(differences <= tolerance[block, None]).all(axis=0)]
        if not columns.size:
            return []
    levels, counts = np.unique(values, return_counts=True)
    log_orders = lgamma(rows.size + 1) - sum(lgamma(c + 1) for c in counts[counts > 1].tolist())
    continuous = np.count_nonzero(levels % 1) > 2
    return columns.tolist() if continuous or log_orders > log(comparisons / _CHANCE) else []
