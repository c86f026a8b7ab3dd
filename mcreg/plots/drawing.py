"""What all plots share: their style, their subject, and the way to a file."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from mcreg.arrays import Floats, Ints
from mcreg.errors import InputError
from mcreg.io.record import Record, Tables
from mcreg.model.coefficients import Coefficients
from mcreg.plots import KINDS

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^DvP*X<>"
GREY, DIVERGING = "#8A8A8A", "RdBu_r"

_STYLE: Any = {
    "text.parse_math": False,  # a name with dollar signs stays a name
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
}


@dataclass(frozen=True)
class Subject:
    """A result, and what the user asked to see of it."""

    result: Any  # Tables, or a Record for the kinds that need one
    choose: Callable[[], dict[str, Any]]  # the point that was named or selected; or says why none
    narrow: Callable[[Any], Any]  # keeps the rows of a path that are at the values named
    color: str | None = None

    @property
    def fit(self) -> Coefficients:
        return self.result.fit_at(self.choose())

    def scaled(self, fit: Coefficients) -> Floats:
        """B on the scale that it was fitted on, where its entries can be compared."""
        schema = self.result.schema
        b = fit.b.dense(len(schema.predictors), len(schema.responses))
        return b * np.c_[schema.x_unit] / schema.y_unit

    @property
    def unit(self) -> str:
        return {"both": " (standardised)", "x": " (X standardised)"}.get(
            self.result.run["options"]["scale"], ""
        )


def kinds_of(result: Tables) -> list[str]:
    kinds = [kind for kind, (_, commands) in KINDS.items() if result.run["command"] in commands]
    judged = (
        not isinstance(result, Record)
        or "cv" in result.tables
        or "criterion" in result.tables["path"]
    )
    return kinds if judged else kinds[1:]


def draw(subject: Subject, kind: str | None) -> Figure:
    kinds = kinds_of(subject.result)
    kind = kind or kinds[0]
    if kind not in kinds:
        raise InputError(f"This result has no plot of --kind {kind}. It has {', '.join(kinds)}.")
    if subject.color and kind not in ("scores", "observed"):
        raise InputError("--color goes with --kind scores or observed, which show samples.")
    with matplotlib.rc_context(_STYLE):
        return resolve_name(f"mcreg.plots.{KINDS[kind][0]}")(subject)


def render(figure: Figure, form: str) -> bytes:
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(form)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        figure.savefig(content := io.BytesIO(), format=form, dpi=200, metadata=undated)
    if form != "svg" and any("Glyph" in str(warning.message) for warning in raised):
        logging.getLogger(__name__).warning(
            "Note: The font lacks some characters of the names. An .svg file can show them."
        )
    return content.getvalue()


def panels(
    number: int, across: int, width: float, height: float, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure of panels that each have the given size in inches."""
    across = min(across, number)
    down = -(-number // across)
    figure = Figure((width * across, height * down))
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for spare in axes[number:]:
        spare.remove()
    return figure, axes[:number]


def lambda_axis(axes: Axes, lambdas: Any) -> None:
    """λ falls from left to right, as the path goes."""
    axes.set_xlabel("λ")
    if min(lambdas) > 0:
        axes.set_xscale("log")
        decades = np.log10(max(lambdas) / min(lambdas))
        if decades < 2.5:
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades > 0.7 else "all"))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_inverted(True)


def legend(owner: Any, handles: list[Any], labels: list[str], **place: Any) -> None:
    """matplotlib drops a label that starts with an underscore, so labels are set afterwards."""
    made = owner.legend(handles, ["?"] * len(handles), **place)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set_text(label)


def brief(value: float) -> str:
    return "∞" if value == np.inf else f"{value:.3g}"


def short(name: str, most: int = 28) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most - 9]}…{name[-8:]}"


def largest(sizes: Floats, most: int) -> Ints:
    """The places of the largest sizes that are not zero, from the top down."""
    order = np.argsort(-sizes, kind="stable")[:most]
    return order[sizes[order] > 0]


def similar_together(vectors: Floats) -> Ints:
    """An order of the rows in which like ones are neighbours."""
    if len(vectors) < 3:
        return np.arange(len(vectors))
    from scipy.cluster.hierarchy import leaves_list, linkage

    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return leaves_list(linkage(vectors / lengths.clip(1e-300), "ward"))


def some_of(shown: int, total: int, noun: str) -> str:
    return f"{shown:,} of {total:,} {noun}" if shown < total else f"all {total:,} {noun}"
