"""Every option, declared once, in small groups that each go to the layer that needs them."""

from mcreg.options.commands import Options
from mcreg.options.measurement import Measurement
from mcreg.options.model import Grid, Model, SolverOptions
from mcreg.options.reading import InputOptions, ReadOptions, SheetOptions
from mcreg.options.results import Choice, Drawing, Layout, Listing, NewData, Page, Prediction, Run
from mcreg.options.selection import Comparison, Criterion, Selection, Subsampling
from mcreg.options.simulation import Replication, Scenario

__all__ = [
    "Choice", "Comparison", "Criterion", "Drawing", "Grid", "InputOptions", "Layout", "Listing",
    "Measurement", "Model", "NewData", "Options", "Page", "Prediction", "ReadOptions",
    "Replication", "Run", "Scenario", "Selection", "SheetOptions", "SolverOptions", "Subsampling",
]  # fmt: skip
