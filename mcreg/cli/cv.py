"""The command `cv`."""

from typing import Any

from mcreg.cli.options import command
from mcreg.cli.running import run_on_tables, tables_as_arguments


@command(
    examples="""
        mcreg cv --folds 5
        mcreg cv X.csv Y.csv --penalty auto --select blend -o blend
        mcreg cv X.csv Y.csv --penalty nuclear --scale none -o low-rank
        mcreg cv X.csv Y.csv --samples visits.csv --covariates age,sex --groups patient -o adjusted
    """,
)
@tables_as_arguments
def cv(x: str | None, y: str | None, **options: Any) -> None:
    """Fit a model, and tune it by cross-validation.

    X holds the predictors and Y the responses, with a row for each sample. Without them, X.csv
    and Y.csv are taken from the working folder.

    For prediction, give --penalty auto --select blend. For a short list of predictors, keep the
    default, which is the lasso.

    Two parameters are tuned. lambda is the strength of the penalty. tau sets the allowance for
    measurement error in X, and tau = inf is ordinary penalised least squares. By default, each
    grid is extended until the cross-validation error rises. A grid that you set is used as given.
    """
    run_on_tables("cv", x, y, options)
