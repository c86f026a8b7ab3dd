"""Several rows of X for one row of Y count as their mean."""

import numpy as np
import oracles
import pandas as pd
from pandas.testing import assert_frame_equal

import mcreg


def test_replicate_rows_give_the_effects_of_their_means():
    x, y = (each.rename_axis("id") for each in oracles.frames(n=80, p=3))
    rows = pd.concat([x, x, x[:30]])
    rows += np.random.default_rng(0).normal(size=rows.shape)
    rows.iloc[0, 0] = np.nan
    result = mcreg.infer(rows, y, groups="id", impute="mean")
    expected = mcreg.infer(rows.groupby("id").mean(), y)
    assert_frame_equal(result.tables["effects"], expected.tables["effects"])
    assert "each averaged" in result.summary() and "random intercept" not in result.report()


def test_groups_whose_responses_vary_keep_their_rows():
    x, y = oracles.frames(n=80, p=3)
    assert not mcreg.infer(x, y > 0, groups=np.arange(80) // 2).notice("averaged_replicates")


def test_collinear_true_predictors_are_not_taken_for_batches(shared):
    x, y, second, samples = (
        shared / f"data/nhanes_diet/{name}.csv" for name in ("X", "Y", "X_day2", "samples")
    )
    covariates = "age,sex,bmi,smoker,serum_chol"
    result = mcreg.infer(
        x, y, remeasured=second, calibrate=True, samples=samples, covariates=covariates
    )
    effects = result.tables["effects"].set_index(["predictor", "response"])
    own = effects.loc[[(name, f"s_{name}") for name in ("folate", "vitC", "lycopene")]]
    assert own["selected"].all() and (own["lower"] > own["uncorrected_upper"]).all()


def test_the_background_does_not_count_a_survey_design_again(shared):
    x, y, samples = (shared / f"data/nhanes_diet/{name}.csv" for name in ("X", "Y", "samples"))
    design = {"covariates": "age,sex,bmi,smoker,serum_chol", "weights": "weight", "groups": "psu"}
    default, plain = (
        mcreg.infer(x, y, samples=samples, background=each, **design).tables["effects"]["se"]
        for each in ("auto", "none")
    )
    assert default.median() < 1.15 * plain.median()
