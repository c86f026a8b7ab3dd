"""Assigning samples to folds."""

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, count
from mcreg.options import Selection


def held_out(folds: Ints) -> list[Ints]:
    """The rows of each fold, for one repeat after another."""
    return [np.flatnonzero(line == fold) for line in folds for fold in np.unique(line)]


def random_folds(
    n: int, groups: Ints | None, selection: Selection, option: str = "--folds"
) -> Ints:
    """Each sample's fold, from 0, in a line for each repeat. A group stays in one fold."""
    member = np.arange(n) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes, folds = np.bincount(member), selection.folds
    if folds > sizes.size:
        units = count(sizes.size, "sample" if groups is None else "group")
        raise InputError(f"{folds} folds cannot be made from {units}. Lower {option}.")
    generator = np.random.default_rng(selection.seed)
    assignment = np.empty((selection.repeats, sizes.size), int)
    for repeat in assignment:
        # Deal the groups out from the largest down, in rounds that serve the smallest fold first.
        order = generator.permutation(sizes.size)
        order = order[np.argsort(-sizes[order], kind="stable")]
        if sizes.max() == sizes.min():
            repeat[order] = np.arange(sizes.size) % folds
            continue
        load = np.zeros(folds, int)
        for group in order:
            repeat[group] = lightest = load.argmin()
            load[lightest] += sizes[group]
    return assignment[:, member]
