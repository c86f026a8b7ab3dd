"""The blend: a weighted average of one model for each penalty, with weights found by stacking.

No penalty wins everywhere, and their errors are far from identical, so the average usually beats
the one that cross-validation would choose.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.estimators.base import combine
from mcreg.selection.curves import Selected
from mcreg.selection.folds import Folds
from mcreg.selection.grid_search import PenaltySearch, Validated
from mcreg.selection.next_points import NEGLIGIBLE
from mcreg.selection.scoring import fold_score, response_weights
from mcreg.selection.stacking import stacking_weights

# Weights are hard to estimate. A ridge term worth this many samples draws them towards equality.
_PRIOR_SAMPLES = 3


def member(found: PenaltySearch) -> Selected:
    """A penalty's model for the blend.

    Averaging lowers the variance, and the final fit has more samples than a fold. So a member does
    best with the weakest penalty that costs it next to nothing in cross-validation.
    """
    return found.best.curve.weakest_within(NEGLIGIBLE)


def blend(members: list[Validated], data: Dataset, folds: Folds, overall: Scaling) -> Validated:
    """The blend, whose predictions for a fold use weights that were fitted to the others."""
    scale = np.sqrt(response_weights(overall))
    by_fold = list(map(np.array, zip(*(folds.split(m.predictions) for m in members), strict=True)))
    grams = np.array(list(map(partial(_gram, data, scale), by_fold, folds.held_out)))
    blended = (
        np.tensordot(_weights(grams[folds.training_folds(fold)].sum(axis=0), data), predicted, 1)
        for fold, predicted in enumerate(by_fold)
    )
    predictions = folds.gathered(blended, data.shape[2])
    weights = _weights(grams.sum(axis=0), data)
    model = combine([each.model for each in members], weights, data.shape[1])
    return Validated(
        replace(model, parameters={"penalty": "blend"}),
        fold_score(data, predictions, folds, overall),
        predictions,
        np.tensordot(weights, [each.fold_predictions for each in members], 1),
        members=list(zip(weights.tolist(), members, strict=True)),
    )


def _gram(data: Dataset, scale: Floats, predicted: Floats, rows: Ints) -> Floats:
    """The cross-products of the members' errors on the rows of one fold."""
    errors = predicted - data.y[rows]
    errors = np.nan_to_num(errors * scale * np.sqrt(data.weights[rows, None]))
    errors = errors.reshape(len(predicted), -1)
    return errors @ errors.T


def _weights(gram: Floats, data: Dataset) -> Floats:
    ridge = _PRIOR_SAMPLES * gram.diagonal().min() / len(data.y)
    return stacking_weights(gram + ridge * np.eye(len(gram)))
