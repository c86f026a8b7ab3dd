"""Samples that the model has not seen: how far they lie from its own, and their spectra."""

from __future__ import annotations

from typing import Any

import numpy as np

from mcreg.errors import InputError, count
from mcreg.report.plots.drawing import COLOURS, GREY, largest, panels
from mcreg.report.plots.labels import printable, shortened
from mcreg.report.plots.numeric_names import Axis, numeric_axis
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.scatter import dots
from mcreg.report.plots.subject import Subject
from mcreg.report.text import evenly_spaced

_MOST_NAMED, _MOST_SPECTRA, _MOST_POSITIONS = 8, 200, 4000


def influence(subject: Subject) -> Plot:
    if not subject.cohort or (table := subject.cohort.distances) is None:
        raise InputError(
            "This plot needs the selected model, and --newx or a run with --validation."
        )
    figure, (axes,) = panels(1, 1, 5.5, 4.2)
    for flag, own in table.groupby("flag"):
        look = {"color": COLOURS[int(flag)], "marker": "s" if flag else "o", **dots(len(table))}
        axes.scatter(own["leverage"], own["distance"], **look)
    axes.axvline(table["leverage_limit"].iloc[0], color=GREY, ls="--", lw=0.8)
    axes.axhline(table["distance_limit"].iloc[0], color=GREY, ls="--", lw=0.8)
    worst = table.iloc[largest((table["ratio"] * table["flag"]).to_numpy(), _MOST_NAMED)]
    for name, row in zip(shortened(worst["id"], 16), worst.itertuples(), strict=True):
        text = f"{name}: " * subject.names_samples + f"{row.ratio:.1f}×"
        right = row.leverage > np.mean(axes.get_xlim())
        place: Any = {"textcoords": "offset points", "ha": "right" if right else "left"}
        place["xytext"] = -5 if right else 5, -2
        axes.annotate(text, (row.leverage, row.distance), fontsize=7, **place)
    axes.set(xlabel="Leverage", ylabel="Distance from the training data", xlim=0, ylim=0)
    figure.title = f"{table['flag'].sum():,} of {count(len(table), 'sample')} past a limit"
    figure.caption = (
        "The dashed lines are the limits. A sample past one is unlike the training samples, and "
        "its label gives its multiple of that limit."
    )
    return figure


def spectra(subject: Subject) -> Plot:
    new, schema = subject.new, subject.record.schema
    if not new or new.data is None or new.available is None:
        raise InputError("A result does not keep X, so give the spectra with --newx.")
    numbers = Axis(np.arange(1.0, len(schema.predictors) + 1), "Predictor (by its column)")
    axis, n = numeric_axis(schema.predictors) or numbers, len(new.data.y)
    flags = np.zeros(n, bool) if new.distances is None else new.distances["flag"].to_numpy()
    rows = np.union1d(evenly_spaced(n, _MOST_SPECTRA), np.flatnonzero(flags)[:_MOST_NAMED])
    columns = new.available[evenly_spaced(new.available.size, _MOST_POSITIONS)]
    figure, (axes,) = panels(1, 1, 7.5, 3.6)
    for flag, values in zip(flags[rows], new.data.take(rows).predictors(columns), strict=True):
        look: Any = {"color": COLOURS[int(flag)], "lw": 0.6, "alpha": 0.9 if flag else 0.4}
        axes.plot(axis.positions[columns], values, zorder=2 + flag, rasterized=True, **look)
    after = f" after {schema.transform}" * (schema.transform != "none")
    axes.set(xlabel=printable(axis.label), ylabel=f"Value{after}", xlim=axis.positions[[0, -1]])
    figure.title = f"{rows.size:,} of {count(n, 'new sample')}; {flags.sum():,} past a limit"
    figure.caption = "Samples that are unlike the training samples are orange."
    return figure
