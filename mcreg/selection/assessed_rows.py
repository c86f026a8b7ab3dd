"""The samples on which a model is assessed, for its intervals and its expected error."""

import numpy as np

from mcreg.arrays import Ints
from mcreg.data.dataset import Dataset

_ROWS = 2_000  # these give a 90% interval to within a percentage point
_CELLS = 30_000  # with few responses, further rows cost little
_MOST_WIDE_ROWS = 500  # with more responses than this too, the cost grows with the cube of the rows
_ROWS_PER_RESPONSE = 200  # these give a rare response's interval to within two percentage points


def calibration_rows(data: Dataset) -> Ints:
    """All samples that have weight, or a random few if they are many.

    Further samples are added for any response that few of those have.
    """
    rows, q = np.flatnonzero(data.weights), data.shape[2]
    most = max(_ROWS, _CELLS // q) if q <= _MOST_WIDE_ROWS else _MOST_WIDE_ROWS
    if rows.size <= most:
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    kept = np.arange(rows.size) < most
    for k in np.flatnonzero((~np.isnan(data.y[rows[:most]])).sum(axis=0) < _ROWS_PER_RESPONSE):
        kept[np.flatnonzero(~np.isnan(data.y[rows, k]))[:_ROWS_PER_RESPONSE]] = True
    return np.sort(rows[kept])
