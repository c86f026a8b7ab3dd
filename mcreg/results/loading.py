"""Reading a result folder back, in any format that has been released.

Users sort and save these files in spreadsheets. So the tables are joined on their keys, never by
position, and a file that does not fit the others is refused.
"""

from __future__ import annotations

import codecs
import csv
import json
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow.csv

from mcreg.arrays import Floats
from mcreg.data.schema import Schema
from mcreg.errors import InputError
from mcreg.estimators.path_fit import PathFit
from mcreg.io.headings import clean
from mcreg.penalties import members
from mcreg.results.effect_files import EFFECTS, read_effects
from mcreg.results.files import BY_SAMPLE, MATRICES, PLOT_TABLES, TABLES, digest_of_names
from mcreg.results.folder import FORMAT
from mcreg.results.kinds import SPREADSHEET_ROUNDING
from mcreg.results.matrix_files import matrices_in, read_parquet
from mcreg.results.migration import migrate
from mcreg.results.path_files import KEYS, StoredPath
from mcreg.results.record import Point, Record, Tables
from mcreg.results.replacement import Snapshot, reading

# Tables whose first column is their index, with the type of their other columns.
_OF_NUMBERS = (
    "cv_predictions", "plot_observed", "plot_predicted", "scores", "x_loadings", "y_loadings",
    "compare_predictions", "validation_observed", "validation_predictions",
)  # fmt: skip
_INDEXED = {"folds": "string", "plot_samples": "string"} | dict.fromkeys(_OF_NUMBERS, "double")
# The columns that are not real numbers, beside those that `PathFit` declares.
_TEXT = (
    "fold", "predictor", "response", "method", "model", "metric", "rival_predictor",
    "rival_response", "correlates", "chromosome", "transform",
)  # fmt: skip
_WHOLE = ("repeat", "n", "replicate", "differing", "signal", "locus", "column")
_TYPES = dict.fromkeys(_TEXT, "string") | dict.fromkeys(_WHOLE, "int64")
_TYPES |= dict.fromkeys(("clear", "selected", "flag"), "bool")


def read_result(folder: Path) -> Tables:
    try:
        with reading(folder) as snapshot:
            migrate(result := _read(snapshot))
            return result
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, StopIteration) as error:
        raise InputError(f"{folder} has a missing or altered file: {error}") from None


def _read(snapshot: Snapshot) -> Tables:
    run, folder = snapshot.run, snapshot.folder
    if not run or run["command"] == "simulate":
        problem = "is not a result of mcreg" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Name a result folder, such as mcreg-cv.")
    if run["format"] > FORMAT:
        raise InputError(f"{folder} was written by mcreg {run['version']}. Upgrade to read it.")
    files = run.pop("files")
    tables = {}
    for name in TABLES[run["command"]]:
        if f"{name}.csv" in files:
            tables[name] = _read_table(snapshot.file(f"{name}.csv"), name)
        elif name in BY_SAMPLE and f"{name}.parquet" in files:
            tables[name] = read_parquet(snapshot.file(f"{name}.parquet")).to_pandas()
    if EFFECTS in files:
        tables["effects"] = read_effects(snapshot.file(EFFECTS))
    if "model.json" not in files:
        return Tables(run, tables)

    schema = Schema.from_json(json.load(snapshot.file("model.json")))
    selected = _read_selected(snapshot) if "selected.json" in files else None
    matrices, plotted = _read_matrices(snapshot, schema) if MATRICES in files else ({}, None)
    record = Record(run, tables, schema, [], selected, matrices)
    if "path" in tables:
        stored = StoredPath(snapshot, files)
        _join_grid_tables(tables, stored, members(run["options"]["penalty"]))
        record.fits = stored.fits(tables["path"], schema)
    _join_plot_tables(tables, plotted, schema)
    return record


def _read_selected(snapshot: Snapshot) -> Point:
    selected = json.load(snapshot.file("selected.json"))
    for point in (selected, selected["min"], selected["one_se"], *selected.get("members", ())):
        if point and point["tau"] == "Inf":
            point["tau"] = np.inf
    return selected


def _read_matrices(snapshot: Snapshot, schema: Schema) -> tuple[dict[str, Floats], list[str]]:
    """The named matrices, and the ids of the plotted samples in their original order."""
    table = read_parquet(snapshot.file(MATRICES))
    if table.schema.metadata[b"variables"].decode() != digest_of_names(schema):
        raise ValueError("the variables in model.json are not those that the model was fitted to.")
    return dict(matrices_in(table)), json.loads(table.schema.metadata[b"samples"])


def _join_grid_tables(
    tables: dict[str, pd.DataFrame], stored: StoredPath, penalties: tuple[str, ...]
) -> None:
    """Put path.csv and cv.csv into the order of the grid, with the exact values of their keys."""
    for name in tables.keys() & {"path", "cv"}:
        table = tables[name]
        for key in table.filter(["tau", "lambda", "error_variance"]):
            table[key] = _restored(table[key].to_numpy(), stored.values_of(key))
        order = table.assign(penalty=table["penalty"].map(penalties.index), tau=-table["tau"])
        order = order.filter(KEYS).drop(columns="lambda").assign(falling=-table["lambda"])
        tables[name] = table.loc[order.sort_values(list(order)).index].reset_index(drop=True)
    if "cv" in tables and not tables["cv"].filter(KEYS).equals(tables["path"].filter(KEYS)):
        raise ValueError("cv.csv does not list the same fits as path.csv.")


def _restored(values: Floats, exact: Floats) -> Floats:
    """Each value replaced by the nearest exact one, if only rounding separates them."""
    if not exact.size:
        return values
    nearest = exact[np.searchsorted((exact[1:] + exact[:-1]) / 2, values, "right")]
    return np.where(np.isclose(values, nearest, SPREADSHEET_ROUNDING, 0), nearest, values)


def _join_plot_tables(
    tables: dict[str, pd.DataFrame], ids: list[str] | None, schema: Schema
) -> None:
    """Put the plotted samples into one order: that of `ids`, or else that of the first table."""
    for name in filter(tables.__contains__, PLOT_TABLES):
        table = tables[name] if name == "plot_samples" else tables[name][schema.responses]
        ids = list(table.index) if ids is None else ids
        if list(table.index) != ids:
            if not table.index.is_unique or set(table.index) != set(ids):
                raise ValueError(f"{name}.csv does not list the samples that were stored.")
            table = table.loc[ids]
        tables[name] = table


def _read_table(stream: IO[bytes], name: str) -> pd.DataFrame:
    header = [clean(cell) for cell in next(csv.reader(codecs.iterdecode(stream, "utf-8-sig")))]
    indexed, known = _INDEXED.get(name), _TYPES | PathFit.COLUMN_TYPES
    types = [indexed or known.get(column, "double") for column in header]
    labels = {"compare_predictions": 2, "signals": 0}.get(name, 1)
    types[:labels], places = ["string"] * labels, [str(j) for j in range(len(header))]
    stream.seek(0)
    table = pyarrow.csv.read_csv(
        stream,
        pyarrow.csv.ReadOptions(column_names=places, skip_rows_after_names=1, block_size=2**26),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict(zip(places, types, strict=True))),
    ).to_pandas()
    for place, kind in zip(places, types, strict=True):
        if kind == "string":
            table[place] = table[place].map(clean)
    if indexed:
        table = table.set_index(places[:labels]).rename_axis(header[:labels])
        return table.set_axis(header[labels:], axis=1)
    table = table.set_axis(header, axis=1)
    return table.astype({"rank": "Int64"}) if "rank" in table else table
