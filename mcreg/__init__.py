"""Mean-covariance regression of many responses on many noisy predictors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcreg.errors import InputError, RunError

if TYPE_CHECKING:
    from mcreg.api import cv, fit
    from mcreg.result import Result, load
    from mcreg.simulated import simulate

__version__ = "0.1.0"
__all__ = ["InputError", "Result", "RunError", "cv", "fit", "load", "simulate"]

# Imported on first use, so that each command loads only the libraries that it needs.
_HOMES = {"fit": "api", "cv": "api", "load": "result", "Result": "result", "simulate": "simulated"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mcreg' has no attribute '{name}'")
    return getattr(import_module(f"mcreg.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
