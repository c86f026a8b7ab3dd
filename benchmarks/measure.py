"""Timing other processes. This one stays small, since children inherit its peak memory."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

MCREG = str(Path(sys.executable).with_name("mcreg"))
DATA = Path(os.environ.get("MCREG_DATA") or Path(__file__).parents[2] / "shared" / "data")
WORKLOADS = {"paper": (100, 200, 50), "mid": (200, 2000, 30)}
SEED = os.environ.get("SEED", "2027")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    output: str


def measure(*command: object, **environment: str) -> Measurement:
    start = time.perf_counter()
    with subprocess.Popen(
        [str(word) for word in command],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Measurement(time.perf_counter() - start, megabytes, output)


def median(*command: object, times: int = 5) -> Measurement:
    """The middle one of several runs, after one that warms the caches."""
    runs = [measure(*command) for _ in range(times + 1)][1:]
    return sorted(runs, key=lambda run: run.seconds)[times // 2]


def inside(function: str, *arguments: object) -> list[float]:
    """The figures that a function of `benchmarks.inside` returns in a process of its own."""
    output = measure(sys.executable, "-m", "benchmarks.inside", function, *arguments).output
    return [float(word) for word in output.split()]


def data_set(name: str, scratch: Path) -> Path | None:
    """The folder of a simulated workload or of a public data set, if that is at hand."""
    if name not in WORKLOADS:
        if not (DATA / name).is_dir():
            print(f"| {name} | not measured: no such folder under MCREG_DATA |")
            return None
        return DATA / name
    sizes = [f"--{letter}={size}" for letter, size in zip("npq", WORKLOADS[name], strict=True)]
    measure(MCREG, "simulate", *sizes, "--seed", SEED, "-o", scratch / name)
    return scratch / name


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
