"""From a fitted model to a `Result`, with its tables, its notices and its data for plots."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from mcreg.api.job import DataJob
from mcreg.api.result import CvResult, Result
from mcreg.assessment import data_notices, fit_notices, plot_data, tables, validation
from mcreg.assessment.reliability import reliability_table
from mcreg.data.scaling import Scaling
from mcreg.data.schema import LabelledData
from mcreg.data.transformations import restored
from mcreg.estimators.base import FittedModel
from mcreg.estimators.coefficients import Factored
from mcreg.estimators.components import components, with_scores
from mcreg.estimators.path_fit import PathFit
from mcreg.estimators.penalised import Paths
from mcreg.notices import Notice
from mcreg.options import Grid, InputOptions, Model, Selection
from mcreg.results.record import Point
from mcreg.selection.cross_validation import Search
from mcreg.uncertainty.accuracy import accuracy
from mcreg.uncertainty.calibration import Calibration
from mcreg.uncertainty.cohort import TrainingMoments
from mcreg.uncertainty.diagnostics import TrainingSpan
from mcreg.uncertainty.expected_error import expected_error
from mcreg.uncertainty.extrapolation import TrainingRange

_UNVALIDATED = {"min": None, "one_se": None}


def path_result(job: DataJob, paths: Paths) -> Result:
    """The result of `fit`. It selects a model only by a criterion, or from a grid of one point."""
    selects = paths.chosen.judgement or len(paths.fits) == 1
    selected = tables.point(paths.chosen) | _UNVALIDATED if selects else None
    notices = fit_notices.about_paths(paths, job.options[Model], job.options[Grid])
    result = _result(job, paths.fits, selected, paths.scaling, notices)
    return _completed(job, result, paths.scaling)


def method_result(job: DataJob, model: FittedModel, name: str) -> Result:
    """The result of `fit --method`, which is one model on no path."""
    training = job.training
    scaling = Scaling(training.data.weighted(), job.options[Model].scale)
    selected = tables.point(model) | {"method": name} | _UNVALIDATED
    notices = [Notice(code, method=name) for code in model.warnings]
    result = _result(job, [], selected, scaling, notices)
    result.matrices["coefficients"] = model.matrix(training.data.shape[1])
    return _completed(job, result, scaling)


def cv_result(
    job: DataJob, search: Search, by_transform: dict[str, Search] | None = None
) -> Result:
    """`by_transform` has every search, if a transformation was selected too."""
    job.calibrate()
    training, winner = job.training, search.winner
    (_, p, _), schema, selected = training.data.shape, training.schema, search.selected
    chosen = tables.validated_point(selected, schema)
    best, one_se = (tables.selected_point(each, schema) for each in (winner.best, winner.one_se))
    fits = [point.model for each in search.penalties for point in each.points]
    shares = tables.sample_shares(search, training)
    notices = [
        *fit_notices.about_search(search, training, job.options[Model], job.options[Grid]),
        *fit_notices.about_dominant_samples(shares, training),
    ]
    result = _result(job, fits, chosen | {"min": best, "one_se": one_se}, search.scaling, notices)
    calibration = Calibration.of(training.data, selected.predictions[0])
    rivals = [each for each in (by_transform or {}).values() if each is not search]
    result.run |= _assessment(job, search, rivals)
    if by_transform:
        result.tables["transforms"] = tables.transform_table(by_transform, search)
    result.tables |= tables.cv_tables(result.path, search, training, job.fold_labels, calibration)
    result.tables["cv_samples"] = shares
    result.matrices |= calibration.matrices()
    if selected.members:
        result.matrices["coefficients"] = selected.model.matrix(p)
    result = _completed(job, result, search.scaling)
    if held := job.validation():
        result.tables |= _validation_tables(job, result, held)
    return result


def _validation_tables(job: DataJob, result: Result, held: LabelledData) -> tables.Tables:
    assert result.selected
    data = job.calibration.apply(held.data) if job.calibration else held.data
    predicted, span = (
        result.fit_at(result.selected).predict(data),
        TrainingSpan.from_matrices(result.matrices),
    )
    distances = span.distances(data, np.arange(data.shape[1]))
    return {
        "validation_responses": validation.by_response(held, predicted),
        "validation_observed": validation.by_sample(held, data.y),
        "validation_predictions": validation.by_sample(held, predicted),
        "validation_samples": validation.distance_table(distances, held.samples),
    }


def _assessment(job: DataJob, search: Search, rivals: list[Search]) -> dict[str, Any]:
    """The entries of run.json that judge the selected model."""
    model, winner = job.options[Model], search.winner
    facts: dict[str, Any] = {"empty": {"error": winner.empty.error, "se": winner.empty.se}}
    if not model.known_error_variance:  # that error is for error-free predictors, not new samples
        one_se, relative = job.options[Selection].select == "1se", model.scale == "both"
        facts["expected_error"] = expected_error(
            search, job.training.data, one_se, relative, rivals
        )
    if test := winner.tau_test:
        facts["covariance_model"] = asdict(test)
    return facts


def _result(
    job: DataJob, fits: list[PathFit], selected: Point | None, scaling: Scaling,
    notices: Iterable[Notice],
) -> Result:  # fmt: skip
    training, limits = job.training, TrainingRange.of(job.training.data)
    schema = replace(
        training.schema,
        steps=scaling.steps_for(gaps=bool(job.options[InputOptions].impute)),
        x_unit=scaling.x_unit.tolist(),
        y_unit=scaling.y_scale.tolist(),
        phi=scaling.phi(training.data.error_variance).tolist(),
    )
    if job.calibration:  # These notices are about the values as they were measured.
        measured = Scaling(job.measured.data.weighted(), "both")
        job.notices += data_notices.about_data(job.measured, measured)
    else:
        job.notices += data_notices.about_data(training, scaling, limits)
    job.notices += [*data_notices.about_model(training, job.options[Model], scaling), *notices]
    path = {"path": tables.path_table(fits)} if fits else {}
    matrices = limits.matrices() | TrainingMoments.of(scaling).matrices()
    matrices["empty"] = scaling.fixed_effects()
    matrices |= scaling.undetermined.matrices() if scaling.undetermined else {}
    matrices |= job.calibration.matrices() if job.calibration else {}
    kind = CvResult if job.options.command == "cv" else Result
    return kind(
        job.manifest(), path | reliability_table(job.measured), schema, [*fits], selected, matrices
    )


def _completed(job: DataJob, result: Result, scaling: Scaling) -> Result:
    """Add what concerns single samples: their predictions, their scores and their plot data."""
    training, data, predicted = job.training, job.training.data, None
    if result.selected:
        (model,) = with_scores([result.fit_at(result.selected)], data, scaling)
        result.matrices |= TrainingSpan.of(model, data, scaling).matrices()
        if isinstance(model.b, Factored) and model.b.rank:
            result.tables |= tables.component_tables(components(model.b, result.schema), training)
        if result.validated:
            predicted = result.tables["cv_predictions"].to_numpy()
        else:
            predicted = model.predict(data)
            errors = accuracy(result.schema.responses, data.y, predicted[None], data.weights)
            result.tables["fit_responses"] = errors
    rows = plot_data.plotted_rows(data)
    result.tables |= plot_data.plot_tables(training, rows, job.sheet(rows), predicted)
    result.fits = with_scores(result.fits, data.take(rows), scaling)
    plot_data.keep_origins(result, training, job.naming)
    if result.validated and (step := result.schema.y_transform):
        result.tables["cv_predictions"] = result.tables["cv_predictions"].transform(
            restored, step=step
        )
    return result
