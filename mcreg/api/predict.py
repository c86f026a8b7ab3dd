"""`Result.predict`: from new samples to predictions, their intervals or their errors."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcreg.api.new_cohort import completed, tell_differences, with_transformations
from mcreg.arrays import Bools, Floats
from mcreg.assessment.validation import distance_table, with_calibration_measures
from mcreg.data.regression_calibration import RegressionCalibration
from mcreg.data.transformations import mixes_columns, restored
from mcreg.errors import InputError, flag
from mcreg.estimators.base import FittedModel
from mcreg.io.samples.new_samples import NewSamples, read_new_samples
from mcreg.notices import Notice, notify
from mcreg.options import Choice, NewData, Options, Prediction, ReadOptions
from mcreg.report.plots.subject import Cohort
from mcreg.results.csv_writer import write_csv
from mcreg.results.lookup import look_up
from mcreg.results.record import Record
from mcreg.results.single_file import require_not_among, whole_file
from mcreg.uncertainty.accuracy import accuracy, gains
from mcreg.uncertainty.calibration import Calibration
from mcreg.uncertainty.cohort import unmeasured
from mcreg.uncertainty.conditional import ResidualModel
from mcreg.uncertainty.diagnostics import TrainingSpan
from mcreg.uncertainty.extrapolation import TrainingRange
from mcreg.uncertainty.intervals import samples_needed


def predict(record: Record, x: Any, options: Options) -> pd.DataFrame:
    schema, request, point = record.schema, options[Prediction], look_up(record, options[Choice])
    _require_support(record, request, record.is_selected(point))
    inputs = x, request.truth, request.given, request.samples
    require_not_among(request.diagnostics, "--diagnostics", inputs)
    if isinstance(x, pd.Series) and x.index.isin(schema.predictors).any():
        tables = {
            name: _as_row(getattr(request, name), x) for name in ("given", "truth", "samples")
        }
        x, request = _as_row(x, x), replace(request, **tables)
    model, reading = record.fit_at(point), options[ReadOptions]
    model, new = _read(record, model, x, request, reading)
    index = pd.Index(new.ids, name="id") if new.ids else None
    if isinstance(x, pd.DataFrame) and new.by_row:
        index = x.index[new.rows]
        new = replace(new, ids=list(map(str, index)))

    ids = new.labels if index is None else index.to_flat_index()

    diagnostics = None
    if record.is_selected(point) and TrainingSpan.stored_in(record.matrices):
        diagnostics = _diagnostics(record, model, new, request, ids)
        if request.diagnostics is True:
            return diagnostics
    predicted, half_widths = _predictions(record, model, new, request)
    if diagnostics is not None and request.diagnostics:
        with whole_file(Path(request.diagnostics).expanduser(), record.run) as stream:
            write_csv(diagnostics, stream)
    predicted, bounds = _in_original_units(record, predicted, half_widths)
    if new.truth is not None:
        return _errors(record, new, predicted, bounds)
    if not bounds:
        return pd.DataFrame(predicted, index, schema.responses)
    cells = {"id": np.repeat(ids, len(schema.responses)), "response": schema.responses * len(ids)}
    columns = {name: each.ravel() for name, each in ({"predicted": predicted} | bounds).items()}
    return pd.DataFrame(cells | columns)


def cohort(record: Record, options: Options) -> Cohort:
    """The new samples of a plot or a report."""
    files, point = options[NewData], look_up(record, options[Choice])
    request = Prediction(truth=files.truth, samples=files.samples, extrapolate=True)
    request = replace(request, impute=files.impute, new_levels=files.new_levels)
    model, new = _read(record, record.fit_at(point), files.newx, request, options[ReadOptions])
    predicted, _ = _predictions(record, model, new, request)
    labels, distances = (new.labels, record.schema.responses), None
    if record.is_selected(point) and TrainingSpan.stored_in(record.matrices):
        found = TrainingSpan.from_matrices(record.matrices).distances(new.data, new.available)
        distances = distance_table(found, new.labels)
    scored = None
    if new.truth is not None:
        errors = _errors(record, new, predicted, {}, as_fitted=True)
        scored = pd.DataFrame(new.truth, *labels), pd.DataFrame(predicted, *labels), errors
    return Cohort(scored, distances, new.data, new.available)


def _as_row(values: Any, sample: pd.Series) -> Any:
    """A series beside one new sample holds that sample's values, by name."""
    return values.to_frame(sample.name).T if isinstance(values, pd.Series) else values


def _require_support(record: Record, request: Prediction, selected: bool) -> None:
    asked = [name for name in ("given", "interval", "truth") if getattr(request, name) is not None]
    if request.diagnostics is True and asked:
        raise InputError(f"diagnostics=True returns no predictions, so leave out {flag(asked[0])}.")
    needs: dict[str, type[Calibration | TrainingSpan]] = {
        name: Calibration for name in asked if name != "truth"
    }
    if request.diagnostics:
        needs["diagnostics"] = TrainingSpan
    for option, stored in needs.items():
        if stored is Calibration and not record.validated:
            raise InputError(f"{flag(option)} needs out-of-fold residuals. Run mcreg cv for them.")
        if not selected:
            raise InputError(
                f"{flag(option)} works with the selected model only. Fit again, with "
                "options that select the model that you want."
            )
        if not stored.stored_in(record.matrices):
            raise InputError(
                f"This result does not hold what {flag(option)} needs. "
                f"Rerun mcreg {record.command}."
            )


def _read(
    record: Record, model: FittedModel, x: Any, request: Prediction, reading: ReadOptions
) -> tuple[FittedModel, NewSamples]:
    """Read the new samples, with the codes for missing values and extremes that training had."""
    trained = record.options
    keep_extremes = reading.keep_extremes or trained["keep_extremes"]
    reading = replace(reading, na=(*trained["na"], *reading.na), keep_extremes=keep_extremes)
    schema, calibration = record.schema, RegressionCalibration.from_matrices(record.matrices)
    needs_all = calibration or mixes_columns(schema.transform)
    needed = np.arange(len(schema.predictors)) if needs_all else model.in_use()[0]
    new = with_transformations(
        read_new_samples(x, request, schema, needed, reading), schema, needed
    )
    for notice in new.notices:
        notify(notice)
    new = replace(new, empty=unmeasured(new.data, new.available, needed))
    model, filled = completed(record, model, new, request)
    if calibration:
        new = filled = replace(filled, data=calibration.apply(filled.data))
    tell_differences(record, model, new)
    return model, filled


def _predictions(
    record: Record, model: FittedModel, new: NewSamples, request: Prediction
) -> tuple[Floats, Floats | None]:
    """The predictions, with the given responses in their cells, and the intervals' half-widths."""
    predicted, half_widths = model.predict(new.data), None
    given = np.full(predicted.shape, np.nan) if new.given is None else new.given
    _check_determined(record, np.isnan(predicted) & np.isnan(given))
    if new.given is not None or request.interval:
        calibration = Calibration.from_matrices(record.matrices)
        _check_given(record, new, calibration.surprising(given - predicted))
        predicted, widths = ResidualModel(calibration).predict(predicted, given, request.interval)
        if request.interval:
            half_widths = widths
            _check_level(record, np.isnan(widths), np.isnan(given), request.interval)
    if TrainingRange.stored_in(record.matrices):
        limits, schema = TrainingRange.from_matrices(record.matrices), record.schema
        wild = limits.with_given(limits.extrapolations(model, new.data), given, predicted)
        if wild.cells.any():
            variables = schema.fixed[1:] + schema.predictors + schema.responses
            notify(wild.notice(new.labels, variables, withheld=not request.extrapolate))
        if not request.extrapolate:
            predicted[wild.cells] = np.nan
    if (empty := new.empty).any():
        samples = np.array(new.labels)[empty].tolist()
        withheld = not request.extrapolate
        notify(Notice("unmeasured_samples", count=len(samples), samples=samples, withheld=withheld))
        predicted[empty[:, None] & np.isnan(given) & withheld] = np.nan
    return predicted, half_widths


def _in_original_units(
    record: Record, predicted: Floats, half_widths: Floats | None
) -> tuple[Floats, dict[str, Floats]]:
    """The predictions and any bounds. Under log1p, a response that was never negative stays so."""
    ends: list[Floats] = (
        [] if half_widths is None else [predicted - half_widths, predicted + half_widths]
    )
    if step := record.schema.y_transform:
        floor = (
            np.where(record.matrices["y_range"][0] >= 0, 0, -np.inf) if step == "log1p" else -np.inf
        )
        predicted, *ends = (restored(np.maximum(each, floor), step) for each in (predicted, *ends))
    return predicted, dict(zip(("lower", "upper"), ends, strict=False))


def _check_determined(record: Record, empty: Bools) -> None:
    if samples := int(empty.any(axis=1).sum()):
        responses = np.array(record.schema.responses)[empty.any(axis=0)].tolist()
        notify(Notice("undetermined_predictions", responses=responses, count=samples))


def _check_given(record: Record, new: NewSamples, surprising: Bools) -> None:
    if surprising.any():
        samples = np.array(new.labels)[surprising.any(axis=1)].tolist()
        responses = np.array(record.schema.responses)[surprising.any(axis=0)].tolist()
        notify(Notice("surprising_given", responses=responses, samples=samples, count=len(samples)))


def _check_level(record: Record, empty: Bools, wanted: Bools, level: float) -> None:
    if not empty.any():
        return
    units = "groups" if record.options.get("groups") else "samples"
    needed = samples_needed(level)
    if empty[wanted].all():
        raise InputError(
            f"An interval at the level {level:g} needs {needed:,} training {units}, and no "
            "response has so many. Lower --interval."
        )
    names = np.array(record.schema.responses)[empty.any(axis=0)].tolist()
    notify(Notice("empty_intervals", level=level, needed=needed, units=units, responses=names))


def _diagnostics(
    record: Record, model: FittedModel, new: NewSamples, request: Prediction, ids: Any
) -> pd.DataFrame:
    found = TrainingSpan.from_matrices(record.matrices).distances(new.data, new.available)
    flags, causes = found.flagged, np.array(record.schema.predictors, object)[found.predictors]
    unusual = TrainingRange.from_matrices(record.matrices).unusual_covariates(new.data.z)
    flags |= new.empty
    for row, covariate in np.argwhere(unusual):
        flags[row], causes[row] = True, record.schema.fixed[1 + covariate]
    if flagged := int(flags.sum()):
        unlisted = not request.diagnostics
        notify(Notice("unlike_training", count=flagged, total=len(new.rows), unlisted=unlisted))
    return pd.DataFrame(
        {
            "id": ids,
            "leverage": found.leverage,
            "leverage_limit": found.leverage_limit,
            "distance": found.distance,
            "distance_limit": found.distance_limit,
            "predictor": causes.tolist(),
            "flag": flags,
            "ratio": found.ratio,
        }
    )


def _errors(
    record: Record,
    new: NewSamples,
    predicted: Floats,
    bounds: dict[str, Floats],
    as_fitted: bool = False,
) -> pd.DataFrame:
    """Each response's accuracy over the cells that were predicted, and its intervals' coverage.

    The predictions are in the original units, unless they are `as_fitted`.
    """
    assert new.truth is not None
    step = None if as_fitted else record.schema.y_transform
    truth, given, weights = restored(new.truth, step), new.given, np.ones(len(predicted))
    if given is not None:
        truth = np.where(np.isnan(given), truth, np.nan)
        if np.isnan(truth).all():
            raise InputError(
                "--given holds every value of --truth, so no prediction can be scored."
            )
    table = accuracy(record.schema.responses, truth, predicted[None], weights)
    table = with_calibration_measures(table, truth, predicted, weights)
    if bounds:
        margin = pd.DataFrame(np.minimum(truth - bounds["lower"], bounds["upper"] - truth))
        table["coverage"] = (margin >= 0).where(margin.notna()).astype(float).mean()
        table["width"] = (
            pd.DataFrame(bounds["upper"] - bounds["lower"]).where(margin.notna()).mean()
        )
    if not record.schema.terms or (fixed := record.matrices.get("empty")) is None:
        return table
    empty = restored(fixed[0] + new.data.z @ fixed[1:], step)
    return table.assign(**gains(truth, predicted[None], empty[None], weights))
