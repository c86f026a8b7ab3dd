"""Tables whose cells already have types: Parquet files, data frames and arrays."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mcreg.errors import InputError
from mcreg.io.numbers import Notation
from mcreg.io.source import Source
from mcreg.io.table import Request, Table, as_labels, clean, clean_names
from mcreg.resources import require_memory

_COLUMNS, _CELLS = 1000, 2**23  # read from Parquet at once; all would take many times the memory


def read_parquet(source: Source, request: Request) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(source.bytes)
        schema, n = file.schema_arrow, file.metadata.num_rows
        require_memory(8.0 * n * len(schema), f"Reading {source.label}")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored = [name for name in index if isinstance(name, str)]
        names = [name for name in schema.names if name not in stored]
        if len(set(names)) < len(names):  # they cannot be read by name; a later check says why
            return _table(source.label, "Parquet", names, [], n, request)
        run = min(_COLUMNS, _CELLS // (n + 1) + 1)
        columns = chain.from_iterable(
            file.read(names[j : j + run]).columns for j in range(0, len(names), run)
        )
        if not index:
            return _table(source.label, "Parquet", names, columns, n, request)
        rows = file.read(stored).to_pandas().index
        if not stored:
            rows = pd.RangeIndex(index[0]["start"], index[0]["stop"], index[0]["step"])
            rows.name = index[0]["name"]
        return _indexed(source.label, "Parquet", names, columns, rows, request)
    except (pa.ArrowException, ValueError, KeyError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{source.label} is a cut-off or damaged Parquet file.") from None


def from_object(data: Any, label: str, request: Request) -> Table:
    if isinstance(data, pd.Series | dict):
        try:
            data = pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"{label} must have columns of one length: {error}") from None
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame):
        names = [str(name) for name in data.columns]
        table = _indexed(label, "data frame", names, _columns(data), data.index, request)
    else:
        table = _from_array(data, label, request)
    digest = hashlib.sha256(table.values.ravel("K").data)
    digest.update(repr((table.values.strides, table.names, table.text)).encode())
    table.sha256 = digest.hexdigest()
    return table


def _columns(frame: pd.DataFrame) -> Iterator[Any]:
    if all(isinstance(dtype, np.dtype) and dtype.kind == "f" for dtype in set(frame.dtypes)):
        return iter(frame.to_numpy().T)
    return (column for _, column in frame.items())


def _from_array(data: Any, label: str, request: Request) -> Table:
    try:
        masked = np.ma.asarray(data.toarray() if hasattr(data, "toarray") else data)
        if masked.ndim not in (1, 2) or masked.dtype.kind == "c":
            raise ValueError
        array = np.ma.filled(masked.astype(float, copy=False), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{label} must be a file, a data frame or a matrix of numbers.") from None
    array = array[:, None] if array.ndim == 1 else array
    notation = Notation(codes=request.codes)
    values, faulty = notation.screen(array)
    table = Table(label, ["array"], None, values, {}, {}, notation)
    table.note_faults(faulty, 0, masked.reshape(values.shape))
    return table


def _indexed(
    label: str, form: str, names: list[str], columns: Iterable[Any], index: Any, request: Request
) -> Table:
    """The index becomes the first column."""
    if index.nlevels > 1:
        raise InputError(f"{label} has an index of several levels. Give it one, of sample ids.")
    name = "" if index.name is None or str(index.name) in names else str(index.name)
    columns = chain([index.to_series()], columns)
    table = _table(label, form, [name, *names], columns, len(index), request)
    table.indexed = True
    return table


def _table(
    label: str, form: str, names: list[str], columns: Iterable[Any], n: int, request: Request
) -> Table:
    names, notation = clean_names(names), Notation(request.dec or ".", codes=request.codes)
    table = Table(label, [form], names, np.zeros((len(names), n)).T, {}, {}, notation)
    labelled = set(request.text_columns(names))
    for j, column in enumerate(columns):
        if not isinstance(column, np.ndarray):
            column = np.asarray(column) if _is_plain(column) else _objects(column)
        if column.dtype.kind in "fiub":
            table.values[:, j], faulty = notation.screen(column.astype(float, copy=False))
            if faulty.any():
                table.faults[j] = int(faulty.argmax()), str(column[faulty.argmax()])
            if j in labelled:
                table.text[j] = _labels(column)
        else:
            table.text[j] = _labels(column)
            table.parse_text(j)
    return table


def _is_plain(column: Any) -> bool:
    if isinstance(column, pd.Series):
        return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"
    return pa.types.is_floating(column.type) or pa.types.is_integer(column.type)


def _objects(column: Any) -> Any:
    series = column if isinstance(column, pd.Series) else column.to_pandas()
    if pd.api.types.is_bool_dtype(series) or pd.api.types.is_float_dtype(series):
        return series.to_numpy(float, na_value=np.nan)
    return series.to_numpy(object, na_value=None)


def _labels(column: Any) -> list[str]:
    """Cells as a text file would hold them."""
    if column.dtype.kind == "f":
        return as_labels(column)
    return ["" if cell is None else clean(str(cell)) for cell in column.tolist()]
