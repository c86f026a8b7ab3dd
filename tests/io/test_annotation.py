"""Tables are transposed, and whatever is not a measurement is left out."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from saved_tables import CLEAN, SHEET, SHUFFLE, X, Y, assert_clean, given, read, saved, with_cell

import mcreg

pytestmark = pytest.mark.usefixtures("here")


def test_transposed_files():
    study = read(X.T, Y.iloc[::-1].T, transpose="both")
    assert_array_equal(study.data.x.values, X)
    assert_array_equal(study.data.y, Y)
    assert (study.schema.predictors, study.samples) == (list(X), list(X.index))


@pytest.mark.parametrize("names", [[7157, 672, 1956, 4609], [850.5, 900.5, 950.5, 1000.5]])
def test_transposed_variables_that_are_named_by_numbers(names):
    study = read(X.set_axis(pd.Index(names, name="probe"), axis=1).T, transpose="x")
    assert_array_equal(study.data.x.values, X)
    assert study.schema.predictors == list(map(str, names))


def annotated(frame, **columns):
    """The variables in rows, after columns of annotation."""
    return pd.DataFrame(columns, frame.columns).join(frame.T)


def tabs(frame, **options):
    return frame.to_csv(sep="\t", index=False, **options)


NAMES, POSITIONS = list(X), [100, 250, 300, 420]
SERIES = "".join(f'!Series_line\t"a {i}"\n' for i in range(60)) + "!series_matrix_table_begin\n"
LAYOUTS = {
    "GCT": "#1.2\n4\t12\n" + tabs(annotated(X, Name=NAMES, Description=list("abcd"))),
    "GCT with no descriptions": "#1.2\n4\t12\n" + tabs(annotated(X, Name=NAMES, Description="")),
    "GCT with na": "#1.2\n4\t12\n" + tabs(annotated(X, NAME=NAMES, Description="na")),
    "BED": tabs(
        annotated(X, **{"#chr": 1}, start=POSITIONS, end=9, pid=NAMES, gid="g", strand="+")
    ),
    "featureCounts": "# Program\n" * 50
    + tabs(annotated(X, Geneid=NAMES, Chr="1;1", Start="5;9", Strand="+;+", Length=POSITIONS)),
    "GEO": SERIES + tabs(annotated(X, ID_REF=NAMES)) + "!series_matrix_table_end\n",
    "traw": tabs(annotated(X, CHR=[1, 1, 2, "X"], SNP=NAMES, **{"(C)M": 0.5}, POS=7, ALT="T")),
    "BIMBAM": tabs(annotated(X, a=NAMES, b="A", c="T"), header=False).replace("\t", ", "),
    "BED with no header": tabs(annotated(X, a="chr1", b=POSITIONS, c=9, d=NAMES), header=False),
    "cBioPortal": tabs(annotated(X, Hugo_Symbol=NAMES, Entrez_Gene_Id=[7, None, 12, 90])),
    "BIOM": "# From biom\n" + tabs(annotated(X, **{"#OTU ID": NAMES}).assign(taxonomy="k; p")),
    "peaks": tabs(annotated(X, mz=[1.5, 2.5, 3.5, 4.5], rt=0.5, compound=NAMES)),
    "row numbers": annotated(X, gene=NAMES).reset_index(drop=True).to_csv(),
    "Parquet": annotated(X, gene=NAMES, biotype="coding", length=POSITIONS).to_parquet(index=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_annotation_beside_the_samples_is_left_out(layout):
    has_ids = layout not in ("BIMBAM", "BED with no header")
    inputs = read(LAYOUTS[layout], Y.iloc[SHUFFLE] if has_ids else Y, transpose="x")
    assert_clean(inputs)
    assert inputs.schema.predictors == NAMES
    assert layout == "GEO" or "of annotation in X.csv" in inputs.log.notices[0].text()
    with pytest.raises(mcreg.InputError, match="--transpose x"):
        read(LAYOUTS[layout])


def test_annotation_that_both_files_have_is_not_a_sample():
    x, y = (
        annotated(X, gene=NAMES, tag=[901, 77, 5, 3100]),
        annotated(Y, gene=list(Y), tag=[55, 81]),
    )
    with pytest.raises(mcreg.InputError, match="--ignore tag"):
        read(tabs(x), tabs(y), transpose="both")
    assert_clean(read(tabs(x), tabs(y), transpose="both", ignore="tag"))


def test_a_sample_of_text_is_not_annotation():
    for sample in ("s00", "s03", "s11"):
        with pytest.raises(mcreg.InputError, match=sample):
            read(X.T.assign(**{sample: "failed"}), transpose="x", match="common")


def test_a_fault_in_a_transposed_file_is_shown_where_it_is():
    with pytest.raises(mcreg.InputError, match=r"row 'x3' \(line 4\), column 's02': '<1'"):
        read(with_cell(X, 2, "x3", "<1").T, transpose="x")


def test_repeated_and_empty_names():
    names = ["MARCH", "MARCH.1", "MARCH", ""]
    inputs = read(X.set_axis(names, axis=1).T, transpose="x")
    assert_clean(inputs)
    assert inputs.schema.predictors == ["MARCH", "MARCH.1", "MARCH.2", "row4"]
    assert read(CLEAN.replace("x2", "x1")).schema.predictors == ["x1", "x1.1", "x3", "x4"]
    with pytest.raises(mcreg.InputError, match="more than one row named 'y'"):
        read(X, Y.set_axis(["y", "y"], axis=1).T, transpose="y")


def test_plinks_leading_columns():
    pedigree = {"FID": X.index, "IID": X.index, "PAT": 0, "MAT": 0, "SEX": [1, 2] * 6}
    fam = pd.DataFrame(pedigree | {"PHENOTYPE": Y["y1"]})
    raw = fam.join(X).to_csv(sep=" ", index=False)
    inputs = read(raw)
    assert_clean(inputs)
    assert "'PAT', 'MAT', 'SEX', 'PHENOTYPE'" in inputs.log.notices[0].text()
    assert_array_equal(read(raw, covariates="SEX").data.z[:, 0], fam["SEX"])
    saved("y.fam", fam[::-1].to_csv(sep=" ", index=False, header=False))
    assert_clean(given("X.csv", "y.fam"), X, Y[["y1"]])


def test_ignore_drops_columns_and_rows_of_any_file():
    x = pd.concat([X, X[:1].astype(object).map(lambda _: "-").set_axis(["note"])]).assign(line="a")
    y = with_cell(Y, 3, "y1", "lost").assign(remark="b").iloc[SHUFFLE]
    kept = X.drop(index="s03", columns="x2"), Y.drop("s03")
    options = {"ignore": "line,remark,note,s03,x2", "samples": SHEET, "covariates": "age"}
    assert_clean(read(x, y, **options), *kept)
    assert_clean(read(x.T, y.T, transpose="both", **options), *kept)
    with pytest.raises(mcreg.InputError, match=r"row 8 \(line 9\), column 'y1': 'bad'"):
        read(x, with_cell(y.sort_index(), 7, "y1", "bad"), **options)
    with pytest.raises(mcreg.InputError, match="--ignore names 'x9'"):
        read(X, ignore="x9")


def test_an_ignored_sample_leaves_a_file_without_ids_too():
    for y in (Y, Y.drop("s03")):
        inputs = read(X, y.reset_index(drop=True), ignore="s03")
        assert_clean(inputs, X.drop("s03"), Y.drop("s03"))
    assert not any("s03" in str(notice.to_json()) for notice in inputs.log.notices)


def test_ignore_knows_numbered_columns():
    inputs = given(X.to_numpy(), Y.to_numpy(), ignore="x2,y1")
    assert_clean(inputs, X.drop(columns="x2"), Y[["y2"]])
    assert inputs.schema.predictors == ["x1", "x3", "x4"]


def test_a_transposed_table_of_only_annotation():
    with pytest.raises(mcreg.InputError, match="has no samples"):
        read("gene,symbol\ng1,A\ng2,B\n", transpose="x")
