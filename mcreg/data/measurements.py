"""Repeated measurements of the predictors: their means, and what they show of the errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, group_sums
from mcreg.errors import InputError

FEWEST_REMEASURED = 10
_ROUNDING = 0.01  # A copy that was saved with fewer digits differs by less, in standard deviations.


@dataclass(frozen=True, eq=False)
class MeasurementErrors:
    """What is known of the errors of one measurement. Samples are numbered as the rows of X."""

    counts: Ints  # of each sample's measurements
    contrasts: Floats  # Each row has the errors' covariance, and is NaN where a value is missing.
    owners: Ints  # the sample of each contrast
    variances: Floats | None = None  # if the user gave those, in place of any contrasts
    # Where a cell has a gap, each measurement's share in its mean differs by this from 1/count.
    uneven: tuple[Floats, Ints] | None = None  # with the sample of each row

    @property
    def unknown(self) -> Bools:
        """The predictors that were measured again too seldom. They are taken as exact."""
        return np.logical_and(np.isnan(self.contrasts).all(axis=0), self.variances is None)

    @classmethod
    def known(cls, n: int, variances: Floats) -> MeasurementErrors:
        return cls(np.ones(n, int), np.empty((0, variances.size)), np.empty(0, int), variances)

    def among(self, rows: Ints, weights: Floats) -> tuple[Floats, Ints]:
        """A root of the errors' covariance in some samples, and the sample of each of its rows."""
        contrasts, samples = self._of(rows, self.contrasts, self.owners)
        totals = weights[samples] @ ~np.isnan(contrasts)
        root = np.nan_to_num(contrasts, copy=False) * np.sqrt(weights[samples, None])
        return root / np.sqrt(np.where(totals > 0, totals, 1)), samples

    def pairs_among(self, rows: Ints, weights: Floats) -> Floats:
        """For each two predictors, the weight of the contrasts that have both."""
        contrasts, samples = self._of(rows, self.contrasts, self.owners)
        seen = 1.0 - np.isnan(contrasts)
        return seen.T * weights[samples] @ seen

    def uneven_among(self, rows: Ints) -> tuple[Floats, Ints]:
        """What gaps add to the error covariance of a mean is Σu times the products of its rows."""
        return self._of(rows, *(self.uneven or (self.contrasts[:0], self.owners[:0])))

    def _of(self, rows: Ints, values: Floats, owners: Ints) -> tuple[Floats, Ints]:
        places = np.full(self.counts.size, -1)
        places[rows] = np.arange(rows.size)
        kept = np.flatnonzero(places[owners] >= 0)
        return values[kept], places[owners[kept]]

    def variances_among(self, rows: Ints, weights: Floats) -> Floats:
        if self.variances is not None:
            return self.variances
        return np.square(self.among(rows, weights)[0]).sum(axis=0)


@dataclass(frozen=True)
class Measurements:
    """A row for each measurement. Every sample has one on the first occasion, which is 0."""

    values: Floats
    samples: Ints
    occasions: Ints
    sources: list[str]  # the table of each occasion

    @classmethod
    def single(cls, values: Floats, source: str) -> Measurements:
        return cls(values, np.arange(len(values)), np.zeros(len(values), int), [source])

    def with_occasion(self, values: Floats, source: str) -> Measurements:
        """`values` has a row for each sample, which is all NaN if it was not measured again."""
        samples = np.flatnonzero(~np.isnan(values).all(axis=1))
        if not samples.size:
            raise InputError(f"{source} has no values for any of the samples in use.")
        for occasion, earlier in enumerate(self.sources):
            own = self.occasions == occasion
            differences = values[self.samples[own]] - self.values[own]
            compared = differences[~np.isnan(differences).all(axis=1)]
            same = (
                np.nan_to_num(np.abs(compared) / np.nanstd(self.values, axis=0).clip(1e-300))
                < _ROUNDING
            )
            if len(compared) and same.all():
                raise InputError(
                    f"{source} has the same values as {earlier}, so it is a copy and shows no "
                    f"error. Give --remeasured a measurement that was made independently."
                )
        return Measurements(
            np.vstack([self.values, values[samples]]),
            np.r_[self.samples, samples],
            np.r_[self.occasions, np.full(samples.size, len(self.sources))],
            [*self.sources, source],
        )

    def of_samples(self, chosen: Bools) -> Measurements:
        rows, numbers = chosen[self.samples], chosen.cumsum() - 1
        samples = numbers[self.samples[rows]]
        return Measurements(self.values[rows], samples, self.occasions[rows], self.sources)

    def means(self) -> Floats:
        return means_by(self.values, self.samples)

    def without_shifts(self) -> Measurements:
        """The same, with every occasion moved to the level of the first, as new samples will be."""
        first = np.empty((self.samples.max() + 1, self.values.shape[1]))
        first[self.samples[self.occasions == 0]] = self.values[self.occasions == 0]
        shifts = np.nan_to_num(means_by(self.values - first[self.samples], self.occasions))
        return Measurements(
            self.values - shifts[self.occasions], self.samples, self.occasions, self.sources
        )

    def errors(self) -> MeasurementErrors:
        """Helmert contrasts, for measurements that have been moved to one level."""
        shape = self.samples.max() + 1, self.values.shape[1]
        sums, seen = np.zeros(shape), np.zeros(shape, np.int32)
        contrasts, owners, shifts = [], [], np.zeros(shape[1])
        for occasion in np.unique(self.occasions):
            rows = self.occasions == occasion
            values, own = self.values[rows], self.samples[rows]
            if occasion:
                before = np.where(seen[own] > 0, seen[own], np.nan)
                contrasts.append((values - sums[own] / before) * np.sqrt(before / (before + 1)))
                owners.append(own)
                shifts += ~np.isnan(contrasts[-1]).all(axis=0)
            sums[own] += np.nan_to_num(values)
            seen[own] += ~np.isnan(values)
        # Each shift took one degree of freedom.
        sizes = np.maximum(seen - 1, 0).sum(axis=0)
        scale = np.sqrt(sizes / np.maximum(sizes - shifts, 1))
        # A few pairs among many samples would give a predictor a wild correction.
        pairs, counts = (seen > 1).sum(axis=0), np.bincount(self.samples)
        scale[pairs < min(FEWEST_REMEASURED, np.sum(counts > 1))] = np.nan
        uneven = None
        with_gaps = np.nonzero((seen > 0) & (seen < counts[:, None]))[0]
        if (short := np.isin(self.samples, with_gaps)).any():
            own = self.samples[short]
            shares = ~np.isnan(self.values[short]) / np.maximum(seen[own], 1)
            uneven = (shares - 1 / counts[own, None]) * (seen[own] > 0), own
        stacked = np.vstack(contrasts) * scale
        return MeasurementErrors(counts, stacked, np.concatenate(owners), uneven=uneven)


def means_by(values: Floats, member: Ints) -> Floats:
    """Each group's mean over its observed values, which is NaN if it has none."""
    counts = group_sums(1.0 - np.isnan(values), member)
    return group_sums(np.nan_to_num(values), member) / np.where(counts, counts, np.nan)
