"""Timing other processes. This one stays small, since children inherit its peak memory."""

import json
import math
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MCREG = str(Path(sys.executable).with_name("mcreg"))
DATA = Path(os.environ.get("MCREG_DATA") or Path(__file__).parents[2] / "shared" / "data")
SEED = int(os.environ.get("SEED", "2028"))
WORKLOADS = {
    "paper": (100, 200, 50),
    "mid": (200, 2000, 30),
    "wide": (400, 20_000, 30),
    "tall": (50_000, 200, 20),
    "many": (200, 500, 500),
}
PUBLIC = (
    "nci60", "yeast", "mice_eqtl", "liver_toxicity", "nutrimouse", "multidrug",
    "cookie", "tecator", "breast", "gut", "oes97", "randhie",
)  # fmt: skip
# Collinear data, by the function of `benchmarks.collinear` that draws them, and their shape.
STRUCTURED = {
    "spectra-60": ("spectra", 60, 100, 20),
    "spectra-100": ("spectra", 100, 200, 20),
    "markers": ("markers", 300, 1000, 10),
}
GRID = {"scale": "none", "n_lambda": 20, "lambda_ratio": 0.1}


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    output: str


def measure(*command: object, **environment: str) -> Measurement:
    start, words = time.perf_counter(), [str(word) for word in command]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Measurement(time.perf_counter() - start, megabytes, output)


def median(*command: object, **environment: str) -> Measurement:
    """The middle one of three runs, or a single run if it is long."""
    runs = [measure(*command, **environment)]
    runs += [measure(*command, **environment) for _ in range(2 if runs[0].seconds < 3 else 0)]
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def inside(function: str, *arguments: object, **options: object):
    """What a function of `benchmarks.inside` returns in a process of its own."""
    call = json.dumps([function, arguments, options], default=str)
    return json.loads(measure(sys.executable, "-m", "benchmarks.inside", call).output)


def command(name: str, folder: Path, form: str = "parquet", **options: object) -> list[object]:
    """A whole command on a data set. Its result goes to `out` in the set's folder."""
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    files = folder / f"X.{form}", folder / f"Y.{form}"
    return [MCREG, name, *files, *flags, "-q", "-o", folder / "out", "--overwrite"]


def data_set(name: str | tuple, scratch: Path, responses: int | None = None) -> Path | None:
    """The folder of a simulated shape, or of a public data set if that is at hand."""
    folder = scratch / (f"{label(name)}-{responses}" if responses else label(name))
    shape = (WORKLOADS | STRUCTURED).get(name, name)
    if isinstance(shape, str) and not (DATA / name).is_dir():
        row(name, "not measured: no such folder under MCREG_DATA")
        return None
    if not folder.exists():
        inside("prepare", folder, DATA / name if isinstance(shape, str) else shape, responses)
    return folder


def label(name: str | tuple) -> str:
    return name if isinstance(name, str) else " × ".join(f"{size:,}" for size in name[-3:])


def geometric_mean(values: list[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values)) if values else math.nan


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value < 1000 else f"{value:.0f} s"


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
