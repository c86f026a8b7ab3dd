"""The results of the commands, fresh or loaded."""

from __future__ import annotations

import os
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcreg.api.public import Names, Place, Table, options_from, public
from mcreg.errors import InputError
from mcreg.io.patterns import expanded
from mcreg.notices.wording import Audience
from mcreg.options import Choice, Drawing, Layout, Listing, NewData, Options, Page, ReadOptions
from mcreg.report import summary
from mcreg.report.plots import FORMATS
from mcreg.results import folder as folders
from mcreg.results import kinds
from mcreg.results.files import BOX_PLOTS, write_models, write_tables
from mcreg.results.loading import read_result
from mcreg.results.lookup import look_up
from mcreg.results.record import Record, Tables
from mcreg.results.single_file import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcreg.report.plots.subject import Subject


class Findings(Tables):
    """The result of `compare`, `infer`, `stability` or `study`.

    `tables` holds the CSV files of its folder as data frames, by name, and `run` is its run.json.
    """

    folder: str | None = None  # where it was last saved or loaded

    def summary(self) -> str:
        """What the command prints, but with options spelled as keywords."""
        return summary.as_text(self, self.folder, Audience.PYTHON)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"

    def save(self, folder: Place, overwrite: bool = False) -> None:
        """Write the result folder. One that holds anything else needs `overwrite`."""

        def write(draft: Path) -> None:
            write_tables(draft, self.tables)
            self._write(draft)

        folders.publish(Path(folder).expanduser(), self.run, write, overwrite)
        self.folder = os.fspath(folder)

    @public("plot")
    def plot(
        self, kind: str | None = None, *, out: Place | None = None,
        responses: Names | None = None, color: str | None = None, title: str | None = None,
        width: float | None = None, height: float | None = None, newx: Table | None = None,
        truth: Table | None = None, samples: Table | None = None, impute: str | None = None,
        new_levels: str | None = None, select: str | None = None,
        penalty: str | None = None, error_variance: float | None = None, rank: int | None = None,
        tau: float | None = None, lambda_: float | None = None, id: str | None = None,
        match: str = "exact", transpose: str | None = None, na: Names = (), ignore: Names = (),
        subset: Names = (), x_columns: Names | None = None, y_columns: Names | None = None,
        x_long: Names | None = None, y_long: Names | None = None, below_limit: str | None = None,
        keep_extremes: bool = False, x_sheet: str | None = None, y_sheet: str | None = None,
        sep: str | None = None, dec: str | None = None, header: bool | None = None,
        x_sep: str | None = None, y_sep: str | None = None, x_dec: str | None = None,
        y_dec: str | None = None, x_header: bool | None = None, y_header: bool | None = None,
    ) -> Figure:  # fmt: skip
        """Draw the result.

        Parameters
        ----------
        kind : str, optional
            The kind of plot. The default is the first that the result and the options allow.
        out : str or path, optional
            A PNG, PDF or SVG file to write as well.
        {options}

        Returns
        -------
        Figure
            A matplotlib figure, made without pyplot.
        """
        options = options_from("plot", locals())
        form = out and Path(out).suffix[1:].lower()
        if out and form not in FORMATS:
            raise InputError(f"The name {out} must end in .png, .pdf or .svg.")
        from mcreg.report.plots.rendering import draw, render

        subject = self._subject(options)
        figure = draw(subject, kind, options[Layout])
        if out and form:
            with whole_file(Path(out).expanduser(), self.run) as stream:
                stream.buffer.write(render(figure, form))
        return figure

    @public("report")
    def report(
        self, out: Place | None = None, *,
        title: str | None = None, responses: Names | None = None, color: str | None = None,
        show_ids: bool = False, newx: Table | None = None, truth: Table | None = None,
        samples: Table | None = None, impute: str | None = None, new_levels: str | None = None,
        select: str | None = None, penalty: str | None = None, error_variance: float | None = None,
        rank: int | None = None, tau: float | None = None, lambda_: float | None = None,
        id: str | None = None, match: str = "exact", transpose: str | None = None, na: Names = (),
        ignore: Names = (), subset: Names = (), x_columns: Names | None = None,
        y_columns: Names | None = None, x_long: Names | None = None, y_long: Names | None = None,
        below_limit: str | None = None, keep_extremes: bool = False, x_sheet: str | None = None,
        y_sheet: str | None = None, sep: str | None = None, dec: str | None = None,
        header: bool | None = None, x_sep: str | None = None, y_sep: str | None = None,
        x_dec: str | None = None, y_dec: str | None = None, x_header: bool | None = None,
        y_header: bool | None = None,
    ) -> str:  # fmt: skip
        """Make one self-contained HTML page, with the conclusion, the plots and the methods.

        Parameters
        ----------
        out : str or path, optional
            A file to write the page to.
        {options}

        Returns
        -------
        str
            The page.
        """
        options = options_from("report", locals())
        if out and Path(out).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The name {out} must end in .html.")
        from mcreg.report.html import page

        subject = replace(self._subject(options), names_samples=bool(show_ids))
        html = page(subject, options[Page].title)
        if out:
            with whole_file(Path(out).expanduser(), self.run) as stream:
                stream.write(html)
        return html

    @public("table")
    def table(self, out: Place | None = None, *, format: str | None = None) -> str:
        """Make a rounded table for a paper: all the discoveries, or the errors by response.

        Parameters
        ----------
        out : str or path, optional
            A file to write the table to.
        {options}

        Returns
        -------
        str
            The table.
        """
        options_from("table", locals())
        from mcreg.report.paper_table import formatted, paper_table

        implied = {".md": "markdown", ".tex": "latex"}.get(Path(out or "").suffix.lower(), "csv")
        text = formatted(paper_table(self), format or implied)
        if out:
            with whole_file(Path(out).expanduser(), self.run) as stream:
                stream.write(text)
        return text

    def _subject(self, options: Options) -> Subject:
        from mcreg.api.colouring import color_values
        from mcreg.report.plots.subject import Subject

        color, responses = options[Drawing].color, options[Drawing].responses
        responses = responses and expanded(responses, self.response_names)
        subject = Subject(self, options[Choice], color, responses)
        sheet = options[NewData].samples
        if options[NewData].newx is not None:
            from mcreg.api.predict import cohort

            if color:
                raise InputError(
                    "--color names a column of the training samples, so it cannot go with --newx."
                )
            return replace(subject, new=cohort(subject.record, options))
        if subject.color:
            values = color_values(subject.record, subject.color, sheet, options[ReadOptions])
            return replace(subject, color_values=values)
        if sheet is not None:
            raise InputError("--samples supplies a column for --color, so name one with --color.")
        return subject

    def _write(self, draft: Path) -> None:
        """Any files but the tables."""


class Result(Record, Findings):
    """Fitted paths, and for `cv` their errors and the selected model.

    `tables` holds the CSV files of a result folder as data frames, by name. `selected` and `run`
    are its JSON files. `coef` and `predict` use the selected model, unless `select` ("min" or
    "1se"), or some of `lambda_`, `tau`, `rank`, `penalty` and `error_variance`, name another.
    """

    @public("coef")
    def coef(
        self, *,
        select: str | None = None, penalty: str | None = None, error_variance: float | None = None,
        rank: int | None = None, tau: float | None = None, lambda_: float | None = None,
        long: bool = False,
    ) -> pd.DataFrame:  # fmt: skip
        """Get a model's coefficients, in the original units.

        Parameters
        ----------
        {options}

        Returns
        -------
        pd.DataFrame
            A row for the intercept, each covariate and each predictor, and a column for each
            response.
        """
        options = options_from("coef", locals())
        matrix = self.matrix(look_up(self, options[Choice]))
        if not options[Listing].long:
            return matrix
        rows, cols = np.nonzero(values := matrix.to_numpy())
        names = {"predictor": matrix.index[rows], "response": matrix.columns[cols]}
        return pd.DataFrame(names | {"estimate": values[rows, cols]})

    @public("predict")
    def predict(
        self, X: Table, *,
        given: Table | None = None, given_sheet: str | None = None, interval: float | None = None,
        diagnostics: Table | None = None, truth: Table | None = None, samples: Table | None = None,
        impute: str | None = None, new_levels: str | None = None, extrapolate: bool = False,
        select: str | None = None, penalty: str | None = None, error_variance: float | None = None,
        rank: int | None = None, tau: float | None = None, lambda_: float | None = None,
        id: str | None = None, match: str = "exact", transpose: str | None = None, na: Names = (),
        ignore: Names = (), subset: Names = (), x_columns: Names | None = None,
        y_columns: Names | None = None, x_long: Names | None = None, y_long: Names | None = None,
        below_limit: str | None = None, keep_extremes: bool = False, x_sheet: str | None = None,
        y_sheet: str | None = None, sep: str | None = None, dec: str | None = None,
        header: bool | None = None, x_sep: str | None = None, y_sep: str | None = None,
        x_dec: str | None = None, y_dec: str | None = None, x_header: bool | None = None,
        y_header: bool | None = None,
    ) -> pd.DataFrame:  # fmt: skip
        """Predict the responses of new samples.

        Parameters
        ----------
        X : array-like, DataFrame or path
            The new samples. Their columns are matched to the model's predictors by name.
        {options}

        Returns
        -------
        pd.DataFrame
            The predictions, which are in long form with `interval`. With `truth`, each response's
            error. With `diagnostics=True`, the diagnostics.
        """
        options = options_from("predict", locals())
        from mcreg.api.predict import predict  # `coef` and `summary` start sooner without it.

        return predict(self, X, options)

    def _write(self, draft: Path) -> None:
        write_models(draft, self)


class CvResult(kinds.CvRecord, Result):
    """The result of `cv`."""


class CompareFindings(kinds.CompareRecord, Findings):
    """The result of `compare`."""


class InferFindings(kinds.InferRecord, Findings):
    """The result of `infer`."""


class StabilityFindings(kinds.StabilityRecord, Findings):
    """The result of `stability`."""


class StudyFindings(kinds.StudyRecord, Findings):
    """The result of `study`."""

    def _write(self, draft: Path) -> None:
        self.plot(out=draft / BOX_PLOTS)


_BY_COMMAND: dict[str, type[Findings]] = {
    "fit": Result, "cv": CvResult, "compare": CompareFindings, "infer": InferFindings,
    "stability": StabilityFindings, "study": StudyFindings,
}  # fmt: skip


def load(folder: Place) -> Any:
    """Open a result folder: as a `Result` if it is of `fit` or `cv`, and else as `Findings`."""
    stored = read_result(Path(folder).expanduser())
    loaded = _BY_COMMAND[stored.command](**vars(stored))
    loaded.folder = os.fspath(folder)
    return loaded
