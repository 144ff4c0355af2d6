"""A log's content: what remains of a file without its compression, leading NULs and byte order mark.

Positions count bytes of content, so they stay valid when the file is compressed or copied.
"""

import codecs
import collections
import itertools
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO

from footfall.base.errors import FootfallError, UsageError
from footfall.formats.lines import Lines
from footfall.sources.decompress import BLOCK_BYTES, DamagedArchiveError, codec_for, decompress

PIPE_MEMORY = 256 << 20  # how far back a pipe can be read again
SHORT_END = 4  # each block has a fixed cost, so a last one of less than a quarter goes with the one before
_START_BYTES = 1 << 16
_EDGE_BYTES = 4096
_LONE_CR_FIRST = re.compile(rb"[^\r\n]*\r[^\n]")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def checked_encoding(name: str | None) -> str | None:
    if not name:
        return None
    try:
        b"x".decode(name, "replace")
    except (LookupError, UnicodeError) as error:
        raise UsageError(f"Unknown encoding '{name}'. Give one such as utf-8, gbk, big5 or latin-1.") from error
    canonical = codecs.lookup(name).name
    return "utf-8" if canonical == "utf-8-sig" else canonical


class Content:
    """Reads forward cheaply; reading backwards reopens a compressed file. Takes over `file`."""

    def __init__(self, file: BinaryIO, name: str, encoding: str | None = None, is_object: bool = False) -> None:
        self.name = name
        self.damage: str | None = None
        self.holds_pipe = True  # whether bytes that a pipe has given may be asked for again
        self._file = file
        self._fixed_size = file.seek(0, os.SEEK_END) if is_object else None
        self.is_pipe = not is_object and not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        self._raw_start = file.read(_START_BYTES) if self.is_pipe else self._read_file(0, _START_BYTES)
        self._codec = codec_for(self._raw_start)
        self._asked_encoding = self.encoding = encoding or "utf-8"
        self._skipped = 0
        self._restart()
        self.is_plain = False
        self.ends_lines_with_cr = False
        start = self.read(0, _START_BYTES)
        if start.startswith(b"PK\3\4") or start[257:262] == b"ustar":
            raise FootfallError(f"{name} is a zip or tar archive. Unpack it, and give the logs that it holds.")
        # Elsewhere a lone CR is text, so that a client cannot end a line with one.
        self.ends_lines_with_cr = bool(_LONE_CR_FIRST.match(start))
        self.is_plain = not (self.is_pipe or self._codec or self._is_wide)
        self._start = start[:_EDGE_BYTES]

    def close(self) -> None:
        self._file.close()
        self._held.clear()

    @property
    def size(self) -> int:
        """Bytes on disk; 0 for a pipe."""
        if self._fixed_size is not None:
            return self._fixed_size
        return 0 if self.is_pipe else os.fstat(self._file.fileno()).st_size

    def disk_position(self, position: int) -> int:
        """About how much of the file lies before this position, which was read last."""
        return position if self.is_plain or self.is_pipe else self._file.tell()

    def archive_edges(self) -> bytes | None:
        """What tells one archive from another without unpacking it: its size, start and closing checksum."""
        if self._codec is None or self.is_pipe:
            return None
        position, size = self._file.tell(), self.size
        end = self._read_file(max(size - _EDGE_BYTES, 0), _EDGE_BYTES)
        self._file.seek(position)
        return b"%d:%b%b" % (size, self._raw_start[:_EDGE_BYTES], end)

    def read(self, position: int, size: int) -> bytes:
        """Fewer than `size` bytes only at the end."""
        if self.is_plain:
            data = self._read_file(self._skipped + position, size)
            # After a copytruncate these offsets belong to another log; the copy has the rest of this one.
            if self._fixed_size is None and self._read_file(self._skipped, len(self._start)) != self._start:
                data = b""
        else:
            data = self._read_stream(position, size)
        return data.replace(b"\r", b"\n") if self.ends_lines_with_cr else data

    def read_lines(self, position: int, size: int) -> bytes:
        """As `read`, but a plain file's block stops at a line end near `size`, which saves cutting a copy."""
        if self.is_plain and size > _START_BYTES:
            size = (self._line_end_near(position + size) or position + size) - position
        return self.read(position, size)

    def end_before(self, position: int, size: int) -> int | None:
        """Where the content ends, if that is within this many bytes of the position."""
        if not self.is_plain:
            self._hold(position, size)
        end = self.size - self._skipped if self.is_plain else self._held_to
        return end if position < end < position + size else None

    def cuts(self, position: int, size: int) -> Iterator[int]:
        """Where a plain file's blocks end when `read_chunks` takes them in turn, apart from the last."""
        end = position + size
        while self.is_plain and self._skipped + end + size // SHORT_END <= self.size:
            cut = self._line_end_near(end)
            if cut:
                yield cut
            end = cut + size if cut else end + _START_BYTES

    def _line_end_near(self, end: int) -> int | None:
        found = len(Lines.leading(self.read(end - _START_BYTES, _START_BYTES), _START_BYTES).text)
        return end - _START_BYTES + found if found else None

    def _read_file(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(min(size, max(self.size - offset, 0)))

    def _restart(self) -> None:
        self._blocks = self._content_blocks()
        self._held: collections.deque[bytes] = collections.deque()
        self._held_from = self._held_to = 0

    def _hold(self, position: int, size: int) -> None:
        if position < self._held_from:
            if self.is_pipe:
                raise FootfallError(
                    f"{self.name} starts like a log that was read before, and differs from it more than "
                    f"{PIPE_MEMORY >> 20} MB in. Give it as a file, or mark it as another log with --source NAME."
                )
            self._restart()
        keep_from = position - (PIPE_MEMORY if self.is_pipe and self.holds_pipe else _EDGE_BYTES)
        while True:
            while self._held and self._held_from + len(self._held[0]) <= keep_from:
                self._held_from += len(self._held.popleft())
            if self._held_to >= position + size or (block := next(self._blocks, None)) is None:
                break
            self._held.append(block)
            self._held_to += len(block)

    def _read_stream(self, position: int, size: int) -> bytes:
        self._hold(position, size)
        offsets = itertools.accumulate(map(len, self._held), initial=self._held_from - position)
        return b"".join(
            memoryview(block)[max(-offset, 0) : size - offset]
            for block, offset in zip(self._held, offsets, strict=False)
            if offset < size
        )

    def _content_blocks(self) -> Iterator[bytes]:
        if not self.is_pipe:
            self._file.seek(len(self._raw_start))
        blocks: Iterator[bytes] = itertools.chain([self._raw_start], iter(lambda: self._file.read(BLOCK_BYTES), b""))
        self._is_wide = "\n".encode(self._asked_encoding) != b"\n"
        try:
            if self._codec:
                blocks = decompress(blocks, self._codec)
            first = next(blocks, b"")
            blocks = itertools.chain([first], blocks)
            if self._is_wide or first.startswith(_WIDE_MARKS):
                wide = self._asked_encoding if self._is_wide else "utf-16"
                blocks = (text.encode() for text in codecs.iterdecode(blocks, wide, "replace"))
                self._is_wide, self.encoding = True, "utf-8"
            yield from self._without_padding(blocks)
        except DamagedArchiveError as error:
            self.damage = str(error)
        except UnicodeError as error:
            raise FootfallError(f"{self.name} is not {self._asked_encoding}: {error}. Change --encoding.") from error

    def _without_padding(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """A server that keeps its offset through a copytruncate leaves NULs before its next line."""
        self._skipped = 0
        for block in blocks:
            rest = b"" if block == bytes(len(block)) else block.lstrip(b"\0").removeprefix(codecs.BOM_UTF8)
            self._skipped += len(block) - len(rest)
            if rest:
                yield rest
                break
        yield from blocks
