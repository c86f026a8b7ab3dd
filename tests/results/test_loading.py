"""Stored results open with the same numbers: from released versions, and after a spreadsheet."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mcreg
from mcreg.data.scaling import Scaling
from mcreg.data.steps import MeanImputation
from mcreg.estimators.path_fit import PathFit

pytestmark = pytest.mark.usefixtures("here")
# These folders hold simulated data, as each released version stored them.
RELEASED = sorted(path.parent for path in Path(__file__).parent.glob("format-*/*/run.json"))
each_released = pytest.mark.parametrize(
    "stored", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}"
)
X, Y = oracles.frames()


@each_released
def test_a_released_result_opens_with_the_same_numbers(run, stored):
    name, data = stored.name, stored.parent / "data"
    folder = shutil.copytree(stored, name)
    for line in (f"summary {folder}", f"plot {folder} -o a.png", f"report {folder} -o a.html"):
        run(line)
    new = data / ("genotypes.bed" if name == "cv-plink" else "X.csv")
    sheet = f"--samples {data}/samples.csv" * (name == "cv-lasso")
    for command, arguments in (("coef", ""), ("predict", f"{new} {sheet}")):
        if (expected := stored.parent / "expected" / f"{name}.{command}.csv").exists():
            printed = pd.read_csv(io.StringIO(run(f"{command} {folder} {arguments}").stdout))
            assert_frame_equal(printed, pd.read_csv(expected), rtol=1e-12, atol=1e-13)


@each_released
def test_a_released_result_is_saved_again_in_the_current_format(stored):
    loaded, before = mcreg.load(stored), json.loads((stored / "run.json").read_text())
    assert [notice.text() for notice in loaded.notices] == before["notices"]
    loaded.save("again")
    assert {*os.listdir("again")} | {"model.parquet"} == {*os.listdir(stored), "model.parquet"}
    again = mcreg.load("again")
    assert (again.run["format"], again.summary()) == (3, loaded.summary())


def test_the_sentences_of_an_earlier_format_are_migrated():
    folder = Path(shutil.copytree(Path(__file__).with_name("format-2") / "cv-lasso", "old"))
    run = json.loads((folder / "run.json").read_text())
    no_signal = "The model predicts no better than the empty model. Do not interpret it."
    run["notices"] += [no_signal, "Sample 's7' of data/X.csv is odd."]
    run["public_notices"] += [no_signal, "One sample of data/X.csv is odd."]
    run["covariance_model"] = {"verdict": "not tried", "tau": None}
    (folder / "run.json").write_text(json.dumps(run))
    loaded = mcreg.load(folder)
    codes = [notice.code for notice in loaded.notices]
    assert codes == ["missing_responses", "no_signal", "other", "other"]
    assert "Sample 's7'" in loaded.summary() and "No finite tau was tried" in loaded.summary()
    page = loaded.report()
    assert page.count(no_signal) == 1 and "One sample of X.csv is odd." in page
    assert "'s7'" not in page and "Missing responses were left out" in page


@pytest.mark.parametrize("command", [mcreg.fit, mcreg.cv])
def test_a_new_column_of_the_path_needs_only_the_fit_to_declare_it(monkeypatch, command):
    added, row = {"flag": True, "status": "fine", "whole": 3, "real": 2.0}, PathFit.row
    monkeypatch.setattr(PathFit, "row", lambda fit: row(fit) | added)
    for column, kind in {"flag": "bool", "status": "string", "whole": "int64"}.items():
        monkeypatch.setitem(PathFit.COLUMN_TYPES, column, kind)
    fresh = command(X, Y, tau="inf", n_lambda=2, out="out")
    assert_frame_equal(mcreg.load("out").path[list(added)], fresh.path[list(added)])


def resave(file, change, digits=17):
    table = pd.read_csv(file, dtype={"id": str})
    change(table).to_csv(file, index=False, float_format=f"%.{digits}g", encoding="utf-8-sig")


@pytest.mark.parametrize("digits", [17, 9])
@pytest.mark.parametrize(
    "model", [{"penalty": "nuclear,lasso"}, {"penalty": "group", "rank": "1,2"}]
)
def test_sorting_the_tables_changes_nothing(model, digits):
    sheet = pd.DataFrame({"site": list("abcd") * 10}, X.index)
    fresh = mcreg.cv(
        X, Y, samples=sheet, foldid="site", tau="inf,10,3", n_lambda=6, out="out", **model
    )
    for seed, file in enumerate(sorted(Path("out").glob("*.csv"))):
        resave(file, lambda table, seed=seed: table.sample(frac=1, random_state=seed), digits)
    loaded = mcreg.load("out")
    for choice in ({}, {"tau": "inf"}, {"tau": 3}, {"select": "1se"}):
        assert loaded.coef(**choice).equals(fresh.coef(**choice))
    assert loaded.summary() == fresh.summary()
    for name in ("plot_observed", "plot_predicted"):
        assert_allclose(loaded.tables[name], fresh.tables[name], rtol=1e-8)
    assert loaded.tables["plot_samples"].equals(fresh.tables["plot_samples"])


@pytest.mark.parametrize("name", ["cv", "path", "plot_predicted"])
def test_a_table_that_lost_a_row_is_refused(name):
    mcreg.cv(X, Y, tau="inf,3", n_lambda=4, out="out")
    resave(f"out/{name}.csv", lambda table: table.drop(2))
    with pytest.raises(mcreg.InputError, match=r"altered file.*does not list"):
        mcreg.load("out")


@pytest.mark.parametrize("key", ["predictors", "responses"])
@pytest.mark.parametrize("source", ["lasso", "ridge", "format 1"])
def test_a_renamed_variable_is_refused(key, source):
    if source == "format 1":
        shutil.copytree(Path(__file__).with_name("format-1") / "cv-lasso", "out")
    else:
        mcreg.cv(X, Y, penalty=source, tau="inf", n_lambda=4, out="out")
    model = json.loads(Path("out/model.json").read_text())
    model[key][0] = "renamed"
    Path("out/model.json").write_text(json.dumps(model))
    with pytest.raises(mcreg.InputError, match=r"altered file.*model\.json"):
        mcreg.load("out")


@pytest.mark.parametrize("penalty", ["lasso", "nuclear"])
@pytest.mark.parametrize("out", ["run-12:30/a", "~/result", os.fsdecode(b"r\xe9sultat")])
def test_any_folder_name_works(here, monkeypatch, penalty, out):
    monkeypatch.setenv("HOME", str(here))
    for _ in ("new", "existing"):
        fresh = mcreg.fit(X, Y, penalty=penalty, tau=5, lambda_=0.1, out=out)
    assert np.array_equal(mcreg.load(out).coef(), fresh.coef())
    assert not Path("~").exists()


def test_a_result_stores_the_steps_that_the_scaling_learnt(monkeypatch):
    learnt = (MeanImputation(np.arange(X.shape[1]) + 0.5),)
    monkeypatch.setattr(Scaling, "steps_for", lambda self, gaps: learnt)
    mcreg.fit(X, Y, tau="inf", lambda_=0.1, out="out")
    (stored,) = mcreg.load("out").schema.steps
    assert stored.means.tolist() == learnt[0].means.tolist()
