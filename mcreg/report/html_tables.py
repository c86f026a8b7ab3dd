"""The tables of a report, by heading, and their HTML."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal
from functools import singledispatch
from html import escape

import numpy as np
import pandas as pd

from mcreg.report.paper_table import discoveries, errors_by_response, is_of_names
from mcreg.report.plots.drawing import largest
from mcreg.report.plots.subject import Subject
from mcreg.report.text import cell, interval
from mcreg.results.kinds import CompareRecord, InferRecord, StabilityRecord
from mcreg.results.record import Record, Tables

_ROWS, _MOST_DISCOVERIES = 40, 1000
_DISCOVERIES = "Discoveries"
_COLUMNS = {
    "response": "Response",
    "n": "Samples",
    "rmse": "RMSE",
    "bias": "Bias",
    "r": "Correlation",
    "r2": "R²",
    "interval": "95% interval of R²",
    "r2_covariates": "R² of the covariates",
    "r2_gain": "Gain from the predictors",
    "gain_interval": "95% interval of the gain",
    "r2_given": "R² given the other responses",
    "lambda": "λ",
}


@singledispatch
def leading_tables(result: Tables, subject: Subject) -> dict[str, pd.DataFrame]:
    """Return the tables that follow the conclusion."""
    return {}


@leading_tables.register
def _of_a_model(record: Record, subject: Subject) -> dict[str, pd.DataFrame]:
    """The errors by response are kept for the selected model alone."""
    tables, cohort = {}, subject.cohort or replace(subject, color=None).cohort
    if cohort and cohort.scored:
        errors = subject.of_responses(cohort.scored[2])
        tables["Validation errors by response"] = errors_by_response(errors, "r2_gain" in errors)
    if subject.shows_selected:
        whose = "Cross-validation" if record.validated else "Training"
        tables[f"{whose} errors by response"] = _by_response(subject)
    return tables


@leading_tables.register
def _comparison(result: CompareRecord, subject: Subject) -> dict[str, pd.DataFrame]:
    table = result.tables["compare_responses"]
    r2 = table.pivot(index="response", columns="method", values="r2")
    r2 = r2.loc[table["response"].unique(), table["method"].unique()].map(_three_decimals)
    tables = {
        "R² by response, in nested cross-validation": r2.rename_axis("Response").reset_index()
    }
    if (held := result.tables.get("validation_responses")) is not None:
        tables = {"Validation errors by response": errors_by_response(held)} | tables
    return tables


@leading_tables.register
def _inference(result: InferRecord, subject: Subject) -> dict[str, pd.DataFrame]:
    tables = {_DISCOVERIES: discoveries(result)}
    if not result.has_signals:
        tables["Unresolved effects"] = result.tables["unresolved"]
    return {title: table for title, table in tables.items() if len(table)}


@leading_tables.register
def _stability(result: StabilityRecord, subject: Subject) -> dict[str, pd.DataFrame]:
    return {"Candidates": result.frequencies.rename(columns=str.capitalize)}


def _by_response(subject: Subject) -> pd.DataFrame:
    table = subject.by_response.sort_values("r2", ascending=False, kind="stable")
    if subject.record.has_gains:
        table["gain_interval"] = list(map(interval, table["r2_gain_lower"], table["r2_gain_upper"]))
    else:
        table = table.drop(columns=["r2_covariates", "r2_gain"], errors="ignore")
    if table["r2_lower"].notna().any():
        table["interval"] = list(map(interval, table["r2_lower"], table["r2_upper"]))
    if len(table) == 1:
        table = table.drop(columns="r2_given", errors="ignore")
    for name in table.filter(["r", "r2", "r2_covariates", "r2_gain", "r2_given"]):
        table[name] = table[name].map(_three_decimals)
    return table.filter(_COLUMNS).dropna(axis=1, how="all").rename(columns=_COLUMNS)


def _three_decimals(value: float) -> Decimal | None:
    """Round a number, and keep its trailing zeros so that a column lines up."""
    return None if np.isnan(value) else Decimal(f"{value:.3f}")


def coefficient_tables(subject: Subject) -> dict[str, pd.DataFrame]:
    if not subject.point_if_any:
        return {}
    predictors, scaled = subject.record.schema.predictors, subject.scaled(subject.fit)
    b = subject.fit.slopes(len(predictors))[:, subject.columns]
    rows, cols = np.divmod(largest(np.abs(scaled).ravel(), _ROWS), b.shape[1])
    table = pd.DataFrame({
        "Predictor": np.array(predictors)[rows],
        "Response": np.array(subject.response_names)[cols],
        "Estimate": b[rows, cols],
        f"Estimate{subject.unit}": scaled[rows, cols],
    })  # fmt: skip
    return {"The largest coefficients": table} if rows.size else {}


def as_html(heading: str, table: pd.DataFrame) -> str:
    kinds = (pd.api.types.infer_dtype(column) for _, column in table.items())
    texts = [kind in ("string", "boolean") for kind in kinds]
    if "Estimate (95% CI)" in table or "95% CI of R²" in table:  # Its numbers are already text.
        texts = list(map(is_of_names, table))
    styles = [
        "" if text and "interval" not in title else ' class="number"'
        for text, title in zip(texts, table, strict=True)
    ]
    most = _MOST_DISCOVERIES if heading == _DISCOVERIES else _ROWS

    def row(tag: str, values: list[object]) -> str:
        texts = [("yes" if v else "no") if isinstance(v, bool) else cell(v) for v in values]
        styled = zip(styles, texts, strict=True)
        cells = (f"<{tag}{style}>{escape(text)}</{tag}>" for style, text in styled)
        return f"<tr>{''.join(cells)}</tr>"

    shown = table.head(most).astype(object).to_numpy().tolist()
    body = "\n".join(row("td", values) for values in shown)
    caption = f"<caption>The first {most:,} of {len(table):,} rows.</caption>" * (len(table) > most)
    return f"<h2>{heading}</h2><table>{caption}{row('th', list(table.columns))}\n{body}</table>"
