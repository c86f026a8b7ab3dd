"""Choosing a fit by an information criterion: log(RSS) + c × df / N, over the N observed cells.

c is 2 for AIC, log N for BIC, and log(log N) × log(pq) for GIC (Fan and Tang 2013). A fit of rank r
on s rows has r(s + q − r) degrees of freedom, and a sparse one has its number of nonzeros.
"""

import math

import numpy as np

from mcreg.errors import RunError
from mcreg.estimators.path_fit import Judgement, PathFit
from mcreg.estimators.problem import Problem

_SATURATION = 0.5  # the criteria fail where a fit uses more than this share of the cells
_TIE = 1e-9  # criteria that differ by the solver's inaccuracy alone


def judge(name: str, fit: PathFit, rss: float, problem: Problem) -> Judgement:
    cells, n, q = problem.cells, problem.residual_df, problem.responses
    (df, rows), saturated = fit.b.size(), False
    if rank := fit.b.rank:
        df, saturated = rank * (min(rows, n) + q - rank), fit.b.rows is not None and rows >= n
    if not fit.converged or saturated or df > _SATURATION * n * cells / problem.samples:
        return Judgement(df, np.nan)
    log_cells = math.log(max(cells, 3))
    log_size = np.log(max(problem.scaling.predictors.size * q, 2))
    c = {"aic": 2, "bic": log_cells, "gic": np.log(log_cells) * log_size}[name]
    return Judgement(df, float(np.log(max(rss, 1e-300)) + c * df / cells))


def least_criterion(fits: list[PathFit]) -> PathFit:
    """The simplest of the best fits."""
    values = np.array([fit.judgement.criterion if fit.judgement else np.nan for fit in fits])
    if np.isnan(values).all():
        raise RunError(
            "Every fit has too many coefficients for a criterion to judge. Try a larger "
            "--lambda, or use mcreg cv."
        )
    tied = (fits[i] for i in np.flatnonzero(values <= np.nanmin(values) + _TIE))
    return min(tied, key=lambda fit: (fit.setting.rank or 0, -fit.lam))
