"""`fit` and `cv`: from the user's tables and options to a result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError
from mcreg.io import folder as folders
from mcreg.io.inputs import Study, read_study
from mcreg.io.record import FILES, to_json
from mcreg.io.sample_sheet import in_order
from mcreg.model.coefficients import Factored
from mcreg.model.factors import factorise
from mcreg.model.path import Fit
from mcreg.model.problem import memory_needed
from mcreg.model.scaling import Scaling
from mcreg.options import Accuracy, Criterion, Files, Grid, Model, Run, Selection, Sheets, split
from mcreg.report import notices, tables
from mcreg.resources import require_memory, workers
from mcreg.result import Result
from mcreg.selection.criteria import trace
from mcreg.selection.folds import random_folds
from mcreg.selection.search import search


def fit(X: Any, Y: Any, **options: Any) -> Result:
    """Fit the path over the grids of λ and τ.

    `X` and `Y` are arrays, data frames or file names. The options are those of `mcreg fit`, as in
    `penalty="group", tau=[10, 1], n_lambda=20`; write `lambda_` for `--lambda`. Nothing is written
    unless `out` names a folder.
    """
    job = _Job("fit", X, Y, options)
    job.require_memory(folds=0)
    with workers(job.run.jobs, job.run.quiet) as pool:
        criterion = job.selection.criterion
        paths = trace(job.study.data, job.model, job.grid, criterion, job.accuracy, pool)
    result = job.result(paths.fits, paths.scaling, notices.about_paths(paths, job.model))
    if paths.judgements:
        result.tables["path"]["df"] = [judgement.df for judgement in paths.judgements]
        result.tables["path"]["criterion"] = [judgement.value for judgement in paths.judgements]
    if paths.chosen is not None:
        result.selected = tables.point(paths.fits[paths.chosen]) | {"min": None, "one_se": None}
    return job.finish(result, paths.scaling)


def cv(X: Any, Y: Any, **options: Any) -> Result:
    """Fit the path, cross-validate it, and select a model.

    It takes the arguments of `fit`, and `folds`, `repeats`, `seed`, `select` and `refine`.
    """
    job = _Job("cv", X, Y, options)
    study, selection = job.study, job.selection
    labels, folds = _folds(study, selection)
    job.require_memory(folds=len(folds) * len(labels))
    with workers(job.run.jobs, job.run.quiet) as pool:
        found = search(study.data, folds, job.model, job.grid, selection, job.accuracy, pool)
    fits, winner = [t.fit for each in found.validations for t in each.trials], found.winner
    result = job.result(
        fits, found.scaling, notices.about_search(found, study, job.model, job.grid)
    )
    result.run["sizes"]["folds"] = len(labels)
    result.run["empty"] = {"error": winner.empty.error, "se": winner.empty.se}
    by_sample = np.array(labels)[folds].tolist()
    result.tables |= tables.cv_tables(result.tables["path"], found, study, by_sample, labels)
    chosen, best, one_se = (
        tables.picked(pick, study.schema.responses, len(study.schema.predictors))
        for pick in (winner.chosen, winner.best, winner.one_se)
    )
    result.selected = chosen | {"min": best, "one_se": one_se}
    return job.finish(result, found.scaling)


def _folds(study: Study, selection: Selection) -> tuple[list[str], Ints]:
    """The folds' labels, and each sample's place among them in each repeat."""
    if study.foldid:
        labels = in_order(study.foldid)
        place = {label: i for i, label in enumerate(labels)}
        folds = np.array([[place[label] for label in study.foldid]])
    else:
        folds = random_folds(len(study.samples), study.data.groups, selection)
        labels = [str(number + 1) for number in range(selection.folds)]
    weighted = folds[:, study.data.weights > 0]
    if min(line.size - np.bincount(line).max() for line in weighted) < 2:
        raise InputError("A fold leaves fewer than 2 samples to train on. Use more folds.")
    return labels, folds


class _Job:
    """What `fit` and `cv` have in common, before and after their fitting."""

    def __init__(self, command: str, x: Any, y: Any, options: dict[str, Any]) -> None:
        own = Selection if command == "cv" else Criterion
        self.run, *groups = split(options, Run, Files, Sheets, Model, Grid, Accuracy, own)
        files, sheets, self.model, self.grid, self.accuracy, self.selection = groups
        self.study = study = read_study(x, y, files, sheets)
        self._imputes = bool(files.impute)
        in_effect = {
            key.rstrip("_"): value for group in groups for key, value in vars(group).items()
        }
        del in_effect["samples"], in_effect["predictors"]  # these are inputs
        (n, p), q = study.data.x.shape, study.data.y.shape[1]
        self.description = folders.describe(command, to_json(in_effect)) | {
            "inputs": study.log.inputs,
            "sizes": {"n": n, "p": p, "q": q, "covariates": len(study.schema.terms)},
        }
        if self.run.out is not None:
            folders.claim(Path(self.run.out), self.description, FILES, self.run.overwrite)

    def require_memory(self, folds: int) -> None:
        remedy = "Use fewer " + ("folds, repeats or " if folds > 5 else "") + "variables."
        require_memory(memory_needed(self.study.data, folds), "This job", remedy)

    def result(self, fits: list[Fit], scaling: Scaling, findings: Iterable[str]) -> Result:
        study, schema = self.study, self.study.schema
        if self._imputes:
            schema = replace(schema, x_means=scaling.x.mean.tolist())
        said = [*study.log.notices, *notices.about_data(study, scaling), *findings]
        run, path = self.description | {"notices": said}, tables.path_table(fits)
        return Result(run, schema, {"path": path}, [each.coefficients for each in fits], None)

    def finish(self, result: Result, scaling: Scaling) -> Result:
        b = result.selected and result.fit_at(result.selected).b
        if isinstance(b, Factored) and b.rank:
            result.tables |= tables.factor_tables(
                factorise(b, self.study.data, scaling), self.study
            )
        if self.run.out is not None:
            result.save(self.run.out, self.run.overwrite)
        return result
