"""Long tables, blocks of columns, patterns, subsets, row numbers and detection limits."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_tables import POINT, SHEET, SHUFFLE, X, Y, assert_clean, given, read, saved, with_cell

import mcreg

pytestmark = pytest.mark.usefixtures("here")


def long(frame):
    return frame.rename_axis("well").melt(ignore_index=False, var_name="assay").reset_index()


def mended(x, y=Y, *flags, **options):
    """Read the tables with the options that their error suggests."""
    with pytest.raises(mcreg.InputError) as error:
        read(x, y, **options)
    for flag in flags:
        value = re.search(rf"{flag}[ =]('[^']*'|\S+?)(?=[.,]? |\.$)", str(error.value))[1]
        options[flag[2:].replace("-", "_")] = shlex.split(value)[0]
    return read(x, y, **options)


def test_a_long_table_is_recognised_and_widened():
    assert_clean(mended(long(X), Y, "--x-long"))
    assert_clean(mended(X, long(Y).sample(frac=1, random_state=0).sort_values("assay"), "--y-long"))
    assert_clean(given(long(X), long(Y), x_long="well,assay,value", y_long="well,assay,value"))


def test_an_absent_pair_is_missing_and_a_repeated_one_is_refused():
    y = read(X, long(Y).drop(14), y_long="well,assay,value").data.y
    assert_array_equal(np.argwhere(np.isnan(y)), [[2, 1]])
    with pytest.raises(mcreg.InputError, match="second value of 'y1' for 's03'"):
        read(X, pd.concat([long(Y), long(Y)[3:4]], ignore_index=True), y_long="well,assay,value")
    with pytest.raises(mcreg.InputError, match=r"well 's02'.*'x1': a value is missing"):
        read(long(X).drop(2), x_long="well,assay,value")


def test_new_samples_are_read_by_the_stored_plan():
    expected = mcreg.fit(X, Y, **POINT).predict(X)
    blocks = pd.concat([(9 * X).T.add_prefix("Raw "), X.T.add_prefix("LFQ ")], axis=1)
    for x, options in (
        (long(X), {"x_long": "well,assay,value"}),
        (X.T, {"transpose": "x"}),
        (blocks, {"transpose": "x", "x_columns": "LFQ *", "match": "loose"}),
    ):
        mcreg.fit(saved("x.csv", x), Y, out="out", overwrite=True, **POINT, **options)
        for new in ("x.csv", X):
            assert_allclose(mcreg.load("out").predict(new), expected)


def test_blocks_of_columns():
    blocks = pd.concat([(9 * X).T.add_prefix("Intensity "), X.T.add_prefix("LFQ ")], axis=1)
    blocks.insert(0, "Peptides", [3, 9, 4, 7])
    assert_clean(mended(blocks, Y, "--x-columns", "--match", transpose="x"))
    assert_clean(read(X.assign(note="fine", total=1.5), x_columns="x*"))
    with pytest.raises(mcreg.InputError, match="--y-columns names 'z\\*'"):
        read(X, y_columns="z*")


def test_patterns_yield_to_exact_names():
    sheet = SHEET.assign(PC1=X["x1"] ** 2, PC2=X["x2"] ** 2)
    assert read(X, samples=sheet, covariates="PC*").schema.covariates == ("PC1", "PC2")
    x = X.set_axis(["let-7a", "let-7a*", "QC1", "QC2"], axis=1)
    assert read(x, ignore="let-7a*,QC?").schema.predictors == ["let-7a"]
    assert read(X, ignore="s1*", responses="y[2]").data.shape == (10, 4, 1)


@pytest.mark.parametrize(
    ("subset", "sites"),
    [("site=a", "a"), ("site!=a", "bc"), (["site=a", "site=c"], "ac"), ("site!=a,site!=b", "c")],
)
def test_subset(subset, sites):
    kept = SHEET["site"].isin(list(sites))
    assert_clean(read(X, samples=SHEET.iloc[SHUFFLE], subset=subset), X[kept], Y[kept])
    assert_clean(read(X.assign(site=SHEET["site"]), subset=subset), X[kept], Y[kept])
    result = mcreg.fit(X, Y, **POINT)
    assert_allclose(result.predict(X, samples=SHEET, subset=subset), result.predict(X[kept]))


def test_a_misspelt_subset_is_refused():
    with pytest.raises(mcreg.InputError, match=r"'A'.*Its values are 'b', 'a', 'c'"):
        read(X, samples=SHEET, subset="site!=A")
    assert read(X, samples=SHEET, subset="age!=4.0").data.shape[0] == 11


def test_samples_without_ids_go_by_their_row_numbers():
    x, y = X.reset_index(drop=True), Y.reset_index(drop=True)
    inputs = read(with_cell(x, 2, "x1", "broken"), y, ignore="3,7")
    assert_clean(inputs, x.drop([2, 6]), y.drop([2, 6]))
    assert inputs.samples[:3] == ["1", "2", "4"]
    numbered = x.rename(columns={"x2": "3"})
    with pytest.raises(mcreg.InputError, match=r"row:3.*column:3"):
        read(numbered, y, ignore="3")
    assert_clean(read(numbered, y, ignore="row:3"), x.drop(2), y.drop(2))
    assert_clean(read(numbered, y, ignore="column:3"), x.drop(columns="x2"), y)


def test_missing_covariates_can_be_left_out():
    sheet = SHEET.mask(np.eye(12, 2) > 0)
    inputs = mended(X, Y, "--ignore", samples=sheet, covariates="age,site")
    assert_clean(inputs, X[2:], Y[2:])
    inputs = read(X, samples=sheet, covariates="age,site", subset="age!=NA,site!=NA")
    assert_clean(inputs, X[2:], Y[2:])


def test_values_below_a_detection_limit():
    x = with_cell(with_cell(X.abs() + 1, 0, "x1", "<0.5"), 1, "x2", "< LOD")
    least = (X.abs() + 1)["x2"].drop(X.index[1]).min()
    with pytest.raises(mcreg.InputError, match="detection limit") as error:
        read(x)
    assert "--na" not in str(error.value)
    for table, options in ((x, {}), (x.T, {"transpose": "x"})):
        values = mended(table, Y, "--below-limit", **options).data.x.values
        assert_allclose([values[0, 0], values[1, 1]], [0.25, least / 2])
    result = mcreg.fit(x, Y, below_limit="limit", **POINT)
    filled = with_cell(x, 1, "x2", least)[1:2].astype(float)
    assert_allclose(result.predict(x[1:2]), result.predict(filled))


def test_codes_of_surveys_are_all_named():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"])
    for codes, values in (
        ([-1, -3], rng.integers(1, 6, 80)),
        ([98, 99, 888], rng.integers(20, 60, 80)),
    ):
        values[:6] = codes * (6 // len(codes))
        y = mended(x, pd.DataFrame({"score": values}), "--na").data.y
        assert_array_equal(np.flatnonzero(np.isnan(y)), range(6))


@pytest.mark.parametrize("offset", [1e-9, 1e-3, 0.1])
def test_logarithms_with_an_offset_are_data(offset):
    rng = np.random.default_rng(0)
    amounts = rng.gamma(2, 3, (60, 8)) * (rng.random((60, 8)) > 0.2)
    x = pd.DataFrame(np.log10(amounts + offset)).add_prefix("g")
    y = pd.DataFrame(np.log10(rng.poisson(2, (60, 2)) + offset)).add_prefix("t")
    assert_clean(read(x, y), x, y)


def test_barcodes_are_not_a_slope():
    sheet = SHEET.assign(chip=204517230011 + 7 * (np.arange(12) % 3), reads=10**7 + SHUFFLE**5)
    inputs = mended(X, Y, "--categorical", samples=sheet, covariates="chip,reads")
    assert list(inputs.schema.levels) == ["chip"] and inputs.data.z.shape == (12, 3)


def test_a_first_sample_with_nothing_measured():
    y = Y.mask(np.arange(12)[:, None] + [0, 0] == 0)
    assert_clean(read(X, y.assign(site=SHEET["site"]), covariates="site"), X, y)


def test_plinks_codes_for_missing():
    sex, status = [0, *[1, 2] * 5, 1], [1, 0, -9, *[1, 2, 2] * 3]
    fam = pd.DataFrame(
        {"fid": list("abc") * 4, "iid": X.index, "p": 0, "m": 0, "s": sex, "y": status}
    )
    fam.to_csv("g.fam", sep=" ", header=False, index=False)
    assert_array_equal(given(X, "g.fam").data.y[:4, 0], [1, np.nan, np.nan, 1])
    assert given(X, Y, samples="g.fam", covariates="FID").schema.levels == {"FID": list("abc")}
    with pytest.raises(mcreg.InputError, match=r"'SEX': a value is missing.*--ignore s00"):
        given(X, Y, samples="g.fam", covariates="SEX")
    lines = [f"{name}\t1\t{'NONE' if i == 3 else i / 2}" for i, name in enumerate(X.index)]
    Path("g.psam").write_text("\n".join(["#IID\tSEX\tPHENO1", *lines]))
    assert_array_equal(given(X, "g.psam").data.y[2:5, 0], [1, np.nan, 2])


def test_ids_in_a_subset_are_not_recorded():
    ids = [f"patient-{i}" for i in range(len(X))]
    x, y = (each.set_axis(pd.Index(ids, name="id")) for each in (X, Y))
    sheet = pd.DataFrame({"id": ids, "site": ["south"] + ["north"] * (len(X) - 1)})
    subset = ["site=north", "id!=patient-3"]
    result = mcreg.fit(x, y, samples=sheet, subset=subset, tau="inf", lambda_=0.1, out="out")
    assert result.sizes.n == len(X) - 2
    assert result.run["options"]["subset"] == ["site=north"]
    assert "patient-3" not in Path("out/run.json").read_text()


@pytest.mark.parametrize("cell", ["<1", "<LOD", "BLQ"])
def test_a_covariate_that_is_mostly_below_its_limit_is_no_factor(cell):
    measured = [1.0, 2.5, 4.0, 5.5]
    sheet = pd.DataFrame({"crp": [cell] * 8 + measured}, X.index)
    filled = sheet.assign(crp=[0.5] * 8 + measured)
    inputs = mended(X, Y, "--below-limit", samples=sheet, covariates="crp")
    assert_allclose(inputs.data.z, filled)
    result = mcreg.fit(X, Y, samples=sheet, covariates="crp", below_limit="half", **POINT)
    assert_allclose(result.predict(X[:2], samples=sheet[:2]), result.predict(X[:2], samples=filled))


def test_a_factor_may_have_a_level_for_values_below_a_limit():
    sheet = pd.DataFrame({"load": ["BLQ"] * 8 + ["high", "low"] * 2}, X.index)
    inputs = read(X, Y, samples=sheet, covariates="load", below_limit="half")
    assert inputs.schema.levels == {"load": ["BLQ", "high", "low"]}


@pytest.mark.parametrize("other", [{"transpose": "x"}, {"x_columns": "a"}])
def test_a_long_table_takes_no_other_shape(other):
    with pytest.raises(mcreg.InputError, match="--x-long names the columns itself"):
        read(X, Y, x_long="id,name,value", **other)


WITH_CONTROLS = pd.concat([X, X[:2].set_axis(["QC1", "QC2"])])


def test_a_pattern_ignores_samples_in_columns_and_columns_without_a_header():
    inputs = read(WITH_CONTROLS.T, transpose="x", ignore="QC*")
    assert_clean(inputs)
    assert inputs.log.ignored_samples == {"QC1", "QC2"}
    assert_clean(read(X.to_csv(header=False), ignore="x[34]"), X.iloc[:, :2])
    with pytest.raises(mcreg.InputError, match="no file has such"):
        read(X.T, transpose="x", ignore="QC*")


@pytest.mark.parametrize("transpose", [None, "x"])
def test_a_first_sample_below_every_limit_is_no_row_of_units(transpose):
    x = with_cell(X.abs(), 0, list(X), "<LOD")
    inputs = mended(x.T if transpose else x, Y, "--below-limit", transpose=transpose)
    assert_array_equal(inputs.data.x.values[0], X.abs()[1:].min() / 2)


@pytest.mark.parametrize("sep", [";", "\t"])
def test_a_long_table_with_decimal_commas(sep):
    assert_clean(mended(long(X).to_csv(sep=sep, decimal=",", index=False), Y, "--x-long"))


def test_controls_that_share_a_name_can_be_ignored():
    x = WITH_CONTROLS.rename({"QC1": "QC", "QC2": "QC"})
    assert_clean(mended(long(x), Y, "--ignore", x_long="well,assay,value"))
    assert_clean(read(long(x), x_long="well,assay,value", ignore="Q*"))
    assert_clean(mended(x.T, Y, "--ignore", transpose="x"))


def test_replicates_in_columns():
    rows = [*range(12), 0, 1]
    inputs = mended(X.iloc[rows].T, Y, "--id", "--groups", transpose="x")
    assert_clean(inputs, X.iloc[rows], Y.iloc[rows])


def test_new_samples_in_a_long_table_are_recognised():
    result, new = mcreg.fit(X, Y, **POINT), saved("new.csv", long(X))
    with pytest.raises(mcreg.InputError, match=r"long table.*well,assay,value"):
        result.predict(new)
    assert_allclose(result.predict(new, x_long="well,assay,value"), result.predict(X))


def test_a_pattern_ignores_ids_that_only_the_other_file_confirms():
    x, y = (frame.set_axis(pd.Index([*range(101, 113)], name="ear")) for frame in (X, Y))
    assert_clean(read(x, y.iloc[SHUFFLE], ignore="11?"), X[:9], Y[:9])
