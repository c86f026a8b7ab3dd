"""The body of the summary of `fit` or `cv`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mcreg.errors import count, number
from mcreg.report import verdicts
from mcreg.report.paper_table import errors_by_response
from mcreg.report.text import aligned, cell, columns, decimals, evenly_spaced, interval, wrap
from mcreg.results.kinds import CvRecord
from mcreg.results.path_files import KEYS
from mcreg.results.record import Record, Tables

_RESPONSES = 30  # The summary's table has at most this many.
_OF_MANY = 5  # Of more responses, it has so many.
_TITLES = {"error_variance": "Error var", "se": "SE", "df": "DF"}


def validation(record: CvRecord) -> list[str]:
    sentences = [wrap("", text) for text in _verdicts(record)]
    return [*model_table(record), *["", *sentences] * bool(sentences), *_by_response(record)]


def validation_table(result: Tables) -> list[str]:
    if (table := result.tables.get("validation_responses")) is None:
        return []
    shown = errors_by_response(table.head(_RESPONSES)).rename(columns=lambda t: t.replace("²", "2"))
    more = ["The rest are in validation_responses.csv."] * (len(table) > _RESPONSES)
    return ["Validation:", *aligned(shown, 1 + ("method" in table)), *more]


def model_table(record: Record) -> list[str]:
    """Tabulate the models that matter most, or the whole path if none is selected."""
    if record.selected and not record.fits:
        nonzero, predictors = record.fit_at(record.selected).b.size()
        number_used = record.selected.get("components")
        components = f" in {count(number_used, 'component')}" if number_used else ""
        return [
            f"The model has {count(nonzero, 'nonzero coefficient')}, and uses "
            f"{count(predictors, 'predictor')}{components}."
        ]
    lines = _validation(record) if isinstance(record, CvRecord) else _path(record)
    if record.selected and "sigma1_sq" in record.selected:
        first, second = (number(record.selected[f"sigma{i}_sq"]) for i in (1, 2))
        text = (
            f"On the scaled data, the residual covariance is sigma1^2 B'B + sigma2^2 I, with "
            f"sigma1^2 = {first} and sigma2^2 = {second}. sigma1^2 is the variance of a true "
            "predictor given its measured value, relative to the fitted coefficients. It is not "
            "the variance of the measurement error."
        )
        lines += ["", wrap("", text)]
    return lines


def _title(key: str) -> str:
    return _TITLES.get(key, key.capitalize())


def _models(record: Record, shown: dict[str, dict[str, Any]], measures: list[str]) -> list[str]:
    """Make a table with a row for each point. A point without a penalty is the empty model."""
    path = record.path
    fits = {label: record.fit_at(point) for label, point in shown.items() if "penalty" in point}
    ranked = [fit.b.rank is not None for fit in fits.values()]
    keys = ["penalty"] * (path["penalty"].nunique() > 1)
    keys += ["error_variance" if "error_variance" in path else "tau", "lambda", *measures]
    keys += ["rank"] * any(ranked) + ["nonzero"] * (not all(ranked)) + ["predictors"]
    rows = [["", *map(_title, keys)]]
    for label, point in shown.items():
        fit = fits.get(label)
        nonzero, predictors = fit.b.size() if fit else (0, 0)
        rank = fit.b.rank if fit else 0
        values = point | {"rank": rank, "nonzero": nonzero, "predictors": predictors}
        values |= {"lambda": "each"} if "lambdas" in point else {}
        rows.append([label, *(cell(values.get(key)) for key in keys)])
    return columns(rows)


def _validation(record: CvRecord) -> list[str]:
    path, options = record.path, record.options
    assert record.selected
    best = record.selected["min"]
    shown = {"min": best, "1se": record.selected["one_se"]}
    if members := record.selected.get("members", []):
        numbered = {f"  member {i}": each for i, each in enumerate(members, 1)}
        shown = {"blend": record.selected} | numbered | shown
    shown = {name + " (selected)" * (name == options["select"]): shown[name] for name in shown}
    rivals = {
        f"best {penalty}": path["penalty"] == penalty
        for penalty in path["penalty"].unique()
        if penalty != best["penalty"] and "lambdas" not in best and not members
    }
    if best["tau"] < np.inf:
        rivals["best at tau = Inf"] = path["tau"] == np.inf
    shown |= {label: point for label, rows in rivals.items() if (point := record.best_of(rows))}
    shown["empty model"] = vars(record.empty)
    table = _models(record, shown, ["weight"] * bool(members) + ["error", "se"])
    return [wrap("Measure: ", f"out-of-fold {verdicts.measure(record)}"), "", *table]


def _verdicts(record: CvRecord) -> Iterator[str]:
    if (expected := record.expected_error) is not None:
        yield f"Expected error on new samples: {expected:.3g}, corrected for tuning and fold size."
    chosen = record.selected or {}
    if "members" in chosen and chosen["error"] > chosen["min"]["error"]:
        yield (
            "The blend's error is above that of min, which is the least of many and so is too low. "
            "The blend's weights were judged on other folds, and an average tends to predict "
            "better."
        )
    if verdict := verdicts.covariance_model(record):
        yield f"Covariance model: {verdict[0].lower()}{verdict[1:]}"


def _by_response(record: Record) -> list[str]:
    """Tabulate a few responses, taken evenly from the best predicted to the worst."""
    table = record.by_response.sort_values(["r2", "response"], ascending=[False, True])
    shown = table.iloc[
        evenly_spaced(len(table), _RESPONSES if len(table) <= _RESPONSES else _OF_MANY)
    ]
    adjusted = record.has_gains
    rows = [["Response", "RMSE", "r", "R2", "95% CI of R2"]]
    rows[0] += ["R2 of covariates", "Gain", "95% CI of gain"] * adjusted
    for row in shown.itertuples():
        cells = [row.response, f"{row.rmse:.3g}", decimals(row.r), decimals(row.r2)]
        cells.append(interval(row.r2_lower, row.r2_upper))
        if adjusted:
            cells += decimals(row.r2_covariates), decimals(row.r2_gain)
            cells.append(interval(row.r2_gain_lower, row.r2_gain_upper))
        rows.append(cells)
    which = (
        f"These {len(shown)} of the {len(table):,} responses are evenly spaced in rank. All are"
        if len(shown) < len(table)
        else "Further measures are"
    )
    return ["", *columns(rows), f"{which} in cv_responses.csv."]


def _path(record: Record) -> list[str]:
    """Show the selected fit, or else the fits' sizes on as much of the grid as a screen holds."""
    path, criterion = record.path, record.options["criterion"]
    if record.selected:
        point = path.loc[record.row_of(record.selected)].to_dict()
        label = f"least {criterion.upper()}" if criterion else "fit"
        return _models(record, {label: point}, ["criterion", "df"] if criterion else ["objective"])
    low_rank = record.fits[0].b.rank is not None and path["rank"].isna().all()
    sizes = path["predictors" if path["rank"].notna().any() else "nonzero"]
    sizes = pd.Series([fit.b.rank for fit in record.fits]) if low_rank else sizes
    cells = sizes.map("{:,}".format).where(path["converged"], "failed")
    across = [key for key in path.filter(KEYS[3:]) if path[key].notna().any()]
    across = ["tau"] * ("error_variance" not in path) + across
    table = path.assign(cell=cells).pivot(index="lambda", columns=across, values="cell")
    table = table.iloc[::-1].reindex(columns=path.set_index(across).index.unique()).fillna("")
    part = table.iloc[evenly_spaced(len(table), 9), evenly_spaced(table.shape[1], 8)]
    rows = [[_title(key), *map(number, part.columns.get_level_values(key))] for key in across]
    rows[-1][0] = f"Lambda \\ {rows[-1][0]}"
    rows += [[number(lam), *line] for lam, line in part.iterrows()]
    title = "Rank" if low_rank else "Predictors" if "rank" in across else "Nonzero coefficients"
    return [f"{title}{', on a part of the grid' * (part.size < table.size)}:", "", *columns(rows)]
