"""What calibration and transformations gain, and what they cost."""

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.measure import DATA, WORKLOADS, Measurement, heading, measure, row, seconds

DRAWS, INTERVAL_DRAWS = 8, 200


def _run(function: str, *arguments: object) -> Measurement:
    return measure(
        sys.executable, "-m", "benchmarks.true_effects", json.dumps([function, arguments])
    )


def _figures(function: str, *arguments: object) -> Any:
    return json.loads(_run(function, *arguments).output)


def _is_there(name: str) -> bool:
    if not (there := name == "simulated" or (DATA / name).is_dir()):
        row(name, "not measured: no such folder under MCREG_DATA")
    return there


def calibration(scratch: Path) -> None:
    heading("Errors with --calibrate, over those without", "Truth", "Latent", "Prediction")
    for name, ratios in zip(
        ("Model 1", "Model 1, mc-plus"), _figures("model_1", DRAWS), strict=True
    ):
        row(name, *(f"{each:.3f}" for each in ratios))
    for name in filter(_is_there, ("yeast", "breast", "arabidopsis")):
        row(name, *(f"{each:.3f}" for each in _figures("replicates", DRAWS, name)))
    heading("The true effects in infer", "Run", "Coverage", "False share", "Power")
    for name, found in zip(
        ("--calibrate", "Without it"), _figures("intervals", INTERVAL_DRAWS), strict=True
    ):
        row(name, *(f"{each:.3f}" for each in found))


def transformations(scratch: Path) -> None:
    heading("Test error of --transform none,snv,snv+d1, over that of raw spectra", "Data", "Ratio")
    for name in filter(_is_there, ("cookie", "tecator", "simulated")):
        row(name, f"{_figures('transformations', DRAWS, name):.3f}")


def calibration_time(scratch: Path) -> None:
    heading("cv with two measurements", "Data", "--calibrate", "Without it", "Ratio", "Peak memory")
    for name in ("paper", "mid", "wide", "tall"):
        runs = [_run("seconds", each, *WORKLOADS[name]) for each in (True, False)]
        own, plain = (float(each.output) for each in runs)
        row(
            name, seconds(own), seconds(plain), f"{own / plain:.2f}", f"{runs[0].megabytes:,.0f} MB"
        )


PARTS = calibration, transformations, calibration_time
