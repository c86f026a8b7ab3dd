"""`compare`: the test errors of several methods, by nested cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mcreg.api.job import TableJob
from mcreg.api.public import Column, Names, Numbers, Place, Table, options_from, public
from mcreg.api.result import CompareFindings, Findings
from mcreg.assessment import data_notices, tables
from mcreg.assessment.reliability import reliability_table
from mcreg.assessment.validation import by_response as validation_errors
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.data.transformations import restored
from mcreg.notices import Notice
from mcreg.options import Comparison, Grid, Selection, SheetOptions, SolverOptions
from mcreg.selection import comparison
from mcreg.selection.methods import Method, Tuning, warning_notices
from mcreg.selection.scoring import paired_difference
from mcreg.uncertainty.accuracy import accuracy


@public("compare")
def compare(
    X: Table, Y: Table, *,
    methods: Names = ("mc", "lasso-1", "nn-mc", "ridge-1"), scale: str = "both",
    inner_folds: int = 5, error_variance: float | None = None, folds: int = 5, repeats: int = 1,
    seed: int = 1, select: str = "min", refine: bool = False, tau: Numbers | None = None,
    lambda_: Numbers | None = None, n_lambda: int | None = None, lambda_ratio: float | None = None,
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
    foldid: Column | None = None, validation: str | None = None, predictors: Table | None = None,
    out: Place | None = None, overwrite: bool = False, jobs: int | None = None,
    scheduler: str | None = None, quiet: bool = False, tol: float = 0.0001, max_iter: int = 100000,
) -> Findings:  # fmt: skip
    """Estimate the test error of several methods by nested cross-validation.

    Parameters
    ----------
    X, Y : array-like, DataFrame or path
        The predictors and the responses, with a row for each sample. A data frame's index gives
        the sample ids. Y may hold NaN.
    {options}

    Returns
    -------
    Findings
        Its `tables["compare"]` has a row for each method.
    """
    job = TableJob(options_from("compare", locals()), X, Y)
    return job.finish(_compare(job))


def _compare(job: TableJob) -> Findings:
    options, training, plan = job.options, job.training, job.options[Comparison]
    inner = replace(options[Selection], folds=plan.inner_folds)
    tuning = Tuning(plan.scale, options[Grid], inner, options[SolverOptions])
    methods = [
        Method.named(name, tuning, error_variance=plan.error_variance) for name in plan.methods
    ]
    folds, scaling = job.folds(), Scaling(training.data.weighted(), plan.scale)
    for method in methods:
        method.require_usable(training.data, plan.inner_folds)
    with job.workers("models") as workers:
        performances = comparison.compare(training.data, folds, methods, scaling, workers)
        held = job.validation()
        predictions = (
            comparison.validate(training.data, held.data, methods, workers) if held else []
        )

    job.calibrate()
    job.notices += data_notices.about_data(training, scaling)
    if options[SheetOptions].foldid and not options[SheetOptions].groups:
        job.notices.append(Notice("random_inner_folds"))
    job.notices += data_notices.about_unscored(training.data.y, performances[-1].predictions)
    for each in performances:
        job.notices += warning_notices(each.name, each.warnings, "tests")
    found = _tables(performances, training, job.fold_labels) | reliability_table(training)
    if held:
        scored = {
            each.name: validation_errors(held, predicted)
            for each, predicted in zip(performances, predictions, strict=True)
        }
        found["validation_responses"] = _by_method(scored)
    return CompareFindings(job.manifest(), found)


def _by_method(own: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One table from those of the methods, with the method in its first column."""
    return pd.concat(own, names=["method", None]).reset_index(0).reset_index(drop=True)


def _tables(
    performances: list[comparison.Performance], training: LabelledData, labels: list[str]
) -> tables.Tables:
    best = min((each.score for each in performances), key=lambda score: score.error)
    overall, by_fold, by_response, data = [], [], {}, training.data
    responses, step = training.schema.responses, training.schema.y_transform
    for each in performances:
        name, score = each.name, each.score
        overall.append((name, score.error, score.se, *paired_difference(score, best)))
        tests = np.ndindex(score.by_fold.shape)
        for (repeat, fold), choice in zip(tests, each.choices, strict=True):
            test = {"method": name, "fold": labels[fold], "repeat": repeat + 1}
            grid_point = dict.fromkeys(tables.GRID_COLUMNS) | {"penalty": "", "nonzero": 0} | choice
            by_fold.append(test | {"error": score.by_fold[repeat, fold]} | grid_point)
        by_response[name] = accuracy(responses, data.y, each.predictions, data.weights, data.groups)
    columns = ["method", "error", "se", "difference", "difference_se", "clear"]
    predictions = {
        each.name: pd.DataFrame(restored(each.predictions[0], step), training.samples, responses)
        for each in performances
    }
    types = {"tau": float, "lambda": float, "rank": "Int64"}
    return {
        "compare": pd.DataFrame(overall, columns=columns),
        "compare_folds": pd.DataFrame(by_fold).astype(types),
        "compare_responses": _by_method(by_response),
        "compare_predictions": pd.concat(predictions, names=["method", "id"]),
    }
