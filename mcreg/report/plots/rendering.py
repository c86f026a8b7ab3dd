"""Drawing the plot that the user asked for, and turning it into the bytes of a file."""

from __future__ import annotations

import io
import textwrap
import warnings
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from mcreg.errors import InputError, flag
from mcreg.notices import Notice, notify
from mcreg.options import Layout
from mcreg.options.glossary import joined
from mcreg.report.plots import KINDS
from mcreg.report.plots.labels import printable
from mcreg.report.plots.subject import Subject
from mcreg.results.record import Tables

_CHARACTERS_PER_INCH = 12  # A title is wrapped at this many.
_STYLE: Any = {
    "text.parse_math": False,  # A name with dollar signs stays a name.
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "mcreg",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 10,
    "figure.labelsize": 9,
}
# These are matplotlib's warnings that matter to a user, each known by a word of its text.
_NOTICES = {"Glyph": "missing_glyphs", "collapsed": "figure_too_small"}


class Plot(Figure):
    """A figure that a notebook can display, although pyplot does not know of it."""

    title = ""  # This is the default title, which says what is drawn.
    caption = ""  # These sentences tell the reader of a report how to read the plot.

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def kinds_of(result: Tables) -> list[str]:
    return [name for name, kind in KINDS.items() if result.command in kind.commands]


def draw(subject: Subject, name: str | None, layout: Layout) -> Plot:
    """Draw one kind of plot. With no name, draw the first that the result and the options allow."""
    names = kinds_of(subject.result)
    if name is None:
        names = [each for each in names if subject.options <= set(KINDS[each].options)] or names
        for each in names:
            with suppress(InputError):
                return draw(subject, each, layout)
        name = names[0]
    if name not in names:
        command = subject.result.command
        raise InputError(f"The plots of mcreg {command} are {', '.join(names)}, and not {name}.")
    for option in sorted(subject.options.difference(KINDS[name].options)):
        takers = [each for each, kind in KINDS.items() if option in kind.options]
        raise InputError(f"{flag(option)} goes with --kind {joined(takers, 'or')}, not {name}.")
    with matplotlib.rc_context(_STYLE):
        figure = resolve_name(f"mcreg.report.plots.{KINDS[name].function}")(subject)
        _lay_out(figure, layout)
    return figure


def _lay_out(figure: Plot, layout: Layout) -> None:
    """Set the size and the title. If only one side is given, the figure keeps its shape."""
    width, height = figure.get_size_inches()
    scale = layout.width / width if layout.width else (layout.height or height) / height
    figure.set_size_inches(width := scale * width, layout.height or scale * height)
    if title := printable(figure.title if layout.title is None else layout.title):
        # matplotlib's own wrapping would read dollar signs as mathematics.
        figure.suptitle(textwrap.fill(title, max(int(_CHARACTERS_PER_INCH * width), 1)))


def render(figure: Figure, form: str) -> bytes:
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(form)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        figure.savefig(content := io.BytesIO(), format=form, dpi=200, metadata=undated)
    for word, code in _NOTICES.items():
        if (word, form) != ("Glyph", "svg") and any(word in str(w.message) for w in raised):
            notify(Notice(code))
    return content.getvalue()
