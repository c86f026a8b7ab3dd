"""Assigning samples to folds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.errors import InputError, count
from mcreg.options import Selection


@dataclass(frozen=True)
class Folds:
    """A fold is known by its number, which counts through one repeat after another."""

    assignment: Ints  # repeats × n: each sample's fold within the repeat, from 0

    @property
    def repeats(self) -> int:
        return len(self.assignment)

    @property
    def per_repeat(self) -> int:
        return len(self) // self.repeats

    def __len__(self) -> int:
        return len(self.held_out)

    @cached_property
    def held_out(self) -> list[Ints]:
        """The rows of each fold."""
        return [np.flatnonzero(own == k) for own in self.assignment for k in np.unique(own)]

    def repeat_of(self, fold: int) -> int:
        return fold // self.per_repeat

    def training_folds(self, fold: int) -> list[int]:
        """The other folds of the same repeat."""
        first = self.per_repeat * self.repeat_of(fold)
        return [other for other in range(first, first + self.per_repeat) if other != fold]

    def gathered(self, by_fold: Iterable[Floats], q: int) -> Floats:
        """The predictions of each fold's rows, as one array of repeats × n × q."""
        whole = np.empty((*self.assignment.shape, q))
        for fold, values in enumerate(by_fold):
            whole[self.repeat_of(fold), self.held_out[fold]] = values
        return whole

    def split(self, predictions: Floats) -> list[Floats]:
        """The inverse of `gathered`."""
        return [predictions[self.repeat_of(fold), rows] for fold, rows in enumerate(self.held_out)]


def require_training_samples(data: Dataset, folds: Folds) -> None:
    weighted = folds.assignment[:, data.weights > 0]
    if min(repeat.size - np.bincount(repeat).max() for repeat in weighted) < 2:
        raise InputError("A fold leaves fewer than 2 samples to train on. Use more folds.")


def random_folds(data: Dataset, selection: Selection, option: str = "--folds") -> Folds:
    """Folds of about equal size. A group stays in one fold."""
    if (folds := selection.folds) > data.group_count:
        units = count(data.group_count, "sample" if data.groups is None else "group")
        raise InputError(f"{folds} folds cannot be made from {units}. Lower {option}.")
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
        lowest = np.argsort(places.T, axis=None, kind="stable")[:rest]
        repeat[order[unequal:]] = lowest // len(places)
    return Folds(assignment[:, member])


def outer_folds(data: Dataset, grouped: Dataset, selection: Selection) -> Folds:
    """Random folds for the user's data, in which the groups of `grouped` keep copies together.

    Each set of copies gathers in the smallest of its members' folds. No other sample moves, so a
    set that was taken for copies by mistake changes little.
    """
    folds = random_folds(data, selection)
    if grouped.groups is data.groups:
        return folds
    member = grouped.group_numbers
    sets = np.split(np.argsort(member, kind="stable"), np.bincount(member).cumsum()[:-1])
    for repeat in folds.assignment:
        load = np.bincount(repeat)
        for rows in (rows for rows in sets if rows.size > 1):
            np.subtract.at(load, own := repeat[rows], 1)
            repeat[rows] = smallest = own[load[own].argmin()]
            load[smallest] += rows.size
        if not load.all():  # Leave-one-out cross-validation leaves out a sample with its copies.
            most = min(selection.folds, grouped.group_count)
            return random_folds(grouped, replace(selection, folds=most))
    return folds
