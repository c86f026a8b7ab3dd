"""The command `study`."""

from typing import Any

import mcreg
from mcreg.cli.options import command
from mcreg.cli.running import print_summary


@command(
    examples="""
        mcreg study --model 1 --methods mc,lasso-1 --setting 0.4 --replicates 2
        mcreg study --model low-dim --setting 10,20 --replicates 2 -o low-dim
    """,
)
def study(**options: Any) -> None:
    """Compare methods in a simulation study.

    All methods see the same data, which are centred and not scaled. The folder gets the errors of
    each replicate, their summary and box plots.
    """
    print_summary(mcreg.study(**options))
