"""Options that cannot work together, or with some data."""

import oracles
import pytest

import mcreg


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("cv --rank 2", "--rank has no meaning for --penalty lasso; it goes with group,"),
        ("cv --penalty nuclear --adaptive", "--adaptive has no meaning"),
        ("cv --penalty auto --rank 2", "--rank has no meaning"),
        ("cv --penalty none --max-predictors 2", "--max-predictors has no meaning"),
        ("cv --concavity 3", "--concavity has no meaning"),
        ("cv --penalty scad --concavity 2", "above 2"),
        ("cv --penalty group --per-response", "--per-response has no meaning"),
        ("cv --per-response --tau 3", "keeps the responses apart"),
        ("cv --error-variance 0.2", "or with --loss coco"),
        ("cv --loss coco --tau 3", "has no tau"),
        ("cv --loss ca --penalty none", "needs a penalty"),
        ("fit --loss coco", "needs --error-variance"),
        ("fit --per-response", "Use mcreg cv"),
        ("fit --penalty lasso,group", "one --penalty"),
        ("fit --penalty group --rank auto", "give --criterion"),
        ("fit --criterion bic --tau 1,2", "at one tau"),
        ("fit --criterion bic --penalty ridge", "--criterion has no meaning"),
    ],
)
def test_pairs_that_cannot_work_are_refused_before_reading(run, line, reason):
    assert reason in run(f"{line} absent.csv absent.csv", status=2).stderr


@pytest.mark.parametrize(
    ("shape", "options", "reason"),
    [
        ({"missing": 0.1}, {"loss": "likelihood"}, "missing values"),
        ({"missing": 0.1}, {"loss": "coco"}, "missing values"),
        ({"p": 2001}, {"loss": "coco"}, "at most 2,000"),
        ({}, {"loss": "coco", "error_variance": 50}, "units of X"),
        ({}, {"penalty": "group", "rank": 5}, "at most 4"),
    ],
)
def test_data_that_a_model_cannot_take_are_refused(shape, options, reason):
    with pytest.raises(mcreg.InputError, match=reason):
        mcreg.cv(*oracles.problem(**shape), **options)
