"""The plots of signals and their loci."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mcreg.errors import InputError, count
from mcreg.report.plots.drawing import COLOURS, DIVERGING, GREY, clustered_order, panels
from mcreg.report.plots.labels import legend, shortened
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.subject import Subject
from mcreg.results.kinds import InferRecord

_ROWS, _COLUMNS, _LABELS = 40, 60, 8
_GAP = 0.01  # between chromosomes, as a share of the genome
_FINEST = 2_000  # Points are thinned to a grid with so many steps along the genome.
_MOST_CHROMOSOME_NAMES = 30


def _with_signals(subject: Subject) -> InferRecord:
    if not (result := subject.result_as(InferRecord)).has_signals:
        raise InputError("This result does not hold signals.", "Rerun mcreg infer.")
    return result


def _leads(subject: Subject) -> pd.DataFrame:
    """The selected signals on the responses to show, from the strongest down."""
    signals = subject.of_responses(_with_signals(subject).signals)
    return signals.sort_values(["locus", "explained"], ascending=[True, False], kind="stable")


def heatmap(subject: Subject) -> Plot:
    """A cell shows the locus's signal on that response, or else its lead's effect."""
    signals, effects = _leads(subject), subject.of_responses(subject.result.tables["effects"])
    if signals.empty:
        raise InputError("No signal was selected.")
    loci = signals.drop_duplicates("locus").head(_ROWS).set_index("locus")["predictor"]
    signals = signals[signals["locus"].isin(loci.index)].drop_duplicates(["locus", "response"])
    ranked = [*signals["response"].value_counts().index, *effects["response"].unique()]
    responses = list(subject.responses or dict.fromkeys(ranked))[:_COLUMNS]
    own = effects[effects["predictor"].isin(loci)]
    values = own.pivot(index="predictor", columns="response", values="standardised")
    values = values.loc[loci, responses].to_numpy(copy=True)
    signals = signals[signals["response"].isin(responses)]
    rows, columns = (
        loci.index.get_indexer(signals["locus"]),
        pd.Index(responses).get_indexer(signals["response"]),
    )
    values[rows, columns] = np.sign(signals["estimate"]) * np.sqrt(signals["explained"])
    order = (
        np.arange(len(responses)) if subject.responses else clustered_order(np.nan_to_num(values.T))
    )

    names = shortened([responses[k] for k in order], 32)
    height = 1.3 + 0.2 * max(len(loci), 4) + 0.05 * max(map(len, names))
    figure, (axes,) = panels(1, 1, 3 + 0.2 * max(len(responses), 10), height)
    limit = np.nanmax(np.abs(values))
    image = axes.imshow(values[:, order], DIVERGING, aspect="auto", vmin=-limit, vmax=limit)
    axes.scatter(np.argsort(order)[columns], rows, 12, "black", edgecolors="white", linewidths=0.5)
    axes.set_xticks(range(len(responses)), names, rotation=90, fontsize=7)
    labels = [f"{locus}: {name}" for locus, name in zip(loci.index, shortened(loci), strict=True)]
    axes.set_yticks(range(len(loci)), labels, fontsize=7)
    axes.set_ylabel("Locus, and its lead")
    figure.colorbar(image, label="Standardised effect")
    figure.title = "The effects of the loci (● selected)"
    figure.title += subject.subsets(None if subject.responses else len(responses))
    if (total := _leads(subject)["locus"].nunique()) > len(loci):
        figure.title += f"; {len(loci)} of {total:,} loci"
    return figure


def manhattan(subject: Subject) -> Plot:
    result, leads = _with_signals(subject), _leads(subject).drop_duplicates("locus").head(_LABELS)
    effects, members = (
        subject.of_responses(result.tables[name]) for name in ("effects", "signals")
    )
    figure, (axes,) = panels(1, 1, 8.5, 3.4)
    points = _along_genome(result.tables["predictors"].set_index("predictor"), axes)
    least = effects.groupby("predictor")["marginal_p"].min()
    points["y"] = -np.log10(least.clip(np.finfo(float).tiny))
    cells = (
        points[["x", "y"]] / points[["x", "y"]].max().clip(1e-9) * [_FINEST, _FINEST / 10]
    ).round()
    shown = points[~cells.duplicated()]
    size = 10 if len(points) < _FINEST else 3
    axes.scatter(
        shown["x"],
        shown["y"],
        size,
        np.where(shown["odd"], "#BBBBBB", GREY),
        linewidths=0,
        rasterized=len(shown) > _FINEST,
    )
    in_sets = points[points.index.isin(members.loc[members["selected"], "predictor"])]
    marked = axes.scatter(in_sets["x"], in_sets["y"], size + 8, COLOURS[1], linewidths=0)
    if len(in_sets):
        legend(
            figure,
            [marked],
            ["In the credible set of a selected signal"],
            loc="outside lower right",
        )
    placed: list[tuple[float, float]] = []
    leads = leads[leads["predictor"].isin(points.index)]
    for name, label in zip(leads["predictor"], shortened(leads["predictor"], 20), strict=True):
        x, y = points.loc[name, ["x", "y"]]
        if all(
            abs(x - a) > 0.07 * points["x"].max() or abs(y - b) > 0.06 * points["y"].max()
            for a, b in placed
        ):
            placed.append((x, y))
            axes.annotate(
                label, (x, y), (0, 4), textcoords="offset points", ha="center", fontsize=7
            )
    axes.set(ylabel="−log10 p, marginal", ylim=(0, 1.1 * max(points["y"].max(), 1)))
    responses = effects["response"].unique()
    figure.title = (
        f"The marginal association of each predictor with {responses[0]}"
        if len(responses) == 1
        else f"Each predictor's strongest marginal association, among {len(responses):,} responses"
    )
    if lacking := len(result.tables["predictors"]) - len(points):
        figure.title += f"; {count(lacking, 'predictor')} without a position left out"
    return figure


def _along_genome(predictors: pd.DataFrame, axes: Axes) -> pd.DataFrame:
    """Label the axis. Return each predictor's place x, and whether its chromosome is odd."""
    if "position" not in predictors or predictors["position"].isna().all():
        axes.set_xlabel("Predictor, in the order of the columns")
        axes.locator_params("x", integer=True, min_n_ticks=1)
        return pd.DataFrame({"x": predictors["column"], "odd": False})
    predictors = predictors.dropna(subset="position")
    ends = predictors.groupby("chromosome")["position"].agg(["min", "max"])
    ends = ends.loc[sorted(ends.index, key=_naturally)]
    lengths = ends["max"] - ends["min"]
    steps = lengths + (_GAP * lengths.sum() or 1)
    starts = steps.cumsum() - steps
    if len(ends) == 1:
        axes.set_xlabel(f"Position on chromosome {shortened(ends.index)[0]}")
        return pd.DataFrame({"x": predictors["position"], "odd": False})
    named = lengths.nlargest(_MOST_CHROMOSOME_NAMES).index
    axes.set_xticks((starts + lengths / 2)[named], shortened(named, 12), fontsize=7)
    axes.set_xlabel("Chromosome")
    own = predictors["chromosome"]
    odd = ends.index.get_indexer(own) % 2 == 1
    return pd.DataFrame({"x": predictors["position"] + own.map(starts - ends["min"]), "odd": odd})


def _naturally(name: str) -> list[tuple[int, int | str]]:
    """Chromosome 2 comes before 10, and both come before X."""
    parts = re.findall(r"\d+|\D+", name.lower().removeprefix("chr"))
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in parts]
