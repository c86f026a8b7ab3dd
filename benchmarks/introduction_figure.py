"""Draws docs/introduction.png, which shows how a noisy predictor correlates the residuals."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mcreg.report.plots.drawing import COLOURS

CASES = {
    "Exact predictor\nslopes of 2 and 2": (0.0, [2, 2]),
    "Noisy predictor\nslopes of 2 and 2": (0.8, [2, 2]),
    "Noisy predictor\nslopes of 2 and −2": (0.8, [2, -2]),
}

generator, figure = np.random.default_rng(0), Figure((7.5, 3.1), layout="constrained")
for axes, title in zip(figure.subplots(1, 3, sharey=True), CASES, strict=True):
    error_sd, slopes = CASES[title]
    true = generator.normal(size=(300, 1))
    measured = true + generator.normal(0, error_sd, true.shape)
    y = true * slopes + generator.normal(0, 0.6, (300, 2))
    residuals = y - measured @ np.linalg.lstsq(measured, y)[0]
    axes.scatter(*residuals.T, s=7, color=COLOURS[0], alpha=0.6, lw=0)
    axes.set(xlim=(-5, 5), ylim=(-5, 5), aspect="equal", xlabel="Residual of response 1")
    axes.set_title(title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
figure.axes[0].set_ylabel("Residual of response 2")
figure.savefig(Path(__file__).parents[1] / "docs/introduction.png", dpi=120)
