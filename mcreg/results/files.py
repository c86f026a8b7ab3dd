"""The files of a result folder, and how a result is written to them."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from mcreg.arrays import Bools, Ints
from mcreg.data.schema import Schema
from mcreg.io.samples.origins import Origin
from mcreg.results import folder as folders
from mcreg.results.csv_writer import write_csv
from mcreg.results.effect_files import EFFECTS, write_effects
from mcreg.results.matrix_files import with_matrices, write_parquet
from mcreg.results.path_files import ENTRIES, FACTORS, write_path
from mcreg.results.record import Record

MATRICES, BOX_PLOTS = "model.parquet", "boxplots.pdf"
PLOT_TABLES = ("plot_samples", "plot_observed", "plot_predicted")
_OF_A_MODEL = (
    "path", "cv", "cv_folds", "cv_responses", "fit_responses", "cv_samples", "cv_predictions",
    "folds", "scores", "x_loadings", "y_loadings", "reliability", "transforms", *PLOT_TABLES,
)  # fmt: skip
_OF_VALIDATION = (
    "validation_responses", "validation_observed", "validation_predictions", "validation_samples",
)  # fmt: skip
# A table with a row for each sample is stored as Parquet if it is longer than this.
MOST_CSV_ROWS = 100_000
BY_SAMPLE = ("cv_predictions", "cv_samples", "folds", "scores", "compare_predictions")
# The tables that each command may write.
TABLES = {
    "fit": _OF_A_MODEL,
    "cv": (*_OF_A_MODEL, *_OF_VALIDATION),
    "compare": (
        "compare",
        "compare_folds",
        "compare_responses",
        "compare_predictions",
        "reliability",
        "validation_responses",
    ),
    # Only format 2 has the last of these.
    "infer": ("signals", "effects", "predictors", "reliability", "unresolved"),
    "stability": ("stability",),
    "study": ("study", "replicates"),
    "simulate": ("X", "Y", "X_test", "Y_test", "coefficients"),
}
_MODEL_FILES = ["coefficients.csv", "selected.json", "model.json", MATRICES, ENTRIES, FACTORS]
_OTHER_FILES = {"fit": _MODEL_FILES, "cv": _MODEL_FILES, "infer": [EFFECTS], "study": [BOX_PLOTS]}
FILES = {
    command: [f"{name}.csv" for name in names]
    + [f"{name}.parquet" for name in names if name in BY_SAMPLE]
    + _OTHER_FILES.get(command, [])
    for command, names in TABLES.items()
}


def to_json(value: Any) -> Any:
    """The value with infinity as the text "Inf", since JSON has no number for it."""
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return "Inf" if value == np.inf else value


def write_tables(folder: Path, tables: dict[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        if name in BY_SAMPLE and len(table) > MOST_CSV_ROWS:
            write_parquet(folder / f"{name}.parquet", _with_index_first(table))
            continue
        with open(folder / f"{name}.csv", "w", encoding="utf-8", newline="") as stream:
            write_csv(write_effects(folder, table) if name == "effects" else table, stream)


def _with_index_first(frame: pd.DataFrame) -> pa.Table:
    """The columns come in the order that they have in CSV."""
    table, width = pa.Table.from_pandas(frame), frame.shape[1]
    return table.select([*range(width, table.num_columns), *range(width)])


def write_models(folder: Path, record: Record) -> None:
    """The files that a record has besides its tables."""
    if record.selected:
        write_tables(folder, {"coefficients": record.matrix(record.selected)})
        folders.write_json(folder / "selected.json", to_json(record.selected))
    folders.write_json(folder / "model.json", record.schema.to_json())
    if record.fits:
        write_path(folder, record.path, record.fits, record.schema)
    if record.matrices:
        # Matrices go by position, so their file records the order that they were written in.
        order = {
            "variables": digest_of_names(record.schema),
            "samples": json.dumps(plotted_ids(record)),
        }
        table = with_matrices(None, list(record.matrices), list(record.matrices.values()))
        write_parquet(folder / MATRICES, table.replace_schema_metadata(order))


def plotted_ids(record: Record) -> list[str]:
    return next((list(record.tables[n].index) for n in PLOT_TABLES if n in record.tables), [])


def keep_origin(record: Record, origin: Origin, rows: list[Ints], numbered: Bools) -> None:
    """Store the plotted samples' rows in their table, and which ids gained a replicate's number."""
    record.matrices["plot_rows"] = np.column_stack([*rows, numbered]).astype(float)
    record.run["origin"] = asdict(origin)


def digest_of_names(schema: Schema) -> str:
    names = json.dumps([schema.fixed, schema.predictors, schema.responses])
    return hashlib.sha256(names.encode()).hexdigest()
