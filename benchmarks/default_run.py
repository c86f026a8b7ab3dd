"""Prints the seconds and the test error of a default run, in whichever mcreg is installed."""

import sys
import time
from pathlib import Path

import numpy as np

import mcreg

folder, penalty = Path(sys.argv[1]), sys.argv[2]
n = int((folder / "n").read_text())
x, y = (np.fromfile(folder / f"{name}.bin").reshape(-1, n).T for name in "XY")
x, held = np.where(np.isnan(x), np.nanmean(x, axis=0), x), np.arange(n) % 4 == 0
small = mcreg.simulate(n=30, p=10, q=5)
mcreg.cv(small["X"], small["Y"], penalty=penalty, jobs=1)

times = []
while sum(times) < 1 and len(times) < 5:
    start, result = time.perf_counter(), mcreg.cv(x[~held], y[~held], penalty=penalty, jobs=1)
    times.append(time.perf_counter() - start)
squares = np.square(result.predict(x[held]).to_numpy() - y[held])
print(np.median(times), np.nanmean(squares / np.nanvar(y, axis=0)))
