"""Columns that describe the samples or the variables, and are not measurements."""

from collections.abc import Collection

import numpy as np

from mcreg.io.headings import has_digit, plain
from mcreg.io.table import Table

# These headings of BED, featureCounts, PLINK and other tables say where a variable lies or what
# it is like. They never name it.
_PROPERTIES = frozenset((
    "chr", "chrom", "chromosome", "seqname", "seqnames", "start", "end", "stop", "chromstart",
    "chromend", "pos", "position", "bp", "cm", "strand", "length", "width", "genelength", "score",
    "counted", "ref", "alt", "allele", "alleles", "allele1", "allele2", "qual", "filter", "info",
    "format",
))  # fmt: skip
_FRACTIONAL = frozenset(("cm", "length", "score"))  # Only these may hold fractions.
_NUMBERED_NAMES = frozenset((
    "id", "geneid", "entrez", "entrezid", "entrezgene", "entrezgeneid", "ncbigeneid", "probeid",
    "probesetid", "idref", "featureid", "otuid", "taxid", "snp",
))  # fmt: skip
_EDGE = 10  # Annotation that has no standard heading is sought so far from a table's sides.
_SAMPLES = 20  # So many samples show what a sample looks like.


def annotation_columns(table: Table, samples: Collection[str]) -> list[int]:
    """The columns beside the samples of a table that has its variables in rows.

    They are the columns with standard headings, the columns of text at either side, and the
    numbers between the leading ones. A column that is one of the known `samples` is none of them.
    """

    def evident(j: int) -> bool:
        usual = _FRACTIONAL if table.column(j).has_fractions else _PROPERTIES | _NUMBERED_NAMES
        standard = plain(table.name(j)) in usual
        return table.name(j) not in samples and (standard or table.column(j).has_words)

    def is_sample(j: int) -> bool:
        name = table.name(j)
        return name in samples or (table.column(j).has_fractions and (has_digit(name) or not name))

    stop = table.width
    while stop > 1 and evident(stop - 1):
        stop -= 1
    start = 0
    for j in range(stop):
        if evident(j):
            start = j + 1
        elif j >= start + _EDGE or (j and is_sample(j)):
            break
    # GCT files of version 1.2 need a Description, which is often left empty.
    if start < stop and table.name(start).lower() == "description":
        start += table.column(start).is_empty
    return [*range(start), *range(stop, table.width)]


def variable_names(table: Table, annotation: list[int]) -> tuple[list[int], list[str]]:
    """The columns of annotation that name the variables, and the names.

    They come from the first column whose labels mostly differ, or else from the genomic position.
    """
    naming = [j for j in annotation if plain(table.name(j)) not in _PROPERTIES]
    if not naming:
        labels = zip(*(table.column(j).labels for j in annotation[:2]), strict=True)
        return annotation[:2], [":".join(parts) for parts in labels]
    varied = [j for j in naming if 2 * len(set(table.column(j).labels)) > len(table)]
    likely = [
        j
        for j in varied
        if table.column(j).has_words or (table.name(j) and table.column(j).is_whole)
    ]
    chosen = likely or varied or naming
    return chosen[:1], table.column(chosen[0]).labels


def unlike_samples(table: Table, columns: list[int]) -> list[int]:
    """The outer ones of these columns that differ from the inner ones in two of three ways.

    The ways are the form of the name, holding only whole numbers, and the size of the values.
    """
    edge = min(_EDGE, len(columns) // 3)
    if not edge or len(table) < 2:
        return []
    inner = columns[edge:-edge][:_SAMPLES]
    numbered = all(has_digit(table.name(j)) for j in inner)
    fractions = all(table.column(j).has_fractions for j in inner)
    low, high = np.fmin.reduce(table.values[:, inner], 1), np.fmax.reduce(table.values[:, inner], 1)

    def differences(j: int) -> int:
        values = table.values[:, j]
        far = (values > high + (high - low)) | (values < low - (high - low))
        whole = fractions and table.column(j).is_whole and np.unique(values).size > 1
        return sum((numbered and not has_digit(table.name(j)), whole, 2 * far.sum() > len(table)))

    found = []
    for side in (columns[:edge], columns[: -edge - 1 : -1]):
        for j in side:
            if differences(j) < 2:
                break
            found.append(j)
    return found
