"""How far new samples lie from the training data, as in multivariate calibration.

*Leverage* is the distance in the model's directions, which are the leading principal components of
its fitted values: 1/n + Σ t² / Σ t_train², over the scores t. *Distance* is what is left of the
standardised predictors outside the span of X's own leading principal components, as a root mean
square. It is known as the Q residual (Jackson and Mudholkar 1979).

The limits come from cross-validation: each sample, with its group, is measured against a span that
was standardised and fitted without it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Bools, Floats, Ints, chunks
from mcreg.data.dataset import Dataset
from mcreg.data.moments import Moments
from mcreg.data.scaling import Scaling
from mcreg.estimators.base import FittedModel
from mcreg.linear_algebra import leading_eigenvectors, thin_svd

_MOST_SAMPLES = 500  # enough for the leading components, and it bounds the cost
_MOST_COMPONENTS = 20
_SAMPLES_PER_COMPONENT = 4  # fewer samples do not determine a component
_FOLDS = 3  # of the cross-validation that finds how far ordinary new samples lie
_WEAKEST_DIRECTION = 1e-3  # relative; a weaker one hardly moves a prediction
_FALSE_ALARMS = 0.01  # the share of ordinary samples that may exceed each limit, at most
_ROUNDING = 1e-6  # a smaller distance, in standard deviations, is rounding error


@dataclass(frozen=True)
class Distances:
    leverage: Floats
    distance: Floats
    leverage_limit: float
    distance_limit: float
    predictors: Ints  # for each sample, the one that adds most to its larger ratio to the limit

    @property
    def ratio(self) -> Floats:
        """How many times its limit the worse of the two measures is."""
        return np.fmax(self.leverage / self.leverage_limit, self.distance / self.distance_limit)

    @property
    def flagged(self) -> Bools:
        return (self.leverage > self.leverage_limit) | (self.distance > self.distance_limit)


@dataclass(frozen=True)
class TrainingSpan:
    standardisation: Floats  # 2 × p: the means, and the reciprocal standard deviations or 0
    directions: Floats  # p × r: standardised X times these gives the normalised scores
    basis: Floats  # p × k: orthonormal columns
    limits: Floats  # 1 × 3: the leverage at the centre, and the limits of leverage and distance

    @classmethod
    def of(cls, model: FittedModel, data: Dataset, scaling: Scaling) -> TrainingSpan:
        data = data.weighted()
        n, rows = len(data.y), np.random.default_rng(0).permutation(len(data.y))[:_MOST_SAMPLES]
        sample, (used, b) = data.take(rows), model.in_use()
        b = b * scaling.x.sd[used, None] / np.where(scaling.y.varies, scaling.y.sd, np.inf)
        most = max(min(_MOST_COMPONENTS, rows.size // _SAMPLES_PER_COMPONENT), 1)
        units = sample.group_numbers if sample.group_count > 1 else np.arange(rows.size)
        held_out, everything = [], np.arange(data.shape[1])
        for fold in np.unique(units % _FOLDS):
            test = np.flatnonzero(units % _FOLDS == fold)
            span = cls._fitted(sample.without(test), None, used, b, most, n)
            found = span.distances(sample.take(test), everything)
            held_out.append([found.leverage - 1 / n, np.square(found.distance)])
        in_order = units[np.argsort(units % _FOLDS, kind="stable")]
        leverage, squares = (_limit(each, in_order) for each in np.hstack(held_out))
        limits = np.array([[1 / n, 1 / n + leverage, np.sqrt(squares) + _ROUNDING]])
        return replace(cls._fitted(sample, scaling.x, used, b, most, n), limits=limits)

    @classmethod
    def _fitted(
        cls, sample: Dataset, spread: Moments | None, used: Ints, b: Floats, most: int, n: int
    ) -> TrainingSpan:
        """The span of some of the n samples, which their own moments standardise by default.

        `b` has the standardised coefficients of the `used` predictors.
        """
        size, p, _ = sample.shape
        parts = chunks(p, size // 8)  # A wide X is never held whole.
        spread = spread or Moments.joined(
            [Moments.of(sample.predictors(part), sample.weights) for part in parts]
        )
        means, inverse_sd = spread.mean, 1 / np.where(spread.varies, spread.sd, np.inf)

        def x(columns: Ints) -> Floats:
            centred = sample.predictors(columns) - means[columns]
            if sample.x.missing_cells:
                np.nan_to_num(centred, copy=False)
            return np.multiply(centred, inverse_sd[columns], out=centred)

        fitted = (x(used[part]) @ b[part] for part in chunks(used.size, size))
        _, singular, vt = thin_svd(sum(fitted, np.zeros((size, b.shape[1]))))
        rank = min(int(np.sum(singular > _WEAKEST_DIRECTION * singular.max(initial=0))), most)
        directions = np.zeros((p, rank))
        directions[used] = b @ vt[:rank].T / singular[:rank] * np.sqrt(size / n)

        components = min(most, int(spread.varies.sum()) // 2)
        basis: Floats
        if size < p:
            gram = sum((block @ block.T for block in map(x, parts)), np.zeros((size, size)))
            values, vectors = leading_eigenvectors(gram)
            scores = (vectors / np.sqrt(values))[:, :components]
            basis = np.vstack([x(part).T @ scores for part in parts])
        else:
            basis = thin_svd(x(np.arange(p)))[2][:components].T
        return cls(np.array([means, inverse_sd]), directions, basis, np.array([[1 / n, 1, 1]]))

    def matrices(self) -> dict[str, Floats]:
        return {f"span_{name}": matrix for name, matrix in vars(self).items()}

    @staticmethod
    def stored_in(matrices: dict[str, Floats]) -> bool:
        return "span_basis" in matrices

    @classmethod
    def from_matrices(cls, matrices: dict[str, Floats]) -> TrainingSpan:
        return cls(*(matrices[f"span_{name}"] for name in cls.__annotations__))

    def distances(self, new: Dataset, available: Ints) -> Distances:
        """`available` lists the predictors that the new samples have, which include the model's."""
        means, inverse_sd = self.standardisation
        centre, leverage_limit, distance_limit = self.limits[0]
        p, available = int(np.count_nonzero(inverse_sd)), available[inverse_sd[available] > 0]
        directions, basis, n = self.directions[available], self.basis[available], len(new.y)
        if available.size < p:
            basis = thin_svd(basis)[0]
        # With fewer predictors, a larger share of them lies inside the span.
        outside = 1 - basis.shape[1] / max(available.size, 1)
        outside /= 1 - self.basis.shape[1] / max(p, 1)
        leverage, distance, predictors = np.full(n, centre), np.zeros(n), np.zeros(n, np.intp)
        for rows in chunks(n, available.size) if available.size else ():
            x = new.take(rows).predictors(available) - means[available]
            x = np.nan_to_num(x * inverse_sd[available])
            scores, squares = x @ directions, np.square(x - x @ basis @ basis.T)
            leverage[rows] += np.square(scores).sum(axis=1)
            distance[rows] = np.sqrt(squares.mean(axis=1) / outside) if outside > 0 else np.nan
            by_distance = (
                np.square(distance[rows] / distance_limit) > leverage[rows] / leverage_limit
            )
            shares = np.where(by_distance[:, None], squares, x * (scores @ directions.T))
            predictors[rows] = available[shares.argmax(axis=1)]
        return Distances(leverage, distance, leverage_limit, distance_limit, predictors)


def _limit(held_out: Floats, units: Ints) -> float:
    """A value that a sum of squares of a new sample seldom exceeds. `units` numbers the groups.

    It is the conformal quantile, or a prediction limit if that is more, as it is with few units.
    That limit takes the cube roots for normal (Wilson and Hilferty 1931), with the spread that
    their median and upper quartile show.
    """
    from scipy.special import ndtri, stdtrit

    roots = np.cbrt(np.nan_to_num(held_out))
    median, quartile, top = np.quantile(roots, [0.5, 0.75, 1 - _FALSE_ALARMS], method="higher")
    sd = (quartile - median) / ndtri(0.75)
    return max(top, median + sd * stdtrit(_freedom(roots, units), 1 - _FALSE_ALARMS / 10)) ** 3


def _freedom(values: Floats, units: Ints) -> float:
    """The degrees of freedom of the values' variance (Satterthwaite's approximation).

    They are those of the groups if only the groups differ, and near those of the samples if the
    groups are alike.
    """
    sizes = np.bincount(units)
    n, k, means = values.size, sizes.size, np.bincount(units, values) / sizes
    between, within = means.var(ddof=1), np.square(values - means[units]).mean()
    if not within:
        return k - 1
    return float((between + within) ** 2 / (between**2 / (k - 1) + within**2 / (n - k)))
