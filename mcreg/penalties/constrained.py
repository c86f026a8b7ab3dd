"""A row penalty, with limits on the rank of B and on its number of nonzero rows (Lian and Kim).

With B = AV' and V'V = I, the rows of A are as long as those of B. So once the rank is reached, the
row penalty is simply asked about A.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.penalties import radial_kernels
from mcreg.penalties.base import NEVER, Chart, Site, SparsePenalty
from mcreg.penalties.group import Group, norms


@dataclass(frozen=True)
class Constrained(SparsePenalty):
    rows: Group = field(default_factory=Group)
    rank: int = 0
    most: int = 0
    free: int = 0  # this many rows come first, are unpenalised, and count towards neither limit

    prox = radial_kernels.constrained_prox

    @property
    def bounded(self) -> bool:
        return self.rows.bounded

    def parameters(self, width: int) -> Floats:
        parameters = np.zeros(radial_kernels.HEAD + self.rank * width * (self.rank < width))
        parameters[: radial_kernels.HEAD] = *self.rows.knots, self.rank, self.most, self.free
        return parameters

    def prox_flops(self, b: Floats) -> float:
        return b.size * (50.0 + 40 * self.rank * (self.rank < b.shape[1]))

    def _basis(self, b: Floats) -> Floats:
        """Orthonormal rows that span those of b, which has no more than the rank."""
        vt = np.empty((self.rank, b.shape[1]))
        return vt[: radial_kernels.row_space(b, vt)]

    def binding(self, b: Floats) -> Floats | None:
        """V', if B can take no further direction."""
        if self.rank >= b.shape[1]:
            return None
        vt = self._basis(b[self.free :])
        return vt if len(vt) == self.rank else None

    def admit(self, b: Floats, xt: Floats) -> Floats:
        head, tail, xt = b[: self.free], b[self.free :], xt[self.free :]
        vt = np.linalg.svd(xt.T @ tail, full_matrices=False)[2][: self.rank]
        return np.vstack([head, tail @ vt.T @ vt])

    def feasible(self, gradient: Floats, b: Floats) -> Floats:
        vt = self.binding(b)
        return gradient if vt is None else gradient @ vt.T

    def pull(self, gradient: Floats) -> Floats:
        return self.rows.pull(gradient)

    def _on(self, site: Site, vt: Floats | None) -> Site:
        """The site of A."""
        b, gradient = site.b[self.free :], site.gradient[self.free :]
        if vt is not None:
            b, gradient = b @ vt.T, gradient @ vt.T
        return Site(b, gradient, site.level[self.free :], site.lam)

    def distances(self, site: Site) -> Floats:
        """Those of the free rows, of the rows of A, and of the ways in which V can turn."""
        vt = self.binding(site.b)
        inner = self._on(site, vt)
        distances, used = self.rows.distances(inner), inner.b.any(axis=1)
        if np.count_nonzero(used) >= self.most:
            distances = distances[used]
        parts = [norms(site.gradient[: self.free]), distances]
        if vt is not None:
            turning = self._basis(np.ascontiguousarray(inner.b.T)) @ site.gradient[self.free :]
            parts.append(norms(turning - turning @ vt.T @ vt))
        return np.concatenate(parts)

    def chart_size(self, b: Floats, level: Floats) -> int:
        s, q = np.count_nonzero(b[self.free :].any(axis=1)), b.shape[1]
        r = min(self.rank, s, q)
        return int(r * (s + q - r) + self.free * q)

    def chart(self, site: Site) -> Chart:
        """B = [I, U] C [V, V⊥]', where C holds the free rows, A, and below them the turn of V."""
        free, (s, q) = self.free, site.b.shape
        u, singular, vt = np.linalg.svd(site.b[free:], full_matrices=s - free < q)
        r = len(self._basis(site.b[free:]))
        inner = self._on(site, vt[:r])
        own = self.rows.chart(inner)
        i, t = np.divmod(own.entries, max(r, 1))
        turn, beside = np.indices((r, q - r)).reshape(2, -1)
        left = np.hstack([np.eye(s), np.pad(u[:, :r], ((free, 0), (0, 0)))])
        sizes = own.entries.size, own.entries.size + turn.size

        def add_curvature(hessian: Floats) -> None:
            """Turning V moves B along a curve, on which the gradient need not vanish."""
            a, v = slice(sizes[0]), slice(*sizes)
            assert own.add_curvature
            own.add_curvature(hessian[a, a])
            outside = site.gradient[free:] @ vt[r:].T
            cross = (t[:, None] == turn) * outside[i][:, beside] / singular[turn]
            hessian[a, v] += cross
            hessian[v, a] += cross.T
            inside = u[:, :r].T @ inner.gradient / singular[:r]
            hessian[v, v] -= np.kron((inside + inside.T) / 2, np.eye(q - r))

        entries = np.r_[(free + i) * q + t, (s + turn) * q + r + beside, np.arange(free * q)]
        rest = np.zeros(turn.size + free * q)
        values = np.r_[own.values, rest[: turn.size], (site.b[:free] @ vt.T).ravel()]
        kinks = np.r_[own.kinks, np.full(rest.size, NEVER)]
        return Chart(entries, values, np.r_[own.slope, rest], kinks, add_curvature, (left, vt.T))

    def move(self, site: Site, chart: Chart, values: Floats) -> Floats:
        assert chart.bases
        (left, right), free, (s, q) = chart.bases, self.free, site.b.shape
        r = left.shape[1] - s
        c = super().move(replace(site, b=np.empty((s + r, q))), chart, values)
        singular = norms(left[:, s:].T @ site.b)
        u, _, vt = np.linalg.svd(np.eye(r, q) + c[s:] / singular[:, None], full_matrices=False)
        return np.vstack([c[:free], c[free:s, :r] @ u @ vt]) @ right.T
