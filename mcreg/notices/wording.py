"""Filling in a sentence of the catalogue.

A sentence is a format string, with these additions:

    {names:list}       the first few items in quotes; list10 shows ten
    {n:#sample}        a number, or the length of a list, with its noun
    {source:file}      a path, which a report cuts to the file's name
    {cells:clauses}    a list of notices, joined by semicolons; `sentences` has full stops
    {--tol}            an option; {--scale=x} has a value, and {--refine=} is a switch
    {codes:--na}       an option with the field as its value
    [this|or this]     the first alternative whose fields are all there, or else nothing
    {x:if} {x:many}    print nothing, and are there if x is true, or is more than one

A field that is 0 or empty is not there. Brackets do not nest.
"""

import re
from enum import Enum, auto
from typing import Any

from mcreg.errors import as_typed, count, listing
from mcreg.notices.catalogue import CATALOGUE

_FIELD, _ALTERNATIVES = re.compile(r"\{([^{}:]+):?([^{}]*)\}"), re.compile(r"\[([^\]]*)\]")
_SEPARATOR = re.compile(r"/|\\(?!x[89a-f][0-9a-f])")  # A byte that is not UTF-8 is written as \xe9.


class Audience(Enum):
    COMMAND_LINE = auto()
    PYTHON = auto()  # Options are spelled as keywords.
    REPORT = auto()  # It is made to be shared, so it names no sample and no folder.

    def file(self, path: str) -> str:
        return _SEPARATOR.split(path)[-1] if self is Audience.REPORT else path


def worded(notice: dict[str, Any], audience: Audience) -> str:
    def is_there(name: str, form: str) -> bool:
        value = notice.get(name)
        return _is_option(name) or bool(value and (form != "many" or _size(value) > 1))

    def is_complete(alternative: str) -> bool:
        return all(is_there(*field) for field in _FIELD.findall(alternative))

    def choose(found: re.Match[str]) -> str:
        return next(filter(is_complete, found[1].split("|")), "")

    def fill(found: re.Match[str]) -> str:
        name, form = found.groups()
        if _is_option(name):
            return _option(name, audience)
        return _formatted(notice[name], form, audience)

    sentence = CATALOGUE["other" if "text" in notice else notice["code"]]
    return _FIELD.sub(fill, _ALTERNATIVES.sub(choose, sentence))


def _is_option(name: str) -> bool:
    return name.startswith("--")


def _size(value: Any) -> int:
    return len(value) if isinstance(value, list) else value


def _keyword(flag: str) -> str:
    return flag[2:].replace("-", "_")


def _option(option: str, audience: Audience) -> str:
    flag, equals, value = option.partition("=")
    if audience != Audience.PYTHON:
        return f"{flag} {value}".strip()
    assigned = f'="{value}"' if value else "=True" if equals else ""
    return f"`{_keyword(flag)}{assigned}`"


def _formatted(value: Any, form: str, audience: Audience) -> str:
    if form in ("if", "many"):
        return ""
    if form == "file":
        return audience.file(value)
    if joint := {"clauses": "; ", "sentences": ". "}.get(form):
        return joint.join(worded(each, audience) for each in value)
    if form.startswith("#"):
        return count(_size(value), form[1:])
    if form.startswith("list"):
        return listing(value) if form == "list" else listing(value, int(form.removeprefix("list")))
    if _is_option(form):
        in_python = audience == Audience.PYTHON
        return f"`{_keyword(form)}={value}`" if in_python else as_typed(form, value)
    return format(value, form)
