"""Which options can work together. The others are refused before any work, with the reason."""

from __future__ import annotations

import math
from typing import Any

from mcreg.errors import InputError, flag
from mcreg.losses import LOSSES
from mcreg.options.methods import METHODS
from mcreg.penalties import PENALTIES, members, penalty_type

Given = dict[str, Any]  # the options that were given, parsed

# In a list of penalties, some penalty must take a parameter, and all must take a variant.
_PARAMETERS = ("alpha", "mix", "concavity")
_VARIANTS = ("rank", "max_predictors", "adaptive", "reweight", "per_response", "criterion")
_LOSS_VARIANTS = ("reweight", "per_response", "criterion")
_EXCLUSIVE = [
    ("lambda_", ("n_lambda", "lambda_ratio"), "lists the values itself"),
    ("foldid", ("folds", "repeats"), "fixes the folds"),
    ("method", ("penalty", "loss", "error_variance", *_PARAMETERS, *_VARIANTS), "sets the model"),
    ("reweight", ("adaptive",), "sets the weights itself"),
    ("per_response", ("refine",), "fixes tau at inf"),
]


def refuse_conflicts(given: Given, command: str) -> None:
    if len(given.get("transform", ())) > 1 and command != "cv":
        raise InputError(f"{command} takes one --transform. mcreg cv can choose among several.")
    if "calibrate" in given:
        _check_calibration(given)
        given = {name: value for name, value in given.items() if name != "error_variance"}
    elif command == "infer" and "error_variance" in given:
        raise InputError("In infer, --error-variance goes with --calibrate.")
    for first, others, reason in _EXCLUSIVE:
        for other in others:
            if first in given and other in given:
                raise InputError(f"{flag(first)} {reason}, so it cannot go with {flag(other)}.")
    for check in _CHECKS.get(command, ()):
        check(given)


def is_least_squares(given: Given) -> bool:
    """Whether other options make τ = ∞ the only default value."""
    loss = LOSSES[given.get("loss", "mc")]
    estimated = loss.estimates_tau and given.get("penalty") == "none"
    return not loss.has_tau or "per_response" in given or ("criterion" in given and not estimated)


def _penalties(given: Given) -> tuple[str, ...]:
    return members(given.get("penalty", "lasso"))


def _check_calibration(given: Given) -> None:
    methods = [METHODS[name] for name in (*given.get("methods", ()), given.get("method", "mc"))]
    if any(LOSSES[each.get("loss", "mc")].has_error_variance for each in (given, *methods)):
        raise InputError(
            "CoCoLasso corrects for the errors itself, so it cannot go with --calibrate."
        )
    if isinstance(values := given.get("error_variance"), tuple) and len(values) > 1:
        raise InputError("--calibrate takes one --error-variance, since prediction cannot tune it.")


def _check_penalties(given: Given) -> None:
    penalties = _penalties(given)
    for name in filter(given.__contains__, _PARAMETERS + _VARIANTS):
        takers = [
            penalty for penalty in PENALTIES if name in penalty_type(penalty).supported_options
        ]
        lacking = [penalty for penalty in penalties if penalty not in takers]
        if lacking and (name in _VARIANTS or len(lacking) == len(penalties)):
            raise InputError(
                f"{flag(name)} has no meaning for --penalty {lacking[0]}; "
                f"it goes with {', '.join(takers)}."
            )
    for penalty in penalties if "concavity" in given else ():
        if given["concavity"] <= (least := getattr(penalty_type(penalty), "min_concavity", 0)):
            raise InputError(f"--concavity must be above {least} for --penalty {penalty}.")
    for name in filter(given.__contains__, ("lambda_", "n_lambda", "lambda_ratio")):
        if penalties == ("none",):
            raise InputError(f"--penalty none has no lambda; leave out {flag(name)}.")
    if "max_predictors" in given and 0 in given.get("lambda_", ()):
        raise InputError("--max-predictors needs a penalty, so every --lambda must be above 0.")


def _check_loss(given: Given) -> None:
    loss = LOSSES[name := given.get("loss", "mc")]
    finite_tau = given.get("tau", math.inf) not in (math.inf, (math.inf,))
    if "error_variance" in given and not loss.has_error_variance:
        takers = [each for each in LOSSES if LOSSES[each].has_error_variance]
        raise InputError(
            f"--error-variance goes with --calibrate, or with --loss {' or '.join(takers)}. The "
            f"other losses do not need it, and take differences between predictors from "
            f"--predictors."
        )
    if loss.needs_penalty and ("none" in _penalties(given) or 0 in given.get("lambda_", ())):
        raise InputError(f"--loss {name} needs a penalty, and a lambda above 0.")
    if not loss.has_tau and (finite_tau or "refine" in given):
        raise InputError(f"--loss {name} has no tau; leave out --tau and --refine.")
    for variant in filter(given.__contains__, _LOSS_VARIANTS):
        if variant not in loss.supported_options:
            takers = [each for each in LOSSES if variant in LOSSES[each].supported_options]
            raise InputError(f"{flag(variant)} goes with --loss {' or '.join(takers)}, not {name}.")
    if "per_response" in given and finite_tau:
        raise InputError(
            "--per-response needs a loss that keeps the responses apart, so leave out --tau."
        )


def _check_blend(given: Given) -> None:
    if given.get("select") != "blend":
        return
    if len(_penalties(given)) < 2:
        raise InputError(
            "--select blend averages several penalties. Give --penalty auto, or a list."
        )
    if len(given.get("error_variance", ())) == 1:
        raise InputError(
            "--select blend fits its weights to plain errors, so it cannot go with one "
            "--error-variance."
        )


def _check_fit(given: Given) -> None:
    """`fit` has no folds to choose with."""
    if len(_penalties(given)) > 1:
        raise InputError("fit takes one --penalty. mcreg cv can choose among several.")
    if "per_response" in given:
        raise InputError("--per-response chooses each lambda by cross-validation. Use mcreg cv.")
    if given.get("rank") == "auto" and "criterion" not in given:
        raise InputError("--rank auto needs a way to choose: give --criterion, or use mcreg cv.")
    if "criterion" in given and len(given.get("tau", ())) > 1:
        raise InputError("--criterion compares fits at one tau. Give one --tau, or use mcreg cv.")
    if LOSSES[loss := given.get("loss", "mc")].has_error_variance and "error_variance" not in given:
        raise InputError(f"--loss {loss} needs --error-variance. mcreg cv can tune it instead.")


def _check_methods(given: Given) -> None:
    """Each method takes the options that it has a use for, and some method must."""
    if given.get("select") == "blend":
        raise InputError(
            "Here the blend is a method. Give --methods blend, and leave out --select."
        )
    presets = [METHODS[name] for name in given.get("methods", ("mc",))]
    used = {
        "error_variance": any("error_variance" in options for options in presets),
        "tau": any("tau" not in options for options in presets),
    }
    for name in used.keys() & given.keys():
        if not used[name]:
            raise InputError(f"None of these --methods has a use for {flag(name)}.")


def _check_stability(given: Given) -> None:
    penalties, loss = _penalties(given), given.get("loss", "mc")
    sparse = [name for name in PENALTIES if penalty_type(name).selects]
    if len(penalties) > 1 or penalties[0] not in sparse:
        raise InputError(f"stability takes one --penalty that selects: {', '.join(sparse)}.")
    if "foldid" in given:
        raise InputError(
            "stability draws random half-samples, so it cannot use --foldid. To keep related "
            "samples together, name their column with --groups."
        )
    if given.get("rank") == "auto" or len(given.get("rank", ())) > 1:
        raise InputError("stability takes one --rank, such as the one that mcreg cv chose.")
    if LOSSES[loss].has_error_variance and len(given.get("error_variance", ())) != 1:
        raise InputError(f"stability with --loss {loss} needs one --error-variance.")


_CHECKS = {
    "cv": (_check_penalties, _check_loss, _check_blend),
    "fit": (_check_penalties, _check_loss, _check_fit),
    "stability": (_check_penalties, _check_loss, _check_stability),
    "compare": (_check_methods,),
    "study": (_check_methods,),
}
