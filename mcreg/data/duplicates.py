"""Finding duplicated samples, which must stay in one fold.

A sample leaks into another fold only through a copy that shares its noise. Equal predictors alone
are a design point or a haplotype, and equal responses alone are a floor or a rounded value. So the
ties in one table mark copies only if the other table bears them out: rows with equal predictors
have nearly the same responses, or rows with equal responses are repeated scans, and so are each
other's nearest neighbours in X.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.equality import first_equal
from mcreg.data.moments import Moments
from mcreg.linear_algebra import leading_eigenvectors

_COMMON_SHARE, _TRIPLICATE = 0.1, 3  # A row is no copy if more samples than both of these have it.
_SAME_RESPONSES = 0.05  # standard deviations, as a root mean square
_EXAMINED_SETS, _EXAMINED_MEMBERS = 50, 4  # These are enough to show what a table's ties mean.
_FEWEST_UNITS = 5  # With fewer independent samples, there would be nothing left to split.


def copies(data: Dataset) -> Ints | None:
    """A label for each sample that its copies share, or None if there are no copies."""
    n, p, q = data.shape
    tables = (
        (first_equal(lambda rows, columns: data.x.take(data.x_rows[rows], columns), n, p), _agree),
        (first_equal(lambda rows, columns: data.y[np.ix_(rows, columns)], n, q), _are_scans),
    )
    found = []
    for first, bear_out in tables:
        sizes = np.bincount(first)[first]
        tied = (sizes > 1) & (sizes <= max(_COMMON_SHARE * n, _TRIPLICATE))
        if tied.any():
            leaders = np.unique(first[tied])
            examined = leaders[:: leaders.size // _EXAMINED_SETS + 1]
            votes = bear_out(
                data, [np.flatnonzero(first == i)[:_EXAMINED_MEMBERS] for i in examined]
            )
            if 2 * votes.sum() > votes.size:
                found.append(np.where(tied, first, np.arange(n)))
    return _merged(found) if found else None


def with_copies_grouped(data: Dataset, labels: Ints | None) -> Dataset:
    """The data with each set of copies in one group, joined with any groups that they have."""
    if labels is None:
        return data
    groups = _merged([labels, data.group_numbers])
    return replace(data, groups=groups) if groups.max() + 1 >= _FEWEST_UNITS else data


def _agree(data: Dataset, sets: list[Ints]) -> Bools:
    """Whether each set's responses are nearly the same. A set with none to compare has no vote."""
    spread = Moments.of(data.y, np.ones(len(data.y)))
    gaps = [(data.y[rows[1:]] - data.y[rows[0]])[:, spread.varies] for rows in sets]
    squares = [np.square(each / spread.sd[spread.varies]) for each in gaps]
    compared = [each[~np.isnan(each)] for each in squares]
    return np.array([each.mean() < _SAME_RESPONSES**2 for each in compared if each.size], bool)


def _are_scans(data: Dataset, sets: list[Ints]) -> Bools:
    """Whether every member's nearest neighbour in X is in its own set.

    A set with equal predictors has no vote, since the ties in X decide about it.
    """
    n, members = len(data.y), np.concatenate(sets)
    others = np.setdiff1d(np.arange(0, n, n // (_EXAMINED_SETS * _EXAMINED_MEMBERS) + 1), members)
    squares = _squared_distances(data.take(np.r_[members, others]))[: members.size]
    np.fill_diagonal(squares, np.inf)
    own_set = np.repeat(np.arange(len(sets)), list(map(len, sets)))
    nearest_set = np.pad(own_set, (0, others.size), constant_values=-1)[squares.argmin(axis=1)]
    strays = np.bincount(own_set, nearest_set != own_set)
    differing = np.bincount(own_set, ~np.isclose(squares.min(axis=1), 0))
    return (strays == 0)[differing > 0]


def _squared_distances(data: Dataset) -> Floats:
    """Between samples, with the strong directions of X damped so that a baseline hides nothing."""
    n, p, _ = data.shape
    gram = np.zeros((n, n))
    for columns in chunks(p, n):
        spread = Moments.of(x := data.predictors(columns), np.ones(n))
        x = np.nan_to_num(x - spread.mean) / np.where(spread.varies, spread.sd, np.inf)
        gram += x @ x.T
    values, vectors = leading_eigenvectors(gram)
    hat = vectors * (values / (values + np.median(values if values.size else 1))) @ vectors.T
    return hat.diagonal() + hat.diagonal()[:, None] - 2 * hat


def _merged(labellings: list[Ints]) -> Ints:
    """Labels from 0 under which two samples are together if any chain of labellings joins them."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n, leaders = labellings[0].size, []
    for labels in labellings:
        _, first, label = np.unique(labels, True, True)
        leaders.append(first[label])
    edges = np.tile(np.arange(n), len(leaders)), np.concatenate(leaders)
    return connected_components(coo_array((np.ones(edges[0].size), edges), (n, n)), False)[1]
