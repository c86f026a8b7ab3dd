"""Which options each command takes, and the way from keywords to checked groups."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from mcreg.errors import InputError, listing
from mcreg.options import conflicts
from mcreg.options.declaration import Group, Option
from mcreg.options.inference import Inference
from mcreg.options.measurement import Measurement
from mcreg.options.model import Grid, Model, SolverOptions
from mcreg.options.reading import InputOptions, ReadOptions, SheetOptions
from mcreg.options.results import (
    Choice,
    Drawing,
    Layout,
    Listing,
    NewData,
    Page,
    Prediction,
    Run,
    TableFormat,
)
from mcreg.options.selection import Comparison, Criterion, Selection, Subsampling
from mcreg.options.simulation import Replication, Scenario

_ON_TABLES = (InputOptions, SheetOptions, Run, SolverOptions)
COMMANDS: dict[str, tuple[type[Group], ...]] = {
    "cv": (Model, Selection, Grid, Measurement, *_ON_TABLES),
    "fit": (Model, Grid, Criterion, Measurement, *_ON_TABLES),
    "compare": (Comparison, Selection, Grid, Measurement, *_ON_TABLES),
    "infer": (Inference, Measurement, InputOptions, SheetOptions, Run),
    "stability": (Model, Subsampling, *_ON_TABLES),
    "simulate": (Scenario, Run),
    "study": (Scenario, Replication, Grid, Run, SolverOptions),
    "coef": (Choice, Listing),
    "predict": (Prediction, Choice, ReadOptions),
    "plot": (Drawing, Layout, NewData, Choice, ReadOptions),
    "report": (Page, Drawing, NewData, Choice, ReadOptions),
    "summary": (),
    "table": (TableFormat,),
}
# The options of its groups that a command has no use for.
_WITHOUT = {
    "fit": ("validation",),
    "infer": ("validation",),
    "stability": ("per_response", "validation"),
    "simulate": ("scheduler",),
}

_G = TypeVar("_G", bound=Group)


@cache
def _owners(command: str) -> dict[str, tuple[type[Group], Option]]:
    """Each option's group and declaration. Where two groups share a name, the later one has it."""
    owners: dict[str, tuple[type[Group], Option]] = {}
    for group in COMMANDS[command]:
        for option in group.declared():
            owners.pop(option.name, None)
            owners[option.name] = group, option
    return {name: owners[name] for name in owners if name not in _WITHOUT.get(command, ())}


def options_of(command: str) -> list[Option]:
    return [option for _, option in _owners(command).values()]


def unknown_option(name: str, known: Iterable[str]) -> InputError:
    near = get_close_matches(name, known)
    hint = f" Did you mean {listing(near)}?" if near else ""
    return InputError(f"There is no option '{name}' here.{hint}")


class Options:
    """The checked options of one command. `options[Model]` is one of its groups.

    A keyword whose value is None was not given. Options that cannot work together are refused.
    """

    def __init__(self, command: str, keywords: dict[str, Any]) -> None:
        self.command, owners = command, _owners(command)
        by_group: dict[type[Group], dict[str, Any]] = {group: {} for group in COMMANDS[command]}
        for name, value in keywords.items():
            if name not in owners:
                raise unknown_option(name, owners)
            group, option = owners[name]
            if value is not None and not _is_default(value, option):
                by_group[group][name] = value
        self._groups: dict[type, Any] = {group: group(**own) for group, own in by_group.items()}
        given = {
            name: getattr(self[group], name) for group, own in by_group.items() for name in own
        }
        given = {name: value for name, value in given.items() if value is not False}
        conflicts.refuse_conflicts(given, command)
        # Under --calibrate the error variance describes the data, and is no parameter of the model.
        self.true_error_variance: float | None = None
        if given.get("calibrate") and (value := given.get("error_variance")) is not None:
            self.true_error_variance = value[0] if isinstance(value, tuple) else value
            owner = owners["error_variance"][0]
            self._groups[owner] = replace(self._groups[owner], error_variance=None)
        if Grid in self._groups and not self[Grid].tau and conflicts.is_least_squares(given):
            self._groups[Grid] = replace(self[Grid], tau=(float("inf"),))

    def __getitem__(self, group: type[_G]) -> _G:
        return self._groups[group]

    @property
    def measurement(self) -> Measurement:
        """Those options, or their defaults for a command that lacks them."""
        return self._groups.get(Measurement) or Measurement()

    def recorded(self) -> dict[str, Any]:
        groups = self._groups.values()
        options = {name: value for group in groups for name, value in group.recorded().items()}
        known = self.true_error_variance
        return options | ({} if known is None else {"true_error_variance": known})


def _is_default(value: Any, option: Option) -> bool:
    """A Python function passes on its defaults, which conflict with nothing."""
    return type(value) is type(option.default) and value == option.default
