"""Process-wide settings that suit the command. A program that uses the library keeps its own."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # glibc's numbers for them


def tune() -> None:
    """Call before Polars and NumPy load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # spares the collection at exit
    # By default each batch's memory goes back to the system, and faulting it in again takes a fifth of the time.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000,muzzy_decay_ms:0,narenas:1,oversize_threshold:0")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
        mallopt(_M_ARENA_MAX, 1)


def give_back() -> None:
    """Return the memory that held a log's text. Polars has an allocator of its own, and could not use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
