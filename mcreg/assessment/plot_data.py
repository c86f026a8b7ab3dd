"""What a result keeps of single samples, so that it can be plotted without the input files."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.schema import LabelledData
from mcreg.errors import InputError
from mcreg.estimators.coefficients import Factored
from mcreg.io.samples.ids import Side
from mcreg.io.samples.origins import Origin, StoredSamples
from mcreg.results.files import PLOT_TABLES, keep_origin, plotted_ids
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


def keep_origins(record: Record, training: LabelledData, naming: Side | None) -> None:
    """Add what is needed to join a sample sheet later, if any plot can show single samples.

    `naming` is the table that named the samples. Without one, they have only their row numbers.
    """
    if not (record.selected or any(isinstance(fit.b, Factored) for fit in record.fits)):
        return
    plotted = plotted_rows(training.data)
    ids = [training.samples[row] for row in plotted]
    if record.tables.keys().isdisjoint(PLOT_TABLES):
        record.tables["plot_samples"] = pd.DataFrame({}, pd.Index(ids, name="id"))
    numbered = np.zeros(len(ids), bool)
    if naming is None:
        return keep_origin(record, Origin("X", [record.sizes.n], None), [plotted], numbered)
    rows = naming.rows[plotted]
    if naming.ids.are_real:
        numbered = np.array(naming.ids.labels)[rows] != ids
    keep_origin(record, Origin.of(naming.ids), [naming.table.positions[rows], rows], numbered)


def plotted_samples(record: Record) -> StoredSamples:
    """The samples that the plots show, in their order."""
    if not (ids := plotted_ids(record)):
        raise InputError(
            "The result holds no samples to colour. Fit again, so that one model is selected."
        )
    groups = record.tables.get("plot_samples", {}).get(record.options["groups"])
    *rows, numbered = record.matrices["plot_rows"].T.astype(int)
    ids = [i.rpartition(".")[0] if n else i for i, n in zip(ids, numbered, strict=True)]
    return StoredSamples(Origin(**record.run["origin"]), ids, np.array(rows, int), groups)
