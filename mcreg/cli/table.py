"""The command `table`."""

import sys

import click

import mcreg
from mcreg.cli.options import PATH, command, output_file


@command(
    output_file(),
    examples="""
        mcreg table mcreg-cv
        mcreg table mcreg-cv --format latex -o errors.tex
    """,
)
@click.argument("result", type=PATH)
def table(result: str, out: str | None, format: str | None) -> None:
    """Print a rounded table for a paper.

    It has all the discoveries of infer, or the errors by response of cv, fit or compare.
    """
    text = mcreg.load(result).table(None if out == "-" else out, format=format)
    if out in (None, "-"):
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        sys.stdout.write(text)
