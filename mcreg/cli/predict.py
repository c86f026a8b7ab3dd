"""The command `predict`."""

import sys
from typing import Any

import click

from mcreg.cli.options import PATH, command, output_file
from mcreg.cli.running import load_model, write_table


@command(
    output_file(),
    examples="""
        mcreg predict mcreg-cv X_test.csv -o predicted.csv
        mcreg predict mcreg-cv X_test.csv --truth Y_test.csv
        mcreg predict mcreg-cv X_test.csv --interval 0.9 --diagnostics distances.csv
    """,
)
@click.argument("result", type=PATH)
@click.argument("xnew", type=PATH)
def predict(result: str, xnew: str, out: str | None, **options: Any) -> None:
    """Print predictions for new samples as CSV.

    The columns of XNEW are matched to the model's predictors by name.
    """
    from mcreg.report.text import aligned
    from mcreg.results.single_file import require_not_among

    files = [options[name] for name in ("truth", "given", "samples", "diagnostics")]
    require_not_among(None if out == "-" else out, "-o", [xnew, *files])
    loaded = load_model(result)
    table = loaded.predict(xnew, **options)
    if options["truth"] and not out and sys.stdout.isatty():
        click.echo("\n".join(aligned(table)))
    else:
        write_table(table, out, loaded)
