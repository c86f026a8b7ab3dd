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
    assert ",".join(table) == (
        "predictor,response,estimate,se,lower,upper,standardised,p,q,selected,signal,marginal_p,"
        "marginal_q"
    )
    excludes_zero = table["lower"] * table["upper"] > 0
    assert excludes_zero.equals(table["p"] < 0.05) and excludes_zero[table["selected"]].all()
    signals = result.tables["signals"]
    assert (
        ",".join(signals)
        == "signal,predictor,response,probability,q,selected,locus,estimate,explained"
    )
    assert signals.groupby("predictor")["locus"].nunique().max() == 1
    alone = result.signals.query("members == 1").merge(
        table, on=["signal", "predictor", "response"]
    )
    assert len(alone) and alone["estimate_x"].equals(alone["estimate_y"])
    assert alone["explained"].to_numpy() == pytest.approx(alone["standardised"] ** 2)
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
def test_twins_share_a_credible_set(n, difference):
    x, y = oracles.frames(n=n)
    x["twin"] = x["x4"] + difference * np.random.default_rng(1).normal(size=n)
    y["y1"] += 2 * x["x4"]
    result = mcreg.infer(x, y)
    twins = effects_of(result).loc[[("x4", "y1"), ("twin", "y1")]]
    assert not twins["selected"].any()
    members = result.tables["signals"].query("response == 'y1' and predictor in ('x4', 'twin')")
    assert len(members) == 2 and members["signal"].nunique() == 1 and members["selected"].all()
    assert members["estimate"].to_numpy() == pytest.approx(2, abs=0.4)
    assert (twins["lower"] < 0).any() and (twins["signal"] == members["signal"].iloc[0]).all()
    assert result.tables["predictors"].set_index("predictor")["correlates"]["x4"] == "twin"


def test_one_predictor_that_acts_on_many_responses_is_one_locus():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 200)), rng.normal(size=(150, 20)) + rng.normal(size=(150, 1))
    y[:, :12] += 0.8 * x[:, [7]]
    result = mcreg.infer(x, y)
    assert result.loci[["predictor", "responses"]].to_numpy().tolist() == [["x8", 12]]
    assert "12 signals at 1 locus" in result.summary()


def test_a_lower_rate_gets_larger_sets():
    x, y = oracles.frames(n=100)
    y["y1"] += 2 * x["x4"]
    x = x.assign(**{f"near{k}": x["x4"] + 0.001 * np.cos(k * np.arange(100)) for k in range(1, 40)})
    assert mcreg.infer(x, y, fdr=0.005).signals["members"].max() > 30


@pytest.mark.parametrize(("n", "p", "others"), [(100, 6, 0), (100, 6, 4), (40, 90, 0)])
def test_predictors_that_add_up_to_a_constant(n, p, others):
    rng = np.random.default_rng(0)
    x = np.c_[(100 * rng.dirichlet(np.full(p, 5), n)).round(2), 50 * rng.normal(size=(n, others))]
    y = rng.normal(size=(n, 2))
    notice = mcreg.infer(x, y).notice("constant_sum")
    assert len(notice.fields["names"]) == p and f"--ignore x{p}" in notice.text()
    if p < n:
        assert not mcreg.infer(x, y, ignore=f"x{p}").notice("constant_sum")


def test_the_manhattan_plot_follows_the_map(tmp_path):
    x, y = oracles.frames(n=80)
    sheet = pd.DataFrame(
        {
            "predictor": [*x, "spare"],
            "chromosome": ["X", "10", "2"] * 4 + ["2"],
            "position": np.arange(13),
        }
    )
    result = mcreg.infer(x, y, predictors=sheet, out=tmp_path / "out")
    for each in (result, mcreg.load(tmp_path / "out")):
        axes = each.plot(kind="manhattan", responses="y1").axes[0]
        ticks = sorted((label.get_position(), label.get_text()) for label in axes.get_xticklabels())
        assert [text for _, text in ticks] == ["2", "10", "X"]
    marked = result.plot(kind="heatmap").axes[0].collections[0].get_offsets()
    assert len(marked) == len(result.signals.drop_duplicates(["locus", "response"]))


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
    assert table.drop(untested.index).drop(columns="signal").notna().all(axis=None)
    exact = table.query("response == 'exact' and selected")["estimate"].droplevel(1)
    assert exact.to_dict() == pytest.approx({"x5": 2, "x6": -1})
    assert result.tested == (12, 5) and "Not tested" in result.summary()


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
    assert found["estimate"][x.columns].to_numpy() == pytest.approx(slopes, abs=1e-3)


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
    assert page.count("<img") == 4 and "=&lt;b&gt;$x$" in page and "=<b>" not in page
    assert "holds no fitted model" in run("coef mcreg-infer", 2).stderr


@pytest.mark.parametrize("twin", [False, True])
def test_opposite_effects_of_correlated_predictors_are_found(twin):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(3000, 8)), rng.normal(size=(3000, 3))
    x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
    y[:, 0] += 2 * (x[:, 0] - x[:, 1])
    x[:, 2] = x[:, 1] if twin else x[:, 2]
    signals = mcreg.infer(x, y).tables["signals"].query("selected")
    assert set(signals["response"]) == {"y1"} and signals["signal"].nunique() == 2
    assert set(signals["predictor"]) == {"x1", "x2", "x3" if twin else "x2"}


def test_a_complementary_response_adds_no_false_signal():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 150))
    y = x[:, :1] + rng.normal(size=(300, 1))
    assert mcreg.infer(x, np.c_[y, 1 - y]).signals["predictor"].tolist() == ["x1", "x1"]
