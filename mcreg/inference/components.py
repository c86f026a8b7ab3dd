"""The leading principal components of the predictors, without a p × p or an n × n matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.inference.linkage import uniqueness
from mcreg.inference.predictors import Predictors, squares
from mcreg.linear_algebra import leading_eigenvectors

# So many components are kept. A very wide X has fewer, so that the cost grows only with its size.
_MOST, _FEWEST, _MOST_LOADINGS = 1000, 200, 2**25
_PASSES = 3  # of subspace iteration, where only some of the components are kept


@dataclass(frozen=True)
class Components:
    """Eigenvalues and eigenvectors of XWX', in which the weights W make near copies count once."""

    values: Floats
    vectors: Floats
    others: Floats  # The other nonzero eigenvalues, of which only the mean is known
    weights: Floats

    @classmethod
    def of(cls, x: Predictors) -> Components:
        """Subspace iteration from a fixed start. One pass is exact if it keeps every component."""
        n, p = x.shape
        kept = min(n, p, _MOST, max(_FEWEST, _MOST_LOADINGS // p))
        weights, generator = uniqueness(x), np.random.default_rng(0)
        sketch = x.columns(np.arange(p)) if kept == p else generator.standard_normal((n, kept))
        for _ in range(1 if kept in (n, p) else _PASSES):
            basis, sketch, total = np.linalg.qr(sketch)[0], np.zeros((n, kept)), 0.0
            for span, block in x.blocks():
                sketch += block @ (block.T @ basis * weights[span, None])
                total += float(squares(block) @ weights[span])
        values, rotation = leading_eigenvectors(basis.T @ sketch)
        others = max(min(x.whiten.df, p) - kept, 0) * (values.size == kept)
        mean = max(total - values.sum(), 0) / max(others, 1)
        return cls(values, basis @ rotation, np.full(others, mean), weights)

    @property
    def spectrum(self) -> Floats:
        return np.r_[self.values, self.others]

    @property
    def median(self) -> float:
        """The median eigenvalue, without the tiny ones that near copies add."""
        return float(np.median(self.spectrum[: round(self.weights.sum())]))
