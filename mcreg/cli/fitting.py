"""The commands `fit` and `cv`."""

import logging
import os
import sys
from typing import Any

import click

import mcreg
from mcreg.cli import options as groups

_MESSAGES = logging.getLogger("mcreg")


@groups.command(
    groups.FILES, groups.SAMPLE_SHEET, groups.PREDICTOR_SHEET, groups.MODEL, groups.GRID,
    groups.CRITERION, groups.run("mcreg-fit"), groups.ACCURACY,
    examples="""
        mcreg fit X.csv Y.csv
        mcreg fit X.csv Y.csv --penalty group --tau 10 --lambda 0.5 -o one-model
        mcreg fit X.csv Y.csv --penalty group-scad --rank auto --criterion gic -o reduced
    """,
)  # fmt: skip
@click.argument("x", type=groups.PATH, required=False)
@click.argument("y", type=groups.PATH, required=False)
def fit(x: str | None, y: str | None, **options: Any) -> None:
    """Fit the path over a grid of lambda and tau.

    X holds the predictors and Y the responses, a row for each sample, as CSV or Parquet. Without
    them, X.csv and Y.csv are taken from the working folder.
    """
    run_on_tables("fit", x, y, options)


@groups.command(
    groups.FILES, groups.SAMPLE_SHEET, groups.PREDICTOR_SHEET, groups.MODEL,
    groups.GRID, groups.REFINE, groups.SELECTION, groups.run("mcreg-cv"), groups.ACCURACY,
    examples="""
        mcreg cv --folds 5
        mcreg cv X.csv Y.csv --penalty nuclear --scale none -o low-rank
        mcreg cv X.csv Y.csv --samples visits.csv --covariates age,sex --groups patient -o adjusted
    """,
)  # fmt: skip
@click.argument("x", type=groups.PATH, required=False)
@click.argument("y", type=groups.PATH, required=False)
def cv(x: str | None, y: str | None, **options: Any) -> None:
    """Cross-validate the path and select a model.

    X holds the predictors and Y the responses, a row for each sample, as CSV or Parquet. Without
    them, X.csv and Y.csv are taken from the working folder.

    The default grids go on, or stop early, as the error demands. An axis that you set is computed
    exactly as given.
    """
    run_on_tables("cv", x, y, options)


def run_on_tables(command: str, x: str | None, y: str | None, options: dict[str, Any]) -> None:
    if options["quiet"]:
        _MESSAGES.setLevel(logging.ERROR)
    if x is None:
        x, y = _nearby("X"), _nearby("Y")
        _MESSAGES.info("Using %s and %s from the working folder.", x, y)
    elif y is None:
        raise click.UsageError("Name both X and Y, or neither.")
    result = getattr(mcreg, command)(x, y, **options)
    click.echo(result.summary())
    if not sys.stdout.isatty():  # the summary holds the notices, but no one may be reading it
        for notice in result.run["notices"]:
            _MESSAGES.warning("Note: %s", notice)


def _nearby(stem: str) -> str:
    for name in (f"{stem}.csv", f"{stem}.parquet"):
        if os.path.exists(name):
            return name
    raise click.UsageError(
        f"There is no {stem}.csv or {stem}.parquet here. Name the files X and Y."
    )
