"""Every option that an error suggests mends that error."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from saved_tables import CLEAN, SHEET, SHUFFLE, X, Y, assert_clean, called, read, with_cell

import mcreg

pytestmark = pytest.mark.usefixtures("here")
PLAIN_X, PLAIN_Y = X.reset_index(drop=True), Y.reset_index(drop=True)
BATCHES = SHEET.assign(k=[1, 2, "2b"] * 4)
TAGS = np.arange(12) ** 2 + 50
_SUGGESTION = re.compile(r"[Gg]ive (--[a-z-]+)(?:[ =]('[^']*'|[.,](?= )|\S*[^\s.,]))?")
_SWITCHES = {"--keep-extremes", "--header"}


def workbook():
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        X.to_excel(writer, sheet_name="raw data")
        X.to_excel(writer, sheet_name="copy")
    return buffer.getvalue()


def with_total(frame):
    return pd.concat([frame, frame.sum().to_frame("Grand total").T]).rename_axis("id")


def bare(frame):
    return frame.to_csv(header=False, index=False)


# Each case has X, Y, the options given, and the options that the error must suggest.
CASES = {
    "text": (X.assign(**{"a, b": ["f", "m"] * 6}), Y, {}, "ignore covariates"),
    "text in Y": (X, Y.assign(sex=["f", "m"] * 6), {}, "ignore covariates"),
    "text beside a sheet": (X.assign(s=["f", "m"] * 6), Y, {"samples": SHEET}, "ignore covariates"),
    "ids in a later column": (PLAIN_X.assign(line=X.index), PLAIN_Y, {}, "ignore id"),
    "a second label": (X.assign(line=list("abcdefghijkl")), Y, {}, "ignore"),
    "a word": (X, with_cell(Y, 2, "y1", "n. d."), {}, "na"),
    "infinity": (X, with_cell(Y, 2, "y1", np.inf).astype(float).to_parquet(), {}, "na"),
    "a gap": (with_cell(X, 2, "x1", ""), Y, {}, "impute"),
    "a code": (X, with_cell(Y, 2, "y1", -999), {}, "na keep_extremes"),
    "two codes": (X, with_cell(with_cell(Y, 2, "y1", -99), 3, "y1", -999), {}, "na keep_extremes"),
    "a level": (X, Y, {"samples": BATCHES, "covariates": "k"}, "categorical"),
    "totals": (with_total(X), with_total(Y), {}, "ignore keep_extremes"),
    "totals in X alone": (with_total(X), Y, {}, "match ignore"),
    "units": (CLEAN.replace("s00", "unit,mg,mg,g,g\ns00"), Y, {}, "ignore"),
    "an intercept": (X.assign(**{"(Intercept)": 1}), Y, {}, "ignore"),
    "an empty response": (X, Y.assign(y3=np.nan), {}, "ignore"),
    "a copy": (X.assign(copy=Y["y1"]), Y, {}, "ignore"),
    "a shared column": (X.assign(y1=Y["y1"]), Y, {}, "ignore"),
    "X transposed": (X.T, Y, {}, "transpose"),
    "Y transposed too": (X.T, Y.T, {"transpose": "x"}, "transpose"),
    "both transposed": (X.T, Y.T, {}, "transpose"),
    "sheets": (workbook(), Y, {}, "x_sheet"),
    "shifted ids": (called(X, range(1, 13)), called(Y, range(2, 14)), {}, "match match"),
    "a lost sample": (X, Y[1:], {}, "match ignore"),
    "a short sheet": (X, Y, {"samples": SHEET[1:], "covariates": "age"}, "match ignore"),
    "a prefix": (X, Y.rename("P_{}".format).iloc[SHUFFLE], {}, "match"),
    "replicates": (called(X, "abcd" * 3, "id"), called(Y[:4], "abcd", "id"), {}, "groups"),
    "replicates in both": (called(X, "abcd" * 3, "id"), called(Y, "abcd" * 3, "id"), {}, "groups"),
    "categories first": (called(X, "fm" * 6, "sex"), PLAIN_Y, {}, "groups covariates"),
    "a counter": (called(X, range(1, 13), "No"), PLAIN_Y, {}, "id ignore id"),
    "a counter beside ids": (X.assign(No=range(1, 13)), Y, {}, "ignore id"),
    "subjects": (X.assign(subject=np.arange(12) // 2), Y, {}, "groups ignore id"),
    "like numbers": (called(X, TAGS, "ear"), called(Y, TAGS, "tag").iloc[SHUFFLE], {}, "id id"),
    "like numbers and no headers": (
        bare(called(X, TAGS).reset_index()), bare(called(Y, TAGS)[::-1].reset_index()), {}, "id id",
    ),
    "family numbers": (
        called(X, TAGS, "IID"),
        bare(pd.DataFrame({"f": np.arange(12) // 3 + 1, "i": TAGS}).join(PLAIN_Y)), {}, "ignore",
    ),
    "numeric annotation": (
        X.T.assign(size=[900, 70, 55, 3100]), Y.T.assign(size=[55, 81]), {"transpose": "both"},
        "ignore keep_extremes",
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_a_suggested_option_mends_the_error(case):
    x, y, options, expected = CASES[case]
    with pytest.raises(mcreg.InputError) as stop:
        read(x, y, **options)
    suggested = [
        (flag[2:].replace("-", "_"), flag in _SWITCHES or shlex.split(value)[0])
        for flag, value in _SUGGESTION.findall(str(stop.value))
    ]
    assert [name for name, _ in suggested] == expected.split(), stop.value
    for name, value in suggested:
        assert read(x, y, **options | {name: value}).data.shape[0] >= 11


@pytest.mark.parametrize(
    ("text", "message", "option"),
    [
        (X.to_csv(sep=":"), "give --sep", {"x_sep": ":"}),
        (PLAIN_X.set_axis([400, 410, 420, 430], axis=1), "--x-header", {"x_header": True}),
        (
            (X * 1e3).round().astype(int).map("{:,}".format).to_csv(sep="\t"),
            "--dec .",
            {"dec": "."},
        ),
    ],
    ids=["sep", "header", "dec"],
)
def test_the_options_on_a_files_layout_mend_their_errors(text, message, option):
    y = PLAIN_Y.set_axis([70, 80], axis=1).to_csv(index=False)
    with pytest.raises(mcreg.InputError, match=message):
        read(text, y if "x_header" in option else PLAIN_Y)
    assert read(text, PLAIN_Y, **option).data.shape == (12, 4, 2)


def test_a_limit_that_cannot_be_halved():
    x = with_cell(X, 2, "x1", "<-4")
    with pytest.raises(mcreg.InputError, match="Give --below-limit limit"):
        read(x, below_limit="half")
    assert read(x, below_limit="limit").data.x.values[2, 0] == -4


def test_a_variable_that_is_always_below_an_unstated_limit():
    x = X.assign(trace="<LOD")
    with pytest.raises(mcreg.InputError, match=r"'trace'.*as in <0\.5.*--ignore"):
        read(x, below_limit="half")
    assert_clean(read(x, below_limit="half", ignore="trace"))
    assert_clean(read(X.assign(trace="<0.5"), below_limit="half"), X.assign(trace=0.25))


def test_a_needless_transpose():
    with pytest.raises(mcreg.InputError, match="leave out --transpose"):
        read(X, transpose="x")


def test_a_late_cell_with_the_other_decimal_mark():
    x = pd.DataFrame({"a": [*range(59), "0,5"], "b": np.arange(60) % 7}).rename("s{}".format)
    y = pd.DataFrame({"y": np.arange(60) % 11}, x.index)
    with pytest.raises(mcreg.InputError, match="give --dec ,"):
        read(x.to_csv(sep="\t"), y.to_csv(sep="\t"))
    assert read(x.to_csv(sep="\t"), y.to_csv(sep="\t"), dec=",").data.x.values[-1, 0] == 0.5


def test_a_first_row_that_looks_like_a_header_and_is_a_sample():
    x = PLAIN_X.set_axis([400, 410, 420, 430], axis=1)
    y = PLAIN_Y.set_axis([70, 80], axis=1)
    with pytest.raises(mcreg.InputError, match="give --no-header"):
        read(x, y)
    assert_clean(read(x, y, header=False), [x.columns, *x.values], [y.columns, *y.values])


def test_levels_that_differ_in_case():
    options = {"samples": SHEET.assign(site=list("aAb") * 4), "covariates": "site"}
    with pytest.raises(mcreg.InputError, match="--categorical"):
        read(X, **options)
    assert read(X, categorical="site", **options).schema.levels == {"site": ["A", "a", "b"]}


def test_a_shared_heading_of_ids_is_no_reason_to_transpose():
    with pytest.raises(mcreg.InputError, match="name a column of ids with --id"):
        read(called(X, TAGS, "ear"), called(Y, TAGS, "ear")[1:], id="none")


def test_integer_ids_that_are_also_the_groups():
    x, y = called(X, TAGS, "animal"), called(Y, TAGS, "animal").iloc[SHUFFLE]
    with pytest.raises(mcreg.InputError, match="give --id animal"):
        read(x, y, groups="animal")
    assert_clean(read(x, y, groups="animal", id="animal"))
