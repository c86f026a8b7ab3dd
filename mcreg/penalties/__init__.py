"""The penalties by name. Each is imported on demand, because importing one compiles it."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcreg.penalties.base import Penalty

PENALTIES = {
    "lasso": "mcreg.penalties.lasso:Lasso",
    "group": "mcreg.penalties.group:Group",
    "sparse-group": "mcreg.penalties.group:SparseGroup",
    "nuclear": "mcreg.penalties.nuclear:Nuclear",
    "ridge": "mcreg.penalties.smooth:Ridge",
    "none": "mcreg.penalties.smooth:Unpenalised",
}


def penalty_type(name: str) -> type[Penalty]:
    return resolve_name(PENALTIES[name])
