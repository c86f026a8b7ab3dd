"""The commands `simulate` and `study`."""

from typing import Any

import click

import mcreg
from mcreg.cli import options as groups
from mcreg.cli.options import listed, option, section

_SETTING = (
    "In models 1, 2 and 4 the variance of the errors in X, and in 3 and 5 of those in Y. In "
    "low-dim it is p, and in sparse-rank the size of a row of B."
)


def _design(setting: click.Option) -> groups.Options:
    return section(
        "Design",
        option("model", "NAME", "1 to 5 or low-dim, of Molstad et al.; or sparse-rank."),
        setting,
        option("n", "N", "Samples, in place of the model's own number."),
        option("p", "N", "Predictors, likewise."),
        option("q", "N", "Responses, likewise."),
        option("seed", "N", "The seed."),
    )


@groups.command(
    _design(option("setting", "NUMBER", _SETTING)),
    [each for each in groups.run("mcreg-simulate") if each.name != "scheduler"],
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


@groups.command(
    _design(listed("setting", f"{_SETTING}  [default: the model's own list]")),
    section(
        "Study",
        groups.METHODS,
        option("replicates", "N", "Data sets for each setting."),
        option("folds", "N", "The folds that tune each method."),
    ),
    groups.GRID, groups.REFINE, groups.run("mcreg-study"), groups.ACCURACY,
    examples="""
        mcreg study --model 1 --methods mc,lasso-1 --setting 0.4 --replicates 2
        mcreg study --model low-dim --setting 10,20 --replicates 2 -o low-dim
    """,
)  # fmt: skip
def study(**options: Any) -> None:
    """Run a simulation study, and write its tables and box plots.

    All methods see the same data, which are centred and not scaled.
    """
    click.echo(mcreg.study(**options).summary())
