"""`infer` as users meet it: its tables, its files, and data that allow little inference."""

import json

import numpy as np
import oracles
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mcreg
from mcreg.results import effect_files

SIZES = pytest.mark.parametrize("n", [60, 200], ids=["selected", "all predictors"])


def effects_of(result):
    return result.tables["effects"].set_index(["predictor", "response"])


@SIZES
def test_the_tables(n):
    x, y = oracles.frames(n=n)
    x["rare"] = 1.0 * (np.arange(n) < 3)
    result = mcreg.infer(x, y, fdr=0.05)
    table, predictors = result.tables["effects"], result.tables["predictors"]
    assert ",".join(table) == "predictor,response,estimate,se,lower,upper,standardised,p,q,selected"
    assert len(table) == 13 * 4 and table["p"].is_monotonic_increasing
    assert table["selected"].equals(table["q"] <= 0.05)
    assert (table["upper"] - table["estimate"]).to_numpy() == pytest.approx(
        (table["estimate"] - table["lower"]).to_numpy()
    )
    ratio = x.std()[table["predictor"]].to_numpy() / y.std()[table["response"]].to_numpy()
    assert table["standardised"].to_numpy() == pytest.approx(table["estimate"].to_numpy() * ratio)
    assert set(predictors["predictor"].head(3)) == {"x1", "x2", "x3"}
    assert predictors["selected"].head(3).all()
    assert predictors.set_index("predictor")["differing"][["rare", "x1"]].tolist() == [3, n - 1]


@SIZES
@pytest.mark.parametrize("difference", [0, 0.02])
def test_twins_are_named_and_neither_is_credited(n, difference):
    x, y = oracles.frames(n=n)
    x["twin"] = x["x4"] + difference * np.random.default_rng(1).normal(size=n)
    y["y1"] += 2 * x["x4"]
    result = mcreg.infer(x, y)
    twins = effects_of(result).loc[[("x4", "y1"), ("twin", "y1")]]
    assert not twins["selected"].any()
    assert (twins["upper"] - twins["lower"] > 2).all()
    unresolved = result.tables["unresolved"].query("response == 'y1'").iloc[0]
    assert {unresolved["predictor"], unresolved["rival_predictor"]} == {"x4", "twin"}
    assert result.tables["predictors"].set_index("predictor")["correlates"]["x4"] == "twin"
    assert f"{unresolved['p_alone']:.2g}" in result.summary().split("Unresolved")[1]
    if difference:
        labels = [label.get_text() for label in result.plot().axes[0].get_yticklabels()]
        assert f"{unresolved['predictor']} → y1" in labels


@pytest.mark.parametrize(("n", "warned"), [(40, True), (80, False)])
def test_a_small_study_is_told_of_its_low_power(n, warned):
    notices = mcreg.infer(*oracles.frames(n=n)).run["notices"]
    assert any("likely to be missed" in notice for notice in notices) == warned


def test_the_summary_shows_which_covariates_are_factors():
    x, y = oracles.frames(n=60)
    result = mcreg.infer(x, y, covariates={"site": list("abc") * 20, "age": np.arange(60) % 7})
    assert "adjusted for site (3 levels), age" in " ".join(result.summary().split())


@SIZES
def test_constant_scarce_and_exact_variables(n):
    x, y = oracles.frames(n=n)
    x.insert(0, "flat", 1.0)
    y.insert(0, "level", 2.0)
    y.insert(1, "scarce", np.where(np.arange(n) < 4, np.arange(n), np.nan))
    y["exact"] = 2 * x["x5"] - x["x6"]
    result = mcreg.infer(x, y)
    table = effects_of(result)
    untested = table.query("predictor == 'flat' or response in ('level', 'scarce')")
    assert untested["estimate"].isna().all() and (untested["q"] == 1).all()
    assert table.drop(untested.index).notna().all(axis=None)
    exact = table.query("response == 'exact' and selected")["estimate"].droplevel(1)
    assert exact.to_dict() == pytest.approx({"x5": 2, "x6": -1})
    assert "of 60 effects" in result.summary() and "Not tested" in result.summary()


@pytest.mark.parametrize("shape", [(6, 1, 1), (6, 30, 9), (8, 2, 40), (30, 1, 1), (12, 5, 2)])
def test_the_smallest_data(shape):
    table = mcreg.infer(*oracles.problem(*shape)).tables["effects"]
    assert len(table) == shape[1] * shape[2]
    assert table["p"].between(0, 1).all() and (table["se"] > 0).all()


def test_a_weight_of_zero_leaves_a_sample_out():
    x, y = oracles.problem(n=50)
    weighted = mcreg.infer(x, y, weights=1.0 * (np.arange(50) >= 5))
    assert_frame_equal(weighted.tables["effects"], mcreg.infer(x[5:], y[5:]).tables["effects"])


def test_copies_of_the_samples_add_no_evidence():
    x, y = oracles.problem(n=50)
    once, twice = mcreg.infer(x, y), mcreg.infer(np.r_[x, x], np.r_[y, y])
    ratios = effects_of(twice)["se"] / effects_of(once)["se"]
    assert ratios.to_numpy() == pytest.approx(1)
    assert "Only the first of each was used" in " ".join(twice.run["notices"])


def test_an_unpenalised_predictor_is_always_adjusted_for():
    x, y = oracles.frames(n=60)
    sheet = pd.DataFrame({"predictor": x.columns, "penalty_factor": 0.0})
    found = effects_of(mcreg.infer(x, y[["y1"]], predictors=sheet)).droplevel(1)
    slopes = np.linalg.lstsq(np.c_[x, np.ones(60)], y["y1"], rcond=None)[0][:-1]
    assert found["estimate"][x.columns].to_numpy() == pytest.approx(slopes)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (5, {}, "at least 6 samples"),
        (40, {"groups": np.arange(40) % 3}, "at least 6 groups"),
        (40, {"fdr": 10}, "`fdr` must be above 0 and below 1"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(mcreg.InputError, match=message):
        mcreg.infer(*oracles.problem(n=rows), **options)


def test_the_folder(run, here, monkeypatch):
    monkeypatch.setattr(effect_files, "CSV_ROWS", 20)
    x, y = oracles.frames(n=60)
    x = x.rename(columns={"x1": "=<b>$x$", "x2": "007"}).assign(twin=x["x3"])
    x.to_csv("X.csv")
    y.to_csv("Y.csv")
    printed = run("infer X.csv Y.csv --fdr 0.2").stdout
    fresh, loaded = mcreg.infer("X.csv", "Y.csv", fdr=0.2), mcreg.load("mcreg-infer")
    for name, table in fresh.tables.items():
        assert_frame_equal(loaded.tables[name], table)
    assert len(pd.read_csv("mcreg-infer/effects.csv")) == 20
    assert len(pd.read_parquet("mcreg-infer/effects.parquet")) == 13 * 4
    assert "\n'=<b>$x$," in (here / "mcreg-infer/effects.csv").read_text()
    assert run("summary mcreg-infer").stdout == printed
    listed = json.loads(run("summary mcreg-infer --json").stdout)["infer"]
    assert len(listed) == fresh.tables["effects"]["selected"].sum() > 0
    page = loaded.report()
    assert page.count("<img") == 2 and "=&lt;b&gt;$x$" in page and "=<b>" not in page
    assert "holds no fitted model" in run("coef mcreg-infer", 2).stderr
