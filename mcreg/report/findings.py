"""The bodies of the summaries of `compare`, `stability` and `study`."""

import pandas as pd

from mcreg.errors import number
from mcreg.options.glossary import describe_method
from mcreg.report import verdicts
from mcreg.report.text import cell, columns, wrap
from mcreg.results.kinds import CompareRecord, StabilityRecord, StudyRecord
from mcreg.results.record import Tables

_LEADERS = 12
_METRICS = {"tpr": "TPR", "fpr": "FPR", "true_rank": "True rank"}


def comparison(result: CompareRecord) -> list[str]:
    return [*comparison_table(result), "", wrap("", verdicts.comparison(result))]


def comparison_table(result: CompareRecord) -> list[str]:
    table = result.ranking
    rows = [["", "Error", "SE", "Above best", "Paired SE", "Verdict"]]
    for place, row in enumerate(table.itertuples()):
        gap = [cell(row.difference), cell(row.difference_se)] if place else ["", ""]
        rows.append([row.method, number(row.error), number(row.se), *gap, row.verdict])
    measure = wrap("Measure: ", f"{verdicts.measure(result)}, in nested cross-validation")
    return [measure, "", *columns(rows), "", *_key(result, list(table["method"]))]


def _key(result: Tables, methods: list[str]) -> list[str]:
    """Explain the names of the methods in a table."""
    tau = result.options["tau"]
    return columns([[f"{name}:", describe_method(name, tau)] for name in methods], 2)


def stability(result: StabilityRecord) -> list[str]:
    table, verdict = result.frequencies, verdicts.stability(result)
    names = list(table.columns[:-2])
    rows = [[*map(str.capitalize, names), "Frequency", "Selected"]]
    for _, row in table.head(_LEADERS).iterrows():
        rows.append([*row[names], f"{row['frequency']:.2f}", "yes" if row["selected"] else "no"])
    rest = ["The rest are in stability.csv."] * (len(table) > _LEADERS)
    return [wrap("", verdict), *["", *columns(rows, len(names)), *rest] * (not table.empty)]


def metric_title(metric: str) -> str:
    return _METRICS.get(metric) or metric.split("_")[1].capitalize()


def error_name(metric: str) -> str:
    """Name the error whose logarithm is this metric of a study."""
    return f"{metric_title(metric).lower().replace('frob', 'Frob')} error"


def study(result: StudyRecord) -> list[str]:
    table = result.tables["study"]
    metrics = list(table["metric"].unique())
    rows = [["Method", "Setting", *map(metric_title, metrics)]]
    for method, own in table.groupby("method", sort=False):
        for setting, line in own.groupby("setting"):
            digits = {metric: 2 if metric.startswith("log_") else 3 for metric in metrics}
            cells = {
                row.metric: f"{row.value:.{digits[row.metric]}f}"
                + f" ({row.se:.{digits[row.metric]}f})" * pd.notna(row.se)
                for row in line.itertuples()
            }
            rows.append([method, number(setting), *(cells.get(metric, "") for metric in metrics)])
    title = "Medians of the log errors and means of the rates, with standard errors in parentheses:"
    return [title, "", *columns(rows), "", *_key(result, list(table["method"].unique()))]
