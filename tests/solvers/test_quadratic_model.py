import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mcreg.penalties.base import NO_GROUP
from mcreg.solvers.quadratic_model import minimise


def step_of(hessian, gradient, values, groups, damping):
    step = np.empty(len(values))
    assert (
        minimise(hessian, gradient, values, groups, np.ones(len(values)), damping, step) == damping
    )
    return step


def test_repetition_undoes_the_damping_of_a_convex_model():
    hessian, gradient = np.array([[2.0, 1], [1, 2]]), np.array([1.0, -3])
    step = step_of(hessian, gradient, np.full(2, 9.0), np.full(2, NO_GROUP), damping=1.0)
    assert_allclose(step, -np.linalg.solve(hessian, gradient), rtol=0.02)


def test_negative_curvature_is_followed_until_a_coefficient_is_zero():
    hessian, gradient = np.array([[1, 1.01], [1.01, 1]]), np.array([1e-4, -1e-4])
    step = step_of(hessian, gradient, np.array([1.0, 3]), np.arange(2), damping=0.02)
    assert step[0] == -1
    assert_allclose(step[1], 1.01 + 1e-4, rtol=1e-3)


@given(st.integers(0, 10_000), st.integers(1, 12))
def test_a_step_lowers_any_model_and_changes_no_sign(seed, size):
    rng = np.random.default_rng(seed)
    root, (gradient, values) = rng.normal(size=(size, size)), rng.normal(size=(2, size))
    hessian = root @ root.T - 0.5 * np.eye(size)
    step = step_of(hessian, gradient, values, np.arange(size), damping=0.6)
    assert gradient @ step + step @ hessian @ step / 2 < 0
    assert (values * (values + step) >= -1e-12).all()


def test_the_damping_rises_until_the_model_is_convex():
    model = np.diag([1.0, -0.5]), np.ones(2), np.ones(2), np.full(2, NO_GROUP), np.ones(2)
    assert minimise(*model, 0.01, np.empty(2)) == 1
    assert minimise(1e9 * model[0], *model[1:], 0.01, np.empty(2)) == 0
