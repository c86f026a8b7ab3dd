"""The coefficients of a whole path in Parquet: by nonzero entries, or as factors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mcreg.arrays import Floats, Ints
from mcreg.model.coefficients import Coefficients, Factored, Sparse
from mcreg.model.schema import Schema

ENTRIES, FACTORS = "path.parquet", "factors.parquet"
_KEYS = ["penalty", "tau", "lambda", "rank"]
_ROW_GROUP = 1_000_000


def write_path(folder: Path, path: pd.DataFrame, fits: list[Coefficients], schema: Schema) -> None:
    keys = pa.Table.from_pandas(path[_KEYS], preserve_index=False).replace_schema_metadata()
    if isinstance(fits[0].b, Sparse):
        _write_entries(folder / ENTRIES, keys, fits, schema)
    else:
        _write_factors(folder / FACTORS, keys, fits)


def read_path(
    folder: Path, files: list[str], path: pd.DataFrame, schema: Schema
) -> list[Coefficients]:
    if ENTRIES in files:
        return _read_entries(folder / ENTRIES, path, schema)
    return _read_factors(folder / FACTORS, path)


def _entries(fit: Coefficients) -> tuple[Ints, Ints, Floats]:
    assert isinstance(fit.b, Sparse)
    rows, cols = np.nonzero(fit.fixed)
    return (
        np.r_[rows, fit.b.rows + len(fit.fixed)],
        np.r_[cols, fit.b.cols],
        np.r_[fit.fixed[rows, cols], fit.b.values],
    )


def _write_entries(file: Path, keys: pa.Table, fits: list[Coefficients], schema: Schema) -> None:
    names = pa.array(schema.fixed + schema.predictors), pa.array(schema.responses)
    added = [("predictor", pa.string()), ("response", pa.string()), ("estimate", pa.float64())]
    columns = pa.schema([*keys.schema, *added])
    sizes = [fit.fixed.size + fit.b.size()[0] for fit in fits]
    batches = np.split(
        np.arange(len(fits)), np.flatnonzero(np.diff(np.cumsum(sizes) // _ROW_GROUP)) + 1
    )
    with pq.ParquetWriter(file, columns, use_dictionary=columns.names[:-1]) as writer:
        for batch in batches:
            rows, cols, values = zip(*(_entries(fits[i]) for i in batch), strict=True)
            repeated = keys.take(np.repeat(batch, [len(part) for part in values])).columns
            labels = [names[0].take(np.concatenate(rows)), names[1].take(np.concatenate(cols))]
            writer.write_table(pa.table([*repeated, *labels, np.concatenate(values)], columns))


def _fit_numbers(table: pa.Table, path: pd.DataFrame) -> Ints:
    """The row of `path` that each row of a table belongs to, or −1 for a shared one."""
    grid = pd.MultiIndex.from_frame(path[["tau", "lambda"]])
    keys = pd.MultiIndex.from_arrays([table[axis].to_numpy() for axis in grid.names])
    numbers = grid.get_indexer(keys)
    if np.count_nonzero(numbers < 0) > table["tau"].null_count:
        raise ValueError("path.csv does not list the fits that are stored.")
    return numbers


def _read_entries(file: Path, path: pd.DataFrame, schema: Schema) -> list[Coefficients]:
    columns = ["tau", "lambda", "predictor", "response", "estimate"]
    table = pq.ParquetFile(file, read_dictionary=columns[2:4]).read(columns)

    def places(column: str, names: list[str]) -> Ints:
        labels = table[column].to_pandas().cat
        return pd.Index(names).get_indexer(labels.categories)[labels.codes]

    fixed = len(schema.fixed)
    rows, cols = (
        places("predictor", schema.fixed + schema.predictors),
        places("response", schema.responses),
    )
    values, numbers = table["estimate"].to_numpy(), _fit_numbers(table, path)
    order = np.argsort(numbers, kind="stable")
    fits = []
    for own in np.split(order, np.searchsorted(numbers[order], np.arange(1, len(path)))):
        head, tail = own[rows[own] < fixed], own[rows[own] >= fixed]
        effects = Sparse(rows[head], cols[head], values[head]).dense(fixed, len(schema.responses))
        fits.append(Coefficients(effects, Sparse(rows[tail] - fixed, cols[tail], values[tail])))
    return fits


def _write_factors(file: Path, keys: pa.Table, fits: list[Coefficients]) -> None:
    matrices: list[tuple[int | None, str, Floats]] = []
    for number, fit in enumerate(fits):
        assert isinstance(fit.b, Factored)
        for name, matrix in {"fixed": fit.fixed, **fit.b.parts}.items():
            if name not in Factored.SHARED:
                matrices.append((number, name, matrix))
            elif number == 0:
                matrices.append((None, name, matrix))
    numbers, names, values = zip(*matrices, strict=True)
    table = keys.take(pa.array(numbers)).append_column("matrix", pa.array(names))
    for axis, column in enumerate(("rows", "columns")):
        table = table.append_column(column, pa.array([matrix.shape[axis] for matrix in values]))
    flat = pa.array([matrix.ravel() for matrix in values], pa.large_list(pa.float64()))
    pq.write_table(table.append_column("values", flat), file, use_dictionary=False)


def _read_factors(file: Path, path: pd.DataFrame) -> list[Coefficients]:
    table = pq.ParquetFile(file).read()
    parts: list[dict[str, Floats]] = [{} for _ in range(len(path) + 1)]  # the last is shared
    shapes = table.select(["matrix", "rows", "columns"]).to_pylist()
    for number, row, flat in zip(_fit_numbers(table, path), shapes, table["values"], strict=True):
        parts[number][row["matrix"]] = flat.values.to_numpy().reshape(row["rows"], row["columns"])
    return [Coefficients(own.pop("fixed"), Factored(parts[-1] | own)) for own in parts[:-1]]
