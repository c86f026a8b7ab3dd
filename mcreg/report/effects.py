"""The summary of `infer`."""

from mcreg.errors import count
from mcreg.report.text import columns, wrap
from mcreg.results.effect_files import CSV_ROWS, EFFECTS
from mcreg.results.kinds import InferRecord

_LEADERS = 10
UNRESOLVED = 5  # The summary and the plot show so many of the unresolved effects.
P_AND_INTERVAL = (
    "The p-values can disagree with the intervals. Select by q, and use an interval for the size."
)


def heading(result: InferRecord) -> dict[str, str]:
    stepwise = "least squares on selected predictors, with the responses' shared noise removed"
    plain = result.by_least_squares
    methods = {"least squares on all predictors": plain, stepwise: result.tested[1] - plain}
    used = {method: responses for method, responses in methods.items() if responses}
    shares = (f"for {count(responses, 'response')}, {method}" for method, responses in used.items())
    facts = {"Method": "; ".join(shares if len(used) > 1 else used)}
    if groups := result.options["groups"]:
        each = "averaged" if result.notice("averaged_replicates") else "with a random intercept"
        facts["Groups"] = f"{result.independent_units:,} by '{groups}', each {each}"
    return facts


def verdict(result: InferRecord) -> str:
    (p, q), predictors = result.tested, result.tables["predictors"]["selected"].sum()
    return (
        f"Selected at a false discovery rate of {result.options['fdr']:g}: "
        f"{len(result.discoveries):,} of {count(p * q, 'effect')}. Found to affect at least one "
        f"response: {predictors:,} of {count(p, 'predictor')}."
    )


def body(result: InferRecord) -> list[str]:
    table = result.tables["effects"]
    rows = [["Predictor", "Response", "Estimate", "SE", "95% interval", "p", "q", "Selected"]]
    for row in table.dropna().head(_LEADERS).itertuples():
        rows.append([
            row.predictor, row.response, f"{row.estimate:.3g}", f"{row.se:.2g}",
            f"{row.lower:.3g} to {row.upper:.3g}", f"{row.p:.2g}", f"{row.q:.2g}",
            "yes" if row.selected else "no",
        ])  # fmt: skip
    lines = [wrap("", verdict(result)), "", *columns(rows, 2)]
    if len(table) >= len(rows):
        lines.append(f"The rest are in {EFFECTS if len(table) > CSV_ROWS else 'effects.csv'}.")
    return [*lines, P_AND_INTERVAL, *_unresolved(result)]


def _unresolved(result: InferRecord) -> list[str]:
    table = result.tables["unresolved"].sort_values("p_alone", kind="stable")
    if table.empty:
        return []
    lead = (
        f"Unresolved: {count(len(table), 'effect')} would be selected if a rival effect did not "
        "explain the same association. The association can be strong, but its cause is uncertain."
    )
    rows = [["Predictor", "Response", "Rival", "p alone", "p given the rival"]]
    for row in table.head(UNRESOLVED).itertuples():
        rival = f"{row.rival_predictor} on {row.rival_response}"
        rows.append([row.predictor, row.response, rival, f"{row.p_alone:.2g}", f"{row.p:.2g}"])
    rest = ["The rest are in unresolved.csv."] * (len(table) >= len(rows))
    return ["", wrap("", lead), "", *columns(rows, 3), *rest]
