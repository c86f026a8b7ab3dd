"""Every task has one BLAS thread, and a single quiet job starts nothing."""

import subprocess
import sys

import oracles
import pytest
import scipy.linalg  # noqa: F401 (this loads the BLAS that is limited)
import sklearn.linear_model  # noqa: F401 (this loads OpenMP, whose limit is per thread)
from threadpoolctl import threadpool_info, threadpool_limits

import mcreg.api.assembly
from mcreg.parallel.workers import workers


@pytest.mark.parametrize(("jobs", "processes"), [(1, False), (2, False), (2, True)])
def test_every_task_has_one_blas_thread(jobs, processes):
    def limits(*_):
        return {pool["num_threads"] for pool in threadpool_info()}

    with threadpool_limits(2):
        before = limits()
        with workers(jobs, quiet=True, processes=processes) as pool:
            assert pool.all(None, limits, [()] * 4) == list(pool.map(limits, [()] * 4)) == [{1}] * 4
        assert limits() == before


def test_one_quiet_job_needs_no_pool_and_no_progress_bar():
    script = """if __name__ == "__main__":
    import sys
    from mcreg.parallel.workers import INLINE, workers
    with workers(1, quiet=True) as pool:
        assert pool == INLINE
    assert not {"joblib", "tqdm"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_summaries_after_the_fits_also_use_one_blas_thread(monkeypatch):
    seen, assemble = [], mcreg.api.assembly.expected_error

    def watched(*arguments):
        seen.extend(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return assemble(*arguments)

    monkeypatch.setattr("mcreg.api.assembly.expected_error", watched)
    with threadpool_limits(2):
        mcreg.cv(*oracles.problem(), tau="inf", jobs=1)
    assert set(seen) == {1}
