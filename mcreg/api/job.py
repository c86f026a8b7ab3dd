"""What every command that writes a folder does before and after its own work."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mcreg.api.preparation import prepared
from mcreg.api.result import Findings
from mcreg.arrays import Ints
from mcreg.assessment.data_notices import about_calibration, about_replicates
from mcreg.data.duplicates import copies, with_copies_grouped
from mcreg.data.regression_calibration import RegressionCalibration, calibrated
from mcreg.data.schema import LabelledData
from mcreg.io.samples.ids import Side
from mcreg.io.samples.inputs import Inputs, read_inputs
from mcreg.io.samples.sample_sheet import in_order
from mcreg.notices import Notice, notify
from mcreg.options import InputOptions, Options, Run, Selection, SheetOptions
from mcreg.parallel.journal import Journal
from mcreg.parallel.workers import Workers, workers
from mcreg.results import folder as folders
from mcreg.results.files import FILES, to_json
from mcreg.selection.folds import Folds, outer_folds, require_training_samples

_Outcome = TypeVar("_Outcome", bound=Findings)


class Job:
    """A job claims its folder before any work, and keeps finished tasks until it has written."""

    def __init__(self, options: Options, resolved: dict[str, Any], **facts: Any) -> None:
        """`resolved` has the values of options that were left to the command."""
        self.options, self._run, command = options, options[Run], options.command
        self.description = folders.describe(command, to_json(self._recorded() | resolved)) | facts
        self.notices: list[Notice] = []
        self._journal = None
        if (out := self._run.out) is not None:
            folders.claim(Path(out), self.description, FILES[command], self._run.overwrite)
            self._journal = Journal(folders.scratch(Path(out), self.description))

    def _recorded(self) -> dict[str, Any]:
        """The options as run.json lists them. With the inputs, they tell one run from another."""
        return self.options.recorded()

    def workers(
        self, unit: str = "fits", processes: bool = False
    ) -> AbstractContextManager[Workers]:
        run = self._run
        return workers(run.jobs, run.quiet, run.scheduler, self._journal, unit, processes)

    def manifest(self, **facts: Any) -> dict[str, Any]:
        """The content of run.json."""
        lists: dict[str, list[str]] = {}
        for notice in self.notices:
            for key, names in notice.lists.items():
                lists.setdefault(key, []).extend(names)
        notices = {
            "notices": [notice.text() for notice in self.notices],
            "notice_details": [notice.to_json() for notice in self.notices],
        }
        return self.description | facts | notices | {"lists": lists}

    def finish(self, outcome: _Outcome) -> _Outcome:
        if self._run.out is not None and self._journal:
            outcome.save(self._run.out, self._run.overwrite)
            self._journal.discard()
        return outcome


class DataJob(Job):
    """A job on a data set. Duplicated samples form groups, so that no split can separate them."""

    def __init__(
        self, options: Options, training: LabelledData, inputs: dict[str, Any],
        foldid: list[str] | None = None,
    ) -> None:  # fmt: skip
        sizes = dict(zip("npq", training.data.shape, strict=True))
        sizes["covariates"] = len(training.schema.terms)
        levels = {name: len(each) for name, each in training.schema.levels.items()}
        super().__init__(options, {}, inputs=inputs, sizes=sizes, covariate_levels=levels)
        self._foldid, self._copies = foldid, copies(training.data)
        self.adopt(training)
        self.notices += about_replicates(training.data)
        self.calibration: RegressionCalibration | None = None
        self.fold_labels: list[str] = []
        self.naming: Side | None = None  # the table that named the samples

    def adopt(self, training: LabelledData) -> None:
        """Work on these data, which have the same samples as any before."""
        self._as_given = training.data
        self.training = replace(training, data=with_copies_grouped(training.data, self._copies))
        self.measured = self.training  # It stays as it is when `training` is calibrated.

    def calibrate(self) -> None:
        """Go on with the expected true predictors, if the data ask for that."""
        self.calibration, data = calibrated(self.measured.data)
        self.training = replace(self.measured, data=data)
        self.notices += about_calibration(self.calibration, self.measured.schema)

    def sheet(self, rows: Ints) -> dict[str, list[str]]:
        """The columns of the sample sheet that the job uses, at some rows."""
        return {}

    def validation(self) -> LabelledData | None:
        """The samples that are only scored, as they were measured."""
        return None

    def folds(self) -> Folds:
        """The folds, which `fold_labels` then names."""
        data = self.training.data
        if self._foldid:
            self.fold_labels = in_order(self._foldid)
            place = {label: i for i, label in enumerate(self.fold_labels)}
            folds = Folds(np.array([[place[label] for label in self._foldid]]))
        else:
            folds = outer_folds(self._as_given, data, self.options[Selection])
            self.fold_labels = [str(number + 1) for number in range(folds.per_repeat)]
        require_training_samples(data, folds)
        self.description["sizes"]["folds"] = len(self.fold_labels)
        self.notice_copies(folds.assignment[0])
        return folds

    def notice_copies(self, folds: Ints | None = None) -> None:
        """Tell of duplicated samples, unless the user's own groups already hold them together."""
        rows, originals = self._later_copies()
        self._notice_copies(
            separated=folds is not None and bool((folds[rows] != folds[originals]).any())
        )

    def without_copies(self) -> LabelledData:
        """The user's own data and groups, in which a repeated sample counts only once."""
        self._notice_copies(dropped=True)
        weights = self._as_given.weights.copy()
        weights[self._later_copies()[0]] = 0
        return replace(self.training, data=replace(self._as_given, weights=weights))

    def _later_copies(self) -> tuple[Ints, Ints]:
        """The samples that repeat an earlier one from another group, and those earlier samples."""
        groups = self._as_given.group_numbers
        labels = np.arange(groups.size) if self._copies is None else self._copies
        originals = np.unique(labels, return_index=True)[1][labels]
        rows = np.flatnonzero(groups != groups[originals])
        return rows, originals[rows]

    def _notice_copies(self, **treatment: bool) -> None:
        (rows, originals), ids = self._later_copies(), self.training.samples
        if rows.size:
            pair, names = [ids[originals[0]], ids[rows[0]]], [ids[row] for row in rows]
            facts = {"count": rows.size, "samples": pair, "names": names}
            self.notices.append(Notice("duplicated_samples", **facts, **treatment))


class TableJob(DataJob):
    """A job on the user's tables."""

    def __init__(self, options: Options, x: Any, y: Any) -> None:
        files, measurement = options[InputOptions], options.measurement
        average = options.command == "infer"
        inputs = read_inputs(x, y, files, options[SheetOptions], measurement, average)
        self._validation: Inputs | None = None
        if condition := options[SheetOptions].validation:
            inputs, self._validation = inputs.split(condition)
        self._inputs = inputs
        self.transforms, self.options = measurement.transform or ("none",), options
        super().__init__(
            options, self.transformed(self.transforms[0]), inputs.log.inputs, inputs.foldid
        )
        self.naming, self.genome_map = inputs.naming, inputs.genome_map
        for notice in inputs.log.notices:
            if notice.code == "unmatched_ids":  # A result holds no id that it left out.
                if notice.fields["named"] and not self._run.quiet:
                    notify(Notice(notice.code, **notice.fields, unstored=True))
                notice = notice.without_ids()
            self.notices.append(notice)

    def transformed(self, transform: str) -> LabelledData:
        return self._prepared(self._inputs, transform)

    def validation(self) -> LabelledData | None:
        if not self._validation:
            return None
        return self._prepared(self._validation, self.training.schema.transform)

    def _prepared(self, inputs: Inputs, transform: str) -> LabelledData:
        x, y = (side.table.label for side in inputs.sides)
        raw = LabelledData(inputs.data, inputs.schema, inputs.samples)
        return prepared(
            raw, inputs.measurements, self.options, transform, (x, y), inputs is self._inputs
        )

    def _recorded(self) -> dict[str, Any]:
        """The ids in --ignore and --subset give way to their number and a hash of what remains."""
        recorded = super()._recorded()
        if ids := self._inputs.log.ignored_samples:
            for option in recorded.keys() & {"ignore", "subset"}:
                recorded[option] = [entry for entry in recorded[option] if entry not in ids]
            recorded["ignored_ids"] = {"count": len(ids), "kept_sha256": self._inputs.digest()}
        return recorded

    def sheet(self, rows: Ints) -> dict[str, list[str]]:
        return self._inputs.sheet.texts(rows)
