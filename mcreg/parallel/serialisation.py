"""A task's result as bytes that are safe to load.

A result may consist of Python's plain values and containers, NumPy's arrays and scalars, and
dataclasses that mcreg defines. Loading calls only `_array` and `_empty_dataclass`. It imports no
module and calls no constructor, so it runs nothing that a file may name.
"""

import io
import pickle
import sys
from dataclasses import is_dataclass
from typing import Any

import numpy as np

_PROTOCOL = 5


def dumps(result: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, _PROTOCOL).dump(result)
    return stream.getvalue()


def loads(content: bytes) -> Any:
    return _Unpickler(io.BytesIO(content)).load()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind not in "OV":
            order = "F" if value.flags.fnc else "C"  # The layout can affect a product's last bits.
            layout = value.dtype.str, value.shape, order
            return _array, (value.tobytes(order), *layout, kind.__name__)
        if is_dataclass(kind):
            state = value.__reduce_ex__(_PROTOCOL)[2]
            return _empty_dataclass, (kind.__module__, kind.__name__), state
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        for function in (_array, _empty_dataclass):
            if (module, name) == (__name__, function.__name__):
                return function
        raise pickle.UnpicklingError(f"{module}.{name} cannot be a part of a result")


def _array(content: bytes, dtype: str, shape: tuple[int, ...], order: Any, kind: str) -> Any:
    array = np.frombuffer(content, dtype).reshape(shape, order=order).copy(order)
    return array if kind == "ndarray" else array[()]


def _empty_dataclass(module: str, name: str) -> Any:
    """An instance without fields, which pickle then fills in."""
    kind = vars(sys.modules[module])[name]
    if not (isinstance(kind, type) and is_dataclass(kind) and kind.__module__.startswith("mcreg.")):
        raise pickle.UnpicklingError(f"{module}.{name} is not one of mcreg's dataclasses")
    return object.__new__(kind)
