"""`mcreg table` has every discovery, and keeps names as text."""

import io

import numpy as np
import pandas as pd
import pytest

import mcreg
from mcreg.report.text import with_interval

NAMES = ["a, b", "=1+1", "50% & _x_ | <b>", r"\input{y}"]


@pytest.fixture(scope="module")
def result():
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.normal(size=(300, 4)), columns=NAMES)
    return mcreg.infer(x, -x.to_numpy() @ np.tile(np.eye(4), 15) + generator.normal(size=(300, 60)))


def test_csv_has_every_discovery(result):
    table = pd.read_csv(io.StringIO(result.table()))
    assert len(table) == len(result.discoveries) >= 60 and table["Locus"].is_monotonic_increasing
    assert set(table["Predictor"]) == {"'=1+1", *NAMES} - {"=1+1"}
    assert table["Estimate (95% CI)"].str.fullmatch(r"−?[\d.]+ \(−?[\d.]+ to −?[\d.]+\)").all()
    assert result.report().count("a, b</td>") >= 15


def test_markup_in_names_is_escaped(result, here):
    assert r"50% \& \_x\_ \| \<b\>" in result.table(format="markdown")
    result.table("table.tex")
    latex = (here / "table.tex").read_text()
    assert r"\textbackslash{}input\{y\}" in latex and r"50\% \& \_x\_" in latex and "$-$" in latex


def test_an_estimate_is_rounded_with_its_interval():
    assert with_interval(0.8106, 0.6346, 0.9866) == "0.81 (0.63 to 0.99)"
    assert with_interval(1234.5, 1100.2, 1368.8) == "1234 (1100 to 1369)"
    assert with_interval(2.0, np.nan, np.nan) == "2.00"
