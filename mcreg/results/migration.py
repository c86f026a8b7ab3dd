"""Bringing a result of format 1 or 2 to the current format. No other module knows of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcreg.io.samples.origins import Origin
from mcreg.notices import Notice
from mcreg.notices.wording import Audience
from mcreg.options.commands import options_of
from mcreg.results.files import keep_origin, plotted_ids
from mcreg.results.folder import FORMAT
from mcreg.results.record import Record, Tables

# The report needs the codes of these notices, which are known by their first words.
_CODES = {"Y lacks ": "missing_responses", "The model predicts no better than": "no_signal"}
_NOT_TRIED = (
    "No finite tau was tried, since the fit at tau = Inf had huge coefficients that cancel between "
    "collinear predictors."
)
_MEASURES = ["bias", "r", "r2_lower", "r2_upper"]
_OUT_OF_FOLD = ["r2_given", "r2_covariates", "r2_gain", "r2_gain_lower", "r2_gain_upper"]


def migrate(result: Tables) -> None:
    run = result.run
    if run["format"] == FORMAT:
        return
    notices = list(_notices(result))
    if run.get("covariance_model", {}).get("verdict") == "not tried":
        del run["covariance_model"]
        notices.append(Notice("other", text=_NOT_TRIED))
        run["notices"].append(_NOT_TRIED)
    run |= {"format": FORMAT, "notice_details": [notice.to_json() for notice in notices]}
    for key in ("covariate_levels", "lists"):
        run.setdefault(key, {})
    for option in options_of(result.command):
        if option.name in ("method", "keep_extremes", "calibrate", "y_transform"):
            result.options.setdefault(option.name, option.default)
    for name in result.tables.keys() & {"cv_responses", "fit_responses", "compare_responses"}:
        table = result.tables[name]
        table["rmse"] = table.get("rmse", np.sqrt(table["mse"]))
        for column in _MEASURES + _OUT_OF_FOLD * (name == "cv_responses"):
            table[column] = table.get(column, np.nan)
    if isinstance(result, Record):
        _add_origin(result)
        _add_variants_and_moments(result)


def _notices(result: Tables) -> Iterator[Notice]:
    """These formats stored only sentences. In format 1, a single notice could name samples."""
    sentences = result.run["notices"]
    shared = result.run.pop("public_notices", None) or [
        "Some ids were not in every file." if each.startswith("Left out: ") else each
        for each in sentences
    ]
    sources = sorted((each.source for each in result.inputs.values()), key=len, reverse=True)
    for sentence, text in zip(sentences, shared, strict=True):
        for source in sources:
            text = text.replace(source, Audience.REPORT.file(source))
        code = next((_CODES[start] for start in _CODES if sentence.startswith(start)), "other")
        yield Notice(code, text=text, full_text=sentence)


def _add_origin(record: Record) -> None:
    """Only the plotted samples' ids were stored, which are row numbers if no table had any."""
    if not (ids := plotted_ids(record)):
        return
    tables = [record.inputs[role] for role in "xy" if role in record.inputs]
    if all(each.read_as.endswith("no ids") for each in tables):
        origin, rows = Origin("X", [record.sizes.n], None), [np.array(ids, int) - 1]
    else:
        origin, rows = Origin("X", [], record.schema.id_column), []
    keep_origin(record, origin, rows, np.zeros(len(ids), bool))


def _add_variants_and_moments(record: Record) -> None:
    """A variant's name was its id or its position. The diagnostics held the predictors' moments."""
    if (schema := record.schema).counted_alleles:
        ids = [name.partition("@")[0] for name in schema.predictors]
        record.schema = replace(schema, variant_ids=ids, variant_positions=[""] * len(ids))
    if (span := record.matrices.get("span_standardisation")) is not None:
        record.matrices["x_moments"] = np.array([span[0], 1 / np.where(span[1], span[1], np.inf)])
