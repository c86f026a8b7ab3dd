"""The effects of covariates that some training samples do not determine.

If a response was never measured at one site, nothing tells its level there. A prediction is
*estimable* only if it stays the same along every direction in which the intercept and the
covariates' coefficients can move without changing the fit (Searle 1971).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Bools, Floats, Ints

EVERY_RESPONSE = -1
_ROUNDING = 1e-5  # Directions are scaled so that a real change along them is of order 1.


@dataclass(frozen=True)
class Undetermined:
    responses: Ints  # the response that each direction belongs to, or `EVERY_RESPONSE`
    directions: Floats  # a row for each, over the intercept and the covariates in their own units

    def predictions(self, z: Floats, q: int) -> Bools:
        """Which of the q predictions are not estimable, for each row of covariates."""
        return self._by_response(self.directions[:, 0] + z @ self.directions[:, 1:].T, q)

    def coefficients(self, widths: Floats, q: int) -> Bools:
        """The same for the intercept and for covariates whose values span these widths."""
        return self._by_response((self.directions * np.r_[1, widths]).T, q)

    def _by_response(self, changes: Floats, q: int) -> Bools:
        found = np.zeros((len(changes), q + 1), bool)  # The last column is for every response.
        rows, directions = np.nonzero(np.abs(changes) > _ROUNDING)
        found[rows, self.responses[directions]] = True
        return found[:, :q] | found[:, [EVERY_RESPONSE]]

    def matrices(self) -> dict[str, Floats]:
        return {"undetermined": np.column_stack([self.responses + 1, self.directions])}

    @classmethod
    def from_matrices(cls, matrices: dict[str, Floats]) -> Undetermined | None:
        if (stored := matrices.get("undetermined")) is None:
            return None
        return cls(stored[:, 0].astype(np.intp) - 1, stored[:, 1:])
