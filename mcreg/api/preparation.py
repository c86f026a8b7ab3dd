"""From the data as they were read to those that are fitted: transformed, and then averaged."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mcreg.data.dataset import Dataset
from mcreg.data.measurements import FEWEST_REMEASURED, MeasurementErrors, Measurements
from mcreg.data.moments import Moments
from mcreg.data.schema import LabelledData
from mcreg.data.storage import DenseMatrix
from mcreg.data.transformations import Place, transformed
from mcreg.errors import InputError, count, listing
from mcreg.options import Options
from mcreg.resources import require_memory

_DENSE_COPIES, _COPIES_OF_FOLDS = 4, 12  # of X, under a transformation and under calibration


def prepared(
    training: LabelledData, measurements: Measurements | None, options: Options,
    transform: str = "none", sources: tuple[str, str] = ("X", "Y"), learn: bool = True,
) -> LabelledData:  # fmt: skip
    """`sources` names the tables of X and Y. Samples that are only scored `learn` no errors."""
    asked, data, schema, errors = options.measurement, training.data, training.schema, None
    if transform != "none" or asked.calibrate:
        copies = _DENSE_COPIES + _COPIES_OF_FOLDS * asked.calibrate
        option = "--calibrate" if asked.calibrate else "--transform"
        require_memory(
            8.0 * copies * np.prod(data.shape[:2]),
            f"{option} works on a dense X, and",
            "Use fewer predictors.",
        )
    if transform != "none":
        raw = measurements or Measurements.single(data.predictors(), sources[0])
        measurements = replace(
            raw, values=transformed(raw.values, transform, _place(raw, training))
        )
    if measurements:
        if measurements.occasions.any() and (asked.calibrate or asked.remeasured):
            measurements = measurements.without_shifts()
            errors = measurements.errors()
        means = measurements.means() if measurements.occasions.any() else measurements.values
        data = replace(data, x=DenseMatrix(means), x_rows=np.arange(len(means)))
    if asked.y_transform:
        place = cell_names(sources[1], training.samples, schema.responses)
        data = replace(data, y=transformed(data.y, asked.y_transform, place, "--y-transform"))
    if asked.calibrate and learn:
        if len(set(asked.transform)) > 1 and not errors:
            _refuse_given_variances(data, options)
        errors = _errors_to_correct(data, errors, options.true_error_variance, schema.predictors)
        data = replace(data, errors=errors, error_variance=None)
    schema = replace(schema, transform=transform, y_transform=asked.y_transform)
    return LabelledData(data, schema, training.samples, errors)


def cell_names(source: str, samples: list[str], variables: list[str]) -> Place:
    return lambda i, j: f"{source}, sample '{samples[i]}', column '{variables[j]}'"


def _place(measurements: Measurements, training: LabelledData) -> Place:
    def place(i: int, j: int) -> str:
        source = measurements.sources[measurements.occasions[i]]
        return cell_names(source, training.samples, training.schema.predictors)(
            measurements.samples[i], j
        )

    return place


def _refuse_given_variances(data: Dataset, options: Options) -> None:
    if options.true_error_variance is not None or data.error_variance is not None:
        raise InputError(
            "A given error variance is in the units of one transformation, so it cannot go with a "
            "list of them. Give one --transform, or estimate the errors with --remeasured."
        )


def _errors_to_correct(
    data: Dataset, estimated: MeasurementErrors | None, variance: float | None, names: list[str]
) -> MeasurementErrors:
    given = {
        "repeated measurements": estimated, "--error-variance": variance,
        "the predictor sheet": data.error_variance,
    }  # fmt: skip
    sources = [name for name in given if given[name] is not None]
    if not sources:
        raise InputError(
            "--calibrate needs to know the measurement errors. Give a second measurement with "
            "--remeasured or as repeated ids in X, a column error_variance in --predictors, or one "
            "--error-variance."
        )
    if len(sources) > 1:
        raise InputError(
            f"--calibrate has errors from both {sources[0]} and {sources[1]}. Give one."
        )
    if estimated:
        _require_replicates(data, estimated)
        return estimated
    variances = (
        np.full(len(names), variance) if data.error_variance is None else data.error_variance
    )
    n, own = len(data.y), Moments.of(data.predictors(), data.weights).sd ** 2
    own *= n / (n - 1)
    if (over := np.flatnonzero((variances > own) & (own > 0))).size:
        j = over[0]
        raise InputError(
            f"The error variance of {listing(names[j] for j in over)} is above the whole variance "
            f"of the predictor, as {variances[j]:.3g} is above {own[j]:.3g}. Give variances in the "
            f"units of X, after any --transform, or leave such predictors out with --ignore."
        )
    return MeasurementErrors.known(data.x.shape[0], variances)


def _require_replicates(data: Dataset, errors: MeasurementErrors) -> None:
    if (found := int(np.sum((errors.counts > 1) & (data.weights > 0)))) < FEWEST_REMEASURED:
        raise InputError(
            f"Only {count(found, 'sample')} had more than one measurement, and --calibrate needs "
            f"at least {FEWEST_REMEASURED} to estimate the errors."
        )
    if errors.unknown.all():
        raise InputError(
            f"No predictor has more than one value in {FEWEST_REMEASURED} samples, and --calibrate "
            f"needs so many to estimate its error."
        )
    spread = Moments.of(data.predictors(), data.weights).sd
    if (errors.variances_among(data.x_rows, data.weights) <= 1e-12 * spread**2).all():
        raise InputError(
            "The repeated measurements differ at most by a shift, so they are copies and show no "
            "error. Give measurements that were made independently."
        )
