"""The accuracy of `--given`, the intervals, the blend, the expected error and the verdict on τ.

These parts run in this process, so they come after those that measure peak memory.
"""

import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

import mcreg
from benchmarks.inside import clock, tables
from benchmarks.measure import SEED, data_set, geometric_mean, heading, row, seconds

# Test errors on the folds of `outer_folds`. The first is the least of glmnet 5.0's lasso, group
# lasso and ridge, and of PLS on scaled and on centred X. The second is for the hidden cells: the
# lesser of predicting from X alone, and from the other responses alone.
BASELINES = {
    "nci60": (0.826, 0.1986),
    "yeast": (0.7901, 0.2585),
    "nutrimouse": (0.5562, 0.2527),
    "liver_toxicity": (0.5667, 0.4951),
    "cookie": (0.1245, 0.0076),
    "tecator": (0.0463, 0.0371),
    "breast": (0.8824, 0.5099),
    "gut": (0.6924, 0.3906),
}
# Each design is simulated with 30 and with 100 samples.
DESIGNS = [
    {"model": "1", "setting": 0.6, "p": 100, "q": 10},
    {"model": "1", "setting": 0, "p": 40, "q": 5},
    {"model": "2", "setting": 0.4, "p": 60, "q": 8},
    {"model": "3", "setting": 1, "p": 80, "q": 10},
    {"model": "4", "setting": 0.8, "p": 30, "q": 6},
]


def public_sets(scratch: Path):
    for name, baselines in BASELINES.items():
        if folder := data_set(name, scratch):
            yield name, *tables(folder), *baselines


def outer_folds(x, y, **options):
    """Four test folds by row number, each with a result that is tuned on five inner folds."""
    for fold in range(4):
        held = np.arange(len(x)) % 4 == fold
        inner = np.arange(np.count_nonzero(~held)) % 5
        yield held, mcreg.cv(x[~held], y[~held], foldid=inner, jobs=1, **options)


def relative_error(predicted, y):
    return float(np.mean(np.nanmean(np.square(predicted - y), axis=0) / y.var(axis=0)))


def _test_error(x, y, **options):
    predicted = np.empty(y.shape)
    for held, result in outer_folds(x, y, **options):
        predicted[held] = result.predict(x[held])
    return relative_error(predicted, y)


def given(scratch: Path) -> None:
    columns = "Error ÷ baseline", "Coverage", "With `--given`", "Width ratio", "Flagged"
    heading("Partly measured samples, and 90% intervals", "Data", *columns)
    ratios = []
    for name, x, y, _, baseline in public_sets(scratch):
        hidden, flags, q = np.empty(y.shape, bool), [], y.shape[1]
        ends = np.empty((2, *y.shape, 3))  # without and with the given responses
        for held, result in outer_folds(x, y):
            hidden[held] = np.add.outer(np.arange(held.sum()), np.arange(q)) % min(q, 4) == 0
            for own, known in zip(ends, (None, np.where(hidden, np.nan, y)[held]), strict=True):
                table = result.predict(x[held], given=known, interval=0.9)
                own[held] = table.iloc[:, 2:].to_numpy().reshape(-1, q, 3)
            flags += result.predict(x[held], diagnostics=True)["flag"].tolist()
        predicted, lower, upper = np.moveaxis(ends, -1, 0)
        ratios.append(relative_error(np.where(hidden, predicted[1], np.nan), y) / baseline)
        inside, widths = (lower <= y) & (y <= upper), (upper - lower)[:, hidden]
        shares = inside[0].mean(), inside[1][hidden].mean(), np.median(widths[1] / widths[0])
        row(name, f"{ratios[-1]:.3f}", *(f"{s:.2f}" for s in shares), f"{np.mean(flags):.0%}")
    print(f"\nGeometric mean of the error: {geometric_mean(ratios):.2f}")


def blend(scratch: Path) -> None:
    columns = "Best of glmnet and PLS", "Default", "`auto`", "Blend", "Blend ÷ best", "Time ÷ auto"
    heading("The blend", "Data", *columns)
    ratios, auto = [], {"penalty": "auto"}
    for name, x, y, baseline, _ in public_sets(scratch):
        errors, times = [], []
        for options in ({}, auto, auto | {"select": "blend"}):
            start = time.perf_counter()
            errors.append(_test_error(x, y, **options))
            times.append(time.perf_counter() - start)
        ratios.append(errors[-1] / baseline)
        row(
            name,
            baseline,
            *(f"{e:.4f}" for e in errors),
            f"{ratios[-1]:.3f}",
            f"{times[2] / times[1]:.2f}",
        )
    print(f"\nGeometric mean: {geometric_mean(ratios):.3f}")


def tuned_tau(scratch: Path) -> None:
    heading("The lasso's test error", "Data", "τ tuned ÷ τ = ∞")
    ratios = []
    for name, x, y, *_ in public_sets(scratch):
        ratios.append(_test_error(x, y) / _test_error(x, y, tau="inf"))
        row(name, f"{ratios[-1]:.3f}")
    print(f"\nGeometric mean: {geometric_mean(ratios):.3f}")


def expected(_: Path) -> None:
    heading("Errors ÷ the true error, over 60 draws", "n", "Design", "CV error", "Expected error")
    for n in (30, 100):
        ratios = []
        for design in DESIGNS:
            errors = []
            for seed in range(SEED, SEED + 60):
                data = mcreg.simulate(n=n, seed=seed, **design)
                result = mcreg.cv(data["X"], data["Y"], jobs=1)
                squares = np.square(result.predict(data["X_test"]) - data["Y_test"].to_numpy())
                true = np.mean(squares.mean(axis=0) / data["Y"].var(ddof=0))
                errors.append([result.selected["error"], result.run["expected_error"], true])
            ratios.append(np.mean(errors, axis=0)[:2] / np.mean(errors, axis=0)[2])
            row(n, _words(design), *(f"{ratio:.3f}" for ratio in ratios[-1]))
        row(n, "mean", *(f"{ratio:.3f}" for ratio in np.mean(ratios, axis=0)))


def verdict(_: Path) -> None:
    verdicts = "helps", "slight", "within noise", "harms", "not tried"
    heading("The verdict on τ, over 50 draws of Model 1", "Design", *verdicts)
    for design in (
        {"setting": 0.6},
        {"setting": 0},
        {"setting": 0, "n": 40, "p": 30, "q": 8},
        {"setting": 0, "n": 300, "p": 50, "q": 10},
    ):
        draws = (mcreg.simulate(seed=seed, **design) for seed in range(SEED, SEED + 50))
        results = (mcreg.cv(data["X"], data["Y"], jobs=1) for data in draws)
        counts = Counter(result.run["covariance_model"]["verdict"] for result in results)
        row(_words(design), *(counts[name] for name in verdicts))


def given_time(scratch: Path) -> None:
    heading(
        "The time of `predict` on all samples", "Data", "Plain", "`--given`", "And `--interval`"
    )
    for name in ("cookie", "multidrug", "tall", "many"):
        if folder := data_set(name, scratch):
            x, y = tables(folder)
            result = mcreg.cv(x, y, tau="inf", impute="mean")
            hidden = np.add.outer(np.arange(len(y)), np.arange(y.shape[1])) % 4 == 0
            known = {"given": np.where(hidden, np.nan, y)}
            requests = {}, known, known | {"interval": 0.9}
            times = (clock(partial(result.predict, x, **request))[0] for request in requests)
            row(name, *map(seconds, times))


def _words(design: dict) -> str:
    return ", ".join(f"{key} {value}" for key, value in design.items())


PARTS = given, blend, tuned_tau, expected, verdict, given_time
