"""The notices of `infer`."""

from collections.abc import Iterator

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.assessment.data_notices import about_data, naming
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.inference.effects import FEWEST_UNITS, Effects
from mcreg.notices import Notice
from mcreg.options import SheetOptions

_SMALL_STUDY = 65  # With fewer samples, and many predictors, the measured coverage was low.
_CONSTANT_SUM = 0.1  # The SD of the sum is less than this share of that of independent terms.
_MOST_FOR_SUBSETS = 1000  # Among more predictors, only the sum of all is tried.


def notices(effects: Effects, training: LabelledData, sheet: SheetOptions) -> Iterator[Notice]:
    data, schema, scaling = training.data.weighted(), training.schema, effects.scaling
    for notice in about_data(training, scaling):
        gaps = notice.code == "missing_predictors"
        yield Notice(notice.code, **notice.fields, conditional=True) if gaps else notice
    untested = scaling.y_varies.copy()
    untested[effects.responses] = False
    yield from naming("untested_responses", schema.responses, untested, fewest=FEWEST_UNITS)
    if data.group_count < min(_SMALL_STUDY, 10 * effects.predictors.size):
        yield Notice("small_study", count=data.group_count)
    if aliased := np.isinf(effects.conditional.se).sum():
        yield Notice("aliased_effects", count=aliased)
    if (parts := _parts_of_a_whole(data, scaling)).size:
        names = [schema.predictors[j] for j in parts]
        yield Notice("constant_sum", names=names, reference=names[-1:])
    unused = {
        "foldid": sheet.name("foldid"),
        "variances": data.error_variance is not None,
        "penalty_factors": not np.isin(data.penalty_factors, (0, 1)).all(),
    }
    yield from (Notice("unused_by_infer", **{name: True}) for name in filter(unused.get, unused))


def _parts_of_a_whole(data: Dataset, scaling: Scaling) -> Ints:
    """Predictors whose sum is constant up to rounding: all of them, or else a subset."""
    (n, _, _), varying, sd = data.shape, scaling.predictors, scaling.x.sd

    def centred(columns: Ints) -> Floats:
        return np.nan_to_num(data.predictors(columns) - scaling.x.mean[columns])

    def is_constant(columns: Ints) -> bool:
        sums = sum(centred(columns[part]).sum(axis=1) for part in chunks(columns.size, n))
        return (
            columns.size > 1
            and np.std(sums) < _CONSTANT_SUM * np.median(sd[columns]) * columns.size**0.5
        )

    candidates = [varying]
    if varying.size < min(n / 2, _MOST_FOR_SUBSETS):
        candidates.insert(0, varying[_least_variable_sum(centred(varying), sd[varying])])
    return next(filter(is_constant, candidates), varying[:0])


def _least_variable_sum(x: Floats, sd: Floats) -> Bools:
    """The weights that sum to 1 with the least variance are equal on the parts, and 0 elsewhere."""
    correlations = x.T @ x / (len(x) * np.outer(sd, sd))
    weights = np.linalg.solve(correlations + 1e-9 * np.eye(sd.size), 1 / sd) / sd
    return np.abs(weights / weights[np.argmax(np.abs(weights * sd))] - 1) < 0.5
