"""What the commands share: running the library on two tables, and writing a table."""

import logging
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import mcreg
from mcreg.cli.options import PATH

_MESSAGES = logging.getLogger("mcreg")


def tables_as_arguments(function: Callable[..., None]) -> Callable[..., None]:
    x, y = (click.argument(name, type=PATH, required=False) for name in "xy")
    return x(y(function))


def run_on_tables(command: str, x: str | None, y: str | None, options: dict[str, Any]) -> None:
    if options["quiet"]:
        _MESSAGES.setLevel(logging.ERROR)
    if x is None:
        x, y = _nearby("X"), _nearby("Y")
        _MESSAGES.info("Using %s and %s from the working folder.", x, y)
    elif y is None:
        raise click.UsageError("Name both X and Y, or neither.")
    print_summary(result := getattr(mcreg, command)(x, y, **options))
    if _summary_is_redirected():  # It holds the notices, but no one may be reading it.
        for notice in result.run["notices"]:
            _MESSAGES.warning("Note: %s", notice)


def print_summary(result: Any) -> None:
    from mcreg.report import summary

    click.echo(summary.as_text(result, result.folder))


def _summary_is_redirected() -> bool:
    """Whether standard output goes elsewhere than standard error, so notices would be missed."""
    try:
        out, err = sys.stdout.fileno(), sys.stderr.fileno()
    except OSError:  # The streams are not files.
        return True
    paged = stat.S_ISFIFO(os.fstat(out).st_mode) and os.isatty(err)  # As in `mcreg cv | less`.
    return not (os.isatty(out) or paged or os.path.sameopenfile(out, err))


def _nearby(stem: str) -> str:
    for name in (f"{stem}.csv", f"{stem}.parquet"):
        if os.path.exists(name):
            return name
    raise click.UsageError(
        f"There is no {stem}.csv or {stem}.parquet here. Name the files X and Y."
    )


def load_model(folder: str) -> Any:
    loaded = mcreg.load(folder)
    if not isinstance(loaded, mcreg.Result):
        raise mcreg.InputError(
            f"{folder} is a result of mcreg {loaded.command}, and holds no fitted model."
        )
    return loaded


def write_table(table: Any, out: str | None, source: Any) -> None:
    """Write a data frame that comes from the result `source`, to a file or to standard output."""
    from mcreg.results.csv_writer import write_csv
    from mcreg.results.single_file import whole_file

    if out in (None, "-"):
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        write_csv(table, sys.stdout)
    else:
        with whole_file(Path(str(out)), source.run) as stream:
            write_csv(table, stream)
