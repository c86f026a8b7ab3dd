"""The default grid reaches the signal, wherever along λ it lies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcreg

DESIGNS = "pairs", "visits", "dominant factor", "random walk", "one large effect"


def design(kind, rng):
    """Predictors, and responses whose signal lies in weak directions or beside a strong one."""
    n, p, q = rng.choice([40, 70, 150]), rng.choice([20, 40, 80]), rng.choice([1, 2, 4])
    size, d = rng.choice([0.02, 0.1, 0.3]), rng.normal(size=(n, p))
    if kind in ("pairs", "visits"):
        visits = 2 if kind == "pairs" else 4
        x = np.tile(rng.normal(size=(n, p // visits)), visits) + size * d
        signal = d[:, :q] - d[:, p // visits :][:, :q]
    elif kind == "one large effect":
        x, signal = d, d[:, :1] / size + d @ rng.normal(size=(p, q)) / np.sqrt(p)
    else:
        x = d.cumsum(axis=1) if kind == "random walk" else rng.normal(size=(n, 1)) + size * d
        signal = d[:, rng.choice(p, 4)] @ rng.normal(size=(4, q)) / 2
    return x, signal + rng.choice([0.1, 0.3, 1]) * rng.normal(size=(n, q))


@pytest.mark.parametrize("kind", DESIGNS)
@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_the_default_is_within_five_percent_of_a_full_grid(kind, seed):
    x, y = design(kind, np.random.default_rng(seed))
    default, full = (
        mcreg.cv(x, y, tau="inf", jobs=1, **grid).selected["error"]
        for grid in ({}, {"n_lambda": 79, "lambda_ratio": 1e-4})
    )
    assert default < 1.05 * full


@pytest.mark.parametrize(
    "options", [{}, {"tau": 1e4}, {"folds": 20}, {"penalty": "group"}], ids=str
)
def test_changes_between_two_visits_are_found_with_more_predictors_than_samples(options):
    rng = np.random.default_rng(0)
    before, changes = rng.normal(size=(2, 100, 60))
    x, y = np.c_[before, before + 0.2 * changes], changes[:, :3] + rng.normal(0, 0.1, (100, 3))
    assert mcreg.cv(x, y, **{"tau": "inf"} | options).selected["error"] < 0.1
