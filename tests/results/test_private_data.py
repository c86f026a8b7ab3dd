"""What a result folder must not hold."""

from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pyarrow.parquet
import pytest

import mcreg
from mcreg.results.folder import scratch

pytestmark = pytest.mark.usefixtures("here")

X, Y = (table.rename(index="patient-{}".format) for table in oracles.frames())
SHEET = pd.DataFrame({"age": np.linspace(20, 60, 40), "site": list("abcd") * 10}, X.index)
POINT = {"tau": "inf", "lambda_": 0.1}


def everything_in(folder):
    texts = []
    for file in Path(folder).iterdir():
        if file.suffix == ".parquet":
            table = pyarrow.parquet.read_table(file)
            texts += [str(table.to_pydict()), str(table.schema.metadata)]
        else:
            texts.append(file.read_text("utf-8"))
    return " ".join(texts)


@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        (X, Y, {"ignore": "patient-s00,x2"}),
        (X.T, Y.T, {"ignore": "patient-s00", "transpose": "both"}),
        (X, Y[1:], {"match": "common"}),
        (X[1:], Y, {"match": "common"}),
        (X, Y, {"match": "common", "samples": SHEET[1:], "covariates": "age"}),
        (X[1:], Y[1:], {"samples": SHEET, "covariates": "age"}),
    ],
)
@pytest.mark.parametrize("command", ["cv", "infer"])
def test_no_file_names_a_sample_that_was_left_out(command, x, y, options):
    result = getattr(mcreg, command)(x, y, out="out", **options)
    assert result.run["sizes"]["n"] == 39
    assert "patient-s00" not in everything_in("out")


def test_the_terminal_names_the_unmatched_ids_and_the_result_counts_them(run):
    X.to_csv("X.csv")
    Y[9:].to_csv("Y.csv")
    line = "fit --match common --tau inf --lambda 0.1"
    said = run(line).stderr
    assert [name for name in X.index if name in said] == list(X.index[:9])
    assert mcreg.load("mcreg-fit").run["notices"] == ["Left out: 9 ids only in X.csv."]
    assert not run(f"{line} --quiet").stderr


@pytest.mark.parametrize("transpose", [None, "both"])
def test_runs_that_ignore_other_samples_are_other_runs(transpose):
    x, y = (X.T, Y.T) if transpose else (X, Y)
    options = POINT | {"transpose": transpose}
    first = mcreg.fit(x, y, ignore="x2,patient-s01", out="out", **options).run
    assert first["options"]["ignore"] == ["x2"]
    assert first["options"]["ignored_ids"]["count"] == 1
    assert mcreg.fit(x, y, ignore="x2,patient-s01", out="out", **options).run == first
    with pytest.raises(mcreg.InputError, match="another run"):
        mcreg.fit(x, y, ignore="x2,patient-s02", out="out", **options)
    second = mcreg.fit(x, y, ignore="x2,patient-s02", **options).run
    assert scratch(Path("out"), first) != scratch(Path("out"), second)


def test_a_result_keeps_only_the_columns_that_the_run_used():
    sheet = SHEET.assign(
        name="Ada Lovelace", weight=2, pair=np.arange(40) // 2, fold=[1] * 20 + [2] * 20
    )
    roles = {"covariates": "age", "categorical": "site", "weights": "weight", "groups": "pair"}
    mcreg.cv(X, Y, samples=sheet, foldid="fold", out="out", **roles, **POINT)
    assert list(mcreg.load("out").tables["plot_samples"]) == list(sheet.drop(columns="name"))
    assert "Lovelace" not in everything_in("out")


def test_a_path_that_no_plot_of_samples_can_show_holds_no_ids():
    mcreg.fit(X, Y, samples=SHEET, tau="inf", n_lambda=3, out="out")
    assert "patient" not in everything_in("out")
