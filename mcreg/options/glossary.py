"""The names of the penalties and the methods, explained for --help, summaries and reports."""

import math
import re
from collections.abc import Sequence
from typing import Any

from mcreg.losses import LOSSES
from mcreg.options.methods import KNOWN, METHODS
from mcreg.penalties import AUTO, PENALTIES, members

# Each penalty has its usual name in the literature, and the kind of model that it gives.
_PENALTIES = {
    "lasso": ("lasso", "a few predictors for each response"),
    "group": ("group lasso", "the same few predictors for all responses"),
    "sparse-group": ("sparse-group lasso", "some predictors shared, and some not"),
    "scad": ("SCAD", "like the lasso, but large effects are not shrunk"),
    "mcp": ("MCP", "like SCAD, with less shrinkage still"),
    "group-scad": ("group SCAD", "like the group lasso, but large effects are not shrunk"),
    "group-mcp": ("group MCP", "like group SCAD, with less shrinkage still"),
    "nuclear": ("nuclear norm", "a few linear combinations of all predictors (low rank)"),
    "ridge": ("ridge", "many small effects"),
    "none": ("no penalty", "for far more samples than predictors"),
}
_LOSSES = {
    "mc": "it allows for measurement error in X, by an amount that tau sets",
    "likelihood": "the same model, with the log-determinant of its covariance",
    "ca": "the mean-covariance loss with its weights fixed at a pilot fit",
    "coco": "least squares, corrected for a measurement-error variance",
}


def joined(words: Sequence[str], conjunction: str = "and") -> str:
    """Join words as a sentence does: a, b and c."""
    return f" {conjunction} ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def penalty_title(name: str) -> str:
    return _PENALTIES.get(name, (name,))[0]


def penalties() -> dict[str, str]:
    """Explain each value of --penalty."""
    explained = {name: ": ".join(_PENALTIES.get(name, (name,))) for name in PENALTIES}
    return explained | {"auto": f"cv tries {joined(AUTO)}"}


def losses() -> dict[str, str]:
    """Explain each value of --loss."""
    return {
        name: ": ".join(filter(None, (loss.title, _LOSSES.get(name))))
        for name, loss in LOSSES.items()
    }


def methods() -> dict[str, str]:
    """Explain each value of --methods."""
    return {name: describe_method(name) for name in METHODS}


def taus(options: dict[str, Any]) -> list[float]:
    """The values of τ that some options fix. run.json writes infinity as text."""
    tau = options.get("tau") or ()
    values = tau if isinstance(tau, list | tuple) else [tau]
    return [float(value) for value in values if value != KNOWN]


def is_least_squares(options: dict[str, Any]) -> bool:
    """Whether the options, of a run or of a method, reduce the loss to least squares."""
    return LOSSES[options.get("loss", "mc")].has_tau and taus(options) == [math.inf]


def loss_title(options: dict[str, Any]) -> str:
    return "least squares" if is_least_squares(options) else LOSSES[options.get("loss", "mc")].title


def method_options(name: str, tau: Any = None) -> dict[str, Any]:
    """Return a method's options. `tau` is the run's --tau, which the method may override."""
    return {"penalty": "lasso", "tau": tau} | METHODS.get(name, {"estimator": name})


def describe_method(name: str, tau: Any = None, symbols: bool = False) -> str:
    if name == "empty":
        return "no predictors"
    options = method_options(name, tau)
    if "estimator" in options:
        return re.sub(r"\B(?=[A-Z][a-z])", " ", options["estimator"].rpartition(":")[2]).lower()
    titles = [penalty_title(each) for each in members(options["penalty"])]
    choice = "average of " if options.get("select") == "blend" else "best of "
    details = {
        f"at the true {'τ' if symbols else 'tau'}": options["tau"] == KNOWN,
        "known error variance": "error_variance" in options,
        "tuned error variance": options.get("loss") == "coco" and "error_variance" not in options,
        "reduced rank": "rank" in options,
        "reweighted": "reweight" in options,
        f"a {'λ' if symbols else 'lambda'} for each response": "per_response" in options,
    }
    penalty = choice * (len(titles) > 1) + joined(titles)
    return ", ".join([penalty, loss_title(options), *filter(details.get, details)])
