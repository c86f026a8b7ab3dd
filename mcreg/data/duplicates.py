"""Finding duplicated samples, which must stay in one fold.

A sample leaks into another fold only through a copy that shares its noise. Design points,
haplotypes, ratings and floors tie without being copies. So a tie counts only if neither chance nor
design explains it, and the other table bears it out. Among m distinct rows, chance explains
whatever has a probability above 1/m.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.equality import first_equal
from mcreg.data.moments import Moments
from mcreg.linear_algebra import leading_eigenvectors

_MOST_FACTORS = 10  # A design sets few continuous predictors, so more than this were measured.
_CLASS_SHARE = 0.1  # A larger set is a class, unless there are as many sets as it has members.
_EXAMINED_SETS, _EXAMINED_MEMBERS = 50, 4  # These are enough to show what a table's ties mean.
_FEWEST_UNITS = 5  # With fewer independent samples, there would be nothing left to split.


def copies(data: Dataset) -> Ints | None:
    """A label for each sample that its copies share, or None if there are no copies."""
    n, p, q = data.shape
    same_x = first_equal(lambda rows, columns: data.x.take(data.x_rows[rows], columns), n, p)
    same_y = first_equal(lambda rows, columns: data.y[np.ix_(rows, columns)], n, q)
    own = np.arange(n)
    found = [
        np.where(copied, first, own)
        for first, are_copies in ((same_x, _repeated_rows), (same_y, _repeated_scans))
        if _FEWEST_UNITS <= np.sum(first == own) < n and (copied := are_copies(data, first)).any()
    ]
    return _merged(found) if found else None


def with_copies_grouped(data: Dataset, labels: Ints | None) -> Dataset:
    """The data with each set of copies in one group, joined with any groups that they have."""
    if labels is None:
        return data
    groups = _merged([labels, data.group_numbers])
    return replace(data, groups=groups) if groups.max() + 1 >= _FEWEST_UNITS else data


def _repeated_rows(data: Dataset, first: Ints) -> Bools:
    """Which samples are copies of the `first` one that has their predictors.

    Measured predictors are equal only in copies, whose responses need only be alike. Any others
    may be a design or a haplotype, so the responses must be equal too.
    """
    from scipy.special import chdtr

    later, spread = first != np.arange(first.size), Moments.of(data.y, np.ones(first.size))
    distinct = data.take(np.flatnonzero(~later))
    m, p, _ = distinct.shape
    gaps = (data.y[later] - data.y[first[later]])[:, spread.varies] / spread.sd[spread.varies]
    compared, squares = ~np.isnan(gaps), np.nansum(np.square(gaps))
    if not compared.any() or chdtr(compared.sum(), squares / 2) > 1 / m:
        return np.zeros_like(later)
    x_ties = np.hstack([_tie_chances(distinct.predictors(part)) for part in chunks(p, m)])
    y_ties = _tie_chances(distinct.y)[spread.varies]
    if not squares and np.prod(y_ties ** compared.sum(axis=0)) > 1 / m:
        return np.zeros_like(later)
    # In a continuous column, most rows have a value that no other has.
    if np.sum(x_ties * (m - 1) < 1 / 2) > _MOST_FACTORS:
        return later
    # A design may give each row a level of its own, so no predictor counts for more than that.
    chance = np.maximum(x_ties, 1 / m).prod() * y_ties.prod() * m * (m - 1) / 2
    unequal = np.nan_to_num(gaps).any(axis=1)
    equal, sets = compared.any(axis=1) & ~unequal, first[later]
    if squares:  # Replicates as close as these may be equal only because they were rounded.
        steps = np.diff(np.sort(data.y[:, spread.varies], axis=0), axis=0)
        step = np.where(steps > 0, steps, np.inf).min(axis=0) / spread.sd[spread.varies]
        rounded = step / np.fmax(np.nan_to_num(np.abs(gaps[unequal])).mean(axis=0), step)
        chance = max(chance, np.maximum(rounded, y_ties).prod())
    most = np.unique(sets[equal]).size > np.unique(sets[unequal]).size
    later[later] = equal & most & (chance < 1 / m)
    return later


def _tie_chances(values: Floats) -> Floats:
    """For each column, the share of the pairs of rows that are equal in it. Gaps count as equal."""
    ordered, places = np.sort(np.nan_to_num(values, nan=np.inf), axis=0), np.arange(1, len(values))
    starts = np.maximum.accumulate((ordered[1:] != ordered[:-1]) * places[:, None])
    return (places[:, None] - starts).sum(axis=0) / places.sum()


def _repeated_scans(data: Dataset, first: Ints) -> Bools:
    """Which samples are scans of the `first` one that has their responses.

    Scans lie nearer to each other in X than to any other sample, and most sets must do so. A set
    that is larger than all of those is a floor. A set with equal predictors has no vote, since the
    ties in X decide about it.
    """
    sizes = np.bincount(first, minlength=first.size)
    most = max(_CLASS_SHARE * first.size, int(np.sum(sizes > 1)))
    leaders: Ints = np.flatnonzero((sizes > 1) & (sizes <= most))
    # Among two predictors or fewer, a strong effect is enough to bring equal responses together.
    if not leaders.size or data.shape[1] <= 2:
        return np.zeros(first.size, bool)
    leaders = _spaced(leaders[np.argsort(-sizes[leaders], kind="stable")], _EXAMINED_SETS)
    sets = [_spaced(np.flatnonzero(first == i), _EXAMINED_MEMBERS) for i in leaders]
    others = _spaced(np.flatnonzero(~np.isin(first, leaders)), _EXAMINED_SETS * _EXAMINED_MEMBERS)
    rows = np.concatenate([*sets, others])
    squares, together = _squared_distances(data.take(rows)), first[rows, None] == first[rows]
    within = np.where(together, squares, 0).max(axis=1)
    outside = np.where(together, np.inf, squares).min(axis=1)
    members = first[rows] == leaders[:, None]
    voting = members @ ~np.isclose(within, 0)
    scans = voting & ~(members @ (within >= outside))
    largest = sizes[leaders[scans]].max() if 2 * scans.sum() > voting.sum() else 0
    return sizes[first] <= largest


def _spaced(items: Ints, most: int) -> Ints:
    """At most so many of the items, evenly spaced from the first to the last."""
    return items[np.linspace(0, items.size - 1, min(items.size, most), dtype=int)]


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
