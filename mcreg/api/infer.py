"""`infer`: the signals and their credible sets, and an estimate of every effect."""

from __future__ import annotations

from collections.abc import Sequence

from mcreg.api.job import TableJob
from mcreg.api.public import Column, Names, Place, Table, options_from, public
from mcreg.api.result import Findings, InferFindings
from mcreg.assessment import effect_notices, effect_tables
from mcreg.assessment.data_notices import about_calibration
from mcreg.assessment.reliability import reliability_table
from mcreg.data.regression_calibration import calibrated
from mcreg.inference.calibrated import with_calibration_variance
from mcreg.inference.effects import estimate_effects
from mcreg.inference.estimates import LEVEL
from mcreg.options import SheetOptions
from mcreg.options.inference import Inference


@public("infer")
def infer(
    X: Table, Y: Table, *,
    fdr: float = 0.1, background: str = "auto", error_variance: float | None = None,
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
    quiet: bool = False,
) -> Findings:  # fmt: skip
    """Find the associations with each response, and the predictors that may cause each.

    Parameters
    ----------
    X, Y : array-like, DataFrame or path
        The predictors and the responses, with a row for each sample. A data frame's index gives
        the sample ids. Y may hold NaN.
    {options}

    Returns
    -------
    Findings
        Its `tables["signals"]` has the credible set of each association. `tables["effects"]` has
        every effect with its 95% confidence interval, and `tables["predictors"]` tests for an
        effect on any response.
    """
    job = TableJob(options_from("infer", locals()), X, Y)
    training, asked = job.without_copies(), job.options[Inference]
    # A set that leaves out 5% of the probability could not be selected at a much lower rate.
    coverage = 1 - min(1 - LEVEL, asked.fdr / 2)
    calibration, data = calibrated(training.data)
    with job.workers("steps") as workers:
        effects = as_measured = estimate_effects(
            training.data, workers, asked.background == "auto", coverage
        )
        if calibration:
            # The background belongs to the samples. The calibrated predictors are more collinear,
            # so their leading components would take real effects for batches.
            effects = estimate_effects(data, workers, as_measured.background, coverage)
            effects = with_calibration_variance(effects, calibration, training.data)
        tables = effect_tables.tables(effects, training, asked.fdr, job.genome_map)
    if calibration:
        tables["effects"] = effect_tables.beside_uncorrected(
            tables["effects"], as_measured, training
        )

    job.notices += about_calibration(calibration, training.schema)
    job.notices += effect_notices.notices(as_measured, training, job.options[SheetOptions])
    run = job.manifest(
        tested={"predictors": effects.predictors.size, "responses": effects.responses.size},
        background_share=effects.background.share,
        coverage=coverage,
        independent_units=training.data.weighted().group_count,
    )
    return job.finish(InferFindings(run, tables | reliability_table(training)))
