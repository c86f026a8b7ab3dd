"""Writing tables as CSV that R reads exactly and that a spreadsheet does not execute."""

from typing import IO

import numpy as np
import pandas as pd

from mcreg.io.numbers import looks_numeric


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a name from being a formula. `table.clean` takes it off."""
    return f"'{cell}" if cell.startswith(tuple("=+-@")) and not looks_numeric(cell) else cell


def write_csv(frame: pd.DataFrame, stream: IO[str]) -> None:
    """A named index is written as the first column."""
    frame, labelled = frame.copy(deep=False), frame.index.name is not None
    if labelled:
        frame.index = pd.Index(map(as_text, frame.index), name=frame.index.name)
    for j, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind == "b":
            frame.isetitem(j, np.where(frame[name], "TRUE", "FALSE"))
        elif dtype.kind == "O":
            frame.isetitem(j, frame[name].map(as_text))
        elif name == "tau":
            frame.isetitem(j, frame[name].astype(object).where(frame[name] != np.inf, "Inf"))
    header = [as_text(name) for name in frame.columns]
    frame.to_csv(stream, header=header, index=labelled, lineterminator="\n")
