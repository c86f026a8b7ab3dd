"""The named methods of `compare` and `study`. `fit --method` takes them too.

Most are a set of options of `cv`. Any other is `{"estimator": "module:Class"}`, which names a
subclass of `Estimator`. With `"tuned": True`, it is given the scale and the `Selection`.
"""

import math
from typing import Any

from mcreg.penalties import PENALTIES

KNOWN = "known"  # stands for a value that the simulation knows, or that --error-variance gives

_LEAST_SQUARES = {"tau": math.inf}
_PER_RESPONSE = {"per_response": True}
_COCO = {"loss": "coco", **_LEAST_SQUARES}
_REDUCED = {"rank": "auto", **_LEAST_SQUARES}

METHODS: dict[str, dict[str, Any]] = {
    **{penalty: {"penalty": penalty} for penalty in (*PENALTIES, "auto")},
    "blend": {"penalty": "auto", "select": "blend"},
    "pls": {"estimator": "mcreg.selection.pls:PartialLeastSquares", "tuned": True},
    "mc": {},
    "mc-plus": {"loss": "likelihood", "reweight": True},
    "mc-or": {"tau": KNOWN},
    "group-mc": {"penalty": "group"},
    "nn-mc": {"penalty": "nuclear"},
    "lasso-1": _LEAST_SQUARES,
    "lasso-q": _LEAST_SQUARES | _PER_RESPONSE,
    "group-ls": {"penalty": "group", **_LEAST_SQUARES},
    "nn-ls": {"penalty": "nuclear", **_LEAST_SQUARES},
    "ridge-1": {"penalty": "ridge", **_LEAST_SQUARES},
    "ridge-q": {"penalty": "ridge", **_LEAST_SQUARES, **_PER_RESPONSE},
    "ca": {"loss": "ca"},
    "nn-ca": {"loss": "ca", "penalty": "nuclear"},
    "coco-1": _COCO | {"error_variance": KNOWN},
    "coco-q": _COCO | {"error_variance": KNOWN} | _PER_RESPONSE,
    "cv-coco-1": _COCO,
    "cv-coco-q": _COCO | _PER_RESPONSE,
    "rr-group": {"penalty": "group", **_REDUCED},
    "rr-scad": {"penalty": "group-scad", **_REDUCED},
    "rr-mcp": {"penalty": "group-mcp", **_REDUCED},
    "mc-none": {"penalty": "none"},
    "mc-none-or": {"penalty": "none", "tau": KNOWN},
    "mle": {"penalty": "none", "loss": "likelihood", "tau": None},
    "ols": {"penalty": "none", **_LEAST_SQUARES},
}
