"""Predictors that stay in their compact form: sparse matrices, and arrays of a narrow type.

The classes that hold them are imported on demand, since they load numba.
"""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mcreg.arrays import chunks
from mcreg.data.compact import CompactMatrix, SideBySide
from mcreg.errors import InputError
from mcreg.io.faults import Faults
from mcreg.io.numbers import Notation
from mcreg.io.table import Request, Table

NARROW_TYPES = ("float32", "int8", "uint8", "int16", "uint16", "int32", "uint32", "bool")


def is_narrow(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype in NARROW_TYPES


def is_compact(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        filled = data.ndim == 2 and data.size > 0
        return filled and is_narrow(data.dtype) and not np.ma.is_masked(data)
    return hasattr(data, "tocsc") and data.ndim == 2 and data.dtype.kind in "fiub"


def compact_matrix(data: Any) -> CompactMatrix:
    """The storage of a matrix that `is_compact`, and whose values are known to be usable."""
    return _stored(data, Notation())[0]


def compact_table(data: Any, label: str, request: Request) -> Table:
    notation, sparse = Notation(codes=request.codes), not isinstance(data, np.ndarray)
    if sparse and 0 in notation.numeric_codes:
        raise InputError(
            f"{label} is sparse, so --na cannot make its zeros missing. Pass {label}.toarray()."
        )
    matrix, faults, arrays = _stored(data.T if request.transposed else data, notation)
    digest = hashlib.sha256(repr([(each.dtype, each.strides) for each in arrays]).encode())
    for array in arrays:
        digest.update(array.ravel("K").data)
    form = ["sparse matrix" if sparse else "array", *["transposed"] * request.transposed]
    return Table(
        label, form, None, matrix, notation, faults=faults, transposed=request.transposed,
        only_variables=True, sha256=digest.hexdigest(),
    )  # fmt: skip


def with_labels(labels: Table, variables: Table, names: list[str]) -> Table:
    """The columns of ids, followed by a compact table's variables, which get these names."""
    from mcreg.data.typed_array import TypedArray

    assert labels.names is not None and isinstance(variables.values, CompactMatrix)
    shifted = replace(variables.faults, columns=variables.faults.columns + labels.width)
    values = variables.values
    if labels.width:
        values = SideBySide(TypedArray(labels.values[:]), values)
    return replace(
        labels,
        names=labels.names + names,
        values=values,
        faults=Faults.joined([labels.faults, shifted]),
        sha256=variables.sha256,
    )


_Stored = tuple[CompactMatrix, Faults, tuple[NDArray[Any], ...]]


def _stored(data: Any, notation: Notation) -> _Stored:
    """The storage, the cells that cannot be used, and the arrays that hold the numbers."""
    return (_array if isinstance(data, np.ndarray) else _sparse)(data, notation)


def _array(data: Any, notation: Notation) -> _Stored:
    from mcreg.data.typed_array import TypedArray

    array, codes, faults = np.asarray(data), notation.numeric_codes, []
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            codes = np.array(codes, array.dtype).tolist()
        if np.isinf([np.fmin.reduce(array, None), np.fmax.reduce(array, None)]).any():
            codes += [np.inf, -np.inf]
            for part in chunks(*array.shape):
                rows, columns = np.nonzero(notation.screen(array[part])[1])
                faults.append(_faults(part[rows], columns, array[part[rows], columns]))
    matrix = TypedArray(array, codes)
    return matrix, Faults.joined(faults), (matrix.values,)


def _sparse(data: Any, notation: Notation) -> _Stored:
    from mcreg.data.sparse import SparseMatrix

    csc = data.tocsc()
    if not csc.has_canonical_format:
        csc = csc.copy()  # The caller's matrix must not change.
        csc.sum_duplicates()
    values, faulty = notation.screen(csc.data)
    entries = np.flatnonzero(faulty)
    columns = np.searchsorted(csc.indptr, entries, "right") - 1
    matrix = SparseMatrix(data.shape[0], csc.indptr, csc.indices, values)
    return matrix, _faults(csc.indices[entries], columns, csc.data[entries]), matrix.arrays


def _faults(rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> Faults:
    return Faults.at(rows, columns, pa.array(values.astype(str), pa.string()))
