"""New samples are matched to a model by name."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from saved_tables import CLEAN, POINT, SHEET, SHUFFLE, X, Y, called, saved

import mcreg

pytestmark = pytest.mark.usefixtures("here")


def test_predict_matches_by_name():
    result = mcreg.fit(X, Y, **POINT)
    coefficients = result.coef()
    expected = X @ coefficients[1:] + coefficients.iloc[0]
    other = X[["x3", "x1", "x4", "x2"]].assign(tissue="liver", extra=np.nan)
    assert_allclose(result.predict(saved("new.csv", other)), expected)
    assert_allclose(result.predict(saved("new.csv", other[:1])), expected[:1])
    assert_allclose(result.predict(saved("new.csv", other.set_index("tissue"))), expected)
    assert_allclose(result.predict(X.to_numpy()), expected)
    with pytest.raises(mcreg.InputError, match="that the model uses: 'x1'"):
        result.predict(X.drop(columns="x1"))
    with pytest.raises(mcreg.InputError, match="3 columns and the model has 4"):
        result.predict(X.to_numpy()[:, :3])


def test_predict_needs_only_the_predictors_in_use():
    result = mcreg.fit(X, Y, tau=5, lambda_=1)
    used = X.loc[:, result.coef()[1:].any(axis=1)]
    assert 0 < used.shape[1] < 4
    assert result.predict(used).equals(result.predict(X))


def test_predict_knows_a_header_of_numbers_and_the_id_column():
    x = called(X.set_axis(["9.5", "3.5", "7.5", "1"], axis=1), range(12, 0, -1), "patient")
    result = mcreg.fit(x, Y.to_numpy(), **POINT)
    assert_allclose(result.predict(saved("new.csv", x.reset_index(drop=True))), result.predict(x))
    x, y = called(X, range(12, 0, -1), "patient"), called(Y, range(12, 0, -1), "patient")
    result = mcreg.fit(saved("X.csv", x), saved("Y.csv", y), **POINT)
    assert list(result.predict(saved("new.csv", x[:2])).index) == ["12", "11"]


def test_predict_applies_levels_and_means_from_training():
    gappy = X.mask(np.eye(12, 4) > 0)
    result = mcreg.fit(gappy, Y, samples=SHEET, covariates="site", impute="mean", **POINT)
    expected = result.predict(gappy.fillna(gappy.mean()), samples=SHEET)
    assert_allclose(expected.mean(), Y.mean())
    assert_allclose(result.predict(gappy[2:3], samples=SHEET), expected[2:3])
    assert_allclose(result.predict(gappy.join(SHEET)), expected)
    with pytest.raises(mcreg.InputError, match="not fitted with 'z'"):
        result.predict(X, samples=SHEET.assign(site="z"))
    with pytest.raises(mcreg.InputError, match="is `samples` missing"):
        result.predict(X)


def test_truth_is_joined_and_only_its_observed_cells_are_scored():
    result, truth = mcreg.fit(X, Y, **POINT), Y.mask(np.eye(12, 2) > 0)
    scores = result.predict(X, truth=saved("truth.csv", truth.iloc[SHUFFLE, ::-1]))
    mse = ((result.predict(X) - truth) ** 2).mean()
    assert scores["n"].tolist() == [11, 11]
    assert_allclose(scores[["mse", "r2"]], np.c_[mse, 1 - mse / truth.var(ddof=0)])


@pytest.mark.parametrize("prefix", ["", "nm"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("rows", [1, 4])
def test_a_shifted_header_is_not_a_sample(prefix, order, rows):
    waves = np.arange(1100, 1108, 2)
    result = mcreg.fit(X.set_axis([f"{prefix}{w}" for w in waves], axis=1), Y, **POINT)
    new = X.set_axis(waves + 0.3, axis=1).iloc[:rows, ::order].reset_index(drop=True)
    with pytest.raises(mcreg.InputError, match=r"1100'.*'1100\.3'"):
        result.predict(saved("new.csv", new))
    assert len(result.predict(saved("new.csv", new.to_csv(header=False, index=False)))) == rows


def test_names_that_are_numbers_match_in_any_spelling():
    x = X.set_axis([1100, 1102, 1104, 1106], axis=1)
    result = mcreg.fit(x, Y, **POINT)
    new = x.rename(columns=float).iloc[:, ::-1]
    assert_allclose(result.predict(saved("new.csv", new)), result.predict(x))


def test_a_name_may_repeat_only_as_it_did_in_training():
    twins = saved("new.csv", CLEAN.replace("x2", "x1"))
    expected = mcreg.fit(X, Y, **POINT).predict(X)
    assert_allclose(mcreg.fit(twins, Y, **POINT).predict(twins), expected)
    with pytest.raises(mcreg.InputError, match="more than one column named 'x1'"):
        mcreg.fit(X, Y, **POINT).predict(twins)


def test_ignored_rows_keep_the_index_right():
    result = mcreg.fit(X, Y, **POINT)
    pd.testing.assert_frame_equal(result.predict(X, ignore="s01"), result.predict(X.drop("s01")))


def test_two_column_ids_and_replicates_in_new_samples():
    pairs = pd.MultiIndex.from_product([list("abc"), range(4)], names=["plate", "well"])
    x, y = (frame.set_axis(pairs).reset_index() for frame in (X, Y))
    result = mcreg.fit(x, y, id="plate,well", **POINT)
    assert result.predict(saved("new.csv", x)).index[1] == "a_1"
    assert result.predict(x, truth=saved("y.csv", y[::-1].reset_index(drop=True))).equals(
        result.predict(x, truth=y)
    )
    scores = mcreg.fit(X, Y, **POINT).predict(pd.concat([X, X]), truth=Y)
    assert scores["n"].tolist() == [24, 24]


def test_an_imputed_value_of_a_new_sample_is_noticed(caplog):
    x, y = oracles.frames()
    result = mcreg.fit(x, y, penalty="ridge", lambda_=0.1, tau="inf", impute="mean")
    new = x[:3].copy()
    new.iloc[1, 2] = np.nan
    assert_allclose(result.predict(new), result.predict(new.fillna(x.mean())))
    assert caplog.text.count("lacks 1 value that the model uses") == 1
