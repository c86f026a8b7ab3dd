"""The wording for a result of `infer`: its summary, its conclusion and its methods."""

from collections.abc import Iterator

import pandas as pd

from mcreg.errors import count
from mcreg.report.references import Citations
from mcreg.report.text import columns, wrap
from mcreg.results.kinds import InferRecord

_LOCI, _LEADERS = 15, 5


def heading(result: InferRecord) -> dict[str, str]:
    allowance = f"{result.run['background_share']:.0%} of the residual variance was allowed for"
    facts = {
        "Method": f"signals with {result.run['coverage']:.1%} credible sets".replace(".0%", "%"),
        "Background": "none, as asked" if result.options["background"] == "none" else allowance,
    }
    if groups := result.options["groups"]:
        each = "averaged" if result.notice("averaged_replicates") else "correlated within itself"
        facts["Groups"] = f"{result.independent_units:,} by '{groups}', each {each}"
    return facts


def verdict(result: InferRecord) -> str:
    signals, loci, rate = result.signals, len(result.loci), result.options["fdr"]
    opening = f"Selected at a false discovery rate of {rate:g}:"
    if signals.empty:
        return f"{opening} no signal, among {count(result.tested[0] * result.tested[1], 'effect')}."
    return (
        f"{opening} {count(len(signals), 'signal')} at {loci:,} "
        f"{'locus' if loci == 1 else 'loci'}, on {signals['response'].nunique():,} of "
        f"{count(result.tested[1], 'response')}. The credible set has only one member for "
        f"{(signals['members'] == 1).sum():,} of them."
    )


def loci(result: InferRecord) -> pd.DataFrame:
    """Each locus, as its strongest signal shows it."""
    table = result.loci
    return pd.DataFrame({
        "Locus": table["locus"], "Lead": table["predictor"], "Strongest on": table["response"],
        "Responses": table["responses"], "Set": table["members"],
        "Probability": table["probability"].map("{:.2f}".format),
        "Estimate": table["estimate"].map("{:.3g}".format),
        "Explained": table["explained"].map("{:.1%}".format),
    })  # fmt: skip


def body(result: InferRecord) -> list[str]:
    table, lines = loci(result), [wrap("", verdict(result)), ""]
    if table.empty:
        return [*lines, *_leading_effects(result)]
    rows = [list(table), *table.head(_LOCI).astype(str).to_numpy().tolist()]
    more = f"The other {len(table) - _LOCI:,} loci, and all of" if len(table) > _LOCI else "All"
    key = (
        "Each row shows the strongest signal of a locus: the size of its credible set, and the "
        f"probability and the effect of its lead. {more} the signals are in signals.csv, and the "
        "confidence intervals are in effects.csv."
    )
    return [*lines, *columns(rows, 3), "", wrap("", key)]


def _leading_effects(result: InferRecord) -> list[str]:
    rows = [["Predictor", "Response", "Estimate", "95% interval", "p"]]
    for row in result.tables["effects"].dropna(subset="estimate").head(_LEADERS).itertuples():
        interval = f"{row.lower:.3g} to {row.upper:.3g}"
        rows.append([row.predictor, row.response, f"{row.estimate:.3g}", interval, f"{row.p:.2g}"])
    return [
        *columns(rows, 2),
        "These have the smallest p-values, which allow for no multiple testing.",
    ]


def conclusion(result: InferRecord) -> list[str]:
    return [
        verdict(result),
        "A signal is an association with a response. Its credible set very probably holds the "
        "predictor that carries it, and its lead is the most probable member. Signals whose sets "
        "share a predictor form a locus. An effect is that of a predictor "
        f"{'without its error' if result.options.get('calibrate') else 'as it was measured'}, and "
        "need not be causal. Where a set has several members, the estimate assumes that the lead "
        "carries the whole effect, and has no interval.",
    ]


def methods(result: InferRecord, cite: Citations) -> Iterator[str]:
    options = result.options
    yield (
        "We modelled the effects as a sum of a few signals, each of one predictor on one response "
        f"or on many, in the manner of the sum of single effects{cite('single effects')}. The "
        f"responses' errors had a shrunken covariance matrix, and extreme residuals were "
        f"winsorised."
    )
    if options["background"] == "auto":
        yield (
            "A linear mixed model on the predictors' principal components, and then genomic control"
            f"{cite('genomic control')}, allowed for relatedness and hidden batches."
        )
    if options["groups"] and not result.notice("averaged_replicates"):
        yield f"Each {options['groups']} had a random intercept, and formed one cluster."
    yield (
        f"Variances were sandwich estimates, moderated across the "
        f"effects{cite('moderated variances')}. Each signal had a "
        f"{100 * result.run['coverage']:g}% credible set, and signals were selected at a Bayesian "
        f"false discovery rate of {options['fdr']:g}{cite('Bayesian false discovery rate')}."
    )
