"""The cross-validation error, or the information criterion, over the tuning grid."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

from mcreg.errors import InputError
from mcreg.options.glossary import penalty_title
from mcreg.report.plots.drawing import COLOURS, GREY, lambda_axis, panels
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.subject import Subject
from mcreg.report.text import SYMBOLS, equation, typeset
from mcreg.results.kinds import CvRecord
from mcreg.results.lookup import matching_rows
from mcreg.results.record import Record
from mcreg.selection.scoring import TAU_TAIL

_FEW_POINTS = 10  # On a grid with fewer values, each point is marked.
_LOG_RANGE = 5
_STYLES: tuple[Any, ...] = ({"color": COLOURS[0], "lw": 1.8}, {"color": COLOURS[4], "ls": "--"})


class _Curves(NamedTuple):
    """The error curves of one row of panels."""

    table: pd.DataFrame
    along: str  # Each curve runs along this parameter.
    across: str  # The curves differ in this parameter.
    title: str

    @property
    def minima(self) -> pd.DataFrame:
        """The best point of each curve."""
        return self.table.loc[self.table.groupby(self.across, sort=False)["error"].idxmin()]


def error_curves(subject: Subject) -> Plot:
    """Draw a row for each penalty and each parameter that varies, with the others at their best.

    The curves of neighbouring τ nearly coincide. So the left panel picks out two of them, and the
    right panel compares the minima of all on a scale of its own.
    """
    record, options = subject.record, subject.result.options
    table = matching_rows(subject.path, subject.choice).assign(error=record.errors)
    if record.validated:
        table["se"] = record.tables["cv"]["se"]
    table = table.dropna(subset="error")
    if len(table) < 2:
        raise InputError("A plot of the tuning needs a grid of fits, from cv or fit --criterion.")
    rows = [each for _, own in table.groupby("penalty", sort=False) for each in _curves_of(own)]
    across = 1 + any(len(curves.minima) > 1 for curves in rows)
    size = 4.1 if across > 1 else 6, 4 if len(rows) == 1 else 3.1
    ratios = [3, 2][:across]
    figure, all_axes = panels(len(rows) * across, across, *size, width_ratios=ratios)
    relative = " ÷ variance" * (options["scale"] == "both")
    measure = f"Mean squared error{relative}" if record.validated else options["criterion"].upper()
    for place, curves in enumerate(rows):
        axes = all_axes[place * across]
        if place:
            axes.sharey(all_axes[0])
        _draw_curves(axes, record, curves)
        axes.set(title=curves.title, ylabel=measure)
        if across > 1:
            _draw_minima(all_axes[place * across + 1], record, curves)
    least, most = table["error"].min(), table["error"].max()
    if isinstance(record, CvRecord):  # Very poor fits would squeeze the others.
        empty = record.empty
        span = max(abs(empty.error - least), empty.se)
        most = min(max(most, empty.error) + empty.se, max(empty.error, least) + span)
        least -= table.loc[table["error"].idxmin(), "se"]
    if 0 < _LOG_RANGE * least < most:  # On a linear axis, the minimum would be lost near 0.
        all_axes[0].set(yscale="log", ylim=(0.9 * least, 1.2 * most))
        all_axes[0].yaxis.set(major_formatter="{x:g}", minor_formatter="")
        all_axes[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif most > least:
        all_axes[0].set_ylim(least - 0.05 * (most - least), most + 0.05 * (most - least))
    figure.title = "Cross-validation" if record.validated else f"Selection by {measure}"
    figure.caption = _caption(record, across > 1)
    return figure


def _caption(record: Record, with_minima: bool) -> str:
    validated, blended = record.validated, "members" in (record.selected or {})
    sentences = {
        "The band is one standard error on each side of the best curve.": validated,
        "A diamond marks each member of the blend, whose λ is a little below the best.": blended,
        "The least error is marked min, and the strongest penalty within one standard error of it "
        "is marked 1se.": validated and not blended,
        "The panel on the right compares the minima of the curves.": with_minima,
        "Its intervals come from the differences within each fold.": validated and with_minima,
    }
    return " ".join(filter(sentences.get, sentences))


def _curves_of(table: pd.DataFrame) -> list[_Curves]:
    order = ("lambda", "rank", "error_variance", "tau")
    along, *others = [a for a in order if a in table and table[a].nunique() > 1] or ["tau"]
    best, rows = table.loc[table["error"].idxmin()], []
    for across in others[::-1] or ["lambda" if along == "tau" else "tau"]:
        held = [axis for axis in others if axis != across]
        title = ", ".join([penalty_title(best["penalty"]), *(equation(a, best[a]) for a in held)])
        rows.append(_Curves(table[(table[held] == best[held]).all(axis=1)], along, across, title))
    return rows


def _draw_curves(axes: Axes, record: Record, curves: _Curves) -> None:
    """Pick out the best curve, and that of τ = ∞ or else the second best. The rest are grey."""
    table, along, across, _ = curves
    table = table.assign(x=table[along] if along == "lambda" else pd.factorize(table[along])[0])
    marker = "." if table[along].nunique() < _FEW_POINTS else ""
    best, *others = curves.minima.sort_values("error", kind="stable")[across]
    for place, value in enumerate([best, *sorted(others, key=np.isfinite)]):
        curve = table[table[across] == value]
        style: Any = {"color": GREY, "lw": 0.6, "zorder": 1}
        label = f"other {SYMBOLS[across]}" if place == len(_STYLES) else None
        if place < len(_STYLES):
            # τ = ∞ keeps its look in every panel, whether or not it is the best.
            dashed = value == np.inf if np.isinf(table[across]).any() else place > 0
            style, label = _STYLES[int(dashed)], equation(across, value)
        axes.plot(curve["x"], curve["error"], marker=marker, label=label, **style)
        if not place and record.validated:
            band = curve["error"] - curve["se"], curve["error"] + curve["se"]
            axes.fill_between(
                curve["x"], *band, color=style["color"], alpha=0.12, lw=0, label="± 1 SE"
            )
    if along == "lambda":
        lambda_axis(axes, table["x"])
    else:
        _label_values(axes, along, table[along].unique())
    _mark_choices(axes, record, table)
    axes.legend(ncols=4, loc="upper center", bbox_to_anchor=(0.5, -0.2), columnspacing=1)


def _mark_choices(axes: Axes, record: Record, table: pd.DataFrame) -> None:
    selected = record.selected
    assert selected
    choices = [("selected", selected, "o")]
    if isinstance(record, CvRecord):
        axes.axhline(record.empty.error, color=GREY, ls=":", label="empty model")
        choices = [("min", selected["min"], "o"), ("1se", selected["one_se"], "s")]
    if members := selected.get("members"):
        axes.axhline(selected["error"], color=COLOURS[2], lw=1, label="blend")
        choices = [(f"member, weight {each['weight']:.2f}", each, "D") for each in members]
    for name, point, marker in choices:
        if "lambdas" not in point and (row := record.row_of(point)) in table.index:
            ring: Any = {"ms": 8, "mfc": "none", "mec": COLOURS[1], "mew": 1.6}
            axes.plot(table["x"][row], table["error"][row], marker, label=name, **ring)
        elif "lambdas" in point and point["penalty"] == table["penalty"].iloc[0]:
            style = "--" if marker == "s" else "-"
            axes.axhline(point["error"], color=COLOURS[1], ls=style, label=f"{name}, by response")


def _draw_minima(axes: Axes, record: Record, curves: _Curves) -> None:
    """Draw each curve's minimum as its difference from that of τ = ∞, or else from the best."""
    minima, across = curves.minima.sort_index(), curves.across
    exact = minima[minima[across] == np.inf]
    reference = minima.loc[(exact if len(exact) else minima)["error"].idxmin()]
    margins = record.margins(minima, reference) if isinstance(record, CvRecord) else None
    axes.axhline(0, color=GREY, lw=0.8)
    differences = minima["error"] - reference["error"]
    axes.errorbar(range(len(minima)), differences, margins, fmt="o", color=COLOURS[0], ms=4)
    _label_values(axes, across, minima[across])
    level = f", with {1 - 2 * TAU_TAIL:.0%} interval" * record.validated
    axes.set_title(f"Minimum at each {SYMBOLS[across]}{level}")
    axes.set_ylabel(f"Difference from {equation(across, reference[across])}")


def _label_values(axes: Axes, axis: str, values: Any) -> None:
    axes.set_xticks(
        range(len(values)),
        list(map(typeset, values)),
        rotation=90 * (sum(len(typeset(v)) + 1 for v in values) > 28),
    )
    axes.set(xlabel=SYMBOLS[axis], xlim=(-0.5, len(values) - 0.5))
