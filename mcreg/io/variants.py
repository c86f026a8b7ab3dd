"""Genetic variants: what names them, and when two files mean the same one."""

from __future__ import annotations

import re
from typing import NamedTuple

from mcreg.errors import repeated

_UNKNOWN = ("0", ".", "")  # PLINK writes the first two for an allele that no sample has.
_HUMAN_CODES = {"23": "X", "24": "Y", "25": "XY", "PAR1": "XY", "PAR2": "XY", "26": "MT", "M": "MT"}
_RAW_NAME = re.compile(r"(.+)_([ACGTNDI]+|[012.*-]|<\w+>)(?:\(/([^)]+)\))?", re.IGNORECASE)
_OTHER_STRAND = str.maketrans("ACGT", "TGCA")


class Variant(NamedTuple):
    id: str  # "." if it has none
    position: str  # as chromosome:position, or "" if it is unknown
    counted: str
    other: str

    @classmethod
    def of_raw_column(cls, name: str) -> Variant | None:
        """A .raw file calls a column rs12_A, or rs12_A(/G) with the other allele."""
        found = _RAW_NAME.fullmatch(name)
        return cls(found[1], "", found[2], found[3] or "") if found else None

    @property
    def keys(self) -> list[str]:
        """Its id and its position, each in one spelling. PLINK 1.9 numbers the chromosome X."""
        keys = [key for key in (self.id, self.position) if key != "." and not key.endswith(":0")]
        return list(map(_one_spelling, filter(None, keys)))

    def is_flipped(self, trained: Variant) -> bool | None:
        """Whether it counts the other allele of a variant, or None if the alleles do not say."""
        own = {self.counted.upper(), self.other.upper()}.difference(_UNKNOWN)
        theirs = {trained.counted.upper(), trained.other.upper()}.difference(_UNKNOWN)
        if own.isdisjoint(theirs) and {each.translate(_OTHER_STRAND) for each in own} <= theirs:
            return None
        same, swapped = (sum(map(_agreement, self[2:], a)) for a in (trained[2:], trained[:1:-1]))
        return None if len(own | theirs) > 2 or same == swapped else swapped > same


def _one_spelling(key: str) -> str:
    if not (found := re.fullmatch(r"(?:chr)?(\w+)(:\d+)", key, re.IGNORECASE)):
        return key
    return _HUMAN_CODES.get(found[1].upper(), found[1].upper()) + found[2]


def _agreement(a: str, b: str) -> int:
    """An unknown allele is evidence neither for a match nor against it."""
    return 0 if a in _UNKNOWN or b in _UNKNOWN else 1 if a.upper() == b.upper() else -1


def names_of(variants: list[Variant]) -> list[str]:
    """A repeated id gains its position, and then its alleles, so that no order tells it apart."""
    names = [each.position if each.id == "." else each.id for each in variants]
    twice = set(repeated(names))
    for j, each in enumerate(variants):
        names[j] += f"@{each.position}" * (names[j] in twice and names[j] != each.position)
    twice = set(repeated(names))
    for j in (j for j, name in enumerate(names) if name in twice):
        names[j] += "_" + "_".join(sorted(allele.upper() for allele in variants[j][2:]))
    return names
