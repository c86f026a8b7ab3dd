"""MCMVR beside mcreg without a penalty, on the replicates of `study --model low-dim`.

MCMVR stops at a relative change of `tol` × τ in the objective. Running it at its default tolerance
and at a strict one separates the effect of that rule from the effect of the estimator.
"""

from collections import Counter
from pathlib import Path

import numpy as np

import mcreg
from benchmarks.beside_peers import ABSENT, HERE, ONE_THREAD, installed
from benchmarks.measure import heading, measure, row
from mcreg.options import Scenario
from mcreg.simulation.generate import Simulated
from mcreg.simulation.study import draw_replicate, statistic

STUDY_SEED, REPLICATES, SIZES = 2027, 30, (10, 20, 30)
METHODS = "ols", "mle", "mc-none"
# The variants of unpenalised.R, in its order. The first two tune τ over 10², 10³ and 10⁴.
VARIANTS = "MCMVR", "MCMVR, strict tolerance", "MCMVR, τ up to 10⁷"


def _replicates(p: int) -> list[Simulated]:
    """The data sets that `study` draws at this setting."""
    scenario = Scenario(model="low-dim", seed=STUDY_SEED).at(p)
    return [draw_replicate(scenario, k + 1) for k in range(REPLICATES)]


def _mcmvr(p: int, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """The log latent errors and the selected τ, each with a row for every variant."""
    draws = _replicates(p)
    n, q = draws[0].y.shape
    np.savetxt(folder / "shape.txt", [n, p, q, REPLICATES])
    np.array([np.hstack([drawn.x, drawn.y]).T for drawn in draws]).tofile(folder / "data.bin")
    measure("Rscript", HERE / "unpenalised.R", folder, **ONE_THREAD)
    fits = np.fromfile(folder / "B.bin").reshape(REPLICATES, len(VARIANTS), 1 + p * q)
    errors = [
        [drawn.truth.latent_error(fit[1:].reshape(q, p).T - drawn.truth.b) for fit in own]
        for drawn, own in zip(draws, fits, strict=True)
    ]
    return np.log(errors).T, fits[:, :, 0].T


def _tally(taus: np.ndarray) -> str:
    return ", ".join(f"{tau:.0e}: {count}" for tau, count in sorted(Counter(taus).items()))


def unpenalised(scratch: Path) -> None:
    columns = "p", "Method", "Median (SE)", "Mean difference from `ols` (SE)", "Selected τ"
    heading("The log latent error without a penalty", *columns)
    for p in SIZES:
        design = {"model": "low-dim", "setting": p, "replicates": REPLICATES, "seed": STUDY_SEED}
        study = mcreg.study(**design, methods=METHODS, jobs=1)
        values = study.tables["replicates"].query("metric == 'log_latent_error'")
        errors = {name: values["value"][values["method"] == name].to_numpy() for name in METHODS}
        selected = {}
        if installed("MCMVR"):
            theirs, taus = _mcmvr(p, scratch)
            errors |= zip(VARIANTS, theirs, strict=True)
            selected = dict(zip(VARIANTS, map(_tally, taus), strict=True))
        else:
            row(p, "MCMVR", ABSENT, "", "")
        for name, own in errors.items():
            median = statistic("log_latent_error", own)
            difference = statistic("difference", own - errors["ols"])
            cells = "{:.2f} ({:.2f})".format(*median), "{:.3f} ({:.3f})".format(*difference)
            row(p, name, *cells, selected.get(name, ""))


PARTS = (unpenalised,)
