"""False discoveries and coverage on simulated data that break the classical assumptions."""

import numpy as np
import pytest

import mcreg
from mcreg.data.dataset import Dataset
from mcreg.inference.effects import estimate_effects
from mcreg.inference.multiplicity import bayesian_q_values
from mcreg.parallel.workers import workers

DRAWS = 20


def normal(rng, x, noise):
    return {}


def correlated_predictors(rng, x, noise):
    for j in range(1, x.shape[1]):
        x[:, j] = 0.85 * x[:, j - 1] + 0.53 * x[:, j]
    return {}


def repeated_measures(rng, x, noise):
    groups = np.arange(len(x)) // 4
    x[:, ::2], noise[:] = x[groups, ::2], noise[groups] + 0.4 * noise[::-1]
    return {"groups": groups}


def drifting_visits(rng, x, noise):
    for each in (x, noise):
        each[:] = each.reshape(-1, 4, each.shape[1]).cumsum(axis=1).reshape(each.shape)
    return {"groups": np.arange(len(x)) // 4}


def sampling_weights(rng, x, noise):
    return {"weights": rng.lognormal(size=len(x))}


def inverse_variances(rng, x, noise):
    weights = rng.lognormal(size=len(x))
    noise /= np.sqrt(weights)[:, None]
    return {"weights": weights}


def gaps(rng, x, noise):
    noise[rng.random(noise.shape) < 0.25] = np.nan
    return {}


def confounding(rng, x, noise):
    z = rng.normal(size=(len(x), 2))
    x += 0.5 * z @ rng.normal(size=(2, x.shape[1]))
    noise += 0.5 * z @ rng.normal(size=(2, noise.shape[1]))
    return {"z": z}


def heavy_tails(rng, x, noise):
    x[:], noise[:] = np.exp(x), rng.standard_t(2.5, noise.shape)
    return {}


def rare_predictors(rng, x, noise):
    x[:], noise[:] = x >= np.sort(x, axis=0)[-4], np.exp(noise)
    return {}


def samples_of_many_sizes(rng, x, noise):
    sizes = rng.lognormal(0, 0.6, (len(x), 1))
    x *= sizes
    noise *= sizes
    return {}


def outcome(x, y, b, **columns):
    """The effects that are selected at a rate of 0.1, and those that their interval covers."""
    with workers(1, quiet=True) as inline:
        found = estimate_effects(Dataset.of(x, y, **columns), inline)
    tests = found.conditional
    selected = bayesian_q_values(1 - found.probabilities * (tests.p < 0.05)) <= 0.1
    return selected, np.abs(tests.estimate - b / found.units) <= tests.margin


def false_share(selected, b):
    return selected[b == 0].sum() / max(selected.sum(), 1)


def consistent_with(rate, values):
    """Whether the mean of some draws is at most two standard errors above a rate."""
    return np.mean(values) <= rate + 2 * np.std(values, ddof=1) / np.sqrt(len(values))


@pytest.mark.parametrize(("n", "p"), [(120, 150), (500, 10)], ids=["wide", "tall"])
@pytest.mark.parametrize(
    "alter",
    [
        normal, correlated_predictors, repeated_measures, sampling_weights, inverse_variances,
        drifting_visits, gaps, confounding,
        heavy_tails, rare_predictors, samples_of_many_sizes,
    ],
)  # fmt: skip
def test_error_rates(alter, n, p):
    shares, alarms, powers, nonzero, zero = [], [], [], [], []
    for seed in range(DRAWS):
        rng, b = np.random.default_rng(seed), np.zeros((p, 4))
        x = rng.normal(size=(n, p))
        noise = 0.7 * rng.normal(size=(n, 1)) + 0.7 * rng.normal(size=(n, 4))
        columns = alter(rng, x, noise)
        alarms.append(outcome(x, noise, b, **columns)[0].any())
        for column, sd in zip(b.T, np.nanstd(noise, axis=0), strict=True):
            rows = rng.choice(p, 2, replace=False)
            column[rows] = rng.uniform(6, 10, 2) * [1, -1] * sd / x[:, rows].std(axis=0) / n**0.5
        selected, covered = outcome(x, x @ b + noise, b, **columns)
        shares.append(false_share(selected, b))
        powers.append(selected[b != 0].mean())
        nonzero.append(covered[b != 0].mean())
        zero.append(covered[b == 0].mean())
    assert consistent_with(0.1, shares)
    assert sum(alarms) <= 5  # At a rate of 0.1, more have a chance of 1%.
    assert consistent_with(0.1, 1 - np.array(nonzero))
    assert consistent_with(0.06, 1 - np.array(zero))
    assert np.mean(powers) > 0.3


def test_ignoring_groups_would_inflate_significance():
    rng, b = np.random.default_rng(0), np.zeros((60, 4))
    x, noise = rng.normal(size=(160, 60)), rng.normal(size=(160, 4))
    columns = repeated_measures(rng, x, noise)
    assert outcome(x, noise, b)[0].sum() > 5
    assert not outcome(x, noise, b, **columns)[0].any()


def hidden_batches(rng, x, noise):
    confounding(rng, x, noise)


def relatedness(rng, x, noise):
    x += rng.normal(size=(12, x.shape[1]))[np.arange(len(x)) % 12]
    noise += x @ rng.normal(size=(x.shape[1], noise.shape[1])) / np.sqrt(2 * x.shape[1])


@pytest.mark.parametrize("alter", [hidden_batches, relatedness])
def test_the_background_prevents_false_alarms(alter):
    alarms = {"auto": 0, "none": 0}
    for seed in range(10):
        x, noise = np.hsplit(np.random.default_rng(seed).normal(size=(150, 310)), [300])
        alter(np.random.default_rng([1, seed]), x, noise)
        for background in alarms:
            alarms[background] += len(mcreg.infer(x, noise, background=background, jobs=1).loci) > 0
    assert alarms["auto"] <= 3 and alarms["none"] >= 8


@pytest.mark.parametrize("q", [1, 12])
def test_the_background_does_not_absorb_linked_blocks(q):
    rng = np.random.default_rng(q)
    x = rng.normal(size=(200, 40))
    y = x[:, :3] @ rng.choice([-0.9, 0.9], (3, q)) + rng.normal(size=(200, q))
    signals = mcreg.infer(np.c_[x, x[:, :3].repeat(7, axis=1)], y).signals
    assert (signals["members"] == 8).sum() == 3 * q


@pytest.mark.parametrize(("p", "real"), [(6, 6), (50, 20)])
def test_many_clear_effects_are_no_background(p, real):
    rng = np.random.default_rng(p)
    x = rng.normal(size=(1000, p))
    y = x[:, :real] @ rng.choice([-0.3, 0.3], (real, 3)) + rng.normal(size=(1000, 3))
    assert (
        mcreg.infer(x, y).discoveries["predictor"].isin([f"x{j + 1}" for j in range(real)]).sum()
        == 3 * real
    )


def test_a_neighbour_gets_no_credit_for_an_imputed_predictor():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 8))
    x[:, 4:] = 0.8 * x[:, :4] + 0.6 * x[:, 4:]
    y = x[:, :3] + 0.5 * rng.normal(size=(3000, 3))
    found = mcreg.infer(
        np.where(rng.random(x.shape) < 0.1, np.nan, x), y, impute="mean"
    ).discoveries
    assert sorted(found["predictor"] + found["response"]) == ["x1y1", "x2y2", "x3y3"]


def test_a_large_effect_of_a_rare_predictor_is_found():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(200, 50)), rng.normal(size=(200, 3))
    x[:, 0] = np.arange(200) < 4
    y[:, 0] += 10 * x[:, 0]
    found = mcreg.infer(x, y).discoveries.iloc[0]
    assert found["predictor"] == "x1" and found["lower"] < 10 < found["upper"]


def test_shared_noise_raises_the_power():
    rng, b = np.random.default_rng(0), 0.3 * np.eye(150, 20)
    x, own, shared = (rng.normal(size=(100, width)) for width in (150, 20, 1))
    independent = outcome(x, x @ b + own, b)[0]
    correlated = outcome(x, x @ b + 0.5 * own + 0.87 * shared, b)[0]
    assert independent[b != 0].sum() <= 6 and correlated[b != 0].sum() >= 14


def test_an_effect_on_most_responses_is_not_credited_to_the_rest():
    shares = []
    for seed in range(DRAWS):
        rng, b = np.random.default_rng(seed), np.zeros((80, 12))
        b[:3, :9] = 0.5
        x = rng.normal(size=(100, 80))
        noise = 0.8 * rng.normal(size=(100, 1)) + 0.6 * rng.normal(size=(100, 12))
        selected = outcome(x, x @ b + noise, b)[0]
        shares.append([false_share(selected, b), selected[b != 0].mean()])
    false, power = np.transpose(shares)
    assert consistent_with(0.1, false) and power.mean() > 0.5


def test_sampling_weights_keep_the_rate_under_the_null():
    runs = []
    for seed in range(200):
        x, y, weights = np.hsplit(np.random.default_rng(seed).normal(size=(100, 11)), [5, 10])
        found = mcreg.infer(x, y, weights=np.exp(2 * weights[:, 0]), jobs=1)
        runs.append(found.tables["effects"]["selected"].any())
    assert np.mean(runs) <= 0.1


def test_two_rare_predictors_cannot_turn_one_outlier_into_a_discovery():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100, 30)), rng.normal(size=(100, 1))
    x[:, :2], y[0] = 0, 30
    x[:2, 0] = x[1, 1] = 1
    assert mcreg.infer(x, y).signals.empty


def test_rounding_error_is_no_effect():
    x = np.random.default_rng(0).normal(size=(200, 10))
    x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
    effects = mcreg.infer(x, x[:, :1] + x[:, 2:3]).tables["effects"]
    assert set(effects.query("selected")["predictor"]) == {"x1", "x3"}


def test_a_noisy_predictor_of_many_responses_is_found():
    """Its measurement error reaches the responses through the same effects, as shared noise."""
    rng, b = np.random.default_rng(0), np.zeros((200, 48))
    b[:4] = np.kron(np.eye(4), rng.choice([-2, 2], 12))
    true = rng.normal(size=(100, 200))
    y = true @ b + 1.7 * rng.normal(size=(100, 48))
    loci = mcreg.infer(true + 0.8 * rng.normal(size=true.shape), y).loci
    assert set(loci.query("responses >= 10")["predictor"]) == {"x1", "x2", "x3", "x4"}


def test_far_more_responses_than_samples():
    rng, b = np.random.default_rng(0), 0.8 * np.eye(40)[:, np.arange(800) % 40]
    x = rng.normal(size=(50, 40))
    selected = outcome(x, x @ b + rng.normal(size=(50, 800)) + rng.normal(size=(50, 1)), b)[0]
    assert false_share(selected, b) < 0.1 and selected[b != 0].mean() > 0.3


def test_correlated_leads_do_not_vouch_for_each_other():
    false = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(2000, 20))
        for j in range(1, 20):
            x[:, j] = 0.99 * x[:, j - 1] + (1 - 0.99**2) ** 0.5 * x[:, j]
        y = rng.normal(size=(2000, 4)) + 0.5 * rng.normal(size=(2000, 1))
        y[:, 0] += 1.9 * (x[:, 5] - x[:, 6])
        signals = mcreg.infer(x, y).tables["signals"].query("selected")
        real = signals["predictor"].isin(["x6", "x7"]) & (signals["response"] == "y1")
        false += (~real.groupby(signals["signal"]).any()).sum()
    assert false <= 2
