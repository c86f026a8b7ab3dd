"""Simulated predictors that are as collinear as real spectra and genotypes."""

import numpy as np


def spectra(generator, n, p, q):
    """Sums of q + 3 Gaussian peaks. The responses are the first q amounts."""
    centres, widths = generator.random((q + 3, 1)), generator.uniform(0.03, 0.15, (q + 3, 1))
    peaks = np.exp(-np.square((np.linspace(0, 1, p) - centres) / widths) / 2)
    amounts = generator.random((n, q + 3))
    x = amounts @ peaks + generator.normal(0, 0.001, (n, p))
    return x, amounts[:, :q] + generator.normal(0, 0.05, (n, q))


def markers(generator, n, p, q):
    """A cross with 2% recombination between neighbours. Thirty markers explain half of Y."""
    crossovers = np.cumsum(generator.random((2, n, p)) < 0.02, axis=2)
    x = ((crossovers + generator.integers(0, 2, (2, n, 1))) % 2).sum(axis=0).astype(float)
    effects = generator.normal(size=(30, q)) * (generator.random((30, q)) < 0.4)
    genetic = x[:, generator.choice(p, 30, replace=False)] @ effects
    noise = 0.8 * generator.normal(size=(n, q)) + 0.6 * generator.normal(size=(n, 1))
    return x, genetic / genetic.std(axis=0) + noise


def traits_with_gaps(generator, n, p, q):
    """The same markers, with a tenth of Y missing."""
    x, y = markers(generator, n, p, q)
    return x, np.where(generator.random(y.shape) < 0.1, np.nan, y)
