"""PLINK file sets. bed-reader writes them, and the same counts as a table are the oracle."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose, assert_array_equal

import mcreg
from mcreg.io.read import read
from mcreg.options import ReadOptions

GRID = {"tau": "inf,10", "n_lambda": 5, "lambda_ratio": 0.2, "tol": 1e-8, "jobs": 1, "quiet": True}


def genotypes(n=70, p=120, missing=0.0):
    rng = np.random.default_rng(0)
    x = rng.binomial(2, rng.uniform(0.05, 0.9, p), (n, p)).astype(float)
    y = x[:, :4] @ rng.uniform(1, 2, (4, 3)) + rng.normal(0, 0.5, (n, 3))
    x[rng.random(x.shape) < missing] = np.nan
    ids = pd.Index([f"s{i}" for i in range(n)], name="IID")
    return pd.DataFrame(x, ids).add_prefix("rs"), pd.DataFrame(y, ids).add_prefix("trait")


def write(x, name="X.bed", **properties):
    p = x.shape[1]
    usual = {"iid": x.index, "sid": x.columns, "allele_1": ["A"] * p, "allele_2": ["G"] * p}
    to_bed(name, x.to_numpy().copy(), usual | properties, num_threads=1)
    return name


@pytest.fixture(autouse=True)
def treated_as_large(monkeypatch, here):
    monkeypatch.setattr("mcreg.estimators.problem.OWN_COPY", 0)


@pytest.mark.parametrize("n", [5, 126, 128, 263])
def test_counts_and_products_are_those_of_the_dense_matrix(n):
    x, rng = genotypes(n, missing=0.1)[0], np.random.default_rng(1)
    stored = read(write(x), "x", ReadOptions()).part(np.arange(n), np.arange(2, 122))
    assert_array_equal(stored[:], x)
    a, (centre, scale) = rng.normal(size=(n, 11)), rng.random((2, 120))
    expected = np.nan_to_num((x.to_numpy() - centre) * scale).T @ a
    assert_allclose(stored.transposed_times(a, centre, scale), expected, atol=1e-12)


@pytest.mark.parametrize("penalty", ["lasso", "group"])
def test_cv_joins_by_id_and_imputes_within_folds(penalty):
    x, y = genotypes(missing=0.05)
    options = GRID | {"penalty": penalty, "impute": "mean", "match": "common", "ignore": "rs9,s8"}
    ours, dense = (mcreg.cv(each, y.iloc[:4:-1], **options) for each in (write(x), x))
    assert_allclose(ours.tables["cv"]["error"], dense.tables["cv"]["error"], rtol=1e-6)
    pd.testing.assert_frame_equal(ours.coef(), dense.coef(), atol=1e-6)
    assert_allclose(ours.predict("X.bed"), dense.predict(x), atol=1e-6)


def test_the_commands_take_a_file_set_and_a_phenotype_file(run):
    x, y = genotypes()
    families, within = [f"F{i // 2}" for i in range(70)], ["1", "2"] * 35
    write(x, fid=families, iid=within)
    table = y.assign(FID=families, IID=within)[["FID", "IID", *y]]
    table.iloc[::-1].to_csv("Y.txt", sep=" ", index=False)
    run("fit X.bed Y.txt --lambda 0.3 --tau 10 --jobs 1")
    assert_allclose(mcreg.load("mcreg-fit").coef(), mcreg.fit(x, y, lambda_=0.3, tau=10).coef())
    assert json.loads(Path("mcreg-fit/model.json").read_text())["counted_alleles"] == ["A"] * 120
    assert run("predict mcreg-fit X.bed").stdout.splitlines()[2].startswith("F0_2,")
    assert "lasso-1" in run("compare X.bed Y.txt --methods lasso-1 --n-lambda 3 --jobs 1").stdout
    assert "rs0" in run("stability X.bed Y.txt --pairs 5 --jobs 1").stdout


def test_predict_flips_swapped_alleles_and_refuses_others():
    x, y = genotypes(missing=0.05)
    mcreg.fit(write(x), y, lambda_=0.5, tau=10, impute="mean", out="model")
    model, new = mcreg.load("model"), x.iloc[:, ::-1]
    expected, swapped = model.predict("X.bed"), np.arange(120) % 2 == 1
    first, second = np.where(swapped, "g", "a"), np.where(swapped, "a", "g")
    first[new.columns.get_loc(model.coef().abs().sum(axis=1).idxmin())] = "T"  # an unused variant
    new = new.mask(np.broadcast_to(swapped, new.shape), 2 - new)
    assert_allclose(model.predict(write(new, "new.bed", allele_1=first, allele_2=second)), expected)
    with pytest.raises(mcreg.InputError, match=r"'rs0'.*T/C here and A/G in training"):
        model.predict(write(x, "new.bed", allele_1=["T"] * 120, allele_2=["C"] * 120))


def test_an_allele_that_no_new_sample_has_may_be_unnamed():
    x, y = genotypes()
    model, new = mcreg.fit(write(x), y, lambda_=0.5, tau=10), x.iloc[:1] * 0
    for known, copies in (("G", 0), ("A", 2)):
        write(new, "new.bed", allele_1=["0"] * 120, allele_2=[known] * 120)
        assert_allclose(model.predict("new.bed"), model.predict(new + copies))


def test_unnamed_variants_are_called_after_their_position():
    x, y = genotypes(p=4)
    write(x, sid=[".", "a", ".", "a"], chromosome=["2"] * 4, bp_position=[5, 6, 7, 8])
    names = mcreg.fit("X.bed", y, lambda_=1, tau=1).schema.predictors
    assert names == ["2:5", "a@2:6", "2:7", "a@2:8"]


def test_variants_that_share_an_id_are_told_apart_whatever_their_order():
    x, y = genotypes(p=6)
    variants = {
        "sid": np.array(["rs1", "rs1", "rs1", ".", ".", "rs2"]),
        "bp_position": np.array([10, 20, 20, 30, 30, 40]),
        "allele_1": np.array(list("AATATA")),
    }
    result = mcreg.cv(write(x, chromosome=["1"] * 6, **variants), y, **GRID)
    names = ["rs1@1:10", "rs1@1:20_A_G", "rs1@1:20_G_T", "1:30_A_G", "1:30_G_T", "rs2"]
    assert result.coef().index[1:].tolist() == names
    backwards = {name: values[::-1] for name, values in variants.items()}
    new = write(x.iloc[:, ::-1], "new.bed", chromosome=["1"] * 6, **backwards)
    assert_allclose(result.predict(new), result.predict("X.bed"))


def test_a_missing_call_needs_imputing():
    x, y = genotypes()
    x.iloc[6, 3] = np.nan
    with pytest.raises(mcreg.InputError, match=r"X.bed, row 7, column 'rs3'.*impute"):
        mcreg.fit(write(x), y)


def without_last_line(content):
    return b"".join(content.splitlines(keepends=True)[:-1])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("X.bed", lambda content: content[:-1], "X.bed has 2,162 bytes.*need 2,163"),
        ("X.bed", lambda content: b"", "X.bed is damaged"),
        ("X.bed", lambda content: content[1:], "X.bed is damaged"),
        ("X.bed", lambda content: b"\x6c\x1b\x00" + content[3:], "sample-major"),
        ("X.bed", lambda content: b"\x6c\x1b\x10" + content[3:], "PLINK 2"),
        ("X.bim", without_last_line, "119 variants"),
        ("X.bim", lambda content: b"CHR SNP CM BP A1 A2\n" + content, "X.bim, line 1, has 'BP'"),
        ("X.bim", None, "X.bim does not exist"),
        ("X.fam", without_last_line, "more samples than the 69"),
        ("X.fam", lambda content: content + b"0 extra 0 0 0 0\n", "fewer samples than the 71"),
        ("X.fam", lambda content: b"a b\n" + content, "X.fam, line 1, has 2 fields"),
        ("X.fam", lambda content: b"", "X.fam is empty"),
        ("X.fam", None, "X.fam does not exist"),
    ],
)
def test_a_damaged_file_set_is_refused(name, change, message):
    x, y = genotypes()
    write(x)
    if change:
        Path(name).write_bytes(change(Path(name).read_bytes()))
    else:
        Path(name).unlink()
    with pytest.raises(mcreg.InputError, match=message):
        mcreg.fit("X.bed", y)


def test_genotypes_are_only_predictors_with_samples_in_rows():
    x, y = genotypes()
    with pytest.raises(mcreg.InputError, match="can only be X"):
        mcreg.fit(y, write(x))
    with pytest.raises(mcreg.InputError, match="transpose"):
        mcreg.fit("X.bed", y, transpose="x")


def test_a_text_bed_table_is_told_apart_by_its_content():
    x, y = genotypes()
    write(x)
    places = pd.DataFrame({"#chr": "chr1", "start": 5, "end": 6, "gene_id": y.columns})
    places.join(y.T.reset_index(drop=True)).to_csv("Y.bed", sep="\t", index=False)
    Path("Y.bim").touch()
    ours = mcreg.fit("X.bed", "Y.bed", transpose="y", lambda_=0.3, tau=10)
    assert_allclose(ours.coef(), mcreg.fit(x, y, lambda_=0.3, tau=10).coef(), atol=1e-9)
