"""The choice of the next grid points, from given errors and without a solver."""

import numpy as np
import pytest

from mcreg.selection.next_points import Guide, finer_taus, further_lambdas, next_tau

INF = np.inf
TAUS = [100, 30, 10, 3, 1]


def path(*errors):
    return np.reshape(errors, (-1, 1, 1)).astype(float)


@pytest.mark.parametrize(
    ("errors", "guide", "further"),
    [
        ((), (), 2),
        ((9, 8, 7), (), 2),
        ((9, 8, 9), (), 1),
        ((9, 8, 9, 9), (9, 9, 10), 0),
        ((8, 8, 8), (), 0),  # A plateau ends the path, unless the guide sees beyond it.
        ((8, 8, 8), (8, 8, 2), 5),
        ((9, 8, 9, 9), (9, 7), 1),  # The guide's least error is at the fifth value.
        ((9, 8, 9, 9), (9, 9, 7.99), 0),
        ((9, 8, INF, INF), (9, 9, 2), 0),
        ((0, 0), (), 0),
    ],
)
def test_a_path_goes_past_its_turn_and_on_to_where_its_guide_gains(errors, guide, further):
    assert further_lambdas(path(*errors), Guide(path(*guide), stride=4), patience=2) == further


def test_a_guide_is_compared_on_its_own_folds():
    own = np.concatenate([path(5, 4, 5, 5), path(50, 40, 50, 50)], axis=1)
    assert further_lambdas(own, Guide(path(5, 5, 4.5), 4), 2) == 0


@pytest.mark.parametrize(
    ("errors", "tau"),
    [
        ({INF: 1}, 100),
        ({INF: 1, 100: 1.001}, None),
        ({INF: 1, 100: INF}, None),
        ({INF: 1, 100: 0.999, 30: 0.996}, 10),  # The gains are small, but they are growing.
        ({INF: 1, 100: 0.99, 30: 0.988}, None),
        ({INF: 1, 100: 0.95, 30: 0.9}, pytest.approx(30 / 10**0.25)),
        ({INF: 1, 100: 0.95, 30: 0.9, 17: 0.85}, 10),
        ({INF: 1, 1: 0.5}, None),
    ],
)
def test_tau_goes_down_while_it_gains(errors, tau):
    assert next_tau(errors, TAUS) == tau


def test_only_a_clear_gain_is_refined_unasked_and_never_below_the_last_tau():
    slight, clear = {INF: 1, 10: 0.99, 3: 1}, {INF: 1, 10: 0.9, 3: 0.8}
    assert finer_taus(slight, asked=False, default_axis=True) == []
    assert len(finer_taus(slight, asked=True, default_axis=True)) == 3
    assert finer_taus(clear, asked=False, default_axis=True) == pytest.approx([3 * 10**0.25])
    assert finer_taus(clear, asked=False, default_axis=False) == []
