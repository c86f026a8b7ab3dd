"""How the training tables were read, so that new samples are read in the same way."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TablePlan:
    """The steps that take a table from its saved form to numbers with a row for each sample."""

    long: tuple[str, ...] | None = None  # the columns of the ids, the variables and the values
    columns: tuple[str, ...] | None = None  # names or patterns
    transposed: bool = False
    below_limit: str | None = None
    limits: dict[str, float] | None = None  # each variable's detection limit, for cells like <LOD
