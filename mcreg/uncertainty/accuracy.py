"""The accuracy of the predictions of each response, with a confidence interval for R².

1 − R² is a ratio of two means over the samples: of the squared errors, and of the squared
deviations. The interval is that of the delta method for its logarithm, with groups as the units.
"""

import numpy as np

from mcreg.arrays import Floats, Ints, chunks, group_sums
from mcreg.data.moments import Moments
from mcreg.selection.scoring import scored_weights, squared_errors

_LEVEL = 0.95
_FEWEST = 8  # samples or groups; with fewer, the variance behind an interval is too uncertain


def measures(
    y: Floats, predictions: Floats, weights: Floats, groups: Ints | None = None
) -> dict[str, Floats]:
    """The columns of a table by response, averaged over a stack of predictions, such as repeats."""
    blocks = (slice(part[0], part[-1] + 1) for part in chunks(y.shape[1], len(y)))
    parts = [_measures(y[:, each], predictions[:, :, each], weights, groups) for each in blocks]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _measures(
    y: Floats, predictions: Floats, weights: Floats, groups: Ints | None
) -> dict[str, Floats]:
    y = np.where(np.isnan(predictions).any(axis=0), np.nan, y)
    spread, scored = Moments.of(y, weights), _positive(scored_weights(y, y, weights))
    squares = np.mean([squared_errors(y, each, weights) for each in predictions], axis=0)
    mse, variance = squares.sum(axis=0) / scored, _positive(spread.sd**2)
    influence = squares / _positive(mse) - squared_errors(y, spread.mean, weights) / variance
    margin = _margin(influence / scored, weights[:, None] * ~np.isnan(y), groups)
    return {
        "n": (~np.isnan(y)).sum(axis=0),
        "mse": mse,
        "r2": 1 - mse / variance,
        "rmse": np.sqrt(mse),
        "bias": weights @ np.nan_to_num(predictions.mean(axis=0) - y) / scored,
        "r": np.mean([_correlation(y, spread, each, weights) for each in predictions], axis=0),
        "r2_lower": 1 - mse / variance * margin,
        "r2_upper": 1 - mse / variance / margin,
    }


def _correlation(y: Floats, spread: Moments, predicted: Floats, weights: Floats) -> Floats:
    own = Moments.of(np.where(np.isnan(y), np.nan, predicted), weights)
    products = weights @ np.nan_to_num((y - spread.mean) * (predicted - own.mean))
    return (products / _positive(spread.observed * weights.sum() * spread.sd * own.sd)).clip(-1, 1)


def _margin(influence: Floats, counted: Floats, groups: Ints | None) -> Floats:
    """The factor by which 1 − R² may be off, from each cell's influence on its logarithm."""
    from scipy.special import stdtrit

    if groups is not None:
        influence, counted = (group_sums(values, groups) for values in (influence, counted))
    units = np.count_nonzero(counted, axis=0)
    df = np.where(units >= _FEWEST, units - 1, np.nan)
    se = np.sqrt(np.square(influence).sum(axis=0) * units / df)
    return np.exp(stdtrit(df, (1 + _LEVEL) / 2) * se)


def _positive(values: Floats) -> Floats:
    """NaN in place of 0, so that an undefined ratio is NaN."""
    return np.where(values > 0, values, np.nan)
