"""The sample sheet, the predictor sheet, and values given in their place."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_tables import POINT, SHEET, SHUFFLE, X, Y, given, read, saved

import mcreg

pytestmark = pytest.mark.usefixtures("here")


def test_covariates_at_lambda_max_are_least_squares():
    sheet = SHEET.assign(batch=[1, 2] * 6, one=1, months=SHEET["age"] * 12)
    options = {"covariates": "age,site,one,months", "categorical": "batch", "n_lambda": 1}
    result = mcreg.fit(X, Y, samples=sheet, tau=5, **options)
    design = np.c_[np.ones(12), sheet.age, sheet.site == "b", sheet.site == "c", sheet.batch == 2]
    assert list(result.coef().index[:5]) == ["(Intercept)", "age", "site[b]", "site[c]", "batch[2]"]
    assert_allclose(result.coef()[:5], np.linalg.lstsq(design, Y, rcond=None)[0], atol=1e-10)
    assert "collinear covariates: 'one', 'months'" in result.run["notices"][0]


def test_levels_as_they_are_typed():
    sheet = SHEET.assign(site=["caf\u00e9  x", "cafe\u0301 x", "b"] * 4, gene=["AA", "Aa"] * 6)
    levels = read(X, Y, samples=sheet, covariates="site", categorical="gene").schema.levels
    assert levels == {"site": ["b", "caf\u00e9 x"], "gene": ["AA", "Aa"]}


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
def test_sheets_in_any_separator(sep):
    SHEET.assign(site=SHEET["site"] + ", east").to_csv("s.txt", sep=sep, decimal=".,"[sep == ";"])
    result = mcreg.fit(X, Y, samples="s.txt", covariates="age,site", **POINT)
    assert_allclose(
        result.coef(), mcreg.fit(X, Y, samples=SHEET, covariates="age,site", **POINT).coef()
    )


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET.assign(age=[np.nan, *range(11)]), "row 1 .* column 'age': a value is missing"),
        (SHEET.assign(site=["NA", *"ab" * 5, "a"]), "column 'site': a value is missing"),
        (SHEET.assign(age=["old", *range(11)]), "'old' is not a usable number.*--categorical"),
        (SHEET.assign(site=["north", "North.", "south"] * 4), "both 'north' and 'North.'"),
        (SHEET.assign(site=["N/A", *"ab" * 5, "a"]), "column 'site': a value is missing"),
        (SHEET.drop(columns="age"), "lacks 1 column that the options name: 'age'"),
        (SHEET.assign(site=list("abcdefghijkl")), "12 levels in 12 samples"),
    ],
)
def test_bad_sample_sheets(sheet, message):
    with pytest.raises(mcreg.InputError, match=message):
        read(X, Y, samples=sheet, covariates="age,site")


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ({"predictor": ["x1"], "factor": [2]}, "needs the column 'predictor', and any of"),
        ({"predictor": ["x1"], "Penalty factor": [2], "error_var": [1]}, "spelt so"),
        ({"Predictor": ["x1"], "PENALTY_FACTOR": [None]}, "a value is missing"),
        ({"predictor": ["x9"], "penalty_factor": [2]}, "'x9', which X has no predictor for"),
        ({"predictor": ["x1", "x1"], "penalty_factor": [2, 3]}, "more than once"),
        ({"predictor": ["x1"], "penalty_factor": [-2]}, "cannot be negative"),
        ({"predictor": ["x1"], "error_variance": [2]}, "no error_variance for 3 predictors"),
    ],
)
def test_bad_predictor_sheets(sheet, message):
    with pytest.raises(mcreg.InputError, match=message):
        mcreg.fit(X, Y, predictors=saved("p.csv", pd.DataFrame(sheet)))


def test_predictors_with_no_error_make_tau_idle():
    sheet = pd.DataFrame({"predictor": X.columns[::-1], "error_variance": 0})
    assert set(mcreg.fit(X, Y, predictors=sheet).tables["path"]["tau"]) == {np.inf}


@pytest.mark.parametrize("corner", ["id", "covariate", None])
def test_a_transposed_sample_sheet(corner):
    sheet = SHEET.assign(plot=["1.1", "1.10", "01"] * 4).iloc[SHUFFLE].T.rename_axis(corner)
    inputs = read(X, samples=sheet, covariates="site,age", groups="plot")
    expected = read(X, samples=SHEET, covariates="site,age")
    assert_array_equal(inputs.data.z, expected.data.z)
    assert len(set(inputs.data.groups)) == 3
    assert inputs.sheet.texts(np.arange(12))["site"] == list(SHEET["site"])


def test_qiimes_row_of_types():
    header, rows = SHEET.assign(run=[1, 2, 3] * 4).to_csv(sep="\t").split("\n", 1)
    types = "#q2:types\tnumeric\tcategorical\tcategorical"
    text = "\n".join([header.replace("id", "#SampleID"), types, rows])
    assert read(X, samples=text, covariates="age,run").schema.levels == {"run": ["1", "2", "3"]}


def test_folds_must_keep_groups_whole():
    sheet = SHEET.assign(subject=np.arange(12) // 2, good=np.arange(12) // 4, bad=[1, 2] * 6)
    assert read(X, samples=sheet, groups="subject", foldid="good").foldid == sorted("012" * 4)
    with pytest.raises(mcreg.InputError, match="group '0' of 'subject' in the folds '1' and '2'"):
        read(X, samples=sheet, groups="subject", foldid="bad")


ROLES = SHEET.assign(w=np.arange(1.0, 13), g=list("aabbccddeeff"), f=np.arange(12) // 4)
BY_NAME = {"covariates": ["age", "site"], "weights": "w", "groups": "g", "foldid": "f"}


@pytest.mark.parametrize(
    "form",
    [
        lambda values: values.to_numpy(),
        lambda values: values.to_numpy().tolist(),
        lambda values: values.iloc[SHUFFLE],
        lambda values: values.reset_index(drop=True),
    ],
)
@pytest.mark.parametrize("samples", [None, SHEET[["site"]].add_prefix("other ").iloc[SHUFFLE]])
def test_values_in_place_of_names(form, samples):
    expected = given(X, Y, samples=ROLES, **BY_NAME)
    values = {option: form(ROLES[name]) for option, name in BY_NAME.items()}
    inputs = given(X, Y.iloc[::-1], samples=samples, **values)
    for name in ("z", "weights", "groups"):
        assert_array_equal(getattr(inputs.data, name), getattr(expected.data, name))
    assert inputs.foldid == expected.foldid


def test_values_follow_the_rows_of_x():
    weights, kept = ROLES["w"].to_numpy(), np.arange(12) != 3
    for y, options in ((Y[kept], {"match": "common"}), (Y, {"ignore": "s03"})):
        found = given(X, y, weights=weights, **options).data.weights
        assert_allclose(found, weights[kept] / weights[kept].mean())
    frame = X.join(ROLES["w"]).reset_index().iloc[SHUFFLE]
    for series in (frame["w"], frame["w"].sort_index()):
        found = given(frame.drop(columns="w"), Y, weights=series).data.weights
        assert_allclose(found, frame["w"] / frame["w"].mean())
    with pytest.raises(mcreg.InputError, match="`weights` has 11 rows, and X has 12"):
        mcreg.fit(X, Y, weights=weights[1:])
    with pytest.raises(mcreg.InputError, match="only in X"):
        mcreg.fit(X, Y, weights=ROLES["w"].add_prefix("other"))


def test_values_are_recorded_by_name_and_hash():
    runs = [
        mcreg.fit(X, Y, weights=w, covariates={"age": SHEET["age"]}, out=f"run{i}", **POINT)
        for i, w in enumerate((ROLES["w"], ROLES["w"], ROLES["w"] ** 2))
    ]
    options = mcreg.load("run0").run["options"]
    assert (options["weights"], options["covariates"]) == ("(weights)", ["age"])
    assert runs[0].run["inputs"] == runs[1].run["inputs"] != runs[2].run["inputs"]
    assert "weighted by (weights)" in runs[0].summary()


@pytest.mark.parametrize(
    "covariates",
    [
        SHEET,
        SHEET.to_numpy(),
        SHEET["age"],
        SHEET["site"].to_numpy(),
        {"age": SHEET["age"].to_numpy()},
        np.c_[np.ones(12), SHEET["age"]],
    ],
)
def test_predict_takes_the_covariates_as_they_were_given(covariates):
    result = mcreg.fit(X.to_numpy(), Y.to_numpy(), covariates=covariates, **POINT)
    predicted = result.predict(X.to_numpy(), samples=covariates)
    assert result.schema.terms
    assert_allclose(predicted.mean(), Y.mean())
