"""Compiled kernels that give the Hessian of a loss among some entries of B.

With bases U and V, the entries are those of C in B = UCV'. Missing cells then count as observed,
and `missing_cells` corrects for that.
"""

import numpy as np
from numba import types

from mcreg.arrays import Floats, Ints
from mcreg.compiled import (
    INDICES,
    MATRIX,
    OUT_MATRIX,
    VECTOR,
    dgemm,
    dpotrf,
    dpotrs,
    dsyrk,
    helper,
    kernel,
)
from mcreg.losses.kernels import KERNEL_DATA, KernelData

# X' with any terms, B's entries, a = (RW)', κ, and the bases U and V, which may be empty.
Point = tuple[Floats, Floats, Floats, float, Floats, Floats]
_POINT = types.Tuple((MATRIX, VECTOR, MATRIX, types.float64, MATRIX, MATRIX))
# hessian(data, point, rows, cols, out) writes the Hessian among the entries at (rows, cols).
HESSIAN = types.void(KERNEL_DATA, _POINT, INDICES, INDICES, OUT_MATRIX)

_FLAGS = np.array([ord(flag) for flag in "NTU"], np.uint8)  # Fortran takes them by address.
_PLAIN, _FIRST, _SECOND = (np.array(each) for each in ([0, 0], [1, 0], [0, 1]))  # transposed
_ONE = np.ones(1)


@helper
def _product(left: Floats, right: Floats, transposed: Ints) -> Floats:
    height, depth = left.shape[transposed[0]], left.shape[1 - transposed[0]]
    out, size = np.zeros((height, right.shape[1 - transposed[1]])), np.empty(5, np.int32)
    size[0], size[1], size[2] = out.shape[1], height, depth
    size[3], size[4] = right.shape[1], left.shape[1]
    if out.size and depth:
        dgemm(
            _FLAGS[transposed[1] :].ctypes, _FLAGS[transposed[0] :].ctypes, size.ctypes,
            size[1:].ctypes, size[2:].ctypes, _ONE.ctypes, right.ctypes, size[3:].ctypes,
            left.ctypes, size[4:].ctypes, _ONE.ctypes, out.ctypes, size.ctypes,
        )  # fmt: skip
    return out


@helper
def _gram(u: Floats) -> Floats:
    """uu', at half the cost of a product."""
    out, size = np.zeros((len(u), len(u))), np.empty(2, np.int32)
    size[0], size[1] = u.shape
    m, n, one = size.ctypes, size[1:].ctypes, _ONE.ctypes
    if u.size:
        dsyrk(_FLAGS[2:].ctypes, _FLAGS[1:].ctypes, m, n, one, u.ctypes, n, one, out.ctypes, m)
    for e in range(len(u)):
        for f in range(e):
            out[f, e] = out[e, f]
    return out


@helper
def _regressors(
    ut: Floats, xt: Floats, observed: Floats, rows: Ints, cols: Ints
) -> tuple[Floats, Ints]:
    """Each entry's row of `ut`, less X where its response is missing, and its place among those.

    If Y is complete, neighbouring entries of one row share a place.
    """
    u, places, count = np.empty((rows.size, ut.shape[1])), np.empty(rows.size, np.intp), 0
    for e in range(rows.size):
        if e == 0 or observed.size or rows[e] != rows[e - 1]:
            own, source = u[count], ut[rows[e]]
            for i in range(own.size):
                own[i] = source[i]
            for i in range(own.size if observed.size else 0):
                own[i] -= xt[rows[e], i] * (1 - observed[cols[e], i])
            count += 1
        places[e] = count - 1
    return u[:count], places


@kernel(HESSIAN)
def quadratic(data: KernelData, point: Point, rows: Ints, cols: Ints, out: Floats) -> None:
    """For a fixed W = I − F'F, the Hessian between (i, k) and (j, h) is 2 (x_i·x_j) W_kh."""
    observed, factor, (xt, _, _, _, left, right) = data[2], data[6], point
    if left.size:
        xt, observed = _product(left, xt, _FIRST), observed[:0]
        factor = _product(factor, right, _PLAIN) if factor.size else factor
    u, places = _regressors(xt, xt, observed, rows, cols)
    uu, lost = _gram(u), _product(factor, factor, _FIRST)
    for e in range(rows.size):
        k, products = cols[e], uu[places[e]]
        for f in range(rows.size):
            w = (k == cols[f]) - (lost[k, cols[f]] if factor.size else 0.0)
            out[e, f] = 2 * products[places[f]] * w


@helper
def _weights(c: Floats) -> Floats:
    """W = (I + C'C)⁻¹."""
    factor, size = _product(c, c, _FIRST), np.empty(2, np.int32)
    w, size[0] = np.zeros(factor.shape), len(factor)
    for k in range(len(factor)):
        factor[k, k] += 1
        w[k, k] = 1
    upper, q, status = _FLAGS[2:].ctypes, size.ctypes, size[1:].ctypes
    dpotrf(upper, q, factor.ctypes, q, status)
    dpotrs(upper, q, q, factor.ctypes, q, w.ctypes, q, status)
    return w


@kernel(HESSIAN)
def mean_covariance(data: KernelData, point: Point, rows: Ints, cols: Ints, out: Floats) -> None:
    """Let P = ΦB/τ, and let u_e be the row of X' + Pa for entry e. Half the Hessian between the
    entries e = (i, k) and f = (j, h) is

        (u_e·u_f) W_kh + (u_e·a_h)(PW)_jk + (u_f·a_k)(PW)_ih − κ (PW)_ih (PW)_jk
        + (a_k·a_h − κ W_kh)(PWP' − Φ/τ)_ij
    """
    (_, _, observed, b_rows, b_cols, error_scale, _, _), (xt, b, a, kappa, left, right) = (
        data,
        point,
    )
    terms, head = len(xt) - error_scale.size, b.size - b_rows.size
    c, p = np.zeros((len(xt), len(a))), np.zeros((len(xt), len(a)))
    for e in range(b_rows.size):
        entry, scale = (terms + b_rows[e], b_cols[e]), error_scale[b_rows[e]]
        c[entry], p[entry] = scale * b[head + e], scale * scale * b[head + e]
    w = _weights(c)
    pw, ut = _product(p, w, _PLAIN), _product(p, a, _PLAIN)
    pwp = _product(pw, p, _SECOND)
    for row in range(len(xt)):
        pwp[row, row] -= error_scale[row - terms] ** 2 if row >= terms else 0.0
        for sample in range(xt.shape[1]):
            ut[row, sample] += xt[row, sample]
    if left.size:
        ut, a, observed = _product(left, ut, _FIRST), _product(right, a, _FIRST), observed[:0]
        w = _product(_product(right, w, _FIRST), right, _PLAIN)
        pw = _product(_product(left, pw, _FIRST), right, _PLAIN)
        pwp = _product(_product(left, pwp, _FIRST), left, _PLAIN)

    u, places = _regressors(ut, xt, observed, rows, cols)
    uu, ua, aa = _gram(u), _product(u, a, _SECOND), _product(a, a, _SECOND)
    for e in range(rows.size):
        i, k, r = np.uintp(rows[e]), np.uintp(cols[e]), np.uintp(places[e])
        for f in range(e + 1):
            j, h, t = np.uintp(rows[f]), np.uintp(cols[f]), np.uintp(places[f])
            cross = (ua[r, h] - kappa * pw[i, h]) * pw[j, k] + ua[t, k] * pw[i, h]
            direct = uu[r, t] * w[k, h] + (aa[k, h] - kappa * w[k, h]) * pwp[i, j]
            out[e, f] = out[f, e] = 2 * (direct + cross)
