"""Whether a cross-validated model predicts better than the empty one, allowing for its selection.

The statistic is N log(empty error / least error), as in a likelihood-ratio test, where N is the
effective number of independent cells of Y. On pure noise the best of many fits gains a little by
chance, and the folds' errors are too dependent to show it. But the distribution of this statistic
then varies little with the size of the data, so one simulated threshold serves.

The statistic of all responses together sees a signal that many share. That of each response alone
sees one that few have, and its threshold is raised by Bonferroni's correction.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mcreg.arrays import Floats, group_sums
from mcreg.data.dataset import Dataset
from mcreg.selection.scoring import response_weights, squared_errors

if TYPE_CHECKING:
    from mcreg.selection.cross_validation import Search

# On noise with 6 to 500 samples, 3 to 200 predictors and 1 to 30 responses, the statistic's 95th
# percentile was at most 11.
_THRESHOLD = 12
_PER_CHOICE = 2  # as in AIC, for each further response that chooses its own λ


def beats_empty_model(search: Search, data: Dataset) -> bool:
    best, empty = search.winner.best, search.winner.empty.error
    if best.score.error <= 0 or empty <= 0:
        return best.score.error < empty
    baseline, predicted = search.empty_predictions[0], search.selected.predictions[0]
    scale = np.sqrt(np.outer(data.weights, response_weights(search.scaling)))
    residuals = np.nan_to_num(data.y - baseline) * scale
    samples = data.weights.sum() ** 2 / np.square(data.weights).sum()  # Kish's formula
    if data.groups is not None:
        samples /= _design_effect(residuals, np.nan_to_num(predicted - baseline) * scale, data)
    observed = 1 - np.isnan(data.y - baseline).mean(axis=0)
    df = np.maximum(samples * observed - len(search.scaling.x_effects), 1)
    allowance = _PER_CHOICE * (1 - 1 / len(best.points))
    together = df.mean() * np.log(empty / best.score.error) - allowance
    before, after = (
        squared_errors(data.y, each, data.weights).sum(0) for each in (baseline, predicted)
    )
    varies = search.scaling.y_varies & (before > 0)
    alone = df[varies] * np.log(before[varies] / np.maximum(after, 1e-30 * before)[varies])
    strongest = alone.max(initial=0) - allowance - 2 * np.log(max(alone.size, 1))
    return bool(max(together * effective_responses(residuals), strongest) > _THRESHOLD)


def effective_responses(residuals: Floats) -> float:
    """tr(Σ)² / tr(Σ²), which is q for independent responses and 1 for identical ones."""
    (n, q), tall = (
        residuals.shape,
        residuals if len(residuals) > residuals.shape[1] else residuals.T,
    )
    gram = tall.T @ tall
    concentration = np.square(gram / (gram.trace() or 1)).sum() - 1 / (n - 1)  # less its bias
    return 1 / max(concentration, 1 / q)


def _design_effect(residuals: Floats, predictions: Floats, data: Dataset) -> float:
    """How many samples count as one: 1 + (m − 1) ρ₁ρ₂ for groups of size m (Moulton 1990).

    ρ₁ and ρ₂ are the intraclass correlations of the responses and of their predictions.
    """
    sizes = np.bincount(member := data.group_numbers)
    others, product = sizes @ sizes / sizes.sum() - 1, 1.0
    for values in (residuals, predictions):
        between = np.square(group_sums(values, member)).sum()
        product *= max(between / (np.square(values).sum() or 1) - 1, 0)
    return 1 + product / (others or 1)
