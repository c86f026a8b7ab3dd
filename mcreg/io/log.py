"""The record of what was read."""

from dataclasses import dataclass, field
from typing import Any

from mcreg.io.table import Table
from mcreg.notices import Notice


@dataclass
class Log:
    """What was read, and what the user should know about it."""

    inputs: dict[str, dict[str, str]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    ignored: set[str] = field(default_factory=set)  # the names in --ignore that were found
    ignored_samples: set[str] = field(default_factory=set)  # entries with ids, also of --subset
    ignored_columns: set[str] = field(default_factory=set)  # and those that name columns

    def read(self, role: str, table: Table, how: str) -> None:
        self.inputs[role] = {"source": table.label, "sha256": table.sha256, "read_as": how}

    def notice(self, code: str, **fields: Any) -> None:
        self.notices.append(Notice(code, **fields))
