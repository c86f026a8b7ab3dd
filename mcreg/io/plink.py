"""PLINK 1 file sets: genotypes in a .bed file, with variants in a .bim and samples in a .fam."""

from __future__ import annotations

import hashlib
import os
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mcreg.arrays import chunks
from mcreg.errors import InputError, count
from mcreg.io.headings import clean
from mcreg.io.matrices import with_labels
from mcreg.io.numbers import Notation, looks_numeric
from mcreg.io.source import Source, opened
from mcreg.io.table import Request, Table
from mcreg.io.variants import Variant, names_of
from mcreg.resources import require_memory

if TYPE_CHECKING:
    from mcreg.data.genotypes import PackedGenotypes

_SIGNATURE, _BY_VARIANT = rb"\x6c\x1b[\x00\x01]", b"\x6c\x1b\x01"
_TEXT = rb"(\xef\xbb\xbf)?[\t-\r -~]+\Z"
_FIELDS = 6  # in a line of a .bim or a .fam
_IMPLAUSIBLE = 1e-9  # A real sample's genotypes are likelier than this.
_REWRITE = "Write the three files again with `plink --make-bed`."


def is_plink(path: str, source: Source) -> bool:
    """A .bed that has a .bim and is not text counts too, so that it is reported as damaged."""
    stem, suffix = os.path.splitext(path)
    expected = suffix.lower() == ".bed" and os.path.exists(f"{stem}.bim")
    return source.starts_with(_SIGNATURE) or (expected and not source.starts_with(_TEXT))


def read_plink(path: str, bed: Source, request: Request) -> Table:
    """The columns FID and IID, and the count of each variant's first allele (A1)."""
    stem, suffix = os.path.splitext(path)
    _require_usable(bed, suffix, request)
    (families, individuals, *_), fam_digest = _read_fields(f"{stem}.fam", bed.label)
    bim, bim_digest = _read_fields(f"{stem}.bim", bed.label, positions=3)
    chromosomes, labels, _, positions, *alleles = bim
    places = map("{}:{}".format, chromosomes, positions)
    variants = list(map(Variant, map(clean, labels), places, *alleles))
    ignored = [2 + j for j, position in enumerate(positions) if position.startswith("-")]
    notation, text = Notation(), {0: families, 1: individuals}
    ids = Table(bed.label, ["PLINK"], ["FID", "IID"], np.zeros((len(families), 2)), notation, text)
    genotypes = Table(
        bed.label, [], None, _read_genotypes(bed, len(ids), len(variants)), notation,
        sha256=hashlib.sha256((bed.sha256 + bim_digest + fam_digest).encode()).hexdigest(),
    )  # fmt: skip
    table = replace(
        with_labels(ids.parsed(text), genotypes, names_of(variants)),
        form=["PLINK genotypes as counts of allele A1"],
        variants=[None, None, *variants],
        only_variables=True,
    )
    if not ignored:
        return table
    # A negative position tells PLINK to leave a variant out.
    step = f"{count(len(ignored), 'variant')} with a negative position ignored"
    return table.without_columns(ignored).noting(step)


def _require_usable(bed: Source, suffix: str, request: Request) -> None:
    if not bed.starts_with(_SIGNATURE):
        raise InputError(f"{bed.label} is damaged: it does not start as a .bed does. {_REWRITE}")
    if not bed.starts_with(_BY_VARIANT):
        raise InputError(f"{bed.label} has the sample-major layout of early PLINK. {_REWRITE}")
    if not request.compact:
        raise InputError(f"{bed.label} holds PLINK genotypes, which can only be X.")
    if suffix.lower() != ".bed":
        raise InputError(
            f"{bed.label} holds PLINK genotypes. Pass them as an uncompressed file whose name ends "
            "in .bed, with its .bim and .fam beside it."
        )
    if request.transposed:
        raise InputError(
            f"{bed.label} cannot be transposed. If Y has its samples in columns, give --transpose "
            "y."
        )


def _read_fields(path: str, bed: str, positions: int | None = None) -> tuple[list[list[str]], str]:
    """The first six columns of a .bim or a .fam, and its SHA-256.

    The column `positions` must hold numbers.
    """
    if not os.path.exists(path):
        raise InputError(f"{bed} needs its .bim and .fam beside it, and {path} does not exist.")
    columns: list[list[str]] = [[] for _ in range(_FIELDS)]
    with opened(path) as source:
        for number, line in enumerate(source.text()[0], 1):
            if not (fields := line.split()):
                continue
            if len(fields) < _FIELDS:
                problem = f"has {count(len(fields), 'field')}, where PLINK writes {_FIELDS}"
                raise InputError(f"{source.label}, line {number}, {problem}. {_REWRITE}")
            if positions and not looks_numeric(fields[positions]):
                problem = f"has '{fields[positions]}' in place of a position"
                raise InputError(f"{source.label}, line {number}, {problem}. {_REWRITE}")
            for column, field in zip(columns, fields, strict=False):
                column.append(field)
    if not columns[0]:
        raise InputError(f"{source.label} is empty. {_REWRITE}")
    return columns, source.sha256


def _read_genotypes(bed: Source, n: int, p: int) -> PackedGenotypes:
    from mcreg.data.genotypes import PackedGenotypes  # The import loads numba.

    width = -(-n // 4)
    size, expected = bed.bytes.seek(0, os.SEEK_END), len(_BY_VARIANT) + p * width
    if size != expected:
        raise InputError(
            f"{bed.label} has {count(size, 'byte')}, and the {count(n, 'sample')} of its .fam and "
            f"{count(p, 'variant')} of its .bim need {expected:,}. It is cut off, or the files do "
            f"not belong together. {_REWRITE}"
        )
    require_memory(size, f"Reading {bed.label}")
    genotypes, last_bytes = PackedGenotypes(n, p), np.empty(p, np.uint8)
    zero_bytes = np.empty(p)  # Each variant's share of bytes with only the counted allele
    bed.bytes.seek(len(_BY_VARIANT))
    for variants in chunks(p, width):
        packed = np.frombuffer(bed.bytes.read(variants.size * width), np.uint8).reshape(-1, width)
        genotypes.fill(variants, packed)
        last_bytes[variants], zero_bytes[variants] = packed[:, -1], (packed == 0).mean(axis=1)
    # The size leaves the number of samples open by up to three, but the last bytes show it.
    last_sample = last_bytes >> 2 * ((n - 1) % 4)
    padding_varies = np.ptp(last_sample >> 2) > 0
    # Padding reads as two counted alleles throughout, which is usual if they are the major ones.
    chance = np.prod(np.maximum(zero_bytes, 1 / width) ** 0.25)
    if padding_varies or (chance < _IMPLAUSIBLE and n % 4 != 1 and not last_sample.any()):
        raise InputError(
            f"{bed.label} has genotypes of {'more' if padding_varies else 'fewer'} samples than "
            f"the {n:,} of its .fam. {_REWRITE} To leave out samples, give --ignore."
        )
    return genotypes
