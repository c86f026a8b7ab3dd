"""Weights, groups, folds and covariates that Python gives as values, and not as names."""

from typing import Any

import numpy as np
import pandas as pd

from mcreg.errors import InputError, listing, repeated
from mcreg.io.frames import from_object, has_index, is_dictionary
from mcreg.io.table import Request, Table


def read_values(
    data: Any, option: str, names: tuple[str, ...], codes: tuple[str, ...]
) -> list[Table]:
    """Each entry of a dictionary is a table, since each has an index of its own or none."""
    if twice := repeated(names):
        raise InputError(f"--{option} has more than one column named {listing(twice)}.")
    if not is_dictionary(data):
        return [_read(data, option, names, codes)]
    columns = zip(names, data.values(), strict=True)
    return [_read(pd.Series(v) if has_index(v) else v, option, (k,), codes) for k, v in columns]


def _read(data: Any, option: str, names: tuple[str, ...], codes: tuple[str, ...]) -> Table:
    """A table with a column for each of the `names`, after the index of a pandas object."""
    if hasattr(data, "to_pandas"):
        frame = pd.DataFrame(data.to_pandas())
        data = {name: column.array for name, column in frame.items()}
    elif hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, pd.Series | pd.DataFrame):
        data = pd.DataFrame(data).set_axis(names, axis=1)
    elif np.ndim(data) == 1:
        data = {names[0]: pd.Series(data).array}
    else:
        columns = pd.DataFrame(data).infer_objects().items()
        data = {name: column.array for name, (_, column) in zip(names, columns, strict=True)}
    # Weights are only numbers, so their text is not needed.
    return from_object(data, option, Request(codes=codes, sheet=option != "weights"))
