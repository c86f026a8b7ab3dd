"""Draws docs/simulations.png from docs/simulations.csv.

    python -m benchmarks.simulations [STUDY_FOLDER ...]

The results in any folders of `mcreg study` first replace their rows of the table.
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

TABLE = Path(__file__).parents[1] / "docs/simulations.csv"
KEYS = ["model", "setting", "method", "metric"]
LABELS = {
    "log_latent_error": "Log latent error",
    "log_model_error": "Log model error",
    "log_frobenius_error": "Log Frobenius error",
    "log_prediction_error": "Log prediction error",
    "tpr": "True positive rate",
    "fpr": "False positive rate",
}
SPARSE = "log_latent_error", "tpr", "fpr"
LOW_RANK = "log_model_error", "log_frobenius_error", "log_prediction_error"
# A row of panels for each model: the name of its setting, and its metrics.
PANELS = {
    "1": ("σ²", SPARSE),
    "2": ("σ²", SPARSE),
    "3": ("γ²", SPARSE),
    "5": ("γ²", SPARSE),
    "4": ("σ²", LOW_RANK),
}
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#777777"
COLORS = {
    "mc": BLUE, "lasso-1": ORANGE, "mc-plus": GREEN,
    "nn-mc": BLUE, "nn-ls": ORANGE, "ridge-1": GREY,
}  # fmt: skip


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype={"model": str, "setting": float})


def update(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Replace the rows of the table that the study in the folder has measured."""
    table, study = table.set_index(KEYS), read(folder / "study.csv").set_index(KEYS).round(3)
    counts = read(folder / "replicates.csv").groupby(KEYS).size()
    table.update(study.assign(replicates=counts, defaults="present"))
    return table.reset_index()


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 11), layout="constrained")
    rows = figure.subplots(len(PANELS), 3)
    for panels, (model, (setting, metrics)) in zip(rows, PANELS.items(), strict=True):
        shown = table[(table["model"] == model) & table["method"].isin(COLORS)]
        for axes, metric in zip(panels, metrics, strict=True):
            for method, own in shown[shown["metric"] == metric].groupby("method", sort=False):
                x, color = own["setting"], COLORS[method]
                axes.errorbar(x, own["value"], own["se"], color=color)
                axes.plot(x, own["paper"], "o", color=color, fillstyle="none")
            axes.set(xlabel=setting, ylabel=LABELS[metric], xticks=shown["setting"].unique())
            axes.spines[["top", "right"]].set_visible(False)
        panels[0].set_title(f"Model {model}", loc="left", fontweight="bold")
        lines = {name: Line2D([], [], color=COLORS[name]) for name in shown["method"].unique()}
        panels[-1].legend(
            lines.values(), lines, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5)
        )
    key = {
        "mcreg, ± 1 standard error": Line2D([], [], color="black"),
        "Molstad et al.": Line2D([], [], color="black", ls="", marker="o", fillstyle="none"),
    }
    figure.legend(key.values(), key, loc="outside upper center", ncols=len(key), frameon=False)
    return figure


def main(folders: list[str]) -> None:
    table = read(TABLE)
    for folder in folders:
        table = update(table, Path(folder))
    table.to_csv(TABLE, index=False, float_format="%g")
    draw(table).savefig(TABLE.with_suffix(".png"), dpi=100)


if __name__ == "__main__":
    main(sys.argv[1:])
