"""Least squares, ‖Y − XB‖², and all that the solver knows of a loss. The others build on it.

The samples arrive multiplied by √(weight / n), so neither appears in any loss.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, aligned
from mcreg.compiled import Kernel
from mcreg.losses import kernels

NO_VECTOR, NO_MATRIX = np.empty(0), np.empty((0, 0))

Bases = tuple[Floats, Floats] | None  # (U, V): the coordinates are those of C in B = UCV'
Hessian = Callable[[Ints, Ints], Floats]  # among entries (rows of the restriction, cols)


@dataclass(frozen=True)
class LeastSquares:
    xt: Floats  # p × n
    yt: Floats  # q × n
    observed: Floats | None  # q × n ones and zeros; None when Y is complete

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of B."""
        return len(self.xt), len(self.yt)

    @property
    def coupled(self) -> bool:
        """Whether one response's coefficients affect the loss of another."""
        return False

    @cached_property
    def at_zero(self) -> float:
        return float(np.vdot(self.yt, self.yt))

    @cached_property
    def row_curvature(self) -> Floats:
        """The rough size of the second derivative in each row of B."""
        return 2 * np.einsum("ji,ji->j", self.xt, self.xt)

    def restrict(self, rows: Ints, cols: Ints) -> Restriction:
        return Restriction(self, rows, cols)

    def compiled(self, on: Restriction) -> tuple[Kernel, Floats, Floats]:
        """The kernel that evaluates a restriction, and the vector and matrix that it takes."""
        return kernels.quadratic, NO_VECTOR, NO_MATRIX

    def estimates(self, at: Evaluation) -> dict[str, float]:
        """What else the loss estimates, by name."""
        return {}

    def runs_away(self, at: Evaluation, bounded: bool) -> bool:
        """Whether B is on its way to infinity. `bounded` says whether the penalty is."""
        return False

    def misfit(self, at: Evaluation) -> float:
        """What unpenalised fits from different starts are compared by."""
        return at.value

    def starts(self, rows: Bools) -> Iterator[Floats]:
        """Guesses at the given rows of B that minimise the loss alone. Some are exact."""
        x, y = self.xt[rows].T, self.yt.T
        b = regress(x, y)
        if self.observed is not None:
            for k, seen in enumerate(self.observed > 0):
                b[:, [k]] = regress(x[seen], y[seen, k, None])
        yield b

    def full_gradient(self, at: Evaluation) -> Floats:
        """The gradient at every entry of B."""
        a = -2 * at.a.T
        return self.xt @ (a if self.observed is None else a * self.observed.T)

    def hessian(self, at: Evaluation, bases: Bases) -> Hessian:
        products = self._products(at.on, at.on.xt, bases)

        def among(rows: Ints, cols: Ints) -> Floats:
            u = products(rows, cols)
            return (u @ u.T) * (2.0 * (cols[:, None] == cols))

        return among

    def _products(self, on: Restriction, xt: Floats, bases: Bases) -> Hessian:
        """A function from entries to their rows of `xt`, without the response's missing cells.

        With `bases`, missing cells count as observed. That overstates the curvature, and so errs
        towards short steps.
        """
        observed, turned = self.observed, bases[0].T @ xt if bases else xt
        if bases or observed is None:
            return lambda rows, cols: turned[rows]
        return lambda rows, cols: xt[rows] - on.xt[rows] * (1 - observed[cols])


def regress(x: Floats, y: Floats) -> Floats:
    size = np.linalg.norm(x, axis=0)
    size[size == 0] = 1
    return np.linalg.lstsq(x / size, y, rcond=1e-8)[0] / size[:, None]


class Restriction:
    """A loss as a function of some entries of B, sorted by row. The others are zero."""

    def __init__(self, loss: LeastSquares, rows: Ints, cols: Ints) -> None:
        self.loss = loss
        first = np.ones(rows.size, bool)
        np.not_equal(rows[1:], rows[:-1], out=first[1:])
        self.predictors = rows[first]
        self.rows, self.cols = np.cumsum(first) - 1, cols
        self.xt = loss.xt
        if self.predictors.size < len(loss.xt):
            self.xt = aligned(self.predictors.size, loss.xt.shape[1])
            np.take(loss.xt, self.predictors, axis=0, out=self.xt, mode="clip")  # unbuffered
        observed = NO_MATRIX if loss.observed is None else loss.observed
        self.kernel, self.vector, self.matrix = loss.compiled(self)
        self.block = (self.xt, loss.yt, observed, self.rows, cols, self.vector, self.matrix)

    @property
    def flops(self) -> float:
        """The rough cost of one evaluation."""
        (s, n), q = self.xt.shape, len(self.loss.yt)
        least_squares = n * (4.0 * self.rows.size + 4 * q)
        return 2 * least_squares + 2 * n * min(s, q) ** 2 if self.loss.coupled else least_squares

    def workspace(self) -> tuple[Floats, Floats]:
        return aligned(*self.loss.yt.shape), aligned(*self.xt.shape)

    def at(self, b: Floats) -> Evaluation:
        gradient, (a, latent) = np.empty(b.size), self.workspace()
        value, kappa, log_det = self.kernel(self.block, b, gradient, a, latent)
        return Evaluation(self, b, value, kappa, log_det, gradient, a, latent)


@dataclass(frozen=True)
class Evaluation:
    """A loss and its derivatives at one B."""

    on: Restriction
    b: Floats
    value: float
    kappa: float  # these two are 0 except in the likelihood
    log_det: float
    gradient: Floats  # at the restriction's entries
    a: Floats  # (RW)'
    latent: Floats  # on the restriction's rows, if the kernel fills it

    def dense(self) -> Floats:
        """B on the restriction's rows."""
        b = np.zeros((len(self.on.xt), len(self.a)))
        b[self.on.rows, self.on.cols] = self.b
        return b

    def full_gradient(self) -> Floats:
        return self.on.loss.full_gradient(self)

    def hessian(self, bases: Bases) -> Hessian:
        return self.on.loss.hessian(self, bases)
