"""The lasso, Σ |B_jk|, which selects single coefficients."""

import numpy as np

from mcreg.arrays import Floats
from mcreg.compiled import kernel
from mcreg.penalties.base import NEVER, PROX, Chart, Site, SparsePenalty


@kernel(PROX)
def _prox(b: Floats, step: Floats, level: Floats, _: Floats) -> float:
    entries, total = b.reshape(b.size), 0.0
    for e in range(entries.size):
        threshold = step[e] * level[e]
        entries[e] -= max(min(entries[e], threshold), -threshold)
        total += level[e] * abs(entries[e])
    return total


class Lasso(SparsePenalty):
    prox = _prox
    takes = SparsePenalty.takes | {"per_response", "reweight"}
    by_row = False
    entrywise = True

    def pull(self, gradient: Floats) -> Floats:
        return np.abs(gradient[:, 0])

    def distances(self, site: Site) -> Floats:
        b, gradient = site.b[:, 0], site.gradient[:, 0]
        return np.abs(gradient + site.level * np.sign(b)) - site.level * (b == 0)

    def chart(self, site: Site) -> Chart:
        entries = np.flatnonzero((site.b[:, 0] != 0) | (site.level == 0))
        values, level = site.b[entries, 0], site.level[entries]
        return Chart(entries, values, level * np.sign(values), np.where(level > 0, entries, NEVER))
