"""Work done within Python. Each call runs in its own process, and prints its result as JSON."""

import json
import resource
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import mcreg
from benchmarks import collinear
from benchmarks.measure import SEED


def clock(work):
    """The median seconds of a few calls, or of one if it is long; and the last result."""
    times = []
    while not times or (sum(times) < 1.5 and len(times) < 7):
        start, result = time.perf_counter(), work()
        times.append(time.perf_counter() - start)
    return float(np.median(times)), result


def prepare(folder, source, responses=None):
    """Write a public data set, or a draw from Model 1 of some shape, in the forms that are read."""
    folder = Path(folder)
    folder.mkdir()
    if isinstance(source, str):
        frames = [pd.read_csv(shutil.copy(f"{source}/{name}.csv", folder)) for name in "XY"]
    elif isinstance(source[0], str):
        drawn = getattr(collinear, source[0])(np.random.default_rng(SEED), *source[1:])
        frames = [pd.DataFrame(v).add_prefix(name) for name, v in zip("xy", drawn, strict=True)]
    else:
        drawn = mcreg.simulate(**dict(zip("npq", source, strict=True)), setting=0.4, seed=SEED)
        frames = drawn["X"], drawn["Y"]
    for name, frame in zip("XY", frames, strict=True):
        frame = frame.drop(columns=["id", "Unnamed: 0"], errors="ignore").select_dtypes("number")
        frame = frame.iloc[:, :responses] if name == "Y" else frame
        frame.to_parquet(folder / f"{name}.parquet")
        np.ascontiguousarray(frame.to_numpy(float).T).tofile(folder / f"{name}.bin")
    (folder / "n").write_text(str(len(frame)))


def tables(folder):
    n = int(Path(folder, "n").read_text())
    return [np.fromfile(f"{folder}/{name}.bin").reshape(-1, n).T.copy() for name in "XY"]


def write_grid(folder, penalty, n_lambda, lambda_ratio=0.01, **_):
    """The folds, and the values of λ that mcreg makes from these options."""
    x, y = (values - values.mean(axis=0) for values in tables(folder))
    gradient = 2 * x.T @ y / len(x)
    sizes = {"lasso": np.abs, "group": lambda g: np.linalg.norm(g, axis=1)}
    top = sizes.get(penalty, lambda g: np.linalg.norm(g, 2))(gradient).max()
    np.savetxt(f"{folder}/lambda.txt", top * np.geomspace(1, lambda_ratio, n_lambda))
    folds = np.minimum(np.arange(len(x)) // round(len(x) / 5), 4) + 1  # as rrpack cuts them
    np.savetxt(f"{folder}/folds.csv", folds, "%d", header="fold", comments="")


def kkt(x, y, b, lam, penalty, tau, rank=None, **_):
    """The optimality gap of any side's coefficients."""
    tau, x, y = float(str(tau).split(",")[0]), x - x.mean(axis=0), y - y.mean(axis=0)
    a = (y - x @ b) @ np.linalg.inv(np.eye(b.shape[1]) + b.T @ b / tau)
    g = -2 * (x.T @ a + b @ (a.T @ a) / tau) / len(x) / lam
    if penalty == "lasso":
        return float((np.abs(g + np.sign(b)) - (b == 0)).max())
    if penalty == "nuclear" or rank:
        u, singular, vt = np.linalg.svd(b, full_matrices=False)
        u, vt = u[:, singular > 1e-9 * singular[0]], vt[singular > 1e-9 * singular[0]]
        beside = g - g @ vt.T @ vt
    if penalty == "nuclear":
        beside -= u @ (u.T @ beside)
        return float(max(np.linalg.norm(g - beside + u @ vt, 2), np.linalg.norm(beside, 2) - 1))
    turning = np.linalg.norm(u.T @ beside, axis=1).max() if rank else 0
    g, lengths = g - beside if rank else g, np.linalg.norm(b, axis=1, keepdims=True)
    gaps = np.linalg.norm(g + b / lengths.clip(1e-300), axis=1) - (lengths[:, 0] == 0)
    return float(max(gaps.max(), turning))


def peer_kkt(folder, **options):
    x, y = tables(folder)
    b = np.fromfile(f"{folder}/B.bin").reshape(y.shape[1], -1).T
    return kkt(x, y, b, np.loadtxt(f"{folder}/lambda.txt")[-1], **options)


def warm_up(**options):
    data = mcreg.simulate(n=30, p=10, q=5)
    kept = {key: options[key] for key in options.keys() & {"penalty", "rank", "loss"}}
    mcreg.cv(data["X"], data["Y"], **kept)


def timed(command, folder, **options):
    """Seconds, and `kkt` at the first τ and the last λ, on the folds in the folder."""
    (x, y), folds = tables(folder), {}
    if command == "cv":
        folds = {"samples": pd.read_csv(f"{folder}/folds.csv"), "foldid": "fold"}
    warm_up(**options)
    seconds, result = clock(lambda: getattr(mcreg, command)(x, y, **folds, **options))
    point = {
        "tau": result.tables["path"]["tau"][0],
        "lambda_": result.tables["path"]["lambda"].min(),
    }
    return seconds, kkt(x, y, result.coef(**point).to_numpy()[1:], point["lambda_"], **options)


def several(folder, calls):
    """The seconds of each (command, options).

    `missing` removes that share of Y, and `levels` adds a categorical covariate with so many.
    """
    (x, y), times = tables(folder), []
    for command, options in calls:
        gaps = np.random.default_rng(0).random(y.shape) < options.pop("missing", 0)
        if levels := options.pop("levels", 0):
            options["covariates"] = {"site": [f"site{i % levels}" for i in range(len(y))]}
        warm_up(**options)
        call = partial(
            getattr(mcreg, command), x, np.where(gaps, np.nan, y), impute="mean", **options
        )
        times.append(clock(call)[0])
    return times


def predicting(folder):
    result, x = mcreg.load(f"{folder}/out"), tables(folder)[0]
    return clock(lambda: result.predict(x))[0]


def write(file, n, p, digits):
    values = np.random.default_rng(0).normal(size=(n, p))
    header = ",".join(f"x{j}" for j in range(p))
    np.savetxt(file, values, f"%.{digits}g", ",", header=header, comments="")


def read(file):
    """Seconds for mcreg and for NumPy, and mcreg's peak memory as a multiple of the array's."""
    from mcreg.io.samples.inputs import read_inputs
    from mcreg.options import InputOptions, SheetOptions

    with open(file) as lines:
        y = np.linspace(0, 1, sum(1 for _ in lines) - 1)
    before = psutil.Process().memory_info().rss
    size = read_inputs(file, y, InputOptions(), SheetOptions()).data.x.values.nbytes
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    ours = clock(lambda: read_inputs(file, y, InputOptions(), SheetOptions()))[0]
    return (
        ours,
        clock(lambda: np.loadtxt(file, delimiter=",", skiprows=1))[0],
        (peak - before) / size,
    )


def true_ranks(sets):
    """How often cross-validation and GIC each find the rank of sparse-rank data."""
    hits, model = (
        np.zeros(2),
        {"penalty": "group-scad", "rank": "auto", "tau": "inf", "scale": "none"},
    )
    for seed in range(SEED, SEED + sets):
        data = mcreg.simulate(model="sparse-rank", setting=4, seed=seed)
        x, y = data["X"], data["Y"]
        results = mcreg.cv(x, y, **model), mcreg.fit(x, y, criterion="gic", **model)
        hits += [result.selected["rank"] == 3 for result in results]
    return hits.tolist()


def false_selections(signal, sets):
    """The mean numbers of false and true selections, the first's standard error, and its bound."""
    counts = []
    for seed in range(SEED, SEED + sets):
        data = mcreg.simulate(model=1, setting=0.4, seed=seed)
        y = data["Y"] if signal else mcreg.simulate(seed=10**6 + seed)["Y"]
        found = mcreg.stability(data["X"], y)
        pairs = found.tables["stability"].query("selected")[["predictor", "response"]].to_numpy()
        true = sum(signal and data["coefficients"].at[j, k] != 0 for j, k in pairs)
        counts.append((len(pairs) - true, true))
    se = np.std(counts, axis=0, ddof=1)[0] / np.sqrt(sets)
    return *np.mean(counts, axis=0).tolist(), float(se), found.run["bound"]


if __name__ == "__main__":
    name, arguments, keywords = json.loads(sys.argv[1])
    print(json.dumps(globals()[name](*arguments, **keywords)))
