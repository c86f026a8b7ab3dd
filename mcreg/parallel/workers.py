"""Running a job's tasks in this thread, in a thread pool or in other processes.

A task is a call that changes nothing that it shares, so its result is the same wherever it runs.
Every task gets one BLAS thread, which is faster than nested threads and makes the result
independent of the number of jobs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap
from multiprocessing.pool import ThreadPool
from typing import Any

from mcreg.parallel.cluster import Cluster, SharedData, connect, local_processes
from mcreg.parallel.journal import Journal, timed

Tasks = Iterable[tuple[Any, ...]]
Runner = Callable[[Callable[..., Any], Tasks], Iterator[Any]]

_BAR_DELAY = 0.3  # Seconds before the progress bar appears, so that a short run shows none.


@dataclass(frozen=True)
class Workers:
    """The places where tasks run, the journal of their results, and the progress bar."""

    threads: ThreadPool | None = None  # Without a pool, tasks run in the calling thread.
    cluster: Cluster | None = None
    journal: Journal | None = None
    bar: Any = None

    def map(self, function: Callable[..., Any], tasks: Tasks) -> Iterator[Any]:
        """The results of `function(*task)` in order, for brief work on this machine."""
        if self.threads is None:
            return starmap(function, tasks)
        return self.threads.imap(partial(_in_thread, function), tasks)

    def on(self, shared: Any) -> Runner:
        """Return a function like `map` for the main work, which calls `function(shared, *task)`.

        A cluster is sent `shared` once. Results that are in the journal are not computed again.
        """
        sent = self.cluster.share(shared) if self.cluster else shared

        def compute(function: Callable[..., Any], tasks: Tasks) -> Iterator[tuple[Any, float]]:
            calls = [(function, sent, *task) for task in tasks]
            return self.cluster.map(_in_process, calls) if self.cluster else self.map(timed, calls)

        def run(function: Callable[..., Any], tasks: Tasks) -> Iterator[Any]:
            if self.journal:
                return self.journal.resume(partial(compute, function), list(tasks))
            return (result for result, _ in compute(function, tasks))

        return run

    def all(self, shared: Any, function: Callable[..., Any], tasks: list[Any]) -> list[Any]:
        """Run a job that is one list of tasks, each of which is a step of the progress bar."""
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
        """Advance the progress bar."""
        if self.bar is not None:
            self.bar.update(steps)


INLINE = Workers()  # This runs the work within a task.


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[Any]:
    """On a busy machine, BLAS threads wait for each other far longer than a small product takes."""
    return _thread_pools().limit(limits=1)


def _in_thread(function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
    """OpenMP and MKL builds of BLAS keep a separate limit for each thread that calls them."""
    one_blas_thread()
    return function(*task)


def _in_process(function: Callable[..., Any], shared: SharedData, *task: Any) -> Any:
    return _in_thread(timed, (function, shared.value, *task))


def _job_count(requested: int | None) -> int:
    """The number of tasks to run at once, which is at most the number of usable cores."""
    if requested == 1:  # Counting the cores takes longer than a small fit.
        return 1
    from joblib import cpu_count

    cores = cpu_count()
    return min(requested or cores, cores)


@contextmanager
def workers(
    jobs: int | None, quiet: bool, scheduler: str | None = None, journal: Journal | None = None,
    unit: str = "fits", processes: bool = False,
) -> Iterator[Workers]:  # fmt: skip
    """Start the workers for one job. With one job and `quiet`, this only limits BLAS.

    `processes` suits long runs of small problems, where threads would wait for the interpreter.
    """
    jobs = _job_count(jobs)
    with ExitStack() as stack:
        cluster = threads = bar = None
        if scheduler:
            cluster = stack.enter_context(connect(scheduler))
        elif processes and jobs > 1:
            cluster = stack.enter_context(local_processes(jobs))
        stack.enter_context(one_blas_thread())
        if jobs > 1:
            threads = stack.enter_context(ThreadPool(jobs))
        if not quiet:
            from tqdm import tqdm

            # With disable=None, the bar is drawn only on a terminal.
            bar = stack.enter_context(
                tqdm(unit=f" {unit}", leave=False, delay=_BAR_DELAY, disable=None)
            )
        yield Workers(threads, cluster, journal, bar)
