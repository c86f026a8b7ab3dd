"""The mean-covariance loss tr(R W R'), where R = Y − XB and W = (I + B'ΦB/τ)⁻¹.

τ = ∞ is least squares. The samples arrive multiplied by √(weight / n), so neither appears here.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, aligned
from mcreg.losses import kernels

_NOTHING = np.empty((0, 0))


@dataclass(frozen=True)
class MeanCovariance:
    xt: Floats  # p × n
    yt: Floats  # q × n
    observed: Floats | None  # q × n ones and zeros; None when Y is complete
    phi: Floats  # p
    tau: float

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of B."""
        return len(self.xt), len(self.yt)

    @property
    def coupled(self) -> bool:
        """Whether one response's coefficients affect the loss of another."""
        return self.tau < np.inf

    @cached_property
    def at_zero(self) -> float:
        return float(np.vdot(self.yt, self.yt))

    @cached_property
    def row_curvature(self) -> Floats:
        """The rough size of the second derivative in each row of B."""
        return 2 * np.einsum("ji,ji->j", self.xt, self.xt)

    def restrict(self, rows: Ints, cols: Ints) -> Restriction:
        return Restriction(self, rows, cols)

    def minimiser(self, rows: Bools) -> Floats:
        """The given rows of B that minimise the loss when the others are zero.

        It is exact for complete Y, and for missing responses when τ = ∞. Otherwise it is the
        minimiser for Y completed by least squares, which makes a good start.
        """
        x, y = self.xt[rows].T, self.yt.T
        b = _least_squares(x, y)
        if self.observed is not None:
            for k, seen in enumerate(self.observed > 0):
                b[:, [k]] = _least_squares(x[seen], y[seen, k, None])
            y = np.where(self.observed.T, y, x @ b)
        link = np.sqrt(self.phi[rows] / self.tau)
        if (noisy := link > 0).any():
            # Total least squares: [link B; −I] spans the weakest directions of [X / link, Y].
            joint = np.hstack([x[:, noisy] / link[noisy], y])
            joint -= x[:, ~noisy] @ _least_squares(x[:, ~noisy], joint)
            strong = np.linalg.svd(joint, full_matrices=False)[2][: noisy.sum()]
            b[noisy] = _least_squares(*np.hsplit(strong, [noisy.sum()])) / link[noisy, None]
            b[~noisy] = _least_squares(x[:, ~noisy], y - x[:, noisy] @ b[noisy])
        return b


def _least_squares(x: Floats, y: Floats) -> Floats:
    size = np.linalg.norm(x, axis=0)
    size[size == 0] = 1
    return np.linalg.lstsq(x / size, y, rcond=1e-8)[0] / size[:, None]


class Restriction:
    """The loss as a function of some entries of B, sorted by row. The others are zero."""

    def __init__(self, loss: MeanCovariance, rows: Ints, cols: Ints) -> None:
        self.loss = loss
        self.kernel = kernels.evaluate
        first = np.ones(rows.size, bool)
        np.not_equal(rows[1:], rows[:-1], out=first[1:])
        self.predictors = rows[first]
        self.rows, self.cols = np.cumsum(first) - 1, cols
        self.xt = loss.xt
        if self.predictors.size < len(loss.xt):
            self.xt = aligned(self.predictors.size, loss.xt.shape[1])
            np.take(loss.xt, self.predictors, axis=0, out=self.xt, mode="clip")  # unbuffered
        self.link = np.sqrt(loss.phi[self.predictors] / loss.tau)
        observed = _NOTHING if loss.observed is None else loss.observed
        link = self.link if loss.coupled else self.link[:0]
        self.block = (self.xt, loss.yt, observed, link, self.rows, cols)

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
        value = self.kernel(self.block, b, gradient, a, latent)
        return Evaluation(self, b, value, gradient, a, latent if self.loss.coupled else self.xt)


@dataclass(frozen=True)
class Evaluation:
    """The loss and its derivatives at one B."""

    on: Restriction
    b: Floats
    value: float
    gradient: Floats  # at the restriction's entries
    a: Floats  # (RW)'
    latent: Floats  # X' + ΦB a / τ, on the restriction's rows

    def full_gradient(self) -> Floats:
        """The gradient at every entry of B."""
        loss, a = self.on.loss, -2 * self.a.T
        gradient = loss.xt @ (a if loss.observed is None else a * loss.observed.T)
        if loss.coupled:
            gradient[self.on.predictors] += (self.latent - self.on.xt) @ a
        return gradient

    def hessian(self, bases: tuple[Floats, Floats] | None) -> Callable[[Ints, Ints], Floats]:
        """A function from entries (rows of the restriction, cols) to the Hessian among them.

        With P = ΦB/τ and u the row of `latent` that belongs to an entry, half the Hessian
        between entries e = (i, k) and f = (j, h) is

            (u_e·u_f) W_kh + (u_e·a_h)(PW)_jk + (u_f·a_k)(PW)_ih + (a_k·a_h)(PWP' − Φ/τ)_ij

        With `bases` (U, V) the entries are those of C in B = UCV'. Missing cells then count as
        observed, which overstates the curvature and so errs towards short steps.
        """
        on, observed = self.on, self.on.loss.observed
        latent, a = self.latent, self.a
        if bases:
            left, right = bases
            latent, a, observed = left.T @ latent, right.T @ a, None
        if on.loss.coupled:
            c = np.zeros((len(latent), len(a)))
            c[on.rows, on.cols] = self.b * on.link[on.rows]
            w = np.linalg.inv(np.eye(len(a)) + c.T @ c)
            p = c * on.link[:, None]
            pw = p @ w
            pwp = pw @ p.T - np.diag(on.link**2)
            if bases:
                w, pw, pwp = right.T @ w @ right, left.T @ pw @ right, left.T @ pwp @ left
            aa = a @ a.T

        def among(rows: Ints, cols: Ints) -> Floats:
            u = latent[rows]
            if observed is not None:
                u -= on.xt[rows] * (1 - observed[cols])
            if not on.loss.coupled:
                return (u @ u.T) * (2.0 * (cols[:, None] == cols))
            hessian = u @ u.T
            kernels.assemble_hessian(hessian, rows, cols, w, u @ a.T, pw, aa, pwp)
            return hessian

        return among
