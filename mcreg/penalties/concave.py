"""SCAD (Fan and Li 2001) and MCP (Zhang 2010), on the entries or on the rows of B.

The penalty of a block with norm t is 2 J(t), with J as in Lian and Kim (2016). With l = λ/2 and
concavity a, the slope of J is max(l − t/a, 0) for MCP. For SCAD it is l up to t = l, and then
max(al − t, 0)/(a − 1). Both penalties are constant beyond al, so large blocks are not shrunk.
"""

from typing import ClassVar

from mcreg.penalties.base import SparsePenalty
from mcreg.penalties.group import Group


class GroupMCP(Group):
    supported_options = Group.supported_options | {"concavity"}
    linear_until: ClassVar[float] = 0  # J is linear up to this multiple of l
    default_concavity: ClassVar[float] = 3
    min_concavity: ClassVar[float] = 1

    @property
    def bounded(self) -> bool:
        return self.alpha == 1

    @property
    def knots(self) -> tuple[float, float]:
        concavity = self.concavity or self.default_concavity
        return self.linear_until / (2 * self.alpha), concavity / (2 * self.alpha)


class GroupSCAD(GroupMCP):
    linear_until, default_concavity, min_concavity = 1, 4, 2


class MCP(GroupMCP):
    supported_options = SparsePenalty.supported_options | {"concavity", "per_response"}
    by_row = by_row_norm = False
    entrywise = True


class SCAD(MCP, GroupSCAD):
    pass
