"""Tables whose columns already have types: data frames, dictionaries and arrays."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from mcreg.errors import InputError
from mcreg.io.faults import Faults
from mcreg.io.headings import clean, clean_names
from mcreg.io.matrices import compact_table, is_compact, is_narrow, with_labels
from mcreg.io.numbers import Notation, as_labels
from mcreg.io.table import Request, Table
from mcreg.io.variables import Variables


def from_object(data: Any, label: str, request: Request) -> Table:
    if is_dictionary(data):
        table = _from_dict(data, label, request)
    elif (frame := _as_frame(data)) is not None:
        table = _from_frame(frame, _own_index(data, frame), label, request)
    elif request.compact and is_compact(data):
        table = compact_table(data, label, request)
    else:
        table = _from_array(data, label, request)
    digest = hashlib.sha256(table.sha256.encode())  # A compact table has that of its numbers.
    if isinstance(table.values, np.ndarray):
        digest.update(table.values.ravel("K").data)
        digest.update(repr(table.values.strides).encode())
    digest.update(repr((table.names, table.text)).encode())
    return replace(table, sha256=digest.hexdigest())


def as_numbers(data: Any, label: str) -> Any:
    """What `from_object` reads, for a caller that seeks no ids: NaN marks every missing value.

    A data frame stays a data frame, and anything else that is not compact becomes an array.
    """
    if (frame := _as_frame(data)) is None:
        return data if is_compact(data) else with_nan(data)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in set(frame.dtypes)):
        return frame
    table = _from_frame(frame, None, label, Request())
    variables = Variables(table, {str(j): j for j in range(table.width)})
    values = variables.values(np.arange(len(table)), if_faulty="Mend it, or make it NaN")
    return pd.DataFrame(values, frame.index, frame.columns)


def with_nan(data: Any) -> NDArray[Any]:
    """A dense array with NaN in place of masked values, None and pandas' NA."""
    data = data.toarray() if hasattr(data, "toarray") else data
    masked = data if isinstance(data, np.ndarray) else np.ma.asarray(data)
    array, missing = np.asarray(masked), np.ma.getmask(masked)
    if array.dtype.kind in "OSU":
        array = array.astype(object)
        missing = missing | pd.isna(array)
    return np.where(missing, np.nan, array) if missing.any() else array


def _as_frame(data: Any) -> pd.DataFrame | None:
    data = data.to_pandas() if hasattr(data, "to_pandas") else data
    return pd.DataFrame(data) if isinstance(data, pd.Series | pd.DataFrame) else None


def is_dictionary(data: Any) -> bool:
    """SciPy's dictionary of keys is a matrix."""
    return isinstance(data, dict) and not hasattr(data, "tocsc")


def has_index(column: Any) -> bool:
    return isinstance(column, pd.Series | dict)


def _own_index(data: Any, frame: pd.DataFrame) -> pd.Index | None:
    """Arrow and polars have no index, and the range that pandas gives them is invented."""
    invented = hasattr(data, "to_pandas") and isinstance(frame.index, pd.RangeIndex)
    return None if invented else frame.index


def _from_dict(data: dict[Any, Any], label: str, request: Request) -> Table:
    """Only Series bring an index. Other columns go by position."""
    try:
        frame = pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"{label} must have columns of one length: {error}") from None
    indexes = [pd.Series(column).index for column in data.values() if has_index(column)]
    rows = frame.index if request.compact else pd.RangeIndex(len(frame))  # Only X sets the order.
    if len(indexes) < len(data) and not all(map(rows.equals, indexes)):
        raise InputError(
            f"{label} mixes arrays, which go by position, with Series, which go by their index. "
            "Pass it as a data frame."
        )
    return _from_frame(frame, frame.index if indexes else None, label, request)


def _from_frame(frame: pd.DataFrame, index: pd.Index | None, label: str, request: Request) -> Table:
    types = set(frame.dtypes)
    floats = all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in types)
    names = [str(name) for name in frame.columns]
    narrow = len(types) == 1 and is_narrow(*types) and not frame.empty
    if narrow and request.compact and not request.transposed:
        table = _from_narrow_frame(frame.to_numpy(), names, index, label, request)
    else:
        columns: Iterator[Any] = (column for _, column in frame.items())
        if floats and len(types) == 1:  # This is much faster than making a Series of each column.
            columns = iter(frame.to_numpy().T)
        table = from_columns(label, "data frame", names, columns, len(frame), index, request)
    return replace(table, only_variables=floats)


def _from_narrow_frame(
    values: NDArray[Any], names: list[str], index: pd.Index | None, label: str, request: Request
) -> Table:
    if index is not None and index.nlevels == 1 and str(index.name) in names:
        index = index.rename(None)
    ids = from_columns(label, "data frame", [], [], len(values), index, request)
    table = with_labels(ids, compact_table(values, label, request), list(map(clean, names)))
    labelled = set(request.text_columns(table.names)) - ids.text.keys()
    return replace(table, text=ids.text | {j: _as_text(values[:, j - ids.width]) for j in labelled})


def _from_array(data: Any, label: str, request: Request) -> Table:
    try:
        array = with_nan(data)
        if array.ndim not in (1, 2) or array.dtype.kind == "c":
            raise ValueError
        array = np.ascontiguousarray(array, None if array.dtype.kind == "f" else float)
    except (TypeError, ValueError):
        raise InputError(f"{label} must be a file, a data frame or a matrix of numbers.") from None
    array = array[:, None] if array.ndim == 1 else array
    notation = Notation(codes=request.codes)
    values, faulty = notation.screen(array)
    rows, columns = np.nonzero(faulty)
    faults = Faults.at(rows, columns, pa.array(array[faulty].astype(str), pa.string()))
    return Table(label, ["array"], None, values, notation, faults=faults, only_variables=True)


def from_columns(
    label: str, form: str, names: list[str], columns: Iterable[Any], n: int,
    index: pd.Index | None, request: Request,
) -> Table:  # fmt: skip
    """A table of `n` rows from Series or arrays. An index becomes the first column."""
    if index is not None:
        if index.nlevels > 1:
            raise InputError(f"{label} has an index of several levels. Give it one, of sample ids.")
        name = "" if index.name is None or str(index.name) in names else str(index.name)
        names, columns = [name, *names], chain([index.to_series()], columns)
    names, notation = clean_names(names), Notation(request.dec or ".", codes=request.codes)
    values, text = np.zeros((len(names), n)).T, {}
    labelled, faults, textual, categorical = set(request.text_columns(names)), [], [], set()
    for j, column in enumerate(columns):
        if isinstance(column.dtype, pd.CategoricalDtype):
            categorical.add(j)
        cells = _as_array(column)
        if cells.dtype.kind not in "fiub" or j in categorical:
            text[j] = _as_text(cells)
            textual.append(j)
            continue
        values[:, j], faulty = notation.screen(cells)
        if faulty.any():
            faults.append(Faults.at(np.flatnonzero(faulty), j, pa.array(cells[faulty].astype(str))))
        if j in labelled:
            text[j] = _as_text(cells)
    table = Table(label, [form], names, values, notation, text, Faults.joined(faults))
    return replace(table, indexed=index is not None).parsed(textual, categorical)


def _as_array(column: Any) -> NDArray[Any]:
    """Floats keep their precision, and integers with gaps keep all their digits."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return np.asarray(column)
    if pd.api.types.is_float_dtype(column):
        return column.to_numpy(getattr(column.dtype, "numpy_dtype", float), na_value=np.nan)
    return column.astype(object).to_numpy(object, na_value=None)


def _as_text(cells: NDArray[Any]) -> list[str]:
    """Cells as a text file would hold them."""
    if cells.dtype.kind == "f":
        return as_labels(cells)
    return ["" if cell is None else clean(str(cell)) for cell in cells.tolist()]
