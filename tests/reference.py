"""Prints docs/reference.md, which is every command's --help-all."""

import re

import click

from mcreg.cli import main
from mcreg.cli.help import SHOW_ALL


def pages():
    top = click.Context(main, info_name="mcreg", terminal_width=100, **main.context_settings)
    top.meta[SHOW_ALL] = True
    yield "mcreg", main.get_help(top)
    for name, command in main.commands.items():
        yield name, command.get_help(click.Context(command, top, name))


OPTION = re.compile(r"^  ((?:-\w, )?--[\w-]+).*\n(?: {6,}\S.*\n)*", re.M)


def with_options_once():
    """The pages, with an option that an earlier page describes alike reduced to its name."""
    first = {}
    for name, text in pages():
        shared = {}
        for option in OPTION.finditer(text + "\n"):
            owner = first.setdefault("".join(option[0].split()), name)
            if owner != name:
                shared.setdefault(owner, []).append(f"`{option[1].split()[-1]}`")
                text = (text + "\n").replace(option[0], "", 1).rstrip()
        text = re.sub(r"^\S.*:\n\n", "", text + "\n\n", flags=re.M).rstrip()
        notes = [f"\nAs in [{o}](#{o}): {', '.join(flags)}.\n" for o, flags in shared.items()]
        yield name, text, "".join(notes)


def reference():
    sections = [
        f"## {name}\n\n```text\n{text}\n```\n{notes}" for name, text, notes in with_options_once()
    ]
    return "\n".join(
        ["# Reference\n\n`make reference` writes this page from `--help-all`.\n", *sections]
    )


if __name__ == "__main__":
    print(reference(), end="")
