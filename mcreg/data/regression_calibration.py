"""Regression calibration (Carroll et al. 2006): the expected true predictors, given X.

If X = Z + U, then Ẑ = E(Z | X) = X − XΣx⁻¹Σu after centring, and Y = ẐB + error, where B holds the
effects of the true predictors. All covariances are conditional on the covariates. For a sample that
was measured m times, X is the mean, and Σu is divided by m.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mcreg.arrays import Bools, Floats
from mcreg.data.dataset import Dataset
from mcreg.data.factor_covariance import FactorCovariance, leading_factors
from mcreg.data.moments import COLLINEAR
from mcreg.data.scaling import Scaling
from mcreg.data.steps import Step
from mcreg.data.storage import DenseMatrix

LEAST_RELIABILITY = 0.1  # A less reliable predictor is left as it was measured.
_LEAST_OF_DIRECTION = 0.05  # No combination of the predictors is taken to be less reliable.
_PAIRS = 5  # Nor is it below this over the number of repeats, since few estimate it poorly.
_LEAST_VARIANCE = 1e-6  # of a standardised true predictor, apart from the factors
_CELLS = 2**21  # of X are calibrated at once.
_PREFIX = "calibration_"  # of its matrices in a result


@dataclass(frozen=True, eq=False)
class RegressionCalibration(Step):
    """The covariances are those of X's residuals on the covariates, divided by `sd`."""

    means: Floats  # which stand in for missing values
    effects: Floats  # of the intercept and the covariates on X
    sd: Floats
    true: FactorCovariance
    errors: FactorCovariance  # of one measurement
    gaps: FactorCovariance  # A mean of m measurements has 1 − 1/m of this too, if some had gaps.
    corrected: Bools
    unknown: Bools  # These were measured again too seldom, and are taken as exact.
    usual_count: float  # New samples are taken to have so many measurements.

    @classmethod
    def of(cls, data: Dataset) -> RegressionCalibration:
        data = data.weighted()
        assert data.errors
        scaling, weights = Scaling(data, "none"), data.weights / data.weights.sum()
        counts, effects = data.errors.counts[data.x_rows], scaling.in_z_units(scaling.x_on_terms)
        # The residuals lack the degrees of freedom of the covariates, and the contrasts do not.
        n, share = len(weights), float(weights @ (1 / counts))
        inflation = np.sqrt(n / max(n - len(scaling.x_effects), 1))
        sd = np.where(scaling.x_varies, scaling.x_residual_sd * inflation, np.inf)
        measured = _residuals(data, scaling.x.mean, effects)
        measured *= np.sqrt(weights[:, None]) * inflation
        measured /= sd
        errors, gaps = _error_covariance(data, sd), _independent(np.zeros(sd.size))
        uneven, samples = data.errors.uneven_among(data.x_rows)
        if samples.size:
            gaps = errors.thinned(uneven, weights[samples] / (1 - share))
        if (missing := np.isnan(data.predictors())).any():  # A mean that fills a cell has no error.
            errors = errors.thinned(1.0 - missing, weights)
        of_means = _of_means(errors, gaps, share)
        reliabilities = 1 - of_means.variances
        pairs = np.inf if data.errors.variances is not None else max(int(counts.sum()) - n, _PAIRS)
        least = max(_LEAST_OF_DIRECTION, _PAIRS / pairs)
        true = _true_covariance(measured, of_means, reliabilities, least)
        corrected = scaling.x_varies & (reliabilities >= LEAST_RELIABILITY)
        usual = float(np.quantile(counts, 0.5, method="lower"))
        return cls(
            scaling.x.mean, effects, sd, true, errors, gaps, corrected, data.errors.unknown, usual
        )

    def apply(self, data: Dataset) -> Dataset:
        """The data with Ẑ in place of X."""
        n = len(data.y)
        counts = data.errors.counts[data.x_rows] if data.errors else np.full(n, self.usual_count)
        x = np.asfortranarray(data.predictors())
        np.copyto(x, self.means, where=np.isnan(x))
        units = np.where(self.corrected, self.sd, 0)
        for count in np.unique(counts):
            own = np.flatnonzero(counts == count)
            for rows in np.array_split(own, min(own.size * x.shape[1] // _CELLS + 1, own.size)):
                x[rows] -= self.expected_errors(self.standardised(data.take(rows)), count) * units
        return replace(data, x=DenseMatrix(x), x_rows=np.arange(n), errors=None)

    def standardised(self, data: Dataset) -> Floats:
        return _residuals(data, self.means, self.effects) / self.sd

    def expected_errors(self, standardised: Floats, count: float) -> Floats:
        if len(standardised) > (p := self.sd.size):  # The p × p map is then the smaller.
            return standardised @ self.expected_errors(np.eye(p), count)
        errors = _of_means(self.errors, self.gaps, 1 / count)
        return errors.times(self.true.plus(errors, 1).solve(standardised))

    def matrices(self) -> dict[str, Floats]:
        diagonals = self.true.diagonal, self.errors.diagonal, self.gaps.diagonal
        vectors = self.means, self.sd, *diagonals, self.corrected, self.unknown
        own = {
            "vectors": np.array(vectors),
            "effects": self.effects,
            "count": np.array([[self.usual_count]]),
            "true": self.true.loadings,
            "errors": self.errors.loadings,
            "gaps": self.gaps.loadings,
        }
        return {_PREFIX + name: matrix for name, matrix in own.items() if matrix.size}

    @classmethod
    def from_matrices(cls, matrices: dict[str, Floats]) -> RegressionCalibration | None:
        own = {k.removeprefix(_PREFIX): m for k, m in matrices.items() if k.startswith(_PREFIX)}
        if not own:
            return None
        means, sd, *diagonals, corrected, unknown = own["vectors"]
        true, errors, gaps = (
            FactorCovariance(diagonal, own.get(name, np.empty((sd.size, 0))))
            for name, diagonal in zip(("true", "errors", "gaps"), diagonals, strict=True)
        )
        return cls(
            means,
            own["effects"],
            sd,
            true,
            errors,
            gaps,
            corrected > 0,
            unknown > 0,
            own["count"].item(),
        )


def calibrated(data: Dataset) -> tuple[RegressionCalibration | None, Dataset]:
    """The calibration that the data ask for, if any, and the data after it."""
    if data.errors is None:
        return None, data
    return data.kept(
        data.errors, lambda: (found := RegressionCalibration.of(data), found.apply(data))
    )


def _residuals(data: Dataset, means: Floats, effects: Floats) -> Floats:
    x = data.predictors()
    np.copyto(x, means, where=np.isnan(x))
    x -= effects[0] + (data.z @ effects[1:] if data.z.size else 0)
    return x


def _independent(variances: Floats) -> FactorCovariance:
    return FactorCovariance(variances, np.empty((variances.size, 0)))


def _of_means(errors: FactorCovariance, gaps: FactorCovariance, share: float) -> FactorCovariance:
    """The errors' covariance in means of 1/`share` measurements."""
    scaled = FactorCovariance(share * errors.diagonal, np.sqrt(share) * errors.loadings)
    return scaled.plus(gaps, max(1 - share, 0))


def _error_covariance(data: Dataset, sd: Floats) -> FactorCovariance:
    assert data.errors
    if data.errors.variances is not None:
        return _independent(data.errors.variances / sd**2)
    root = data.errors.among(data.x_rows, data.weights)[0] / sd
    norms = np.linalg.norm(root, axis=0)
    values, vectors, shrinkage = leading_factors(root / np.where(norms > COLLINEAR, norms, np.inf))
    loadings = norms[:, None] * vectors * np.sqrt((1 - shrinkage) * values)
    found = FactorCovariance(np.maximum(norms**2 - np.square(loadings).sum(axis=1), 0), loadings)
    if found.is_small and np.isnan(data.errors.contrasts).any():
        # A covariance was summed over only those contrasts that have both predictors.
        pairs = data.errors.pairs_among(data.x_rows, data.weights)
        own = np.sqrt(np.diag(pairs))
        return found.rescaled(np.outer(own, own) / np.where(pairs > 0, pairs, np.inf), norms**2)
    return found


def _true_covariance(
    measured: Floats, errors: FactorCovariance, reliabilities: Floats, least: float
) -> FactorCovariance:
    """Σx − Σu within the span of the samples, made positive and shrunk towards its diagonal."""
    values, vectors, shrinkage = leading_factors(measured)
    whitening = vectors / np.sqrt(values)
    unreliable, rotation = np.linalg.eigh(errors.times(whitening.T) @ whitening)
    reliable = np.maximum(1 - unreliable, least)
    loadings = vectors * np.sqrt(values) @ (rotation * np.sqrt((1 - shrinkage) * reliable))
    variances = np.maximum(reliabilities, least)
    diagonal = np.maximum(variances - np.square(loadings).sum(axis=1), shrinkage * variances)
    return FactorCovariance(diagonal + _LEAST_VARIANCE, loadings)
