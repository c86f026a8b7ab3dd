"""The error to expect on new samples, from the cross-validation error and its three known biases.

1. The least of many errors is too low. This optimism is estimated by a bootstrap over the folds.
2. Each fold's model has fewer samples than the final one, which makes the error too high. For a
   well-tuned model, the excess is the mean squared difference between their predictions.
3. Dividing by the variance of the same samples hides those that are unusually alike, which makes a
   relative error too low. The delta method gives this bias of a ratio.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mcreg.arrays import Floats, group_sums
from mcreg.data.dataset import Dataset
from mcreg.selection.assessed_rows import calibration_rows
from mcreg.selection.scoring import response_weights, scored_weights, squared_errors

if TYPE_CHECKING:
    from mcreg.selection.cross_validation import Search
    from mcreg.selection.grid_search import PenaltySearch

_RESAMPLES = 200
# Two samples in different folds each take part in predicting the other. The folds' errors are
# therefore dependent, and understate the variance of the error curve. This factor on that variance
# removed the bias in simulations of sparse, dense and empty models at 30 and 100 samples.
_DEPENDENCE = 2.5
_MOST_SAMPLE_SIZE_BIAS = 0.25  # the largest share of the error that a further fold removed there


def expected_error(
    search: Search, data: Dataset, one_se: bool, relative: bool, rivals: Sequence[Search] = ()
) -> float:
    """`one_se` says whether that rule chose λ, and `relative` whether Y was standardised.

    `rivals` are the searches under the transformations that were not selected.
    """
    selected = search.selected
    if selected.members:
        optimisms = [_optimism([each], one_se) for each in search.penalties]
        optimism = np.dot([weight for weight, _ in selected.members], optimisms)
    else:
        optimism = _optimism([search.winner] if one_se else search.penalties, one_se)
    if rivals:  # The choice of the transformation adds what pooling all their points adds.
        pooled = [penalty for each in (search, *rivals) for penalty in each.penalties]
        optimism += max(_optimism(pooled, False) - _optimism(search.penalties, False), 0)
    error = selected.score.error + optimism - _sample_size_bias(search, data)
    return float(error + (_ratio_bias(search, data) if relative else 0))


def _optimism(penalties: list[PenaltySearch], one_se: bool) -> float:
    """How much better the chosen grid point looks on resampled folds than on the real ones.

    Errors are resampled as logarithms. One wild sample can give a point a huge error with a huge
    variance, and on their own scale that error would often be drawn far below 0.
    """
    best = penalties[0].best
    points = best.curve.points if one_se else [point for each in penalties for point in each.points]
    cells = best.curve.scorer.cells  # repeats × folds × parts
    squares = np.array([point.squares for point in points if not point.failures])
    # Resample the folds of every repeat alike, since repeats add no new samples.
    squares, cells = squares.reshape(-1, *cells.shape).mean(axis=1), cells.mean(axis=0)
    folds, errors = len(cells), squares.sum(axis=1) / cells.sum(axis=0).clip(1e-300)
    # Centre each fold on the best point, so that only differences between points are resampled.
    parts, least = np.arange(cells.shape[1]), errors.argmin(axis=0)
    errors = errors.clip(1e-300)
    noise = (squares / errors[:, None] - cells) / cells.sum(axis=0).clip(1e-300)
    noise -= noise[least, :, parts].T
    margin = (
        best.curve.scorer.part_se(np.array([p.squares[:, k] for k, p in enumerate(best.points)]).T)
        * one_se
    )
    optimism = np.zeros(parts.size)
    for draw in np.random.default_rng(0).standard_normal((_RESAMPLES // 2, folds)):
        shift = np.sqrt(_DEPENDENCE * folds / (folds - 1)) * (draw @ noise)
        for shifted in (errors * np.exp(shift), errors / np.exp(shift)):
            chosen = np.argmax(shifted <= shifted.min(axis=0) + margin, axis=0)
            optimism += np.log(errors / shifted)[chosen, parts] / _RESAMPLES
    return float(np.average(optimism * errors.min(axis=0), weights=cells.sum(axis=0)))


def _sample_size_bias(search: Search, data: Dataset) -> float:
    """How much the error falls from the size of a training fold to that of all the data.

    The predictions are compared on the samples that both models were fitted to. They differ less
    there than on new samples, by the ratio of the training error to the cross-validation error.
    """
    selected, rows = search.selected, calibration_rows(data)
    part, by_response = data.take(rows), response_weights(search.scaling)
    fitted = selected.model.predict(part)

    def mean_square(values: Floats, weights: Floats) -> float:
        gaps = np.where(np.isnan(part.y), np.nan, values), fitted, weights
        cells = scored_weights(*gaps) @ search.scaling.y.varies
        return squared_errors(*gaps).sum(axis=0) @ by_response / (cells or 1)

    in_training = (
        search.folds.assignment[0, rows] != np.arange(len(selected.fold_predictions))[:, None]
    )
    change = np.mean(list(map(mean_square, selected.fold_predictions, part.weights * in_training)))
    share = change / max(mean_square(part.y, part.weights), 1e-300)
    return min(share, _MOST_SAMPLE_SIZE_BIAS) * selected.score.error


def _ratio_bias(search: Search, data: Dataset) -> float:
    """The covariance between a response's mean squared error and its variance, both relative."""
    rows, scaling = calibration_rows(data), search.scaling
    part, by_response = data.take(rows), response_weights(scaling)
    cells = np.outer(part.weights, scaling.y.varies) * ~np.isnan(part.y)
    totals, sums = cells.sum(axis=0).clip(1e-300), []
    for predicted in (search.selected.predictions[0, rows], scaling.y.mean):
        squares = squared_errors(part.y, predicted, part.weights) * by_response
        sums.append(group_sums(squares - cells * squares.sum(axis=0) / totals, part.group_numbers))
    covariances = np.einsum("gk,gk->k", *sums) / totals
    return float(covariances.sum() / totals.sum() * rows.size / np.count_nonzero(data.weights))
