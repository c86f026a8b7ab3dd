"""The wording for a stored result of `infer` in format 2, which was not found by credible sets."""

from mcreg.errors import count
from mcreg.report.references import Citations
from mcreg.report.text import columns, wrap
from mcreg.results.effect_files import CSV_ROWS, EFFECTS
from mcreg.results.kinds import InferRecord

_LEADERS = 10
_UNRESOLVED = 5
P_AND_INTERVAL = (
    "The p-values can disagree with the intervals. Select by q, and use an interval for the size."
)


def heading(result: InferRecord) -> dict[str, str]:
    stepwise = "least squares on selected predictors, with the responses' shared noise removed"
    plain = result.run["by_least_squares"]
    methods = {"least squares on all predictors": plain, stepwise: result.tested[1] - plain}
    used = {method: responses for method, responses in methods.items() if responses}
    shares = (f"for {count(responses, 'response')}, {method}" for method, responses in used.items())
    facts = {"Method": "; ".join(shares if len(used) > 1 else used)}
    if groups := result.options["groups"]:
        facts["Groups"] = (
            f"{result.independent_units:,} by '{groups}', each with a random intercept"
        )
    return facts


def verdict(result: InferRecord) -> str:
    (p, q), predictors = result.tested, result.tables["predictors"]["selected"].sum()
    return (
        f"Selected at a false discovery rate of {result.options['fdr']:g}: "
        f"{len(result.discoveries):,} of {count(p * q, 'effect')}. Found to affect at least one "
        f"response: {predictors:,} of {count(p, 'predictor')}."
    )


def conclusion(result: InferRecord) -> list[str]:
    return [
        verdict(result),
        f"{P_AND_INTERVAL} In the tables, q is the p-value adjusted for all the tests. An "
        f"unresolved effect would be selected but for a rival effect, and p_alone is its p-value "
        f"without that rival.",
    ]


def methods(result: InferRecord, cite: Citations) -> list[str]:
    groups = " Each group of related samples had a random intercept." * bool(
        result.options["groups"]
    )
    return [
        f"We tested each effect with the other predictors held fixed, by "
        f"{heading(result)['Method']}.{groups}",
        "Where predictors were selected, stepwise regression did so, and we took the largest "
        "p-value and the union of the intervals over plausible alternative selections. The "
        "p-values allowed for unequal variances and heavy tails, by a sandwich variance and a "
        f"residual bootstrap. Effects were selected at a false discovery rate of "
        f"{result.options['fdr']:g} by the Benjamini–Hochberg "
        f"procedure{cite('false discovery rate')}.",
    ]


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
    for row in table.head(_UNRESOLVED).itertuples():
        rival = f"{row.rival_predictor} on {row.rival_response}"
        rows.append([row.predictor, row.response, rival, f"{row.p_alone:.2g}", f"{row.p:.2g}"])
    rest = ["The rest are in unresolved.csv."] * (len(table) >= len(rows))
    return ["", wrap("", lead), "", *columns(rows, 3), *rest]
