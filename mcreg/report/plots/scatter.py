"""Samples as points, coloured by a column of the sample sheet."""

from __future__ import annotations

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mcreg.report.plots.drawing import COLOURS, GREY, MARKERS
from mcreg.report.plots.labels import legend, shortened
from mcreg.report.plots.subject import Subject

_LEVELS = 20  # More categories than this cannot be told apart.
_FEW_NUMBERS = 8  # Up to this many distinct numbers are taken as categories.

_Group = tuple[str | None, Any, dict[str, Any]]  # A group has a label, samples and a style.


def dots(number: int) -> dict[str, Any]:
    size = float(np.clip(2500 / number, 3, 26))
    return {"s": size, "alpha": 0.85 if number < 400 else 0.45, "lw": 0}


def scatter_samples(subject: Subject, all_axes: list[Axes], points: list[tuple[Any, Any]]) -> None:
    figure, size, groups = all_axes[0].figure, dots(len(points[0][0])), _groups(subject)
    for axes, (x, y) in zip(all_axes, points, strict=True):
        x, y = np.asarray(x), np.asarray(y)
        handles = [axes.scatter(x[which], y[which], **size, **look) for _, which, look in groups]
    (title,) = shortened([subject.color or ""])
    if "cmap" in groups[0][2]:
        figure.colorbar(handles[0], ax=all_axes, label=title, shrink=0.7)
    if labelled := {label: handles[i] for i, (label, _, _) in enumerate(groups) if label}:
        place = {"loc": "outside right center", "markerscale": (26 / size["s"]) ** 0.5}
        legend(figure, list(labelled.values()), shortened(labelled), title=title, **place)


def _groups(subject: Subject) -> list[_Group]:
    if not subject.color or (column := subject.color_values) is None:
        return [(None, slice(None), {"color": COLOURS[0]})]
    options = subject.result.options
    numbers = pd.to_numeric(column, errors="coerce").where(np.isfinite)
    labels = subject.color in (*options["categorical"], options["groups"], options["foldid"])
    mostly_numbers = 2 * numbers.notna().sum() > (column != "").sum()
    groups: list[_Group]
    if mostly_numbers and numbers.nunique() > _FEW_NUMBERS and not labels:
        known = numbers.notna().to_numpy()
        groups = [(None, known, {"c": numbers[known], "cmap": "viridis"})]
    else:
        common = column[column != ""].value_counts(sort=False).nlargest(_LEVELS).index
        value = dict(zip(column, numbers.fillna(np.inf), strict=True))
        # Colours and markers cycle at different rates, so each level has its own pair.
        looks = zip(cycle(COLOURS), cycle(MARKERS))
        groups = [
            (level, (column == level).to_numpy(), {"color": colour, "marker": marker})
            for level, (colour, marker) in zip(
                sorted(common, key=lambda v: (value[v], v)), looks, strict=False
            )
        ]
    rest = ~np.any([np.zeros(len(column)), *(which for _, which, _ in groups)], axis=0)
    return groups + [("(other or none)", rest, {"color": GREY, "marker": "."})] * int(rest.any())
