"""The sentences that judge a result, which the summary and the report share."""

import math

from mcreg.errors import count, number
from mcreg.options.glossary import joined, penalty_title
from mcreg.results.kinds import CompareRecord, CvRecord, StabilityRecord
from mcreg.results.record import Point, Tables

_COVARIANCE_VERDICTS = {
    "helps": "It helps, beyond the noise of the folds",
    "slight": "It lowers the error a little, as it can even when the predictors are exact",
    "harms": "It predicts significantly worse than least squares",
    "within noise": "There is no evidence that it helps",
}


def measure(result: Tables) -> str:
    """Name the error that `cv` or `compare` reports."""
    options = result.options
    text = "mean squared error"
    if isinstance(result, CvRecord) and len(options["error_variance"] or ()) == 1:
        text += ", corrected for the errors in X"
    return text + ", relative to each response's variance" * (options["scale"] == "both")


def has_infinite_tau(point: Point | None) -> bool:
    """Whether a model, or every member of a blend, has τ = ∞."""
    return point is not None and all(
        one["tau"] == math.inf for one in point.get("members") or [point]
    )


def covariance_model(record: CvRecord, symbols: bool = False) -> str | None:
    """Judge the best finite τ against τ = ∞, if the grid has both."""
    if not (test := record.tau_test):
        return None
    several = record.path["penalty"].nunique() > 1
    penalty = f" with the {penalty_title(test.penalty)} penalty" * several
    se = "" if test.se is None else f" (paired SE {test.se:.2g})"
    side = "below" if test.gain > 0 else "above"
    gap = f"an error {abs(test.gain):.2g} {side} that of" if test.gain else "the same error as"
    tau, infinity = ("τ", "∞") if symbols else ("tau", "Inf")
    return (
        f"{_COVARIANCE_VERDICTS[test.verdict]}. The best finite {tau}{penalty}, "
        f"{number(test.tau)}, has {gap} {tau} = {infinity}{se}."
    )


def comparison(result: CompareRecord) -> str:
    table = result.ranking.set_index("method")
    best, others = table.index[0], table[1:].drop("empty", errors="ignore")
    if best == "empty":
        return "No method predicts better than the empty model, which has no predictors."
    clearly = "clearly" if table.loc["empty", "clear"] else "not clearly"
    least = " has the least test error, and" if len(others) else ""
    sentences = [f"The method {best}{least} is {clearly} better than the empty model."]
    for clear, phrase in ((False, f"within noise of {best}"), (True, f"clearly worse than {best}")):
        if names := list(others.index[others["clear"] == clear]):
            subject = "The methods {} are" if len(names) > 1 else "The method {} is"
            sentences.append(f"{subject.format(joined(names))} {phrase}.")
    return " ".join(sentences)


def stability(result: StabilityRecord) -> str:
    """State the selection. The bound on false selections says nothing if there are none."""
    control, selected = result.control, int(result.frequencies["selected"].sum())
    unit, share = control.unit, f"{100 * result.options['threshold']:g}%"
    candidates = count(control.candidates, unit)
    kept = f"Each half-sample kept up to {control.per_half:,} of the {candidates}."
    if not selected:
        reason = f"none was kept by {share} of the half-samples"
        return f"No {unit} was selected, because {reason}. {kept}"
    return (
        f"{count(selected, unit)} {'was' if selected == 1 else 'were'} selected, having been kept "
        f"by at least {share} of the half-samples. {kept} The expected number of false selections "
        f"is at most {control.bound:.2g}, provided that all {unit}s without an effect are equally "
        "likely to be kept, and no likelier than by chance."
    )
