"""Runs the named parts of the benchmark, or all of them, and prints Markdown tables."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import MCREG, WORKLOADS, data_set, heading, inside, measure, median, row

GRID = ["--scale=none", "--tau=1000,100,10,1,0.1", "--n-lambda=20", "--lambda-ratio=0.1"]


def cv_command(folder: Path, scratch: Path) -> list[object]:
    return [
        MCREG,
        "cv",
        folder / "X.csv",
        folder / "Y.csv",
        "-q",
        "-o",
        scratch / "out",
        "--overwrite",
    ]


def has_mcmvr() -> bool:
    check = ["Rscript", "-e", "library(MCMVR)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def mcmvr(scratch: Path) -> None:
    heading("Against MCMVR", "Data", "MCMVR", "`mcreg cv`", "`mcreg.cv`", "Peak memory")
    for name in ("paper", "nci60"):
        if folder := data_set(name, scratch):
            ours = median(*cv_command(folder, scratch), *GRID, "--folds=5")
            times = [ours.seconds, *inside("cv", folder)]
            cells = ["not installed", *(f"{seconds:.2f} s" for seconds in times)]
            if has_mcmvr():
                script = Path(__file__).with_name("mcmvr.R")
                peer = float(measure("Rscript", script, folder, OPENBLAS_NUM_THREADS="1").output)
                cells = [f"{peer:.1f} s", *(f"{t:.2f} s, {peer / t:.0f}×" for t in times)]
            row(name, *cells, f"{ours.megabytes:.0f} MB")


def start(scratch: Path) -> None:
    heading("Starting", "Work", "Time")
    row("`mcreg --help`", f"{median(MCREG, '--help').seconds:.2f} s")
    command = [*cv_command(data_set("paper", scratch), scratch), "--n-lambda=1"]
    cold, warm = (measure(*command, NUMBA_CACHE_DIR=str(scratch / "cache")) for _ in range(2))
    row("The least `mcreg cv`", f"{warm.seconds:.2f} s")
    row("Compiling, on the first run", f"{cold.seconds - warm.seconds:.1f} s")


def defaults(scratch: Path) -> None:
    heading("Default runs", "Data", "n × p × q", "Time", "Peak memory", "CV error", "Best τ")
    public = ("nci60", "yeast", "nutrimouse", "liver_toxicity", "cookie", "tecator")
    for name in (*WORKLOADS, *public):
        if folder := data_set(name, scratch):
            took = median(*cv_command(folder, scratch), times=3)
            run = json.loads(measure(MCREG, "summary", scratch / "out", "--json").output)
            shape, best = " × ".join(f"{run['sizes'][key]:,}" for key in "npq"), run["selected"]
            cost = f"{took.seconds:.1f} s", f"{took.megabytes:.0f} MB"
            row(name, shape, *cost, f"{best['error']:.3f}", f"{float(best['tau']):g}")


def missing(scratch: Path) -> None:
    heading("Missing responses", "Data", "Complete", "20% missing", "Ratio")
    for name in WORKLOADS:
        whole, gappy = inside("missing", data_set(name, scratch))
        row(name, f"{whole:.2f} s", f"{gappy:.2f} s", f"{gappy / whole:.2f}")


def reading(scratch: Path) -> None:
    heading("Reading CSV", "Table", "Digits", "mcreg", "`numpy.loadtxt`", "Ratio", "Memory ÷ array")
    for n, p in ((200, 50_000), (200_000, 100)):
        for digits in (2, 6, 17):
            inside("write", scratch / "big.csv", n, p, digits)
            ours, numpy, memory = inside("read", scratch / "big.csv")
            times = f"{ours:.2f} s", f"{numpy:.2f} s", f"{ours / numpy:.1f}"
            row(f"{n:,} × {p:,}", digits, *times, f"{memory:.1f}")


PARTS = {part.__name__: part for part in (mcmvr, start, defaults, missing, reading)}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"No part is called {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or PARTS:
        PARTS[name](Path(folder))
