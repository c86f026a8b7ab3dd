"""Samples are joined by id."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_tables import (
    POINT,
    SHEET,
    SHUFFLE,
    X,
    Y,
    assert_clean,
    called,
    from_r,
    read,
)

import mcreg
from mcreg.notices.wording import Audience

pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize(
    ("ids", "x_name", "y_name"),
    [
        (X.index, "id", "cell line"),
        (["007", "07", "7", "10E1", "100", *"1234568"], "sample", "sample"),
        (range(101, 113), "patient", "patient"),
        (range(1, 13), "Sample_ID", "iid"),
        (range(101, 113), "patient", None),
        (range(101, 113), "id", "mouse"),
        (range(1, 13), None, None),
        (["NA", "1.5", *"abcdefghij"], None, None),
    ],
)
def test_rows_in_another_order_are_joined(ids, x_name, y_name):
    x, y, sheet = called(X, ids, x_name), called(Y, ids, y_name), called(SHEET, ids, x_name)
    study = read(x, y.iloc[SHUFFLE], samples=sheet.iloc[::-1], covariates="age")
    assert_array_equal(study.data.x.values, X)
    assert_array_equal(study.data.y, Y)
    assert_array_equal(study.data.z, SHEET[["age"]])
    assert study.samples == list(map(str, ids))
    assert not any("position" in notice.text() for notice in study.log.notices)


@pytest.mark.parametrize("name", ["id", "patient"])
@pytest.mark.parametrize("ids", [range(1, 13), range(101, 113), X.index])
def test_a_column_of_ids_beats_row_numbers(name, ids):
    x, y, sheet = (called(frame, ids, name).reset_index() for frame in (X, Y, SHEET))
    sheet = from_r(sheet.iloc[::-1])
    for other in (from_r(y.iloc[SHUFFLE]), from_r(y.iloc[SHUFFLE]).sort_values(name)):
        study = read(from_r(x), other, samples=sheet, covariates="age")
        assert_array_equal(
            np.c_[study.data.x.values, study.data.y, study.data.z], np.c_[X, Y, SHEET.age]
        )


@pytest.mark.parametrize("place", [1, 2])
def test_integer_ids_in_a_later_column(place):
    x, y = (frame.reset_index(drop=True) for frame in (X, Y))
    x.insert(place, "Patient no", range(101, 113))
    y.insert(place, "patient_no", np.arange(101.0, 113))
    study = read(x, y.iloc[SHUFFLE].reset_index(drop=True))
    assert_array_equal(np.c_[study.data.x.values, study.data.y], np.c_[X, Y])


def test_counts_under_shared_names_are_not_ids():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame({"a": X["x1"].values, "TP53": rng.permutation(900)[:12]}) for _ in "xy")
    assert read(x, y.assign(a=Y["y1"].values)).schema.predictors == ["a", "TP53"]


def test_row_numbers_in_a_named_column_are_ambiguous():
    y = called(Y, range(1, 13), "patient").iloc[SHUFFLE]
    with pytest.raises(mcreg.InputError, match="--id patient"):
        read(from_r(X), y)
    assert_array_equal(read(from_r(X), y, id="patient").data.y, Y)


def test_rankings_never_move_rows():
    x, y = (frame.rank().astype(int).reset_index(drop=True) for frame in (X, Y))
    assert mcreg.fit(x.to_numpy(), y.to_numpy(), **POINT).run["sizes"]["p"] == 4
    with pytest.raises(mcreg.InputError, match="in another order"):
        read(x, y)
    assert_array_equal(read(x, y, match="position").data.y, y)
    x, y = (called(frame, range(1, 13), "id") for frame in (X, Y))
    sheet = SHEET.assign(run=SHUFFLE + 1).reset_index(drop=True)
    with pytest.raises(mcreg.InputError, match="--id run"):
        read(x, y, samples=sheet, covariates="age")
    joined = read(x, y, samples=sheet, covariates="age", id="run").data.z
    assert_array_equal(joined, sheet.sort_values("run")[["age"]])
    study = read(x, y, samples=sheet.assign(mouse=range(1, 13)), covariates="age")
    assert_array_equal(study.data.z, SHEET[["age"]])


def test_one_repeated_integer_id_does_not_turn_off_the_join():
    x, y = called(X, range(101, 113), "patient"), called(Y, [102, *range(102, 113)], "patient")
    with pytest.raises(mcreg.InputError, match="repeats the ids '102'"):
        read(x, y.iloc[SHUFFLE])


def test_ids_saved_as_floats():
    x, y = called(X, range(1, 13), "id"), called(Y, np.arange(1.0, 13), "id")
    assert_array_equal(read(x, y.iloc[SHUFFLE]).data.y, Y)


def test_row_numbers_do_not_pick_from_a_longer_sheet():
    with pytest.raises(mcreg.InputError, match="4 ids only in samples"):
        read(
            from_r(X[4:]),
            from_r(Y[4:]),
            samples=called(SHEET, range(1, 13), "id"),
            covariates="age",
        )


def test_common_samples_need_ids():
    with pytest.raises(mcreg.InputError, match="--match common needs ids"):
        read(X.reset_index(drop=True), Y, match="common")


def test_frames_are_joined_by_their_default_index_too():
    x, y = (frame.reset_index(drop=True) for frame in (X, Y))
    result = mcreg.fit(x, y, **POINT)
    assert mcreg.fit(x, y.iloc[SHUFFLE], **POINT).coef().equals(result.coef())
    assert not result.run["notices"]
    assert result.predict(x[4:7]).index.equals(x.index[4:7])
    assert_allclose(result.predict(x.iloc[4]), result.predict(x[4:5]))


@pytest.mark.parametrize("y", [called(Y, range(12)), Y, Y.reset_index(drop=True)])
def test_a_counter_pairs_by_position_and_says_so(y):
    study = read(called(X, range(1, 13)), y)
    assert_array_equal(study.data.y, Y)
    assert study.schema.predictors == list(X)
    assert "paired by position" in study.log.notices[0].text()


def test_a_sheet_joins_the_ids_of_y_when_x_has_none():
    study = read(X.reset_index(drop=True), Y, samples=SHEET.iloc[SHUFFLE], covariates="age")
    assert_array_equal(study.data.z, SHEET[["age"]])


def test_a_sheet_may_hold_its_ids_anywhere_and_describe_more_samples():
    sheet = SHEET.assign(line=SHEET.index).iloc[SHUFFLE].reset_index(drop=True)
    study = read(X[2:], Y[2:], samples=sheet, covariates="age")
    assert_array_equal(study.data.z, SHEET[["age"]][2:])
    assert "2 ids only in samples.csv" in study.log.notices[0].text()


def test_ids_that_differ():
    x, y = called(X, range(1, 13)), called(Y, range(2, 14))
    message = r"1 id only in X.csv \('1'\); 1 id only in Y.csv \('13'\).*common.*position"
    with pytest.raises(mcreg.InputError, match=message):
        read(x, y)
    common = read(x, y, match="common").data
    assert_array_equal(np.hstack([common.x.values, common.y]), np.hstack([X[1:], Y[:-1]]))
    assert_array_equal(read(x, y, match="position").data.y, Y)
    with pytest.raises(mcreg.InputError, match=r"only in X.csv \('s00'\)"):
        read(X, Y, samples=SHEET[1:], covariates="age")
    assert read(X, Y, samples=SHEET[1:], covariates="age", match="common").samples == list(
        X.index[1:]
    )


def test_repeated_ids_point_to_groups_and_can_be_groups():
    x, y = (called(frame, np.repeat(list("abcdef"), 2), "id") for frame in (X, Y))
    with pytest.raises(mcreg.InputError, match=r"repeats the ids 'a', 'b'.*--groups"):
        read(x, y)
    study = read(x, y, groups="id")
    assert study.data.groups.tolist() == [i // 2 for i in range(12)]
    assert study.schema.responses == list(Y)


def test_rows_with_repeated_ids_must_agree():
    x, y = (called(frame, np.repeat(list("abcdef"), 2), "id") for frame in (X, Y))
    with pytest.raises(mcreg.InputError, match="disagree"):
        read(x, y.iloc[SHUFFLE], groups="id")


def test_unequal_counts_without_ids():
    with pytest.raises(mcreg.InputError, match=r"X.csv has 12 rows and Y.csv has 10"):
        read(X.reset_index(drop=True), Y[:10].reset_index(drop=True))


def test_the_id_option():
    x, y = (frame.assign(code=np.arange(12) / 4).reset_index(drop=True) for frame in (X, Y))
    assert_array_equal(read(x, y.iloc[SHUFFLE].reset_index(drop=True), id="code").data.y, Y)
    x, y = called(X, range(12), "dose"), called(Y, range(5, 17), "dose")
    assert read(x, y, id="none").schema.predictors == ["dose", *X]
    with pytest.raises(mcreg.InputError, match="has the --id 'code'"):
        read(X, Y, id="code")


def bare(frame, *columns):
    """A file with no header, and these columns before the frame's."""
    lead = pd.DataFrame(dict(enumerate(columns)), frame.index)
    return lead.join(frame).to_csv(sep=" ", header=False, index=False)


def test_fid_and_iid_are_a_pair_where_iid_repeats():
    pairs = pd.MultiIndex.from_product([["F1", "F2", "F3"], range(1, 5)], names=["FID", "IID"])
    x, y = X.set_axis(pairs), Y.set_axis(pairs)
    inputs = read(x, y.iloc[SHUFFLE])
    assert_clean(inputs)
    assert (inputs.schema.id_column, inputs.samples[1]) == ("FID,IID", "F1_2")
    assert_clean(read(x, y[4:8], match="common"), X[4:8], Y[4:8])
    assert_clean(read(x, y.iloc[SHUFFLE].to_csv(header=False)))
    assert_clean(read(called(X, map("{0[0]}_{0[1]}".format, pairs)).T, y[::-1], transpose="x"))
    x, y = (frame.rename_axis(["plate", "well"]) for frame in (x, y))
    assert_clean(read(x, y.iloc[SHUFFLE], id="plate,well"))


IIDS = np.arange(4100, 4184, 7)


@pytest.mark.parametrize("ids", [IIDS, X.index.to_numpy()])
@pytest.mark.parametrize("families", ["the ids", 0, "fam"])
def test_plink_phenotypes_without_a_header(ids, families):
    y = bare(Y.iloc[SHUFFLE], ids[SHUFFLE] if families == "the ids" else families, ids[SHUFFLE])
    assert_clean(read(called(X, ids, "IID"), y))


@pytest.mark.parametrize("start", [0, 1])
def test_a_counter_without_a_header_is_not_a_variable(start):
    inputs = read(bare(X, np.arange(12) + start))
    assert_clean(inputs)
    assert "row numbers" in inputs.log.inputs["x"]["read_as"]
    assert read(bare(X, np.arange(12) + start), id="none").data.shape[1] == 5


@pytest.mark.parametrize(
    ("name", "values"),
    [("tag", IIDS), ("X", SHUFFLE + 1), ("patient", SHUFFLE**2), ("plot_id", np.arange(12) // 2)],
)
def test_numbers_that_may_be_ids_are_neither_dropped_nor_fitted(name, values):
    x = pd.DataFrame({name: values}).join(X.reset_index(drop=True))
    with pytest.raises(mcreg.InputError, match=f"'{name}'.*--id"):
        read(x)
    assert_clean(read(x, id="none"), x)
    assert_clean(read(x, ignore=name))


def test_integer_tables_with_shared_names_keep_their_first_column():
    rng = np.random.default_rng(0)
    x, y = (pd.DataFrame(rng.permutation(900)[:36].reshape(12, 3), columns=[*"abc"]) for _ in "xy")
    assert_clean(read(x, y, match="position"), x, y)
    with pytest.raises(mcreg.InputError, match=r"--id a\b.*--id none"):
        read(x, y)


@pytest.mark.parametrize("unit", ["{} mg", "{}mg", "{:.0f} mg/dL", "{} ± 0.2"])
def test_a_first_column_with_units_is_not_dropped_as_ids(unit):
    y = Y.assign(y1=(Y["y1"].abs() * 1000).map(unit.format)).reset_index(drop=True)
    with pytest.raises(mcreg.InputError, match="column 'y1' holds text"):
        read(X.reset_index(drop=True), y)


@pytest.mark.parametrize(
    ("x_form", "y_form"),
    [
        ("X{}", "{}"),
        ("S-{}", "s.{}"),
        ("0_S{}", "S{}"),
        ("/runs/7/S{}.sorted.bam", "S{}"),
        ("S{0}_S{0}", "S{}"),
        ("TCGA.{}.01A", "tcga-{}"),
        ("mouse00{}", "{}"),
    ],
)
def test_loose_matching(x_form, y_form):
    x, y = called(X, map(x_form.format, IIDS), "id"), called(Y, map(y_form.format, IIDS), "tag")
    with pytest.raises(mcreg.InputError, match="--match loose") as stop:
        read(x, y.iloc[SHUFFLE])
    assert "--match position" not in str(stop.value)
    sheet = called(SHEET, y.index, "line")[::-1]
    inputs = read(x, y.iloc[SHUFFLE], match="loose", samples=sheet, covariates="age")
    assert_clean(inputs)
    assert_array_equal(inputs.data.z, SHEET[["age"]])
    assert not any("4100" in notice.text(Audience.REPORT) for notice in inputs.log.notices)


def test_a_loose_match_is_one_to_one_and_cuts_no_number():
    x = called(X, ["a-1", "A1", *"bcdefghijk"], "id")
    with pytest.raises(mcreg.InputError, match="differ"):
        read(x, called(Y, ["a.1", "a_1", *"bcdefghijk"], "id"), match="loose")
    x, y = (called(f, [f"S{k + i}" for i in range(12)], "id") for f, k in ((X, 100), (Y, 200)))
    with pytest.raises(mcreg.InputError, match="differ"):
        read(x, y, match="loose")


def test_position_is_not_offered_against_the_order_of_the_ids():
    with pytest.raises(mcreg.InputError, match="--match common") as stop:
        read(X, Y.rename(index={"s03": "typo"}).iloc[SHUFFLE])
    assert "--match position" not in str(stop.value)
    assert "different orders" in read(X, Y.iloc[SHUFFLE], match="position").log.notices[0].text()


@pytest.mark.parametrize(("name", "ids"), [("id", X.index), ("leaf", IIDS), ("leaf", X.index)])
def test_replicates_get_their_subjects_row(name, ids):
    subjects = np.array([0, 1, 2, 3] * 3)
    many, few = called(X, ids[subjects], name), called(Y, ids, name)[3::-1]
    with pytest.raises(mcreg.InputError, match=f"--groups {name}"):
        read(many, few)
    sheet = called(SHEET, ids, name)
    inputs = read(many, few, groups=name, samples=sheet, covariates="age")
    assert_clean(inputs, X, Y.iloc[subjects])
    assert_array_equal(inputs.data.z, SHEET[["age"]].iloc[subjects])
    assert_array_equal(inputs.data.groups, subjects)
    assert len(set(inputs.samples)) == 12
    rows = np.argsort(-subjects, kind="stable")
    assert_clean(read(few, many, groups=name), Y.iloc[subjects[rows]], X.iloc[rows])


def test_replicates_may_have_ids_of_their_own():
    x, y = X.assign(leaf=list("abcd") * 3), called(Y[:4], "abcd", "leaf")
    assert_clean(read(x, y[::-1], groups="leaf"), X, pd.concat([y] * 3))


def test_a_sheet_cannot_bring_back_an_empty_row_that_x_and_y_both_skipped():
    x, y = (each.reset_index(drop=True) for each in (X, Y))
    x.iloc[3], y.iloc[3] = np.nan, np.nan
    with pytest.raises(mcreg.InputError, match=r"has 11 rows and samples\.csv has 12"):
        read(x, y, samples=SHEET.reset_index(drop=True), covariates="age", impute="mean")
