"""The layout of a command's help. --help has the common options, and --help-all has them all."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import click

from mcreg.options.declaration import Glossary

_DATA = "transpose impute samples covariates groups out jobs"
# The options that --help shows. A command that is not listed here shows all of its options.
COMMON_OPTIONS = {
    "cv": "penalty folds select tau transform calibrate validation transpose samples covariates "
    "groups out",
    "fit": "penalty scale alpha rank tau lambda_ criterion transpose samples covariates out jobs",
    "predict": "out given interval diagnostics truth samples select transpose",
    "plot": "out kind responses color samples title width height newx truth select",
    "report": "out newx truth show_ids responses color samples title select",
    "compare": f"methods transform validation inner_folds folds {_DATA}",
    "infer": f"fdr background remeasured calibrate weights {_DATA}",
    "stability": f"penalty false threshold pairs tau {_DATA}",
    "study": "model n p q seed setting methods replicates out jobs",
}
# The methods that --help explains. Every other glossary is short enough to be shown whole.
_COMMON_METHODS = "lasso group nuclear ridge auto blend mc mc-plus nn-mc lasso-1 ridge-1 ols"
SHOW_ALL = "mcreg.help_all"  # The key of click's context that asks for every option.


class HeadedOption(click.Option):
    """An option with the heading that it is listed under, and the meanings of its values."""

    def __init__(self, heading: str, *names: str, glossary: Glossary = dict, **settings: Any):
        super().__init__(names, **settings)
        self.heading, self.glossary = heading, glossary


class Command(click.Command):
    """A command that lists its options under their headings."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.params.append(
            click.Option(
                ["--help-all"], is_flag=True, is_eager=True, expose_value=False, callback=_show_all,
                help="Show every option and exit.", hidden=self.name not in COMMON_OPTIONS,
            )
        )  # fmt: skip

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        common = None if ctx.meta.get(SHOW_ALL) else COMMON_OPTIONS.get(str(self.name))
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        if common:
            options = [o for o in options if o.name in common.split() or _heading(o) == "Help"]
        for heading, group in groupby(options, _heading):
            with formatter.section(heading):
                rows = [row for option in group for row in _rows(option, ctx, bool(common))]
                formatter.write_dl(rows, col_max=26)


def _heading(option: click.Option) -> str:
    return getattr(option, "heading", "Help")


def _rows(option: click.Option, ctx: click.Context, brief: bool) -> Iterator[tuple[str, str]]:
    """Give the option's own row, and then an indented row for each value that it explains."""
    if not (row := option.get_help_record(ctx)):
        return
    yield row
    glossary = option.glossary() if isinstance(option, HeadedOption) else {}
    names = _COMMON_METHODS.split() if brief and option.name == "methods" else glossary
    yield from ((f"    {name}", glossary[name]) for name in names)
    if len(names) < len(glossary):
        yield "    ...", f"--help-all lists {len(glossary) - len(names)} more"


def _show_all(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        ctx.meta[SHOW_ALL] = True
        click.echo(ctx.get_help())
        ctx.exit()
