import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mcreg
from mcreg.data.dataset import Dataset
from mcreg.estimators.problem import Problem
from mcreg.options import Model, Selection, SolverOptions
from mcreg.selection.folds import random_folds


def notices(result):
    return " ".join(result.run["notices"])


def messy_study(n=45, missing=0.15):
    x, y = oracles.frames(n=n, p=6, missing=missing)
    x.iloc[3, 0] = x.iloc[8, 2] = np.nan
    rng = np.random.default_rng(0)
    columns = {"w": rng.uniform(0.5, 2, n), "age": rng.normal(size=n), "fold": np.arange(n) % 4}
    sheet = pd.DataFrame(columns | {"site": rng.choice(list("abc"), n)}, x.index)
    options = {"covariates": "age,site", "weights": "w", "impute": "mean", "tol": 1e-10}
    return x, y, sheet, options


@pytest.mark.parametrize("penalty", ["lasso", "nuclear"])
@pytest.mark.parametrize("scale", ["both", "none"])
@pytest.mark.parametrize(("n", "missing"), [(45, 0.15), (90, 0)])
def test_cv_is_fitting_and_predicting_each_fold(penalty, scale, n, missing):
    x, y, sheet, options = messy_study(n, missing)
    options |= {"samples": sheet, "penalty": penalty, "scale": scale, "tau": 4, "lambda_": 0.2}
    result = mcreg.cv(x, y, foldid="fold", **options)
    held_out = [sheet["fold"] == fold for fold in range(4)]
    predicted = pd.concat(
        mcreg.fit(x[~rows], y[~rows], **options).predict(x[rows], samples=sheet)
        for rows in held_out
    ).loc[x.index]
    weights = y.notna().mul(sheet["w"], axis=0)
    variance = (weights * (y - (weights * y).sum() / weights.sum()) ** 2).sum() / weights.sum()
    squares = weights * (y - predicted) ** 2
    scaled = squares / (variance if scale == "both" else 1)
    by_fold = [scaled[rows].sum().sum() / weights[rows].sum().sum() for rows in held_out]

    assert_allclose(result.tables["cv_predictions"], predicted, atol=1e-7)
    assert_allclose(result.tables["cv_folds"]["error"], by_fold)
    assert result.selected["error"] == pytest.approx(scaled.sum().sum() / weights.sum().sum())
    assert result.selected["se"] == pytest.approx(np.std(by_fold, ddof=1) / 2)
    responses = result.tables["cv_responses"]
    assert_allclose(responses["mse"], squares.sum() / weights.sum())
    assert_allclose(responses["r2"], 1 - squares.sum() / weights.sum() / variance)
    assert responses["n"].tolist() == y.notna().sum().tolist()


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_a_held_out_row_changes_nothing_that_its_fold_learns(penalty):
    x, y, sheet, options = messy_study()
    options |= {"foldid": "fold", "penalty": penalty, "tau": 2, "lambda_": 0.1}
    before = mcreg.cv(x, y, samples=sheet, **options).tables["cv_predictions"]
    x.iloc[0], y.iloc[0] = 1e4, -1e4
    sheet.loc["s00", ["w", "age"]] = 50.0
    after = mcreg.cv(x, y, samples=sheet, **options).tables["cv_predictions"]
    assert_allclose(after.iloc[4::4], before.iloc[4::4], atol=1e-8)
    assert not np.allclose(after.iloc[1::4], before.iloc[1::4], atol=0.01)


@pytest.mark.parametrize("penalty", ["lasso", "group", "nuclear"])
def test_any_number_of_jobs_gives_the_same_bits(penalty):
    x, y = oracles.problem(30, 40, 5)
    one, two = (mcreg.cv(x, y, penalty=penalty, jobs=jobs) for jobs in (1, 2))
    for name, table in one.tables.items():
        assert table.equals(two.tables[name])
    assert one.coef().equals(two.coef())


@pytest.mark.parametrize("penalty", ["lasso", "group"])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_folds_that_share_a_large_x_agree_with_folds_that_copy_it(monkeypatch, penalty, missing):
    x, y = oracles.problem(40, 300, 3, missing=missing)
    age = np.cos(np.arange(40))
    x[:, 0] += 1e3 * age  # all but explained by the covariate
    x[:, 1] += 1e8
    x[3, 2], x[:, 5] = np.nan, 7
    options = {"samples": {"age": age, "w": np.arange(40) % 4}, "covariates": "age", "weights": "w"}
    options |= {"penalty": penalty, "impute": "mean", "tau": "inf,10", "n_lambda": 8, "tol": 1e-9}
    copied = mcreg.cv(x, y, lambda_ratio=0.1, **options)
    monkeypatch.setattr("mcreg.estimators.problem.OWN_COPY", 0)
    shared = mcreg.cv(x, y, lambda_ratio=0.1, **options)
    assert_allclose(shared.tables["cv"]["error"], copied.tables["cv"]["error"], rtol=1e-8)
    assert_allclose(shared.coef(), copied.coef(), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_single_precision_products_keep_within_their_slack(monkeypatch, missing):
    x, y = oracles.problem(200, 500, 3, missing=missing)
    z = np.cos(np.arange(200))[:, None]
    x[:, :3] += np.hstack([1e3 * z, 0 * z + 1e8, 1e6 * (np.arange(200) == 0)[:, None]])
    x[3, 4], x[:, 5] = np.nan, 7
    monkeypatch.setattr("mcreg.estimators.problem.OWN_COPY", 0)
    data = Dataset.of(x, y, z, 1.0 + np.arange(200) % 3).take(np.arange(40, 200))
    problem = Problem(data, Model(), SolverOptions())
    a = problem.yt.T + 0.01
    slack = 2.1e-7 * np.linalg.norm(a, axis=0).max()
    rough, exact = problem.x.times(a, slack), problem.x.whole() @ a
    assert rough.dtype == np.float32
    assert np.abs(rough - exact).max() <= slack
    assert_allclose(problem.x.squares, np.square(problem.x.whole()).sum(axis=1), rtol=1e-9)


@pytest.mark.parametrize("model", [{}, {"penalty": "nuclear"}, {"adaptive": True, "repeats": 2}])
def test_condensed_folds_agree_with_the_rows_that_they_stand_for(monkeypatch, model):
    x, y = oracles.problem(900, 6, 3)
    x[:, 1] += 1e7
    x[:, 4], x[1:, 5] = 0.3, 0
    sheet = {"site": [f"s{i % 3}" for i in range(900)], "w": np.arange(900) % 5}
    options = {"samples": sheet, "covariates": "site", "weights": "w", "tol": 1e-9, **model}
    condensed = mcreg.cv(x, y, tau="inf,10", n_lambda=6, **options)
    monkeypatch.setattr("mcreg.data.condensing._SAMPLES_PER_VARIABLE", np.inf)
    plain = mcreg.cv(x, y, tau="inf,10", n_lambda=6, **options)
    assert_allclose(condensed.tables["cv_folds"]["error"], plain.tables["cv_folds"]["error"], 1e-6)
    assert_allclose(condensed.predict(x, samples=sheet), plain.predict(x, samples=sheet), atol=1e-6)
    assert condensed.run["notices"] == plain.run["notices"]


def test_min_and_one_se_follow_their_rules():
    x, y = oracles.problem(60)
    result, sparser = mcreg.cv(x, y), mcreg.cv(x, y, select="1se")
    cv = result.tables["cv"]
    best = cv.loc[cv["error"].idxmin()]
    near = cv[(cv["tau"] == best["tau"]) & (cv["error"] <= best["error"] + best["se"])]
    assert (result.selected["tau"], result.selected["lambda"]) == (best["tau"], best["lambda"])
    assert result.selected["one_se"]["lambda"] == near["lambda"].max() > best["lambda"]
    assert sparser.coef().equals(result.coef(select="1se"))
    assert sparser.coef(select="min").equals(result.coef())
    errors = ((sparser.tables["cv_predictions"].to_numpy() - y) / y.std(axis=0)) ** 2
    assert errors.mean() == pytest.approx(sparser.selected["error"])


def test_ties_go_to_the_larger_lambda_and_tau():
    result = mcreg.cv(*oracles.problem(), lambda_="50,100", tau="1,10")
    assert (result.selected["lambda"], result.selected["tau"]) == (100, 10)


def test_the_selected_model_is_the_fit_to_all_the_data():
    x, y = oracles.problem()
    result = mcreg.cv(x, y)
    point = {"tau": result.selected["tau"], "lambda_": result.selected["lambda"]}
    assert_allclose(result.coef(), mcreg.fit(x, y).coef(**point), atol=1e-10)


def test_the_default_grid_stops_after_the_error_turns():
    cv = mcreg.cv(*oracles.problem(40, 80)).tables["cv"]
    errors = cv.loc[cv["tau"] == np.inf, "error"].to_numpy()
    assert 5 <= len(errors) - 1 - errors.argmin() <= 20
    assert len(errors) < 40


def test_the_default_grid_extends_for_noise_free_responses():
    x, y = oracles.problem(noise=0)
    result = mcreg.cv(x, y)
    assert result.selected["lambda"] < 1e-5 * result.tables["cv"]["lambda"].max()
    assert_allclose(result.predict(x), y, atol=1e-4)


def test_tau_extends_while_the_smallest_is_the_best():
    noisy = mcreg.simulate(n=60, p=60, q=15, setting=1)
    result = mcreg.cv(noisy["X"], noisy["Y"], penalty="group")
    assert result.selected["tau"] == 1
    assert result.tables["cv"]["tau"].unique().tolist() == [np.inf, 10, 3, 1, 0.3]


def test_the_search_for_tau_stops_once_the_error_rises():
    result = mcreg.cv(*oracles.problem(n=200, p=5, noise=0.01))
    least = result.tables["cv"].groupby("tau", sort=False)["error"].min().to_numpy()
    assert (np.diff(least[:-1]) < 0).all()
    assert least[-1] > least[-2]


def hidden_contrast(seed=0):
    """Only the small difference between two predictors matters, and it explains 99% of Y."""
    rng = np.random.default_rng(seed)
    common, contrast = rng.normal(size=(2, 80, 1))
    return np.hstack([common, common + 0.01 * contrast]), contrast + rng.normal(0, 0.1, (80, 2))


@pytest.mark.parametrize("penalty", ["lasso", "group", "nuclear", "ridge"])
@pytest.mark.parametrize("seed", range(3))
def test_the_path_crosses_a_plateau_on_which_the_error_drifts_up(penalty, seed):
    assert mcreg.cv(*hidden_contrast(seed), penalty=penalty, tau="inf").selected["error"] < 0.02


@pytest.mark.parametrize(
    "options",
    [{}, {"penalty": "nuclear"}, {"penalty": "group", "rank": 3}, {"per_response": True}],
    ids=str,
)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_path_goes_past_useless_predictors_that_enter_before_the_signal(options, gaps):
    rng = np.random.default_rng(0)
    common, contrasts, noise = (rng.normal(size=(300, size)) for size in (60, 3, 3))
    x = np.hstack([common, common[:, :3] + 0.1 * contrasts])
    y = contrasts + 0.5 * common[:, [10]] + 0.3 * noise
    y[rng.random(y.shape) < gaps] = np.nan
    assert mcreg.cv(x, y, tau="inf", **options).selected["error"] < 0.15


def test_the_path_reaches_predictors_in_small_units():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 20))
    y = x[:, :3] + rng.normal(0, 0.3, (80, 3))
    x[:, 8:] *= 1000
    assert mcreg.cv(x, y, scale="none", tau="inf").selected["error"] < 0.15


def test_a_predictor_in_large_units_does_not_rule_out_a_finite_tau():
    data = mcreg.simulate(n=60, p=40, q=20, setting=0.6)
    x = data["X"].assign(large=np.random.default_rng(0).normal(0, 300, 60))
    assert mcreg.cv(x, data["Y"], scale="none").tables["cv"]["tau"].nunique() > 1


def test_a_finite_tau_is_tried_however_large_the_coefficients():
    x, y = hidden_contrast()
    result = mcreg.cv(x, y)
    assert result.run["covariance_model"]["tau"] > 1e4
    assert result.selected["error"] <= mcreg.cv(x, y, tau="inf,100,10,1").selected["error"]


@pytest.mark.parametrize("options", [{}, {"loss": "likelihood", "reweight": True}], ids=str)
def test_one_extreme_error_variance_does_not_hide_a_useful_tau(options):
    data = mcreg.simulate(n=100, p=40, q=30, setting=0.6)
    x, y = data["X"].assign(useless=np.cos(np.arange(100))), data["Y"]

    def error(variance, **more):
        sheet = {"predictor": x.columns, "error_variance": [0.6] * 40 + [variance]}
        return mcreg.cv(x, y, predictors=sheet, **options, **more).selected["error"]

    assert error(1e6) < 1.001 * error(1e6, tau="inf,30,10,3,1")


def test_the_search_starts_above_100_where_many_responses_share_their_predictors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3))
    result = mcreg.cv(x, x[:, :1] + rng.normal(0, 0.3, (40, 60)))
    assert result.tables["cv"]["tau"].unique()[1] == 300


def test_reweighting_tries_every_tau_down_to_its_floor():
    result = mcreg.cv(*oracles.problem(n=200, p=5, noise=0.01), loss="likelihood", reweight=True)
    assert {3, 1} <= set(result.tables["cv"]["tau"])


def test_refinement_keeps_the_floor_of_tau_under_reweighting():
    data = mcreg.simulate(model=3, setting=1, p=40, q=20)
    result = mcreg.cv(data["X"], data["Y"], loss="likelihood", reweight=True, refine=True)
    assert result.selected["tau"] == result.tables["cv"]["tau"].min() == 1


def test_only_the_best_tau_is_followed_far_past_its_least_error():
    data = mcreg.simulate(setting=0.6, p=60, seed=3)
    result = mcreg.cv(data["X"], data["Y"])
    past = result.tables["cv"].groupby("tau")["error"].agg(lambda e: len(e) - 1 - e.argmin())
    assert past[result.selected["tau"]] >= 5
    assert past.drop([result.selected["tau"], np.inf]).between(2, 4).all()


@pytest.mark.parametrize("q", [50, 100])
def test_the_search_for_tau_does_as_well_as_a_sweep_and_refines_a_clear_winner(q):
    data = mcreg.simulate(setting=0.6, p=60, q=q, seed=3)
    searched, swept = (mcreg.cv(data["X"], data["Y"], tau=t) for t in (None, "inf,100,30,10,3,1"))
    assert searched.selected["error"] <= swept.selected["error"]
    assert searched.run["covariance_model"]["verdict"] == "helps"
    taus = searched.tables["cv"]["tau"].unique()
    assert 100 not in taus
    best = taus.tolist().index(searched.selected["tau"])
    assert taus[best - 1] / taus[best] < 1.9
    assert swept.tables["cv"]["tau"].nunique() == 6


def test_a_users_grid_is_exact_and_its_edges_are_noticed():
    result = mcreg.cv(*oracles.problem(), tau="1000,500", n_lambda=23, lambda_ratio=0.5)
    cv = result.tables["cv"]
    assert cv["tau"].tolist() == [1000] * 23 + [500] * 23
    assert_allclose(cv["lambda"][:23], cv["lambda"][0] * np.geomspace(1, 0.5, 23))
    assert "lambda is the smallest, at the edge" in notices(result)
    assert "best tau is the" in notices(result)


def test_refine_adds_quarter_decades_around_the_best_tau():
    x, y = oracles.problem()
    coarse, fine = (mcreg.cv(x, y, tau="100,10,1", refine=refine) for refine in (False, True))
    steps = np.log10(fine.tables["cv"]["tau"].unique() / coarse.selected["tau"]).round(6)
    assert {-0.5, -0.25, 0.25, 0.5} <= set(steps)
    assert fine.selected["error"] <= coarse.selected["error"]


def test_repeats_average_the_error_without_shrinking_its_se():
    x, y = oracles.problem()
    result = mcreg.cv(x, y, repeats=3, tau=5, lambda_=0.2)
    by_repeat = result.tables["cv_folds"].groupby("repeat")["error"]
    assert result.selected["error"] == pytest.approx(by_repeat.mean().mean())
    assert result.selected["se"] == pytest.approx(np.sqrt(by_repeat.var().mean() / 5))
    assert by_repeat.mean().nunique() == 3


def test_the_seed_is_fixed_and_can_be_changed():
    x, y = oracles.problem()
    folds = [mcreg.cv(x, y, tau=5, lambda_=1, seed=s).tables["folds"] for s in (None, None, 2)]
    assert folds[0].equals(folds[1])
    assert not folds[0].equals(folds[2])


@given(st.lists(st.integers(1, 6), min_size=5, max_size=30), st.integers(2, 5), st.integers(0, 99))
def test_groups_stay_together_in_balanced_folds(sizes, folds, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes).astype(str)
    (assigned,) = random_folds(
        Dataset.of(*np.ones((2, groups.size, 1)), groups=groups), Selection(folds=folds, seed=seed)
    ).assignment
    assert pd.Series(assigned).groupby(groups).nunique().max() == 1
    loads = np.bincount(assigned, minlength=folds)
    assert loads.min() > 0
    assert np.ptp(loads) <= max(sizes)


def test_groups_remove_the_optimism_of_repeated_visits():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(20), 3)
    x, y = (rng.normal(size=(20, k))[patient] + rng.normal(0, 0.1, (60, k)) for k in (50, 3))
    grouped = mcreg.cv(x, y, tau="inf", samples={"patient": patient}, groups="patient")
    assert mcreg.cv(x, y, tau="inf").selected["error"] < 0.4 < 0.9 < grouped.selected["error"]


@pytest.mark.parametrize("labels", [["a", "b", "c"], [0, 1, 2], [10, 2, 7]])
def test_fold_labels_can_be_anything(labels):
    x, y = oracles.problem(n=30)
    options = {"foldid": "f", "tau": 5, "lambda_": 0.2}
    result = mcreg.cv(x, y, samples={"f": labels * 10}, **options)
    plain = mcreg.cv(x, y, samples={"f": [1, 2, 3] * 10}, **options)
    assert result.selected["error"] == pytest.approx(plain.selected["error"])
    assert result.tables["folds"]["fold"].tolist() == [str(label) for label in labels] * 10
