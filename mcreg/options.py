"""The options, in small groups that each travel to the layer that needs them.

Every group checks itself, so that options which cannot work are refused before any work. Messages
use the command line's spelling; the keyword for `--n-lambda` is `n_lambda`.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from mcreg import parsers
from mcreg.errors import InputError, listing
from mcreg.penalties import PENALTIES

N_LAMBDA, LAMBDA_RATIO = 40, 0.01
MOST_REPEATS = 1_000


def flag(name: str) -> str:
    return "--" + name.rstrip("_").replace("_", "-")


def _option(parse: parsers.Parser, default: Any = None) -> Any:
    """A field whose value, as text or as an object, goes through `parse` to be checked."""
    return field(default=default, metadata={"parse": parse})


class _Group:
    def __post_init__(self) -> None:
        for option in fields(self):  # type: ignore[arg-type]
            if (value := getattr(self, option.name)) is not None and value is not option.default:
                try:
                    object.__setattr__(self, option.name, option.metadata["parse"](value))
                except (TypeError, ValueError) as error:
                    raise InputError(f"{flag(option.name)} {error}.") from None


@dataclass(frozen=True)
class Reading(_Group):
    id: str | None = _option(str)
    match: str = _option(parsers.choice("exact", "common", "position"), "exact")
    transpose: str | None = _option(parsers.choice("x", "y", "both"))
    na: tuple[str, ...] = _option(parsers.names, ())
    sep: str | None = _option(parsers.separator)
    x_sep: str | None = _option(parsers.separator)
    y_sep: str | None = _option(parsers.separator)
    dec: str | None = _option(parsers.choice(".", ","))
    x_dec: str | None = _option(parsers.choice(".", ","))
    y_dec: str | None = _option(parsers.choice(".", ","))
    header: bool | None = _option(bool)
    x_header: bool | None = _option(bool)
    y_header: bool | None = _option(bool)

    @property
    def id_column(self) -> str | None:
        """The column that `id` names, if it names one."""
        return None if self.id == "none" else self.id

    def setting(self, name: str, table: str) -> Any:
        """`sep`, `dec` or `header` for one table, whose own setting comes first."""
        own = getattr(self, f"{table}_{name}", None)
        return getattr(self, name) if own is None else own


@dataclass(frozen=True)
class Files(Reading):
    responses: tuple[str, ...] | None = _option(parsers.names)
    impute: str | None = _option(parsers.choice("mean"))


@dataclass(frozen=True)
class Sheets(_Group):
    samples: Any = _option(parsers.as_given)
    foldid: str | None = _option(parsers.column)
    groups: str | None = _option(parsers.column)
    weights: str | None = _option(parsers.column)
    covariates: tuple[str, ...] = _option(parsers.names, ())
    categorical: tuple[str, ...] = _option(parsers.names, ())
    predictors: Any = _option(parsers.as_given)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column of the sample sheet that an option names."""
        named = (self.foldid, self.groups, self.weights, *self.covariates, *self.categorical)
        return tuple(dict.fromkeys(name for name in named if name is not None))


@dataclass(frozen=True)
class Model(_Group):
    penalty: str = _option(parsers.choice(*PENALTIES), "lasso")
    loss: str = _option(parsers.choice("mc"), "mc")
    scale: str = _option(parsers.choice("both", "x", "none"), "both")
    alpha: float = _option(
        parsers.number("above 0 and at most 1 (for 0, use --penalty ridge)", lambda a: 0 < a <= 1),
        1.0,
    )
    mix: float = _option(parsers.number("from 0 to 1", lambda mix: 0 <= mix <= 1), 0.5)


@dataclass(frozen=True)
class Grid(_Group):
    lambda_: tuple[float, ...] | None = _option(parsers.axis(parsers.not_negative))
    n_lambda: int | None = _option(parsers.whole(1, parsers.MOST_GRID_VALUES))
    lambda_ratio: float | None = _option(parsers.fraction)
    tau: tuple[float, ...] | None = _option(parsers.axis(parsers.tau))

    @property
    def lambda_is_set(self) -> bool:
        return bool(self.lambda_ or self.n_lambda or self.lambda_ratio)


@dataclass(frozen=True)
class Selection(_Group):
    folds: int = _option(parsers.whole(2), 5)
    repeats: int = _option(parsers.whole(1, MOST_REPEATS), 1)
    seed: int = _option(parsers.whole(0), 1)
    select: str = _option(parsers.choice("min", "1se"), "min")
    refine: bool = _option(bool, False)


@dataclass(frozen=True)
class Accuracy(_Group):
    tol: float = _option(parsers.fraction, 1e-4)
    max_iter: int = _option(parsers.whole(1), 100_000)


@dataclass(frozen=True)
class Run(_Group):
    """How a job runs. None of this changes its result."""

    out: str | None = _option(os.fspath)
    overwrite: bool = _option(bool, False)
    jobs: int | None = _option(parsers.whole(1))
    quiet: bool = _option(bool, False)


@dataclass(frozen=True)
class Choice(_Group):
    """Names one fit of a result."""

    select: str | None = _option(parsers.choice("min", "1se"))
    lambda_: float | None = _option(parsers.not_negative)
    tau: float | None = _option(parsers.tau)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.select and (self.lambda_ is not None or self.tau):
            raise InputError("--select names a fit itself, so it cannot go with --lambda or --tau.")


@dataclass(frozen=True)
class Design(_Group):
    """A simulated data set."""

    model: str = _option(parsers.choice("1"), "1")
    setting: float = _option(parsers.not_negative, 0.4)
    n: int = _option(parsers.whole(2), 100)
    p: int = _option(parsers.whole(9), 200)
    q: int = _option(parsers.whole(1), 50)
    seed: int = _option(parsers.whole(0), 1)


def describe(name: str) -> tuple[Any, Sequence[str]]:
    """An option's default and its choices, for help pages."""
    groups = Files, Sheets, Model, Grid, Selection, Accuracy, Run, Design
    option = next(option for group in groups for option in fields(group) if option.name == name)
    return option.default, getattr(option.metadata["parse"], "choices", ())


def split(keywords: dict[str, Any], *groups: type) -> list[Any]:
    """Deal keyword options out to their groups. None means that an option was not given."""
    given = {key: value for key, value in keywords.items() if value is not None}
    if "lambda" in given:
        given["lambda_"] = given.pop("lambda")
    known = [[option.name for option in fields(group)] for group in groups]
    every = [name for names in known for name in names]
    for key in given.keys() - set(every):
        near = get_close_matches(key, every)
        hint = f" Did you mean {listing(near)}?" if near else ""
        raise InputError(f"There is no option '{key}' here.{hint}")
    dealt = [
        group(**{name: given[name] for name in names if name in given})
        for group, names in zip(groups, known, strict=True)
    ]
    _refuse_conflicts(given)
    return dealt


_EXCLUSIVE = [
    ("lambda_", ("n_lambda", "lambda_ratio"), "lists the values itself"),
    ("foldid", ("folds", "repeats", "groups"), "fixes the folds"),
]
_NEEDS_PENALTY = {
    "mix": {"sparse-group"},
    "alpha": set(PENALTIES) - {"ridge", "none"},
    **dict.fromkeys(("n_lambda", "lambda_ratio"), set(PENALTIES) - {"none"}),
}


def _refuse_conflicts(given: dict[str, Any]) -> None:
    for first, others, reason in _EXCLUSIVE:
        for other in others:
            if first in given and other in given:
                raise InputError(f"{flag(first)} {reason}, so it cannot go with {flag(other)}.")
    penalty = given.get("penalty", Model.penalty)
    for name, penalties in _NEEDS_PENALTY.items():
        if name in given and penalty not in penalties:
            raise InputError(
                f"{flag(name)} has no meaning for --penalty {penalty}; "
                f"it goes with {', '.join(sorted(penalties))}."
            )
    if penalty == "none" and "lambda_" in given:
        raise InputError("--penalty none has no lambda; leave out --lambda.")
