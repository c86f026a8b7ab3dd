"""The cells of a table that are neither numbers nor missing."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcreg.arrays import Bools, Ints
from mcreg.io.numbers import NUMBER

_DECORATION = "<>%$€£ "  # A number between these signs is a faulty number, and not a word.
BELOW, _LIMIT = r"^(<=?|≤)\s*", r"(L?LO[DQR]|[MI]?[DQR]L|L\.O\.[DQ]\.?)"
_BELOW_LIMIT = rf"(?i){BELOW}({NUMBER}|{_LIMIT})$|^(below ?{_LIMIT}|BDL|BLO[DQ]|BLQ)$"


@dataclass(frozen=True)
class Faults:
    """A sparse matrix of text, which needs no Python object for each cell."""

    rows: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    columns: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    cells: pa.Array = field(default_factory=lambda: pa.array([], pa.large_string()))
    are_words: Bools = field(default_factory=lambda: np.empty(0, bool))

    @classmethod
    def at(cls, rows: Ints, columns: Ints | int, cells: pa.Array, levels: bool = False) -> Faults:
        """Faults at the given places. The `levels` of a category are words, even if numeric."""
        cells = pc.utf8_trim_whitespace(cells).cast(pa.large_string())
        numeric = pc.match_substring_regex(pc.utf8_trim(cells, _DECORATION), f"^({NUMBER})$")
        places = (part.astype(np.int32) for part in np.broadcast_arrays(rows, columns))
        return cls(next(places), next(places), cells, ~np.array(numeric, bool) | levels)

    @classmethod
    def joined(cls, parts: list[Faults]) -> Faults:
        parts = [cls(), *parts]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.columns for part in parts]),
            pa.concat_arrays([part.cells for part in parts]),
            np.concatenate([part.are_words for part in parts]),
        )

    @cached_property
    def are_below_limit(self) -> Bools:
        """Which cells say that a value is below a detection limit, as <0.63 and <LOD do."""
        return np.array(pc.match_substring_regex(self.cells, _BELOW_LIMIT), bool)

    @cached_property
    def counts(self) -> dict[int, tuple[int, int]]:
        """For each column that has faults, how many of them tell its kind, and how many are words.

        A cell like BLQ does not tell, since it may be a measurement or a level.
        """
        telling = ~self.are_below_limit
        total, words = (np.bincount(self.columns, w) for w in (telling, telling & self.are_words))
        return {j: (int(total[j]), int(words[j])) for j in np.unique(self.columns).tolist()}

    def __contains__(self, column: int) -> bool:
        return column in self.counts

    def in_column(self, column: int) -> dict[int, str]:
        """A column's faulty cells, by row."""
        found = self.where(self.columns == column)
        return dict(zip(found.rows.tolist(), found.cells.to_pylist(), strict=True))

    def where(self, kept: Bools) -> Faults:
        cells = self.cells.filter(pa.array(kept, pa.bool_()))
        return Faults(self.rows[kept], self.columns[kept], cells, self.are_words[kept])

    def in_rows(self, kept: Ints) -> Faults:
        """The faults of a table that keeps only these rows, which are in increasing order."""
        found = self.where(np.isin(self.rows, kept))
        return replace(found, rows=np.searchsorted(kept, found.rows))

    def in_columns(self, kept: Ints) -> Faults:
        return self.transposed().in_rows(kept).transposed()

    def transposed(self) -> Faults:
        return replace(self, rows=self.columns, columns=self.rows)
