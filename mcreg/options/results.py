"""The options that say where a result goes, and those that query a stored one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from mcreg.errors import InputError, flag
from mcreg.options import parsers
from mcreg.options.declaration import Group, option
from mcreg.penalties import PENALTIES


@dataclass(frozen=True)
class Run(Group):
    heading = "Run"

    out: str | None = option(parsers.folder, "Write the result to this folder.", short="-o")
    overwrite: bool = option(
        parsers.boolean, "Replace the result of a different run in the output folder.", False
    )
    jobs: int | None = option(
        parsers.integer(1), "Use this many threads. The default is one for each core.", short="-j"
    )
    scheduler: str | None = option(
        replace(parsers.text, metavar="ADDRESS"),
        "Run the tasks on the Dask cluster at this address.",
    )
    quiet: bool = option(
        parsers.boolean, "Do not write progress or notices to standard error.", False, short="-q"
    )

    def recorded(self) -> dict[str, Any]:
        """None of these options changes a result."""
        return {}


@dataclass(frozen=True)
class Choice(Group):
    """Names one fit of a result. With nothing given, it names the selected model."""

    heading = "Model"

    select: str | None = option(
        parsers.choice("min", "1se", "blend"),
        "Use the model with the least cross-validation error (min), the most penalised model "
        "within one standard error of it (1se), or the average over penalties (blend).",
    )
    penalty: str | None = option(
        replace(parsers.text, choices=PENALTIES),
        "Use the best fit with this penalty. For a blend, use its member with this penalty.",
    )
    error_variance: float | None = option(
        parsers.not_negative, "Use the best fit with this measurement-error variance (--loss coco)."
    )
    rank: int | None = option(parsers.integer(1), "Use the best fit with this rank.")
    tau: float | None = option(
        parsers.tau, "Use the best fit at this value of tau, which must be on the grid."
    )
    lambda_: float | None = option(
        parsers.not_negative,
        "Use the fit at this value of lambda, which must be on the grid. The digits that the "
        "summary prints are enough.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.axes if self.select else ():
            raise InputError(f"--select names a fit itself, so it cannot go with {flag(name)}.")

    @property
    def axes(self) -> dict[str, Any]:
        """The values that were given, by the name of their column in path.csv."""
        values = self.recorded().items()
        return {name: value for name, value in values if value is not None and name != "select"}


@dataclass(frozen=True)
class Listing(Group):
    heading = "Output"

    long: bool = option(
        parsers.boolean,
        "List only the nonzero coefficients, in the columns predictor,response,estimate.",
        False,
    )


def _impute() -> Any:
    return option(
        parsers.choice("mean"),
        "Give its training mean to a predictor that the new samples lack, in whole or in part.",
    )


def _new_levels() -> Any:
    return option(
        parsers.choice("average"),
        "Predict a level of a covariate that training did not have at the training average.",
    )


@dataclass(frozen=True)
class Prediction(Group):
    heading = "Prediction"

    given: Any = option(
        parsers.table,
        "Read the responses that are already measured on the new samples from this table, which "
        "may have missing values. The other responses are predicted from these and from X.",
    )
    given_sheet: str | None = option(parsers.text, "Read this worksheet, if --given is a workbook.")
    interval: float | None = option(
        replace(parsers.fraction, metavar="LEVEL"),
        "Give prediction intervals at this level, such as 0.9. The output has the columns "
        "id,response,predicted,lower,upper.",
    )
    diagnostics: Any = option(
        replace(parsers.table, python_type="str, path or True"),
        "Write each new sample's leverage and distance from the training data to this file, and "
        "flag the unusual samples.",
    )
    truth: Any = option(
        parsers.table,
        "Compare the predictions with the true responses in this table, and give each response's "
        "error instead of the predictions.",
    )
    samples: Any = option(
        parsers.table, "Read the new samples' covariates from this table, if their X lacks them."
    )
    impute: str | None = _impute()
    new_levels: str | None = _new_levels()
    extrapolate: bool = option(
        parsers.boolean,
        "Also give the predictions for samples far outside the training range. By default they "
        "are left empty.",
        False,
    )


@dataclass(frozen=True)
class Drawing(Group):
    heading = "Plots"

    responses: tuple[str, ...] | None = option(parsers.names, "Show only these responses.")
    color: str | None = option(
        replace(parsers.text, metavar="COLUMN"),
        "Colour the samples by this column of the sample sheet. A column that the run did not use "
        "needs --samples.",
    )


@dataclass(frozen=True)
class TableFormat(Group):
    heading = "Output"

    format: str | None = option(
        parsers.choice("csv", "markdown", "latex"),
        "The default follows the ending of the output file (.md or .tex), and is otherwise csv.",
    )


_INCHES = replace(
    parsers.number("from 1 to 50 inches", lambda size: 1 <= size <= 50), metavar="INCHES"
)


@dataclass(frozen=True)
class Layout(Group):
    heading = "Figure"

    title: str | None = option(
        replace(parsers.text, metavar="TEXT"),
        "Replace the default title with this text. An empty text removes the title.",
    )
    width: float | None = option(_INCHES, "Set the width of the figure, in inches.")
    height: float | None = option(
        _INCHES,
        "Set the height of the figure, in inches. If only the width or the height is given, the "
        "figure keeps its aspect ratio.",
    )


@dataclass(frozen=True)
class Page(Group):
    heading = "Page"

    title: str | None = option(
        replace(parsers.text, metavar="TEXT"), "Set the title of the report."
    )
    show_ids: bool = option(
        parsers.boolean, "Name the samples that need checking. Otherwise no id is shown.", False
    )


@dataclass(frozen=True)
class NewData(Group):
    heading = "New samples"

    newx: Any = option(
        parsers.table,
        "Show the new samples in this table. Their predictions are judged against --truth.",
    )
    truth: Any = option(parsers.table, "Read the new samples' true responses from this table.")
    samples: Any = option(
        parsers.table,
        "Read the new samples' covariates from this table, if their X lacks them. Without --newx, "
        "read the column for --color from it, if the result lacks that.",
    )
    impute: str | None = _impute()
    new_levels: str | None = _new_levels()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.truth is not None and self.newx is None:
            raise InputError("--truth needs --newx, with the predictors of those samples.")
