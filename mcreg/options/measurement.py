"""The options for predictors that are measured with error, and for transformations."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from typing import Any

from mcreg.options import parsers
from mcreg.options.declaration import Group, option

_STEP = re.compile(r"(log|log1p|sqrt|clr|snv)|d([12])(?::(\d+))?")


def _steps(value: Any) -> str:
    steps = [step.strip() for step in str(value).split("+")]
    for step in steps if steps != ["none"] else ():
        if not (found := _STEP.fullmatch(step)):
            raise ValueError(f"takes none, or log, log1p, sqrt, clr, snv, d1 and d2, not '{step}'")
        if found[3] and (int(found[3]) < 3 or int(found[3]) % 2 == 0):
            raise ValueError(f"needs an odd window of 3 or more, not '{step}'")
    return "+".join(steps)


def _tables(value: Any) -> tuple[Any, ...]:
    """A list holds several tables, unless it is itself the rows of a matrix."""
    several = isinstance(value, list | tuple) and all(
        isinstance(each, str | os.PathLike | dict)
        or getattr(each, "ndim", 2 * hasattr(each, "columns")) == 2
        for each in value
    )
    return tuple(value) if several else (value,)


_TRANSFORMS = replace(parsers.several(parsers.Parser(_steps, "STEPS", "str")), metavar="STEPS")
_TABLES = parsers.Parser(
    _tables, "FILE", "path, array-like or DataFrame, or a list of them", repeats=True
)


@dataclass(frozen=True)
class Measurement(Group):
    heading = "Measurement error and transformations"

    remeasured: tuple[Any, ...] = option(
        _TABLES,
        "Read another measurement of the predictors, for all samples or for some. A sample's "
        "measurements are averaged. The option may be repeated.",
        (),
    )
    calibrate: bool = option(
        parsers.boolean,
        "Estimate the effects of the true predictors, by regression calibration. The errors come "
        "from --remeasured, repeated ids in X, --predictors or --error-variance.",
        False,
    )
    transform: tuple[str, ...] = option(
        _TRANSFORMS,
        "Transform each sample's predictors by log, log1p, sqrt, clr, snv, or the derivatives d1 "
        "and d2. Join steps by +, and give a window as in snv+d1:15. cv selects from a list, such "
        "as none,snv,snv+d1.",
        (),
    )
    y_transform: str | None = option(
        parsers.choice("log", "log1p", "sqrt"),
        "Fit the model to the transformed responses. Predictions keep the original units.",
    )

    def recorded(self) -> dict[str, Any]:
        """The further measurements are inputs, which run.json lists by their hashes."""
        return super().recorded() | {"remeasured": len(self.remeasured)}
