"""Repeated measurements of the predictors: their means, and what they show of the errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, Ints, group_sums
from mcreg.errors import InputError

_ROUNDING = 0.01  # A copy that was saved with fewer digits differs by less, in standard deviations.


@dataclass(frozen=True, eq=False)
class MeasurementErrors:
    """What is known of the errors of one measurement. Samples are numbered as the rows of X."""

    counts: Ints  # of each sample's measurements
    contrasts: Floats  # Each row has the errors' covariance, and is NaN where a value is missing.
    owners: Ints  # the sample of each contrast
    variances: Floats | None = None  # if the user gave those, in place of any contrasts

    @classmethod
    def known(cls, n: int, variances: Floats) -> MeasurementErrors:
        return cls(np.ones(n, int), np.empty((0, variances.size)), np.empty(0, int), variances)

    def among(self, rows: Ints, weights: Floats) -> tuple[Floats, Ints]:
        """A root of the errors' covariance in some samples, and the sample of each of its rows."""
        places = np.full(self.counts.size, -1)
        places[rows] = np.arange(rows.size)
        kept = np.flatnonzero(places[self.owners] >= 0)
        contrasts, samples = self.contrasts[kept], places[self.owners[kept]]
        totals = weights[samples] @ ~np.isnan(contrasts)
        root = np.nan_to_num(contrasts, copy=False) * np.sqrt(weights[samples, None])
        return root / np.sqrt(np.where(totals > 0, totals, 1)), samples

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
        n, occasions = self.samples.max() + 1, np.unique(self.occasions)
        sums, counts = np.zeros((n, self.values.shape[1])), np.zeros(n, int)
        contrasts, owners = [], []
        for occasion in occasions:
            values, own = (
                self.values[self.occasions == occasion],
                self.samples[self.occasions == occasion],
            )
            if occasion:
                before = counts[own, None]
                contrasts.append((values - sums[own] / before) * np.sqrt(before / (before + 1)))
                owners.append(own)
            sums[own] += values
            counts[own] += 1
        # Each shift took one degree of freedom.
        size = counts.sum() - n
        scale = np.sqrt(size / max(size - (occasions.size - 1), 1))
        return MeasurementErrors(counts, np.vstack(contrasts) * scale, np.concatenate(owners))


def means_by(values: Floats, member: Ints) -> Floats:
    """Each group's mean over its observed values, which is NaN if it has none."""
    counts = group_sums(1.0 - np.isnan(values), member)
    return group_sums(np.nan_to_num(values), member) / np.where(counts, counts, np.nan)
