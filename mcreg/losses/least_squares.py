"""Least squares, ‖Y − XB‖², which is also the interface that the solver expects of every loss.

Each sample arrives multiplied by √(weight / n), so neither the weights nor n appear in any loss.
X and Y are stored transposed, as `xt` and `yt`. The residual of a missing response is 0.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats, Ints, aligned
from mcreg.compiled import Kernel
from mcreg.data.design import DesignMatrix
from mcreg.losses import hessians, kernels
from mcreg.losses.missing_cells import hessian_correction

NO_VECTOR, NO_MATRIX = np.empty(0), np.empty((0, 0))
_RCOND = 1e-8  # about √ε: a weaker direction of X is lost to rounding in the loss, which squares it

# (U, V) with V orthogonal, if derivatives are taken with respect to C in B = UCV'.
Bases = tuple[Floats, Floats] | None


@dataclass(frozen=True)
class LossInputs:
    """What a loss is built from: the scaled training data, and one setting of the tuning grid."""

    x: DesignMatrix
    yt: Floats  # q × n
    observed: Floats | None  # q × n ones and zeros; None when Y is complete
    phi: Floats  # the diagonal of Φ
    tau: float
    error_variance: float | None  # multiplies Φ, for a loss that has one
    pilot: Floats | None  # √Φ B of a pilot fit, for a loss that needs one
    responses: int  # q, before any rotation of Y
    tol: float


@dataclass(frozen=True)
class LeastSquares:
    x: DesignMatrix
    yt: Floats  # q × n
    observed: Floats | None  # q × n ones and zeros; None when Y is complete

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of B."""
        return self.x.variables, len(self.yt)

    @property
    def coupled(self) -> bool:
        """Whether the Hessian has nonzero entries between different responses."""
        return False

    @cached_property
    def null_loss(self) -> float:
        """The loss at B = 0."""
        return float(np.vdot(self.yt, self.yt))

    @cached_property
    def missing_cells(self) -> int:
        return 0 if self.observed is None else int(np.count_nonzero(self.observed == 0))

    @cached_property
    def row_curvature(self) -> Floats:
        """The approximate diagonal of the Hessian, with one value for each row of B."""
        return 2 * self.x.squares

    def observed_shares(self, rows: Ints, cols: Ints) -> Floats:
        """The share of its row's curvature that each entry has, as its response has gaps."""
        return self._observed_shares[np.minimum(rows, self.x.term_count), cols]

    @cached_property
    def _observed_shares(self) -> Floats:
        """A row for each term, and one for all predictors. An entry with no data keeps a 1."""
        assert self.observed is not None
        squares = np.square(self.x.rows(np.arange(self.x.term_count)))
        squares = np.vstack(
            [squares, squares.sum(axis=0) if squares.size else self.observed.any(0)]
        )
        shares = squares @ self.observed.T / squares.sum(axis=1, keepdims=True)
        return np.where(shares > _RCOND, shares, 1)

    def restrict(self, rows: Ints, cols: Ints) -> RestrictedLoss:
        return RestrictedLoss(self, rows, cols)

    def kernel_for(self, restricted: RestrictedLoss) -> tuple[Kernel, Floats, Floats]:
        """The kernel that evaluates the restricted loss, and its vector and matrix arguments."""
        return kernels.quadratic, NO_VECTOR, NO_MATRIX

    def estimates(self, evaluation: Evaluation) -> dict[str, float]:
        """The parameters other than B that the loss estimates, by name."""
        return {}

    def diverges(self, evaluation: Evaluation, bounded_penalty: bool, rank_limited: bool) -> bool:
        """Whether B is growing without bound."""
        return False

    def profile_loss(self, evaluation: Evaluation) -> float:
        """The loss with any other parameters profiled out, which ranks unpenalised fits."""
        return evaluation.value

    def initial_guesses(self, rows: Ints) -> Iterator[Floats]:
        """Starting values for the given rows of B in an unpenalised fit, the best one first."""
        if rows.size == self.x.term_count:  # Y is already a residual from its regression on them.
            yield np.zeros((rows.size, len(self.yt)))
            return
        x, y = self.x.rows(rows).T, self.yt.T
        b = regress(x, y)
        if self.observed is not None:
            for k, seen in enumerate(self.observed > 0):
                b[:, [k]] = regress(x[seen], y[seen, k, None])
        yield b

    def full_gradient(self, evaluation: Evaluation, max_error: float) -> Floats:
        """The p × q gradient, with a rounding error of at most `max_error` in each entry."""
        a = -2 * evaluation.weighted_residuals.T
        return self.x.times(a if self.observed is None else a * self.observed.T, max_error)

    def weight_matrices(self, evaluation: Evaluation) -> tuple[Floats, Floats]:
        """W, and P = ΦB/τ on the restricted rows. P is zero if W does not depend on B."""
        q = len(self.yt)
        return np.eye(q), np.zeros((evaluation.restricted.predictors.size, q))

    @property
    def hessian(self) -> Kernel:
        """The kernel for the Hessian, which takes the same arguments as that of `kernel_for`."""
        return hessians.quadratic


def regress(x: Floats, y: Floats) -> Floats:
    """Least-squares coefficients. Columns are normalised, so units do not decide the rank."""
    norms = np.linalg.norm(x, axis=0)
    norms[norms == 0] = 1
    return np.linalg.lstsq(x / norms, y, rcond=_RCOND)[0] / norms[:, None]


def unique_sorted(rows: Ints) -> tuple[Ints, Ints]:
    """A faster `np.unique(rows, return_inverse=True)` for an array that is already sorted."""
    is_first = np.zeros(rows.size, bool)
    np.not_equal(rows[1:], rows[:-1], out=is_first[1:])
    inverse = is_first.cumsum()
    is_first[:1] = True
    return rows[is_first], inverse


class RestrictedLoss:
    """A loss as a function of some entries of B, sorted by row, with all other entries at zero.

    `xt` holds only the `predictors` that the entries use, and `rows` indexes into it.
    """

    def __init__(self, loss: LeastSquares, rows: Ints, cols: Ints) -> None:
        self.loss = loss
        self.predictors, self.rows = unique_sorted(rows)
        self.cols, terms = cols, loss.x.term_count  # Every working set starts with all the terms.
        self._xt, head = loss.x.rows(self.predictors[terms:]), terms * len(loss.yt)
        observed = NO_MATRIX if loss.observed is None else loss.observed
        self.kernel, self.vector, matrix = loss.kernel_for(self)
        entries, vector = (self.rows[head:] - terms, cols[head:]), self.vector[terms:]
        self.kernel_data = self._xt, loss.yt, observed, *entries, vector, matrix, loss.x.terms

    @cached_property
    def xt(self) -> Floats:
        return self.loss.x.rows(self.predictors) if self.loss.x.term_count else self._xt

    @property
    def flops(self) -> float:
        """The approximate cost of one evaluation of the loss and its gradient."""
        (s, n), q = self._xt.shape, len(self.loss.yt)
        entries, terms = self.kernel_data[3].size, self.loss.x.terms[2].size
        least_squares = 4.0 * (n * (entries + q) + q * terms)
        return 2 * least_squares + 2 * n * min(s, q) ** 2 if self.loss.coupled else least_squares

    def workspace(self) -> Floats:
        """An empty matrix for the kernel to write the weighted residuals into."""
        return aligned(*self.loss.yt.shape)


@dataclass(frozen=True)
class Evaluation:
    """The value of a loss at one B, and the intermediate results that its derivatives reuse."""

    restricted: RestrictedLoss
    b: Floats  # the values of the restricted loss's entries
    value: float
    kappa: float  # κ and log det(W⁻¹) are 0 in every loss but the likelihood
    log_det: float
    weighted_residuals: Floats  # (RW)', q × n

    def dense(self) -> Floats:
        """B as a matrix with one row for each predictor of the restricted loss."""
        b = np.zeros((self.restricted.predictors.size, len(self.weighted_residuals)))
        b[self.restricted.rows, self.restricted.cols] = self.b
        return b

    def full_gradient(self, max_error: float = 0.0) -> Floats:
        return self.restricted.loss.full_gradient(self, max_error)

    def hessian(self, rows: Ints, cols: Ints, bases: Bases = None) -> Floats:
        """Among some entries of the restricted loss, or of C if there are `bases`."""
        restricted, a = self.restricted, self.weighted_residuals
        loss, out = restricted.loss, np.empty((rows.size, rows.size))
        left, right = map(np.ascontiguousarray, bases or (NO_MATRIX, NO_MATRIX))
        point = restricted.xt, self.b, a, self.kappa, left, right
        loss.hessian(restricted.kernel_data, point, rows.copy(), cols.copy(), out)
        if bases and loss.observed is not None:
            data = bases, restricted.xt, loss.observed, a, *loss.weight_matrices(self)
            out += hessian_correction(rows, cols, *data)
        return out
