"""The result of each command, with its statistics as typed attributes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcreg.results.record import Point, Record, Tables
from mcreg.selection.scoring import METHOD_TAIL, TAU_TAIL, Score, TauTest, margin, paired_difference

SPREADSHEET_ROUNDING = 1e-5  # A key that was saved with fewer digits still names its fit.


class CvRecord(Record):
    validated = True

    @property
    def errors(self) -> pd.Series:
        return self.tables["cv"]["error"].where(self.tables["cv"]["converged"])

    @property
    def by_response(self) -> pd.DataFrame:
        return self.tables["cv_responses"]

    @property
    def empty(self) -> Score:
        """The error of the model with no predictors."""
        return Score(**self.run["empty"], by_fold=np.empty((0, 0)))

    @property
    def expected_error(self) -> float | None:
        return self.run.get("expected_error")

    @property
    def tau_test(self) -> TauTest | None:
        return TauTest(**test) if (test := self.run.get("covariance_model")) else None

    def best_of(self, among: pd.Series) -> Point | None:
        """The converged grid point with the least error among some rows of the path, if any."""
        errors = self.errors[among].dropna()
        return self.tables["cv"].loc[errors.idxmin()].to_dict() if len(errors) else None

    def margins(self, points: pd.DataFrame, reference: pd.Series) -> list[float]:
        """Half the width of the interval for each grid point's difference from the reference."""
        base = self._score(reference)
        ses = [paired_difference(self._score(point), base)[1] for _, point in points.iterrows()]
        return [margin(se, np.isfinite(base.by_fold).sum(), TAU_TAIL) for se in ses]

    def _score(self, point: pd.Series) -> Score:
        folds = self.tables["cv_folds"]
        folds = folds[folds["penalty"] == point["penalty"]]
        for axis in point[self.axes].drop("penalty").dropna().index:
            same = np.isclose(folds[axis].astype(float), point[axis], SPREADSHEET_ROUNDING, 0)
            folds = folds[same]
        by_fold = folds.pivot_table("error", "repeat", "fold", dropna=False).to_numpy()
        return Score(point["error"], point["se"], by_fold)


class CompareRecord(Tables):
    @property
    def ranking(self) -> pd.DataFrame:
        """The methods from the best down, each with its `verdict` against the best."""
        table = self.tables["compare"].sort_values("error", kind="stable")
        verdicts = np.where(table["clear"], "worse", "within noise")
        return table.assign(verdict=["best", *verdicts[1:]])

    def fold_errors(self, method: str) -> pd.Series:
        folds = self.tables["compare_folds"]
        return folds.loc[folds["method"] == method, "error"].dropna()

    def margin(self, method: str) -> float:
        """Half the width of the interval for a method's difference from the best."""
        se = self.tables["compare"].set_index("method").loc[method, "difference_se"]
        return margin(se, len(self.fold_errors(method)), METHOD_TAIL)


class InferRecord(Tables):
    @property
    def has_signals(self) -> bool:
        """A result of format 2 has none. Its effects were tested after stepwise selection."""
        return "signals" in self.tables

    @property
    def signals(self) -> pd.DataFrame:
        """The lead of each selected signal, with the `members` of its set."""
        table = self.tables["signals"][self.tables["signals"]["selected"]]
        sizes = table.groupby("signal")["signal"].transform("size")
        return table.assign(members=sizes).drop_duplicates("signal")

    @property
    def loci(self) -> pd.DataFrame:
        """The strongest selected signal of each locus, with the number of its `responses`."""
        signals = self.signals.sort_values("explained", ascending=False, kind="stable")
        counts = signals.groupby("locus")["response"].transform("nunique")
        return signals.assign(responses=counts).drop_duplicates("locus").sort_values("locus")

    @property
    def response_names(self) -> list[str]:
        return self.tables["effects"]["response"].unique().tolist()

    @property
    def discoveries(self) -> pd.DataFrame:
        return self.tables["effects"][self.tables["effects"]["selected"]]

    @property
    def tested(self) -> tuple[int, int]:
        """The numbers of predictors and of responses."""
        return self.run["tested"]["predictors"], self.run["tested"]["responses"]

    @property
    def independent_units(self) -> int:
        return self.run["independent_units"]


@dataclass(frozen=True)
class FalseSelections:
    """The bound on their expected number, and what it rests on."""

    bound: float
    unit: str  # "coefficient" or "predictor"
    candidates: int
    per_half: int


class StabilityRecord(Tables):
    @property
    def control(self) -> FalseSelections:
        return FalseSelections(*(self.run[name] for name in FalseSelections.__annotations__))

    @property
    def frequencies(self) -> pd.DataFrame:
        """A row for each unit that was ever kept, with the most frequent first."""
        table = self.tables["stability"].sort_values("frequency", ascending=False, kind="stable")
        by_row = self.control.unit == "predictor"
        return table.drop(columns="response").drop_duplicates() if by_row else table


class StudyRecord(Tables):
    @property
    def fixed_sizes(self) -> dict[str, int]:
        """The sizes that all settings share. In the model low-dim, p is the setting."""
        letters = "nq" if self.options["model"] == "low-dim" else "npq"
        return {letter: self.options[letter] for letter in letters}

    def winners(self) -> dict[str, tuple[str, int]]:
        """For each error, the method whose median is most often the least, and how often."""
        table, found = self.tables["study"].dropna(subset="value"), {}
        errors = table[table["metric"].str.startswith("log_")]
        for metric, own in errors.groupby("metric", sort=False):
            wins = own.loc[own.groupby("setting")["value"].idxmin(), "method"].value_counts()
            found[metric] = wins.index[0], wins.iloc[0]
        return found
