"""The one-screen summary."""

import shlex
from functools import singledispatch
from typing import Any

from mcreg.errors import count, number
from mcreg.notices.wording import Audience
from mcreg.options.glossary import describe_method, joined, loss_title
from mcreg.penalties import members
from mcreg.report import effects, findings, fits, measurement, verdicts
from mcreg.report.text import wrap
from mcreg.results.files import to_json
from mcreg.results.kinds import CompareRecord, CvRecord, InferRecord, StabilityRecord, StudyRecord
from mcreg.results.lookup import example_point
from mcreg.results.path_files import KEYS
from mcreg.results.record import Record, Tables

_SCALES = {"both": "X and Y standardised", "x": "X standardised", "none": "centred only"}
_ROLES = {"x": "X", "y": "Y", "samples": "Samples", "predictors": "Predictors"}


def as_json(result: Tables, folder: str | None) -> dict[str, Any]:
    if isinstance(result, Record):
        return result.run | {"selected": to_json(result.selected), "folder": folder}
    name = result.command
    table = result.discoveries if isinstance(result, InferRecord) else result.tables[name]
    tables = {name: table}
    if (signals := result.tables.get("signals")) is not None:
        tables["signals"] = signals[signals["selected"]]
    rows = {
        k: t.astype(object).where(t.notna(), None).to_dict("records") for k, t in tables.items()
    }
    return result.run | rows | {"folder": folder}


def as_text(result: Tables, folder: str | None, audience: Audience = Audience.COMMAND_LINE) -> str:
    facts = heading(result, audience)
    width = max(map(len, facts)) + 2
    parts = [
        [wrap(f"{label}:".ljust(width), text) for label, text in facts.items()],
        body(result),
        fits.validation_table(result),
        [wrap("Note: ", notice.text(audience)) for notice in result.notices],
        [_files(result, folder)] if folder else [],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


@singledispatch
def body(result: Any) -> list[str]:
    return fits.model_table(result)


body.register(CvRecord, fits.validation)
body.register(CompareRecord, findings.comparison)
body.register(InferRecord, lambda result: effects.wording(result).body(result))
body.register(StabilityRecord, findings.stability)
body.register(StudyRecord, findings.study)


def heading(result: Tables, audience: Audience) -> dict[str, str]:
    """Say what was read and what was done, with a label for each line."""
    inputs = result.inputs.items()
    facts = {
        _ROLES.get(role, role.capitalize()): f"{audience.file(i.source)} ({i.read_as})"
        for role, i in inputs
    }
    return facts | _analysis(result) | measurement.heading(result)


@singledispatch
def _analysis(record: Any) -> dict[str, str]:
    options, data = record.options, _data(record)
    if name := options.get("method"):
        method = f"{name} ({describe_method(name, options['tau'])})"
        return data | {"Model": f"the method {method}, {_SCALES[options['scale']]}"}
    axes = [
        f"{size} penalties" if axis == "penalty" else count(size, axis.replace("_", " "))
        for axis, size in record.path.filter(KEYS).nunique().items()
        if size > 1 or axis in ("tau", "lambda")
    ]
    grid = f"{count(len(record.path), 'point')} ({', '.join(axes)})"
    grid += f", {_folds(record)}" if record.validated else ""
    if verdicts.has_infinite_tau(record.selected):
        options = options | {"tau": "inf"}  # The model that was fitted is least squares.
    return data | {"Model": _model(options), "Grid": grid}


@_analysis.register
def _comparison(result: CompareRecord) -> dict[str, str]:
    options = result.options
    inner = f"{options['inner_folds']} inner folds to tune, {_SCALES[options['scale']]}"
    return _data(result) | {"Tests": f"nested cross-validation, {_folds(result)}; {inner}"}


@_analysis.register
def _inference(result: InferRecord) -> dict[str, str]:
    return _data(result) | effects.wording(result).heading(result)


@_analysis.register
def _stability(result: StabilityRecord) -> dict[str, str]:
    options = result.options
    halves = f"{count(options['pairs'], 'pair')} of half-samples, seed {options['seed']}"
    splits = f"{halves}, at tau = {number(float(options['tau']))}"
    return _data(result) | {"Model": _model(options), "Splits": splits}


@_analysis.register
def _study(result: StudyRecord) -> dict[str, str]:
    options = result.options
    sizes = ", ".join(f"{letter} = {size:,}" for letter, size in result.fixed_sizes.items())
    plan = f"{count(options['replicates'], 'replicate')} for each setting, seed {options['seed']}"
    return {"Design": f"model {options['model']}, {sizes}", "Study": plan}


def _data(result: Tables) -> dict[str, str]:
    sizes = result.sizes
    data = [count(sizes.n, "sample"), count(sizes.p, "predictor"), count(sizes.q, "response")]
    if covariates := result.covariates.items():
        named = (f"{name} ({count(size, 'level')})" if size else name for name, size in covariates)
        data.append(f"adjusted for {', '.join(named)}")
    if weights := result.options["weights"]:
        data.append(f"weighted by {weights}")
    held = result.options.get("validation")
    return {"Data": ", ".join(data)} | (
        {"Validation": f"further samples, with {held}"} if held else {}
    )


def _folds(result: Tables) -> str:
    options, folds = result.options, f"{result.sizes.folds} folds"
    if options["foldid"]:
        return f"{folds} from '{options['foldid']}'"
    folds += f" by '{options['groups']}'" if options["groups"] else ""
    folds += f", {options['repeats']} repeats" if options["repeats"] > 1 else ""
    return f"{folds}, seed {options['seed']}"


def _model(options: dict[str, Any]) -> str:
    penalties = members(options["penalty"])
    names = "adaptive " * options["adaptive"] + joined(penalties).replace("none", "no")
    choice = "blend" if options.get("select") == "blend" else "best"
    penalty = f"{choice} of {names} penalties" if len(penalties) > 1 else f"{names} penalty"
    words = [loss_title(options), penalty]
    details = {
        f"mix {options['mix']:g}": "sparse-group" in penalties,
        f"alpha {options['alpha']:g}": options["alpha"] < 1,
        f"concavity {options['concavity']}": options["concavity"],
        f"at most {count(options['max_predictors'] or 0, 'predictor')}": options["max_predictors"],
        "reweighted": options["reweight"],
        "a lambda for each response": options["per_response"],
    }
    return ", ".join([*words, *filter(details.get, details), _SCALES[options["scale"]]])


def _files(result: Tables, folder: str) -> str:
    if not isinstance(result, Record):
        return f"Results are in {folder}."
    point = "" if result.selected else f" {example_point(result)}"
    return f"Results are in {folder}. For the coefficients: mcreg coef {shlex.quote(folder)}{point}"
