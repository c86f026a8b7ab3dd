"""The wording for transformations, repeated measurements and calibration."""

from collections.abc import Iterator

from mcreg.data.transformations import WINDOW
from mcreg.errors import number
from mcreg.options.glossary import joined
from mcreg.report.references import Citations
from mcreg.results.record import Record, Tables

_STEPS = {
    "log": "the logarithm", "log1p": "log(1 + x)", "sqrt": "the square root",
    "clr": "the centred log-ratio", "snv": "the standard normal variate",
}  # fmt: skip


def _transform(result: Tables) -> str:
    if isinstance(result, Record):
        return result.schema.transform
    return (result.options.get("transform") or ["none"])[0]


def heading(result: Tables) -> dict[str, str]:
    facts, options = {}, result.options
    if (table := result.tables.get("transforms")) is not None:
        errors = (f"{row.transform} {number(row.error)}" for row in table.itertuples())
        facts["Transform"] = f"{_transform(result)} was selected, by the errors {', '.join(errors)}"
    elif _transform(result) != "none":
        facts["Transform"] = _transform(result)
    if step := options.get("y_transform"):
        facts["Responses"] = f"{step} was applied, and the effects and the errors are on that scale"
    if (table := result.tables.get("reliability")) is not None and table[
        "reliability"
    ].notna().any():
        ranked = table.dropna().sort_values("reliability", kind="stable")
        low, high = (
            f"{row.reliability:.2f} ({row.predictor})" for row in ranked.iloc[[0, -1]].itertuples()
        )
        spread = (
            f"median {ranked['reliability'].median():.2f}, from {low} to {high}"
            if len(ranked) > 1
            else low
        )
        facts["Reliability"] = f"of one measurement: {spread}"
        facts["Effects"] = (
            "of the true predictors, by regression calibration"
            if options["calibrate"]
            else "of the averaged measurements, and not calibrated"
        )
    return facts


def methods(result: Tables, cite: Citations) -> Iterator[str]:
    options = result.options
    if (transform := _transform(result)) != "none":
        steps = ", and then by ".join(map(_in_words, transform.split("+")))
        yield f"Each sample's predictors were transformed by {steps}."
    if (table := result.tables.get("transforms")) is not None:
        tried = joined(table["transform"].tolist())
        yield f"Cross-validation selected the transformation {transform} from {tried}."
    if step := options.get("y_transform"):
        yield f"The responses were transformed by {_STEPS[step]}."
    known = options.get("true_error_variance")
    repeated = options.get("remeasured") or result.notice("averaged_replicates")
    if repeated:
        yield "Repeated measurements of a sample's predictors were averaged."
    if options.get("calibrate"):
        source = (
            "the errors' variances as given" if known is None else f"an error variance of {known:g}"
        )
        source = (
            "the errors' covariance estimated from the repeated measurements"
            if repeated
            else source
        )
        yield (
            f"We corrected for measurement error by regression calibration{cite('calibration')}, "
            f"with {source}. This assumes classical errors, which are independent of the true "
            f"values and of the responses."
        )


def _in_words(step: str) -> str:
    if step in _STEPS:
        return _STEPS[step]
    name, _, window = step.partition(":")
    order = {"d1": "first", "d2": "second"}[name]
    return f"the {order} Savitzky–Golay derivative (quadratic, window of {window or WINDOW})"
