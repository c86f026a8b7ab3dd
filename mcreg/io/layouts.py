"""The tables of other programs whose columns have a fixed meaning. Each is one declaration."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from mcreg.io.headings import plain
from mcreg.io.table import Table
from mcreg.io.variants import Variant


@dataclass(frozen=True)
class Layout:
    """Headings are compared in their `plain` form."""

    headings: tuple[str, ...]  # The table's first columns are among these, and in this order.
    required: tuple[str, ...]  # It has all of these, and two more of the headings at least.
    suffix: str | None = None  # A file of this name has the `headings` and no header.
    annotation: tuple[str, ...] = ()  # These columns are left out, unless an option names them.
    traits: tuple[str, ...] = ()  # So are these, except in Y.
    missing: dict[str, tuple[str, ...]] = field(default_factory=dict)  # the codes of some columns
    transposed: bool = False
    variants: Callable[[Table], list[Variant | None]] | None = None  # one for each variable

    def leading(self, table: Table) -> list[str]:
        names = map(plain, (table.names or [])[table.indexed :][: len(self.headings)])
        return [""] * table.indexed + list(takewhile(self.headings.__contains__, names))

    def fits(self, table: Table) -> bool:
        others = set(leading := self.leading(table)) - {"", "fid", *self.required}
        return set(self.required) <= set(leading) and len(others) > 1


def _raw_variants(table: Table) -> list[Variant | None]:
    return list(map(Variant.of_raw_column, table.names or []))


def _traw_variants(table: Table) -> list[Variant | None]:
    chromosomes, ids, _, positions, counted, other = (table.column(j).cells for j in range(6))
    places = map("{}:{}".format, chromosomes, positions)
    return list(map(Variant, ids, places, counted, other))


_PHENOTYPES = ("phenotype", "pheno1")
LAYOUTS = (
    Layout(  # PLINK's .fam, .psam and .raw
        ("fid", "iid", "sid", "pat", "mat", "sex", *_PHENOTYPES), ("iid",), ".fam",
        annotation=("sid", "pat", "mat", "sex"), traits=_PHENOTYPES,
        missing={"sex": ("0", "NONE")} | dict.fromkeys(_PHENOTYPES, ("-9", "NONE")),
        variants=_raw_variants,
    ),
    Layout(  # PLINK's .traw
        ("chr", "snp", "cm", "pos", "counted", "alt"), ("chr", "snp", "pos", "counted"),
        transposed=True, variants=_traw_variants,
    ),
)  # fmt: skip
_FAM_HEADER = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")


def lacks_header(path: str) -> bool:
    return any(each.suffix and path.endswith(each.suffix) for each in LAYOUTS)


def with_fam_header(table: Table) -> Table:
    if table.width < len(_FAM_HEADER):
        return table
    traits = (f"PHENO{k}" for k in range(2, table.width - len(_FAM_HEADER) + 2))
    text = table.text | {1: table.column(1).cells}
    return replace(table, names=[*_FAM_HEADER, *traits], first_row=None, text=text)


def layout_of(table: Table) -> Layout | None:
    return next((each for each in LAYOUTS if each.fits(table)), None)


def without_codes(table: Table) -> Table:
    """The table, in which whatever its layout's specification calls missing is so."""
    if not (layout := layout_of(table)):
        return table
    headings = layout.leading(table)
    coded = np.zeros((len(table), len(headings)), bool)
    for j, heading in enumerate(headings):
        if codes := layout.missing.get(heading):
            cells = table.column(j).labels
            if heading in layout.traits and set(cells) - {*codes, "0", "1", "NA", ""} == {"2"}:
                codes += ("0",)  # A case-control status is 1 or 2.
            coded[:, j] = np.isin(cells, codes)
    rows, columns = np.nonzero(coded)
    return table.with_cells(rows, columns, np.nan) if rows.size else table


def annotation_of(table: Table, layout: Layout, role: str, needed: Collection[str]) -> list[int]:
    unwanted = layout.annotation + layout.traits * (role == "x")
    found = [j for j, heading in enumerate(layout.leading(table)) if heading in unwanted]
    return [j for j in found if table.name(j) not in needed]
