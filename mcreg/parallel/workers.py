"""Tasks are calls that share nothing that they change. Where they run does not alter a result."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap
from multiprocessing.pool import ThreadPool
from typing import Any

from mcreg.parallel.cluster import Cluster, Parcel, connect, local_processes
from mcreg.parallel.journal import Journal, timed

Tasks = Iterable[tuple[Any, ...]]
Runner = Callable[[Callable[..., Any], Tasks], Iterator[Any]]


@dataclass(frozen=True)
class Workers:
    threads: ThreadPool | None = None  # without them, tasks run here and now
    cluster: Cluster | None = None
    journal: Journal | None = None
    bar: Any = None

    def map(self, function: Callable[..., Any], tasks: Tasks) -> Iterator[Any]:
        """The results of `function(*task)` in order, for brief work on this machine."""
        if self.threads is None:
            return starmap(function, tasks)
        return self.threads.imap(lambda task: function(*task), tasks)

    def on(self, shared: Any) -> Runner:
        """Like `map`, for the main work: `function(shared, *task)`.

        A cluster is sent `shared` once. Results that are in the journal are not computed again.
        """
        sent = self.cluster.keep(Parcel(pickle.dumps(shared, 5))) if self.cluster else shared

        def compute(function: Callable[..., Any], tasks: Tasks) -> Iterator[tuple[Any, float]]:
            calls = [(function, sent, *task) for task in tasks]
            return self.cluster.map(_alone, calls) if self.cluster else self.map(timed, calls)

        def run(function: Callable[..., Any], tasks: Tasks) -> Iterator[Any]:
            if self.journal:
                return self.journal.resume(partial(compute, function), list(tasks))
            return (result for result, _ in compute(function, tasks))

        return run

    def all(self, shared: Any, function: Callable[..., Any], tasks: list[Any]) -> list[Any]:
        """A job that is one list of tasks, each a step of the progress bar."""
        self.expect(len(tasks))
        results = []
        for result in self.on(shared)(function, tasks):
            results.append(result)
            self.done(1)
        return results

    def expect(self, steps: int) -> None:
        """Tell the progress bar how many steps are still to come."""
        if self.bar is not None:
            self.bar.total = self.bar.n + steps

    def done(self, steps: int) -> None:
        if self.bar is not None:
            self.bar.update(steps)


INLINE = Workers()  # for the work within a task


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _alone(function: Callable[..., Any], shared: Parcel, *task: Any) -> tuple[Any, float]:
    """A task in another process."""
    _blas().limit(limits=1)
    return timed(function, shared.value, *task)


@contextmanager
def workers(
    jobs: int | None, quiet: bool, scheduler: str | None = None, journal: Journal | None = None,
    unit: str = "fits", processes: bool = False,
) -> Iterator[Workers]:  # fmt: skip
    """BLAS gets one thread per task, which is faster and makes results independent of `jobs`.

    `processes` suits long runs of small problems, where threads would wait for the interpreter.
    """
    from joblib import cpu_count
    from tqdm import tqdm

    jobs = min(jobs or cpu_count(), cpu_count())
    with ExitStack() as stack:
        cluster = None
        if scheduler or (processes and jobs > 1):
            cluster = stack.enter_context(
                connect(scheduler) if scheduler else local_processes(jobs)
            )
        stack.enter_context(_blas().limit(limits=1))
        threads = stack.enter_context(ThreadPool(jobs)) if jobs > 1 else None
        bar = stack.enter_context(
            tqdm(unit=f" {unit}", leave=False, delay=0.3, disable=quiet or None)
        )
        yield Workers(threads, cluster, journal, bar)
