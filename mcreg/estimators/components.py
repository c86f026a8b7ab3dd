"""A low-rank model as components: scores for the samples, and loadings for X and for Y."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.scaling import Scaling
from mcreg.data.schema import Schema
from mcreg.data.steps import applied
from mcreg.estimators.base import FittedModel
from mcreg.estimators.coefficients import Factored


@dataclass(frozen=True)
class Components:
    scores: Floats  # samples × r
    x_loadings: Floats  # p × r
    y_loadings: Floats  # q × r
    shares: Floats  # of the squared norm of the scaled B


def components(b: Factored, schema: Schema) -> Components:
    """If the scaled B is UDV', the scores are the scaled X times U, and the loadings are U and VD.

    The loadings are in the original units. The scores are those of the samples that `b` holds.
    """
    left, right, x_times_left = b.low_rank_form(len(schema.predictors))
    x_unit, y_unit = np.c_[schema.x_unit], np.c_[schema.y_unit]
    basis, triangle = np.linalg.qr(left * x_unit)
    rotation, singular, vt = np.linalg.svd(triangle @ (right / y_unit.T), full_matrices=False)
    u = basis @ rotation
    sign = np.sign(u[np.abs(u).argmax(axis=0), range(singular.size)])  # the largest is positive
    mixing = np.linalg.solve(triangle, rotation) * sign
    y_loadings = vt.T * sign * singular * y_unit
    shares = singular**2 / np.square(singular).sum()
    return Components(x_times_left @ mixing, left @ mixing + 0.0, y_loadings + 0.0, shares)


def with_scores(fits: list[FittedModel], data: Dataset, scaling: Scaling) -> list[FittedModel]:
    """The fits, where each low-rank one also holds the centred X times its first factor."""
    products: dict[int, Floats] = {}  # the fits of a path may share their first factor

    def scored(b: Factored) -> Factored:
        name = "x_basis" if "x_basis" in b.parts else "left"
        if id(first := b.parts[name]) not in products:
            rows = np.arange(len(first)) if b.rows is None else b.rows
            explained = scaling.terms(data.z) @ (scaling.x_on_terms[:, rows] @ first)
            products[id(first)] = applied(scaling.steps, data).times(rows, first) - explained
        return replace(b, parts=b.parts | {f"x_times_{name}": products[id(first)]})

    return [
        replace(fit, b=scored(fit.b)) if isinstance(fit.b, Factored) and fit.b.rank else fit
        for fit in fits
    ]
