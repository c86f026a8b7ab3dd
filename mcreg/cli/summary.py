"""The command `summary`."""

import json

import click

import mcreg
from mcreg.cli.help import HeadedOption
from mcreg.cli.options import PATH, command
from mcreg.cli.running import print_summary


@command(
    HeadedOption("Output", "--json", "as_json", is_flag=True, help="Print JSON, for programs."),
    examples="""
        mcreg summary mcreg-cv
        mcreg summary mcreg-cv --json
    """,
)
@click.argument("result", type=PATH)
def summary(result: str, as_json: bool) -> None:
    """Print the summary of a stored result again."""
    from mcreg.report import summary

    loaded = mcreg.load(result)
    if as_json:
        click.echo(json.dumps(summary.as_json(loaded, result), indent=1))
    else:
        print_summary(loaded)
