"""Compiled kernels that evaluate the losses and their gradients on a working set.

With R = Y − XB and a = (RW)', the gradient of tr(RWR') at a fixed W is −2 X'a'. `mean_covariance`
adds the terms that come from W's dependence on B (Molstad, Weng, Doss and Rothman 2021).

B is given by its entries `b` at (`rows`, `cols`), sorted by row. Data matrices hold one variable
per row, so that every inner loop runs over the samples. Products use BLAS if the entries fill
their matrix, and otherwise loop over the entries.

With missing responses, `b` starts with the coefficients of the *terms*, which are the intercept and
the covariates. They are held apart from X, because the indicators of many levels are sparse.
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
    dsyrk,
    dtrsm,
    helper,
    kernel,
)

# X', Y', the mask of observed cells (empty if Y is complete), rows, cols, a vector and a matrix
# whose meaning each kernel defines, and the terms in compressed sparse row form.
Terms = tuple[Ints, Ints, Floats]
KernelData = tuple[Floats, Floats, Floats, Ints, Ints, Floats, Floats, Terms]
_TERMS = types.Tuple((INDICES, INDICES, VECTOR))
KERNEL_DATA = types.Tuple((MATRIX, MATRIX, MATRIX, INDICES, INDICES, VECTOR, MATRIX, _TERMS))
# evaluate(data, b, gradient, a) writes the gradient at the entries, and a = (RW)'. It returns the
# loss, κ and log det(W⁻¹). The likelihood estimates κ anew at each b, so the solver needs the last
# two values to compare two points at the same κ.
Value = tuple[float, float, float]
EVALUATE = types.UniTuple(types.float64, 3)(KERNEL_DATA, VECTOR, OUT_VECTOR, OUT_MATRIX)

# Fortran takes even its flags by address.
_N, _T, _R, _U = (np.array([ord(flag)], np.uint8) for flag in "NTRU")
_ONE = np.ones(1)
_SMALL = 64  # up to this size, a plain loop does triangular solves faster than BLAS


@helper
def _add_product(
    out: Floats, b: Floats, outer: Ints, inner: Ints, dense: Floats, transpose: bool
) -> None:
    """Add B @ dense to `out`, or B' @ dense if `transpose`.

    Entry e of B multiplies row `inner[e]` of `dense`, and adds to row `outer[e]` of `out`.
    """
    height, width = out.shape
    depth = dense.shape[0]
    if b.size == height * depth and b.size:
        size = np.empty(4, np.int32)
        size[0], size[1], size[2], size[3] = width, height, depth, height if transpose else depth
        m, n, k, ldb = size.ctypes, size[1:].ctypes, size[2:].ctypes, size[3:].ctypes
        form, one = (_T if transpose else _N).ctypes, _ONE.ctypes
        dgemm(_N.ctypes, form, m, n, k, one, dense.ctypes, m, b.ctypes, ldb, one, out.ctypes, m)
        return
    for e in range(b.size):
        weight, i, j = b[e], np.uintp(outer[e]), np.uintp(inner[e])
        if weight != 0:
            for t in range(width):
                out[i, t] += weight * dense[j, t]


@helper
def _add_entries(out: Floats, rows: Ints, cols: Ints, left: Floats, right: Floats) -> None:
    """Add the entries of left @ right' at (rows, cols) to `out`."""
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
def _substitute(values: Floats, i: int, weights: Floats, start: int, stop: int) -> None:
    """Solve for row i of a triangular system, skipping the zeros that a sparse B leaves."""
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
def _add_gram(
    out: Floats, c: Floats, outer: Ints, inner: Ints, depth: int, transpose: bool
) -> None:
    """Add CC', or C'C if `transpose`, to the lower triangle of `out`."""
    if c.size == len(out) * depth:
        size = np.empty(3, np.int32)
        size[0], size[1], size[2] = len(out), depth, len(out) if transpose else depth
        n, k, lda, one = size.ctypes, size[1:].ctypes, size[2:].ctypes, _ONE.ctypes
        dsyrk(
            _U.ctypes,
            (_N if transpose else _T).ctypes,
            n,
            k,
            one,
            c.ctypes,
            lda,
            one,
            out.ctypes,
            n,
        )
        return
    # Only entries with the same inner index are multiplied, so counting-sort the nonzeros by it.
    ends = np.zeros(depth + 1, np.uintp)
    for e in range(c.size):
        ends[inner[e] + 1] += c[e] != 0
    for t in range(depth):
        ends[t + 1] += ends[t]
    positions, values = np.empty(c.size, np.uintp), np.empty(c.size)
    for e in range(c.size):
        if c[e] != 0:
            positions[ends[inner[e]]], values[ends[inner[e]]] = outer[e], c[e]
            ends[inner[e]] += 1
    for t in range(depth):
        start = ends[t - 1] if t else np.uintp(0)
        for e in range(start, ends[t]):
            i, weight = positions[e], values[e]
            for f in range(start, e + np.uintp(1)):
                out[i, positions[f]] += weight * values[f]


@helper
def _cholesky(factor: Floats) -> bool:
    """Replace a Gram matrix G by the Cholesky factor of I + G. Return False on overflow."""
    side = len(factor)
    for i in range(side):
        factor[i, i] += 1
    size = np.empty(2, np.int32)
    size[0] = side
    dpotrf(_U.ctypes, size.ctypes, factor.ctypes, size.ctypes, size[1:].ctypes)
    for i in range(side if side <= _SMALL else 0):
        for j in range(i):
            factor[j, i] = factor[i, j]
    return size[1] == 0


@helper
def _cholesky_solve(values: Floats, factor: Floats) -> None:
    """Replace `values` by (LL')⁻¹ values, where L is the Cholesky `factor`."""
    side, width = values.shape
    if side > _SMALL:
        size = np.empty(2, np.int32)
        size[0], size[1] = width, side
        m, n = size.ctypes, size[1:].ctypes
        for form in (_N, _T):
            dtrsm(_R.ctypes, _U.ctypes, form.ctypes, _N.ctypes, m, n, _ONE.ctypes, factor.ctypes, n,
                  values.ctypes, m)  # fmt: skip
        return
    for i in range(side):
        _substitute(values, i, factor[i], 0, i)
    for i in range(side - 1, -1, -1):
        _substitute(values, i, factor[i], i + 1, side)


@helper
def _add_terms(out: Floats, terms: Terms, effects: Floats) -> None:
    """Add to each response's row of `out` the terms times their effects on it."""
    (starts, samples, values), (q, n) = terms, out.shape
    for k in range(q if effects.size else 0):
        for t in range(starts.size - 1):
            effect, first, stop = effects[t * q + k], np.uintp(starts[t]), np.uintp(starts[t + 1])
            if stop - first == n:  # A dense term needs no indices, so its loop is vectorised.
                for i in range(np.uintp(n)):
                    out[k, i] += effect * values[first + i]
            else:
                for e in range(first, stop):
                    out[k, np.uintp(samples[e])] += effect * values[e]


@helper
def _add_term_products(out: Floats, terms: Terms, a: Floats, observed: Floats) -> None:
    """Add each term's product with the observed cells of each row of `a`."""
    (starts, samples, values), (q, n) = terms, a.shape
    for k in range(q if out.size else 0):
        for t in range(starts.size - 1):
            total, first, stop = 0.0, np.uintp(starts[t]), np.uintp(starts[t + 1])
            if stop - first == n:
                for i in range(np.uintp(n)):
                    total += values[first + i] * a[k, i] * observed[k, i]
            else:
                for e in range(first, stop):
                    sample = np.uintp(samples[e])
                    total += values[e] * a[k, sample] * observed[k, sample]
            out[t * q + k] += total


@helper
def _residuals(data: KernelData, b: Floats, out: Floats) -> None:
    xt, yt, observed, rows, cols = data[:5]
    (q, n), head = yt.shape, b.size - rows.size
    negated = np.empty(b.size)
    for e in range(b.size):
        negated[e] = -b[e]
    for k in range(q):
        for i in range(n):
            out[k, i] = yt[k, i]
    _add_terms(out, data[7], negated[:head])
    _add_product(out, negated[head:], cols, rows, xt, np.bool_(True))  # A literal compiles twice.
    for k in range(observed.shape[0]):
        for i in range(n):
            out[k, i] *= observed[k, i]


@helper
def _trace(residual: Floats, a: Floats) -> float:
    total = 0.0
    for k in range(a.shape[0]):
        for i in range(a.shape[1]):
            total += residual[k, i] * a[k, i]
    return total


@helper
def _finish_gradient(
    data: KernelData, a: Floats, predictors: Floats, gradient: Floats, coupled: bool
) -> None:
    """Replace `gradient` by −2 (gradient + predictors @ a'), at the entries of B.

    `coupled` says that W ≠ I, in which case `a` is not zero at the missing cells.
    """
    xt, _, observed, rows, cols = data[:5]
    (q, n), head = a.shape, gradient.size - rows.size
    _add_term_products(gradient[:head], data[7], a, observed)
    if observed.size and coupled:
        missing = np.empty((q, n))  # cancels the missing cells in X'a', but in no other term
        for k in range(q):
            for i in range(n):
                missing[k, i] = (observed[k, i] - 1) * a[k, i]
        _add_entries(gradient[head:], rows, cols, xt, missing)
    _add_entries(gradient[head:], rows, cols, predictors, a)
    for e in range(gradient.size):
        gradient[e] *= -2


@kernel(EVALUATE)
def quadratic(data: KernelData, b: Floats, gradient: Floats, a: Floats) -> Value:
    """tr(RWR') − 2⟨linear, B⟩ with a fixed W = I − F'F. `linear` and the factor F may be empty."""
    xt, linear, factor = data[0], data[5], data[6]
    _residuals(data, b, a)
    residual, linear_term = a, 0.0
    if factor.size:
        residual = a.copy()
        projected, no_indices = np.zeros((len(factor), a.shape[1])), data[3][:0]
        _add_product(
            projected, factor.reshape(factor.size), no_indices, no_indices, a, np.bool_(False)
        )
        for t in range(projected.shape[0]):
            for i in range(projected.shape[1]):
                projected[t, i] = -projected[t, i]
        _add_product(
            a, factor.reshape(factor.size), no_indices, no_indices, projected, np.bool_(True)
        )
    gradient.fill(0.0)
    for e in range(linear.size):
        gradient[e] = linear[e]
        linear_term += linear[e] * b[e]
    _finish_gradient(data, a, xt, gradient, factor.size > 0)
    return _trace(residual, a) - 2 * linear_term, 0.0, 0.0


@helper
def _add_inverse(out: Floats, weight: float, factor: Floats) -> float:
    """Add weight × (LL')⁻¹ to `out`, where L is the Cholesky `factor`. Return log det(LL')."""
    inverse, log_det = np.zeros(factor.shape), 0.0
    for i in range(len(factor)):
        inverse[i, i] = weight
        log_det += 2 * np.log(factor[i, i])
    _cholesky_solve(inverse, factor)
    for i in range(len(factor)):
        for j in range(len(factor)):
            out[i, j] += inverse[i, j]
    return log_det


@kernel(EVALUATE)
def mean_covariance(data: KernelData, b: Floats, gradient: Floats, a: Floats) -> Value:
    """tr(RWR') + κ log det(W⁻¹) with W = (I + C'C)⁻¹, where C = error_scale × B.

    κ is `kappa_ratio` times the trace. The gradient treats κ as a constant, and is
    −2 (X'a' + error_scale × C (aa' − κW)). If B has s rows, the matrix that is factorised is
    q × q or s × s, whichever is smaller.
    """
    xt, yt, _, rows, cols, error_scale, matrix, _ = data
    (s, n), q, kappa_ratio = xt.shape, yt.shape[0], matrix[0, 0]
    no, yes = np.bool_(False), np.bool_(True)  # literals would compile each helper twice
    _residuals(data, b, a)
    gradient.fill(0.0)
    if s == 0:
        _finish_gradient(data, a, xt, gradient, no)
        return _trace(a, a), kappa_ratio * _trace(a, a), 0.0
    b, of_x = b[b.size - rows.size :], gradient[b.size - rows.size :]
    residual, c, factor = a.copy(), np.empty(b.size), np.zeros((min(s, q), min(s, q)))
    for e in range(b.size):
        c[e] = b[e] * error_scale[rows[e]]
    if q < s:
        _add_gram(factor, c, cols, rows, s, yes)
    else:
        _add_gram(factor, c, rows, cols, q, no)
    if not _cholesky(factor):
        return np.inf, 0.0, 0.0

    log_det = 0.0
    if q < s:
        _cholesky_solve(a, factor)
        trace, small = _trace(residual, a), np.zeros((q, q))
        _add_gram(small, a.reshape(a.size), rows, cols, n, no)
        for i in range(q):
            for j in range(i):
                small[j, i] = small[i, j]
        if kappa_ratio:
            log_det = _add_inverse(small, -kappa_ratio * trace, factor)
        through_w = np.zeros((s, q))
        _add_product(through_w, c, rows, cols, small, no)
        for e in range(b.size):
            of_x[e] = error_scale[rows[e]] * through_w[rows[e], cols[e]]
        _finish_gradient(data, a, xt, gradient, yes)
        return trace * (1 + kappa_ratio * log_det), kappa_ratio * trace, log_det

    # By the Woodbury identity, with K = (I + CC')⁻¹, Ca = KCR', a = R' − C'(Ca), and CW = KC.
    latent = np.zeros((s, n))
    _add_product(latent, c, rows, cols, a, no)
    _cholesky_solve(latent, factor)
    for e in range(b.size):
        c[e] = -c[e]
    _add_product(a, c, cols, rows, latent, yes)
    trace = _trace(residual, a)
    if kappa_ratio:
        small, dense = np.zeros((s, s)), np.zeros((q, s))
        log_det = _add_inverse(small, kappa_ratio * trace, factor)
        for e in range(b.size):
            dense[cols[e], rows[e]] = c[e]
        _add_entries(of_x, rows, cols, small, dense)
        for e in range(b.size):
            of_x[e] *= error_scale[rows[e]]
    for j in range(s):
        for i in range(n):
            latent[j, i] = xt[j, i] + error_scale[j] * latent[j, i]
    _finish_gradient(data, a, latent, gradient, yes)
    return trace * (1 + kappa_ratio * log_det), kappa_ratio * trace, log_det
