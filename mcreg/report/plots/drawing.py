"""What the plots share: colours, panels, the axis of λ, and ways to order what is drawn."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from mcreg.arrays import Floats, Ints
from mcreg.report.plots.rendering import Plot

# Readers with any common colour blindness can tell these colours of Okabe and Ito apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
MARKERS = "os^DvP*X<>"
GREY, DIVERGING = "#8A8A8A", "RdBu_r"


def panels(
    number: int, across: int, width: float, height: float, **shared: Any
) -> tuple[Plot, list[Axes]]:
    """Make a figure of panels that each have the given size in inches."""
    across = min(across, number)
    down = -(-number // across)
    figure = Plot((width * across, height * down))
    axes = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for spare in axes[number:]:
        spare.remove()
    return figure, axes[:number]


def lambda_axis(axes: Axes, lambdas: Any) -> None:
    """Make λ fall from left to right, in the direction of the path."""
    axes.set_xlabel("λ (penalty strength)")
    if min(lambdas) > 0:
        axes.set_xscale("log")
        decades = np.log10(max(lambdas) / min(lambdas))
        if decades < 2:
            axes.xaxis.set_major_locator(
                LogLocator(subs=(1, 3) if decades > 1.2 else (1, 2, 5) if decades > 0.5 else "all")
            )
        axes.xaxis.set_major_formatter(
            FuncFormatter(
                lambda value, _: (
                    f"{value:g}" if value >= 0.01 else f"{value:.0e}".replace("e-0", "e-")
                )
            )
        )
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_inverted(True)


def largest(sizes: Floats, most: int) -> Ints:
    """Return the indices of the largest nonzero sizes, in decreasing order of size."""
    order = np.argsort(-sizes, kind="stable")[:most]
    return order[sizes[order] > 0]


def clustered_order(vectors: Floats) -> Ints:
    """Order the rows by hierarchical clustering, so that similar rows are neighbours."""
    if len(vectors) < 3:
        return np.arange(len(vectors))
    from scipy.cluster.hierarchy import leaves_list, linkage

    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return leaves_list(linkage(vectors / lengths.clip(1e-300), "ward"))
