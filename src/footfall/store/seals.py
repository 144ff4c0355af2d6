"""Telling whether a data file is still as it was written. Parquet has no checksum that readers verify.

A file's name holds its checksum, and its modification time is set from its name. A file that still has that time has
not been written to, so a reader needs only a `stat`. `footfall check` reads every byte.
"""

import contextlib
import functools
import os
import re
import zlib
from pathlib import Path

from footfall.store.table import DataFile

_SEALED = re.compile(r"([0-9a-f]+)-[0-9a-f]+-c([0-9a-f]{8})-")


def sealed_name(path: Path) -> str:
    start, _, writer = path.name.rpartition("-")
    return f"{start}-c{_checksum(path)}-{writer}"


def stamp(path: Path) -> None:
    if (time := _time_of(path.name)) is not None:
        os.utime(path, (time, time))


def is_stamped(path: Path) -> bool:
    """A replaced file is not, and nor is one that was copied without its times."""
    return path.stat().st_mtime == _time_of(path.name)


def is_sealed(name: str) -> bool:
    """Files from before checksums are not."""
    return _time_of(name) is not None


def fault_of(path: Path, size: int | None = None) -> str | None:
    """What is wrong with the file, by its size and all its bytes."""
    try:
        if size not in (None, found := path.stat().st_size):
            return f"has {found:,} bytes in place of {size:,}"
        sealed = _SEALED.match(path.name)
        return "does not match its checksum" if sealed and sealed[2] != _checksum(path) else None
    except FileNotFoundError:
        return "is missing"


class Glance:
    """The check that every reader makes. It reads a file only if its time has changed, and then once."""

    def __init__(self) -> None:
        self._read: dict[str, int] = {}

    def fault_of(self, folder: str, file: DataFile) -> str | None:
        path = f"{folder}/{file.name}"
        try:
            found = os.stat(path)  # noqa: PTH116 - this runs for every file at every query
        except FileNotFoundError:
            return "is missing"
        is_untouched = _time_of(file.name) in (None, found.st_mtime) or self._read.get(path) == found.st_mtime_ns
        if is_untouched and found.st_size == file.size:
            return None
        if not (fault := fault_of(Path(path), file.size)):
            self._read[path] = found.st_mtime_ns
        return fault

    def stamp_again(self, in_use: set[str]) -> None:
        """Spare later readers the reading. The caller holds the commit lock."""
        for path in map(Path, self._read):
            if path.name in in_use:
                with contextlib.suppress(OSError):
                    stamp(path)
        self._read.clear()

    @property
    def has_read(self) -> bool:
        return bool(self._read)


@functools.lru_cache(1 << 14)
def _time_of(name: str) -> int | None:
    """Just before the file was made, and even, which is all that some file systems can store."""
    sealed = _SEALED.match(name)
    return (int(sealed[1], 16) // 2_000_000_000 - 1) * 2 if sealed else None


def _checksum(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
