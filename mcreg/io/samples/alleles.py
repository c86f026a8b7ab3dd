"""Comparing the alleles that new genotypes count with those that a model counted."""

import numpy as np

from mcreg.arrays import Bools
from mcreg.data.schema import Schema
from mcreg.errors import InputError, count, listing
from mcreg.io.log import Log
from mcreg.io.variables import Variables

_UNKNOWN = ("0", ".")  # PLINK writes these for an allele that no sample has.


def match_alleles(
    found: Variables, needed: Variables, schema: Schema, log: Log
) -> tuple[Bools, set[str]]:
    """Which of the model's predictors are counted by their other allele, and which cannot be read.

    A variant with other alleles than in training is an error if it is among the `needed` ones.
    """
    table, swapped, unlike = found.table, np.zeros(len(schema.predictors), bool), {}
    if not (table.alleles and schema.counted_alleles and schema.other_alleles):
        if table.alleles or schema.counted_alleles:
            log.notice("unknown_alleles", source=None if table.alleles else table.label)
        return swapped, set()
    trained = zip(schema.predictors, schema.counted_alleles, schema.other_alleles, strict=True)
    for j, (name, counted, other) in enumerate(trained):
        if name not in found.columns:
            continue
        first, second = table.alleles[found.columns[name]]
        if _agree(first, counted) and _agree(second, other):
            continue
        if _agree(first, other) and _agree(second, counted):
            swapped[j] = True
        else:
            unlike[name] = f"{first}/{second} here and {counted}/{other} in training"
    if refused := [name for name in unlike if name in needed.columns]:
        raise InputError(
            f"{table.label} has other alleles for {count(len(refused), 'variant')} that the model "
            f"uses: {listing(refused)}. The first has {unlike[refused[0]]}. If they are on the "
            "other strand, mend them with `plink --flip`."
        )
    if swapped.any():
        log.notice("flipped_alleles", source=table.label, count=int(swapped.sum()))
    return swapped, set(unlike)


def _agree(a: str, b: str) -> bool:
    return a.upper() == b.upper() or a in _UNKNOWN or b in _UNKNOWN
