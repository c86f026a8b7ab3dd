"""How inner loops are compiled, and the BLAS routines that they may call.

numba's cache notices a change only in a kernel's own file. So a kernel never calls compiled code
from another file directly: it receives that code's `address`, and uses a `caller`.
An exception cannot leave a kernel that is called that way, so kernels report failure by value.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import llvmlite.binding
import numba
import scipy
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import get_cython_function_address, intrinsic

from mcreg.errors import RunError

# Inputs are declared read-only, which admits writable arrays as well.
VECTOR = types.Array(types.float64, 1, "C", readonly=True)
MATRIX = types.Array(types.float64, 2, "C", readonly=True)
INDICES = types.Array(types.intp, 1, "C", readonly=True)
OUT_VECTOR = types.float64[::1]
OUT_MATRIX = types.float64[:, ::1]
OUT_INDICES = types.intp[::1]
ADDRESS = types.intp

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning. A loop that
# both sums and stores is vectorised only at some addresses, so its last bits would vary: split it.
_SETTINGS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


class _Announcement(event.Listener):
    """Explains the wait, once, when a kernel is not in the cache."""

    made = False

    def on_start(self, _: object) -> None:
        if not self.made:
            self.made = True
            logging.getLogger(__name__).info(
                "Compiling the solver for this machine. This takes a few seconds, and only once."
            )

    def on_end(self, _: object) -> None:
        pass


class _ForgivingCache(FunctionCache):
    """numba's cache, in which a damaged file or a full disk costs only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise nearly any error.
            self._clear()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            # numba writes the index first, so it may now point to the code of an older source.
            self._clear()

    def _clear(self) -> None:
        with suppress(OSError):
            self.flush()


_announcement = _Announcement()
_loaded: list[Any] = []  # This keeps an address valid even if two threads load one kernel at once.


class Kernel:
    """A function of one signature, which Python can call or hand to another kernel.

    It is compiled, or loaded from the cache, when it is first needed.
    """

    def __init__(self, function: Callable[..., Any], signature: Any) -> None:
        self._function, self._signature = function, signature

    @cached_property
    def _compiled(self) -> tuple[Any, int]:
        _require_32_bit_blas()
        dispatcher = numba.njit(**_SETTINGS)(self._function)
        with suppress(RuntimeError):  # With no writable cache folder, every run compiles.
            dispatcher._cache = _ForgivingCache(self._function)
        with event.install_listener("numba:compile", _announcement):
            dispatcher.compile(self._signature)
        dispatcher.disable_compile()
        _loaded.append(dispatcher)
        code = types.CompileResultWAP(dispatcher.overloads[self._signature.args])
        return dispatcher, code.address

    def __call__(self, *arguments: Any) -> Any:
        return self._compiled[0](*arguments)

    @property
    def address(self) -> int:
        return self._compiled[1]


def kernel(signature: Any) -> Callable[[Callable[..., Any]], Kernel]:
    """Mark a function that is compiled for one numba signature."""
    return lambda function: Kernel(function, signature)


def caller(signature: Any) -> Any:
    """A function for kernels, which calls the kernel of this signature at its first argument.

    numba's own function arguments cost microseconds to pass, and cannot be put in a tuple.
    """

    def call(typing: Any, address: Any, *arguments: Any) -> Any:
        def generate(context: Any, builder: Any, own: Any, values: Any) -> Any:
            kinds = [
                context.get_value_type(kind) for kind in (signature.return_type, *signature.args)
            ]
            function = builder.inttoptr(
                values[0], ir.FunctionType(kinds[0], kinds[1:]).as_pointer()
            )
            converted = [
                context.cast(builder, builder.extract_value(values[1], place), given, wanted)
                for place, (given, wanted) in enumerate(
                    zip(own.args[1], signature.args, strict=True)
                )
            ]
            return builder.call(function, converted)

        return signature.return_type(ADDRESS, types.StarArgTuple.from_types(arguments)), generate

    return intrinsic(call)


def helper(function: Callable[..., Any]) -> Any:
    """Mark a function that only kernels of the same file call."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_SETTINGS)(function)


def _require_32_bit_blas() -> None:
    """The kernels pass sizes as 32-bit integers, which an ILP64 routine would misread."""
    if scipy.show_config(mode="dicts")["Build Dependencies"]["blas"].get("cython blas ilp64"):
        raise RunError(
            "This SciPy was built with 64-bit BLAS integers (ILP64), and mcreg needs 32-bit ones. "
            "Install the standard build: pip install --force-reinstall --only-binary scipy scipy"
        )


def _fortran(library: str, name: str, arguments: int) -> Any:
    """SciPy's routine as a named symbol, which unlike a ctypes pointer can be cached."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    llvmlite.binding.add_symbol(f"mcreg_{name}", address)
    return types.ExternalFunction(f"mcreg_{name}", types.void(*[types.voidptr] * arguments))


dgemm = _fortran("blas", "dgemm", 13)
dsyrk = _fortran("blas", "dsyrk", 10)
dtrsm = _fortran("blas", "dtrsm", 11)
dtrsv = _fortran("blas", "dtrsv", 8)
dpotrs = _fortran("lapack", "dpotrs", 8)
dpotrf = _fortran("lapack", "dpotrf", 5)
