"""The one-screen summary."""

import shlex
import textwrap
from typing import Any

import numpy as np

from mcreg.errors import count
from mcreg.io.record import Record, to_json
from mcreg.model.coefficients import Factored

_WIDTH = 100
_SCALES = {"both": "X and Y standardised", "x": "X standardised", "none": "centred only"}
_ROLES = {"x": "X", "y": "Y", "samples": "Samples", "predictors": "Predictors"}


def number(value: float) -> str:
    """Four digits, which is enough to name a grid point."""
    return "Inf" if value == np.inf else f"{value:.4g}"


def as_json(record: Record, folder: str | None) -> dict[str, Any]:
    return record.run | {"selected": to_json(record.selected), "folder": folder}


def as_text(record: Record, folder: str | None) -> str:
    body = _validation(record) if "cv" in record.tables else _path(record)
    notices = [_wrap("Note: ", notice) for notice in record.run["notices"]]
    parts = [_heading(record), body, notices, _files(record, folder) if folder else []]
    return "\n\n".join("\n".join(part) for part in parts if part)


def _wrap(label: str, text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=label, subsequent_indent=" " * len(label),
        break_long_words=False, break_on_hyphens=False,
    )  # fmt: skip


def _heading(record: Record) -> list[str]:
    run, path = record.run, record.tables["path"]
    options, sizes = run["options"], run["sizes"]
    data = [
        count(sizes[key], noun)
        for key, noun in (("n", "sample"), ("p", "predictor"), ("q", "response"))
    ]
    if record.schema.covariates:
        kinds = {name: f" ({count(len(v), 'level')})" for name, v in record.schema.levels.items()}
        data.append(
            "adjusted for " + ", ".join(c + kinds.get(c, "") for c in record.schema.covariates)
        )
    if options["weights"]:
        data.append(f"weighted by {options['weights']}")
    penalty = "no penalty" if options["penalty"] == "none" else f"{options['penalty']} penalty"
    if options["penalty"] == "sparse-group":
        penalty += f", mix {options['mix']:g}"
    if options["alpha"] < 1:
        penalty += f", alpha {options['alpha']:g}"
    lines = [(_ROLES[role], f"{i['source']} ({i['read_as']})") for role, i in run["inputs"].items()]
    lines += [
        ("Data", ", ".join(data)),
        ("Model", f"mean-covariance loss, {penalty}, {_SCALES[options['scale']]}"),
    ]
    taus, lambdas = path["tau"].nunique(), path["lambda"].nunique()
    grid = f"{count(len(path), 'point')} ({taus} tau, {lambdas} lambda)"
    if run["command"] == "cv":
        folds = f"{sizes['folds']} folds"
        if options["foldid"]:
            folds += f" from '{options['foldid']}'"
        else:
            folds += f" by '{options['groups']}'" if options["groups"] else ""
            folds += f", {options['repeats']} repeats" if options["repeats"] > 1 else ""
            folds += f", seed {options['seed']}"
        grid += f", {folds}"
    width = max(len(label) for label, _ in lines) + 2
    return [_wrap(f"{label}:".ljust(width), text) for label, text in [*lines, ("Grid", grid)]]


def _columns(rows: list[list[str]]) -> list[str]:
    """Labels to the left, and numbers to the right."""
    widths = [max(len(row[j]) for row in rows if j < len(row)) for j in range(len(rows[0]))]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    ]


def _rank(record: Record, row: int) -> int | None:
    b = record.fits[row].b
    return b.rank if isinstance(b, Factored) else None


def _validation(record: Record) -> list[str]:
    cv, path, run = record.tables["cv"], record.tables["path"], record.run
    assert record.selected
    shown = {
        "min": record.row_of(record.selected["min"]),
        "1se": record.row_of(record.selected["one_se"]),
    }
    ordinary = cv[(cv["tau"] == np.inf) & cv["converged"]]
    if len(ordinary) and cv["tau"][shown["min"]] < np.inf:
        shown["best at tau = Inf"] = ordinary["error"].idxmin()
    low_rank = _rank(record, 0) is not None
    rows = [["", "Tau", "Lambda", "Error", "SE", "Rank" if low_rank else "Nonzero", "Predictors"]]
    for label, row in shown.items():
        size = _rank(record, row) if low_rank else path["nonzero"][row]
        rows.append([
            label + " (selected)" * (label == run["options"]["select"]),
            *(number(cv[column][row]) for column in ("tau", "lambda", "error", "se")),
            f"{size:,}", f"{path['predictors'][row]:,}",
        ])  # fmt: skip
    rows.append(
        ["empty model", "", "", number(run["empty"]["error"]), number(run["empty"]["se"]), "0", "0"]
    )
    unit = ", relative to each response's variance" * (run["options"]["scale"] == "both")
    return [f"Measure: out-of-fold mean squared error{unit}", "", *_columns(rows)]


def _path(record: Record) -> list[str]:
    """The model's size over a part of the grid that fits the screen."""
    path, low_rank = record.tables["path"], _rank(record, 0) is not None
    taus, lambdas = _some(path["tau"].unique(), 8), _some(path["lambda"].unique(), 9)
    rows = [["Lambda \\ Tau", *map(number, taus)]]
    for lam in lambdas:
        rows.append([number(lam)])
        for row in (record.row_of({"tau": tau, "lambda": lam}) for tau in taus):
            size = _rank(record, row) if low_rank else path["nonzero"][row]
            rows[-1].append(f"{size:,}" if path["converged"][row] else "failed")
    title = "Rank" if low_rank else "Nonzero coefficients"
    part = len(taus) * len(lambdas) < len(path)
    return [f"{title}{', on a part of the grid' * part}:", "", *_columns(rows)]


def _some(values: Any, most: int) -> Any:
    return values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))]


def example_point(record: Record) -> str:
    """Options that name a fit from the middle of the path."""
    path = record.tables["path"].query("converged")
    path = path[path["tau"] == path["tau"].iloc[0]]
    tau, lam = path[["tau", "lambda"]].iloc[len(path) // 2]
    return f"--tau {number(tau)} --lambda {number(lam)}"


def _files(record: Record, folder: str) -> list[str]:
    point = "" if record.selected else f" {example_point(record)}"
    return [
        f"Results are in {folder}. For the coefficients: mcreg coef {shlex.quote(folder)}{point}"
    ]
