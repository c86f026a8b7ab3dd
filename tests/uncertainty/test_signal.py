"""Noise does not pass for signal, and what spoils a fit is named."""

import numpy as np
import oracles
import pytest

import mcreg


def notices(result):
    return " ".join(result.run["notices"])


def claims_signal(x, y, **options):
    return "no better than the empty model" not in notices(mcreg.cv(x, y, jobs=1, **options))


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((8, 20, 1), {}),
        ((10, 5, 4), {}),
        ((50, 60, 1), {}),
        ((20, 30, 12), {"per_response": True}),
        ((30, 20, 3), {"penalty": "lasso,ridge"}),
    ],
)
def test_noise_is_called_signal_in_at_most_a_tenth_of_runs(shape, options):
    (n, p, q), rng = shape, np.random.default_rng(2027)
    draws = (np.hsplit(rng.normal(size=(n, p + q)), [p]) for _ in range(40))
    assert sum(claims_signal(x, y, tau="inf", **options) for x, y in draws) <= 4


def test_a_lambda_for_each_of_many_noise_responses():
    rng = np.random.default_rng(1)
    assert not claims_signal(
        rng.normal(size=(40, 60)), rng.normal(size=(40, 100)), per_response=True
    )


def test_noise_that_subjects_share_is_no_signal():
    rng, subject = np.random.default_rng(3), np.arange(200) // 20
    options = {"samples": {"subject": subject}, "groups": "subject", "tau": "inf", "n_lambda": 10}
    draws = (rng.normal(size=(10, 7))[subject] + rng.normal(0, 0.3, (200, 7)) for _ in range(30))
    assert sum(claims_signal(*np.hsplit(each, [5]), **options) for each in draws) <= 3


@pytest.mark.parametrize("shape", [(15, 5, 1), (40, 100, 4), (3000, 5, 2)])
def test_signal_is_recognised(shape):
    n = shape[0]
    x, y = oracles.problem(*shape, noise=8 if n > 1000 else 0.5)
    assert claims_signal(x, y)
    assert claims_signal(x, y, samples={"site": np.arange(n) % 5}, groups="site", tau="inf")


@pytest.mark.parametrize("table", [0, 1])
def test_a_gross_value_is_named_with_its_sample(table):
    frames = oracles.frames(n=60)
    column = frames[table].iloc[:, 1]
    frames[table].iloc[17, 1] = column.mean() + 30 * column.std()
    result = mcreg.cv(*frames, tau="inf")
    assert f"'{column.name}' is" in notices(result) and "in sample 's17'" in notices(result)
    assert "s17" not in result.report()
    assert "far from" not in notices(mcreg.cv(*oracles.frames(n=60), tau="inf"))


def test_a_barely_observed_response_is_named():
    x, y = oracles.frames(n=60)
    y.iloc[4:, 2] = np.nan
    assert "Fewer than 10 samples have a value of 'y3'," in notices(mcreg.cv(x, y, tau="inf"))


@pytest.mark.parametrize("seed", range(3))
def test_signal_in_one_response_among_many_that_share_their_noise(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(100, 50)), rng.normal(size=(100, 20)) + rng.normal(0, 1.5, (100, 1))
    y[:, 0] = 1.5 * x[:, 0] + rng.normal(size=100)
    assert claims_signal(x, y)
