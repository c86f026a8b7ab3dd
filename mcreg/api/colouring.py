"""The column by which a plot colours its samples."""

from dataclasses import replace
from typing import Any

import pandas as pd

from mcreg.assessment.plot_data import plotted_samples
from mcreg.errors import InputError, listing
from mcreg.notices import notify
from mcreg.options import ReadOptions
from mcreg.results.record import Record

_AS_IN_THE_RUN = ("id", "match", "na", "sep", "dec")


def color_values(record: Record, name: str, sheet: Any, files: ReadOptions) -> pd.Series:
    """The result's own column, or else that of a sheet, which is read as the run would read it."""
    held = record.tables.get("plot_samples", pd.DataFrame())
    if name in held:
        return held[name]
    if sheet is None:
        has = f" It has {listing(held, 10)}." if held.size else ""
        raise InputError(
            f"The result has no column '{name}', since it keeps only the columns that the run "
            f"used.{has} Add --samples with the sample sheet that holds it."
        )
    unset = [each for each in _AS_IN_THE_RUN if getattr(files, each) == getattr(ReadOptions, each)]
    trained = record.options
    files = replace(files, **{each: trained[each] for each in unset if trained.get(each)})
    cells, notices = plotted_samples(record).column(sheet, name, files)
    for notice in notices:
        notify(notice)
    return pd.Series(cells)
