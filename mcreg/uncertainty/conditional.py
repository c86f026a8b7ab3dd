"""Predicting a sample's unmeasured responses from its predictors and its measured responses.

If the residuals R = Y − Ŷ are Gaussian with covariance Σ, the best prediction of the hidden
responses h from the given ones g is Ŷ_h + R_g Σ_gg⁻¹ Σ_gh. With Σ estimated from the out-of-fold
residuals and shrunk, that is a ridge regression of R_h on R_g.

Where the responses are nearly collinear and Ŷ is noisy, regressing Y_h on Y_g and ignoring Ŷ does
better. So both regressions and Ŷ itself are averaged by stacking on their left-out residuals, with
weights of its own for each pattern of given responses.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.data.moments import Moments
from mcreg.selection.stacking import stacking_weights
from mcreg.uncertainty.calibration import Calibration
from mcreg.uncertainty.imputation import completed
from mcreg.uncertainty.intervals import Intervals
from mcreg.uncertainty.ridge import Columns, Ridge

# For each sample, on standardised columns. The least keeps exact relations, such as shares that
# sum to 100%.
_PENALTIES = 10.0 ** np.array([-6, -4, -3, -2, -1.5, -1, -0.5, 0, 1])


class ResidualModel:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        # A response that only one group has cannot be predicted with that group left out.
        varies = Moments.of(calibration.residuals, calibration.weights).varies
        self._usable = varies & (calibration.mass.sum(axis=0).round() > 1)

    def predict(
        self, predicted: Floats, given: Floats, level: float | None
    ) -> tuple[Floats, Floats]:
        """Fill the NaN cells of `given`. With a level, also give the intervals' half-widths."""
        absent, usable = np.isnan(given), self._usable
        values, half_widths = np.where(absent, predicted, given), np.full(given.shape, np.nan)
        if intervals := Intervals(self._calibration, level) if level else None:
            everything = np.ones(usable.size, bool)
            half_widths[:] = intervals.quantiles(self._calibration.residuals, everything)
        for hidden, rows in _patterns(np.isnan(given - predicted)):
            if (hidden & usable).any() and (~hidden & usable).any():
                cells, own = np.ix_(rows, hidden & usable), np.ix_(rows, usable)
                residuals, conditional = self._condition(hidden[usable], predicted[own], given[own])
                values[cells] = np.where(absent[cells], conditional, given[cells])
                if intervals:
                    half_widths[cells] = intervals.quantiles(residuals, hidden & usable)
        if intervals:
            half_widths *= intervals.scale(predicted)
        return values, np.where(absent, half_widths, 0)

    def given_the_others(self) -> Floats:
        """Each calibration sample's left-out prediction of each response, from its other ones."""
        residuals = self._calibration.residuals.copy()
        if self._usable.sum() > 1:
            errors = [regression.each_on_the_others() for regression in self._regressions]
            residuals[:, self._usable] = self._stacked(errors, slice(None))[1]
        return self._calibration.observed - residuals

    def _condition(self, hidden: Bools, predicted: Floats, given: Floats) -> tuple[Floats, Floats]:
        """For one pattern: the calibration samples' left-out residuals, and the new predictions."""
        (on_responses, on_residuals), plain = self._regressions, predicted[:, hidden]
        fits = on_responses.fits(hidden, given)
        fits += [(e, plain + shift) for e, shift in on_residuals.fits(hidden, given - predicted)]
        errors, values = zip(*fits, strict=True)
        weights, residuals = self._stacked(errors, hidden)
        return residuals, np.tensordot(weights, [plain, *values], 1)

    @cached_property
    def _residuals(self) -> Floats:
        return self._calibration.residuals[:, self._usable]

    @cached_property
    def _regressions(self) -> list[_Regression]:
        """Among the responses, and among their residuals."""
        calibration, (residuals, leverage) = self._calibration, completed(self._residuals)
        predicted = calibration.predicted[:, self._usable]
        predicted = np.where(np.isnan(predicted), np.nanmean(predicted, axis=0), predicted)
        # This factor leaves the drawn cells out, and removes the optimism that they cause.
        honest = np.where(np.isnan(self._residuals), np.nan, 1 / (1 - leverage))
        return [
            _Regression(each, honest, calibration) for each in (predicted + residuals, residuals)
        ]

    def _stacked(self, errors: Sequence[Floats], columns: Bools | slice) -> tuple[Floats, Floats]:
        """The weights of Ŷ and of the regressions, and the residuals of their weighted average.

        Each response counts relative to its own least error.
        """
        stack = np.array([self._residuals[:, columns], *errors])
        scaled = np.where(np.isnan(stack), 0, stack) * np.sqrt(self._calibration.weights[:, None])
        least = np.einsum("cik,cik->ck", scaled, scaled).min(axis=0)
        scaled = (scaled / np.sqrt(np.where(least > 0, least, np.inf))).reshape(len(stack), -1)
        weights = stacking_weights(scaled @ scaled.T)
        return weights, np.tensordot(weights, stack, 1)


class _Regression:
    """Ridge regression among standardised columns, with penalties chosen by held-out likelihood.

    One penalty suits a column that is given all the others, and one suits half of the columns given
    the other half. They differ where an exact relation holds among all of them.
    """

    def __init__(self, values: Floats, honest: Floats, calibration: Calibration) -> None:
        """The residuals are multiplied by `honest`, which is NaN for a cell that is not scored."""
        spread, self._weights = Moments.of(values, calibration.weights), calibration.weights
        self._sd = np.where(spread.varies, spread.sd, 1)
        self._factors = honest * self._sd
        self._columns = Columns(values / self._sd, calibration.weights, calibration.groups)
        self._given_all = self._best(lambda ridge: ridge.each_on_the_others() * self._factors)

    def each_on_the_others(self) -> Floats:
        return self._given_all.each_on_the_others() * self._factors

    def fits(self, hidden: Bools, new: Floats) -> list[tuple[Floats, Floats]]:
        """For each penalty, the hidden columns' left-out residuals and their predictions."""
        return [self._fit(ridge, hidden, new) for ridge in self._ridges]

    def _fit(self, ridge: Ridge, hidden: Bools, new: Floats) -> tuple[Floats, Floats]:
        errors, predicted = ridge.fit(hidden, new / self._sd)
        return errors * self._factors[:, hidden], predicted * self._sd[hidden]

    @cached_property
    def _ridges(self) -> list[Ridge]:
        half, no_rows = np.arange(self._sd.size) % 2 == 0, self._factors[:0]
        given_half = self._best(lambda ridge: self._fit(ridge, half, no_rows)[0])
        return list({each.penalty: each for each in (self._given_all, given_half)}.values())

    def _best(self, errors_of: Callable[[Ridge], Floats]) -> Ridge:
        def deviance(ridge: Ridge) -> float:
            squares = self._weights @ np.fmax(np.square(errors_of(ridge)), 0)
            return np.log(squares.clip(1e-300)).sum()

        penalties = _PENALTIES * self._weights.size
        return min((Ridge(self._columns, penalty) for penalty in penalties), key=deviance)


def _patterns(cells: Bools) -> list[tuple[Bools, list[int]]]:
    """The distinct rows of a matrix, each with the places where it occurs."""
    places: dict[bytes, list[int]] = {}
    for place, row in enumerate(cells):
        places.setdefault(row.tobytes(), []).append(place)
    return [(cells[rows[0]], rows) for rows in places.values()]
