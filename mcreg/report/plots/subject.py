"""The subject of a plot: a result, and the parts of it that the user asked for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from mcreg.arrays import Floats, Ints
from mcreg.data.dataset import Dataset
from mcreg.data.transformations import transformed
from mcreg.errors import InputError, listing
from mcreg.estimators.base import FittedModel
from mcreg.options import Choice
from mcreg.options.glossary import joined, penalty_title
from mcreg.report.text import equation
from mcreg.results.lookup import look_up, matching_rows
from mcreg.results.record import Point, Record, Tables

_Kind = TypeVar("_Kind", bound=Tables)
_MOST_PANELS = 36


@dataclass(frozen=True)
class Cohort:
    """Samples that the model has not seen: those of --validation, or of --newx."""

    scored: tuple[pd.DataFrame, ...] | None  # as `Subject.predictions` gives it, if Y is known
    distances: pd.DataFrame | None  # from the training samples
    data: Dataset | None = None  # A result does not keep X.
    available: Ints | None = None  # the predictors that X has


@dataclass(frozen=True)
class Subject:
    result: Tables
    choice: Choice
    color: str | None = None
    responses: tuple[str, ...] | None = None
    color_values: pd.Series | None = None  # This is the column `color`, for the plotted samples.
    new: Cohort | None = None  # They take the place of the training samples.
    names_samples: bool = True  # A report is made to be shared, so it shows no ids.

    def __post_init__(self) -> None:
        """Refuse at once what would be wrong for every kind of plot."""
        names = self.responses and (self.result.response_names or self.record.response_names)
        if names and (absent := set(self.responses or ()) - set(names)):
            known = listing(names, 10)
            raise InputError(
                f"--responses names {listing(sorted(absent))}, but the result has {known}."
            )
        if self.choice.select:
            look_up(self.record, self.choice)
        elif self.choice.axes:
            matching_rows(self.record.path, self.choice)

    def of_responses(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of a table that concern the responses to show."""
        return table[table["response"].isin(self.responses)] if self.responses else table

    @property
    def options(self) -> set[str]:
        """The options that were given, among those that only some kinds of plot take."""
        given = {"color": self.color, "responses": self.responses, "newx": self.new}
        return set(filter(given.get, given))

    @property
    def record(self) -> Record:
        if not isinstance(self.result, Record):
            raise InputError(f"A result of mcreg {self.result.command} holds no fits.")
        return self.result

    def result_as(self, kind: type[_Kind]) -> _Kind:
        """The result, for a plot that is drawn of one kind alone."""
        assert isinstance(self.result, kind)
        return self.result

    @property
    def path(self) -> pd.DataFrame:
        if not self.record.fits:
            raise InputError("This result is a single model, with no path.")
        return self.record.path

    @cached_property
    def point(self) -> Point:
        return look_up(self.record, self.choice)

    @property
    def point_if_any(self) -> Point | None:
        """The model to show, or None for a path on which none is selected or named."""
        with suppress(InputError):
            return self.point
        return None

    @property
    def shows_selected(self) -> bool:
        return bool(self.point_if_any) and self.record.is_selected(self.point)

    @cached_property
    def fit(self) -> FittedModel:
        return self.record.fit_at(self.point)

    @cached_property
    def columns(self) -> list[int]:
        """The indices of the responses to show, in the order in which they were named."""
        places = {name: k for k, name in enumerate(self.record.schema.responses)}
        return [places[name] for name in self.responses or places]

    @property
    def response_names(self) -> list[str]:
        return list(self.responses or self.record.schema.responses)

    @property
    def by_response(self) -> pd.DataFrame:
        """The selected model's accuracy for the responses to show."""
        return self.of_responses(self.record.by_response)

    def most_panels(self, default: int) -> int:
        """Return how many responses may have a panel each. Named responses get more room."""
        return _MOST_PANELS if self.responses else default

    @cached_property
    def cohort(self) -> Cohort | None:
        """The new samples, or else any validation samples, which have no column for --color."""
        tables = self.result.tables
        if self.new or self.color or "validation_samples" not in tables or not self.shows_selected:
            return self.new
        step = self.record.schema.y_transform or "none"
        observed, predicted = (
            pd.DataFrame(
                transformed(each.to_numpy(), step, "{} {}".format), each.index, each.columns
            )
            for each in (tables["validation_observed"], tables["validation_predictions"])
        )
        scored = observed, predicted, tables["validation_responses"]
        return Cohort(scored, tables["validation_samples"])

    @property
    def predicted_label(self) -> str:
        if self.cohort:
            return "Predicted in validation"
        return "Predicted in cross-validation" if self.record.validated else "Fitted"

    def predictions(self) -> tuple[pd.DataFrame, ...]:
        """Return the observed responses, the predicted ones, and the accuracy of each."""
        if self.cohort:
            if not self.cohort.scored:
                raise InputError("This plot of new samples needs --truth.")
            return self.cohort.scored
        if not self.record.is_selected(self.point):
            raise InputError(
                "Predictions are kept for the selected model alone.",
                "To plot another, run again so that it is selected, as with --select or with one "
                "--lambda and --tau.",
            )
        tables = self.record.tables
        return tables["plot_observed"], tables["plot_predicted"], self.by_response

    def describe(self, point: Point, *without: str) -> str:
        """Name a model by its penalty and its tuning parameters, apart from those in `without`."""
        if "members" in point:
            return f"blend of {joined([penalty_title(m['penalty']) for m in point['members']])}"
        if "method" in point:
            return point["method"]
        skipped = {"penalty", *without, *(["tau"] if "error_variance" in self.record.axes else [])}
        skipped |= {"lambda"} if point["penalty"] == "none" else set()
        axes = [axis for axis in self.record.axes if axis not in skipped and pd.notna(point[axis])]
        words = [penalty_title(point["penalty"]), *(equation(axis, point[axis]) for axis in axes)]
        return ", ".join(words + ["a λ for each response"] * ("lambdas" in point))

    def subsets(self, responses: int | None = None, samples: int | None = None) -> str:
        """End a title by saying how many responses and samples are drawn, unless they all are."""
        sizes = self.result.sizes
        counts = {"responses": (responses, sizes.q), "samples": (samples, sizes.n)}
        return "".join(
            f"; {drawn:,} of {total:,} {noun}"
            for noun, (drawn, total) in counts.items()
            if drawn and drawn < total
        )

    def scaled(self, fit: FittedModel) -> Floats:
        """Return B for the responses to show, on the scale on which it was fitted."""
        schema = self.record.schema
        b = fit.slopes(len(schema.predictors)) * np.c_[schema.x_unit] / schema.y_unit
        return b[:, self.columns] if self.responses else b

    @property
    def unit(self) -> str:
        units = {"both": " (standardised)", "x": " (X standardised)", "none": ""}
        return units[self.result.options["scale"]]
