"""A low-rank model as components: scores for the samples, and loadings for X and for Y."""

from dataclasses import dataclass

import numpy as np

from mcreg.arrays import Floats, blocks
from mcreg.model.coefficients import Factored
from mcreg.model.data import Data
from mcreg.model.scaling import Scaling
from mcreg.model.shared_design import SharedDesign


@dataclass(frozen=True)
class Factors:
    scores: Floats  # n × r
    x_loadings: Floats  # p × r
    y_loadings: Floats  # q × r


def factorise(b: Factored, data: Data, scaling: Scaling) -> Factors:
    """With UDV' the scaled B: the scaled X times U, and U and VD in the original units."""
    left, right = b.halves(data.x.shape[1])
    x_unit, y_unit = scaling.x_unit[:, None], scaling.y_unit[:, None]
    basis, triangle = np.linalg.qr(left * x_unit)
    turn, singular, vt = np.linalg.svd(triangle @ (right / y_unit.T), full_matrices=False)
    u = (basis @ turn) * left.any(axis=1, keepdims=True)
    sign = np.sign(u[np.abs(u).argmax(axis=0), range(singular.size)])  # the largest is positive
    u, v = u * sign + 0.0, vt.T * sign * singular + 0.0
    n, used = len(data.y), np.flatnonzero(u[scaling.predictors].any(axis=1))
    x, scores = SharedDesign(data, scaling, np.ones(n)), np.zeros((n, singular.size))
    for block in blocks(used.size, n):
        scores += x.rows(scaling.free + used[block]).T[:n] @ u[scaling.predictors[used[block]]]
    return Factors(scores, u / x_unit, v * y_unit)
