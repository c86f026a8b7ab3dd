"""Mean-covariance regression of many responses on many noisy predictors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcreg.errors import InputError, RunError

if TYPE_CHECKING:
    from mcreg.api.compare import compare
    from mcreg.api.cv import cv
    from mcreg.api.fit import fit
    from mcreg.api.infer import infer
    from mcreg.api.result import Findings, Result, load
    from mcreg.api.simulate import simulate
    from mcreg.api.stability import stability
    from mcreg.api.study import study

__version__ = "0.3.0"
__all__ = [
    "Findings", "InputError", "Result", "RunError",
    "compare", "cv", "fit", "infer", "load", "simulate", "stability", "study",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import a function on first use, so that a command loads only the libraries it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'mcreg' has no attribute '{name}'")
    module = "result" if name in ("load", "Result", "Findings") else name
    return getattr(import_module(f"mcreg.api.{module}"), name)


def __dir__() -> list[str]:
    return __all__
