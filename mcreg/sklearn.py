"""Estimators for scikit-learn. Their parameters are the options of `mcreg.fit` and `mcreg.cv`."""

from __future__ import annotations

from typing import Any

import numpy as np

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.metrics import r2_score
    from sklearn.model_selection import check_cv
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("mcreg.sklearn needs scikit-learn: pip install 'mcreg[sklearn]'.") from error

import pandas as pd
from joblib import effective_n_jobs

import mcreg
from mcreg.arrays import Floats


class _Regressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    def _keep(self, parameters: dict[str, Any]) -> None:
        for name in parameters.keys() - {"self"}:
            setattr(self, name, parameters[name])

    def _fit(self, command: Any, X: Any, y: Any, sheet: dict[str, Any], **options: Any) -> Any:
        """`sheet` holds the values of options that name a column, such as weights."""
        responses = getattr(y.to_frame() if isinstance(y, pd.Series) else y, "columns", None)
        x_checks = {"dtype": np.float64, "ensure_min_samples": 3}
        y_checks = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
        X, y = validate_data(self, X, y, validate_separately=(x_checks, y_checks))
        # No variable may have the name of a column of the sheet.
        columns = {
            f"({name})": np.asarray(values) for name, values in sheet.items() if values is not None
        }
        for name, values in columns.items():
            if values.shape != (len(X),):
                raise ValueError(
                    f"The {name[1:-1]} must be one value for each of the {len(X)} samples."
                )
        defaults = type(self)().get_params()
        own = {k: v for k, v in self.get_params().items() if k not in ("cv", "n_jobs")}
        own = {k: v for k, v in own.items() if not np.array_equal(v, defaults[k])}
        jobs = effective_n_jobs(getattr(self, "n_jobs", None))
        x = pd.DataFrame(X, columns=getattr(self, "feature_names_in_", None))
        self.result_ = command(
            _named(x, "x"), _named(pd.DataFrame(y, columns=responses), "y"),
            samples=columns or None, id="none", match="position", quiet=True,
            jobs=jobs, **own | options | {name[1:-1]: name for name in columns},
        )  # fmt: skip
        matrix = self.result_.coef().to_numpy()
        matrix = matrix if y.ndim > 1 else matrix[:, 0]
        self.intercept_, self.coef_ = matrix[0], matrix[1:].T
        row = self.result_.row_of(self.result_.selected)
        self.n_iter_ = max(int(self.result_.tables["path"]["iterations"][row]), 1)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean R² of the responses, each over the samples that have it."""
        predicted = self.predict(X)
        y, predicted = (np.asarray(v, float).reshape(len(predicted), -1) for v in (y, predicted))
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(y[seen, k], predicted[seen, k], sample_weight=weights[seen])
            for k, seen in enumerate(~np.isnan(y.T))
            if seen.sum() > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")  # lambda_ is a parameter, though it looks like an estimate


def _named(frame: pd.DataFrame, letter: str) -> pd.DataFrame:
    return frame.rename(columns=lambda c: f"{letter}{c + 1}" if isinstance(c, int) else str(c))


class MCRegressor(_Regressor):
    """The fit at one λ and τ. y may hold NaN for a missing response.

    After `fit` it has `coef_` (responses × predictors), `intercept_`, and `result_`, which is what
    `mcreg.fit` returned.
    """

    def __init__(
        self, *, penalty: str = "lasso", lambda_: float = 0.1, tau: float = 10.0, loss: str = "mc",
        scale: str = "both", alpha: float = 1.0, mix: float = 0.5, concavity: float | None = None,
        rank: int | None = None, max_predictors: int | None = None, adaptive: bool = False,
        reweight: bool = False, error_variance: float | None = None, tol: float = 1e-4,
        max_iter: int = 100_000,
    ) -> None:  # fmt: skip
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> MCRegressor:
        point = {
            "lambda_": None if self.penalty == "none" else self.lambda_,
            "tau": None if self.loss == "coco" else self.tau,
        }
        return self._fit(mcreg.fit, X, y, {"weights": sample_weight}, **point)


class MCRegressorCV(_Regressor):
    """The model that cross-validation selects. `best_params_` says which, and `result_` has it all.

    `cv` is a number of random folds, or else a splitter whose test sets hold each sample once.
    """

    def __init__(
        self, *, penalty: Any = "lasso", lambda_: Any = None, n_lambda: int | None = None,
        lambda_ratio: float | None = None, tau: Any = None, loss: str = "mc", scale: str = "both",
        alpha: float = 1.0, mix: float = 0.5, concavity: float | None = None, rank: Any = None,
        max_predictors: int | None = None, adaptive: bool = False, reweight: bool = False,
        per_response: bool = False, error_variance: Any = None, cv: Any = 5, repeats: int = 1,
        seed: int = 1, select: str = "min", refine: bool = False, tol: float = 1e-4,
        max_iter: int = 100_000, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> MCRegressorCV:
        if isinstance(self.cv, int | np.integer):
            self._fit(mcreg.cv, X, y, {"weights": sample_weight, "groups": groups}, folds=self.cv)
        else:
            sheet = {"weights": sample_weight, "foldid": self._foldid(X, y, groups)}
            self._fit(mcreg.cv, X, y, sheet)
        self.best_params_ = {key: self.result_.selected[key] for key in self.result_.axes}
        self.best_params_["lambda_"] = self.best_params_.pop("lambda")
        return self

    def _foldid(self, X: Any, y: Any, groups: Any) -> Any:
        splits = list(check_cv(self.cv).split(X, y, groups))
        tested = np.concatenate([test for _, test in splits])
        whole = all(len(train) + len(test) == len(X) for train, test in splits)
        if not whole or not np.array_equal(np.sort(tested), np.arange(len(X))):
            raise ValueError("cv must test each sample once, and train on all the others.")
        return np.repeat(range(len(splits)), [len(test) for _, test in splits])[np.argsort(tested)]
