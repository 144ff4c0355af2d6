"""Doing independent pieces of work at once. NumPy and Polars let other threads run while they work."""

import collections
import contextlib
import operator
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MOST_AT_ONCE = min(CORES, 4)  # each thread holds its piece in memory
_HELPERS = ThreadPoolExecutor(_MOST_AT_ONCE, "side by side")


def side_by_side(work: Callable[[T], R], pieces: Iterable[T]) -> list[R]:
    """The results, in order. The caller does the pieces that no other thread is free for, so calls may nest."""
    waiting = collections.deque((place, work, piece) for place, piece in enumerate(pieces))
    results: dict[int, R] = {}
    helping = []
    with contextlib.suppress(RuntimeError):  # once the main thread has ended, the helpers take nothing more
        for _ in range(min(len(waiting), _MOST_AT_ONCE) - 1):
            helping.append(_HELPERS.submit(_work_off, waiting, results))
    try:
        _work_off(waiting, results)
    finally:
        started = wait([future for future in helping if not future.cancel()]).done
    for future in started:
        future.result()
    # A cancelled request stays in the helpers' queue, and must keep no result alive.
    return [results.pop(place) for place in range(len(results))]


def both(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    results: list[Any] = side_by_side(operator.call, [first, second])
    return results[0], results[1]


def _work_off(waiting: collections.deque[tuple[int, Callable[[T], R], T]], results: dict[int, R]) -> None:
    try:
        while True:
            try:
                place, work, piece = waiting.popleft()
            except IndexError:
                return
            results[place] = work(piece)
    finally:
        waiting.clear()  # after a failure, no further piece starts
