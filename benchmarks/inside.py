"""Measurements made within Python. Each runs in its own process and prints its figures."""

import sys
import timeit

import numpy as np
import pandas as pd
import psutil

import mcreg


def seconds(work, times=3):
    return float(np.median(timeit.repeat(work, number=1, repeat=times)))


def tables(folder):
    return [pd.read_csv(f"{folder}/{name}.csv").select_dtypes("number") for name in "XY"]


def cv(folder):
    x, y = tables(folder)
    grid = {"tau": "1000,100,10,1,0.1", "n_lambda": 20, "lambda_ratio": 0.1}
    return [seconds(lambda: mcreg.cv(x, y, scale="none", **grid), 5)]


def missing(folder):
    x, y = tables(folder)
    gappy = y.mask(np.random.default_rng(0).random(y.shape) < 0.2)
    mcreg.fit(x, y, n_lambda=1)
    return [seconds(lambda y=each: mcreg.fit(x, y)) for each in (y, gappy)]


def write(file, n, p, digits):
    values = np.random.default_rng(0).normal(size=(int(n), int(p)))
    header = ",".join(f"x{j}" for j in range(int(p)))
    np.savetxt(file, values, f"%.{digits}g", ",", header=header, comments="")
    return []


def read(file):
    """Seconds for mcreg and for NumPy, and mcreg's peak memory as a multiple of the array's."""
    import resource

    from mcreg.io.inputs import read_study
    from mcreg.options import Files, Sheets

    with open(file) as lines:
        y = np.linspace(0, 1, sum(1 for _ in lines) - 1)
    before = psutil.Process().memory_info().rss
    size = read_study(file, y, Files(), Sheets()).data.x.nbytes
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    ours = seconds(lambda: read_study(file, y, Files(), Sheets()))
    return [
        ours,
        seconds(lambda: np.loadtxt(file, delimiter=",", skiprows=1)),
        (peak - before) / size,
    ]


if __name__ == "__main__":
    print(*globals()[sys.argv[1]](*sys.argv[2:]))
