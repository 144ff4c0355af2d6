"""Doing independent pieces of work at once. NumPy and Polars let other threads run while they work."""

import contextlib
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_HELPERS = ThreadPoolExecutor(min(CORES, 4), "side by side")  # each holds its piece in memory


def side_by_side(work: Callable[[T], R], pieces: Iterable[T]) -> list[R]:
    """The results, in order. The caller does the pieces that no other thread is free for, so calls may nest."""
    pieces = list(pieces)
    offered: dict[int, Future[R]] = {}
    with contextlib.suppress(RuntimeError):  # once the main thread has ended, the helpers take nothing more
        for place in range(1, len(pieces)):
            offered[place] = _HELPERS.submit(work, pieces[place])
    try:
        own = {at: work(piece) for at, piece in enumerate(pieces) if at not in offered or offered[at].cancel()}
        return [own[place] if place in own else offered[place].result() for place in range(len(pieces))]
    finally:
        wait([future for future in offered.values() if not future.cancel()])
