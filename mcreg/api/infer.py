"""`infer`: which effects are real, with standard errors and a false discovery rate."""

from __future__ import annotations

from mcreg.api.job import TableJob
from mcreg.api.public import Column, Names, Place, Table, options_from, public
from mcreg.api.result import Findings, InferFindings
from mcreg.assessment import data_notices, effect_tables
from mcreg.data.replicates import averaged
from mcreg.inference.effects import estimate_effects
from mcreg.notices import Notice
from mcreg.options import SheetOptions
from mcreg.options.inference import Inference


@public("infer")
def infer(
    X: Table, Y: Table, *,
    fdr: float = 0.1, id: str | None = None, match: str = "exact", transpose: str | None = None,
    na: Names = (), ignore: Names = (), subset: Names = (), x_columns: Names | None = None,
    y_columns: Names | None = None, x_long: Names | None = None, y_long: Names | None = None,
    below_limit: str | None = None, keep_extremes: bool = False, x_sheet: str | None = None,
    y_sheet: str | None = None, sep: str | None = None, dec: str | None = None,
    header: bool | None = None, x_sep: str | None = None, y_sep: str | None = None,
    x_dec: str | None = None, y_dec: str | None = None, x_header: bool | None = None,
    y_header: bool | None = None, responses: Names | None = None, impute: str | None = None,
    samples: Table | None = None, covariates: Names | Table = (), categorical: Names = (),
    weights: Column | None = None, groups: Column | None = None, foldid: Column | None = None,
    predictors: Table | None = None, out: Place | None = None, overwrite: bool = False,
    jobs: int | None = None, scheduler: str | None = None, quiet: bool = False,
) -> Findings:  # fmt: skip
    """Test the effect of each predictor on each response, with the other predictors held fixed.

    Parameters
    ----------
    X, Y : array-like, DataFrame or path
        The predictors and the responses, with a row for each sample. A data frame's index gives
        the sample ids. Y may hold NaN.
    {options}

    Returns
    -------
    Findings
        Its `tables["effects"]` has every effect, strongest first, with its 95% confidence interval
        and its q-value. `tables["predictors"]` tests for an effect on any response, and
        `tables["unresolved"]` lists the effects that cannot be told from a rival's.
    """
    job = TableJob(options_from("infer", locals()), X, Y)
    training = job.without_copies()
    if means := averaged(training):
        job.notices.append(Notice("averaged_replicates", count=len(means.samples)))
        training = means
    with job.workers("steps") as workers:
        effects = estimate_effects(training.data, workers)
        tables = effect_tables.tables(effects, training, job.options[Inference].fdr)

    job.notices += data_notices.about_data(training, effects.scaling)
    job.notices += effect_tables.notices(effects, training, job.options[SheetOptions])
    run = job.manifest(
        tested={"predictors": effects.predictors.size, "responses": effects.responses.size},
        by_least_squares=effects.by_least_squares,
        independent_units=training.data.weighted().group_count,
    )
    return job.finish(InferFindings(run, tables))
