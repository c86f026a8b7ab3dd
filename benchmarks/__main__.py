"""Runs the named parts of the benchmark, or all of them, and prints Markdown tables."""

import sys
import tempfile
from pathlib import Path

from benchmarks import (
    beside_peers,
    calibration,
    inference,
    large,
    prediction,
    scaling,
    selection,
    unpenalised,
)

PARTS = {
    part.__name__: part
    for module in (
        beside_peers,
        scaling,
        large,
        selection,
        inference,
        calibration,
        prediction,
        unpenalised,
    )
    for part in module.PARTS
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"No part is called {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
with tempfile.TemporaryDirectory() as folder:
    for name in sys.argv[1:] or PARTS:
        PARTS[name](Path(folder))
