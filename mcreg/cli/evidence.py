"""The commands `compare` and `stability`."""

from typing import Any

import click

from mcreg.cli import options as groups
from mcreg.cli.fitting import run_on_tables
from mcreg.cli.options import option, section


@groups.command(
    groups.FILES, groups.SAMPLE_SHEET, groups.PREDICTOR_SHEET,
    section(
        "Methods",
        groups.METHODS,
        *groups.only(groups.MODEL, "scale"),
        option("error_variance", "NUMBER", "For coco-1 and coco-q, in X's units."),
    ),
    groups.GRID, groups.REFINE, groups.SELECTION,
    section("Selection", option("inner_folds", "N", "The folds that tune each method.")),
    groups.run("mcreg-compare"), groups.ACCURACY,
    examples="""
        mcreg compare X.csv Y.csv
        mcreg compare X.csv Y.csv --methods mc,mc-plus,lasso-q --repeats 3 -o sparse
    """,
)  # fmt: skip
@click.argument("x", type=groups.PATH, required=False)
@click.argument("y", type=groups.PATH, required=False)
def compare(x: str | None, y: str | None, **options: Any) -> None:
    """Compare methods by their error on test samples.

    Each method is tuned on the training part of each fold, and all have the same folds. The
    default methods are mc, lasso-1, nn-mc and ridge-1.
    """
    run_on_tables("compare", x, y, options)


@groups.command(
    groups.FILES, groups.SAMPLE_SHEET, groups.PREDICTOR_SHEET,
    [each for each in groups.MODEL if each.name != "per_response"],
    section(
        "Selection",
        option("tau", "NUMBER", "One tau, such as the one that cv chose.  [default: inf]"),
        option("false", "NUMBER", "The most false selections to expect."),
        option("threshold", "SHARE", "Select what at least this share of the halves choose."),
        option("pairs", "N", "How often to split the samples in two."),
        option("seed", "N", "The seed of the splits."),
    ),
    groups.run("mcreg-stability"), groups.ACCURACY,
    examples="""
        mcreg stability X.csv Y.csv
        mcreg stability X.csv Y.csv --penalty group --false 2 -o stable-predictors
    """,
)  # fmt: skip
@click.argument("x", type=groups.PATH, required=False)
@click.argument("y", type=groups.PATH, required=False)
def stability(x: str | None, y: str | None, **options: Any) -> None:
    """Find the coefficients that most half-samples select.

    Each half keeps the first coefficients to enter its path, as many as --false allows. Under a
    group penalty, whole predictors are selected.
    """
    run_on_tables("stability", x, y, options)
