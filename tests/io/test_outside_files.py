"""Files in the layouts of other tools, and public data sets, which are kept beside the checkout."""

import csv
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from saved_tables import given

from mcreg.cli import main

QUICK = ["--folds", "3", "--tau", "inf", "--n-lambda", "8", "--quiet", "--overwrite"]


@pytest.mark.parametrize("listed", ["cases", "open"])
def test_every_case(shared, tmp_path, monkeypatch, listed):
    def cv(arguments):
        line = ["cv", *shlex.split(arguments), *QUICK, "-o", str(tmp_path / "out")]
        return CliRunner().invoke(main, line, catch_exceptions=False)

    def coefficients(result):
        assert result.exit_code == 0, (case, result.output)
        return pd.read_csv(tmp_path / "out/coefficients.csv", index_col=0).to_numpy()

    cases = list(csv.DictReader((shared / f"cases/{listed}.csv").read_text().splitlines()))
    assert cases
    for case in cases:
        monkeypatch.chdir(shared / "cases" / case["case"])
        clean = coefficients(cv(f"clean.X.csv clean.Y.csv {case['clean_arguments']}"))
        result = cv(case["arguments"])
        if case["right"] == "stop" or (case["right"] == "same-or-stop" and result.exit_code):
            assert result.exit_code == 2 and case["message_names"] in result.stderr, case
            assert case["then_add"] in result.stderr, (case, result.stderr)
            if not case["then_add"] and listed == "open":
                continue
            result = cv(f"{case['arguments']} {case['then_add']}")
        assert_allclose(coefficients(result), clean, atol=1e-9, err_msg=str(case))


@pytest.mark.parametrize("name", ["new.csv", "new_descending.csv"])
def test_a_shifted_wavelength_header(shared, run, name):
    folder = shared / "cases/shifted-wavelength-header"
    run(["cv", str(folder / "clean.X.csv"), str(folder / "clean.Y.csv"), *QUICK])
    assert len(run(["predict", "mcreg-cv", str(folder / "clean.new.csv")]).stdout.splitlines()) == 5
    message = run(["predict", "mcreg-cv", str(folder / name)], 2).stderr
    assert "'1100'" in message and "'1102.3'" in message


def test_every_pair_of_dialects(shared):
    xs, ys = (sorted((shared / "dialects").glob(f"*.{role}.*")) for role in "XY")
    expected = given(xs[0], ys[0]).data
    for data in (given(x, y).data for x in xs for y in ys):
        assert_array_equal(data.x.values, expected.x.values)
        assert_array_equal(data.y, expected.y)


def test_no_guard_stops_a_public_data_set(shared):
    for folder in (path.parent for path in (shared / "data").glob("*/X.csv")):
        options = {"impute": "mean", "match": "position" if folder.name == "mice_eqtl" else None}
        if (folder / "samples.csv").exists():
            options["samples"] = folder / "samples.csv"
            options["groups"] = "zper" if folder.name == "randhie" else None
        x = pd.read_csv(folder / "X.csv").drop(columns=["id", "Unnamed: 0"], errors="ignore")
        assert_allclose(given(folder / "X.csv", folder / "Y.csv", **options).data.x.values, x)
