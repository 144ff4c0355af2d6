"""Lines that arrive as messages, whose positions are numbers that the source gives them."""

import itertools
from collections.abc import Sequence

import polars as pl

from footfall.formats.lines import Lines
from footfall.sources import chunks
from footfall.sources.batch import Piece, Stretch


def one_line_each(messages: Sequence[bytes]) -> Lines:
    """A line end inside a message becomes a space, or a client could forge a whole line in its request's body."""
    if b"\n" not in b"".join(messages):  # quicker than counting, which would also give up the interpreter's lock
        return Lines(b"\n".join([*messages, b""]), len(messages))
    bare = map(bytes.rstrip, messages, itertools.repeat(b"\r\n"))
    return Lines(b"\n".join([*map(bytes.replace, bare, itertools.repeat(b"\n"), itertools.repeat(b" ")), b""]))


def piece_of(stretch: Stretch, raw: Lines, positions: pl.Series, encoding: str, may_be_too_long: bool = True) -> Piece:
    """`raw` has a line for each position."""
    if not may_be_too_long:  # which spares finding where each line ends
        return Piece(stretch, Lines(chunks.clean(raw.text, encoding), raw.count), positions)
    lines, _, refused = chunks.split(chunks.Chunk(0, len(raw.text), raw, b""), encoding)
    return Piece(stretch, lines, positions, refused)


def notice(stretch: Stretch, reason: str) -> Piece:
    """A stretch that could not be read. It stays on record as one reject."""
    return Piece(stretch, Lines(b"\n"), pl.Series([stretch.start], dtype=pl.Int64), {0: reason})
