"""Other processes to run tasks in: those of a Dask cluster, or some on this machine."""

from __future__ import annotations

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid4

from mcreg import __version__
from mcreg.errors import InputError, RunError

_TIMEOUT = 5  # seconds


class Parcel:
    """A value on its way to other processes. Each unpacks a copy of its own, once."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._content,)

    def __call__(self) -> Parcel:
        return self

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._content)


@dataclass(frozen=True)
class Cluster:
    submit: Callable[..., Any]  # starts a call, and returns its future
    keep: Callable[[Parcel], Any] = lambda parcel: parcel  # returns what stands for it in calls

    def map(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        futures = deque(self.submit(function, *task) for task in tasks)
        while futures:
            yield futures.popleft().result()


@contextmanager
def local_processes(jobs: int) -> Iterator[Cluster]:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs)
    try:
        yield Cluster(pool.submit)
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'mcreg[dask]'.") from None
    try:
        client = Client(address, timeout=_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(f"No Dask scheduler answers at {address}: {error}") from None
    with _hushed(), client:
        if not client.nthreads():
            logging.getLogger(__name__).info("Waiting for a worker to join %s.", address)
            client.wait_for_workers(1)
        versions = client.run(_version, on_error="return")
        try:
            versions[address] = client.run_on_scheduler(_version)
        except ImportError:
            versions[address] = None
        for place, version in versions.items():
            if version != __version__:
                raise RunError(f"Dask at {place} lacks mcreg {__version__}. Install it there.")
        try:
            yield Cluster(
                lambda *call: client.submit(*call, pure=False),
                # As a task, a parcel stays with the scheduler too, so it outlives any worker.
                lambda parcel: client.submit(parcel, key=f"mcreg-data-{uuid4().hex}"),
            )
        except (KilledWorker, FutureCancelledError) as error:
            raise RunError(f"The cluster at {address} failed: {error}") from None


@contextmanager
def _hushed() -> Iterator[None]:
    """Dask logs the tracebacks of failures that mcreg reports in a line."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        logger.setLevel(level)


def _version() -> str:
    return __version__
