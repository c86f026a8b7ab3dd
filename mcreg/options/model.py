"""The options that define a model, its tuning grid and the accuracy of its fits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mcreg.losses import LOSSES
from mcreg.options import glossary, parsers
from mcreg.options.declaration import Group, option
from mcreg.penalties import PENALTIES, members

N_LAMBDA, LAMBDA_RATIO = 40, 0.01  # the default grid of λ


def scale_option() -> Any:
    help = "Standardise X and Y, only X (as glmnet does), or neither. Results keep your units."
    return option(parsers.choice("both", "x", "none"), help, "both")


@dataclass(frozen=True)
class Model(Group):
    heading = "Model"

    penalty: str = option(
        parsers.some_of(PENALTIES),
        "The penalty on the coefficients. cv also takes a list, and selects the best.",
        "lasso",
        glossary=glossary.penalties,
    )
    loss: str = option(
        parsers.one_of(LOSSES),
        "The loss function.",
        "mc",
        glossary=glossary.losses,
    )
    scale: str = scale_option()
    alpha: float = option(
        parsers.number("above 0 and at most 1 (for 0, use --penalty ridge)", lambda a: 0 < a <= 1),
        "The elastic net's mixing parameter. Values below 1 add a ridge penalty.",
        1.0,
    )
    mix: float = option(
        parsers.number("from 0 to 1", lambda mix: 0 <= mix <= 1),
        "The lasso's share of the sparse-group penalty.",
        0.5,
    )
    concavity: float | None = option(
        parsers.positive,
        "The concavity parameter of SCAD (by default 4) and MCP (3). Larger values are nearer to "
        "the lasso.",
    )
    adaptive: bool = option(
        parsers.boolean,
        "Use adaptive weights: penalise less where a pilot fit has large coefficients.",
        False,
    )
    reweight: bool = option(
        parsers.boolean,
        "Weight the lasso by empirical Bayes: penalise less where the evidence, pooled over the "
        "responses, is strong.",
        False,
    )
    rank: tuple[int, ...] | str | None = option(
        parsers.ranks,
        "Reduced-rank regression: the largest rank of the coefficient matrix, or ranks to choose "
        "from. It needs a group penalty, or none.",
    )
    max_predictors: int | None = option(
        parsers.integer(1), "The most predictors that the model may use. It needs a group penalty."
    )
    per_response: bool = option(
        parsers.boolean, "Let cv choose a separate lambda for each response, at tau = inf.", False
    )
    error_variance: tuple[float, ...] | None = option(
        parsers.axis(parsers.not_negative),
        "Measurement-error variance of the predictors, in their units, for --calibrate or --loss "
        "coco. The latter tunes it by cross-validation if it is omitted.",
    )

    def by_penalty(self) -> list[Model]:
        """One model for each penalty that `penalty` names."""
        return [replace(self, penalty=name) for name in members(self.penalty)]

    @property
    def known_error_variance(self) -> float | None:
        """The measurement-error variance, unless it is absent or is to be tuned."""
        variances = self.error_variance or ()
        return variances[0] if len(variances) == 1 else None


@dataclass(frozen=True)
class Grid(Group):
    heading = "Tuning grid"

    tau: tuple[float, ...] | None = option(
        parsers.axis(parsers.tau),
        "Values of tau, the ratio of the responses' own noise variance to the predictors' "
        "measurement-error variance. inf treats the predictors as exact. By default, cv goes down "
        "from inf while the error falls, and fit takes inf,100,30,10,3,1 on standardised data.",
    )
    lambda_: tuple[float, ...] | None = option(
        parsers.axis(parsers.not_negative),
        "Values of lambda, the strength of the penalty. By default they are chosen from the data. "
        "With --scale x they are twice glmnet's.",
    )
    n_lambda: int | None = option(
        parsers.integer(1, parsers.MOST_GRID_VALUES),
        "The number of values of lambda, which fall from the smallest that selects no predictor. "
        f"The default is {N_LAMBDA} in fit, and cv goes on until the error has turned.",
    )
    lambda_ratio: float | None = option(
        parsers.fraction,
        f"The smallest lambda divided by the largest. The default is {LAMBDA_RATIO} in fit, and cv "
        "goes on until the error has turned.",
    )

    @property
    def lambda_is_set(self) -> bool:
        return bool(self.lambda_ or self.n_lambda or self.lambda_ratio)


@dataclass(frozen=True)
class SolverOptions(Group):
    heading = "Solver"

    tol: float = option(
        parsers.fraction,
        "The convergence tolerance: the largest violation of the optimality (KKT) conditions, "
        "relative to lambda.",
        1e-4,
    )
    max_iter: int = option(parsers.integer(1), "The most iterations for one fit.", 100_000)
