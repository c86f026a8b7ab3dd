"""The samples on the leading components of a low-rank model."""

from __future__ import annotations

import numpy as np

from mcreg.errors import InputError
from mcreg.estimators.coefficients import Factored
from mcreg.estimators.components import components
from mcreg.report.plots.drawing import panels
from mcreg.report.plots.rendering import Plot
from mcreg.report.plots.scatter import scatter_samples
from mcreg.report.plots.subject import Subject


def scores(subject: Subject) -> Plot:
    b = subject.fit.b
    if "members" in subject.point:
        raise InputError(
            "A blend has no scores.", "Name a low-rank member, as with --penalty nuclear."
        )
    if not isinstance(b, Factored) or not b.rank:
        raise InputError(
            "Scores need a low-rank model that is not empty.",
            "Fit one with --penalty nuclear or --rank.",
        )
    factors = components(b, subject.record.schema)
    titles = [f"Component {k + 1} ({share:.1%} of ‖B‖²)" for k, share in enumerate(factors.shares)]
    columns = [*factors.scores.T, np.arange(1, len(factors.scores) + 1)]
    figure, (axes,) = panels(1, 1, 5.8 if subject.color else 5, 4.2)
    scatter_samples(subject, [axes], [(columns[0], columns[1])])
    axes.set(xlabel=titles[0], ylabel=[*titles, "Sample"][1])
    model = f"{subject.describe(subject.point, 'rank')}, rank {b.rank}"
    figure.title = model + subject.subsets(samples=len(factors.scores))
    figure.caption = "Each component is a singular vector of the coefficient matrix B."
    return figure
