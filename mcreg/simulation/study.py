"""A simulation study: every method on the same replicates, judged against the truth."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mcreg.arrays import Floats
from mcreg.data.dataset import Dataset
from mcreg.estimators.base import Warnings
from mcreg.notices import Notice
from mcreg.options import Scenario
from mcreg.parallel.workers import Workers
from mcreg.selection.methods import Method, Tuning, warning_notices
from mcreg.simulation.generate import Simulated, generate


@dataclass(frozen=True)
class Study:
    methods: tuple[str, ...]
    tuning: Tuning

    def run(
        self, scenarios: list[Scenario], replicates: int, workers: Workers
    ) -> tuple[dict[str, pd.DataFrame], list[Notice]]:
        """Run every replicate of every scenario, and return the tables and the notices."""
        tasks = [(scenario, number + 1) for scenario in scenarios for number in range(replicates)]
        rows, warnings = zip(*workers.all(self, Study.replicate, tasks), strict=True)
        values = pd.DataFrame(chain.from_iterable(rows)).astype({"setting": float})
        keys = ["model", "setting", "method", "metric"]
        statistics = [
            (*key, *statistic(key[-1], own.to_numpy()))
            for key, own in values.groupby(keys, sort=False)["value"]
        ]
        notices = [
            notice
            for place, name in enumerate(self.methods)
            for notice in warning_notices(name, [each[place] for each in warnings], "replicates")
        ]
        study = pd.DataFrame(statistics, columns=[*keys, "value", "se"])
        return {"study": study, "replicates": values}, notices

    def replicate(
        self, scenario: Scenario, number: int
    ) -> tuple[list[dict[str, Any]], list[Warnings]]:
        """Return a row for each method and metric, and each method's warnings."""
        drawn, rows, warnings = draw_replicate(scenario, number), [], []
        data, truth = Dataset.of(drawn.x, drawn.y), drawn.truth
        tau = truth.y_error / truth.error_variance if truth.error_variance else np.inf
        place = {"model": scenario.model, "setting": scenario.setting, "replicate": number}
        for name in self.methods:
            method = Method.named(name, self.tuning, tau=tau, error_variance=truth.error_variance)
            model = method.fit(data)
            values = metrics(model.matrix(scenario.p), drawn)
            warnings.append(model.warnings)
            if rank := model.parameters.get("rank"):
                values["true_rank"] = float(rank == np.linalg.matrix_rank(truth.b))
            rows += [
                place | {"method": name, "metric": key, "value": values[key]} for key in values
            ]
        return rows, warnings


def draw_replicate(scenario: Scenario, number: int) -> Simulated:
    """The data depend only on the seed, the setting and the replicate's number."""
    setting = int(np.float64(scenario.setting).view(np.uint64))
    return generate(scenario, (scenario.seed, setting, number))


def metrics(coefficients: Floats, drawn: Simulated) -> dict[str, float]:
    """The paper's measures of an estimate. `coefficients` has the intercepts above B."""
    truth, b = drawn.truth, coefficients[1:]
    latent, frobenius = truth.latent_error(b - truth.b), np.square(b - truth.b).sum()
    errors = {
        "model": latent + truth.x_error * frobenius,
        "latent": latent,
        "frobenius": frobenius,
        "prediction": np.square(drawn.y_test - coefficients[0] - drawn.x_test @ b).mean(),
    }
    values = {
        f"log_{name}_error": float(np.log(max(error, 1e-300))) for name, error in errors.items()
    }
    for name, which in (("tpr", truth.b != 0), ("fpr", truth.b == 0)):
        if 0 < which.sum() < which.size:
            values[name] = float((b[which] != 0).mean())
    return values


def statistic(metric: str, values: Floats) -> tuple[float, float]:
    """The median of a log error or the mean of a rate, and its standard error."""
    n = len(values)
    if not metric.startswith("log_"):
        return values.mean(), values.std(ddof=1) / np.sqrt(n) if n > 1 else np.nan
    # The median's rank has a standard deviation of √n / 2.
    low, middle, high = np.quantile(values, 0.5 + np.array([-0.5, 0, 0.5]) / np.sqrt(n))
    return middle, (high - low) / 2 if n > 1 else np.nan
