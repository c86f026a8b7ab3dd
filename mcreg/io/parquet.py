"""Reading a Parquet file, or a folder of Parquet parts."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mcreg.errors import InputError, listing, repeated
from mcreg.io.frames import from_columns
from mcreg.io.source import PARQUET, Source, label_of, opened
from mcreg.io.table import Request, Table
from mcreg.resources import require_memory

# So much of a file is read at once. Reading it all would take many times the memory.
_COLUMNS, _CELLS = 1000, 2**23
_STRIDE = 10  # A counter skips the empty parts. Numbers further apart on average are no counter.

Reader = Callable[[list[str]], pa.Table]


def read_parquet(source: Source, request: Request) -> Table:
    with _refusing_damage(source.label):
        file = pq.ParquetFile(source.bytes)
        schema, n = _written_schema(file, source.label), file.metadata.num_rows
        require_memory(8.0 * n * len(schema), f"Reading {source.label}")
        return _table(source.label, schema, n, file.read, _index(schema, n, file.read), request)


def read_parquet_folder(folder: str, request: Request) -> Table:
    """Stack the parts that Spark, Dask or Arrow wrote. Subfolders such as site=a add a column."""
    label, digest, cells = label_of(folder), hashlib.sha256(), 0
    parts, indexes = [], []
    paths = _part_paths(Path(folder))
    if not paths:
        raise InputError(f"{label} is a folder with no Parquet files in it.")
    for path in paths:
        with opened(os.path.join(folder, path)) as source, _refusing_damage(source.label):
            if not source.starts_with(PARQUET):
                raise InputError(f"{label} is a folder, and {source.label} in it is not Parquet.")
            file = pq.ParquetFile(source.bytes)
            cells += file.metadata.num_rows * file.metadata.num_columns
            require_memory(16.0 * cells, f"Reading {label}")  # The parts are held beside the table.
            schema, part = _with_partitions(_written_schema(file, source.label), file.read(), path)
            indexes.append(_index(schema, len(part), part.select))
            parts.append(part.select(_variables(schema)))
        digest.update(os.fsencode(path) + source.sha256.encode())
        if odd := set(parts[-1].column_names) ^ set(parts[0].column_names):
            raise InputError(f"The parts of {label} differ in the columns {listing(sorted(odd))}.")
    with _refusing_damage(label):
        whole, index = pa.concat_tables(parts, promote_options="permissive"), _stacked(indexes)
        table = _table(label, schema, len(whole), whole.select, index, request)
        # Rows that have lost their ids were meant to be joined by them, and not by their order.
        lost = index is None and any(r.start or r.name for r in _ranges(schema))
    return replace(table, sha256=digest.hexdigest(), ordered=_are_counted(paths) and not lost)


def _part_paths(folder: Path) -> list[Path]:
    """The files of data in a folder, with part 2 before part 10."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted((p for p in paths if not any(name[0] in "._" for name in p.parts)), key=_pieces)


def _pieces(path: Path) -> list[Any]:
    """Text and numbers by turns."""
    return [int(bit) if bit.isdecimal() else bit for bit in re.split(r"(\d+)", str(path))]


def _are_counted(paths: list[Path]) -> bool:
    """Whether the names differ in just a counter. A partition's key is not one."""
    varying = [bits for bits in zip_longest(*map(_pieces, paths)) if len(set(bits)) > 1]
    if len(varying) != 1 or len({path.parent for path in paths}) > 1:
        return len(paths) == 1
    counter = varying[0]
    return set(map(type, counter)) == {int} and counter[-1] - counter[0] < _STRIDE * len(paths)


def _with_partitions(schema: pa.Schema, part: pa.Table, path: Path) -> tuple[pa.Schema, pa.Table]:
    for key, value in re.findall(r"([^/=]+)=([^/]*)/", label_of(path.as_posix())):
        if key not in part.column_names:
            level = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            part = part.append_column(key, pa.array([level] * len(part), pa.string()))
            schema = schema.append(pa.field(key, pa.dictionary(pa.int32(), pa.string())))
    return schema, part


@contextmanager
def _refusing_damage(label: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, ValueError, KeyError, TypeError, OSError):
        raise InputError(f"{label} is a cut-off or damaged Parquet file.") from None


def _written_schema(file: pq.ParquetFile, label: str) -> pa.Schema:
    """The schema as it was written. On reading, Arrow turns dictionaries of numbers to numbers."""
    schema = file.schema_arrow
    if twice := repeated(schema.names):
        raise InputError(f"{label} has more than one column named {listing(twice)}. Rename them.")
    if stored := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        written = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
        schema = written if written.names == schema.names else schema
    # Only this much of pandas' metadata is needed, and the rest is slow to parse.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return schema.with_metadata({"index": json.dumps(index)})


def _table(
    label: str, schema: pa.Schema, n: int, read: Reader, index: pd.Index | None, request: Request
) -> Table:
    names, run = _variables(schema), min(_COLUMNS, _CELLS // (n + 1) + 1)
    categorical = {each.name for each in schema if pa.types.is_dictionary(each.type)}

    def columns() -> Iterator[Any]:
        for start in range(0, len(names), run):
            some = names[start : start + run]
            for name, column in zip(some, read(some).columns, strict=True):
                yield _as_column(column, name in categorical)

    return from_columns(label, "Parquet", names, columns(), n, index, request)


def _as_column(column: pa.ChunkedArray, categorical: bool) -> Any:
    """Integers with nulls become floats, unless that would round them."""
    whole = pa.types.is_integer(column.type)
    if (whole or pa.types.is_floating(column.type)) and not categorical:
        values = column.to_numpy()
        if not (whole and column.null_count and (abs(values) >= 2**53).any()):
            return values
    series = column.to_pandas(integer_object_nulls=True)
    return series.astype("category") if categorical else series


def _described(schema: pa.Schema) -> list[Any]:
    """The levels of pandas' index. Each is a column's name, or a range as a dictionary."""
    return json.loads(schema.metadata[b"index"])


def _variables(schema: pa.Schema) -> list[str]:
    described = _described(schema)
    return [name for name in schema.names if name not in described]


def _ranges(schema: pa.Schema) -> list[pd.RangeIndex]:
    ranges = (each for each in _described(schema) if isinstance(each, dict))
    return [pd.RangeIndex(r["start"], r["stop"], r["step"], name=r["name"]) for r in ranges]


def _index(schema: pa.Schema, n: int, read: Reader) -> pd.Index | None:
    """One file's index. A range is only metadata, and goes stale when Arrow splits the rows."""
    if not (stored := [name for name in _described(schema) if name in schema.names]):
        return next((index for index in _ranges(schema) if len(index) == n), None)
    frame = read(stored).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    index = frame.set_index(stored).index
    # pandas and Dask store an unnamed index under a name such as __index_level_0__.
    return index.rename(None) if str(index.name).startswith("__") else index


def _stacked(indexes: list[Any]) -> pd.Index | None:
    """The index of all the parts. An unnamed count that starts again in each is none."""
    if any(index is None for index in indexes):
        return None
    whole = indexes[0].append(indexes[1:])
    rising = all(index.is_monotonic_increasing and index.is_unique for index in indexes)
    counts = rising and whole.name is None and whole.dtype.kind in "iu" and 0 in whole
    return None if counts and not whole.is_unique else whole
