"""What one column of a table holds. Each fact is computed when it is first needed, and once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.compact import Matrix
from mcreg.io.faults import Faults
from mcreg.io.headings import clean
from mcreg.io.numbers import as_labels


@dataclass(frozen=True, eq=False)
class Column:
    """It holds parts of its table and not the table, so that no cycle keeps a large one alive."""

    index: int
    text: list[str] | None  # as it was written, if that was kept
    matrix: Matrix
    faults: Faults
    dropped_rows: list[int]

    @property
    def values(self) -> Floats:
        return self.matrix[:, self.index]

    @property
    def is_faulty(self) -> bool:
        return self.index in self.faults

    @cached_property
    def cells(self) -> list[str]:
        """Its text: as it was written if that was kept, and otherwise from its values."""
        if self.text is not None:
            return self.text
        cells = as_labels(self.values)
        for row, cell in self.faults.in_column(self.index).items() if self.is_faulty else ():
            cells[row] = clean(cell)
        return cells

    @cached_property
    def labels(self) -> list[str]:
        """Its text. Whole numbers that were all saved as 1.0, 2.0, … lose the zeros."""
        floats = not self.is_faulty and all(cell[-2:] == ".0" for cell in self.cells)
        return as_labels(self.values) if floats else self.cells

    @cached_property
    def is_distinct(self) -> bool:
        if self.text is not None or self.is_faulty:
            return len(set(self.cells)) == len(self.matrix)
        return np.unique(self.values).size == len(self.matrix)

    @cached_property
    def counts_rows(self) -> bool:
        places = np.arange(len(self.matrix) + len(self.dropped_rows))
        steps = self.values - np.delete(places, self.dropped_rows)
        return bool((steps == 0).all() or (steps == 1).all())

    @cached_property
    def has_fractions(self) -> bool:
        values = self.values
        return bool((np.floor(values) < values).any())

    @cached_property
    def has_words(self) -> bool:
        """Whether most of it is words, as opposed to numbers with or without faults."""
        faults, words = self.faults.counts.get(self.index, (0, 0))
        return words > 0 and 2 * words >= faults + int(np.count_nonzero(~np.isnan(self.values)))

    @cached_property
    def is_empty(self) -> bool:
        return not self.is_faulty and bool(np.isnan(self.values).all())

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers, and nothing else but missing values."""
        return not (self.is_faulty or self.has_fractions or self.is_empty)
