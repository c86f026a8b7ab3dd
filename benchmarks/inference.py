"""The calibration, power and speed of `infer`, on effects that are planted in real noise."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    DATA,
    command,
    data_set,
    heading,
    measure,
    median,
    row,
    seconds,
)

SETS = ("yeast", "breast", "gut", "nci60", "oes97", "arabidopsis")
DESIGNS = ("sparse", "shared", "polygenic", "batch")
STUDY_DESIGNS = ("gaps", "covariate", "visits")
DRAWS, PEER_DRAWS = 10, 2
COLUMNS = (
    "Design", "Power", "Resolution-adjusted", "False share", "Seconds",
    "Null runs with a discovery", "Coverage", "Worst false share",
)  # fmt: skip


def _table(method: str, designs: tuple[str, ...], draws: int, scratch: Path) -> None:
    """For each design, the means over the draws and the data sets."""
    heading(f"{method} on planted effects, in {draws} draws", *COLUMNS)
    if absent := [name for name in SETS if not (DATA / name).is_dir()]:
        row(f"not measured: MCREG_DATA lacks {', '.join(absent)}")
        return
    script = sys.executable, "-m", "benchmarks.planted", method
    for design in designs:
        # With far more samples than predictors, tiny effects of all of them are real ones.
        names = [name for name in SETS if (name, design) != ("yeast", "polygenic")]
        found = np.array(
            [json.loads(measure(*script, name, design, draws, scratch).output) for name in names]
        )
        row(design, *(f"{value:.3f}" for value in (*found.mean(axis=0), found[:, 2].max())))


def planted(scratch: Path) -> None:
    _table("infer", DESIGNS + STUDY_DESIGNS, DRAWS, scratch)


def planted_susie(scratch: Path) -> None:
    """Both methods get the same draws, so that their times can be compared."""
    check = ["Rscript", "-e", "library(susieR)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        heading("susieR on planted effects", *COLUMNS)
        row("not measured: R with susieR is not installed")
        return
    for method in ("susieR", "infer"):
        _table(method, DESIGNS, PEER_DRAWS, scratch)


def infer_speed(scratch: Path) -> None:
    heading("The time of infer", "Data", "infer", "Default cv", "Ratio", "Memory of infer")
    for name in ("paper", "mid", "wide", "tall", "many", "yeast", "gut"):
        if folder := data_set(name, scratch):
            own, cv = (median(*command(each, folder)) for each in ("infer", "cv"))
            ratio, memory = f"{own.seconds / cv.seconds:.1f}", f"{own.megabytes:.0f} MB"
            row(name, seconds(own.seconds), seconds(cv.seconds), ratio, memory)


PARTS = planted, planted_susie, infer_speed
