"""`predict --given` and `--interval`."""

import io
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mcreg
from mcreg.sklearn import MCRegressorCV

SIGMA = 0.8 ** np.abs(np.subtract.outer(range(4), range(4)))
B = np.array([[1, 0, -1, 2], [0, 1, 1, 0], [0, 0, 0, 0.0]])
QUICK = {"tau": "inf", "jobs": 1}


def sample(n, seed, df=np.inf):
    """Linear responses with the residual covariance SIGMA; with finite `df`, heavy tails."""
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(n, 3)), rng.multivariate_normal(np.zeros(4), SIGMA, n)
    return x, x @ B + noise * (np.sqrt(df / rng.chisquare(df, (n, 1))) if df < np.inf else 1)


def with_gaps(y, share, seed=0):
    return np.where(np.random.default_rng(seed).random(y.shape) < share, np.nan, y)


def covered(intervals, y):
    return ((intervals["lower"] <= y.ravel()) & (y.ravel() <= intervals["upper"])).to_numpy()


@pytest.fixture
def study(run):
    """A result, new samples, and a shuffled file with gaps of two of their four responses."""
    x, y = oracles.frames(n=70)
    for name, frame in {"X": x[:60], "Y": y[:60], "new": x[60:], "truth": y[60:]}.items():
        frame.to_csv(f"{name}.csv")
    part = y[60:].iloc[::-1, [2, 0]].copy()
    part.iloc[0] = np.nan
    part.to_csv("part.csv")
    run("cv --tau inf -o out")
    return part, y[60:]


def printed(result, index=0):
    return pd.read_csv(io.StringIO(result.stdout), index_col=index)


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_the_gaussian_closed_form_at_large_n(gaps):
    (x, y), (new, truth) = sample(6000, 1), sample(200, 2)
    given = with_gaps(truth, 0.5)
    expected, half_widths = np.where(np.isnan(given), new @ B, given), np.zeros(truth.shape)
    for i, h in enumerate(np.isnan(given)):
        slopes = np.linalg.solve(SIGMA[~h][:, ~h], SIGMA[~h][:, h])
        expected[i, h] += (truth - new @ B)[i, ~h] @ slopes
        half_widths[i, h] = 1.645 * np.sqrt(np.diag(SIGMA[h][:, h] - SIGMA[h][:, ~h] @ slopes))
    found = mcreg.cv(x, with_gaps(y, gaps), **QUICK).predict(new, given=given, interval=0.9)
    assert np.std(found["predicted"] - expected.ravel()) < 0.04
    assert_allclose((found["upper"] - found["lower"]) / 2, half_widths.ravel(), 0.07)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_coverage_under_heavy_tails_and_narrower_intervals_when_responses_are_given(gaps):
    hits, widths = [], []
    for seed in range(15):
        (x, y), (new, truth) = sample(80, seed, 3), sample(200, 100 + seed, 3)
        result, given = mcreg.cv(x, with_gaps(y, gaps), **QUICK), truth * [np.nan, 1, 1, 1]
        both = [result.predict(new, given=g, interval=0.9, extrapolate=True) for g in (None, given)]
        hits.append([covered(each, truth)[::4].mean() for each in both])
        widths.append([each["upper"][0] - each["lower"][0] for each in both])
    assert (np.abs(np.mean(hits, axis=0) - 0.91) < 0.03).all()
    assert np.mean(widths, axis=0) @ [0.85, -1] > 0


def test_intervals_hold_for_a_new_subject():
    hits = []
    for seed in range(15):
        (x, y), (new, truth), subject = sample(25, seed), sample(300, 99), np.arange(150) // 6
        noise = np.random.default_rng(seed).normal(0, 0.01, (150, 4))
        result = mcreg.cv(x[subject] + noise[:, :3], y[subject] + noise, groups=subject, **QUICK)
        intervals = result.predict(new, given=truth * [np.nan, 1, 1, 1], interval=0.9)
        hits.append(covered(intervals, truth)[::4].mean())
    assert 0.88 < np.mean(hits) < 0.97


def test_more_responses_than_samples():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 5))
    y = np.c_[x[:, :1], rng.normal(size=(80, 2))] @ rng.normal(size=(3, 600))
    y += rng.normal(0, 0.2, y.shape)
    result, given = mcreg.cv(x[:30], with_gaps(y[:30], 0.1), **QUICK), y[30:].copy()
    given[:, :100] = np.nan
    alone, helped = (result.predict(x[30:], given=g, truth=y[30:]) for g in (None, given))
    assert helped["mse"][:100].mean() < 0.08 < 1 < alone["mse"][:100].mean()
    assert max(matrix.size for matrix in result.matrices.values()) <= y[:30].size


@pytest.mark.parametrize(
    "options",
    [{"penalty": name} for name in ("group", "scad", "nuclear", "ridge", "none")]
    + [{"rank": 2, "penalty": "group"}, {"per_response": True}, {"select": "1se"}]
    + [{"penalty": "lasso,ridge", "select": "blend"}, {"repeats": 2}],
)
def test_every_kind_of_model_fills_the_gaps_of_its_training_data(options):
    x, y = sample(150, 0)
    given = with_gaps(y, 0.15)
    result, gaps = mcreg.cv(x, given, **QUICK, **options), np.isnan(given)
    filled, plain = result.predict(x, given=given).to_numpy(), result.predict(x).to_numpy()
    assert_array_equal(filled[~gaps], y[~gaps])
    assert np.square(filled - y)[gaps].mean() < 0.6 * np.square(plain - y)[gaps].mean()


def test_a_file_of_given_responses_is_joined_by_id_and_by_name(run, study):
    part, truth = study
    plain = printed(run("predict out new.csv"))
    filled = printed(run("predict out new.csv --given part.csv"))
    assert filled.index.equals(truth.index)
    assert_allclose(filled.loc[part.index[1:], part.columns], part[1:])
    assert_allclose(filled[-1:], plain[-1:])  # Nothing of that sample was measured.
    scores = printed(run("predict out new.csv --given part.csv --truth truth.csv --interval 0.9"))
    assert scores["n"].tolist() == [1, 10, 1, 10]
    assert_allclose(scores["mse"].iloc[1], np.square(filled - truth).iloc[:, 1].mean())
    long = printed(run("predict out new.csv --given part.csv --interval 0.9"), None)
    assert long.columns.tolist() == ["id", "response", "predicted", "lower", "upper"]
    assert_allclose(long["predicted"], filled.to_numpy().ravel())
    assert long["id"].tolist() == truth.index.repeat(4).tolist()
    assert scores["coverage"].iloc[1] == covered(long, truth.to_numpy())[1::4].mean()


def test_given_responses_that_do_not_fit(run, study):
    part, _ = study
    part.rename(index={"s61": "s16x"}).to_csv("typo.csv")
    for truth in ("", "--truth truth.csv"):
        assert "'s16x'" in run(f"predict out new.csv --given typo.csv {truth}", 2).stderr
    part.set_axis([part.columns[0], "oops"], axis=1).to_csv("name.csv")
    assert "'oops'" in run("predict out new.csv --given name.csv").stderr
    part.iloc[1, 0] = 5000
    part.to_csv("units.csv")
    result = run("predict out new.csv --given units.csv")
    assert f"'s68' (by '{part.columns[0]}')" in result.stderr
    assert printed(result).isna().sum(axis=1).tolist() == [0] * 8 + [2, 0]
    assert "would replace" in run("predict out new.csv --given part.csv -o part.csv", 2).stderr


def test_too_few_samples_for_the_level(caplog):
    x, y = sample(30, 0)
    y[12:, 0] = np.nan
    result = mcreg.cv(x, y, **QUICK)
    assert result.predict(x[:1], interval=0.95)["lower"].isna().tolist() == [True] + [False] * 3
    assert "needs 19 training samples. The intervals of 'y1'" in caplog.text
    with pytest.raises(mcreg.InputError, match="needs 99 training samples"):
        result.predict(x, interval=0.99)


def test_results_that_lack_the_residuals_say_what_to_run(run, study):
    run("fit --tau inf --lambda 0.1 -o plain")
    assert "Run mcreg cv" in run("predict plain new.csv --interval 0.9", 2).stderr
    assert "selected model" in run("predict out new.csv --interval 0.9 --select 1se", 2).stderr
    run("predict out new.csv --interval 0.9 --select min")
    for manifest in (Path(__file__).parents[1] / "results/format-1").glob("*/cv.csv"):
        with pytest.raises(mcreg.InputError, match="Rerun mcreg cv"):
            mcreg.load(manifest.parent).predict("new.csv", interval=0.9)
        return
    pytest.fail("There is no result of cv in format 1.")


@pytest.mark.parametrize("select", ["min", "blend"])
def test_scikit_learn_gives_what_the_result_gives(select):
    (x, y), (new, truth) = sample(60, 0), sample(9, 1)
    options = {"penalty": ["lasso", "ridge"], "select": select, "tau": np.inf}
    model, given = MCRegressorCV(**options).fit(x, y), with_gaps(truth, 0.4)
    result = mcreg.cv(x, y, **options)
    expected = result.predict(new, given=given, interval=0.8)
    assert_allclose(model.predict(new, given).ravel(), expected["predicted"])
    lower, upper = model.predict_interval(new, 0.8, given)
    assert_allclose(np.c_[lower.ravel(), upper.ravel()], expected[["lower", "upper"]])
    assert_allclose(
        model.diagnostics(new)["leverage"], result.predict(new, diagnostics=True)["leverage"]
    )
    with pytest.raises(ValueError, match="shape"):
        model.predict(new, given[:, :2])


def test_a_prediction_from_given_responses_can_be_wild(caplog):
    rng = np.random.default_rng(0)
    x, net, tare = rng.normal(size=(80, 2)), rng.uniform(50, 150, 80), rng.uniform(2, 7, 80)
    result = mcreg.cv(x, np.c_[net + tare, net, tare], **QUICK)
    found = result.predict(x[:2], given=[[135, 130, np.nan], [135, 70, np.nan]])
    assert_allclose(found.iloc[:, 2], [5, np.nan], 1e-2)
    assert "'2' (by 'y3')" in caplog.text


def test_given_responses_in_other_units_are_noticed(caplog):
    x, y = oracles.frames(n=70, noise=0.1)
    result, known = mcreg.cv(x[:60], y[:60] + 10, **QUICK), y[60:].iloc[:, :1] + 10
    result.predict(x[60:], given=known)
    assert "Check their units" not in caplog.text
    result.predict(x[60:], given=known / 100)
    assert "of 10 samples" in caplog.text
    with pytest.raises(mcreg.InputError, match="no prediction can be scored"):
        result.predict(x[60:], given=known, truth=known)


def test_every_table_and_notice_names_a_frames_rows_by_its_index(caplog):
    x, y = (frame.reset_index(drop=True) for frame in oracles.frames())
    result, new = mcreg.cv(x, y, **QUICK), x[:4].copy()
    new.iloc[2] *= 1000
    assert result.predict(new, interval=0.9).query("predicted.isna()")["id"].unique() == [2]
    assert 2 in result.predict(new, diagnostics=True).query("flag")["id"].tolist()
    assert "data: '2' (by" in caplog.text
    alone = result.predict(x.iloc[1], given=y.iloc[1, :2])
    assert_allclose(alone, result.predict(x[:2], given=y.iloc[:2, :2])[1:])


def test_given_responses_for_some_samples_and_from_a_sheet(run, study):
    part, truth = study
    expected = run("predict out new.csv --given part.csv").stdout
    part[1:].to_csv("fewer.csv")
    result = run("predict out new.csv --given fewer.csv")
    assert result.stdout == expected
    assert "no row for 1 sample" in result.stderr
    with pd.ExcelWriter("new.xlsx") as book:
        truth.to_excel(book, sheet_name="all")
        part.to_excel(book, sheet_name="some")
    assert "--given-sheet" in run("predict out new.csv --given new.xlsx", 2).stderr
    both = "--given new.xlsx --given-sheet some --truth new.xlsx --y-sheet all"
    assert printed(run(f"predict out new.csv {both}"))["n"].tolist() == [1, 10, 1, 10]


def test_samples_that_the_given_table_lacks_are_not_called_left_out(run, study):
    part, _ = study
    expected = run("predict out new.csv --given part.csv").stdout
    part.rename(index={part.index[0]: "stranger"}).to_csv("other.csv")
    assert "differ" in run("predict out new.csv --given other.csv", 2).stderr
    result = run("predict out new.csv --given other.csv --match common")
    assert result.stdout == expected
    assert "no row for 1 sample" in result.stderr
    assert "Left out: 1 id only in other.csv ('stranger')." in result.stderr


def test_tables_in_different_orders_need_ids_in_x(run, study):
    pd.read_csv("new.csv", index_col=0).to_csv("bare.csv", index=False)
    line = "predict out bare.csv --given part.csv --truth truth.csv"
    assert "different orders" in run(line, 2).stderr
