"""A setting: the tuning parameters that stay fixed along one path of λ."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Setting:
    penalty: str
    tau: float | None = np.inf  # None asks for its maximum-likelihood estimate
    rank: int | None = None
    error_variance: float | None = None

    COLUMNS = ("penalty", "tau", "lambda", "rank")  # Every table of fits starts with these.

    @property
    def complexity(self) -> tuple[float, float, float]:
        """A key that sorts larger τ first, then lower ranks, then smaller error variances."""
        return -(self.tau or 0), self.rank or 0, self.error_variance or 0

    def at(self, lam: float) -> dict[str, Any]:
        """The parameters of one fit, under the names of their columns in path.csv."""
        parameters = dict(zip(self.COLUMNS, (self.penalty, self.tau, lam, self.rank), strict=True))
        if self.error_variance is not None:
            parameters["error_variance"] = self.error_variance
        return parameters
