"""The machine: its threads, its memory, and the progress bar on its terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import psutil

from mcreg.errors import InputError


def require_memory(size: float, job: str, remedy: str = "") -> None:
    total = psutil.virtual_memory().total
    if size > total:
        raise InputError(
            f"{job} needs about {size / 1e9:,.1f} GB of memory, "
            f"and this machine has {total / 1e9:,.1f} GB. {remedy}".strip()
        )


@dataclass(frozen=True)
class Workers:
    """Runs tasks, which are calls that share nothing that they change."""

    parallel: Any = None  # without it, they run here and now
    bar: Any = None

    def map(self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """The results of `function(*task)`, in order."""
        if self.parallel is None:
            return starmap(function, tasks)
        return self.parallel((function, task, {}) for task in tasks)

    def expect(self, steps: int) -> None:
        """Tell the progress bar how many steps are still to come."""
        if self.bar is not None:
            self.bar.total = self.bar.n + steps

    def done(self, steps: int) -> None:
        if self.bar is not None:
            self.bar.update(steps)


INLINE = Workers()  # for the work within a task


@contextmanager
def workers(jobs: int | None, quiet: bool) -> Iterator[Workers]:
    """BLAS gets one thread per task, which is faster and makes results independent of `jobs`."""
    import joblib
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    threads = min(jobs or joblib.cpu_count(), joblib.cpu_count())
    with (
        threadpool_limits(1),
        joblib.Parallel(threads, prefer="threads", return_as="generator") as parallel,
        tqdm(unit=" fits", leave=False, delay=0.3, disable=quiet or None) as bar,
    ):
        yield Workers(parallel, bar)
