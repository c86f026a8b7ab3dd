"""A model meets files from other runs: other alleles, names, batches and gaps."""

import numpy as np
import oracles
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose

import mcreg

pytestmark = pytest.mark.usefixtures("here")
FIT = {"tau": "inf", "lambda_": 0.01}
RNG = np.random.default_rng(0)
IDS = [f"P{i}" for i in range(60)]
G = RNG.binomial(2, 0.4, (60, 4))
TRAITS = pd.DataFrame(G @ RNG.normal(size=(4, 2)) + RNG.normal(size=(60, 2)), IDS, ["u", "v"])
X, Y = oracles.frames(n=60, p=5)


def genotypes(form, flipped=(), ids=("rs1", "rs2", "rs3", "rs4"), chromosome="23", other="G"):
    flip = np.isin(range(4), flipped)
    g, a1, a2 = np.where(flip, 2 - G, G), np.where(flip, other, "A"), np.where(flip, "A", other)
    positions, path = [100, 200, 300, 400], f"g{RNG.integers(10**9)}.{form}"
    if form == "bed":
        variants = {"sid": ids, "chromosome": [chromosome] * 4, "bp_position": positions}
        to_bed(path, g, {"iid": IDS, "allele_1": a1, "allele_2": a2} | variants)
    elif form == "raw":
        start = {"FID": 0, "IID": IDS, "PAT": 0, "MAT": 0, "SEX": 1, "PHENOTYPE": -9}
        counts = {f"{name}_{allele}": each for name, allele, each in zip(ids, a1, g.T, strict=True)}
        pd.DataFrame(start | counts).to_csv(path, sep=" ", index=False)
    else:
        start = {"CHR": chromosome, "SNP": ids, "(C)M": 0, "POS": positions}
        start |= {"COUNTED": a1, "ALT": a2}
        pd.DataFrame(start | dict(zip(IDS, g, strict=True))).to_csv(path, sep="\t", index=False)
    return path


@pytest.mark.parametrize("trained", ["bed", "raw", "traw"])
@pytest.mark.parametrize("new", ["bed", "raw", "traw"])
def test_counts_of_the_other_allele_are_converted(trained, new):
    mcreg.fit(genotypes(trained), TRAITS, out="out", **FIT)
    expected = mcreg.fit(G, TRAITS.to_numpy(), **FIT).predict(G)
    assert_allclose(mcreg.load("out").predict(genotypes(new, [0, 2])), expected, rtol=1e-4)


@pytest.mark.parametrize("new", ["bed", "traw"])
def test_variants_match_by_position_and_alleles(new):
    result = mcreg.fit(path := genotypes("bed", ids=["."] * 4), TRAITS, **FIT)
    renamed = genotypes(new, [1], ids=list("abcd"), chromosome="chrX")
    assert_allclose(result.predict(renamed), result.predict(path))
    with pytest.raises(mcreg.InputError, match="other alleles for 4 variants"):
        result.predict(genotypes(new, chromosome="X", other="C"))


@pytest.mark.parametrize("trained", ["bed", "raw", "traw"])
@pytest.mark.parametrize(
    ("a1", "a2", "written", "copies"),
    [("0", "A", 0, 2), ("0", "G", 0, 0), ("A", "0", 2, 2), ("G", "0", 2, 0)],
)
def test_a_variant_that_is_monomorphic_in_the_new_samples(trained, a1, a2, written, copies):
    variants = {"sid": ["rs1", "rs2", "rs3", "rs4"], "allele_1": [a1, *"AAA"]}
    variants["allele_2"] = [a2, *"GGG"]
    to_bed("new.bed", np.c_[[written] * 60, G[:, 1:]], {"iid": IDS} | variants)
    expected = mcreg.fit(G, TRAITS.to_numpy(), **FIT).predict(np.c_[[copies] * 60, G[:, 1:]])
    found = mcreg.fit(genotypes(trained), TRAITS, **FIT).predict("new.bed")
    assert_allclose(found, expected, rtol=1e-4)


def test_one_allele_of_a_split_site_does_not_stand_for_another():
    raw = pd.read_csv(genotypes("raw"), sep=" ").rename(columns={"rs2_A": "rs1_C"})
    raw.to_csv("all.raw", sep=" ", index=False)
    raw.drop(columns="rs1_C").to_csv("fewer.raw", sep=" ", index=False)
    result, plain = mcreg.fit("all.raw", TRAITS, **FIT), mcreg.fit(G, TRAITS.to_numpy(), **FIT)
    assert_allclose(result.predict("all.raw"), plain.predict(G), rtol=1e-4)
    with pytest.raises(mcreg.InputError, match=r"lacks 1 column.*'rs1_C'"):
        result.predict("fewer.raw")
    expected = plain.predict(np.where(np.arange(4) == 1, G.mean(axis=0), G))
    assert_allclose(result.predict("fewer.raw", impute="mean"), expected, rtol=1e-4)


def test_the_shared_allele_of_a_split_site_names_neither_variant():
    variants = {"sid": ["rs1", "rs1", "rs3", "rs4"], "bp_position": [100, 100, 300, 400]}
    to_bed("g.bed", G, {"iid": IDS, "allele_1": list("ACAA"), "allele_2": ["G"] * 4} | variants)
    with pytest.raises(mcreg.InputError, match="lacks 2 columns"):
        mcreg.fit("g.bed", TRAITS, **FIT).predict(genotypes("raw", [0]))


def test_a_negative_position_leaves_a_variant_out():
    to_bed("g.bed", G, {"iid": IDS, "sid": list("abcd"), "bp_position": [1, -2, 3, 4]})
    assert mcreg.fit("g.bed", TRAITS, **FIT).schema.predictors == list("acd")


def test_rare_variants_that_count_the_major_allele_are_no_damage():
    g = 2 - RNG.binomial(2, 0.01, (58, 150))
    g[-1] = 2
    to_bed("g.bed", g, {"iid": IDS[:58]})
    assert mcreg.fit("g.bed", TRAITS[:58], **FIT).sizes.p == 150


def test_an_absent_predictor_gets_its_training_mean(caplog):
    result = mcreg.fit(X, Y, **FIT)
    with pytest.raises(mcreg.InputError, match=r"'x1'.*impute=\"mean\""):
        result.predict(X.drop(columns="x1"))
    filled = result.predict(X.assign(x1=X["x1"].mean()))
    assert_allclose(result.predict(X.drop(columns="x1"), impute="mean"), filled)
    assert_allclose(result.predict(X.assign(x1=np.nan), impute="mean"), filled)
    sizes = (result.coef()[1:].mul(X.std(), axis=0) / Y.std()).pow(2).sum(axis=1)
    assert f"They have {sizes['x1'] / sizes.sum():.0%} of the model" in caplog.text


def test_names_match_loosely_on_request():
    result, renamed = mcreg.fit(X, Y, **FIT), X.add_suffix("_TC21").iloc[:, ::-1]
    with pytest.raises(mcreg.InputError, match='match="loose"'):
        result.predict(renamed)
    assert_allclose(result.predict(renamed, match="loose"), result.predict(X))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("form", ["named", "renamed", "bare", "ids"])
def test_a_detection_limit_follows_its_variable(header, form):
    x = X.abs() + np.arange(1, 6)
    x.to_csv("x.csv", header=header, index=False)
    mcreg.fit("x.csv", Y.to_numpy(), below_limit="half", out="out", **FIT)
    new, result = x[:3].astype(object), mcreg.load("out")
    new.iloc[1, 1] = x.iloc[:, 1].min() / 2
    expected = result.predict(new.to_numpy(float))
    new.iloc[1, 1] = "<LOD"
    new = new.add_suffix("_b").iloc[:, ::-1] if form == "renamed" else new
    new.to_csv("new.csv", header=form in ("named", "renamed"), index=form != "bare")
    assert_allclose(result.predict("new.csv", match="loose"), expected)


def test_a_new_level_is_predicted_at_the_training_average():
    batch = pd.DataFrame({"batch": list("aabc") * 15}, X.index)
    result = mcreg.fit(X, Y.add(np.arange(60) % 4, axis=0), covariates=batch, **FIT)
    with pytest.raises(mcreg.InputError, match='new_levels="average"'):
        result.predict(X.assign(batch="d"))
    average = sum(result.predict(X.assign(batch=level)) for level in "aabc") / 4
    assert_allclose(result.predict(X.assign(batch="d"), new_levels="average"), average)


def test_a_plot_of_new_samples_takes_the_remedies_that_its_errors_suggest():
    result = mcreg.fit(X.assign(batch=list("ab") * 30), Y, covariates="batch", **FIT)
    new = X.drop(columns="x1").assign(batch="c")
    remedies = {"impute": "mean", "new_levels": "average"}
    figure = result.plot(newx=new, truth=Y, responses=Y.columns[0], **remedies)
    points = np.asarray(figure.axes[0].collections[0].get_offsets())
    expected = np.c_[result.predict(new, **remedies).iloc[:, 0], Y.iloc[:, 0]]
    assert_allclose(np.sort(points, None), np.sort(expected, None))


def test_dates_as_a_factor_get_a_notice():
    days = pd.DataFrame({"day": ["2023-03-01", "2023-03-08"] * 30}, X.index)
    assert mcreg.fit(X, Y, covariates=days, **FIT).notice("dates_as_factor")


def test_a_shifted_cohort_is_noticed_and_an_ordinary_one_is_not(caplog):
    rng = np.random.default_rng(1)
    for draw in (rng.standard_normal, lambda shape: rng.binomial(2, 0.05, shape) * 1.0):
        result = mcreg.fit(x := draw((60, 30)), x[:, :2] + rng.normal(size=(60, 2)), **FIT)
        for n in [5, 20, 200] * 10:
            result.predict(draw((n, 30)))
        assert "as a whole" not in caplog.text
    result.predict(draw((20, 30)) - 1)
    assert "as a whole are shifted" in caplog.text


def test_a_sample_without_measurements_is_not_predicted(caplog):
    result, new = mcreg.cv(X, Y, impute="mean", tau="inf"), X[:4].copy()
    new.iloc[0], new.iloc[1, :2] = np.nan, np.nan
    assert list(result.predict(new).isna().any(axis=1)) == [True, False, False, False]
    assert "measured in 1 sample: 's00'" in caplog.text
    assert result.predict(new, diagnostics=True)["flag"].iloc[0]


@pytest.mark.parametrize("ids", [True, False])
def test_training_samples_in_the_truth_are_counted(caplog, ids):
    x, y = (X, Y) if ids else (X.to_numpy(), Y.to_numpy())
    result = mcreg.cv(x[:40], y[:40], tau="inf")
    result.predict(x[40:], truth=y[40:])
    assert "used in training" not in caplog.text
    result.predict(x[25:], truth=y[25:])
    assert "15 of the 35 samples" in caplog.text


def test_a_new_code_for_missing_values_adds_to_those_of_training():
    result, new = mcreg.fit(X, Y, na="0", impute="mean", **FIT), X[:3].copy()
    new.iloc[0, 0], new.iloc[1, 1] = 0, 555
    new.to_csv("new.csv")
    expected = result.predict(new.replace([0, 555], np.nan))
    assert_allclose(result.predict("new.csv", na="555"), expected)
