"""`simulate`: a simulated data set, as tables and as a folder."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.io import folder as folders
from mcreg.io.record import write_tables
from mcreg.model.coefficients import INTERCEPT
from mcreg.options import Design, Run, split
from mcreg.resources import require_memory
from mcreg.simulation.designs import TEST_ROWS, generate

_TABLES = ("X", "Y", "X_test", "Y_test", "coefficients")


def simulate(**options: Any) -> dict[str, pd.DataFrame]:
    """Draw `X`, `Y`, `X_test`, `Y_test` and the true `coefficients`.

    The options are those of `mcreg simulate`. Nothing is written unless `out` names a folder.
    """
    design, run = split(options, Design, Run)
    cells = (design.n + TEST_ROWS) * (design.p + design.q) + design.p * design.q
    require_memory(32.0 * cells, "This simulation", "Lower --n, --p or --q.")
    description = folders.describe("simulate", vars(design))
    if run.out is not None:
        folders.claim(
            Path(run.out), description, [f"{name}.csv" for name in _TABLES], run.overwrite
        )
    data = generate(design, design.seed)

    def named(values: Floats, prefix: str) -> pd.DataFrame:
        return pd.DataFrame(values).rename(columns=lambda j: f"{prefix}{j + 1}")

    x, truth = named(data.x, "x"), named(np.vstack([np.zeros(design.q), data.truth.b]), "y")
    truth.index = pd.Index([INTERCEPT, *x.columns], name="predictor")
    frames = x, named(data.y, "y"), named(data.x_test, "x"), named(data.y_test, "y"), truth
    tables = dict(zip(_TABLES, frames, strict=True))
    if run.out is not None:
        folders.publish(
            Path(run.out), description, lambda draft: write_tables(draft, tables), run.overwrite
        )
    return tables
