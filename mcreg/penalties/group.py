"""The group lasso, Σ ‖B_j‖ over rows, which selects predictors; and its blend with the lasso."""

import numpy as np

from mcreg.arrays import Floats
from mcreg.compiled import kernel
from mcreg.penalties.base import NEVER, PROX, Chart, Site, SparsePenalty


@kernel(PROX)
def _prox(b: Floats, step: Floats, level: Floats, mix: float) -> float:
    total = 0.0
    for j in range(b.shape[0]):
        threshold, squares, absolute = step[j] * level[j] * mix, 0.0, 0.0
        for k in range(b.shape[1]):
            b[j, k] -= max(min(b[j, k], threshold), -threshold)
            squares += b[j, k] * b[j, k]
            absolute += abs(b[j, k])
        norm, threshold = np.sqrt(squares), step[j] * level[j] * (1 - mix)
        kept = 1 - threshold / norm if norm > threshold else 0.0
        for k in range(b.shape[1]):
            b[j, k] *= kept
        total += level[j] * kept * (mix * absolute + (1 - mix) * norm)
    return total


def _norms(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("jk,jk->j", rows, rows))


class SparseGroup(SparsePenalty):
    """mix × lasso + (1 − mix) × group lasso."""

    prox = _prox

    @property
    def parameter(self) -> float:
        return self.mix

    def pull(self, gradient: Floats) -> Floats:
        mix = self.parameter
        if mix == 0:
            return _norms(gradient)
        size = np.abs(gradient)
        if mix == 1:
            return size.max(axis=1)
        # The root t of ‖(size − mix t)₊‖ = (1 − mix) t. The gap is convex and falls with t, so
        # Newton's method climbs to the root from the lower bound that the largest entry gives.
        root = size.max(axis=1)
        rows = np.flatnonzero(root)
        while rows.size:
            excess = np.maximum(size[rows] - mix * root[rows, None], 0)
            norm = np.maximum(_norms(excess), np.finfo(float).tiny)
            rise = (norm - (1 - mix) * root[rows]) / (mix * excess.sum(axis=1) / norm + 1 - mix)
            root[rows] += rise
            rows = rows[rise > 1e-9 * root[rows]]
        return root

    def _slope(self, site: Site) -> tuple[Floats, Floats]:
        """The penalty's gradient at the nonzero entries, and the norms of the rows."""
        mix, norms = self.parameter, _norms(site.b)
        direction = site.b / np.where(norms > 0, norms, 1)[:, None]
        return site.level[:, None] * (mix * np.sign(site.b) + (1 - mix) * direction), norms

    def distances(self, site: Site) -> Floats:
        mix, (slope, norms) = self.parameter, self._slope(site)
        gap = np.abs(site.gradient + slope) - mix * site.level[:, None] * (site.b == 0)
        return _norms(np.maximum(gap, 0)) - (1 - mix) * site.level * (norms == 0)

    def chart(self, site: Site) -> Chart:
        mix, (slope, norms) = self.parameter, self._slope(site)
        entries = np.flatnonzero((site.b != 0) | (site.level == 0)[:, None])
        rows, values = entries // site.b.shape[1], site.b.ravel()[entries]
        level, norm = site.level[rows], np.where(norms > 0, norms, 1)[rows]
        direction, weight = values / norm, (1 - mix) * level / norm

        def add_curvature(hessian: Floats) -> None:
            """A norm curves across its own direction, and not along it."""
            e, f = np.nonzero(rows[:, None] == rows)
            hessian[e, f] += weight[e] * ((e == f) - direction[e] * direction[f])

        kinks = np.where(level > 0, entries if mix else rows, NEVER)
        return Chart(entries, values, slope.ravel()[entries], kinks, add_curvature)


class Group(SparseGroup):
    @property
    def parameter(self) -> float:
        return 0.0
