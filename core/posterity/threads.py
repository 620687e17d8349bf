"""Spreading long work over the cores. Arrow and NumPy let go of the interpreter as they work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 4  # with more, they only wait for the one that feeds them


def count_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield what `map` would, and raise what it would, while working a few items ahead.

    Whoever wants only the first, as of a short file or a sample, starts no thread. The items are
    drawn on the caller's thread, which alone can report progress and be stopped.
    """
    rest, n_threads = iter(items), min(count_cores(), _MOST_THREADS)
    yield from map(function, islice(rest, 1))
    begun: deque[Future[R]] = deque()
    with ThreadPoolExecutor(n_threads) as pool:
        for future in _submitted(pool, function, rest):
            begun.append(future)
            if len(begun) > n_threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def _submitted(
    pool: ThreadPoolExecutor, function: Callable[[T], R], items: Iterator[T]
) -> Iterator[Future[R]]:
    try:
        for item in items:
            yield pool.submit(function, item)
    except Exception as error:  # which must wait its turn behind any from an earlier item
        failed: Future[R] = Future()
        failed.set_exception(error)
        yield failed
