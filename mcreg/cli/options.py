"""Commands made from the library's declarations of their options.

An option passes on its text as it was typed, or None. The library parses it and holds the defaults.
"""

from collections.abc import Callable, Collection
from typing import Any

import click

from mcreg.cli.help import Command, HeadedOption
from mcreg.errors import flag
from mcreg.options.commands import options_of
from mcreg.options.declaration import Option

PATH = click.Path(readable=False)  # checks nothing, but lets a shell complete the name


def command(*own: HeadedOption, examples: str) -> Callable[[Callable[..., None]], click.Command]:
    """Make a function the command of its name. `own` are options that the library does not have."""
    lines = "\n".join(f"  {line.strip()}" for line in examples.strip().splitlines())

    def make(function: Callable[..., None]) -> click.Command:
        name = function.__name__
        params: list[click.Parameter] = [*own, *(_flag(each, name) for each in options_of(name))]
        return click.command(cls=Command, params=params, epilog=f"\b\nExamples:\n{lines}")(function)

    return make


def output_file(
    help: str = "Write to this file, not to standard output.", **settings: Any
) -> HeadedOption:
    return HeadedOption("Output", "-o", "--out", type=PATH, metavar="FILE", help=help, **settings)


def completer(choices: Collection[str]) -> Callable[..., list[str]]:
    """Shell completion for an option's choices, also after a comma."""

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        head, comma, last = typed.rpartition(",")
        return [head + comma + choice for choice in choices if choice.startswith(last)]

    return complete


def _flag(option: Option, command: str) -> HeadedOption:
    parser, name, help = option.parser, flag(option.name), option.help
    default = f"mcreg-{command}" if option.name == "out" else None
    if shown := default or option.default:
        help += f"  [default: {','.join(shown) if isinstance(shown, tuple) else shown}]"
    settings: dict[str, Any] = {"metavar": parser.metavar, "default": default}
    settings["glossary"] = option.glossary
    if parser.metavar is None:
        settings["is_flag"] = True
        name += f"/--no-{name[2:]}" * option.negatable
    elif parser.metavar in ("FILE", "DIR"):
        settings["type"] = PATH
    else:
        settings["shell_complete"] = completer(parser.choices)
    if parser.takes_list:
        settings |= {"multiple": True, "callback": lambda _, __, values: ",".join(values) or None}
    elif parser.repeats:
        settings |= {"multiple": True, "callback": lambda _, __, values: values or None}
    names = filter(None, (option.short, name, option.name))
    return HeadedOption(option.heading, *names, help=help, hidden=option.hidden, **settings)
