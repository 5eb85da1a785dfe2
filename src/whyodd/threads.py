"""Runs independent pieces of work on several cores. NumPy, Polars and JAX release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from functools import cache
from itertools import chain, islice
from numbers import Integral
from threading import Lock
from typing import TypeVar

import polars as pl
from threadpoolctl import ThreadpoolController

from whyodd.errors import WhyoddError

T = TypeVar("T")
R = TypeVar("R")

MOST_THREADS = 8  # unless more are asked for. Each holds a slice, and they share Python's lock


def in_parallel(function: Callable[[T], R], items: Iterable[T], jobs: int | None) -> Iterator[R]:
    """`function` of each item, in order. Only a few items are taken ahead, so any number may come.

    An error or Ctrl-C drops the items not yet begun.
    """
    items, threads = iter(items), thread_count(jobs)
    if len(first := list(islice(items, min(threads, 2)))) < 2:
        yield from map(function, chain(first, items))
        return
    pool, running = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in chain((first.pop(0) for _ in range(2)), items):
            running.append(pool.submit(copy_context().run, function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def all_in_parallel(function: Callable[[T], R], items: list[T], jobs: int | None) -> list[R]:
    """For a few items of which some take far longer. No thread waits for an earlier one to end."""
    if (threads := thread_count(jobs)) == 1:
        return list(map(function, items))
    pool = ThreadPoolExecutor(threads)
    try:
        running = [pool.submit(copy_context().run, function, item) for item in items]
        return [future.result() for future in running]
    finally:
        pool.shutdown(cancel_futures=True)


def thread_count(jobs: int | None) -> int:
    """As in scikit-learn, -1 is every core and -2 all but one."""
    cores = pl.thread_pool_size()  # which heeds the CPU affinity and a container's quota
    if jobs is None:
        return min(cores, MOST_THREADS)
    if isinstance(jobs, bool) or not isinstance(jobs, Integral) or not jobs:
        raise WhyoddError(f"n_jobs cannot be {jobs!r}. Give a number of threads, or -1 for all.")
    return int(jobs) if jobs > 0 else max(cores + 1 + int(jobs), 1)


class _OneBlasThread:
    """Our products are small and run side by side, so further threads only wait for each other.

    The limit holds for the whole process, and the last user to leave is the one to lift it.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_pools().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


one_blas_thread = _OneBlasThread()


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def refuse_if_forked() -> None:
    """Call this before any work. The libraries' threads do not survive a fork, so it would hang."""
    if _first_process() != os.getpid():
        raise WhyoddError(
            "This process was forked from one that had already used whyodd, and would hang. Start "
            "workers with multiprocessing.get_context('spawn'), or use threads."
        )


@cache
def _first_process() -> int:
    return os.getpid()
