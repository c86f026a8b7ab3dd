"""The result folder holds everything, exactly, and is written whole or not at all."""

import json
import os
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import mcreg
from mcreg.penalties import PENALTIES
from mcreg.results import files

pytestmark = pytest.mark.usefixtures("here")
X, Y = oracles.frames()
POINT = {"tau": 5, "lambda_": 0.1}


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("missing", [0, 0.1])
def test_a_loaded_result_equals_the_fresh_one(penalty, missing):
    x, y = oracles.frames(n=24, p=5, q=30, missing=missing)
    grid = {"tau": "inf,3"} | ({} if penalty == "none" else {"n_lambda": 3})
    fresh = mcreg.cv(x, y, penalty=penalty, covariates="x5", repeats=2, folds=3, out="a", **grid)
    loaded = mcreg.load("a")
    assert (loaded.run, loaded.selected, loaded.schema) == (fresh.run, fresh.selected, fresh.schema)
    assert loaded.summary() == fresh.summary()
    for name, table in fresh.tables.items():
        assert_frame_equal(loaded.tables[name], table, check_exact=True, check_dtype=False)
    for row in range(len(fresh.fits)):
        assert_frame_equal(
            oracles.at_row(loaded, row), oracles.at_row(fresh, row), check_exact=True
        )
    loaded.save("b")
    assert contents("a") == contents("b")


def test_the_files_and_their_columns():
    result = mcreg.cv(X, Y, out="out")
    headers = {path.stem: path.read_text().partition("\n")[0] for path in Path("out").glob("*.csv")}
    assert headers == {
        "path": "penalty,tau,lambda,rank,nonzero,predictors,objective,kkt,converged,iterations",
        "cv": "penalty,tau,lambda,rank,error,se,nonzero,converged",
        "cv_folds": "penalty,tau,lambda,rank,fold,error,repeat",
        "cv_responses": "response,n,mse,r2,rmse,bias,r,r2_lower,r2_upper,r2_given,"
        "r2_covariates,r2_gain,r2_gain_lower,r2_gain_upper",
        "cv_samples": "id,share,response",
        "cv_predictions": "id,y1,y2,y3,y4",
        "folds": "id,fold",
        "plot_observed": "id,y1,y2,y3,y4",
        "plot_predicted": "id,y1,y2,y3,y4",
        "coefficients": "predictor,y1,y2,y3,y4",
    }
    assert "\nlasso,Inf," in Path("out/cv.csv").read_text()
    run = json.loads(Path("out/run.json").read_text())
    assert (run["format"], run["seed"], run["sizes"]["p"]) == (3, 1, 12)
    tau, lam = result.selected["tau"], result.selected["lambda"]
    entries = pd.read_parquet("out/path.parquet", filters=[("tau", "=", tau), ("lambda", "=", lam)])
    assert entries.iloc[:, 4:].values.tolist() == result.coef(long=True).values.tolist()


@pytest.mark.parametrize("penalty", ["ridge", "nuclear"])
def test_dense_paths_do_not_store_every_coefficient(penalty):
    mcreg.fit(*oracles.problem(10, 500, 100), penalty=penalty, tau="inf,100", out="out")
    assert sum(map(len, contents("out").values())) < 0.02 * 8 * 500 * 100 * 80


def test_names_stay_as_written_and_are_never_formulas():
    names = [
        "HLA-A",
        "let-7a*",
        "N,N-Dibenzyl",
        "NA",
        "=1+1",
        "<b>$x",
        "@a",
        "-b",
        'q"r',
        "-5",
        "é",
        "0",
    ]
    x = X.set_axis(names, axis=1).rename(index={"s00": "=cmd()", "s01": "NA", "s02": "007"})
    y = Y.set_axis(["+y", "id", "tau", "None"], axis=1).set_axis(x.index.rename("sample"))
    x.rename_axis("sample").to_csv("X.csv")
    mcreg.cv("X.csv", y, id="sample", out="out", **POINT)
    result = mcreg.load("out")
    assert list(result.coef().index[1:]) == names
    assert list(result.tables["cv_responses"]["response"]) == list(y)
    assert (
        list(result.tables["folds"].index) == list(result.predict("X.csv").index) == list(x.index)
    )
    for file in Path("out").glob("*.csv"):
        cells = pd.read_csv(file, header=None, dtype=str, keep_default_na=False).stack()
        assert not cells.str.match(r"[=+@]|-\D").any()
    again = mcreg.cv("X.csv", y, id="sample", samples="out/folds.csv", foldid="fold", **POINT)
    assert again.selected == result.selected


def test_naming_a_fit():
    result = mcreg.fit(X, Y, tau="inf,5", n_lambda=4)
    lambdas = result.tables["path"]["lambda"]
    assert result.coef(tau="Inf", lambda_=f"{lambdas[2]:.4g}").equals(oracles.at_row(result, 2))
    with pytest.raises(mcreg.InputError, match=f"{lambdas[2]:.4g} and {lambdas[1]:.4g}"):
        result.coef(tau=5, lambda_=1.1 * lambdas[2])
    for choice in ({}, {"tau": 5}, {"lambda_": lambdas[1]}):
        with pytest.raises(mcreg.InputError, match=r'as in `tau="Inf"` `lambda_=0\.\d+'):
            result.coef(**choice)
    with pytest.raises(mcreg.InputError, match="needs a result of mcreg cv"):
        result.coef(select="min")


def test_tau_alone_names_its_best_lambda():
    result = mcreg.cv(X, Y, tau="inf,10,1")
    row = result.tables["cv"].query("tau == 1")["error"].idxmin()
    assert result.coef(tau=1).equals(oracles.at_row(result, row))


def test_the_same_run_again_is_harmless_and_another_is_refused():
    mcreg.cv(X, Y, out="out", **POINT)
    before = contents("out")
    mcreg.cv(X, Y, out="out", jobs=1, **POINT)
    for other in ({"X": X + 1, "Y": Y}, {"X": X, "Y": Y, "seed": 2}):
        with pytest.raises(mcreg.InputError, match=r"result of another run.*overwrite=True"):
            mcreg.cv(**other, out="out", **POINT)
    assert contents("out") == before


def test_overwrite_replaces_only_what_mcreg_wrote():
    mcreg.cv(X, Y, out="out", **POINT)
    Path("out/notes.txt").write_text("mine")
    mcreg.fit(X, Y, out="out", overwrite=True, n_lambda=2)
    assert set(contents("out")) == {
        "notes.txt",
        "run.json",
        "model.json",
        "model.parquet",
        "path.csv",
        "path.parquet",
    }
    Path("out/cv.csv").write_text("mine")
    with pytest.raises(mcreg.InputError, match=r"'cv.csv', which mcreg did not write"):
        mcreg.cv(X, Y, out="out", overwrite=True, **POINT)
    assert Path("out/cv.csv").read_text() == Path("out/notes.txt").read_text() == "mine"


def test_other_folders_are_refused():
    mcreg.simulate(out="data", p=9, q=1)
    Path("file").write_text("mine")
    for out, overwrite, message in (
        ("data", True, "output of mcreg simulate"),
        (".", False, "holds other files"),
        ("file", True, "cannot be written"),
        ("file/below", True, "cannot be written"),
    ):
        with pytest.raises(mcreg.InputError, match=message):
            mcreg.fit(X, Y, out=out, overwrite=overwrite, **POINT)


def test_a_full_disk_leaves_nothing_and_loses_nothing(monkeypatch):
    mcreg.fit(X, Y, out="old", **POINT)
    before = contents("old")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files, "write_path", full)
    for out in ("new", "old"):
        with pytest.raises(mcreg.RunError, match="No space left"):
            mcreg.cv(X, Y, out=out, overwrite=True, **POINT)
    assert (os.listdir(), contents("old")) == (["old"], before)


@pytest.mark.parametrize("moves", range(7))
def test_a_run_that_dies_while_replacing_a_result_is_finished_by_the_next_reader(
    monkeypatch, moves
):
    mcreg.cv(X, Y, out="out", **POINT)
    new, replace, allowed = mcreg.fit(X, Y, tau=1, lambda_=0.3), Path.replace, iter(range(moves))

    def dying(path, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        new.save("out", overwrite=True)
    assert_allclose(mcreg.load("out").coef(), new.coef())
    new.save("clean")
    assert contents("out") == contents("clean")


def test_of_two_runs_into_one_folder_the_first_to_finish_is_kept(monkeypatch):
    first, write_path = mcreg.fit(X, Y, tau=1, lambda_=0.3), files.write_path

    def overtaken(*arguments):
        monkeypatch.setattr(files, "write_path", write_path)
        first.save("out")
        write_path(*arguments)

    monkeypatch.setattr(files, "write_path", overtaken)
    with pytest.raises(mcreg.InputError, match="result of another run"):
        mcreg.fit(X, Y, out="out", **POINT)
    assert np.array_equal(mcreg.load("out").coef(), first.coef())


def test_folders_that_cannot_be_loaded():
    mcreg.fit(X, Y, out="out", **POINT)
    for folder, message in (
        ("none", "does not exist"),
        (".", "is not a result"),
        ("out/path.csv", "is not"),
    ):
        with pytest.raises(mcreg.InputError, match=message):
            mcreg.load(folder)
    os.remove("out/path.parquet")
    with pytest.raises(mcreg.InputError, match="missing or altered file"):
        mcreg.load("out")
    Path("out/run.json").write_text(
        Path("out/run.json").read_text().replace('"format": 3', '"format": 4')
    )
    with pytest.raises(mcreg.InputError, match="Upgrade"):
        mcreg.load("out")


def test_an_input_is_not_replaced_from_another_folder(run, here, monkeypatch):
    run("simulate --n 20 --p 9 --q 2 -o data")
    (here / "X.csv").write_bytes((here / "data/X.csv").read_bytes())
    run("fit X.csv data/Y.csv --tau inf --lambda 1 -o sub/result")
    monkeypatch.chdir("sub")
    assert "replace the input" in run("coef result -o ../X.csv", status=2).stderr
    assert (here / "X.csv").read_bytes() == (here / "data/X.csv").read_bytes()
