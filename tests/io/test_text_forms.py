"""Files as people save them give the right numbers, or a message that names the cause."""

import bz2
import csv
import gzip
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from saved_tables import (
    CLEAN,
    X,
    Y,
    assert_clean,
    read,
    with_cell,
)

import mcreg

pytestmark = pytest.mark.usefixtures("here")


def each_line(text, change):
    return "".join(f"{change(line)}\n" for line in text.splitlines())


def r_table(frame, sep=" ", **options):
    return frame.to_csv(sep=sep, index_label=False, quoting=csv.QUOTE_NONNUMERIC, **options)


FORMS = {
    "semicolons and decimal commas": X.to_csv(sep=";", decimal=","),
    "semicolons and points": X.to_csv(sep=";"),
    "tabs and decimal commas": X.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": X.to_csv(decimal=","),
    "bars": X.to_csv(sep="|"),
    "all quoted": X.to_csv(quoting=csv.QUOTE_ALL),
    "write.table": r_table(X),
    "write.table with commas": r_table(X, ","),
    "write.table with decimal commas": r_table(X).replace(".", ","),
    "aligned columns": X.reset_index().to_string(index=False),
    "no ids": X.to_csv(index=False),
    "row numbers": X.reset_index(drop=True).to_csv(),
    "row numbers and ids": X.reset_index().to_csv(),
    "an index saved twice": X.reset_index(drop=True).to_csv(index_label="Unnamed: 0"),
    "ids last": X.assign(IID=X.index).to_csv(index=False),
    "PLINK": X.reset_index(names="IID").set_index(pd.Index([1] * 12, name="FID")).to_csv(sep=" "),
    "NumPy's header": "# " + X.to_csv(index=False, sep=" "),
    "a title": "Expression, run 2\n\n" + CLEAN,
    "a padded title": "Expression,,,,\n,,,,\nExported 1 May,,,,\n" + CLEAN,
    "a title over spaces": "All the data from the second run\n" + r_table(X),
    "comments": "# made by, the lab\n# 2024\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + X.to_csv(sep=";"),
    "empty rows": "\n" + CLEAN.replace("\ns03", "\n\n,,,,\n \ns03") + "\n\n",
    "an empty last column": each_line(CLEAN, lambda line: line + ","),
    "an empty first column": each_line(CLEAN, lambda line: "," + line),
    "a separator after each row": each_line(CLEAN, lambda r: r + "," * (not r.startswith("id"))),
    "spaces round cells": each_line(CLEAN, lambda line: " " + line.replace(",", " , ") + " "),
    "typeset minus signs": CLEAN.replace("-", "−"),
    "CRLF and a BOM": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "Parquet": X.to_parquet(),
    "Parquet with an id column": X.reset_index().to_parquet(),
    "Parquet with no ids": X.reset_index(drop=True).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_table(form):
    study = read(FORMS[form])
    assert_array_equal(study.data.x.values, X)
    assert study.schema.predictors == list(X)
    assert study.samples == list(X.index)


@pytest.mark.parametrize(
    "text",
    [
        Y["y1"].to_csv(index=False),
        Y["y1"].to_csv(index=False, header=False),
        Y["y1"].to_csv(index=False, sep=";", decimal=","),
        Y["y1"].to_csv(sep=";", decimal=","),
        Y["y1"].rename_axis(None).to_csv(),
        "A title\n" + Y["y1"].to_csv(index=False),
        "A title\n" + Y["y1"].to_csv(),
        r_table(Y[["y1"]]),
    ],
)
def test_forms_of_one_column(text):
    assert_array_equal(read(X, text).data.y, Y[["y1"]])


def test_one_bare_column_with_decimal_commas_is_ambiguous():
    x, y = (
        X.to_csv(sep=";", decimal=","),
        Y["y1"].to_csv(index=False, header=False, sep=";", decimal=","),
    )
    with pytest.raises(mcreg.InputError, match="--y-dec"):
        read(x, y)
    assert_array_equal(read(x, y, y_dec=",").data.y, Y[["y1"]])


def test_thousands_marks():
    big = (X * 1000).round(1)
    english = big.map("{:,}".format)
    assert_array_equal(read(english).data.x.values, big)
    german = english.map(lambda cell: cell.translate(str.maketrans(",.", ".,")))
    assert_array_equal(read(german.to_csv(sep=";")).data.x.values, big)
    whole = big.round().astype(int).map("{:,}".format).to_csv(sep="\t")
    with pytest.raises(mcreg.InputError, match="could be decimal or set off thousands"):
        read(whole)
    assert_array_equal(read(whole, dec=".").data.x.values, big.round())


@pytest.mark.parametrize(
    ("names", "index"),
    [
        ([1100, 1102.5, 1105, 1107.5], True),
        (range(4), False),
        ([9, 186, 42, 7], False),
        ([4.5, 3, 2, 1], False),
    ],
)
def test_headers_of_numbers(names, index):
    study = read(
        X.set_axis(list(map(str, names)), axis=1).to_csv(index=index), Y.to_csv(index=False)
    )
    assert study.schema.predictors == list(map(str, names))
    assert_array_equal(study.data.x.values, X)


@pytest.mark.parametrize("names", [[400, 410, 420, 430], [400.5, 410.5, 420.5, 430.5]])
def test_headers_of_numbers_in_both_files_are_not_taken_for_a_sample(names):
    x = X.set_axis(names, axis=1).to_csv(index=False)
    with pytest.raises(mcreg.InputError, match="could be a header or a sample"):
        read(x, x.replace("4", "5"))
    assert read(x, Y.to_csv(index=False, header=False), x_header=True).data.x.values.shape == (
        12,
        4,
    )


@pytest.mark.parametrize("code", ["NA", "NaN", "#N/A", ".", ""])
@pytest.mark.parametrize("shape", [{}, {"index": False}, {"index": False, "header": False}])
def test_missing_codes(code, shape):
    y = Y.copy()
    y.iloc[0, 0] = y.iloc[5] = y.iloc[11] = np.nan
    assert_array_equal(read(X, y.to_csv(na_rep=code, **shape)).data.y, y)


def test_an_empty_line_in_one_column_is_a_missing_value():
    y = with_cell(Y[["y1"]], 4, "y1", np.nan)
    assert_array_equal(read(X, y.to_csv(index=False).replace('""', "")).data.y, y.astype(float))


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (with_cell(X, 2, "x3", "<0.01"), r"X.csv, row 3 \(line 4\), column 'x3': '<0.01'"),
        (with_cell(X, 0, "x1", "<0.01").to_csv(index=False), r"row 1 .* column 'x1': '<0.01'"),
        (with_cell(X, 2, "x3", "Inf"), r"row 3 \(line 4\), column 'x3': 'Inf'"),
        (with_cell(X, 2, "x3", "1_000"), "'1_000' is not a usable number"),
        (with_cell(X, 2, "x3", "1,5"), "'1,5' is not a usable number.*--dec"),
        (with_cell(X, 2, "x3", np.inf).astype(float).to_parquet(), "row 3, column 'x3': 'inf'"),
        (with_cell(X, 2, "x3", ""), "row 3 .* column 'x3': a value is missing.*--impute mean"),
        (X.assign(sex=["f", "m"] * 6), "column 'sex' holds text.*--covariates"),
        (X.set_index(pd.Index(["f", "m"] * 6, name="sex")), "column 'sex'.*--covariates"),
        (CLEAN.replace("x2", "id"), "more than one column named 'id'"),
        (CLEAN.replace("x2", ""), "column 3 has values but no name"),
        (CLEAN.replace("x2", "(Intercept)"), "mcreg adds its own"),
        (CLEAN.replace("s04,", "s04,1,"), "line 6, has 6 cells"),
        (CLEAN[:-20], "line 13, has 3 cells"),
        (CLEAN.replace("s04", '"s04'), "quote in line 6 is never closed"),
        (CLEAN.replace(",x3,x4", ""), "3 names in its header, and 5 cells"),
        ("", "is empty"),
        ("\n , \n", "is empty"),
        ("id,x1,x2\n", "has no rows of data"),
        (gzip.compress(CLEAN.encode())[:-30], "cut off or damaged"),
        (X.to_parquet()[:-30], "cut-off or damaged Parquet"),
        (b"PK\x03\x04" + bytes(40), "is a workbook"),
        (bytes(range(256)), "is not text"),
        (with_cell(X, 2, "x3", "1,234"), "'1,234' is not a usable number"),
        (
            X.assign(x1="1.234").to_csv(sep=";", decimal=","),
            "'1.234' is not a usable.*--dec",
        ),
        (X.assign(x1=X["x1"].map("{}%".format)).to_csv(index=False), "'2.7877%' is not a usable"),
        (X.to_csv(index=False).replace("x1,", ""), "column 1 has values but no name"),
        (CLEAN.replace("s00", ",mg,mg,g,g\ns00"), "second row of text"),
        (X.T, "--transpose x"),
        (X.T.to_csv(index=False, header=False), "--transpose x"),
        (X.assign(y1=Y["y1"]), "both hold 'y1', with the same values"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_files_name_the_cause(x, message):
    with pytest.raises(mcreg.InputError, match=message):
        read(x)


def test_headers_of_numbers_over_counts():
    x, y = (frame.abs().mul(3).astype(int).rename_axis("sample") for frame in (X, Y))
    study = read(x.set_axis([7157, 1956, 4609, 672], axis=1), y.set_axis([6, 12], axis=1))
    assert (study.schema.responses, study.samples) == (["6", "12"], list(X.index))
    bare = [
        pd.DataFrame(part).to_csv(index=False) for part in (x.values[:, :3], x.values[::-1, 1:])
    ]
    assert_array_equal(read(*bare).data.y, x.values[::-1, 1:])
    turned = [
        frame.set_axis(pd.Index([71, 9, 40, 5][: frame.shape[1]], name="entrez"), axis=1).T
        for frame in (x, y)
    ]
    study = read(*turned, transpose="both")
    assert (study.schema.responses, study.samples) == (["71", "9"], list(X.index))


def test_a_title_above_a_header_of_numbers():
    text = "NIR spectra, 2020\n" + X.set_axis([850, 900, 950, 990], axis=1).to_csv(index=False)
    assert_array_equal(read(text, Y.to_csv(index=False)).data.x.values, X)


def test_empty_rows_never_shift_files_that_pair_by_position():
    x, y = (frame.reset_index(drop=True) for frame in (X, Y))
    x_text, y_text = x.drop(2).reindex(x.index).to_csv(index=False), y.to_csv(index=False)
    assert np.isnan(read(x_text, y_text, impute="mean").data.x.values[2]).all()
    with pytest.raises(mcreg.InputError, match="empty rows in different places"):
        read(x_text, y.drop(5).reindex(y.index).to_csv(index=False), impute="mean")
    with pytest.raises(mcreg.InputError, match=r"has 12 rows and Y.csv has 11"):
        read(x.to_csv(index=False), y[1:].to_csv(index=False) + "\n")
    Path("new.csv").write_text(x_text)
    assert len(mcreg.fit(x, y, tau=5, lambda_=0.1, impute="mean").predict("new.csv")) == 12


def test_responses_can_be_picked_from_a_wider_file():
    study = read(X.join(Y), X.join(Y).assign(note="a b"), responses="y2,y1")
    assert_array_equal(study.data.y, Y[["y2", "y1"]])
    assert study.schema.predictors == list(X)


NAMES = st.text("abXé*,;-/()' 1", min_size=1, max_size=6).map(lambda name: f"g{name}".strip())
NUMBERS = st.floats(-1e30, 1e30).filter(lambda value: value % 1) | st.just(np.nan)


@st.composite
def saved_tables(draw):
    n, q = draw(st.integers(3, 50)), draw(st.integers(2, 5))
    values = np.random.default_rng(draw(st.integers(0, 99))).normal(size=(n, q))
    values[1:3] = draw(st.lists(NUMBERS, min_size=q, max_size=q))
    names = draw(st.lists(NAMES, min_size=q, max_size=q, unique=True))
    frame = pd.DataFrame(values, [f"s {i}" for i in range(n)], names)
    sep, dec = draw(st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " ."]))
    text = frame.to_csv(
        sep=sep,
        decimal=dec,
        index=draw(st.booleans()),
        index_label=draw(st.sampled_from(["id", "sample", False])),
        na_rep=draw(st.sampled_from(["NA", "NaN", "."] + [""] * (sep != " "))),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
    )
    data = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return frame, draw(st.sampled_from([bytes, gzip.compress]))(data)


def predictors_for(frame):
    return pd.DataFrame({"x1": np.sqrt(np.arange(len(frame)) + 0.5)}, frame.index)


@settings(max_examples=300)
@given(saved_tables())
def test_a_table_in_any_form_reads_back_exactly(saved):
    frame, data = saved
    study = read(predictors_for(frame), data, keep_extremes=True)
    assert_array_equal(study.data.y, frame)
    assert study.schema.responses == list(frame)


@settings(max_examples=400)
@given(
    st.sampled_from([form for form in FORMS.values() if len(form) < 5000]),
    st.floats(0, 1),
    st.integers(0, 30),
    st.sampled_from([b"", b",", b'"', b"\n", b"\0", b"\xff", b";", b" ", b"\t", b"e"]),
)
def test_a_damaged_table_gives_a_clear_error_or_the_undamaged_cells(form, share, length, patch):
    data = form.encode() if isinstance(form, str) else form
    place = int(share * len(data))
    try:
        x = read(data[:place] + patch + data[place + length :]).data.x.values
    except mcreg.InputError as error:
        assert "X.csv" in str(error)
    else:
        assert sum(np.isin(row, kept).sum() for row, kept in zip(X.values, x, strict=True)) >= 40


def test_the_numbers_of_id_columns_are_not_names():
    ids = pd.DataFrame({"FID": np.arange(12) // 3 + 1, "IID": np.arange(12) % 3 + 1}, X.index)
    x, y = (ids.join(frame) for frame in (X, Y))
    x, y = (f.to_csv(sep=" ", index=False, header=False) for f in (x, y.iloc[np.r_[3:12, :3]]))
    assert y.startswith("2 1 ")
    assert_clean(read(x, y, id="1,2"))


@pytest.mark.parametrize(("columns", "first"), [(["y1"], np.nan), (["y1"], 1), (["y1", "y2"], 1)])
def test_ids_in_a_first_row_with_few_numbers_are_not_a_header(columns, first):
    y = Y[columns].copy()
    y.iloc[0] = first
    text = y.set_index(X.index, append=True).to_csv(sep=" ", header=False, na_rep="NA")
    assert_array_equal(read(X, text).data.y, y)
