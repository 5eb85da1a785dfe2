"""Neither the number of threads nor the compiler changes what is found."""

import threading

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info

from whyodd import Detector, WhyoddError
from whyodd.engine import tables
from whyodd.networks import chunks
from whyodd.threads import in_parallel, one_blas_thread, thread_count


@pytest.fixture(scope="module")
def table(bills):
    return bills().drop("kind").with_columns(pl.col("weight").shift(3))


def test_any_number_of_threads_gives_the_same_findings(table, monkeypatch):
    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    one, three = (Detector(n_jobs=jobs).fit(table).explain(table) for jobs in (1, 3))
    assert one["flagged"].any()
    assert one.equals(three)


def test_one_job_starts_no_thread(table, monkeypatch):
    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    assert len(Detector(n_jobs=1).fit(table).explain(table)) == len(table)


def test_so_many_items_run_at_once_and_come_in_order():
    together = threading.Barrier(3, timeout=30)
    assert list(in_parallel(lambda n: (together.wait(), n)[1], range(9), 3)) == list(range(9))


def test_the_default_is_the_cores_that_may_be_used(monkeypatch):
    monkeypatch.setattr(pl, "thread_pool_size", lambda: 12)
    assert [thread_count(jobs) for jobs in (None, -1, -2, -99, 20)] == [8, 12, 11, 1, 20]


@pytest.mark.parametrize("jobs", [0, 1.5, "2", True])
def test_a_number_of_jobs_that_makes_no_sense_is_refused(table, jobs):
    with pytest.raises(WhyoddError, match="n_jobs cannot be"):
        Detector(n_jobs=jobs).fit(table)


def test_the_limit_on_blas_is_lifted_by_the_last_to_leave():
    before = threadpool_info()
    one_blas_thread.__enter__()
    with one_blas_thread:
        one_blas_thread.__exit__()
        assert 1 in [pool["num_threads"] for pool in threadpool_info()]
    assert threadpool_info() == before


@pytest.mark.parametrize("trusted", [False, True])
def test_a_long_table_s_compiled_networks_judge_alike(table, monkeypatch, trusted):
    detector = Detector(trusted=trusted).fit(table)
    plain = detector.outlier_score(table), detector.cell_scores(table)
    monkeypatch.setattr(chunks, "LONG", 0)
    scores = detector.outlier_score(table)
    np.testing.assert_allclose(scores, plain[0], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(detector.cell_scores(table), plain[1], rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(detector.outlier_score(table[100:300]), scores[100:300])
