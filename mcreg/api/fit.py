"""`fit`: the regularisation path, with no cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mcreg.api.assembly import method_result, path_result
from mcreg.api.job import TableJob
from mcreg.api.public import Column, Names, Numbers, Place, Table, options_from, public
from mcreg.api.result import Result
from mcreg.estimators.requirements import require_room
from mcreg.options import Criterion, Grid, Model, Selection, SolverOptions
from mcreg.selection.cross_validation import penalised_regression
from mcreg.selection.methods import Method, Tuning


@public("fit")
def fit(
    X: Table, Y: Table, *,
    penalty: Names = "lasso", loss: str = "mc", scale: str = "both", alpha: float = 1.0,
    mix: float = 0.5, concavity: float | None = None, adaptive: bool = False,
    reweight: bool = False, rank: Numbers | None = None, max_predictors: int | None = None,
    per_response: bool = False, error_variance: Numbers | None = None, tau: Numbers | None = None,
    lambda_: Numbers | None = None, n_lambda: int | None = None, lambda_ratio: float | None = None,
    criterion: str | None = None, method: str | None = None, seed: int = 1,
    remeasured: Table | Sequence[Table] = (), calibrate: bool = False, transform: Names = (),
    y_transform: str | None = None, id: str | None = None, match: str = "exact",
    transpose: str | None = None, na: Names = (), ignore: Names = (), subset: Names = (),
    x_columns: Names | None = None, y_columns: Names | None = None, x_long: Names | None = None,
    y_long: Names | None = None, below_limit: str | None = None, keep_extremes: bool = False,
    x_sheet: str | None = None, y_sheet: str | None = None, sep: str | None = None,
    dec: str | None = None, header: bool | None = None, x_sep: str | None = None,
    y_sep: str | None = None, x_dec: str | None = None, y_dec: str | None = None,
    x_header: bool | None = None, y_header: bool | None = None, responses: Names | None = None,
    impute: str | None = None, samples: Table | None = None, covariates: Names | Table = (),
    categorical: Names = (), weights: Column | None = None, groups: Column | None = None,
    foldid: Column | None = None, predictors: Table | None = None, out: Place | None = None,
    overwrite: bool = False, jobs: int | None = None, scheduler: str | None = None,
    quiet: bool = False, tol: float = 0.0001, max_iter: int = 100000,
) -> Result:  # fmt: skip
    """Fit the regularisation path over a grid of lambda and tau.

    Parameters
    ----------
    X, Y : array-like, DataFrame or path
        The predictors and the responses, with a row for each sample. A data frame's index gives
        the sample ids. Y may hold NaN.
    {options}

    Returns
    -------
    Result
        The fits. One is selected only by a `criterion`, or if the grid has one point.
    """
    job = TableJob(options_from("fit", locals()), X, Y)
    return job.finish(_fit(job))


def _fit(job: TableJob) -> Result:
    job.calibrate()
    options, data, choice = job.options, job.training.data, job.options[Criterion]
    model, grid, solver = options[Model], options[Grid], options[SolverOptions]
    require_room(data, model, folds=0)
    if choice.method:
        tuning = Tuning(model.scale, grid, Selection(seed=choice.seed), solver)
        method = Method.named(choice.method, tuning)
        method.require_usable(data, tuning.selection.folds)
        with job.workers() as workers:
            fitted = method.fit(data, workers)
        return method_result(job, fitted, choice.method)
    estimator = penalised_regression(model, grid, solver, choice.seed)
    with job.workers() as workers:
        paths = replace(estimator, criterion=choice.criterion).paths(data, workers)
    return path_result(job, paths)
