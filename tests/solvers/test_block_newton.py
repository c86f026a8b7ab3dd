"""Newton steps alone reach the optimum, from a start that has the wrong support."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcreg.data.dataset import Dataset
from mcreg.estimators.problem import Problem
from mcreg.estimators.setting import Setting
from mcreg.options import Model, SolverOptions
from mcreg.solvers.block_newton import MIN_DAMPING, newton_steps
from mcreg.solvers.objective import Subproblem
from mcreg.solvers.proximal_lbfgs import proximal_lbfgs


@pytest.mark.parametrize("penalty", ["lasso", "group", "sparse-group", "ridge"])
@given(st.integers(0, 999), st.sampled_from([0.0, 0.2]), st.sampled_from([np.inf, 1000.0]))
def test_newton_steps_agree_with_lbfgs(penalty, seed, missing, tau):
    problem = Problem(
        Dataset.of(*oracles.problem(30, 6, 3, missing=missing)),
        Model(penalty=penalty),
        SolverOptions(),
    )
    objective, generator = problem.objective(Setting(penalty, tau)), np.random.default_rng(seed)
    blocks = objective.blocks_of(np.arange(problem.x.variables))
    own = Subproblem(objective, generator.uniform(0.05, 0.5), blocks)
    start = generator.normal(size=(blocks.size, objective.block_size))
    start[generator.random(blocks.size) < 0.5] = 0
    found, _, steps, succeeded = newton_steps(own, start, MIN_DAMPING, 1e-9, 50)
    assert succeeded and steps < 50 and own.kkt(found)[0] < 1e-6
    expected = proximal_lbfgs(own, start, 1.0, 1e-9, 10_000)[0]
    np.testing.assert_allclose(found.b, expected.b, atol=1e-6)
