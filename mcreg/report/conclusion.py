"""The opening of a report: what was found, in plain sentences."""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

from mcreg.errors import count
from mcreg.notices.wording import Audience
from mcreg.report import effects, findings, verdicts
from mcreg.report.plots.subject import Subject
from mcreg.results.kinds import CompareRecord, CvRecord, InferRecord, StabilityRecord, StudyRecord

LEADING_NOTICE = "no_signal"  # It opens the report of a selected model, and is not repeated.


@singledispatch
def conclusion(record: Any, subject: Subject) -> Iterator[str]:
    """Give the paragraphs of the conclusion, with the main finding first."""
    point = subject.point_if_any
    if not point:
        yield (
            f"This run fitted a path of {count(len(record.path), 'model')}, and selected none. "
            "mcreg cv selects one, and measures how well it predicts."
        )
        return
    if selected := subject.shows_selected:
        if leading := record.notice(LEADING_NOTICE):
            yield leading.text(Audience.REPORT)
        yield from _validation(subject)
        yield from _accuracy(subject)
    nonzero, used = subject.fit.b.size()
    which = "The model" if selected else "This report is not of a selected model. The model shown"
    total = len(record.schema.predictors)
    size = "every predictor" if used == total else f"{used:,} of the {total:,} predictors"
    size = f"{size}, with {count(nonzero, 'nonzero coefficient')}" if used else "no predictors"
    yield f"{which} ({subject.describe(point)}) uses {size}.{_errors(subject)}"
    if isinstance(record, CvRecord) and (verdict := verdicts.covariance_model(record, True)):
        yield (
            "The covariance model (a finite τ), in which errors in the predictors correlate the "
            f"responses, was compared with least squares. {verdict}"
        )


def _validation(subject: Subject) -> Iterator[str]:
    if (cohort := subject.cohort) and cohort.scored:
        r2 = subject.of_responses(cohort.scored[2])["r2"].dropna()
        which = "the response" if len(r2) == 1 else "a typical response (the median R²)"
        samples = count(len(cohort.scored[0]), "sample")
        text = f"The validation used {samples} that took no part in the fitting."
        yield text + (
            f" In them, the model explains {_share(r2.median())} of the variance of {which}."
            if len(r2)
            else ""
        )


def _accuracy(subject: Subject) -> Iterator[str]:
    record, table = subject.record, subject.by_response.dropna(subset="r2")
    if table.empty:
        return
    r2, shown = table.set_index("response")["r2"].sort_values(), "shown " * bool(subject.responses)
    model = "the model with its covariates" if record.schema.terms else "the model"
    samples = "In cross-validation" if record.validated else "On the samples that it was fitted to"
    text = f"{samples}, {model} explains {_share(r2.median())} of the variance of "
    if len(r2) == 1:
        text += f"'{r2.index[0]}'."
    else:
        best, worst = (f"'{r2.index[i]}' (R² = {r2.iloc[i]:.2f})" for i in (-1, 0))
        text += f"a typical response (the median R² of the {len(r2):,} {shown}responses). "
        text += f"It does best on {best} and worst on {worst}."
    if not record.validated:
        text += " New samples will usually be predicted less well; mcreg cv measures how well."
    elif len(r2) > 1 and table["r2_lower"].notna().any():
        clear = int((table["r2_lower"] > 0).sum())
        how_many = {0: "none", len(r2): "all"}.get(clear, f"{clear:,}")
        text += f" The 95% interval of R² lies above 0 for {how_many} of these responses."
    if record.has_gains:
        text += (
            f" The covariates alone explain {_share(table['r2_covariates'].median())}, and the "
            f"predictors add {_share(table['r2_gain'].median())}{', as medians' * (len(r2) > 1)}."
        )
    yield text


def _share(r2: float) -> str:
    if r2 < 0.005:
        return "none" if r2 <= 0 else "less than 1%"
    return f"{r2:.0%}" if r2 < 0.995 else "more than 99%"


def _errors(subject: Subject) -> str:
    record, point = subject.record, subject.point
    if not isinstance(record, CvRecord):
        return ""
    error = point["error"] if "error" in point else record.errors[record.row_of(point)]
    text = (
        f" Its cross-validation error ({verdicts.measure(record)}) is {error:.3g}, against "
        f"{record.empty.error:.3g} for the empty model, which has no predictors."
    )
    if subject.shows_selected and (expected := record.expected_error) is not None:
        text += f" Corrected for the tuning, the error to expect on new samples is {expected:.3g}."
    return text


@conclusion.register
def _comparison(result: CompareRecord, subject: Subject) -> Iterator[str]:
    yield verdicts.comparison(result)


@conclusion.register
def _inference(result: InferRecord, subject: Subject) -> Iterator[str]:
    yield from effects.wording(result).conclusion(result)


@conclusion.register
def _stability(result: StabilityRecord, subject: Subject) -> Iterator[str]:
    yield verdicts.stability(result)


@conclusion.register
def _study(result: StudyRecord, subject: Subject) -> Iterator[str]:
    settings = result.tables["study"]["setting"].nunique()
    for metric, (method, wins) in result.winners().items():
        where = f" at {wins} of {settings} settings" * (settings > 1)
        yield f"The median {findings.error_name(metric)} is least for {method}{where}."
