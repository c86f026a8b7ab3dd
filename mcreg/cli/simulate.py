"""The command `simulate`."""

from typing import Any

import click

import mcreg
from mcreg.cli import options as groups
from mcreg.cli.options import option, section


@groups.command(
    section(
        "Design",
        option("model", None, "The model of Molstad et al.: sparse B, and errors in X."),
        option("setting", "NUMBER", "The variance of the errors in X."),
        option("n", "N", "Samples."),
        option("p", "N", "Predictors."),
        option("q", "N", "Responses."),
        option("seed", "N", "The seed."),
    ),
    groups.run("mcreg-simulate"),
    examples="""
        mcreg simulate --model 1 -o demo
        mcreg simulate --n 200 --p 2000 --q 30 --seed 7 -o wide
    """,
)
def simulate(**options: Any) -> None:
    """Write simulated data with known coefficients.

    The folder gets X.csv, Y.csv, 1,000 further rows as X_test.csv and Y_test.csv, and the true
    coefficients.csv.
    """
    tables = mcreg.simulate(**options)
    click.echo(f"Wrote {', '.join(f'{name}.csv' for name in tables)} to {options['out']}.")
