"""The notice about single values that lie far from the rest of their column."""

from collections.abc import Iterator

import numpy as np

from mcreg.arrays import Floats, Ints, chunks
from mcreg.data.moments import Moments
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.notices import NAMED_CELLS, Notice
from mcreg.uncertainty.extrapolation import TrainingRange

_LIMIT = 10  # A value is named at this many standard deviations from the rest of its column.
_SMALL_SAMPLE = 20  # With fewer samples the limit grows, because the deviation is itself uncertain.
_FEWEST_OTHERS = 5  # A column needs this many other values to judge one by.
_SPARSE = 0.1  # the share of nonzero values below which a column is sparse


def about_extreme_values(
    training: LabelledData, scaling: Scaling, limits: TrainingRange
) -> Iterator[Notice]:
    """Name the extreme values, because a single one can make the empty model look best."""
    data, schema = training.data.weighted(), training.schema
    kept = np.flatnonzero(training.data.weights)
    n, covariates = len(data.y), len(schema.terms)
    limit, found = _LIMIT * max(_SMALL_SAMPLE / n, 1), []
    sides = (
        (schema.predictors, scaling.x, limits.x[:, covariates:], data.predictors),
        (schema.responses, scaling.y, limits.y, lambda columns: data.y[:, columns]),
    )
    for names, moments, extremes, values_of in sides:
        # With the value included, the same distance is fewer standard deviations.
        observed = n * moments.observed
        included = 0.8 * limit * np.sqrt(observed / (observed + limit**2)) * moments.sd
        suspects = np.flatnonzero((np.abs(extremes - moments.mean) > included).any(axis=0))
        for part in chunks(suspects.size, n):
            block = values_of(suspects[part])
            rows, values, distances = _furthest(block, moments.mean[suspects[part]])
            # In a column that is nearly all zeros, any other value is far from the rest.
            distances[np.count_nonzero(block, axis=0) < _SPARSE * n] = 0
            found += [
                (distances[j], names[suspects[part[j]]], training.samples[kept[rows[j]]], values[j])
                for j in np.flatnonzero(distances > limit)
            ]
    if found:
        found.sort(reverse=True)
        cells = [
            Notice("extreme_cell", column=name, value=value, sample=who, distance=distance)
            for distance, name, who, value in found[:NAMED_CELLS]
        ]
        columns, samples = ([row[j] for row in found] for j in (1, 2))
        yield Notice(
            "extreme_values", count=len(found), cells=cells, more=len(found) - len(cells),
            columns=columns, lists={"extreme_columns": columns, "extreme_samples": samples},
        )  # fmt: skip


def _furthest(values: Floats, means: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the row, the value and the distance (in the others' SDs) of each column's extreme."""
    rows, columns = np.nanargmax(np.abs(values - means), axis=0), np.arange(values.shape[1])
    extreme, others = values[rows, columns], values.copy()
    others[rows, columns] = np.nan
    rest = Moments.of(others, np.ones(len(others)))
    enough = rest.varies & (rest.observed * len(others) >= _FEWEST_OTHERS)
    return rows, extreme, np.abs(extreme - rest.mean) / np.where(enough, rest.sd, np.inf)
