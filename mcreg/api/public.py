"""What makes a function part of the Python API: its documented keywords, and errors that name them.

A public function lists its keywords explicitly, so that editors can complete them. A test holds
each signature to the declarations in `mcreg.options`, from which the docstring is completed here.
"""

from __future__ import annotations

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

from numpy.typing import ArrayLike
from pandas import DataFrame

from mcreg.errors import McregError, flag
from mcreg.options import Options
from mcreg.options.commands import COMMANDS, options_of, unknown_option
from mcreg.options.declaration import Option
from mcreg.parallel.workers import one_blas_thread

Place: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = Place | DataFrame | dict[str, Any] | ArrayLike
Column: TypeAlias = str | ArrayLike  # the name of a column of the sample sheet, or its values
Names: TypeAlias = str | Sequence[str]
Numbers: TypeAlias = float | str | Sequence[float]

_P = ParamSpec("_P")
_R = TypeVar("_R")

_OPTIONS = {flag(each.name): each for command in COMMANDS for each in options_of(command)}
_OPTIONS |= {f"--no-{name[2:]}": each for name, each in _OPTIONS.items() if each.negatable}
_OPTIONS["-o"] = _OPTIONS["--out"]
_VALUE = r"""'[^']*'|[^\s'";()]*[^\s'",;().:]|[.,](?=\s|$)"""
# Text in quotes is the user's own, and is matched only to be left as it is.
_FLAG = re.compile(rf"(?<!\w)'[^']*'|([Gg]ive )?(?<![\w/-])(-o\b|--[a-z-]+)(?:([ =])({_VALUE}))?")
_NOT_VALUES = {"and", "or", "if", "to", "for", "with", "instead"}


def public(command: str) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Decorate the function that does the work of a command."""

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        parameters = inspect.signature(function).parameters

        @wraps(function)
        def call(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
            for name in keywords.keys() - parameters.keys():
                raise unknown_option(name, parameters)
            with one_blas_thread() if "jobs" in parameters else nullcontext():
                return function(*arguments, **keywords)

        entries = "\n".join(map(_documented, options_of(command)))
        call.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("{options}", entries)
        return errors_naming_keywords(call)

    return decorate


def errors_naming_keywords(function: Callable[_P, _R]) -> Callable[_P, _R]:
    @wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        try:
            return function(*arguments, **keywords)
        except McregError as error:
            error.args = (as_keywords(error.for_command_line),)
            raise

    return call


def options_from(command: str, arguments: dict[str, Any]) -> Options:
    """The checked options among a public function's `locals()`."""
    return Options(command, {each.name: arguments[each.name] for each in options_of(command)})


def as_keywords(message: str) -> str:
    """Respell the flags of a message, so that `--match common` becomes `match="common"`."""

    def respell(found: re.Match[str]) -> str:
        verb, name, joint, value = (part or "" for part in found.groups())
        if not (option := _OPTIONS.get(name)):
            return found[0]
        if option.parser.metavar is None:
            return f"{verb}`{option.name}={not name.startswith('--no-')}`{joint}{value}"
        if re.fullmatch(r"-?\d[\d.e+-]*", value):
            return f"{verb}`{option.name}={value}`"
        is_value = joint == "=" or value in (*option.parser.choices, "inf", "Inf")
        if is_value or (verb and value and value not in _NOT_VALUES):
            return f'{verb}`{option.name}="{value.strip(chr(39))}"`'
        return f"{verb}`{option.name}`{joint}{value}"

    return _FLAG.sub(respell, message)


def _documented(option: Option) -> str:
    default = "optional" if option.default in (None, ()) else f"default={option.default!r}"
    help = textwrap.fill(as_keywords(option.help), 84, break_on_hyphens=False)
    if values := [f'- "{name}": {meaning}' for name, meaning in option.glossary().items()]:
        help = "\n".join([help, "", *values])
    return (
        f"{option.name} : {option.parser.python_type}, {default}\n{textwrap.indent(help, ' ' * 4)}"
    )
