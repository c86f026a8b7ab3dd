"""Fitting a new cohort to a model: filling in what it lacks, and saying how it differs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcreg.api.preparation import cell_names
from mcreg.arrays import Ints
from mcreg.data.schema import Schema
from mcreg.data.steps import MeanImputation
from mcreg.data.storage import DenseMatrix
from mcreg.data.transformations import outside_domain, transformed
from mcreg.errors import InputError, flag
from mcreg.estimators.base import FittedModel
from mcreg.io.samples.new_samples import NewSamples
from mcreg.notices import Notice, notify
from mcreg.options import Prediction
from mcreg.results.record import Record
from mcreg.uncertainty.cohort import TrainingMoments


def with_transformations(new: NewSamples, schema: Schema, needed: Ints) -> NewSamples:
    """The samples on the scales of the fit. Only the `needed` predictors must suit the steps."""
    if schema.transform != "none":
        x, place = (
            new.data.predictors(),
            cell_names(new.sources["x"], new.labels, schema.predictors),
        )
        spare = np.delete(np.arange(x.shape[1]), needed)
        x[:, spare] = np.where(outside_domain(x[:, spare], schema.transform), np.nan, x[:, spare])
        new = replace(
            new,
            data=replace(new.data, x=DenseMatrix(transformed(x, schema.transform, place, None))),
        )
    for name in ("truth", "given") if schema.y_transform else ():
        if (y := getattr(new, name)) is not None:
            place = cell_names(new.sources[name], new.labels, schema.responses)
            changes: Any = {name: transformed(y, str(schema.y_transform), place, None)}
            new = replace(new, **changes)
    return new


def completed(
    record: Record, model: FittedModel, new: NewSamples, request: Prediction
) -> tuple[FittedModel, NewSamples]:
    """The model and the samples, with training means in place of what the samples lack."""
    moments, z = TrainingMoments.from_matrices(record.matrices), new.data.z
    if request.impute and not record.schema.imputes:
        if not moments:
            raise _not_stored(record, "impute")
        model = replace(model, steps=(MeanImputation(moments.x[0]), *model.steps))
    if np.isnan(z).any():
        if not (moments and moments.z.size):
            raise _not_stored(record, "new_levels")
        new = replace(new, data=replace(new.data, z=np.where(np.isnan(z), moments.z, z)))
    return model, new


def _not_stored(record: Record, option: str) -> InputError:
    return InputError(
        f"This result does not hold the training means, which {flag(option)} needs.",
        f"Rerun mcreg {record.command}.",
    )


def tell_differences(record: Record, model: FittedModel, new: NewSamples) -> None:
    schema, (used, b) = record.schema, model.in_use()
    present, names = np.isin(used, new.available), np.array(schema.predictors, object)[used]
    moments = TrainingMoments.from_matrices(record.matrices)
    if not present.all():
        sd = moments.x[1] if moments else np.array(schema.x_unit)
        sizes = np.square(b * sd[used, None] / schema.y_unit).sum(axis=1)
        share = float(sizes[~present].sum() / sizes.sum())
        notify(Notice("absent_predictors", columns=names[~present].tolist(), share=share))
    if moments and (shifts := moments.shifts(new.data, used[present], record.sizes.n)).any():
        columns = names[present][np.argsort(-shifts)[: np.count_nonzero(shifts)]].tolist()
        notify(Notice("shifted_samples", columns=columns, distance=float(shifts.max())))
    if new.truth is not None and (seen := _training_samples(record, new)):
        notify(Notice("training_samples_scored", count=seen, total=len(new.rows)))


def _training_samples(record: Record, new: NewSamples) -> int:
    """How many samples were in training. Ids alone do not show it, since cohorts reuse numbers.

    The result holds the responses of the plotted samples. If shared ids have the same responses
    there, every shared id counts. Otherwise, only rows of equal measurements do.
    """
    if (plotted := record.tables.get("plot_observed")) is None:
        return 0
    truth = pd.DataFrame(new.truth, new.labels, plotted.columns).dropna(axis=1, how="all")
    stored, own = (
        pd.util.hash_pandas_object(each.astype("float32"), index=False)
        for each in (plotted[truth.columns], truth)
    )
    shared = own[own.index.isin(stored.index)]
    agree = shared.to_numpy() == stored[~stored.index.duplicated()][shared.index].to_numpy()
    by_chance = np.square(stored.value_counts(normalize=True)).sum()
    if agree.size and agree.mean() > (1 + by_chance) / 2:
        return int(own.index.isin(record.tables.get("cv_predictions", plotted).index).sum())
    measured = stored.is_unique and truth.shape[1] > 1 and (truth % 1 > 0).any(axis=None)
    return int(own.isin(stored).sum()) if measured else 0
