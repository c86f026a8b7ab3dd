"""The interface that the solver expects of a penalty.

A *block* is a set of entries of B that enter and leave the working set together: a whole row, or a
single entry. The coefficients `b` are a matrix with one row for each block. `weights` holds each
block's multiplier of the penalty, λ × α × its penalty factor, which is 0 for an unpenalised block.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import MATRIX, OUT_INDICES, OUT_MATRIX, OUT_VECTOR, VECTOR, Kernel

# prox(b, steps, weights, parameters) overwrites b with the z that minimises
# Pen(z) + Σ_j ‖z_j − b_j‖² / (2 steps_j), and returns Pen(z). Steps of 0 only evaluate Pen(b).
PROX = types.float64(OUT_MATRIX, VECTOR, VECTOR, OUT_VECTOR)

# derivatives(b, weights, parameters, gradient, curvature, zero_groups) writes the penalty's
# gradient at the nonzero entries. In a block with the direction d, its Hessian is across × I +
# radial × dd', and those two numbers are that block's row of `curvature`. `ActiveSet` explains the
# zero groups.
DERIVATIVES = types.void(MATRIX, VECTOR, VECTOR, OUT_MATRIX, OUT_MATRIX, OUT_INDICES)

NO_GROUP, INACTIVE = -1, -2  # the labels of an entry that may cross zero, and of one that is zero
_ZERO_SINGULAR_VALUE = 2e-14  # relative to the largest; about a hundred rounding errors
_STEP_FLOPS = 50.0  # for each entry, mostly in the two-loop recursion of L-BFGS

# A function that returns a matrix from the solver's rotated bases to the original ones.
Unrotate = Callable[[Floats], Floats]


def numerical_rank(singular: Floats) -> int:
    """The number of singular values that exceed the rounding error of the largest."""
    return int(np.count_nonzero(singular > _ZERO_SINGULAR_VALUE * singular.max(initial=0.0)))


@dataclass(frozen=True)
class Iterate:
    """The coefficients of the working set, and what a penalty needs to judge their optimality."""

    b: Floats
    gradient: Floats  # of the smooth part of the objective
    weights: Floats
    lam: float


@dataclass(frozen=True)
class ActiveSet:
    """Rotated coordinates in which a penalty on the rank is smooth, for use in a Newton step.

    The penalty stops being smooth when all coordinates with the same label in `zero_groups` reach
    zero, so the step holds them there. Coordinates labelled `NO_GROUP` may cross zero.
    """

    entries: Ints  # the flat positions of the coordinates in C
    values: Floats
    gradient: Floats  # of the penalty
    zero_groups: Ints
    add_hessian: Callable[[Floats], None]  # adds the penalty's Hessian to a matrix
    bases: tuple[Floats, Floats]  # (U, V), where b = UCV'


@dataclass(frozen=True)
class RowCurvature:
    """The derivatives of a penalty on the rows' norms, in the rows that are active.

    In a row with the direction d, the Hessian is `across` × I + `radial` × dd'.
    """

    rows: Ints
    gradient: Floats
    directions: Floats
    across: Floats
    radial: Floats


@dataclass(frozen=True)
class Penalty(ABC):
    alpha: float = 1.0
    mix: float = 0.5
    concavity: float | None = None

    prox: ClassVar[Kernel]
    derivatives: ClassVar[Kernel]  # for a penalty that is a sum over the blocks
    # The penalty-specific options that this penalty accepts.
    supported_options: ClassVar[frozenset[str]] = frozenset({"alpha", "criterion"})
    by_row: ClassVar[bool] = True  # whether a block is a row of B, rather than an entry
    entrywise: ClassVar[bool] = False  # whether the penalty is a sum over single entries
    rotation_invariant: ClassVar[bool] = False  # whether Pen(UBV') = Pen(B) for orthogonal U and V
    by_row_norm: ClassVar[bool] = False  # whether the penalty depends only on the rows' norms
    low_rank: ClassVar[bool] = False  # whether the penalty sets singular values to zero
    rotates_active_set: ClassVar[bool] = (
        False  # whether it has an `active_set` in place of `derivatives`
    )
    selects: ClassVar[bool] = False  # whether it sets blocks to zero, which allows a working set
    constrained: ClassVar[bool] = False  # whether `prox` also limits the rank or the rows of B
    grid_exponent: ClassVar[int] = 1  # default grids of λ span their usual ratio to this power

    @property
    def is_zero(self) -> bool:
        """Whether there is no penalty at all, so that its grid is the one value λ = 0."""
        return self.grid_exponent == 0

    @property
    def bounded(self) -> bool:
        """Whether the penalty stays finite as B grows without bound."""
        return False

    @property
    def has_row_curvature(self) -> bool:
        """Whether it is convex in the rows' norms, and so gives `curvature`."""
        return False

    def curvature(self, iterate: Iterate) -> RowCurvature:
        raise NotImplementedError

    def entry_norms(self, gradient: Floats, b: Floats) -> Floats:
        """For each block of a penalty that selects, the least weight that holds it at zero."""
        raise NotImplementedError

    def limits_rank(self, block_size: int) -> bool:
        return False

    def without_binding_rank_limit(self, b: Floats) -> Penalty | None:
        """The same penalty with no limit on the rank, if it has a limit that binds at `b`."""
        return None

    def parameters(self, block_size: int) -> Floats:
        """The last argument of `prox`, in which `prox` may also keep state between calls."""
        return np.empty(0)

    def project(self, b: Floats, xt: Floats) -> Floats:
        """The B that satisfies any constraints and is nearest to `b` in its fitted values."""
        return b

    def split_lambda(self, lam: float, y_pooled_sd: float) -> tuple[float, float]:
        """The multipliers of this penalty and of the elastic net's ‖B‖²/2."""
        return lam * self.alpha, lam * (1 - self.alpha) / y_pooled_sd

    def metric(self, curvature: Floats, weights: Floats) -> Floats:
        """The blocks' relative inverse step sizes, as near to `curvature` as `prox` allows."""
        return curvature

    def lambda_max(self, gradient: Floats, factors: Floats, xt: Floats) -> float:
        """The λ at which the path starts, given the penalised rows of the gradient and of X'."""
        return 0.0

    @abstractmethod
    def kkt_violation(self, iterate: Iterate, unrotate: Unrotate) -> tuple[float, float]:
        """The distance of −gradient from the subdifferential, and the scale to divide it by."""

    def active_set(self, iterate: Iterate) -> ActiveSet:
        """The coordinates for a Newton step from the iterate."""
        raise NotImplementedError

    def active_set_size(self, b: Floats, weights: Floats) -> int:
        """The approximate number of coordinates in a Newton step."""
        return int(np.count_nonzero(b))

    def prox_flops(self, b: Floats) -> float:
        """The approximate cost of one proximal L-BFGS step, apart from the loss."""
        return _STEP_FLOPS * b.size

    def from_coordinates(self, iterate: Iterate, active: ActiveSet, values: Floats) -> Floats:
        """The coefficients whose active-set coordinates are `values`."""
        b = np.zeros(iterate.b.shape)
        b.flat[active.entries] = values
        return b


class SparsePenalty(Penalty):
    """A penalty that holds most blocks at zero, so that the solver can use a working set.

    The path starts at the λ where the first block becomes nonzero.
    """

    supported_options = Penalty.supported_options | {"adaptive"}
    selects = True

    @abstractmethod
    def dual_norm(self, gradient: Floats) -> Floats:
        """For each block, the smallest weight at which zero is optimal."""

    @abstractmethod
    def subdiff_distance(self, iterate: Iterate) -> Floats:
        """For each block, the distance of −gradient from the subdifferential.

        A block that is optimal at zero may have a negative value.
        """

    def entry_norms(self, gradient: Floats, b: Floats) -> Floats:
        return self.dual_norm(gradient)

    def kkt_violation(self, iterate: Iterate, unrotate: Unrotate) -> tuple[float, float]:
        return float(self.subdiff_distance(iterate).max(initial=0.0)), iterate.lam
