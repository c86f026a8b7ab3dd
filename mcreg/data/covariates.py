"""How covariates are coded as columns of numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.moments import COLLINEAR, Moments
from mcreg.linear_algebra import orthogonal_columns


@dataclass(frozen=True)
class Term:
    """A numeric covariate, or the indicator of one level of a categorical one."""

    covariate: str
    level: str | None = None

    @property
    def name(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate}[{self.level}]"


def independent(z: Floats, weights: Floats) -> list[int]:
    """The columns that are neither constant nor combinations of earlier ones."""
    moments, root = Moments.of(z, weights), np.sqrt(weights / weights.sum())
    # The triangular factor has the same inner products as the columns, and few rows.
    standardised = root[:, None] * (z - moments.mean) / np.where(moments.varies, moments.sd, np.inf)
    triangle = np.asarray(np.linalg.qr(standardised, "r"))
    kept, basis = [], np.empty((len(triangle), 0))
    for j in np.flatnonzero(moments.varies):
        column = triangle[:, j]
        for _ in range(2):  # One Gram–Schmidt pass is not enough for nearly dependent columns.
            column -= basis @ (basis.T @ column)
        if (left := np.linalg.norm(column)) > COLLINEAR:
            kept.append(int(j))
            basis = np.column_stack([basis, column / left])
    return kept


def sparse_basis(z: Floats, terms: Floats, root: Floats) -> tuple[Floats, Floats]:
    """Orthonormal terms rotated so that a factor's indicators are among them, and that rotation.

    The indicators of one factor are orthogonal, since no sample has two levels. Each sample is
    multiplied by its entry of `root`.
    """
    z, terms = root[:, None] * z, root[:, None] * terms
    gram = z.T @ z
    sparsest_first = np.argsort(np.square(root @ z) / gram.diagonal().clip(1e-300), kind="stable")
    chosen = orthogonal_columns(gram, sparsest_first)
    indicators = z[:, chosen] / np.sqrt(gram.diagonal()[chosen])
    within = terms.T @ indicators
    others = np.linalg.qr(within, "complete").Q[:, chosen.size :]
    return np.hstack([indicators, terms @ others]), np.hstack([within, others])
