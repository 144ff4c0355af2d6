"""A run of whole log lines, as sources hand them to formats."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import numpy.typing as npt
import polars as pl

from footfall.base.kept import Kept

_SCAN_BYTES = 1 << 19  # fits the processor's cache
# How Kubernetes, Docker and the journal mark a piece of a long line, which the next line goes on with.
CRI_PIECE = r"^[^ ]+ std(?:out|err) P "
DOCKER_PIECE = r'^\{"log":"(?:[^"\\]|\\.)*(?:[^"\\]|\\[^n])","stream":'
JOURNAL_PIECE = r'"(?:CONTAINER_PARTIAL_MESSAGE" ?: ?"true|_LINE_BREAK" ?: ?"line-max)"'
ANY_PIECE = rf"{CRI_PIECE}|{DOCKER_PIECE}|^\{{.*{JOURNAL_PIECE}"
_PIECE = re.compile(ANY_PIECE.encode(), re.MULTILINE)


class Lines:
    """Valid UTF-8 in which every line ends with one `\\n`. There is no `\\r\\n`, and a line may be blank."""

    def __init__(self, text: bytes, count: int | None = None) -> None:
        self.text = text
        self._count = count

    @staticmethod
    def join(parts: Sequence["Lines"]) -> "Lines":
        if len(parts) == 1:
            return parts[0]
        return Lines(b"".join(part.text for part in parts), sum(part.count for part in parts))

    @staticmethod
    def leading(data: bytes, about: int) -> "Lines":
        """The whole lines at the start of `data`, stopping soon after this many, and not amid a line's pieces."""
        ends = _line_ends(data, about)
        whole = len(ends)
        while whole and _PIECE.match(data, ends[whole - 2] if whole > 1 else 0, ends[whole - 1]):
            whole -= 1
        ends = ends[: whole or None]
        lines = Lines(data[: ends[-1]] if len(ends) else b"")
        lines.ends = ends
        return lines

    @property
    def count(self) -> int:
        return len(self.ends) if self._count is None else self._count

    @Kept
    def ends(self) -> npt.NDArray[np.intp]:
        """The offset just past each line."""
        return _line_ends(self.text, len(self.text))

    @Kept
    def series(self) -> pl.Series:
        """One string a line, without its line end. Splitting costs time, so a format may work on `text` instead."""
        return self.read_with(pl.read_lines).to_series()

    def clear(self) -> None:
        """Free the text, whoever else holds these lines."""
        vars(self).clear()
        self.text, self._count = b"", 0

    def read_with(self, reader: Callable[[bytes], pl.DataFrame]) -> pl.DataFrame:
        """A row a line. Polars takes some first bytes for a BOM or an archive, unless a blank line comes before."""
        is_padded = self.text[:1] in (b"", b"x", b"\xef")
        return reader(b"\n" + self.text if is_padded else self.text)[int(is_padded) :].rechunk()


def _line_ends(data: bytes, enough: int) -> npt.NDArray[np.intp]:
    array, parts, found = np.frombuffer(data, np.uint8), [], 0
    for at in range(0, len(array) or 1, _SCAN_BYTES):
        parts.append(np.flatnonzero(array[at : at + _SCAN_BYTES] == 10) + (at + 1))
        if (found := found + len(parts[-1])) >= enough:
            break
    return np.concatenate(parts)
