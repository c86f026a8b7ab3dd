"""`fit` and `cv`: from the user's tables and options to a result."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcreg.arrays import Ints
from mcreg.errors import InputError, RunError
from mcreg.io import folder as folders
from mcreg.io.inputs import Study, read_study
from mcreg.io.record import FILES, to_json
from mcreg.io.sample_sheet import in_order
from mcreg.model.path import Fit, fit_paths
from mcreg.model.problem import Problem, memory_needed
from mcreg.options import Accuracy, Files, Grid, Model, Run, Selection, Sheets, split
from mcreg.report import notices, tables
from mcreg.resources import require_memory, workers
from mcreg.result import Result
from mcreg.selection.cross_validation import CrossValidation
from mcreg.selection.folds import random_folds


def fit(X: Any, Y: Any, **options: Any) -> Result:
    """Fit the path over the grids of λ and τ.

    `X` and `Y` are arrays, data frames or file names. The options are those of `mcreg fit`, as in
    `penalty="group", tau=[10, 1], n_lambda=20`; write `lambda_` for `--lambda`. Nothing is written
    unless `out` names a folder.
    """
    job = _Job("fit", X, Y, options)
    with workers(job.run.jobs, job.run.quiet) as pool:
        fits = fit_paths(job.problem(folds=0), job.grid, job.accuracy, pool)
    if not any(each.converged for each in fits):
        raise RunError("No fit converged. Raise --max-iter, or try a larger --lambda or --tau.")
    job.notices += notices.about_fits(fits)
    result = job.result(fits)
    if len(fits) == 1:
        only = tables.point(job.model.penalty, fits[0], None)
        result.selected = only | {"min": None, "one_se": None}
    return job.finish(result)


def cv(X: Any, Y: Any, **options: Any) -> Result:
    """Fit the path, cross-validate it, and select a model.

    It takes the arguments of `fit`, and `folds`, `repeats`, `seed`, `select` and `refine`.
    """
    job = _Job("cv", X, Y, options)
    study, selection = job.study, job.selection
    labels, folds = _folds(study, selection)
    with workers(job.run.jobs, job.run.quiet) as pool:
        problem = job.problem(folds=len(folds) * len(labels))
        search = CrossValidation(study.data, problem, folds, job.model, job.accuracy, pool)
        validation = search.run(job.grid, selection)
    job.notices += notices.about_validation(validation, study, problem.scaling, job.grid)
    result = job.result([trial.fit for trial in validation.trials])
    result.run["sizes"]["folds"] = len(labels)
    result.run["empty"] = {"error": validation.empty.error, "se": validation.empty.se}
    by_sample = np.array(labels)[folds].tolist()
    result.tables |= tables.cv_tables(result.tables["path"], validation, study, by_sample, labels)
    chosen, best, one_se = (
        tables.point(job.model.penalty, trial.fit, trial.score)
        for trial in (validation.chosen, validation.best, validation.one_se)
    )
    result.selected = chosen | {"min": best, "one_se": one_se}
    return job.finish(result)


def _folds(study: Study, selection: Selection) -> tuple[list[str], Ints]:
    """The folds' labels, and each sample's place among them in each repeat."""
    if study.foldid:
        labels = in_order(study.foldid)
        place = {label: i for i, label in enumerate(labels)}
        folds = np.array([[place[label] for label in study.foldid]])
    else:
        folds = random_folds(len(study.samples), study.groups, selection)
        labels = [str(number + 1) for number in range(selection.folds)]
    weighted = folds[:, study.data.weights > 0]
    if min(line.size - np.bincount(line).max() for line in weighted) < 2:
        raise InputError("A fold leaves fewer than 2 samples to train on. Use more folds.")
    return labels, folds


class _Job:
    """What `fit` and `cv` have in common, before and after their fitting."""

    def __init__(self, command: str, x: Any, y: Any, options: dict[str, Any]) -> None:
        own = [Selection] if command == "cv" else []
        self.run, *groups = split(options, Run, Files, Sheets, Model, Grid, Accuracy, *own)
        files, sheets, self.model, self.grid, self.accuracy, *rest = groups
        self.selection: Selection = rest[0] if rest else Selection()
        self.study = study = read_study(x, y, files, sheets)
        self.schema, self.notices = study.schema, list(study.log.notices)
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

    def problem(self, folds: int) -> Problem:
        """The problem of all the data, once it is clear that the job can be done."""
        data = self.study.data
        remedy = "Use fewer " + ("folds, repeats or " if folds > 5 else "") + "variables."
        require_memory(memory_needed(data, folds), "This job", remedy)
        problem = Problem(data, self.model)
        problem.require_something_to_fit()
        self.notices += notices.about_data(self.study, problem.scaling)
        if self._imputes:
            self.schema = replace(self.schema, x_means=problem.scaling.x.mean.tolist())
        return problem

    def result(self, fits: list[Fit]) -> Result:
        run = self.description | {"notices": self.notices}
        path = tables.path_table(self.model.penalty, fits)
        return Result(run, self.schema, {"path": path}, [each.coefficients for each in fits], None)

    def finish(self, result: Result) -> Result:
        if self.run.out is not None:
            result.save(self.run.out, self.run.overwrite)
        return result
