"""The accuracy of the predictions of each response, with a confidence interval for R².

1 − R² is a ratio of two means over the samples: of the squared errors, and of the squared
deviations. The interval is that of the delta method for its logarithm, with groups as the units.
The gain in R² over the covariates is such a ratio too.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints, chunks, group_sums
from mcreg.data.moments import Moments
from mcreg.selection.scoring import scored_weights, squared_errors

_LEVEL = 0.95
_FEWEST = 8  # samples or groups; with fewer, the variance behind an interval is too uncertain

Columns = dict[str, Floats]


def measures(
    y: Floats, predictions: Floats, weights: Floats, groups: Ints | None = None
) -> Columns:
    """The columns of a table by response, averaged over a stack of predictions, such as repeats."""
    return _in_blocks(_measures, y, [predictions], weights, groups)


def gains(
    y: Floats, predictions: Floats, empty: Floats, weights: Floats, groups: Ints | None = None
) -> Columns:
    """The R² of the `empty` model's predictions, and what the predictors add to it."""
    return _in_blocks(_gains, y, [predictions, empty], weights, groups)


def _in_blocks(
    measure: Callable[..., Columns], y: Floats, stacks: list[Floats], weights: Floats,
    groups: Ints | None,
) -> Columns:  # fmt: skip
    """Measure a few responses at a time, on the cells that were predicted."""
    parts = []
    for columns in chunks(y.shape[1], len(y)):
        block = slice(columns[0], columns[-1] + 1)
        own = [stack[:, :, block] for stack in stacks]
        seen = np.where(np.isnan(own[0]).any(axis=0), np.nan, y[:, block])
        parts.append(measure(_Sample(seen, weights, groups), *own))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class _Sample:
    """The observed responses that predictions are judged against."""

    def __init__(self, y: Floats, weights: Floats, groups: Ints | None) -> None:
        self.y, self.weights, self._groups = y, weights, groups
        self.spread, self.scored = Moments.of(y, weights), _positive(scored_weights(y, y, weights))
        self.variance = _positive(self.spread.sd**2)
        self._deviations = squared_errors(y, self.spread.mean, weights)

    def squares(self, predictions: Floats) -> Floats:
        return np.mean([squared_errors(self.y, each, self.weights) for each in predictions], axis=0)

    def relative(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean of some weighted values over the variance, and the margin of that ratio."""
        from scipy.special import stdtrit

        ratio = values.sum(axis=0) / self.scored / self.variance
        influence = (values - ratio * self._deviations) / (self.scored * self.variance)
        counted = self.weights[:, None] * ~np.isnan(self.y)
        if self._groups is not None:
            influence, counted = (group_sums(each, self._groups) for each in (influence, counted))
        units = np.count_nonzero(counted, axis=0)
        df = np.where(units >= _FEWEST, units - 1, np.nan)
        se = np.sqrt(np.square(influence).sum(axis=0) * units / df)
        return ratio, stdtrit(df, (1 + _LEVEL) / 2) * se


def _measures(sample: _Sample, predictions: Floats) -> Columns:
    y, weights, squares = sample.y, sample.weights, sample.squares(predictions)
    mse, (unexplained, margin) = squares.sum(axis=0) / sample.scored, sample.relative(squares)
    factor = np.exp(margin / _positive(unexplained))
    return {
        "n": (~np.isnan(y)).sum(axis=0),
        "mse": mse,
        "r2": 1 - unexplained,
        "rmse": np.sqrt(mse),
        "bias": weights @ np.nan_to_num(predictions.mean(axis=0) - y) / sample.scored,
        "r": np.mean([_correlation(y, sample.spread, each, weights) for each in predictions], 0),
        "r2_lower": 1 - unexplained * factor,
        "r2_upper": 1 - unexplained / factor,
    }


def _gains(sample: _Sample, predictions: Floats, empty: Floats) -> Columns:
    before = sample.squares(empty)
    gain, margin = sample.relative(before - sample.squares(predictions))
    return {
        "r2_covariates": 1 - before.sum(axis=0) / sample.scored / sample.variance,
        "r2_gain": gain,
        "r2_gain_lower": gain - margin,
        "r2_gain_upper": gain + margin,
    }


def _correlation(y: Floats, spread: Moments, predicted: Floats, weights: Floats) -> Floats:
    own = Moments.of(np.where(np.isnan(y), np.nan, predicted), weights)
    products = weights @ np.nan_to_num((y - spread.mean) * (predicted - own.mean))
    return (products / _positive(spread.observed * weights.sum() * spread.sd * own.sd)).clip(-1, 1)


def _positive(values: Floats) -> Floats:
    """NaN in place of 0, so that an undefined ratio is NaN."""
    return np.where(values > 0, values, np.nan)


def accuracy(
    responses: list[str], y: Floats, predictions: Floats, weights: Floats,
    groups: Ints | None = None,
) -> pd.DataFrame:  # fmt: skip
    return pd.DataFrame({"response": responses} | measures(y, predictions, weights, groups))
