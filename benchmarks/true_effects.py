"""Draws data with measurement error, and prints how well the true effects are estimated."""

import json
import sys
import time

import numpy as np
import pandas as pd

import mcreg
from benchmarks.measure import DATA, SEED
from mcreg.options import Scenario
from mcreg.simulation.generate import generate

QUIET = {"keep_extremes": True, "quiet": True}
MC_PLUS = {"loss": "likelihood", "reweight": True}


def slopes(result):
    return result.coef().to_numpy()[1:]


def model_1(draws):
    """The latent and the prediction errors of the default and of mc-plus, with calibration."""
    errors = []
    for number in range(draws):
        drawn = generate(Scenario(model="1", n=100, p=200, q=50, setting=0.6), (SEED, number))
        lags = np.arange(len(drawn.truth.b))
        covariance, known = (
            0.5 ** np.abs(lags[:, None] - lags),
            {"calibrate": True, "error_variance": 0.6},
        )
        fits = [
            mcreg.cv(drawn.x, drawn.y, **each, **QUIET) for each in ({}, known, known | MC_PLUS)
        ]
        wrong = [slopes(each) - drawn.truth.b for each in fits]
        latent = [np.vdot(each, covariance @ each) for each in wrong]
        errors.append(
            [
                latent,
                [
                    np.mean((each.predict(drawn.x_test).to_numpy() - drawn.y_test) ** 2)
                    for each in fits
                ],
            ]
        )
    means = np.mean(errors, axis=0)
    return (means[:, 1:] / means[:, :1]).T.tolist()


def replicates(draws, name):
    """The same two ratios, with a real X as the truth and two measurements of it.

    Six predictors each have effects of ±0.6 on ten of 20 responses. A measurement's errors have the
    variance 0.7, and one factor in common. The prediction error is that of the cross-validation.
    """
    z = pd.read_csv(DATA / name / "X.csv").select_dtypes("number").to_numpy(float)
    z, errors = (z - z.mean(axis=0)) / z.std(axis=0), []
    (n, p), half = z.shape, np.tile(np.arange(20) < 10, (6, 1))
    for number in range(draws):
        generator, b = np.random.default_rng((SEED, number)), np.zeros((p, 20))
        b[generator.permutation(p)[:6]] = generator.permuted(half, axis=1) * generator.choice(
            [-0.6, 0.6], half.shape
        )
        y, loadings = z @ b + generator.normal(size=(n, 20)), generator.normal(0, 0.4, p)
        first, second = (
            z + 0.7**0.5 * generator.normal(size=(n, p)) + generator.normal(size=(n, 1)) * loadings
            for _ in range(2)
        )
        fits = [
            mcreg.cv(first, y, remeasured=second, calibrate=each, **QUIET) for each in (False, True)
        ]
        errors.append(
            [
                [np.mean((z @ (slopes(each) - b)) ** 2) for each in fits],
                [each.selected["error"] for each in fits],
            ]
        )
    means = np.mean(errors, axis=0)
    return (means[:, 1] / means[:, 0]).tolist()


def intervals(draws, n=1500, p=6):
    """Coverage, false share and power, with and without calibration. A third are measured twice."""
    lags, found = np.abs(np.arange(p)[:, None] - np.arange(p)), []
    b = np.zeros((p, 3))
    b[[0, 3, 2, 5], [0, 0, 1, 2]] = 0.5, -0.3, 0.4, 0.2
    for number in range(draws):
        generator = np.random.default_rng((SEED, number))
        z = generator.multivariate_normal(np.zeros(p), 0.6**lags, n)
        first, second = z + generator.multivariate_normal(
            np.zeros(p), 0.6 * (0.3 + 0.7 * (lags == 0)), (2, n)
        )
        second[n // 3 :] = np.nan
        y, own = z @ b + generator.normal(size=(n, 3)), []
        for calibrate in (True, False):
            table = mcreg.infer(
                first, y, remeasured=second, calibrate=calibrate, jobs=1, **QUIET
            ).tables["effects"]
            true = b[
                tuple(table[key].str[1:].to_numpy(int) - 1 for key in ("predictor", "response"))
            ]
            selected = table["selected"].to_numpy()
            covered = table["lower"].le(true) & table["upper"].ge(true)
            own.append(
                [
                    covered.mean(),
                    selected[true == 0].sum() / max(selected.sum(), 1),
                    selected[true != 0].mean(),
                ]
            )
        found.append(own)
    return np.mean(found, axis=0).tolist()


def scattered_spectra(number, n=400, p=200):
    """Mixtures of three bands, each sample with its own path length and offset."""
    generator = np.random.default_rng((SEED, number))
    bands = np.exp(-(((np.linspace(0, 1, p) - np.c_[[0.25, 0.5, 0.7]]) / 0.08) ** 2))
    y = generator.dirichlet([6, 6, 6], n)
    x = generator.lognormal(0, 0.3, (n, 1)) * (y @ bands) + generator.normal(0, 0.5, (n, 1))
    return x + generator.normal(0, 0.002, (n, p)), y[:, :2]


def transformations(draws, name):
    """The test error with a choice of transformations, over that of the raw spectra."""
    errors = []
    for number in range(draws):
        if name == "simulated":
            x, y = scattered_spectra(number)
        else:
            x, y = (
                pd.read_csv(DATA / name / f"{each}.csv").select_dtypes("number").to_numpy()
                for each in "XY"
            )
        test, train = np.split(
            np.random.default_rng((SEED, number)).permutation(len(x)), [len(x) // 3]
        )
        fits = [
            mcreg.cv(x[train], y[train], transform=each, **QUIET)
            for each in ("none,snv,snv+d1", "none")
        ]
        errors.append(
            [
                np.mean(
                    (each.predict(x[test], extrapolate=True).to_numpy() - y[test]) ** 2
                    / y.var(axis=0)
                )
                for each in fits
            ]
        )
    chosen, raw = np.mean(errors, axis=0)
    return chosen / raw


def seconds(calibrate, n, p, q):
    generator = np.random.default_rng(SEED)
    z = generator.normal(size=(n, p))
    y = z[:, :20] @ (
        generator.normal(size=(20, q)) * (generator.random((20, q)) < 0.3)
    ) + generator.normal(size=(n, q))
    first, second = (z + 0.7 * generator.normal(size=(n, p)) for _ in range(2))
    del z
    mcreg.cv(first[:40, :20], y[:40, :2], **QUIET)  # This loads the compiled code.
    start = time.perf_counter()
    mcreg.cv(first, y, remeasured=second, calibrate=calibrate, **QUIET)
    return time.perf_counter() - start


if __name__ == "__main__":
    function, arguments = json.loads(sys.argv[1])
    print(json.dumps(globals()[function](*arguments)))
