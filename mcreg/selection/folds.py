"""Assigning samples to folds."""

from dataclasses import replace

import numpy as np

from mcreg.arrays import Ints
from mcreg.data.dataset import Dataset
from mcreg.errors import InputError, count
from mcreg.options import Selection

_CALIBRATION_ROWS = 2_000  # these give a 90% interval to within a percentage point
_CALIBRATION_CELLS = 30_000  # with few responses, further rows cost little
_MOST_WIDE_ROWS = 500  # with more responses than this too, the cost grows with the cube of the rows
_ROWS_PER_RESPONSE = 200  # these give a rare response's interval to within two percentage points


def calibration_rows(data: Dataset) -> Ints:
    """The samples that assess a model: all that have weight, or a random few if they are many.

    Further samples are added for any response that few of those have.
    """
    rows, q = np.flatnonzero(data.weights), data.shape[2]
    most = (
        max(_CALIBRATION_ROWS, _CALIBRATION_CELLS // q) if q <= _MOST_WIDE_ROWS else _MOST_WIDE_ROWS
    )
    if rows.size <= most:
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    kept = np.arange(rows.size) < most
    for k in np.flatnonzero((~np.isnan(data.y[rows[:most]])).sum(axis=0) < _ROWS_PER_RESPONSE):
        kept[np.flatnonzero(~np.isnan(data.y[rows, k]))[:_ROWS_PER_RESPONSE]] = True
    return np.sort(rows[kept])


def held_out(folds: Ints) -> list[Ints]:
    """The rows of each fold, for one repeat after another."""
    return [np.flatnonzero(repeat == fold) for repeat in folds for fold in np.unique(repeat)]


def require_enough_groups(data: Dataset, folds: int, option: str = "--folds") -> None:
    if folds > data.group_count:
        units = count(data.group_count, "sample" if data.groups is None else "group")
        raise InputError(f"{folds} folds cannot be made from {units}. Lower {option}.")


def require_training_samples(data: Dataset, folds: Ints) -> None:
    if min(repeat.size - np.bincount(repeat).max() for repeat in folds[:, data.weights > 0]) < 2:
        raise InputError("A fold leaves fewer than 2 samples to train on. Use more folds.")


def random_folds(data: Dataset, selection: Selection, option: str = "--folds") -> Ints:
    """Each sample's fold, counted from 0, in a row for each repeat. A group stays in one fold."""
    require_enough_groups(data, folds := selection.folds, option)
    sizes = np.bincount(member := data.group_numbers)
    generator = np.random.default_rng(selection.seed)
    assignment = np.empty((selection.repeats, sizes.size), int)
    for repeat in assignment:
        # Deal the groups out from the largest down, each to the fold that is smallest so far.
        order = generator.permutation(sizes.size)
        order = order[np.argsort(-sizes[order], kind="stable")]
        unequal, load = np.count_nonzero(sizes > sizes.min()), np.zeros(folds, int)
        for group in order[:unequal]:
            repeat[group] = smallest = load.argmin()
            load[smallest] += sizes[group]
        # The many groups of the least size fill the free places from the lowest up, all at once.
        rest = sizes.size - unequal
        places = load + sizes.min() * np.arange(rest // folds + np.ptp(load) + 1)[:, None]
        repeat[order[unequal:]] = np.argsort(places.T, axis=None, kind="stable")[:rest] // len(
            places
        )
    return assignment[:, member]


def outer_folds(data: Dataset, grouped: Dataset, selection: Selection) -> Ints:
    """Random folds for the user's data, in which the groups of `grouped` keep copies together.

    Each set of copies gathers in the smallest of its members' folds. No other sample moves, so a
    set that was taken for copies by mistake changes little.
    """
    folds = random_folds(data, selection)
    if grouped.groups is data.groups:
        return folds
    member = grouped.group_numbers
    sets = np.split(np.argsort(member, kind="stable"), np.bincount(member).cumsum()[:-1])
    for repeat in folds:
        load = np.bincount(repeat)
        for rows in (rows for rows in sets if rows.size > 1):
            np.subtract.at(load, own := repeat[rows], 1)
            repeat[rows] = smallest = own[load[own].argmin()]
            load[smallest] += rows.size
        if not load.all():  # Leave-one-out cross-validation leaves out a sample with its copies.
            most = min(selection.folds, grouped.group_count)
            return random_folds(grouped, replace(selection, folds=most))
    return folds
