"""Ways to view and cut a batch of lines."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from footfall.formats.lines import Lines
from footfall.formats.log_format import Parsed

TEXT = pl.col("text")
NO_REJECTS = pl.DataFrame(schema={"line": pl.UInt32, "reason": pl.String})
NO_ROWS = pl.DataFrame(schema={"line": pl.UInt32, "ts": pl.Datetime("us", "UTC")})


def numbered(lines: Lines) -> pl.DataFrame:
    return lines.series.to_frame("text").with_row_index("line")


def line_starts(lines: Lines) -> NDArray[np.int64]:
    return np.concatenate(([0], lines.ends))[:-1]


def take(lines: Lines, numbers: pl.Series) -> Lines:
    """The lines with these ascending numbers."""
    if len(numbers) == lines.count:
        return lines
    if numbers.is_empty():
        return Lines(b"")
    wanted = numbers.to_numpy()
    gap = np.diff(wanted) > 1
    starts, ends = line_starts(lines)[wanted[np.append(True, gap)]], lines.ends[wanted[np.append(gap, True)]]
    return Lines(b"".join(map(lines.text.__getitem__, map(slice, starts.tolist(), ends.tolist()))))


def spread(numbers: pl.Series, count: int) -> pl.Series:
    """At most this many, from all over."""
    return numbers.gather(np.linspace(0, len(numbers) - 1, min(count, len(numbers))).astype(np.int64))


def filled_lines(lines: Lines) -> pl.Series:
    """The numbers of those that are not empty."""
    return pl.Series(np.diff(lines.ends, prepend=0) > 1).arg_true()


def last_lines(lines: Lines, count: int) -> Lines:
    return Lines(lines.text[lines.ends[-count - 1] :]) if lines.count > count else lines


def joined(texts: pl.Series) -> Lines:
    """From strings that hold no line end."""
    return Lines((texts.str.join("\n").cast(pl.Binary).item() + b"\n") if len(texts) else b"")


def renumbered(frame: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    """From line numbers within `take(lines, numbers)` to those within `lines`."""
    return frame.with_columns(numbers.gather(frame["line"]).alias("line"))


def rejected(frame: pl.DataFrame, reason: str) -> pl.DataFrame:
    return frame.select("line", reason=pl.lit(reason))


def merged(rows: list[pl.DataFrame], rejects: list[pl.DataFrame]) -> Parsed:
    """One result in line order, from those for disjoint sets of lines."""
    rows = [part for part in rows if part.height] or [NO_ROWS]
    return Parsed(_in_order(rows), _in_order([part for part in rejects if part.height] or [NO_REJECTS]))


def _in_order(parts: list[pl.DataFrame]) -> pl.DataFrame:
    if len(parts) == 1:
        return parts[0]
    whole = pl.concat(parts, how="diagonal", rechunk=True)
    return whole[np.argsort(whole["line"].to_numpy(), kind="stable")]  # a stable sort is quick on sorted runs
