"""The table for a paper: the discoveries of `infer`, or the errors of each response."""

from __future__ import annotations

import io
import re
from functools import singledispatch

import numpy as np
import pandas as pd

from mcreg.errors import InputError
from mcreg.report.plots.labels import printable
from mcreg.report.text import decimals, interval, significant, with_interval
from mcreg.results.csv_writer import write_csv
from mcreg.results.kinds import CompareRecord, InferRecord
from mcreg.results.record import Record, Tables

_NAMES = {"Method", "Response", "Predictor", "Assessed by", "Other members of the credible set"}
_ROUNDING = 1e-9  # A smaller bias, relative to the RMSE, is that of the arithmetic.
_LISTED = 5  # members of a credible set
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "²": "$^2$",
}  # fmt: skip


@singledispatch
def paper_table(result: Tables) -> pd.DataFrame:
    """Every cell is text, which is rounded."""
    raise InputError(
        f"mcreg table takes a result of cv, fit, compare or infer, not {result.command}."
    )


@paper_table.register
def _of_a_model(record: Record) -> pd.DataFrame:
    if not record.selected:
        raise InputError("This result selects no model, so it has no errors by response.")
    return _errors(
        record.by_response, "Cross-validation" if record.validated else "Training", record
    )


@paper_table.register
def _of_methods(result: CompareRecord) -> pd.DataFrame:
    return _errors(result.tables["compare_responses"], "Nested cross-validation", result)


def _errors(own: pd.DataFrame, label: str, result: Tables) -> pd.DataFrame:
    parts = [errors_by_response(own, isinstance(result, Record) and result.has_gains)]
    if (held := result.tables.get("validation_responses")) is None:
        return parts[0].assign(**{"Assessed by": label} if label == "Training" else {})
    both = pd.concat(
        [*parts, errors_by_response(held)], keys=[label, "Validation"], names=["Assessed by"]
    )
    return both.reset_index(0).reset_index(drop=True).fillna("")


def errors_by_response(table: pd.DataFrame, with_gains: bool = False) -> pd.DataFrame:
    table = table[table["method"] != "empty"] if "method" in table else table
    shown = table.filter(["method", "response"]).rename(columns=str.capitalize)
    shown["Samples"] = table["n"].astype(str)
    bias = table["bias"].mask(table["bias"].abs() < _ROUNDING * table["rmse"], 0)
    shown["RMSE"], shown["Bias"] = table["rmse"].map(significant), bias.map(significant)
    shown["R²"] = table["r2"].map(decimals)
    shown["95% CI of R²"] = list(map(interval, table["r2_lower"], table["r2_upper"]))
    if with_gains:
        shown["R² of the covariates"] = table["r2_covariates"].map(decimals)
        shown["Gain from the predictors"] = table["r2_gain"].map(decimals)
        shown["95% CI of the gain"] = list(
            map(interval, table["r2_gain_lower"], table["r2_gain_upper"])
        )
    if "sep" in table:
        for title in ("SEP", "Slope", "RPD"):
            shown[title] = table[title.lower()].map(significant)
    return shown.loc[:, (shown != "").any() | shown.empty]


@paper_table.register
def discoveries(result: InferRecord) -> pd.DataFrame:
    """A row for each selected signal, by locus, and for any other effect that is selected."""
    table, keys = result.discoveries, ["predictor", "response"]
    if result.has_signals:
        leads = result.signals.sort_values(["locus", "explained"], ascending=[True, False])
        own = ["signal", "locus", "q", "explained", "members", "estimate"]
        effects = result.tables["effects"].drop(columns=own, errors="ignore")
        others = table[~table["signal"].isin(leads["signal"])].drop(columns="signal")
        table = pd.concat([leads[keys + own].merge(effects, on=keys), others], ignore_index=True)
    shown = table[keys].rename(columns=str.capitalize)
    # Where a set has several members, the effect is known only if its lead is taken for the cause.
    alone = ~(table.get("members", pd.Series(1, table.index)) > 1)
    bounds = table["lower"].where(alone), table["upper"].where(alone)
    shown["Estimate (95% CI)"] = list(map(with_interval, table["estimate"], *bounds))
    if "uncorrected" in table:
        plain = (table[f"uncorrected{end}"] for end in ("", "_lower", "_upper"))
        shown["Uncorrected (95% CI)"] = list(map(with_interval, *plain))
    shown["q"] = ["<0.001" if q < 0.001 else f"{q:.3f}" for q in table["q"]]
    if result.has_signals:
        shown.insert(
            0, "Locus", ["" if np.isnan(each) else f"{each:.0f}" for each in table["locus"]]
        )
        shown["Variance explained"] = table["explained"].map("{:.1%}".format, na_action="ignore")
        if not alone.all():
            rivals = _other_members(result.tables["signals"])
            shown["Other members of the credible set"] = table["signal"].map(rivals)
    return shown.astype(object).fillna("").reset_index(drop=True)


def _other_members(signals: pd.DataFrame) -> dict[int, str]:
    found = {}
    for number, own in signals[signals["selected"]].groupby("signal"):
        same = own["response"] == own["response"].iloc[0]
        names = (
            own["predictor"].where(same, own["predictor"] + " on " + own["response"]).tolist()[1:]
        )
        more = f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
        found[number] = ", ".join(names[:_LISTED]) + more
    return found


def is_of_names(title: str) -> bool:
    return title in _NAMES


def formatted(table: pd.DataFrame, form: str) -> str:
    """The table as CSV, Markdown or LaTeX, in each of which a name stays text."""
    if form == "csv":
        # A spreadsheet would take an interval that starts with a hyphen for a formula.
        minus = {title: r"(?<!e)-(?=\d)" for title in table if "CI" in title}
        write_csv(
            table.replace(minus, "−", regex=True) if minus else table, stream := io.StringIO()
        )
        return stream.getvalue()
    rows = [list(map(printable, row)) for row in (table.columns, *table.to_numpy())]
    left = list(map(is_of_names, table))
    if form == "markdown":
        rows = [[re.sub(r"[\\`*_\[\]<>|&~$@^]", r"\\\g<0>", text) for text in row] for row in rows]
        rows.insert(1, [":--" if each else "--:" for each in left])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)
    head, *body = (" & ".join(map(_latex, row, left)) + r" \\" for row in rows)
    opening = r"\begin{tabular}{" + "".join("l" if each else "r" for each in left) + "}"
    return "\n".join([opening, r"\hline", head, r"\hline", *body, r"\hline", "\\end{tabular}\n"])


def _latex(text: str, is_name: bool) -> str:
    text = "".join(_LATEX.get(character, character) for character in text)
    return re.sub("-(?=-)", "-{}", text) if is_name else re.sub(r"(?<!e)-(?=\d)", "$-$", text)
