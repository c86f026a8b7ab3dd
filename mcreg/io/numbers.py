"""Cells of text as numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mcreg.arrays import Bools, Floats

MISSING = (
    "", ".", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "None",
)  # fmt: skip
LARGEST = 1e100  # so that sums of squares cannot overflow

_WHOLE_PART = r"(\d+|[1-9]\d?\d?([.,' \xa0\u202f]\d{3})+)"
_ANY_NUMBER = re.compile(rf"[-+−]?(({_WHOLE_PART}([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?|[Ii]nf)")
_INTEGER = re.compile(r"[-+]?\d+")


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in some notation."""
    return bool(_ANY_NUMBER.fullmatch(cell))


def is_integer(cell: str) -> bool:
    return bool(_INTEGER.fullmatch(cell))


@dataclass(frozen=True)
class Notation:
    dec: str = "."
    grouped: bool = False  # whether the other mark sets off thousands
    codes: tuple[str, ...] = ()  # the user's own marks for a missing value

    @property
    def missing(self) -> tuple[str, ...]:
        return MISSING + self.codes

    def parse(
        self, cells: Sequence[str] | pa.Array, skip: Bools | bool = False
    ) -> tuple[Floats, Bools]:
        """The values, and which cells are neither numbers nor missing. Both of those give NaN."""
        text = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
        text = pc.utf8_trim_whitespace(text)
        text = pc.if_else(pc.or_(pc.is_in(text, pa.array(self.missing)), skip), None, text)
        plain = text
        if self.dec == ",":
            plain = pc.replace_substring(pc.replace_substring(text, ".", "!"), ",", ".")
        try:
            values = plain.cast(pa.float64())
        except pa.ArrowInvalid:
            values = self._tidy(plain).cast(pa.float64())
        return self.screen(np.array(values), np.array(text.is_valid()))

    def _tidy(self, text: pa.Array) -> pa.Array:
        """Drop thousands marks, mend typeset minus signs, and blank what is still no number."""
        marks = "[' \xa0\u202f" + (",!]" if self.grouped else "]")
        text = pc.replace_substring(text, "−", "-")
        grouped = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d?\d?({marks}\d{{3}})+(\.\d*)?$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, marks, ""), text)
        number = pc.match_substring_regex(text, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
        return pc.if_else(number, text, None)

    def screen(self, values: Floats, present: Bools | None = None) -> tuple[Floats, Bools]:
        """Blank the user's codes, however they are spelt, and the values that cannot be used.

        A NaN in a cell that is `present` is one of those. Values are copied only to be changed.
        """
        faulty = (values > LARGEST) | (values < -LARGEST)
        if present is not None:
            faulty |= present & np.isnan(values)
        if faulty.any() or self.codes:
            values = np.where(faulty, np.nan, values)
        for code in self.codes:
            if looks_numeric(code):
                values[values == Notation(self.dec).parse([code])[0][0]] = np.nan
        return values, faulty
