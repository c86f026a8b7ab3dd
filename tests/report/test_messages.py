"""Each notice appears once, and each sentence makes sense at the extremes."""

import json
import subprocess
import sys

import numpy as np
import oracles
import pytest

import mcreg


def summary(result):
    return " ".join(result.summary().split())


def test_run_json_holds_the_lists_in_full(here):
    x, y = oracles.frames(p=20)
    x.iloc[:, 8:] = 1.0
    result = mcreg.cv(x, y, tau="inf", out="out")
    lists = json.loads((here / "out/run.json").read_text())["lists"]
    assert "'x13' and 7 more" in summary(result)
    assert lists == {"constant_predictors": list(x)[8:]}


@pytest.mark.parametrize(("stderr", "copies"), [(subprocess.STDOUT, 0), (subprocess.PIPE, 1)])
def test_each_destination_gets_a_notice_once(here, stderr, copies):
    for name, table in zip("XY", oracles.frames(missing=0.1), strict=True):
        table.to_csv(f"{name}.csv")
    command = [sys.executable, "-m", "mcreg", "fit", "--tau", "inf", "--lambda", "0.5"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True, check=True)
    assert (done.stdout.count("Y lacks"), (done.stderr or "").count("Y lacks")) == (1, copies)


def test_stability_bounds_false_selections_only_if_it_selects_any():
    rng = np.random.default_rng(0)
    noise = mcreg.stability(rng.normal(size=(40, 30)), rng.normal(size=(40, 4)), threshold=1)
    assert "No coefficient was selected" in summary(noise) and "false" not in summary(noise)
    signal = mcreg.stability(*oracles.problem(n=100), pairs=5)
    assert f"false selections is at most {signal.run['bound']:.2g}," in summary(signal)


def test_compare_states_its_verdict_and_explains_its_methods():
    said = summary(mcreg.compare(*oracles.problem(n=200), methods="lasso-1"))
    assert "The method lasso-1 is clearly better than the empty model." in said
    assert "lasso-1: lasso, least squares" in said
    said = summary(mcreg.compare(*oracles.problem(n=20, noise=100), methods="ols"))
    assert "No method predicts better than the empty model" in said


def test_dominant_samples_share_one_notice():
    x, y = oracles.frames(n=100, q=1, noise=0.3)
    y.loc[["s03", "s04"], "y1"] += [4, -4]
    result = mcreg.cv(x, y, tau="inf")
    (notice,) = (each for each in result.run["notices"] if "makes up" in each)
    assert "One sample makes up" in (page := result.report()) and "'s03'" not in page
    assert "'s03'" in notice and "'s04'" in notice and "most of all" not in notice


def test_a_larger_lambda_is_not_advised_for_an_empty_model():
    assert "Try larger" not in summary(mcreg.cv(*oracles.problem(), tau="inf", lambda_="90,100"))
    noisy = oracles.problem(noise=3)
    assert "Try larger" in summary(mcreg.cv(*noisy, tau="inf", lambda_="0.001,0.05"))
