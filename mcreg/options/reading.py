"""The options that say how to read and join the user's tables."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

from mcreg.options import parsers
from mcreg.options.declaration import Group, option

FEWEST_SAMPLES = 3  # With fewer, no fold leaves two samples to train on.


def _separator(value: Any) -> str:
    words = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    character = words.get(value, value)
    if not isinstance(character, str) or len(character) != 1 or character in '"\r\n':
        raise ValueError(f"must be one character, or tab or space, not '{value}'")
    return character


def _id(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _shape(value: Any) -> tuple[int, ...]:
    import numpy as np  # The command line loads this module, and --help must start quickly.

    return np.shape(value)


@dataclass(frozen=True, eq=False)
class Values:
    """An array, Series, frame or dictionary that Python gave in place of the names of columns."""

    data: Any

    def names(self, option: str) -> tuple[str, ...]:
        """What its columns are called. Parentheses keep an option's name apart from the user's."""
        if option != "covariates":
            return (f"({option})",)
        if isinstance(self.data, dict) or hasattr(self.data, "columns"):
            return tuple(str(name).strip() for name in getattr(self.data, "columns", self.data))
        if getattr(self.data, "name", None) is not None:
            return (str(self.data.name).strip(),)
        return tuple(f"covariate{j + 1}" for j in range((*_shape(self.data), 1)[1]))


def _column(value: Any) -> str | Values:
    if isinstance(value, str | Integral):
        return str(value)
    if isinstance(value, Values):
        return value
    if _shape(value)[1:] not in ((), (1,)) or not _shape(value):
        raise ValueError("must name a column, or hold one value for each sample")
    return Values(value)


def _covariates(value: Any) -> tuple[str, ...] | Values:
    """Distinct strings are names, and so are too few numbers to be the values of the samples."""
    if isinstance(value, Values):
        return value
    dimensions = 0 if isinstance(value, str | dict) else len(_shape(value))
    if isinstance(value, dict) or dimensions == 2:
        return Values(value)
    if dimensions > 2:
        raise ValueError("must name columns, or hold one row for each sample")
    if dimensions == 1 and len(value) >= FEWEST_SAMPLES:
        are_names = all(isinstance(item, str) for item in value) and len(set(value)) == len(value)
        if not are_names:
            return Values(value)
    return parsers.names(value)


def _long(value: Any) -> tuple[str, ...]:
    if len(names := parsers.names(value)) != 3:
        raise ValueError("must name three columns: the sample id, the variable and the value")
    return names


class Condition(NamedTuple):
    """One value of `--subset`."""

    column: str
    value: str
    wanted: bool

    @classmethod
    def of(cls, text: str) -> Condition:
        if not (found := re.fullmatch(r"(.+?)(!=|==?)(.*)", text)):
            raise ValueError(f"must be COLUMN=VALUE or COLUMN!=VALUE, not '{text}'")
        return cls(found[1].strip(), found[3].strip(), found[2] != "!=")


def _conditions(value: Any) -> tuple[str, ...]:
    return tuple(text for text in parsers.names(value) if Condition.of(text))


_LONG = replace(parsers.names, convert=_long, metavar="ID,VARIABLE,VALUE")
_VALIDATION = parsers.Parser(
    lambda text: Condition.of(str(text)) and str(text), "COLUMN=VALUE", "str"
)
_SUBSET = replace(parsers.names, convert=_conditions, metavar="COLUMN=VALUE")
_SEPARATOR = parsers.Parser(_separator, "CHAR", "str")
_DECIMAL_MARK = parsers.choice(".", ",")
_ID = parsers.Parser(_id, "NAME", "str")
_COLUMN = parsers.Parser(_column, "COLUMN", "str or array-like")
_COVARIATES = replace(
    parsers.names, convert=_covariates, python_type="str, sequence of str, array-like or DataFrame"
)


@dataclass(frozen=True)
class ReadOptions(Group):
    """The options of every command that reads tables."""

    heading = "Files"

    id: str | None = option(
        _ID,
        "Take the sample ids from this column, or from two columns given as A,B. With 'none', a "
        "numeric id column is an ordinary variable. By default the ids are detected.",
    )
    match: str = option(
        parsers.choice("exact", "loose", "common", "position"),
        "Choose how samples are matched between files. 'exact' requires the same ids in every "
        "file. 'loose' ignores case, punctuation, leading zeros and a shared prefix or suffix. "
        "'common' keeps the samples that are in every file. 'position' pairs the rows in order.",
        "exact",
    )
    transpose: str | None = option(
        parsers.choice("x", "y", "both"), "Read these files with their samples in columns."
    )
    na: tuple[str, ...] = option(
        parsers.names, "Also treat these codes as missing values, as in --na=-999,ND.", ()
    )
    ignore: tuple[str, ...] = option(
        parsers.names,
        "Leave out the variables and samples with these names, in every file. Samples without ids "
        "go by their row numbers. Any list of names may hold shell patterns, such as 'QC*'.",
        (),
    )
    subset: tuple[str, ...] = option(
        _SUBSET,
        "Use only the samples with this value in the sample sheet, or with != leave them out. The "
        "option may be repeated.",
        (),
    )
    x_columns: tuple[str, ...] | None = option(
        parsers.names, "Read only these columns of X as it was saved, besides its ids."
    )
    y_columns: tuple[str, ...] | None = option(parsers.names, "Read only these columns of Y.")
    x_long: tuple[str, ...] | None = option(
        _LONG, "Read X with a row for each sample and variable, from these three columns."
    )
    y_long: tuple[str, ...] | None = option(_LONG, "Read Y in that long form.")
    below_limit: str | None = option(
        parsers.choice("half", "limit"),
        "Replace a value such as <0.63 by half of its detection limit, or by the limit. For <LOD, "
        "the limit is the variable's smallest value.",
    )
    keep_extremes: bool = option(
        parsers.boolean,
        "Accept values that look like totals or missing-value codes as data.",
        False,
    )
    x_sheet: str | None = option(parsers.text, "Read this worksheet, if X is a workbook.")
    y_sheet: str | None = option(parsers.text, "Read this worksheet, if Y is a workbook.")
    sep: str | None = option(
        _SEPARATOR,
        "Set the column separator to one character, 'tab' or 'space'. By default it is detected.",
    )
    dec: str | None = option(_DECIMAL_MARK, "Set the decimal mark. By default it is detected.")
    header: bool | None = option(
        parsers.boolean,
        "Say whether the first row holds column names. By default this is detected. To set the "
        "format of one file only, use --x-header, --no-y-header, --y-sep, --x-dec and so on.",
        negatable=True,
    )
    x_sep: str | None = option(_SEPARATOR, "Set the column separator of X.", hidden=True)
    y_sep: str | None = option(_SEPARATOR, "Set the column separator of Y.", hidden=True)
    x_dec: str | None = option(_DECIMAL_MARK, "Set the decimal mark of X.", hidden=True)
    y_dec: str | None = option(_DECIMAL_MARK, "Set the decimal mark of Y.", hidden=True)
    x_header: bool | None = option(
        parsers.boolean, "Say whether X has a header.", hidden=True, negatable=True
    )
    y_header: bool | None = option(
        parsers.boolean, "Say whether Y has a header.", hidden=True, negatable=True
    )

    @property
    def id_names(self) -> tuple[str, ...]:
        """The names that `id` may stand for: itself, and its parts if it has a comma."""
        if self.id is None or self.id == "none":
            return ()
        return tuple(dict.fromkeys([self.id, *(part.strip() for part in self.id.split(","))]))

    @property
    def conditions(self) -> list[Condition]:
        return list(map(Condition.of, self.subset))

    def is_transposed(self, table: str) -> bool:
        return self.transpose in (table, "both")

    def setting(self, name: str, table: str) -> Any:
        """An option such as `sep` for one table, whose own setting comes first."""
        own = getattr(self, f"{table}_{name}", None)
        return getattr(self, name, None) if own is None else own


@dataclass(frozen=True)
class InputOptions(ReadOptions):
    """The same, with the options that only apply to training data."""

    responses: tuple[str, ...] | None = option(parsers.names, "Use only these columns of Y.")
    impute: str | None = option(
        parsers.choice("mean"),
        "Replace each missing value in X with its predictor's training mean. infer uses the mean "
        "given the correlated predictors. Missing values in Y need no option.",
    )


@dataclass(frozen=True)
class SheetOptions(Group):
    heading = "Sample and predictor sheets"

    samples: Any = option(
        parsers.table,
        "Read covariates, weights, groups and folds from this table, which has a row for each "
        "sample. Columns that it lacks are taken from X or Y.",
    )
    covariates: tuple[str, ...] | Values = option(
        _COVARIATES,
        "Adjust for these columns, which are unpenalised and taken as free of error.",
        (),
    )
    categorical: tuple[str, ...] = option(
        parsers.names, "Treat these covariates as factors, even if their values are numbers.", ()
    )
    weights: str | Values | None = option(_COLUMN, "Weight the samples by this column.")
    groups: str | Values | None = option(
        _COLUMN,
        "Treat samples with the same value in this column, such as a subject or a family, as "
        "dependent. They are never split between folds or half-samples, and infer allows for any "
        "correlation between them.",
    )
    foldid: str | Values | None = option(_COLUMN, "Assign the samples to folds by this column.")
    validation: str | None = option(
        _VALIDATION,
        "Keep the samples that have this value out of all fitting and tuning, and score them at "
        "the end.",
    )
    predictors: Any = option(
        parsers.table,
        "Read settings for each predictor from this table. It has the column predictor, and any "
        "of penalty_factor, error_variance, and chromosome with position.",
    )

    def names(self, option: str) -> tuple[str, ...]:
        """The columns that one option stands for, whether it names them or holds their values."""
        value = getattr(self, option)
        if isinstance(value, Values):
            return value.names(option)
        return (value,) if isinstance(value, str) else value or ()

    def name(self, option: str) -> str | None:
        """The column of `weights`, `groups` or `foldid`."""
        return next(iter(self.names(option)), None)

    @property
    def values(self) -> dict[str, Values]:
        """The options that hold values."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Values)}

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that an option stands for."""
        options = ("foldid", "groups", "weights", "covariates", "categorical")
        names = [name for option in options for name in self.names(option)]
        names += [Condition.of(self.validation).column] if self.validation else []
        return tuple(dict.fromkeys(names))

    def recorded(self) -> dict[str, Any]:
        """Sheets and values are inputs, which run.json lists by their hashes."""
        single = {option: self.name(option) for option in ("weights", "groups", "foldid")}
        single |= {"validation": self.validation} if self.validation else {}
        return {option: self.names(option) for option in ("covariates", "categorical")} | single
