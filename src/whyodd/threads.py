"""Runs independent pieces of work on several cores. NumPy, Polars and JAX release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from whyodd.errors import WhyoddError

T = TypeVar("T")
R = TypeVar("R")
MOST_THREADS = 8


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`function` of each item, in order. Only a few items are taken ahead, so any number may come.

    An error or Ctrl-C drops the items not yet begun.
    """
    items = iter(items)
    if len(first := list(islice(items, 2))) < 2:
        yield from map(function, first)
        return
    threads = min(_cores(), MOST_THREADS)
    pool, running = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in chain((first.pop(0) for _ in range(2)), items):
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For many small products, on which further threads only wait for each other."""
    return _pools().limit(limits=1, user_api="blas")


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


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
