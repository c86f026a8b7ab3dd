"""Duplicated samples stay in one fold, unless chance explains them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcreg
from mcreg.data.dataset import Dataset
from mcreg.data.duplicates import copies
from mcreg.notices.wording import Audience


def doubled_noise(seed=0, n=30, p=60, q=3):
    rng = np.random.default_rng(seed)
    order = rng.permutation(2 * n) % n
    return rng.normal(size=(n, p))[order], rng.normal(size=(n, q))[order], order


def notices(result):
    return " ".join(result.run["notices"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noisy", ["neither", "x", "y"])
def test_doubled_noise_is_not_predicted(seed, noisy):
    x, y, order = doubled_noise(seed)
    values = {"x": x, "y": y}.get(noisy, np.zeros(1))
    values += np.random.default_rng(9).normal(0, 0.01, values.shape)
    result = mcreg.cv(x, y, tau="inf")
    assert result.tables["folds"]["fold"].groupby(order).nunique().max() == 1
    assert result.selected["error"] > 0.85
    assert "Duplicated samples: 30 that repeat another" in notices(result)
    assert "such as" not in result.notice("duplicated_samples").text(Audience.REPORT)


def test_copies_stay_together_in_nested_folds_and_in_half_samples():
    x, y, _ = doubled_noise()
    compared = mcreg.compare(x, y, methods="ridge-1").tables
    assert compared["compare"]["error"][0] > 0.9
    assert compared["compare_folds"]["lambda"].median() > 1
    assert "kept together" in notices(mcreg.stability(x, y, pairs=2))


def test_copies_join_the_users_groups():
    x, y, order = doubled_noise()
    groups = np.r_[np.arange(20) // 2, 100 + np.arange(40)]
    folds = mcreg.cv(x, y, tau="inf", samples={"g": groups}, groups="g").tables["folds"]["fold"]
    assert folds.groupby(order).nunique().max() == folds.groupby(groups).nunique().max() == 1
    assert "Duplicated" not in notices(mcreg.cv(x, y, tau="inf", samples={"g": order}, groups="g"))


def test_the_users_own_folds_are_kept_and_their_leak_is_named():
    x, y, _ = doubled_noise()
    result = mcreg.cv(x, y, tau="inf", samples={"f": np.arange(60) % 5}, foldid="f")
    assert "The folds separate some copies" in notices(result)


def test_leave_one_out_leaves_out_the_copies_too():
    x, y, _ = doubled_noise(n=8, p=5)
    assert mcreg.cv(x, y, folds=16, tau="inf", n_lambda=3).run["sizes"]["folds"] == 8


@pytest.mark.parametrize("n", [20, 200, 5000])
def test_discrete_data_have_no_copies(n):
    rng = np.random.default_rng(n)
    factorial = np.indices((3, 3, 3)).reshape(3, -1).T[np.arange(n) % 27]
    for x in (rng.binomial(2, 0.3, (n, 5)), factorial, rng.poisson(0.2, (n, 8))):
        for y in (rng.normal(size=(n, 2)).round(1), rng.poisson(1, (n, 3))):
            assert copies(Dataset.of(1.0 * x, 1.0 * y)) is None


@given(st.integers(0, 999), st.integers(1, 40), st.booleans())
def test_exactly_the_equal_rows_are_found(seed, p, genotypes):
    rng = np.random.default_rng(seed)
    x = 1.0 * rng.integers(0, 3, (30, p + 30)) if genotypes else rng.normal(size=(30, p))
    x[0, 0], rows = np.nan if p > 3 else 0.0, np.r_[:30, rng.permutation(60)[:4] % 30]
    labels = copies(Dataset.of(x[rows], rng.normal(size=(30, 2))[rows]))
    assert np.array_equal(labels[:, None] == labels, rows[:, None] == rows)


def with_ties(kind, rng, n):
    """Independent samples, many of which have equal responses or equal predictors."""
    x, noise = rng.normal(size=(n, 8)), rng.normal(size=(n, 3))
    if kind == "zeros":
        return x, (x[:, :1] + x[:, 1:2] > 0) * np.exp(1 + 0.25 * (x[:, 2:5] + noise))
    if kind == "ratings":
        return x, np.clip(np.round(1.5 * x[:, :1] + 0.5 * noise), 0, 4)
    if kind == "rounded":
        return x, np.round(x[:, :1] + 0.5 * noise[:, :1], 2)
    levels = np.arange(n) % rng.choice([7, 12, 20])
    if kind == "doses":  # The untreated animals have no response at all.
        return np.c_[levels, np.sqrt(levels)], np.c_[levels > 0] * (np.c_[levels] / 3 + noise)
    haplotypes = rng.integers(0, 3, (20, 40))[levels] * 1.0
    return haplotypes, haplotypes[:, :3] + 0.3 * noise


@given(
    st.sampled_from(["zeros", "ratings", "rounded", "doses", "haplotypes"]),
    st.integers(0, 999), st.sampled_from([60, 84, 200]),
)  # fmt: skip
def test_a_tiny_jitter_in_y_does_not_change_the_error(kind, seed, n):
    x, y = with_ties(kind, rng := np.random.default_rng(seed), n)
    jittered = y + 1e-6 * y.std(axis=0) * rng.normal(size=y.shape)
    tied, free = (mcreg.cv(x, each, tau="inf", jobs=1) for each in (y, jittered))
    assert tied.selected["error"] == pytest.approx(free.selected["error"], rel=0.01)
    assert "Duplicated samples" not in notices(tied)


@pytest.mark.parametrize("q", [1, 3])
def test_repeated_scans_are_found_under_a_varying_baseline(q):
    rng, specimen = np.random.default_rng(0), np.arange(120) // 3
    x = rng.normal(size=(40, 150))[specimen] + rng.normal(0, 0.2, (120, 150))
    x += 30 * rng.normal(size=(120, 2)) @ np.vander(np.linspace(-1, 1, 150), 2).T
    labels = copies(Dataset.of(x, rng.normal(size=(40, q)).round(3)[specimen]))
    assert (labels[::3].repeat(3) == labels).all()


def test_a_pair_of_copies_moves_no_other_sample():
    x, y = np.hsplit(np.random.default_rng(0).normal(size=(50, 8)), [5])
    before = mcreg.cv(x, y, tau="inf").tables["folds"]["fold"]
    x[7], y[7] = x[3], y[3]
    after = mcreg.cv(x, y, tau="inf").tables["folds"]["fold"]
    assert after.iloc[3] == after.iloc[7]
    assert (before != after).sum() <= 1


@pytest.mark.parametrize(("specimens", "scans"), [(20, 5), (8, 5), (12, 6), (9, 4), (12, 30)])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_any_number_of_scans_is_found(specimens, scans, noise):
    rng, specimen = np.random.default_rng(0), np.arange(specimens).repeat(scans)
    x, y = rng.normal(size=(specimens, 200))[specimen], rng.normal(size=(specimens, 3))[specimen]
    assert np.array_equal(copies(Dataset.of(rng.normal(x, noise), y)), specimen)


def test_specimens_at_a_floor_are_not_scans_of_one():
    rng, specimen = np.random.default_rng(0), np.arange(60).repeat(3)
    x, y = rng.normal(size=(60, 200))[specimen], np.maximum(rng.normal(size=(60, 1)), -1)[specimen]
    labels, above = copies(Dataset.of(rng.normal(x, 0.05), y)), y[:, 0] > -1
    together, same = labels[:, None] == labels, specimen[:, None] == specimen
    assert np.array_equal(together[above], same[above])
    assert not (together & ~same).any()


@pytest.mark.parametrize("noise", [0.1, 0.5, 1])
def test_measured_predictors_with_a_second_assay_are_copies(noise):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 200)), rng.normal(size=(60, 3))
    labels = copies(Dataset.of(np.r_[x, x], np.r_[y, rng.normal(y, noise)]))
    assert np.array_equal(labels, np.arange(120) % 60)


def test_copies_with_a_binary_response_are_found():
    rng, rows = np.random.default_rng(0), np.arange(120) % 60
    for x in (rng.normal(size=(60, 5)), 1.0 * rng.integers(0, 3, (60, 200))):
        assert np.array_equal(copies(Dataset.of(x[rows], rng.random((60, 1)).round()[rows])), rows)


def test_a_few_chance_ties_do_not_hide_copies():
    rng, rows = np.random.default_rng(0), np.arange(200) % 100
    x, y = 1.0 * rng.integers(0, 3, (100, 12)), rng.normal(size=(100, 2))
    x[1] = x[0]
    labels = copies(Dataset.of(x[rows], y[rows]))
    assert np.array_equal(labels[2:100], labels[102:])
    assert np.unique(labels[:100]).size == 100


def lookalikes(rng):
    """Independent samples whose ties the other table seems to bear out."""
    x = rng.integers(0, 3, (600, 5))
    yield "rare event", x, rng.random((600, 1)) < 0.03 + 0.08 * x[:, :1]
    yield "sum score", x, x[:, :1] + x[:, 1:2]
    x = np.indices((3, 3, 2)).reshape(3, -1).T.repeat(3, axis=0)
    yield "precise factorial", x, (y := rng.normal(x @ rng.normal(size=(3, 2)), 0.03))
    yield "rounded factorial", x, y.round(1)
    x = rng.random((20, 4)).repeat(3, axis=0)
    yield "random design", x, rng.normal(x @ rng.normal(size=(4, 2)), 0.01)
    dose = np.c_[np.arange(8).repeat(6)]
    yield "lethal dose", np.c_[dose, dose**2], dose > 3
    for p in (1, 2, 3, 50):
        yield f"standards {p}", rng.normal(dose * rng.uniform(1, 2, p), 0.05), dose
    x = rng.integers(0, 3, (20, 40))[rng.integers(0, 20, 200)]
    yield "haplotypes", x, rng.normal(x[:, :1], 0.5) > 1
    yield "sites", rng.normal(size=(12, 19)).repeat(10, axis=0), rng.normal(size=(120, 2))
    kind = rng.integers(0, 6, 180)
    yield "classes", rng.normal(rng.normal(0, 3, (6, 4))[kind]), np.eye(6)[kind]
    ill = np.c_[np.arange(100) >= 40]
    yield "controls", rng.normal(3 * ill, 0.2 + ill, (100, 30)), ill * rng.lognormal(size=(100, 2))


@pytest.mark.parametrize("seed", range(5))
def test_agreement_by_chance_or_by_design_makes_no_copies(seed):
    for name, x, y in lookalikes(np.random.default_rng(seed)):
        assert copies(Dataset.of(1.0 * x, 1.0 * y)) is None, name
