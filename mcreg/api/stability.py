"""`stability`: how often each coefficient is selected in half-samples."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from mcreg.api.job import TableJob
from mcreg.api.public import Column, Names, Numbers, Place, Table, options_from, public
from mcreg.api.result import Findings, StabilityFindings
from mcreg.assessment import data_notices
from mcreg.data.schema import LabelledData
from mcreg.estimators.requirements import require_room
from mcreg.notices import Notice
from mcreg.options import Grid, Model, SolverOptions, Subsampling
from mcreg.selection.cross_validation import penalised_regression
from mcreg.selection.stability import Frequencies, frequencies


@public("stability")
def stability(
    X: Table, Y: Table, *,
    penalty: Names = "lasso", loss: str = "mc", scale: str = "both", alpha: float = 1.0,
    mix: float = 0.5, concavity: float | None = None, adaptive: bool = False,
    reweight: bool = False, rank: Numbers | None = None, max_predictors: int | None = None,
    error_variance: Numbers | None = None, false: float = 1.0, threshold: float = 0.75,
    pairs: int = 50, tau: float = math.inf, seed: int = 1, id: str | None = None,
    match: str = "exact", transpose: str | None = None, na: Names = (), ignore: Names = (),
    subset: Names = (), x_columns: Names | None = None, y_columns: Names | None = None,
    x_long: Names | None = None, y_long: Names | None = None, below_limit: str | None = None,
    keep_extremes: bool = False, x_sheet: str | None = None, y_sheet: str | None = None,
    sep: str | None = None, dec: str | None = None, header: bool | None = None,
    x_sep: str | None = None, y_sep: str | None = None, x_dec: str | None = None,
    y_dec: str | None = None, x_header: bool | None = None, y_header: bool | None = None,
    responses: Names | None = None, impute: str | None = None, samples: Table | None = None,
    covariates: Names | Table = (), categorical: Names = (), weights: Column | None = None,
    groups: Column | None = None, foldid: Column | None = None, predictors: Table | None = None,
    out: Place | None = None, overwrite: bool = False, jobs: int | None = None,
    scheduler: str | None = None, quiet: bool = False, tol: float = 0.0001, max_iter: int = 100000,
) -> Findings:  # fmt: skip
    """Count how often each coefficient is selected over complementary half-samples.

    Parameters
    ----------
    X, Y : array-like, DataFrame or path
        The predictors and the responses, with a row for each sample. A data frame's index gives
        the sample ids. Y may hold NaN.
    {options}

    Returns
    -------
    Findings
        Its `tables["stability"]` lists every coefficient that was ever selected, and
        `run["bound"]` bounds the expected number of false selections.
    """
    job = TableJob(options_from("stability", locals()), X, Y)
    return job.finish(_stability(job))


def _stability(job: TableJob) -> Findings:
    options, training, plan = job.options, job.training, job.options[Subsampling]
    require_room(training.data, options[Model], folds=0)
    estimator = penalised_regression(options[Model], Grid(), options[SolverOptions], plan.seed)
    with job.workers("halves") as workers:
        found = frequencies(training.data, estimator, plan, workers)

    job.notice_copies()
    job.notices += data_notices.about_data(training, found.scaling)
    if found.short_halves:
        job.notices.append(Notice("short_paths", count=found.short_halves, per_half=found.per_half))
    run = job.manifest(
        unit="predictor" if found.by_row else "coefficient", bound=found.bound,
        candidates=found.candidates, per_half=found.per_half,
    )  # fmt: skip
    return StabilityFindings(run, {"stability": _table(found, training, plan.threshold)})


def _table(found: Frequencies, training: LabelledData, threshold: float) -> pd.DataFrame:
    """The most frequent first. A selected row of B is listed once for each response."""
    order, responses = np.argsort(-found.shares, kind="stable"), found.scaling.responses
    selected, shares = found.selected[order], found.shares[order]
    rows, cols = np.divmod(selected, training.data.shape[2])
    if found.by_row:
        rows, shares = selected.repeat(responses.size), shares.repeat(responses.size)
        cols = np.tile(responses, selected.size)
    return pd.DataFrame({
        "predictor": np.array(training.schema.predictors)[rows],
        "response": np.array(training.schema.responses)[cols],
        "frequency": shares,
        "selected": shares >= threshold - 1e-12,
    })  # fmt: skip
