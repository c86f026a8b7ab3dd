"""Estimators for scikit-learn: a thin layer over `mcreg.estimators`, with no files in between."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.metrics import r2_score
    from sklearn.model_selection import check_cv
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("mcreg.sklearn needs scikit-learn: pip install 'mcreg[sklearn]'.") from error

from joblib import effective_n_jobs

from mcreg.api.assembly import cv_result, path_result
from mcreg.api.job import DataJob
from mcreg.api.preparation import prepared
from mcreg.api.public import errors_naming_keywords
from mcreg.api.result import Result
from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.data.measurements import Measurements
from mcreg.data.regression_calibration import calibrated
from mcreg.data.schema import LabelledData, Schema
from mcreg.errors import listing, repeated
from mcreg.estimators.base import FittedModel
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.requirements import require_room
from mcreg.io.frames import as_numbers, with_nan
from mcreg.io.headings import clean
from mcreg.io.matrices import NARROW_TYPES, compact_matrix, is_compact
from mcreg.losses import LOSSES
from mcreg.notices.wording import Audience
from mcreg.options import Grid, Model, Options, Selection, SolverOptions
from mcreg.parallel.workers import workers
from mcreg.selection.cross_validation import CrossValidated, penalised_regression
from mcreg.uncertainty.extrapolation import TrainingRange

_X_FORMS = {"dtype": ["float64", *NARROW_TYPES], "accept_sparse": ("csc", "csr")}
_Y_CHECKS = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": "allow-nan"}


class ExtrapolationWarning(UserWarning):
    """Some predictions rest on values far outside the training data."""


class _Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    _command: ClassVar[str]

    def _set(self, parameters: dict[str, Any]) -> None:
        for name in parameters.keys() - {"self"}:
            setattr(self, name, parameters[name])

    def _options(self, **overrides: Any) -> Options:
        own = {k: v for k, v in self.get_params(deep=False).items() if k not in ("cv", "n_jobs")}
        return Options(self._command, own | overrides)

    def _training_data(self, X: Any, y: Any, weights: Any, groups: Any = None) -> LabelledData:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        X = validate_data(self, as_numbers(X, "X"), ensure_min_samples=3, **_X_FORMS)
        self._one_response = with_nan(y).ndim == 1
        y, responses = _read_responses(y, "y", X.shape[0])
        self._responses = responses or _numbered("y", y.shape[1])
        # `result_` is made later, so it needs copies that the caller cannot change.
        X = X.copy("F") if isinstance(X, np.ndarray) else X.tocsc(copy=True)
        X = compact_matrix(X) if is_compact(X) else X
        if np.isnan(y).all(axis=0).any():
            raise ValueError("Some column of y has no values.")
        if groups is not None:
            groups = np.unique(_one_each(groups, "groups", len(X)), return_inverse=True)[1]
        data = Dataset.of(X, y.copy(), weights=_read_weights(weights, len(X)), groups=groups)
        schema = Schema(self._predictors(), self._responses, [], {}, "")
        return LabelledData(data, schema, _numbered("", len(X)))

    def _prepared(self, training: LabelledData, options: Options, X: Any) -> LabelledData:
        measurements = None
        for number, each in enumerate(options.measurement.remeasured, 1):
            values = with_nan(
                validate_data(
                    self,
                    as_numbers(_in_order_of(X, each), "remeasured"),
                    reset=False,
                    ensure_all_finite="allow-nan",
                )
            )
            if len(values) != len(training.samples):
                raise ValueError(
                    "remeasured needs a row for each sample, with NaN where there is none."
                )
            measurements = measurements or Measurements.single(training.data.predictors(), "X")
            measurements = measurements.with_occasion(values.astype(float), f"remeasured {number}")
        return prepared(training, measurements, options)

    def _predictors(self) -> list[str]:
        names = getattr(self, "feature_names_in_", ())
        return list(map(clean, names)) or _numbered("x", self.n_features_in_)

    def _new_predictors(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, as_numbers(X, "X"), reset=False, **_X_FORMS)

    def _new_responses(self, y: Any, label: str, n: int, partial: bool = False) -> Floats:
        """Responses in the model's order. A `partial` data frame may leave some out.

        Columns go by position only where one side has no names, or there is only one response.
        """
        (values, names), known = _read_responses(y, label, n), self._responses
        unnamed = names == list(map(str, range(len(names)))) or known == _numbered("y", len(known))
        by_position = set(names).isdisjoint(known) and (unnamed or len(known) == 1)
        if unknown := [] if by_position else [name for name in names if name not in known]:
            raise ValueError(
                f"{label} has the columns {listing(unknown)}, which the model does not predict. "
                f"Its responses are {listing(known)}."
            )
        if values.shape[1] != len(known) and (by_position or not partial):
            raise ValueError(
                f"{label} must have the shape {n, len(known)}, with NaN where nothing is measured."
            )
        if by_position:
            return values
        return pd.DataFrame(values, columns=names).reindex(columns=known).to_numpy()

    def _adopt(self, model: FittedModel, measured: Dataset) -> None:
        self._calibration, data = calibrated(measured)
        self.__dict__.pop("result_", None)
        matrix = model.matrix(data.shape[1])
        matrix = matrix[:, 0] if self._one_response else matrix
        self.intercept_, self.coef_ = matrix[0], matrix[1:].T
        self.n_iter_ = max(model.iterations, 1) if isinstance(model, PathFit) else 1
        self._model, self._range = FittedModel(model.fixed, model.b), TrainingRange.of(data)

    @cached_property
    def result_(self) -> Result:
        """All that `mcreg.fit` or `mcreg.cv` would have returned. It is made when first used."""
        if "_unreported" not in vars(self):
            raise AttributeError(f"This {type(self).__name__} is not fitted yet.")
        return self._result(*self.__dict__.pop("_unreported"))

    def _result(self, *unreported: Any) -> Result:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        """A stored estimator holds its result, and not its training predictors."""
        getattr(self, "result_", None)
        return super().__getstate__()

    def predict(self, X: Any) -> Floats:
        """Predict the responses, with an `ExtrapolationWarning` for samples far from training."""
        X = self._new_predictors(X)
        X = compact_matrix(X) if is_compact(X) else X
        data = Dataset.of(X, np.empty((len(X), 0)))
        data = self._calibration.apply(data) if self._calibration else data
        if (wild := self._range.extrapolations(self._model, data)).cells.any():
            notice = wild.notice(list(map(str, range(len(X)))), self._predictors(), withheld=False)
            warnings.warn(notice.text(Audience.PYTHON), ExtrapolationWarning, 2)
        predicted = self._model.predict(data)
        return self._like_y(predicted)

    def diagnostics(self, X: Any) -> pd.DataFrame:
        """Each new sample's leverage, its distance from the training data, and a flag."""
        table = self._ask_result(X, diagnostics=True)
        return table.assign(id=(X if isinstance(X, pd.DataFrame) else table).index.to_flat_index())

    def _ask_result(self, X: Any, given: Any = None, **request: Any) -> pd.DataFrame:
        """`Result.predict`, with the rows taken by position."""
        X = self._new_predictors(X)
        if isinstance(X, np.ndarray):
            X = pd.DataFrame(X, columns=self._predictors())
        if given is not None:
            values = self._new_responses(given, "given", X.shape[0], partial=True)
            given = pd.DataFrame(values, columns=self._responses)
        return self.result_.predict(
            X, given=given, id="none", keep_extremes=True, extrapolate=True, **request
        )

    def _like_y(self, values: Floats) -> Floats:
        return values[:, 0] if self._one_response else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean R² of the responses, each over the samples that have it."""
        predicted = self.predict(X)
        y = self._new_responses(y, "y", len(predicted))
        predicted, weights = predicted.reshape(y.shape), _read_weights(sample_weight, len(y))
        scores = [
            r2_score(y[seen, k], predicted[seen, k], sample_weight=weights[seen])
            for k, seen in enumerate(~np.isnan(y.T) & (weights > 0))
            if seen.sum() > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")  # lambda_ is a parameter, though it looks like an estimate


def _in_order_of(X: Any, again: Any) -> Any:
    """A further measurement with the rows of X, if both are DataFrames whose labels can say so."""
    if not (isinstance(X, pd.DataFrame) and isinstance(again, pd.DataFrame)):
        return again
    shared = again.index.isin(X.index)
    # Default labels that are not those of X only count the rows.
    numbered = again.index.equals(pd.RangeIndex(len(X))) and not shared.all()
    if numbered or not (shared.any() and again.index.is_unique):
        return again
    return again.reindex(X.index)


def _numbered(prefix: str, size: int) -> list[str]:
    return [f"{prefix}{j + 1}" for j in range(size)]


def _read_responses(y: Any, label: str, n: int) -> tuple[Floats, list[str]]:
    """A matrix with a row for each of the n samples, and the names of its columns if it has any."""
    numbers = as_numbers(y, label)
    values = check_array(with_nan(numbers), input_name=label, **_Y_CHECKS)
    if len(values) != n:
        raise ValueError(f"{label} has the shape {values.shape}, and X has {n:,} samples.")
    unnamed = isinstance(y, pd.Series) and y.name is None
    names = [] if unnamed else [clean(str(name)) for name in getattr(numbers, "columns", ())]
    if twice := repeated(names):
        raise ValueError(f"{label} has more than one column named {listing(twice)}. Rename them.")
    return values.reshape(n, -1), names


def _read_weights(weights: Any, n: int) -> Floats:
    if weights is None:
        return np.ones(n)
    weights = _one_each(weights, "sample_weight", n).astype(float)
    if not (np.isfinite(weights) & (weights >= 0)).all() or np.count_nonzero(weights) < 2:
        raise ValueError("Every weight must be finite and 0 or more, and two above zero.")
    return weights / weights.mean()


def _one_each(values: Any, label: str, n: int) -> Any:
    values = with_nan(values)
    if values.shape != (n,) or pd.isna(values).any():
        raise ValueError(
            f"{label} must have one value for each of the {n:,} samples, and none may be missing."
        )
    return values


class MCRegressor(_Regressor):
    """Mean-covariance regression at one value of lambda and of tau.

    Parameters
    ----------
    lambda_ : float, default=0.1
        The strength of the penalty, on the scaled data.
    tau : float, default=10.0
        The ratio of the responses' noise variance to the predictors' measurement-error variance.
    **others
        The other parameters are the keywords of `mcreg.fit` with the same names.

    Attributes
    ----------
    coef_ : ndarray of shape (n_responses, n_features)
    intercept_ : ndarray of shape (n_responses,)
    result_ : mcreg.Result
    """

    _command = "fit"

    def __init__(
        self, *, penalty: str = "lasso", lambda_: float = 0.1, tau: float = 10.0, loss: str = "mc",
        scale: str = "both", alpha: float = 1.0, mix: float = 0.5, concavity: float | None = None,
        rank: int | None = None, max_predictors: int | None = None, adaptive: bool = False,
        reweight: bool = False, error_variance: float | None = None, seed: int = 1,
        calibrate: bool = False, tol: float = 1e-4, max_iter: int = 100_000,
    ) -> None:  # fmt: skip
        self._set(locals())

    @errors_naming_keywords
    def fit(self, X: Any, y: Any, sample_weight: Any = None, remeasured: Any = None) -> MCRegressor:
        """Fit the model. y may hold NaN for a missing response.

        `remeasured` is shaped like X, or is a list of such. A row of NaN was not measured again.
        DataFrames are matched by their index.
        """
        training = self._training_data(X, y, sample_weight)
        options = self._options(
            lambda_=None if self.penalty == "none" else self.lambda_,
            tau=self.tau if self.loss not in LOSSES or LOSSES[self.loss].has_tau else None,
            remeasured=remeasured,
        )
        training = self._prepared(training, options, X)
        require_room(training.data, options[Model], folds=0)
        estimator = penalised_regression(
            options[Model], options[Grid], options[SolverOptions], self.seed
        )
        with workers(1, quiet=True):
            paths = estimator.paths(calibrated(training.data)[1])
        if len(paths.fits) > 1:
            raise ValueError("MCRegressor fits one model. MCRegressorCV chooses among several.")
        self._adopt(paths.chosen, training.data)
        self._unreported = options, training, paths
        return self

    def _result(self, *unreported: Any) -> Result:
        options, training, paths = unreported
        (job := DataJob(options, training, {})).calibrate()
        return path_result(job, paths)


class MCRegressorCV(_Regressor):
    """Mean-covariance regression with lambda and tau selected by cross-validation.

    Parameters
    ----------
    cv : int or splitter, default=5
        A number of random folds, or a splitter whose test sets hold each sample once.
    n_jobs : int, optional
        The number of threads; by default, one.
    **others
        The other parameters are the keywords of `mcreg.cv` with the same names.

    Attributes
    ----------
    coef_ : ndarray of shape (n_responses, n_features)
    intercept_ : ndarray of shape (n_responses,)
    best_params_ : dict
    result_ : mcreg.Result
    """

    _command = "cv"

    def __init__(
        self, *, penalty: Any = "lasso", lambda_: Any = None, n_lambda: int | None = None,
        lambda_ratio: float | None = None, tau: Any = None, loss: str = "mc", scale: str = "both",
        alpha: float = 1.0, mix: float = 0.5, concavity: float | None = None, rank: Any = None,
        max_predictors: int | None = None, adaptive: bool = False, reweight: bool = False,
        per_response: bool = False, error_variance: Any = None, cv: Any = 5, repeats: int = 1,
        seed: int = 1, select: str = "min", refine: bool = False, tol: float = 1e-4,
        max_iter: int = 100_000, calibrate: bool = False, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self._set(locals())

    @errors_naming_keywords
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, remeasured: Any = None
    ) -> MCRegressorCV:
        """Select and fit the model. A group stays in one fold, also within a pilot fit.

        `remeasured` is shaped like X, or is a list of such. A row of NaN was not measured again.
        DataFrames are matched by their index.
        """
        training, foldid = self._training_data(X, y, sample_weight, groups), None
        if isinstance(self.cv, int | np.integer):
            options = self._options(folds=int(self.cv), remeasured=remeasured)
        else:
            options, foldid = (
                self._options(foldid="cv", remeasured=remeasured),
                self._foldid(X, y, groups),
            )
        job = DataJob(options, self._prepared(training, options, X), {}, foldid)
        estimator = CrossValidated(
            options[Model], options[Grid], options[Selection], options[SolverOptions], job.folds()
        )
        require_room(training.data, options[Model], folds=self.repeats * len(job.fold_labels))
        with workers(effective_n_jobs(self.n_jobs), quiet=True) as pool:
            search = estimator.search(job.training.data, pool)
        if any(each.unconverged for each in search.penalties):
            message = "Some fits did not converge, and could not be selected. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, 3)
        self._adopt(model := search.selected.model, job.training.data)
        self.best_params_ = {k.replace("lambda", "lambda_"): v for k, v in model.parameters.items()}
        self._unreported = job, search
        return self

    def predict(self, X: Any, given: Any = None) -> Floats:
        """Predict the responses. `given` is shaped like y, and is NaN where nothing is measured."""
        predicted = super().predict(X)
        return predicted if given is None else self._like_y(self._ask_result(X, given).to_numpy())

    def predict_interval(
        self, X: Any, level: float = 0.9, given: Any = None
    ) -> tuple[Floats, Floats]:
        """The lower and the upper ends of the prediction intervals, each shaped like y."""
        table, q = self._ask_result(X, given, interval=level), len(self.result_.schema.responses)
        lower, upper = (table[end].to_numpy().reshape(-1, q) for end in ("lower", "upper"))
        return self._like_y(lower), self._like_y(upper)

    def _result(self, *unreported: Any) -> Result:
        return cv_result(*unreported)

    def _foldid(self, X: Any, y: Any, groups: Any) -> list[str]:
        n, splits = np.shape(X)[0], list(check_cv(self.cv).split(X, y, groups))
        tested = np.concatenate([test for _, test in splits])
        complementary = all(len(train) + len(test) == n for train, test in splits)
        if not complementary or not np.array_equal(np.sort(tested), np.arange(n)):
            raise ValueError("cv must test each sample once, and train on all the others.")
        folds = np.repeat(range(len(splits)), [len(test) for _, test in splits])
        return list(map(str, folds[np.argsort(tested)]))
