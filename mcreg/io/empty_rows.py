"""Rows with every cell empty, which are samples only if another table's length shows it."""

from mcreg.errors import InputError
from mcreg.io.table import Table


def settle_empty_rows(a: Table, b: Table) -> tuple[Table, Table]:
    """For tables that pair by position: keep the empty rows that make their lengths agree."""
    if a.inner_gaps and b.inner_gaps and a.inner_gaps != b.inner_gaps:
        raise InputError(
            f"{a.label} and {b.label} have empty rows in different places, and no ids show which "
            "rows belong together. Remove those rows, or write NA in them if they are samples."
        )
    return _lengthened(a, len(b) - len(a)), _lengthened(b, len(a) - len(b))


def _lengthened(table: Table, lacking: int) -> Table:
    enough = max(len(table.inner_gaps), 1) <= lacking <= len(table.gaps)
    return table.with_empty_rows(lacking) if enough else table
