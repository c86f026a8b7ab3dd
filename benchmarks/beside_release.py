"""mcreg beside an earlier release. RELEASED_PYTHON names an interpreter that has it installed."""

import os
import shutil
import sys
from pathlib import Path

from benchmarks.measure import (
    PUBLIC,
    command,
    data_set,
    geometric_mean,
    heading,
    label,
    measure,
    median,
    row,
    seconds,
)

PYTHONS = os.environ.get("RELEASED_PYTHON"), sys.executable
PENALTIES = "lasso", "group", "nuclear", "auto"


def _release_is_installed() -> bool:
    if not PYTHONS[0]:
        print("Not measured: RELEASED_PYTHON is not set.")
    return bool(PYTHONS[0])


def release_defaults(scratch: Path) -> None:
    """Three quarters of each set train on one core, and the rest give the test error."""
    heading("Default runs: speed-up (test error ÷ the release's)", "Data", *PENALTIES)
    script, ratios = Path(__file__).with_name("default_run.py"), {name: [] for name in PENALTIES}
    for name in PUBLIC if _release_is_installed() else ():
        if folder := data_set(name, scratch):
            for penalty, own in ratios.items():
                runs = (measure(python, script, folder, penalty).output for python in PYTHONS)
                (before, old_error), (now, error) = (map(float, run.split()) for run in runs)
                own.append((before / now, error / old_error))
            row(name, *("{:.1f}× ({:.3f})".format(*own[-1]) for own in ratios.values()))
    if ratios["lasso"]:
        means = (map(geometric_mean, zip(*own, strict=True)) for own in ratios.values())
        row("Geometric mean", *("{:.1f}× ({:.3f})".format(*mean) for mean in means))


def _compare(work: str, folder: Path, *commands: list[object]) -> None:
    """Both sides run all the commands in turn, and the last one is timed."""
    runs = []
    for python in PYTHONS:
        shutil.rmtree(
            folder / "out", ignore_errors=True
        )  # The release cannot replace a newer result.
        program = Path(python).with_name("mcreg")
        runs.append([median(program, *words) for words in commands][-1])
    cells = (f"{seconds(run.seconds)}, {run.megabytes:,.0f} MB" for run in runs)
    row(work, *cells, f"{runs[0].seconds / runs[1].seconds:.2f}×")


def release_commands(scratch: Path) -> None:
    heading("Commands on a small result", "Work", "The release", "Now", "Ratio")
    if _release_is_installed():
        paper = data_set("paper", scratch)
        least = command("cv", paper, tau=30, n_lambda=2, lambda_ratio=0.9)[1:]
        _compare("The least `cv`", paper, least)
        for name, *files in (["coef"], ["summary"], ["predict", paper / "X.parquet"]):
            _compare(f"`{name}`", paper, least, [name, paper / "out", *files])


def release_responses(scratch: Path) -> None:
    heading("Default `cv` with many responses, on two cores", "Data", "The release", "Now", "Ratio")
    for name in ("many", (200, 500, 5000)) if _release_is_installed() else ():
        folder = data_set(name, scratch)
        _compare(label(name), folder, command("cv", folder)[1:])


PARTS = release_defaults, release_commands, release_responses
