"""Doing independent pieces of work at once. NumPy and Polars let other threads run while they work."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T, R = TypeVar("T"), TypeVar("R")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_HELPERS = ThreadPoolExecutor(min(CORES, 4), "side by side")  # each holds its piece in memory


def side_by_side(work: Callable[[T], R], pieces: Iterable[T]) -> list[R]:
    """The results, in order. The caller does the pieces that no other thread is free for, so calls may nest."""
    pieces = list(pieces)
    offered = {place: _HELPERS.submit(work, piece) for place, piece in enumerate(pieces) if place}
    try:
        own = {place: work(piece) for place, piece in enumerate(pieces) if not place or offered[place].cancel()}
        return [own[place] if place in own else offered[place].result() for place in range(len(pieces))]
    finally:
        wait([future for future in offered.values() if not future.cancel()])
