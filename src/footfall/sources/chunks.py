"""Cutting content into chunks of whole lines, and chunks into clean text with positions."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from footfall.formats.lines import Lines
from footfall.sources.content import SHORT_END, Content

CHUNK_BYTES = 36 << 20
LINE_LIMIT = 1 << 20
TAIL_BYTES = 4096
TOO_LONG = "the line is longer than 1 MiB"
_CHUNK_LINES = 300_000
_LEADING_NULS = re.compile(rb"(?m)^\0+")


@dataclass(frozen=True)
class Chunk:
    start: int
    end: int
    raw: Lines  # not cleaned yet; for one that has no end yet, or is too long to hold, only what stands for it
    tail: bytes  # the content just before `end`
    is_unfinished: bool = False
    is_too_long: bool = False


def read_chunks(content: Content, position: int, stop: int | None = None, size: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """From a line's start to `stop` or the end. A last line without a newline is a chunk of its own."""
    tail = content.read(max(position - TAIL_BYTES, 0), min(position, TAIL_BYTES))
    size = max(size, LINE_LIMIT + 2)
    while data := content.read_lines(position, _next_size(content, position, stop, size)):
        # Memory follows the number of lines too, so very short lines make shorter chunks.
        if (whole := Lines.leading(data, _CHUNK_LINES)).count:
            chunk = Chunk(position, position + len(whole.text), whole, (tail + whole.text[-TAIL_BYTES:])[-TAIL_BYTES:])
        else:
            chunk = _odd_line(content, position, data, tail, size)
        del data
        yield chunk
        if chunk.is_unfinished:
            return
        position, tail = chunk.end, chunk.tail


def _next_size(content: Content, position: int, stop: int | None, size: int) -> int:
    longest = size + size // SHORT_END
    end = content.end_before(position, longest) if stop is None else stop
    if end is None or end - position >= longest:
        return size
    return max(end - position, size if stop is None else 0)  # a file may be growing


def _odd_line(content: Content, start: int, data: bytes, tail: bytes, size: int) -> Chunk:
    """A line that is unfinished or longer than a chunk. It is walked to its end, holding a bounded part."""
    end, held, is_last = start, b"", len(data) < size
    while True:
        line, newline, _ = data.partition(b"\n")
        end, tail = end + len(line) + len(newline), (tail + line[-TAIL_BYTES:] + newline)[-TAIL_BYTES:]
        held = (held + line[: LINE_LIMIT + 1] if held else line.lstrip(b"\0"))[: LINE_LIMIT + 1]
        if newline or is_last or not (data := content.read(end, size)):
            is_too_long = len(held) > LINE_LIMIT
            return Chunk(start, end, Lines(b"\n" if is_too_long else held + b"\n"), tail, not newline, is_too_long)


def split(chunk: Chunk, encoding: str) -> tuple[Lines, pl.Series, dict[int, str]]:
    """The chunk's lines, their positions, and those refused."""
    as_read, data = chunk.raw, chunk.raw.text
    bounds = np.concatenate([[0], as_read.ends])
    refused = {0: TOO_LONG} if chunk.is_too_long else {}
    for line in np.flatnonzero(np.diff(bounds) > LINE_LIMIT + 1)[::-1].tolist():
        if len(data[bounds[line] : bounds[line + 1]].lstrip(b"\0")) > LINE_LIMIT + 1:
            refused[line] = TOO_LONG
            data = data[: bounds[line]] + data[bounds[line + 1] - 1 :]
    text = clean(data, encoding)
    return (
        as_read if text is as_read.text else Lines(text, as_read.count),
        pl.Series(bounds[:-1] + chunk.start),
        refused,
    )


def clean(data: bytes, encoding: str = "utf-8") -> bytes:
    """Whole lines as `Lines` wants them, their number unchanged."""
    if b"\0" in data:
        data = _LEADING_NULS.sub(b"", data)  # a crash leaves NULs where lines were not yet on disk
    if not data.isascii():
        # The extra newlines keep a broken last character from swallowing the real one.
        data = (data + b"\n\n\n").decode(encoding, "replace")[:-3].encode()
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
        if b"\r\n" in data:
            data = b"\n".join(line.rstrip(b"\r") for line in data.split(b"\n"))
    return data
