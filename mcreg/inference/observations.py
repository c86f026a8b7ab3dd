"""The data of an inference: standardised, weighted, and adjusted for the covariates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.inference.outliers import winsorised
from mcreg.inference.predictors import Predictors, squares
from mcreg.inference.whitening import Groups, Whitening


@dataclass(frozen=True)
class Observations:
    """Each sample is multiplied by the root of its weight."""

    x: Predictors
    y: Floats  # with 0 for a missing response
    observed: Bools
    terms: Floats  # the intercept and the covariates
    groups: Groups | None
    forced: Ints  # the predictors that are always adjusted for
    weights: Floats

    @cached_property
    def whitening(self) -> Whitening:
        """For the groups and the covariates, on all the samples."""
        return Whitening.of(self.terms, self.groups)

    def whitening_of(self, k: int) -> Whitening:
        """The same, on the samples that have one response."""
        seen = self.observed[:, k]
        return self.whitening if seen.all() else Whitening.of(self.terms, self.groups, seen)

    def most_df(self, k: int | None = None) -> float:
        """One less than Kish's effective number of independent units, of all or of one response."""
        seen = slice(None) if k is None else self.observed[:, k]
        sizes = np.bincount(self.units[seen])
        weights = np.bincount(self.units[seen], self.weights[seen])[sizes > 0] / sizes[sizes > 0]
        return max(float(weights.sum() ** 2 / (weights @ weights)) - 1, 1)

    @property
    def is_plain(self) -> bool:
        """Whether the samples are independent, and have equal weights."""
        return self.groups is None and not np.ptp(self.weights)

    @property
    def group_numbers(self) -> Ints | None:
        return self.groups.numbers if self.groups else None

    @cached_property
    def units(self) -> Ints:
        """The number of each sample's independent unit."""
        return self.groups.numbers if self.groups else np.arange(len(self.y))

    @cached_property
    def patterns(self) -> list[tuple[Bools, Ints]]:
        """Each set of observed samples, with the responses that have it."""
        responses: dict[bytes, list[int]] = {}
        for k, packed in enumerate(np.packbits(self.observed, axis=0).T):
            responses.setdefault(packed.tobytes(), []).append(k)
        return [(self.observed[:, each[0]], np.array(each)) for each in responses.values()]

    @cached_property
    def _incomplete(self) -> list[tuple[Whitening, Ints]]:
        gappy = [(seen, own) for seen, own in self.patterns if not seen.all()]
        return [(Whitening.of(self.terms, None, seen), own) for seen, own in gappy]

    def residuals(self, b: Floats) -> Floats:
        """Winsorised, orthogonal to the covariates, and 0 where a response is missing."""
        residuals = self.y - self.x.times(b)
        for whiten, responses in self._incomplete:
            residuals[:, responses] = whiten(residuals[:, responses])
        return winsorised(residuals) * self.observed

    def information(self) -> Floats:
        """For each effect, the share of its predictor's variation in the response's samples."""
        shares = np.ones((self.x.shape[1], self.y.shape[1]))
        for span, block in self.x.blocks() if self._incomplete else ():
            for whiten, responses in self._incomplete:
                shares[span, responses] = (squares(whiten(block)) / squares(block))[:, None]
        return shares
