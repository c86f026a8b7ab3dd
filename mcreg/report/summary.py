"""The one-screen summary."""

import shlex
from typing import Any

import numpy as np
import pandas as pd

from mcreg.errors import count
from mcreg.io.path_files import KEYS
from mcreg.io.record import Record, Tables, to_json
from mcreg.model.coefficients import Coefficients, Factored
from mcreg.penalties import members
from mcreg.report import findings
from mcreg.report.naming import example_point
from mcreg.report.text import cell, columns, number, spread, wrap

_SCALES = {"both": "X and Y standardised", "x": "X standardised", "none": "centred only"}
_LOSSES = {
    "mc": "mean-covariance loss",
    "likelihood": "Gaussian likelihood",
    "ca": "convex approximation",
    "coco": "CoCoLasso's loss",
}
_TITLES = {"error_variance": "Error var", "se": "SE", "df": "DF"}
_ROLES = {"x": "X", "y": "Y", "samples": "Samples", "predictors": "Predictors"}


def as_json(result: Tables, folder: str | None) -> dict[str, Any]:
    if isinstance(result, Record):
        return result.run | {"selected": to_json(result.selected), "folder": folder}
    name = result.run["command"]
    table = result.tables[name].astype(object)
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
        bodies = {"compare": findings.comparison, "stability": findings.stability}
        return bodies.get(result.run["command"], findings.study)(result)
    lines = _validation(result) if result.validated else _path(result)
    if result.selected and "sigma1_sq" in result.selected:
        first, second = (number(result.selected[f"sigma{i}_sq"]) for i in (1, 2))
        lines += [
            "",
            f"Variances at this tau, on the scaled data: sigma1^2 = {first}, sigma2^2 = {second}",
        ]
    return lines


def heading(result: Tables) -> dict[str, str]:
    """What was read and what was done, by label."""
    run, options = result.run, result.run["options"]
    if run["command"] == "study":
        sizes = ", ".join(
            f"{k} = {options[k]:,}" for k in "npq" if (k, options["model"]) != ("p", "low-dim")
        )
        plan = (
            f"{count(options['replicates'], 'replicate')} for each setting, seed {options['seed']}"
        )
        return {"Design": f"model {options['model']}, {sizes}", "Study": plan}
    facts = {_ROLES[role]: f"{i['source']} ({i['read_as']})" for role, i in run["inputs"].items()}
    facts["Data"] = _data(result)
    if run["command"] == "compare":
        inner = f"{options['inner_folds']} more within each to tune, {_SCALES[options['scale']]}"
        return facts | {"Tests": f"{_folds(run)}; {inner}"}
    facts["Model"] = _model(options, members(options["penalty"]))
    if run["command"] == "stability":
        halves = f"{count(options['pairs'], 'pair')}, seed {options['seed']}"
        return facts | {"Halves": f"{halves}, at tau {number(float(options['tau']))}"}
    path = result.tables["path"]
    axes = [
        f"{size} {axis.replace('_', ' ')}"
        for axis, size in path.filter(KEYS).nunique().items()
        if size > 1 or axis in ("tau", "lambda")
    ]
    grid = f"{count(len(path), 'point')} ({', '.join(axes)})"
    return facts | {"Grid": f"{grid}, {_folds(run)}" if run["command"] == "cv" else grid}


def _data(result: Tables) -> str:
    options, sizes = result.run["options"], result.run["sizes"]
    nouns = {"n": "sample", "p": "predictor", "q": "response"}
    data = [count(sizes[key], noun) for key, noun in nouns.items()]
    covariates, levels = dict.fromkeys(options["covariates"] + options["categorical"]), {}
    if isinstance(result, Record):
        covariates, levels = dict.fromkeys(result.schema.covariates), result.schema.levels
    if covariates:
        kinds = {name: f" ({count(len(each), 'level')})" for name, each in levels.items()}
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
    names = " or ".join(penalties).replace("none", "no")
    words = [_LOSSES[options["loss"]], "adaptive " * options["adaptive"] + f"{names} penalty"]
    details = {
        f"mix {options['mix']:g}": "sparse-group" in penalties,
        f"alpha {options['alpha']:g}": options["alpha"] < 1,
        f"concavity {options['concavity']}": options["concavity"],
        f"at most {count(options['max_predictors'] or 0, 'predictor')}": options["max_predictors"],
        "reweighted": options["reweight"],
        "a lambda for each response": options["per_response"],
    }
    return ", ".join([*words, *filter(details.get, details), _SCALES[options["scale"]]])


def _rank(fit: Coefficients) -> int | None:
    return fit.b.rank if isinstance(fit.b, Factored) else None


def _models(record: Record, shown: dict[str, dict[str, Any]], measures: list[str]) -> list[str]:
    """A table with a row for each point. It leaves out the columns that would say nothing."""
    path, rows = record.tables["path"], []
    for label, point in shown.items():
        fit = record.fit_at(point) if "penalty" in point else None
        nonzero, predictors = fit.b.size() if fit else (0, 0)
        cells = {"penalty": point.get("penalty")} if path["penalty"].nunique() > 1 else {}
        cells |= {"error_variance" if "error_variance" in path else "tau": None, "lambda": None}
        cells = {key: point.get(key) for key in [*cells, *measures]}
        cells |= {"lambda": "each"} if "lambdas" in point else {}
        rank = fit and _rank(fit)
        cells |= {"rank": rank, "nonzero": nonzero if rank is None else None}
        rows.append({"": label, **cells, "predictors": predictors})
    keys = [
        key
        for key in rows[0]
        if any(row[key] is not None for row in rows if row["lambda"] is not None)
    ]
    titles = [_TITLES.get(key, key.capitalize()) for key in keys]
    return columns([titles, *([cell(row[key]) for key in keys] for row in rows)])


def _validation(record: Record) -> list[str]:
    cv, options = record.tables["cv"].query("converged"), record.run["options"]
    assert record.selected
    best = record.selected["min"]
    shown = {"min": best, "1se": record.selected["one_se"]}
    shown = {name + " (selected)" * (name == options["select"]): shown[name] for name in shown}
    rivals = {
        f"best {penalty}": rows
        for penalty, rows in cv.groupby("penalty", sort=False)
        if penalty != best["penalty"] and "lambdas" not in best
    }
    if best["tau"] < np.inf and len(ordinary := cv[cv["tau"] == np.inf]):
        rivals["best at tau = Inf"] = ordinary
    shown |= {label: rows.loc[rows["error"].idxmin()].to_dict() for label, rows in rivals.items()}
    shown["empty model"] = record.run["empty"]
    measure = "out-of-fold mean squared error"
    if len(options["error_variance"] or ()) == 1:
        measure += ", corrected for the errors in X"
    measure += ", relative to each response's variance" * (options["scale"] == "both")
    return [wrap("Measure: ", measure), "", *_models(record, shown, ["error", "se"])]


def _path(record: Record) -> list[str]:
    """The selected fit, or else the model's size over a part of the grid that fits the screen."""
    path, criterion = record.tables["path"], record.run["options"]["criterion"]
    if record.selected:
        point = path.loc[record.row_of(record.selected)].to_dict()
        label = f"least {criterion.upper()}" if criterion else "fit"
        return _models(record, {label: point}, ["criterion", "df"] if criterion else ["objective"])
    low_rank = _rank(record.fits[0]) is not None and path["rank"].isna().all()
    sizes = path["predictors" if path["rank"].notna().any() else "nonzero"]
    sizes = pd.Series(map(_rank, record.fits)) if low_rank else sizes
    cells = sizes.map("{:,}".format).where(path["converged"], "failed")
    across = [key for key in path.filter(KEYS[3:]) if path[key].notna().any()]
    across = ["tau"] * ("error_variance" not in path) + across
    table = path.assign(cell=cells).pivot(index="lambda", columns=across, values="cell")
    table = table.iloc[::-1].reindex(columns=path.set_index(across).index.unique()).fillna("")
    part = table.iloc[spread(len(table), 9), spread(table.shape[1], 8)]
    rows = [
        [_TITLES.get(key, key.capitalize()), *map(number, part.columns.get_level_values(key))]
        for key in across
    ]
    rows[-1][0] = f"Lambda \\ {rows[-1][0]}"
    rows += [[number(lam), *line] for lam, line in part.iterrows()]
    title = "Rank" if low_rank else "Predictors" if "rank" in across else "Nonzero coefficients"
    return [f"{title}{', on a part of the grid' * (part.size < table.size)}:", "", *columns(rows)]


def _files(result: Tables, folder: str) -> str:
    if not isinstance(result, Record):
        return f"Results are in {folder}."
    point = "" if result.selected else f" {example_point(result)}"
    return f"Results are in {folder}. For the coefficients: mcreg coef {shlex.quote(folder)}{point}"
