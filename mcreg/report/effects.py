"""Which wording suits a result of `infer`."""

from types import ModuleType

from mcreg.report import signals, stepwise_effects
from mcreg.results.kinds import InferRecord


def wording(result: InferRecord) -> ModuleType:
    """A module with the functions heading, body, conclusion and methods."""
    return signals if result.has_signals else stepwise_effects
