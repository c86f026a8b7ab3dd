"""The simulation designs of Molstad et al., reconstructed."""

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.options import Design

TEST_ROWS = 1000


@dataclass(frozen=True)
class Simulated:
    x: Floats
    y: Floats
    x_test: Floats
    y_test: Floats
    b: Floats


def generate(design: Design) -> Simulated:
    """Model 1: Y = ZB + N(0, 3I), but X = Z + N(0, σ²I) is observed in place of Z."""
    generator = np.random.default_rng(design.seed)
    b = _coefficients(generator, design.p, design.q)

    def sample(n: int) -> tuple[Floats, Floats]:
        z = _autoregressive(generator, n, design.p, 0.5)
        x = z + np.sqrt(design.setting) * generator.standard_normal(z.shape)
        return x, z @ b + np.sqrt(3) * generator.standard_normal((n, design.q))

    return Simulated(*sample(design.n), *sample(TEST_ROWS), b)


def _coefficients(generator: np.random.Generator, p: int, q: int) -> Floats:
    """Each response has ±2 on one of three triples of predictors, and ±1 on three others."""
    triples, b = generator.choice(p, (3, 3), replace=False), np.zeros((p, q))
    for column in b.T:
        column[generator.choice(triples)] = generator.choice([-2, 2], 3)
        others = generator.choice(np.flatnonzero(column == 0), 3, replace=False)
        column[others] = generator.choice([-1, 1], 3)
    return b


def _autoregressive(generator: np.random.Generator, n: int, p: int, rho: float) -> Floats:
    """Rows whose covariance has the entries ρ^|j − k|."""
    z = generator.standard_normal((p, n))
    for j in range(1, p):
        z[j] = rho * z[j - 1] + np.sqrt(1 - rho**2) * z[j]
    return z.T
