"""What a result keeps of single samples, so that it can be plotted without the input files."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.schema import LabelledData
from mcreg.errors import InputError
from mcreg.estimators.coefficients import Factored
from mcreg.io.samples.alignment import Side
from mcreg.io.samples.origins import Origin, StoredSamples
from mcreg.results.files import PLOT_TABLES
from mcreg.results.record import Record

_MOST_SAMPLES = 2_000  # More points than this only hide each other.


def plotted_rows(data: Dataset) -> Ints:
    """Return the samples that have weight, or a random subset if a plot cannot show them all."""
    rows = np.flatnonzero(data.weights)
    return np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_SAMPLES])


def plot_tables(
    training: LabelledData, rows: Ints, sheet: dict[str, list[str]], predicted: Floats | None
) -> dict[str, pd.DataFrame]:
    """Make the tables that the plots read. `sheet` holds the sample sheet at `rows`."""
    ids = pd.Index([training.samples[row] for row in rows], name="id")
    tables = {"plot_samples": pd.DataFrame(sheet, ids)} if sheet else {}
    if predicted is not None:
        for name, values in (("observed", training.data.y[rows]), ("predicted", predicted[rows])):
            tables[f"plot_{name}"] = pd.DataFrame(values, ids, training.schema.responses)
    return tables


def keep_origins(record: Record, training: LabelledData, naming: Side) -> None:
    """Add what is needed to join a sample sheet later, if any plot can show single samples."""
    if not (record.selected or any(isinstance(fit.b, Factored) for fit in record.fits)):
        return
    plotted = plotted_rows(training.data)
    ids, rows = [training.samples[row] for row in plotted], naming.rows[plotted]
    if record.tables.keys().isdisjoint(PLOT_TABLES):
        record.tables["plot_samples"] = pd.DataFrame({}, pd.Index(ids, name="id"))
    numbered = np.zeros(rows.size, bool)  # whether a replicate's id has gained a number
    if naming.ids.are_real:
        numbered = np.array(naming.ids.labels)[rows] != ids
    positions = naming.ids.table.positions[rows]
    record.matrices["plot_rows"] = np.column_stack([positions, rows, numbered]).astype(float)
    record.run["origin"] = asdict(Origin.of(naming.ids))


def plotted_samples(record: Record) -> StoredSamples:
    """The samples that the plots show, in their order."""
    table = next((record.tables[name] for name in PLOT_TABLES if name in record.tables), None)
    if table is None:
        raise InputError(
            "The result holds no samples to colour. Fit again, so that one model is selected."
        )
    ids, run = list(table.index), record.run
    groups = record.tables.get("plot_samples", {}).get(run["options"]["groups"])
    if "origin" in run:
        *rows, numbered = record.matrices["plot_rows"].T.astype(int)
        ids = [i.rpartition(".")[0] if n else i for i, n in zip(ids, numbered, strict=True)]
        return StoredSamples(Origin(**run["origin"]), ids, np.array(rows), groups)
    # Results of earlier releases and of the estimators have only the samples' ids or numbers.
    if all(
        run["inputs"][role]["read_as"].endswith("no ids") for role in {*"xy"} & {*run["inputs"]}
    ):
        origin = Origin("X", [run["sizes"]["n"]], None)
        return StoredSamples(origin, ids, np.array([ids], int) - 1, groups)
    return StoredSamples(Origin("X", [], record.schema.id_column), ids, np.empty(0, int), groups)
