"""Plants effects in one data set, and prints how well a method finds them.

X and the first 30 responses are standardised. Shuffling the rows of Y leaves real noise, with its
correlations and tails. The planted effects are of 2.5 to 7 marginal standard errors.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import mcreg
from benchmarks.measure import DATA, SEED

RESPONSES, EFFECTS, SHARED_PREDICTORS, FDR = 30, 4, 6, 0.1
DESIGNS = ("sparse", "shared", "polygenic", "batch", "gaps", "covariate", "visits")
VISITS = 3


def standardised(table):
    values = np.asarray(table, float)
    values = values[:, values.std(axis=0) > 0]
    return (values - values.mean(axis=0)) / values.std(axis=0)


def effects(generator, design, n, p, q):
    if design == "shared":
        acts = np.zeros((p, q), bool)
        halves = np.tile(np.arange(q) < max(q // 2, 1), (SHARED_PREDICTORS, 1))
        acts[generator.permutation(p)[:SHARED_PREDICTORS]] = generator.permuted(halves, axis=1)
    else:
        acts = generator.permuted(np.tile(np.arange(p)[:, None] < EFFECTS, q), axis=0)
    return (
        acts * generator.uniform(2.5, 7, (p, q)) * np.sign(generator.normal(size=(p, q))) / n**0.5
    )


def disturbed(generator, design, x, noise):
    """X and the noise under one design, and the options that describe it."""
    (n, p), q = x.shape, noise.shape[1]
    if design == "polygenic":  # The tiny effects are correlated as the noise is.
        tiny = generator.normal(size=(p, n)) @ noise / np.sqrt(n * p)
        return x, (2**0.5 * noise + x @ tiny) / 3**0.5, {}
    if design in ("batch", "covariate"):
        hidden = 0.35 * generator.normal(size=(n, 3))
        x, noise = (
            standardised(each + hidden @ generator.normal(size=(3, each.shape[1])))
            for each in (x, noise)
        )
        return x, noise, {"covariates": hidden} if design == "covariate" else {}
    if design == "gaps":
        return x, np.where(generator.random((n, q)) < 0.2, np.nan, noise), {}
    if design == "visits":  # Each subject's predictors and noise are random walks of real rows.
        subjects = n // VISITS
        x, noise = (
            standardised(
                each[: subjects * VISITS]
                .reshape(subjects, VISITS, -1)
                .cumsum(axis=1)
                .reshape(subjects * VISITS, -1)
            )
            for each in (x, noise)
        )
        return x, noise, {"groups": np.arange(subjects).repeat(VISITS)}
    return x, noise, {}


def draws(name, design, count, planted):
    """X, Y, the true B and the options of each draw."""
    x, y = (pd.read_csv(DATA / name / f"{each}.csv").select_dtypes("number") for each in "XY")
    for number in range(count):
        generator = np.random.default_rng((SEED, DESIGNS.index(design), number))
        noise = generator.permutation(standardised(y)[:, :RESPONSES])
        predictors, noise, options = disturbed(generator, design, standardised(x), noise)
        b = planted * effects(generator, design, *predictors.shape, noise.shape[1])
        yield predictors, predictors @ b + noise, b, options


def infer(x, y, b, options, _):
    """The credible sets, the seconds, and whether each one-member set's interval covers."""
    x, y = (pd.DataFrame(each).add_prefix("v") for each in (x, y))
    start = time.perf_counter()
    result = mcreg.infer(x, y, fdr=FDR, keep_extremes=True, quiet=True, jobs=1, **options)
    seconds = time.perf_counter() - start

    def places(table):
        return tuple(table[key].str[1:].to_numpy(int) for key in ("predictor", "response"))

    members = result.tables["signals"].query("selected")
    alone = result.discoveries.merge(
        result.signals.query("members == 1")[["predictor", "response"]]
    )
    covered = alone["lower"].le(b[places(alone)]) & alone["upper"].ge(b[places(alone)])
    return [places(each) for _, each in members.groupby("signal")], seconds, covered.tolist()


def susie(x, y, b, options, scratch):
    np.savetxt(scratch / "planted_x.txt", x)
    np.savetxt(scratch / "planted_y.txt", y)
    subprocess.run(["Rscript", Path(__file__).with_name("susie.R"), scratch], check=True)
    seconds, *lines = (scratch / "sets.txt").read_text().splitlines()
    sets = [np.array(line.split(), int) for line in lines]
    return [(each[1:], np.full(each.size - 1, each[0])) for each in sets], float(seconds), []


def scores(sets, b):
    """The power, the power in which a set counts as one over its size, and the false share.

    A set is false if no member has an effect. Otherwise it is credited with its first that has.
    """
    credit, false = {}, 0
    for rows, columns in sets:
        if (true := np.flatnonzero(b[rows, columns])).size:
            place = rows[true[0]], columns[true[0]]
            credit[place] = max(credit.get(place, 0), 1 / rows.size)
        false += not true.size
    planted = np.count_nonzero(b)
    return len(credit) / planted, sum(credit.values()) / planted, false / max(len(sets), 1)


def figures(method, name, design, count, scratch):
    found, covered = [], []
    if method is infer:  # The first call loads libraries, which susieR's time leaves out too.
        infer(*next(draws(name, design, 1, True)), scratch)
    for x, y, b, options in draws(name, design, count, True):
        sets, seconds, own = method(x, y, b, options, scratch)
        found.append([*scores(sets, b), seconds])
        covered += own
    nulls = draws(name, design, count * (design != "shared"), False)
    alarms = [bool(method(*each, scratch)[0]) for each in nulls]
    means = [np.mean(each) if each else np.nan for each in (alarms, covered)]
    return [*np.mean(found, axis=0), *means]


if __name__ == "__main__":
    method, name, design, count, scratch = sys.argv[1:]
    chosen = {"infer": infer, "susieR": susie}[method]
    print(json.dumps(figures(chosen, name, design, int(count), Path(scratch))))
