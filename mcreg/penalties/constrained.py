"""A row penalty with limits on the rank of B and on its number of nonzero rows.

The estimator is that of Lian and Kim (2016). Write B = AV' with V'V = I. Each row of A has the same
norm as the row of B, so at the rank limit the row penalty is applied to A. B is then stationary if
A is stationary for fixed V, and the gradient with respect to rotations of V is zero.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.penalties import group_kernels
from mcreg.penalties.base import NO_GROUP, ActiveSet, Iterate, SparsePenalty
from mcreg.penalties.group import Group, norms

_SUBSPACE_FLOPS = 40  # for each entry and direction: several sweeps of subspace iteration


@dataclass(frozen=True)
class Constrained(SparsePenalty):
    row_penalty: Group = field(default_factory=Group)
    rank: int = 0
    max_rows: int = 0  # the largest number of nonzero rows
    unpenalised_rows: int = 0  # leading rows that count towards neither limit

    prox = group_kernels.constrained_prox
    constrained = rotates_active_set = True

    @property
    def bounded(self) -> bool:
        return self.row_penalty.bounded

    def parameters(self, block_size: int) -> Floats:
        basis_size = self.rank * block_size if self.rank < block_size else 0
        parameters = np.zeros(group_kernels.BASIS_START + basis_size)
        limits = self.rank, self.max_rows, self.unpenalised_rows
        parameters[: group_kernels.BASIS_START] = *self.row_penalty.knots, *limits
        return parameters

    def prox_flops(self, b: Floats) -> float:
        directions = self.rank if self.rank < b.shape[1] else 0
        return super().prox_flops(b) + _SUBSPACE_FLOPS * directions * b.size

    def _row_basis(self, b: Floats) -> Floats:
        """An orthonormal basis of the row space of `b`, whose rank must be within the limit."""
        vt = np.empty((self.rank, b.shape[1]))
        return vt[: group_kernels.row_space(b, vt)]

    def binding_basis(self, b: Floats) -> Floats | None:
        """V' if the rank limit is binding at `b`, and otherwise None."""
        if self.rank >= b.shape[1]:
            return None
        vt = self._row_basis(b[self.unpenalised_rows :])
        return vt if len(vt) == self.rank else None

    def project(self, b: Floats, xt: Floats) -> Floats:
        """Reduced-rank regression: keep the leading right singular vectors of XB."""
        head, tail = np.split(b, [self.unpenalised_rows])
        xt = xt[self.unpenalised_rows :]
        vt = np.linalg.svd(xt.T @ tail, full_matrices=False)[2][: self.rank]
        return np.vstack([head, tail @ vt.T @ vt])

    def limits_rank(self, block_size: int) -> bool:
        return self.rank < block_size

    def without_binding_rank_limit(self, b: Floats) -> Constrained | None:
        return None if self.binding_basis(b) is None else replace(self, rank=b.shape[1])

    def entry_norms(self, gradient: Floats, b: Floats) -> Floats:
        """At the rank limit, a zero row may follow only the gradient's part in B's row space."""
        vt = self.binding_basis(b)
        return self.dual_norm(gradient if vt is None else gradient @ vt.T)

    def dual_norm(self, gradient: Floats) -> Floats:
        return self.row_penalty.dual_norm(gradient)

    def _factor_iterate(self, iterate: Iterate, vt: Floats | None) -> Iterate:
        """The iterate in terms of A = BV, or of B if there is no V, without the free rows."""
        b, gradient = iterate.b[self.unpenalised_rows :], iterate.gradient[self.unpenalised_rows :]
        if vt is not None:
            b, gradient = b @ vt.T, gradient @ vt.T
        return Iterate(b, gradient, iterate.weights[self.unpenalised_rows :], iterate.lam)

    def subdiff_distance(self, iterate: Iterate) -> Floats:
        """The distances for the free rows, for the rows of A, and for the rotations of V."""
        vt = self.binding_basis(iterate.b)
        factor = self._factor_iterate(iterate, vt)
        distances, used = self.row_penalty.subdiff_distance(factor), factor.b.any(axis=1)
        if np.count_nonzero(used) >= self.max_rows:  # no zero row may enter
            distances = distances[used]
        parts = [norms(iterate.gradient[: self.unpenalised_rows]), distances]
        if vt is not None:
            ut = self._row_basis(np.ascontiguousarray(factor.b.T))
            rotation = ut @ iterate.gradient[self.unpenalised_rows :]
            parts.append(norms(rotation - rotation @ vt.T @ vt))
        return np.concatenate(parts)

    def active_set_size(self, b: Floats, weights: Floats) -> int:
        s, q = np.count_nonzero(b[self.unpenalised_rows :].any(axis=1)), b.shape[1]
        r = min(self.rank, s, q)
        return int(r * (s + q - r) + self.unpenalised_rows * q)

    def active_set(self, iterate: Iterate) -> ActiveSet:
        """Coordinates on the manifold of matrices that have B's rank r and B's nonzero rows.

        With U the left singular vectors, B = [I, U] C [V, V⊥]'. The coordinates are, in order,
        the entries of A, the r × (q − r) entries that rotate V towards V⊥, and the free rows.
        """
        free, (s, q) = self.unpenalised_rows, iterate.b.shape
        u, singular, vt = np.linalg.svd(iterate.b[free:], full_matrices=s - free < q)
        r = len(self._row_basis(iterate.b[free:]))
        factor = self._factor_iterate(iterate, vt[:r])
        own = self.row_penalty.curvature(factor)
        i, t = own.rows.repeat(r), np.tile(np.arange(r), own.rows.size)
        v_row, v_col = np.indices((r, q - r)).reshape(2, -1)
        left = np.hstack([np.eye(s), np.pad(u[:, :r], ((free, 0), (0, 0)))])
        sizes = i.size, i.size + v_row.size

        def add_hessian(hessian: Floats) -> None:
            """Rotating V moves B along a curve, so the gradient of the loss adds curvature."""
            a, v = slice(sizes[0]), slice(*sizes)
            places, d = np.arange(i.size).reshape(own.directions.shape), own.directions
            hessian[places, places] += own.across[:, None]
            hessian[places[:, :, None], places[:, None]] += np.einsum(
                "j,jk,jh->jkh", own.radial, d, d
            )
            outside = iterate.gradient[free:] @ vt[r:].T
            cross = (t[:, None] == v_row) * outside[i][:, v_col] / singular[v_row]
            hessian[a, v] += cross
            hessian[v, a] += cross.T
            inside = u[:, :r].T @ factor.gradient / singular[:r]
            hessian[v, v] -= np.kron((inside + inside.T) / 2, np.eye(q - r))

        entries = np.r_[(free + i) * q + t, (s + v_row) * q + r + v_col, np.arange(free * q)]
        rest = np.zeros(v_row.size + free * q)
        values = np.r_[factor.b[i, t], rest[: v_row.size], (iterate.b[:free] @ vt.T).ravel()]
        zero_groups = np.r_[
            np.where(factor.weights[i] > 0, i, NO_GROUP), np.full(rest.size, NO_GROUP)
        ]
        return ActiveSet(
            entries,
            values,
            np.r_[own.gradient.ravel(), rest],
            zero_groups,
            add_hessian,
            (left, vt.T),
        )

    def from_coordinates(self, iterate: Iterate, active: ActiveSet, values: Floats) -> Floats:
        """The polar decomposition makes the rotated V orthonormal again."""
        (left, right), free, (s, q) = active.bases, self.unpenalised_rows, iterate.b.shape
        r = left.shape[1] - s
        c = super().from_coordinates(replace(iterate, b=np.empty((s + r, q))), active, values)
        singular = norms(left[:, s:].T @ iterate.b)
        u, _, vt = np.linalg.svd(np.eye(r, q) + c[s:] / singular[:, None], full_matrices=False)
        return np.vstack([c[:free], c[free:s, :r] @ u @ vt]) @ right.T
