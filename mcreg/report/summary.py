"""The one-screen summary."""

import shlex
from typing import Any

from mcreg.errors import count, number
from mcreg.options.glossary import describe_method, joined, loss_title
from mcreg.penalties import members
from mcreg.report import effects, findings, fits
from mcreg.report.text import wrap
from mcreg.results.files import to_json
from mcreg.results.lookup import example_point
from mcreg.results.path_files import KEYS
from mcreg.results.record import Record, Tables

_SCALES = {"both": "X and Y standardised", "x": "X standardised", "none": "centred only"}
_ROLES = {"x": "X", "y": "Y", "samples": "Samples", "predictors": "Predictors"}


def as_json(result: Tables, folder: str | None) -> dict[str, Any]:
    if isinstance(result, Record):
        return result.run | {"selected": to_json(result.selected), "folder": folder}
    name = result.run["command"]
    table = (effects.selected(result) if name == "infer" else result.tables[name]).astype(object)
    rows = table.where(table.notna(), None).to_dict("records")
    return result.run | {name: rows, "folder": folder}


def as_text(result: Tables, folder: str | None) -> str:
    facts = heading(result)
    width = max(map(len, facts)) + 2
    parts = [
        [wrap(f"{label}:".ljust(width), text) for label, text in facts.items()],
        body(result),
        [wrap("Note: ", notice) for notice in result.run["notices"]],
        [_files(result, folder)] if folder else [],
    ]
    return "\n\n".join("\n".join(part) for part in parts if part)


def body(result: Tables) -> list[str]:
    if not isinstance(result, Record):
        bodies = {
            "compare": findings.comparison,
            "infer": effects.body,
            "stability": findings.stability,
        }
        return bodies.get(result.run["command"], findings.study)(result)
    return fits.describe(result)


def heading(result: Tables) -> dict[str, str]:
    """Say what was read and what was done, with a label for each line."""
    run, options = result.run, result.run["options"]
    if run["command"] == "study":
        sizes = ", ".join(f"{letter} = {options[letter]:,}" for letter in simulated_sizes(options))
        plan = f"{count(options['replicates'], 'replicate')} for each setting"
        return {
            "Design": f"model {options['model']}, {sizes}",
            "Study": f"{plan}, seed {options['seed']}",
        }
    facts = {_ROLES[role]: f"{i['source']} ({i['read_as']})" for role, i in run["inputs"].items()}
    facts["Data"] = _data(result)
    if run["command"] == "infer":
        return facts | effects.heading(result)
    if run["command"] == "compare":
        inner = f"{options['inner_folds']} inner folds to tune, {_SCALES[options['scale']]}"
        return facts | {"Tests": f"nested cross-validation, {_folds(run)}; {inner}"}
    if options.get("method"):
        method = f"{options['method']} ({describe_method(options['method'], options['tau'])})"
        return facts | {"Model": f"the method {method}, {_SCALES[options['scale']]}"}
    facts["Model"] = _model(options, members(options["penalty"]))
    if run["command"] == "stability":
        halves = f"{count(options['pairs'], 'pair')} of half-samples, seed {options['seed']}"
        return facts | {"Splits": f"{halves}, at tau = {number(float(options['tau']))}"}
    path = result.tables["path"]
    axes = [
        f"{size} penalties" if axis == "penalty" else count(size, axis.replace("_", " "))
        for axis, size in path.filter(KEYS).nunique().items()
        if size > 1 or axis in ("tau", "lambda")
    ]
    grid = f"{count(len(path), 'point')} ({', '.join(axes)})"
    return facts | {"Grid": f"{grid}, {_folds(run)}" if run["command"] == "cv" else grid}


def simulated_sizes(options: dict[str, Any]) -> str:
    """Return the letters of the sizes that a study holds fixed. In low-dim, p is the setting."""
    return "nq" if options["model"] == "low-dim" else "npq"


def _data(result: Tables) -> str:
    options, sizes = result.run["options"], result.run["sizes"]
    nouns = {"n": "sample", "p": "predictor", "q": "response"}
    data = [count(sizes[key], noun) for key, noun in nouns.items()]
    covariates = dict.fromkeys(options["covariates"] + options["categorical"])
    levels = result.run.get("covariate_levels", {})
    if isinstance(result, Record):
        covariates = dict.fromkeys(result.schema.covariates)
        levels = {name: len(each) for name, each in result.schema.levels.items()}
    if covariates:
        kinds = {name: f" ({count(size, 'level')})" for name, size in levels.items()}
        data.append("adjusted for " + ", ".join(name + kinds.get(name, "") for name in covariates))
    if options["weights"]:
        data.append(f"weighted by {options['weights']}")
    return ", ".join(data)


def _folds(run: dict[str, Any]) -> str:
    options, folds = run["options"], f"{run['sizes']['folds']} folds"
    if options["foldid"]:
        return f"{folds} from '{options['foldid']}'"
    folds += f" by '{options['groups']}'" if options["groups"] else ""
    folds += f", {options['repeats']} repeats" if options["repeats"] > 1 else ""
    return f"{folds}, seed {options['seed']}"


def _model(options: dict[str, Any], penalties: tuple[str, ...]) -> str:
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
