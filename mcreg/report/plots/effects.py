"""The plots of single effects."""

from __future__ import annotations

import numpy as np

from mcreg.errors import InputError
from mcreg.report.plots.drawing import COLOURS, GREY, panels
from mcreg.report.plots.labels import legend, shortened
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.subject import Subject

_LINES = 30
_POINTS = 2_000


def intervals(subject: Subject) -> Plot:
    """A forest plot of the leading effects, standardised so that they share an axis."""
    table = subject.of_responses(subject.result.tables["effects"])
    chosen, table = table["selected"].sum(), table[table["estimate"].abs() > 0].head(_LINES)
    if table.empty:
        raise InputError("No effect could be estimated.")
    units = table["standardised"] / table["estimate"]
    margins = (table["upper"] - table["estimate"]) * units
    figure, (axes,) = panels(
        1, 1, 6.2, 1.4 + (0.22 if "uncorrected" in table else 0.16) * max(len(table), 5)
    )
    for own, colour, face in (
        (table["selected"], COLOURS[0], COLOURS[0]),
        (~table["selected"], GREY, "white"),
    ):
        axes.errorbar(
            table["standardised"][own], np.flatnonzero(own), xerr=margins[own], fmt="o",
            ms=4, lw=1, color=colour, mfc=face,
        )  # fmt: skip
    if "uncorrected" in table:
        plain = axes.errorbar(
            table["uncorrected"] * units, np.arange(len(table)) + 0.3, fmt="s", ms=2.5, lw=0.8,
            xerr=(table["uncorrected_upper"] - table["uncorrected"]) * units, color=COLOURS[1],
        )  # fmt: skip
        labels = ["Corrected for measurement error", "Uncorrected"]
        legend(figure, [axes.containers[0], plain], labels, loc="outside lower center", ncols=2)
    axes.axvline(0, color="black", lw=0.8, zorder=0)
    names = (shortened(table[key], 24) for key in ("predictor", "response"))
    axes.set_yticks(range(len(table)), list(map(" → ".join, zip(*names, strict=True))), fontsize=7)
    axes.set(ylim=(len(table) - 0.4, -0.6), xlabel="Standardised effect, with its 95% interval")
    figure.title = f"The {len(table)} leading effects. In all, selected (●): {chosen:,}"
    return figure


def quantiles(subject: Subject) -> Plot:
    """A quantile plot of the p-values, thinned where the points are dense."""
    table = subject.of_responses(subject.result.tables["effects"]).dropna(subset="estimate")
    if table.empty:
        raise InputError("No effect could be estimated.")
    ranks = np.unique(np.geomspace(1, len(table), _POINTS).round().astype(int))
    shown, expected = table.iloc[ranks - 1], -np.log10(ranks / (len(table) + 1))
    observed = -np.log10(shown["p"].clip(np.finfo(float).tiny))
    figure, (axes,) = panels(1, 1, 4.6, 3.8)
    axes.plot([0, expected[0]], [0, expected[0]], color="black", lw=0.8)
    axes.scatter(expected, observed, 8, np.where(shown["selected"], COLOURS[0], GREY))
    axes.set(xlabel="Expected −log10 p with no effects", ylabel="Observed −log10 p")
    figure.title = "The p-values, with the selected effects in colour"
    return figure
