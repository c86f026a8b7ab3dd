"""What a user should be told about the data and about the selected model."""

from collections.abc import Iterator

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.errors import count, listing
from mcreg.io.inputs import Study
from mcreg.model.path import Fit
from mcreg.model.scaling import Scaling
from mcreg.options import Grid
from mcreg.selection.cross_validation import Validation

_CODES = (-9, -99, -999, -9999, 999, 9999)  # often used for a missing value


def _named(names: list[str], which: Bools) -> str:
    return listing(names[j] for j in np.flatnonzero(which))


def about_data(study: Study, scaling: Scaling) -> Iterator[str]:
    data, schema = study.data, study.schema
    if missing := int(np.isnan(data.y).sum()):
        yield (
            f"Y lacks {count(missing, 'value')} ({missing / data.y.size:.1%}). All the observed "
            "ones were used, and none was imputed."
        )
    if missing := int(np.isnan(data.x).sum()):
        yield f"X lacks {count(missing, 'value')}, filled in with means of the training rows."
    idle = "Constant, or fully explained by covariates" if schema.terms else "Constant"
    if not scaling.y_varies.all():
        yield f"{idle}, so given no predictors: {_named(schema.responses, ~scaling.y_varies)}."
    if not scaling.x_varies.all():
        yield f"{idle}, so given coefficients of 0: {_named(schema.predictors, ~scaling.x_varies)}."
    if (twins := _duplicated(data.x, scaling.x_varies)).any():
        yield (
            f"Duplicated predictors, whose shares of an effect are arbitrary: "
            f"{_named(schema.predictors, twins)}."
        )
    named = (data.x, schema.predictors), (data.y, schema.responses), (data.z, schema.fixed[1:])
    for values, names in named:
        for code, columns in _coded(values):
            yield (
                f"{code} lies far from the other values of {_named(names, columns)}. "
                f"If it marks a missing value, give --na={code}."
            )


def _duplicated(x: Floats, varies: Bools) -> Bools:
    """Equal columns have equal projections, so sorting by one makes them neighbours."""
    projection = np.random.default_rng(0).standard_normal(len(x)) @ x
    order = np.argsort(projection)
    order = order[varies[order]]
    twins = np.zeros(x.shape[1], bool)
    for i in np.flatnonzero(np.isclose(projection[order[1:]], projection[order[:-1]], 1e-12, 0)):
        twins[order[i : i + 2]] |= np.array_equal(x[:, order[i]], x[:, order[i + 1]])
    return twins


def _coded(values: Floats) -> Iterator[tuple[int, Bools]]:
    """Columns with a code that is further from their other values than those are wide."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    for code in _CODES:
        columns = (low if code < 0 else high) == code
        others = np.where(values[:, columns] == code, np.nan, values[:, columns])
        least, most = np.fmin.reduce(others), np.fmax.reduce(others)
        columns[columns] = np.maximum(least - code, code - most) > most - least
        if columns.any():
            yield code, columns


def about_fits(fits: list[Fit]) -> Iterator[str]:
    if failures := sum(not fit.converged for fit in fits):
        yield f"{failures:,} of {count(len(fits), 'fit')} did not converge. Raise --max-iter."


def about_validation(
    validation: Validation, study: Study, scaling: Scaling, grid: Grid
) -> Iterator[str]:
    best, trials = validation.best, validation.trials
    folds = [holdout.problem.scaling for holdout in validation.holdouts]
    idle = scaling.y_varies & ~np.all([fold.y_varies for fold in folds], axis=0)
    if idle.any():
        yield (
            "Constant or missing in a training fold, and predicted there without predictors: "
            f"{_named(study.schema.responses, idle)}."
        )
    if lacking := [fold for fold in folds if fold.z_turn.shape[1] < scaling.z_turn.shape[1]]:
        absent = ~np.all([fold.z.varies for fold in lacking], axis=0)
        names = _named(study.schema.fixed[1:], absent if absent.any() else ~absent)
        yield (
            f"A training fold lacks a level of a covariate ({names}), so its held-out samples were "
            "predicted without that effect. This adds to the error."
        )
    if failures := sum(trial.failures for trial in trials):
        points = count(sum(trial.failures > 0 for trial in trials), "grid point")
        yield (
            f"{count(failures, 'fit')} did not converge, which kept {points} from being selected. "
            "Raise --max-iter."
        )
    if _no_better_than_empty(validation):
        yield "The model predicts no better than the empty model, within the noise of the folds."
    else:
        yield from _edges(validation, grid)
        if best.fit.tau == np.inf and len(validation.taus) > 1:
            yield "The best tau is Inf: the covariance link did not help on these data."


def _no_better_than_empty(validation: Validation) -> bool:
    """The best of many fits gains a little by chance, so a gain under 10% must be very steady."""
    best, empty = validation.best.score, validation.empty
    gain, by_fold = empty.error - best.error, empty.by_fold - best.by_fold
    paired_se = np.nanstd(by_fold) / np.sqrt(by_fold.shape[1] - 1)
    return bool(gain <= np.clip(0.1 * empty.error, paired_se, 4 * paired_se))


def _edges(validation: Validation, grid: Grid) -> Iterator[str]:
    fit, lambdas, taus = validation.best.fit, validation.lambdas, validation.taus
    if len(lambdas) > 1 and fit.lam == lambdas[-1] > 0:
        remedy = "Try smaller ones" if grid.lambda_is_set else "These data need almost no penalty"
        yield f"The best lambda is the smallest, at the edge of the grid. {remedy}."
    if len(lambdas) > 1 and fit.lam == lambdas[0] and grid.lambda_:
        yield "The best lambda is the largest, at the edge of the grid. Try larger ones."
    if len(taus) > 1 and fit.tau == taus[-1]:
        yield "The best tau is the smallest, at the edge of the grid. Try smaller ones with --tau."
    if len(taus) > 1 and fit.tau == taus[0] < np.inf:
        yield "The best tau is the largest, at the edge of the grid. Add inf to --tau."
