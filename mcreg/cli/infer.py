"""The command `infer`."""

from typing import Any

from mcreg.cli.options import command
from mcreg.cli.running import run_on_tables, tables_as_arguments


@command(
    examples="""
        mcreg infer X.csv Y.csv
        mcreg infer X.csv Y.csv --fdr 0.05 --samples visits.csv --covariates age,sex -o effects
    """,
)
@tables_as_arguments
def infer(x: str | None, y: str | None, **options: Any) -> None:
    """Find the real associations, at a false discovery rate.

    Each association with a response is a signal, and has a credible set of the predictors that may
    cause it. Every effect also gets an estimate and a 95% confidence interval, with the other
    predictors held fixed. For repeated measures, give --groups.
    """
    run_on_tables("infer", x, y, options)
