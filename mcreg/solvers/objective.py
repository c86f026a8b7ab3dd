"""The objective L(B) + λ Pen(B) at one τ, and its restriction to a working set at one λ."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import ADDRESS, OUT_VECTOR, VECTOR
from mcreg.losses.kernels import KERNEL_DATA, KernelData
from mcreg.losses.least_squares import Evaluation, LeastSquares
from mcreg.penalties.base import Iterate, Penalty, Unrotate

# A `Subproblem` as kernels take it: the loss's kernel and its data, and the proximal operator and
# its parameters. Then come each block's weight, ridge penalty and metric.
Compiled = tuple[int, KernelData, int, Floats, Floats, Floats, Floats]
COMPILED = types.Tuple((ADDRESS, KERNEL_DATA, ADDRESS, OUT_VECTOR, VECTOR, VECTOR, VECTOR))

_SUM_ROUNDING = 1e-14  # the relative error of a long sum of squared residuals
_PRODUCT_ROUNDING = 1e-15  # the relative error of each term of XB
_TINY_CURVATURE = 1e-300  # avoids division by zero for a predictor that is all zeros


@dataclass(frozen=True)
class Objective:
    loss: LeastSquares
    penalty: Penalty
    factors: Floats  # the penalty factor of each row of B
    y_pooled_sd: float  # makes the elastic net independent of Y's units
    unrotate: Unrotate
    adaptive: Floats | None = None  # a further penalty factor for each block

    @property
    def block_size(self) -> int:
        return self.loss.shape[1] if self.penalty.by_row else 1

    @property
    def rank_limited(self) -> bool:
        return self.penalty.limits_rank(self.block_size)

    def entries(self, blocks: Ints) -> tuple[Ints, Ints]:
        """The rows and columns of the entries of B that the blocks cover."""
        q = self.loss.shape[1]
        if self.block_size < q:
            rows = blocks // q
            return rows, blocks - rows * q
        return blocks.repeat(q), np.tile(np.arange(q), blocks.size)

    def values_of_x(self, blocks: Ints) -> int:
        """How many values of X a working set of these sorted blocks holds."""
        rows = blocks // (self.loss.shape[1] // self.block_size)
        return (1 + int(np.count_nonzero(rows[1:] != rows[:-1]))) * self.loss.yt.shape[1]

    def blocks_of(self, rows: Ints) -> Ints:
        per_row = self.loss.shape[1] // self.block_size
        return (rows[:, None] * per_row + np.arange(per_row)).ravel()

    @cached_property
    def unpenalised_blocks(self) -> Ints:
        return self.blocks_of(np.flatnonzero(self.factors == 0))

    @cached_property
    def reciprocal_weights(self) -> Floats:
        """λ over each block's weight, arranged by the rows of B, and 0 for unpenalised blocks."""
        weights = self.penalty.alpha * np.where(self.factors > 0, self.factors, np.inf)[:, None]
        if self.adaptive is not None:
            weights = weights * self.adaptive.reshape(len(weights), -1)
        return 1 / weights

    @cached_property
    def null_gradient_norm(self) -> float:
        """max |∇L(0)|, which is the scale of `kkt` when λ is 0."""
        return 2 * float(np.abs(self.unrotate(self.loss.x.times(self.loss.yt.T))).max())


@dataclass(frozen=True)
class EvaluatedIterate(Iterate):
    value: float  # of the objective
    loss: Evaluation

    def decrease_from(self, other: EvaluatedIterate) -> float:
        """How much lower the objective is here than at `other`, with κ fixed at its value there."""
        return other.value - self.value + (self.loss.kappa - other.loss.kappa) * self.loss.log_det


class Subproblem:
    """The objective as a function of the working set's blocks, with all other blocks at zero."""

    def __init__(self, objective: Objective, lam: float, blocks: Ints) -> None:
        self.objective, self.penalty = objective, objective.penalty
        rows, cols = objective.entries(blocks)
        self.loss = objective.loss.restrict(rows, cols)
        rows = rows[:: objective.block_size]
        self._ridge_factors = self._factors = objective.factors[rows]
        if objective.adaptive is not None:
            self._factors = self._factors * objective.adaptive[blocks]
        self.parameters = self.penalty.parameters(objective.block_size)
        self._curvature = objective.loss.row_curvature[rows]
        if objective.block_size == 1 and objective.loss.observed is not None:
            self._curvature = self._curvature * objective.loss.observed_shares(rows, cols)
        self.set_lambda(lam)

    def set_lambda(self, lam: float) -> None:
        weight, ridge = self.penalty.split_lambda(lam, self.objective.y_pooled_sd)
        self.lam = lam
        self.weights, self.ridge = weight * self._factors, ridge * self._ridge_factors
        curvature = self._curvature + self.ridge + _TINY_CURVATURE
        self.metric = self.penalty.metric(curvature, self.weights)

    @property
    def compiled(self) -> Compiled:
        loss, vectors = self.loss, (self.parameters, self.weights, self.ridge, self.metric)
        return loss.kernel.address, loss.kernel_data, self.penalty.prox.address, *vectors

    def rounding_error(self, b: Floats) -> float:
        """The rounding error of the objective at `b`, which grows if large terms of XB cancel."""
        null_loss, size = self.objective.loss.null_loss, np.einsum("j,jk,jk", self._curvature, b, b)
        return _SUM_ROUNDING * null_loss + _PRODUCT_ROUNDING * math.sqrt(null_loss * size)

    def iterate(
        self, b: Floats, gradient: Floats, a: Floats, values: tuple[float, float, float, float]
    ) -> EvaluatedIterate:
        """From what a kernel gives. `values` are the objective, the loss, κ and log det(W⁻¹)."""
        evaluation = Evaluation(self.loss, b, *values[1:], a)
        shape = -1, self.objective.block_size
        return EvaluatedIterate(
            b.reshape(shape), gradient.reshape(shape), self.weights, self.lam, values[0], evaluation
        )

    def kkt(self, iterate: EvaluatedIterate) -> tuple[float, float]:
        """`kkt` over the working set, which is infinite if B has diverged, and its scale."""
        loss, limits = self.objective.loss, (self.penalty.bounded, self.objective.rank_limited)
        if not np.isfinite(iterate.value) or loss.diverges(iterate.loss, *limits):
            return np.inf, 1.0
        distance, scale = self.penalty.kkt_violation(iterate, self.objective.unrotate)
        scale = scale or self.objective.null_gradient_norm or 1.0
        return distance / scale, scale
