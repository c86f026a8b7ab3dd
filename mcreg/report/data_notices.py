"""The notices about the data."""

from collections.abc import Iterator

import numpy as np

from mcreg.arrays import Bools, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.errors import Notice, count, listing
from mcreg.losses import LOSSES
from mcreg.options import Model
from mcreg.penalties import members, penalty_type
from mcreg.report.extreme_values import about_extreme_values
from mcreg.uncertainty.extrapolation import TrainingRange

MISSING_RESPONSES = "Y lacks"  # The report knows the notice by these first words.
_FEW_VALUES = 10  # A response with gaps and fewer values than this cannot be fitted reliably.


def naming(key: str, sentence: str, names: list[str], which: Bools) -> Iterator[str]:
    """Put the names that `which` picks, if any, in a sentence's braces and in the list `key`."""
    if picked := [names[j] for j in np.flatnonzero(which)]:
        yield Notice(sentence.format(listing(picked)), **{key: picked})


def about_data(training: LabelledData, scaling: Scaling, limits: TrainingRange) -> Iterator[str]:
    data, schema = training.data, training.schema
    observed = (~np.isnan(data.y)).sum(axis=0)
    if missing := data.y.size - int(observed.sum()):
        yield (
            f"{MISSING_RESPONSES} {count(missing, 'value')} ({100 * missing / data.y.size:.3g}%). "
            "All the observed values were used, and none was imputed."
        )
    yield from naming(
        "scarce_responses",
        f"Fewer than {_FEW_VALUES} samples have a value of {{}}, which is too few to trust the "
        "coefficients or the errors of such a response.",
        schema.responses, observed < min(_FEW_VALUES, len(data.y) / 2),
    )  # fmt: skip
    if missing := data.x.missing_cells:
        yield (
            f"X lacks {count(missing, 'value')}. Each gap was filled with its predictor's mean in "
            "the training samples."
        )
    constant = "constant" + ", or fully explained by the covariates," * bool(schema.terms)
    sentence = f"Responses that are {constant} get no predictors: {{}}."
    yield from naming("constant_responses", sentence, schema.responses, ~scaling.y_varies)
    sentence = f"Predictors that are {constant} are left out of the model: {{}}."
    yield from naming("constant_predictors", sentence, schema.predictors, ~scaling.x_varies)
    sentence = "Some predictors are identical, so their effects cannot be told apart: {}."
    duplicated = _duplicated_predictors(data, scaling.x_varies)
    yield from naming("duplicated_predictors", sentence, schema.predictors, duplicated)
    yield from about_extreme_values(training, scaling, limits)


def _duplicated_predictors(data: Dataset, varies: Bools) -> Bools:
    """Equal columns have equal random projections, so sorting by one makes them neighbours."""
    (n, p, _), duplicated = data.shape, np.zeros(varies.size, bool)
    rows = np.arange(0, n, n // 1000 + 1)  # A thousand samples single out the candidates.
    direction = np.random.default_rng(0).standard_normal(rows.size)
    parts = (direction @ data.x.take(data.x_rows[rows], part) for part in chunks(p, rows.size))
    projection = np.concatenate(list(parts))
    order = np.argsort(projection)
    order = order[varies[order]]
    for i in np.flatnonzero(np.isclose(projection[order[1:]], projection[order[:-1]], 1e-12, 0)):
        duplicated[order[i : i + 2]] |= np.array_equal(*data.predictors(order[i : i + 2]).T)
    return duplicated


def about_model(training: LabelledData, model: Model, scaling: Scaling) -> Iterator[str]:
    """Warn where the model, or one of its options, does not suit these data."""
    if scaling.undetermined:
        responses = training.schema.responses
        empty = scaling.undetermined.coefficients(scaling.z.sd, len(responses))
        yield from naming(
            "undetermined_responses",
            "Some effects of the covariates on {} cannot be estimated, as when a response has no "
            "value at one level. They are left empty, and so are the predictions that need them.",
            responses, empty.sum(axis=0) > 0,
        )  # fmt: skip
    variances = training.data.error_variance
    if model.error_variance:
        errors = max(model.error_variance) * (1 if variances is None else variances)
        yield from naming(
            "pure_noise_predictors",
            "--error-variance is at least the whole variance of {}. Such a predictor is treated "
            "as pure noise.",
            training.schema.predictors, scaling.x_varies & (errors >= scaling.x.sd**2),
        )  # fmt: skip
    elif LOSSES[model.loss].has_error_variance and model.scale != "none" and variances is None:
        yield (
            "The tuned error variance is a share of each predictor's variance. --error-variance "
            "takes X's own units, so multiply the share by that variance before you give it."
        )
    concave = any(
        "concavity" in penalty_type(name).supported_options for name in members(model.penalty)
    )
    if concave and not model.concavity and not 1 / 3 < scaling.x_pooled_sd < 3:
        yield (
            "The default concavity suits predictors of variance 1, but these have a variance of "
            f"about {scaling.x_pooled_sd**2:.2g}. Standardise them with --scale x."
        )
