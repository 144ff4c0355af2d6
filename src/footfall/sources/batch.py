"""What sources hand to the pipeline: lines, and where each came from."""

from dataclasses import dataclass, field

import polars as pl

from footfall.formats import LogFormat
from footfall.formats.lines import Lines


@dataclass(frozen=True)
class Stretch:
    """A part of one source, as the ledger records it. Reading resumes at `end`, or at `start` if it is provisional."""

    source: str
    name: str  # for people: a path or a topic
    start: int
    end: int
    format: str  # as the user gave it, else its name
    format_spec: str | None = None
    next_format_spec: str | None = None
    provisional: bool = False
    head: str | None = None
    tail: str | None = None
    archive: str | None = None
    encoding: str | None = None
    label: str | None = None
    state: str | None = None


@dataclass(frozen=True)
class Piece:
    """The lines of a stretch. A line that the source itself refuses is blank, with its index in `refused`."""

    stretch: Stretch
    lines: Lines
    positions: pl.Series
    refused: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Batch:
    """Pieces that one format reads as one text."""

    format: LogFormat
    pieces: list[Piece]
    is_read_once: bool = False

    def let_go(self) -> None:
        """Free the text once it is parsed, unless it may be wanted again."""
        for piece in self.pieces if self.is_read_once else ():
            piece.lines.clear()
