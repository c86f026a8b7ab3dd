"""The notices about the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mcreg.arrays import Bools, Floats, Ints
from mcreg.assessment.extreme_values import about_extreme_values
from mcreg.data.dataset import Dataset
from mcreg.data.equality import first_equal
from mcreg.data.measurements import FEWEST_REMEASURED
from mcreg.data.regression_calibration import LEAST_RELIABILITY, RegressionCalibration
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData, Schema
from mcreg.losses import LOSSES
from mcreg.notices import Notice
from mcreg.options import Model
from mcreg.penalties import members, penalty_type
from mcreg.uncertainty.extrapolation import TrainingRange

_FEW_REMEASURED = 50  # With fewer, a correction can be several times the effect.
_FEW_VALUES = 10  # A response with gaps and fewer values than this cannot be fitted reliably.


def naming(code: str, names: list[str], which: Bools, **fields: Any) -> Iterator[Notice]:
    """A notice about the names that `which` picks, if it picks any."""
    if picked := [names[j] for j in np.flatnonzero(which)]:
        yield Notice(code, names=picked, **fields)


def about_data(
    training: LabelledData, scaling: Scaling, limits: TrainingRange | None = None
) -> Iterator[Notice]:
    """A caller that has the `limits` already saves a pass over X."""
    data, schema = training.data, training.schema
    observed, adjusted = (~np.isnan(data.y)).sum(axis=0), bool(schema.terms)
    if missing := data.y.size - observed.sum():
        yield Notice("missing_responses", count=missing, percent=100 * missing / data.y.size)
    scarce = observed < min(_FEW_VALUES, len(data.y) / 2)
    yield from naming("scarce_responses", schema.responses, scarce, fewest=_FEW_VALUES)
    if missing := data.x.missing_cells:
        yield Notice("missing_predictors", count=missing)
    constant_x, constant_y = ~scaling.x_varies, ~scaling.y_varies
    yield from naming("constant_responses", schema.responses, constant_y, adjusted=adjusted)
    yield from naming("constant_predictors", schema.predictors, constant_x, adjusted=adjusted)
    duplicated = _duplicated_predictors(data, scaling.predictors)
    yield from naming("duplicated_predictors", schema.predictors, duplicated)
    yield from about_extreme_values(training, scaling, limits or TrainingRange.of(data))


def _duplicated_predictors(data: Dataset, among: Ints) -> Bools:
    (n, p, _) = data.shape
    first = first_equal(lambda j, i: data.x.take(data.x_rows[i], among[j]).T, among.size, n)
    return np.isin(np.arange(p), among[np.bincount(first, minlength=1)[first] > 1])


def about_model(training: LabelledData, model: Model, scaling: Scaling) -> Iterator[Notice]:
    """Warn where the model, or one of its options, does not suit these data."""
    schema, variances = training.schema, training.data.error_variance
    if scaling.undetermined:
        empty = scaling.undetermined.coefficients(scaling.z.sd, len(schema.responses))
        yield from naming("undetermined_responses", schema.responses, empty.sum(axis=0) > 0)
    if model.error_variance:
        errors = max(model.error_variance) * (1 if variances is None else variances)
        noise = scaling.x_varies & (errors >= scaling.x.sd**2)
        yield from naming("pure_noise_predictors", schema.predictors, noise)
    elif LOSSES[model.loss].has_error_variance and model.scale != "none" and variances is None:
        yield Notice("relative_error_variance")
    penalties = map(penalty_type, members(model.penalty))
    concave = any("concavity" in penalty.supported_options for penalty in penalties)
    if concave and not model.concavity and not 1 / 3 < scaling.x_pooled_sd < 3:
        yield Notice("unsuitable_concavity", variance=scaling.x_pooled_sd**2)


def about_replicates(data: Dataset) -> Iterator[Notice]:
    if data.errors and data.errors.variances is None:
        found = int(np.sum((data.errors.counts > 1) & (data.weights > 0)))
        if found < _FEW_REMEASURED:
            yield Notice("few_remeasured", count=found)


def about_calibration(
    calibration: RegressionCalibration | None, schema: Schema
) -> Iterator[Notice]:
    if calibration:
        exact = np.isfinite(calibration.sd) & calibration.unknown
        yield from naming("seldom_remeasured", schema.predictors, exact, least=FEWEST_REMEASURED)
        left = np.isfinite(calibration.sd) & ~calibration.corrected
        yield from naming("unreliable_predictors", schema.predictors, left, least=LEAST_RELIABILITY)


def about_unscored(y: Floats, predictions: Floats) -> Iterator[Notice]:
    """Count the samples that not even the empty model could predict out of fold."""
    unscored = np.isnan(predictions).any(axis=0) & ~np.isnan(y)
    if samples := unscored.any(axis=1).sum():
        yield Notice("unscored_samples", count=samples)
