"""`cv`: a model selected by cross-validation."""

from __future__ import annotations

from collections.abc import Sequence

from mcreg.api.assembly import cv_result
from mcreg.api.job import TableJob
from mcreg.api.public import Column, Names, Numbers, Place, Table, options_from, public
from mcreg.api.result import Result
from mcreg.estimators.requirements import require_room
from mcreg.options import Grid, Model, Selection, SolverOptions
from mcreg.selection.cross_validation import CrossValidated, Search


@public("cv")
def cv(
    X: Table, Y: Table, *,
    penalty: Names = "lasso", loss: str = "mc", scale: str = "both", alpha: float = 1.0,
    mix: float = 0.5, concavity: float | None = None, adaptive: bool = False,
    reweight: bool = False, rank: Numbers | None = None, max_predictors: int | None = None,
    per_response: bool = False, error_variance: Numbers | None = None, folds: int = 5,
    repeats: int = 1, seed: int = 1, select: str = "min", refine: bool = False,
    tau: Numbers | None = None, lambda_: Numbers | None = None, n_lambda: int | None = None,
    lambda_ratio: float | None = None, remeasured: Table | Sequence[Table] = (),
    calibrate: bool = False, transform: Names = (), y_transform: str | None = None,
    id: str | None = None, match: str = "exact", transpose: str | None = None, na: Names = (),
    ignore: Names = (), subset: Names = (), x_columns: Names | None = None,
    y_columns: Names | None = None, x_long: Names | None = None, y_long: Names | None = None,
    below_limit: str | None = None, keep_extremes: bool = False, x_sheet: str | None = None,
    y_sheet: str | None = None, sep: str | None = None, dec: str | None = None,
    header: bool | None = None, x_sep: str | None = None, y_sep: str | None = None,
    x_dec: str | None = None, y_dec: str | None = None, x_header: bool | None = None,
    y_header: bool | None = None, responses: Names | None = None, impute: str | None = None,
    samples: Table | None = None, covariates: Names | Table = (), categorical: Names = (),
    weights: Column | None = None, groups: Column | None = None, foldid: Column | None = None,
    validation: str | None = None, predictors: Table | None = None, out: Place | None = None,
    overwrite: bool = False, jobs: int | None = None, scheduler: str | None = None,
    quiet: bool = False, tol: float = 0.0001, max_iter: int = 100000,
) -> Result:  # fmt: skip
    """Select a model by cross-validation.

    Parameters
    ----------
    X, Y : array-like, DataFrame or path
        The predictors and the responses, with a row for each sample. A data frame's index gives
        the sample ids. Y may hold NaN.
    {options}

    Returns
    -------
    Result
        The fits, their cross-validation errors and the selected model.
    """
    job = TableJob(options_from("cv", locals()), X, Y)
    return job.finish(_cv(job))


def _cv(job: TableJob) -> Result:
    options, data, folds = job.options, job.training.data, job.folds()
    require_room(data, options[Model], folds=len(folds))
    estimator = CrossValidated(
        options[Model], options[Grid], options[Selection], options[SolverOptions], folds
    )
    searches: dict[str, Search] = {}
    # A value that some step cannot take stops the run at once.
    for transform in job.transforms[1:]:
        job.transformed(transform)
    with job.workers() as workers:
        for transform in job.transforms:
            if searches:
                job.adopt(job.transformed(transform))
            searches[transform] = estimator.search(job.training.data, workers)
    best = min(searches, key=lambda each: searches[each].least_error)
    if best != job.transforms[-1]:
        job.adopt(job.transformed(best))
    return cv_result(job, searches[best], searches if len(searches) > 1 else None)
