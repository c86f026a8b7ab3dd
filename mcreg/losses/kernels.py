"""The compiled arithmetic of the mean-covariance loss.

B is given by its entries `b` at (`rows`, `cols`), sorted by row. Data matrices hold one variable
per row, so that every inner loop runs along the samples.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import (
    INDICES,
    MATRIX,
    OUT_MATRIX,
    OUT_VECTOR,
    VECTOR,
    dgemm,
    dpotrf,
    dtrsm,
    helper,
    kernel,
)

# (X', Y', observed cells or nothing, √(Φ/τ) or nothing, rows, cols)
Block = tuple[Floats, Floats, Floats, Floats, Ints, Ints]
BLOCK = types.Tuple((MATRIX, MATRIX, MATRIX, VECTOR, INDICES, INDICES))
EVALUATE = types.float64(BLOCK, VECTOR, OUT_VECTOR, OUT_MATRIX, OUT_MATRIX)

# Fortran takes even its flags by address.
_N, _T, _R, _U = (np.array([ord(flag)], np.uint8) for flag in "NTRU")
_ONE = np.ones(1)
_SMALL = 64  # up to this size, BLAS is slow at triangular solves


@helper
def _add_product(out: Floats, b: Floats, to: Ints, by: Ints, dense: Floats, flip: bool) -> None:
    """out += B @ dense, or B' @ dense if `flip`, where `to` indexes out and `by` indexes dense."""
    height, width = out.shape
    depth = dense.shape[0]
    if b.size == height * depth and b.size:
        size = np.empty(4, np.int32)
        size[0], size[1], size[2], size[3] = width, height, depth, height if flip else depth
        m, n, k, ldb = size.ctypes, size[1:].ctypes, size[2:].ctypes, size[3:].ctypes
        form, one = (_T if flip else _N).ctypes, _ONE.ctypes
        dgemm(_N.ctypes, form, m, n, k, one, dense.ctypes, m, b.ctypes, ldb, one, out.ctypes, m)
        return
    for e in range(b.size):
        weight, i, j = b[e], np.uintp(to[e]), np.uintp(by[e])
        if weight != 0:
            for t in range(width):
                out[i, t] += weight * dense[j, t]


@helper
def _add_entries(out: Floats, rows: Ints, cols: Ints, left: Floats, right: Floats) -> None:
    """out += the entries of left @ right' at (rows, cols)."""
    height, depth = left.shape
    width = right.shape[0]
    if out.size == height * width and out.size:
        size = np.empty(3, np.int32)
        size[0], size[1], size[2] = width, height, depth
        m, n, k, one = size.ctypes, size[1:].ctypes, size[2:].ctypes, _ONE.ctypes
        dgemm(_T.ctypes, _N.ctypes, m, n, k, one, right.ctypes, k, left.ctypes, k, one,
              out.ctypes, m)  # fmt: skip
        return
    for e in range(out.size):
        total, i, j = 0.0, np.uintp(rows[e]), np.uintp(cols[e])
        for t in range(depth):
            total += left[i, t] * right[j, t]
        out[e] += total


@helper
def _eliminate(values: Floats, i: int, weights: Floats, start: int, stop: int) -> None:
    """One row of a triangular solve. A sparse B leaves many of the weights at zero."""
    width, row = values.shape[1], np.uintp(i)
    for j in range(np.uintp(start), np.uintp(stop)):
        weight = weights[j]
        if weight != 0:
            for t in range(width):
                values[row, t] -= weight * values[j, t]
    inverse = 1 / weights[row]
    for t in range(width):
        values[row, t] *= inverse


@helper
def _whiten(values: Floats, c: Floats, to: Ints, by: Ints, depth: int, flip: bool) -> bool:
    """Replace `values` by (I + CC')⁻¹ values, with C' for C if `flip`. False on overflow."""
    side, width = values.shape
    dense = np.zeros((depth, side))
    for e in range(c.size):
        dense[by[e], to[e]] = c[e]
    gram = np.zeros((side, side))
    _add_product(gram, c, to, by, dense, flip)
    for i in range(side):
        gram[i, i] += 1
    size = np.empty(3, np.int32)
    size[0], size[1] = width, side
    m, n = size.ctypes, size[1:].ctypes
    dpotrf(_U.ctypes, n, gram.ctypes, n, size[2:].ctypes)
    if side > _SMALL:
        for form in (_N, _T):
            dtrsm(_R.ctypes, _U.ctypes, form.ctypes, _N.ctypes, m, n, _ONE.ctypes, gram.ctypes, n,
                  values.ctypes, m)  # fmt: skip
    else:
        for i in range(side):
            _eliminate(values, i, gram[i], 0, i)
            for j in range(i):
                gram[j, i] = gram[i, j]
        for i in range(side - 1, -1, -1):
            _eliminate(values, i, gram[i], i + 1, side)
    return size[2] == 0


@kernel(EVALUATE)
def evaluate(block: Block, b: Floats, gradient: Floats, a: Floats, latent: Floats) -> float:
    """Return the loss. Fill its gradient at the entries, a = (RW)', and latent = X' + ΦB a / τ.

    `latent` estimates the error-free predictors, and the gradient is −2 latent a'. At τ = ∞ it
    would be X', and is left alone.
    """
    xt, yt, observed, link, rows, cols = block
    (s, n), q = xt.shape, yt.shape[0]
    by_row, by_col = np.bool_(False), np.bool_(True)  # not literals, which would compile twice

    c = np.empty(b.size)
    for e in range(b.size):
        c[e], gradient[e] = -b[e], 0.0
    for k in range(q):
        for i in range(n):
            a[k, i] = yt[k, i]
    _add_product(a, c, cols, rows, xt, by_col)
    for k in range(observed.shape[0]):
        for i in range(n):
            a[k, i] *= observed[k, i]
    residual, predictors = a, xt

    if link.size:
        residual = a.copy()
        latent.fill(0.0)
        for e in range(b.size):
            c[e] = b[e] * link[rows[e]]
        if q <= s:
            finite = _whiten(a, c, cols, rows, s, by_col)
            _add_product(latent, c, rows, cols, a, by_row)
        else:  # Woodbury: invert on the side of the rows
            _add_product(latent, c, rows, cols, a, by_row)
            finite = _whiten(latent, c, rows, cols, q, by_row)
            for e in range(b.size):
                c[e] = -c[e]
            _add_product(a, c, cols, rows, latent, by_col)
        if not finite:
            return np.inf
        for j in range(s):
            for i in range(n):
                latent[j, i] = xt[j, i] + link[j] * latent[j, i]
        predictors = latent
        if observed.size:  # in X'A, and only there, missing cells do not count
            missing = np.empty((q, n))
            for k in range(q):
                for i in range(n):
                    missing[k, i] = (observed[k, i] - 1) * a[k, i]
            _add_entries(gradient, rows, cols, xt, missing)

    _add_entries(gradient, rows, cols, predictors, a)
    for e in range(b.size):
        gradient[e] *= -2
    loss = 0.0
    for k in range(q):
        for i in range(n):
            loss += residual[k, i] * a[k, i]
    return loss


@kernel(types.void(OUT_MATRIX, INDICES, INDICES, MATRIX, MATRIX, MATRIX, MATRIX, MATRIX))
def assemble_hessian(
    uu: Floats, rows: Ints, cols: Ints, w: Floats, ua: Floats, pw: Floats, aa: Floats, pwp: Floats
) -> None:
    """Turn `uu` into the Hessian, by the formula in `Evaluation.hessian`."""
    for e in range(rows.size):
        i, k = rows[e], cols[e]
        for f in range(e + 1):
            j, h = rows[f], cols[f]
            cross = ua[e, h] * pw[j, k] + ua[f, k] * pw[i, h]
            uu[e, f] = uu[f, e] = 2 * (uu[e, f] * w[k, h] + cross + aa[k, h] * pwp[i, j])
