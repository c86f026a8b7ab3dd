"""The methods paragraph of a report, written from the options of the run."""

from __future__ import annotations

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

from mcreg.errors import count
from mcreg.losses import LOSSES
from mcreg.options import Selection
from mcreg.options.glossary import (
    describe_method,
    is_least_squares,
    joined,
    method_options,
    penalty_title,
    taus,
)
from mcreg.options.methods import METHODS
from mcreg.penalties import members
from mcreg.report import effects, measurement, verdicts
from mcreg.report.plots.subject import Subject
from mcreg.report.references import Citations, Reference
from mcreg.report.text import typeset
from mcreg.results.kinds import CompareRecord, CvRecord, InferRecord, StabilityRecord, StudyRecord
from mcreg.results.record import Record, Tables
from mcreg.selection.scoring import METHOD_TAIL, TAU_TAIL

Settings = dict[str, Any]  # These are the options of a run, or of one method within it.

_SCALES = {
    "both": "Predictors and responses were standardised.",
    "x": "Predictors were standardised, and responses were centred.",
    "none": "Predictors and responses were centred, and not scaled.",
}
_TAU = (
    "The parameter τ is the ratio of the responses' own noise variance to the predictors' "
    "measurement-error variance, and τ = ∞ gives least squares."
)
_LOSSES = {
    "mc": "the mean-covariance criterion{}, which allows for measurement error in the predictors",
    "likelihood": "the negative Gaussian log-likelihood of the mean-covariance model{}",
    "ca": "a convex approximation of the mean-covariance criterion{}, with its weights fixed at a "
    "pilot fit",
    "coco": "the CoCoLasso loss{}, which corrects for measurement error in the predictors",
}
_RULES = {
    "min": "the model with the least error",
    "1se": "the largest λ within one standard error of the least error",
}


def methods(subject: Subject) -> tuple[str, list[Reference]]:
    """Return the paragraph, and the references that it cites in alphabetical order."""
    result, cite = subject.result, Citations()
    version = f"The analysis used mcreg {result.run['version']}."
    first, *others = _describe(result, subject, cite)
    sentences = [first, *measurement.methods(result, cite), *others, version]
    return " ".join(sentences), sorted(cite.cited)


def _data(result: Tables) -> Iterator[str]:
    options, sizes = result.options, result.sizes
    yield (
        f"We regressed {count(sizes.q, 'response')} on {count(sizes.p, 'predictor')} in "
        f"{count(sizes.n, 'sample')}."
    )
    yield from _exclusions(result)
    if "scale" in options:
        yield _SCALES[options["scale"]]
    covariates = list(result.covariates)
    if isinstance(result, Record):  # A result with fits knows which covariates were dropped.
        covariates = list(dict.fromkeys(term.covariate for term in result.schema.terms))
    if covariates:
        yield f"The model was adjusted, without penalty, for {joined(covariates)}."
    if options["weights"]:
        yield f"The samples were weighted by {options['weights']}."
    if "predictors" in result.inputs:
        yield "Penalty factors or relative error variances were set for individual predictors."
    if options["impute"]:
        given = (
            "given the correlated predictors"
            if "background" in options
            else "in the training samples"
        )
        yield f"Any missing values of a predictor were replaced by its mean {given}."
    if result.notice("missing_responses"):
        yield "Missing responses were left out of the loss, and were not imputed."


def _exclusions(result: Tables) -> Iterator[str]:
    options = result.options
    if subset := options.get("subset"):
        yield f"Only the samples with {joined(subset)} were used."
    # Where samples have ids, a result keeps only the number of those that were left out.
    ids = options.get("ignored_ids", {}).get("count")
    by_row = result.notice("ignored_samples") and not ids
    left_out = [
        f"the sample in row {name.removeprefix('row:')}"
        if by_row and name.removeprefix("row:").isdigit()
        else f"'{name}'"
        for name in options.get("ignore", ())
    ]
    if left_out := left_out + ([f"{count(ids, 'named sample')}"] if ids else []):
        yield f"We left out {joined(left_out)}."
    if limit := options.get("below_limit"):
        yield f"Values below a detection limit were handled by the rule '{limit}'."
    if condition := options.get("validation"):
        yield (
            f"The further samples with {condition} took no part in the fitting or the tuning, and "
            "served for validation."
        )


def _loss_reference(options: Settings) -> str:
    loss = options.get("loss", "mc")
    return "" if is_least_squares(options) else "coco" if loss == "coco" else "mean-covariance"


def _estimator(options: Settings, cite: Citations, plain: bool = False) -> Iterator[str]:
    loss, names = "the residual sum of squares", members(options["penalty"])
    if plain and _loss_reference(options) == "mean-covariance":
        loss += f", which is the mean-covariance criterion{cite('mean-covariance')} at τ = ∞"
    elif not is_least_squares(options):
        loss = _LOSSES.get(options["loss"], f"the loss {options['loss']}")
        loss = loss.format(cite(_loss_reference(options)) if "{}" in loss else "")
    penalties = [
        f"the {penalty_title(name)} penalty{cite(name)}" for name in names if name != "none"
    ]
    penalty = joined(penalties + ["no penalty"] * ("none" in names), "or")
    yield f"The coefficients were estimated by minimising {loss}, with {penalty}."
    if penalties:
        yield "The parameter λ is the strength of the penalty."
    if _loss_reference(options) == "mean-covariance":
        yield _TAU
    if variances := options["error_variance"]:
        values = joined(list(map(typeset, variances)), "or")
        yield f"The measurement-error variance was taken to be {values}."
    yield from _variants(options, names, cite)


def _variants(options: Settings, penalties: tuple[str, ...], cite: Citations) -> Iterator[str]:
    if "sparse-group" in penalties:
        yield f"The lasso's share of the sparse-group penalty was {options['mix']:g}."
    if options["concavity"]:
        yield f"The concavity parameter was {options['concavity']:g}."
    if (alpha := options["alpha"]) < 1:
        yield f"An elastic-net ridge term was added{cite('elastic net')}, with α = {alpha:g}."
    if options["adaptive"]:
        yield f"The penalty had adaptive weights{cite('adaptive')} from a pilot fit."
    if options["reweight"]:
        yield "The penalty was reweighted by empirical Bayes, pooling evidence over the responses."
    if rank := options["rank"]:
        limit = "a tuned value" if rank == "auto" else joined(list(map(str, rank)), "or")
        yield f"The rank of the coefficient matrix was limited to {limit}{cite('reduced rank')}."
    if most := options["max_predictors"]:
        yield f"The model was limited to {count(most, 'predictor')}."
    if options["per_response"]:
        yield "Each response had its own λ."


def _folds(result: Tables) -> str:
    options, text = result.options, f"{result.sizes.folds}-fold cross-validation"
    if options["foldid"]:
        return f"{text} on the folds in {options['foldid']}"
    details = [f"random seed {options['seed']}"]
    details += [f"repeated {options['repeats']} times"] * (options["repeats"] > 1)
    details += [f"with the samples of each {options['groups']} kept in one fold"] * bool(
        options["groups"]
    )
    return f"{text} ({', '.join(details)})"


def _paired_test(tail: float, cite: Citations) -> str:
    return (
        f"a two-sided paired t test over the folds at the {2 * tail:.0%} level, corrected for "
        f"overlapping training sets{cite('paired test')}"
    )


def _tuned(record: Record) -> list[str]:
    """Name the parameters that took more than one value on the grid."""
    names = {"penalty": "the penalty", "lambda": "λ", "tau": "τ", "rank": "the rank"}
    names["error_variance"] = "the measurement-error variance"
    if record.options.get("select") == "blend":
        del names["penalty"]
    return [names[axis] for axis, size in record.path.filter(names).nunique().items() if size > 1]


def _tau_values(record: Record) -> Iterator[str]:
    options, values = record.options, sorted(set(record.path["tau"]), reverse=True)
    if _loss_reference(options) != "mean-covariance":
        return
    text, unpenalised = joined(list(map(typeset, values))), options["penalty"] == "none"
    if len(values) > 1:
        yield f"The values of τ were {text}."
    elif LOSSES[options["loss"]].estimates_tau and unpenalised and not options["tau"]:
        yield "τ was estimated by maximum likelihood."
    else:
        yield f"τ was fixed at {text}."


def _model(subject: Subject) -> Iterator[str]:
    if point := subject.point_if_any:
        if not subject.shows_selected:
            yield f"The model reported here ({subject.describe(point)}) was chosen by the analyst."
        elif each := point.get("members"):
            parts = [f"{one['weight']:.2f} ({subject.describe(one)})" for one in each]
            yield f"The weights were {joined(parts)}."
        else:
            samples = "training " * ("validation" in subject.result.options) + "samples"
            yield f"The final model ({subject.describe(point)}) was fitted to all the {samples}."


@singledispatch
def _describe(record: Any, subject: Subject, cite: Citations) -> Iterator[str]:
    """Describe a result of `fit`. The functions below register the other kinds."""
    options = record.options
    yield from _data(record)
    if name := options.get("method"):
        yield f"We fitted the method {_method(name, options, cite)}."
        preset = METHODS.get(name, {})
        untuned = preset.get("penalty") == "none" and "tau" in preset
        if ("estimator" not in method_options(name) or "tuned" in preset) and not untuned:
            yield f"It was tuned by {Selection.folds}-fold cross-validation."
        if "components" in record.selected:
            yield f"It had {count(record.selected['components'], 'component')}."
        return
    yield from _estimator(options, cite, verdicts.has_infinite_tau(subject.point_if_any))
    yield from _tau_values(record)
    if options["criterion"] and (tuned := _tuned(record)):
        yield f"We selected {joined(tuned)} by the least {options['criterion'].upper()}."
    yield from _model(subject)


@_describe.register
def _cv(record: CvRecord, subject: Subject, cite: Citations) -> Iterator[str]:
    options, tuned = record.options, _tuned(record)
    yield from _data(record)
    yield from _estimator(options, cite, verdicts.has_infinite_tau(subject.point_if_any))
    yield from _tau_values(record)
    aim = f"We tuned {joined(tuned)}" if tuned else "We estimated the prediction error"
    yield f"{aim} by {_folds(record)}, using the {verdicts.measure(record)}."
    yield "Means and scales were estimated within each training set."
    if options["select"] == "blend":
        yield (
            "One model for each penalty, at or somewhat below its best λ, entered a "
            f"weighted average. Its nonnegative weights were fitted by stacking{cite('stacking')}, "
            "and its error in each fold was measured with weights from the other folds."
        )
    elif tuned:
        yield f"We selected {_RULES[options['select']]}."
    yield from _model(subject)
    if record.tau_test:
        yield f"The best finite τ was compared with τ = ∞ by {_paired_test(TAU_TAIL, cite)}."
    if subject.shows_selected:
        if record.expected_error is not None:
            ratio = ", and for the bias of a ratio to the variance" * (options["scale"] == "both")
            yield (
                "The expected error on new samples is the cross-validation error, corrected for "
                "the optimism of tuning (by a bootstrap over the folds) and for the smaller size "
                f"of the training sets{ratio}."
            )
        has_intervals = bool(record.by_response["r2_lower"].notna().any())
        intervals = ", with 95% intervals by the delta method" * has_intervals
        yield f"R² was computed from the out-of-fold predictions{intervals}."


def _method(name: str, options: Settings, cite: Citations) -> str:
    """Describe a named method, with the references for its loss, penalties and variants."""
    preset = method_options(name, options["tau"])
    keys = [_loss_reference(preset), *members(preset["penalty"])] * ("estimator" not in preset)
    keys += ["pls"] * (name == "pls")
    keys += ["reduced rank"] * ("rank" in preset) + ["stacking"] * ("select" in preset)
    description = describe_method(name, options["tau"], symbols=True)
    return name + cite(*keys, note=description)


def _methods(options: Settings, cite: Citations) -> Iterator[str]:
    described = [_method(name, options, cite) for name in options["methods"]]
    yield f"The {'methods were' if len(described) > 1 else 'method was'} {joined(described)}."
    if values := [typeset(tau) for tau in taus(options)]:
        yield f"Unless a method fixes τ, its values were {joined(values)}."


@_describe.register
def _compare(result: CompareRecord, subject: Subject, cite: Citations) -> Iterator[str]:
    options = result.options
    yield from _data(result)
    yield from _methods(options, cite)
    if options["error_variance"] is not None:
        yield f"The known measurement-error variance was {typeset(options['error_variance'])}."
    yield (
        "Test errors were estimated by nested cross-validation. The outer loop was "
        f"{_folds(result)}. Within each training set, {options['inner_folds']}-fold "
        f"cross-validation selected {_RULES[options['select']]}. The error was the "
        f"{verdicts.measure(result)}. Each method was compared with the best by "
        f"{_paired_test(METHOD_TAIL, cite)}."
    )


@_describe.register
def _infer(result: InferRecord, subject: Subject, cite: Citations) -> Iterator[str]:
    yield from _data(result)
    yield from effects.wording(result).methods(result, cite)


@_describe.register
def _stability(result: StabilityRecord, subject: Subject, cite: Citations) -> Iterator[str]:
    options, control = result.options, result.control
    yield from _data(result)
    yield from _estimator(options, cite)
    if _loss_reference(options) == "mean-covariance":
        yield f"τ was fixed at {typeset(float(options['tau']))}."
    related = f", with each {options['groups']} kept in one half" * bool(options["groups"])
    yield (
        f"We applied stability selection{cite('stability', 'complementary pairs')} to "
        f"{count(options['pairs'], 'pair')} of complementary half-samples (random seed "
        f"{options['seed']}{related}). Each half-sample kept the first "
        f"{count(control.per_half, control.unit)} to enter its path, and those kept by at least "
        f"{100 * options['threshold']:g}% of the half-samples were selected. This bounds the "
        f"expected number of false selections by {control.bound:.2g}."
    )


@_describe.register
def _study(result: StudyRecord, subject: Subject, cite: Citations) -> Iterator[str]:
    options = result.options
    source = "" if options["model"] == "sparse-rank" else cite("mean-covariance")
    sizes = [f"{letter} = {size:,}" for letter, size in result.fixed_sizes.items()]
    yield (
        f"We simulated {count(options['replicates'], 'data set')} from model {options['model']}"
        f"{source}, with {joined(sizes)}, at each setting "
        f"({', '.join(map(typeset, options['setting']))}; random seed {options['seed']})."
    )
    yield _SCALES["none"]
    yield from _methods(options, cite)
    yield f"Any tuning parameters were chosen by {options['folds']}-fold cross-validation."
