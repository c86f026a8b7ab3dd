"""The options of `infer`."""

from dataclasses import dataclass, replace

from mcreg.options import parsers
from mcreg.options.declaration import Group, option


@dataclass(frozen=True)
class Inference(Group):
    heading = "Inference"

    fdr: float = option(
        replace(parsers.fraction, metavar="RATE"),
        "The false discovery rate: the expected share of the selected signals that are false.",
        0.1,
    )
    background: str = option(
        parsers.choice("auto", "none"),
        "Allow for relatedness, ancestry and hidden batches as far as the data show them, or not "
        "at all.",
        "auto",
    )
    error_variance: float | None = option(
        parsers.not_negative,
        "The variance of every predictor's measurement error, in its units, for --calibrate.",
    )
