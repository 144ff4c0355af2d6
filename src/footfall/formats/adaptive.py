"""Follow a format that changes within a file, as when someone edits `log_format` and reloads.

Each batch is read on its own: the lines that the format in force does not account for get a format of their own, if
that looks like a change and not like damage. So the parts of a file can be read in any order, as on a cluster.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from footfall.formats import plausibility
from footfall.formats.batches import TEXT, filled_lines, last_lines, merged, renumbered, spread, take
from footfall.formats.detection import SAMPLE_LINES, NoFormat, detect
from footfall.formats.fields import BLANK, UNKNOWN, role
from footfall.formats.keyed_format import KeyedFormat, has_open_keys
from footfall.formats.lines import Lines
from footfall.formats.log_format import EXTRA_PREFIX, INFERRED, LogFormat, Parsed
from footfall.formats.shapes import LIKE_REQUEST
from footfall.formats.text_format import TextFormat
from footfall.formats.wrappers import Wrapped

ADAPTIVE_SPEC = re.compile(r"auto(?:@([^+ ]+))?\+(.+)", re.DOTALL)
MAX_CHANGES = 4  # other formats in one batch
_FEW_LINES, _LONG_RUN = 3, 10
_RUN = pl.col("line").cast(pl.Int64) - pl.int_range(pl.len())  # the same for lines that follow each other
_RUN_LENGTH = pl.len().over(_RUN)
_VALUED = {"ts", "peer", "target", "status", "bytes", "referrer", "user_agent", "host", "duration_ms", "forwarded_for"}


def adapting(format: LogFormat, host: str = "", declared: Sequence[LogFormat] = ()) -> LogFormat:
    """`host` is for the lines that name none. The `declared` formats are tried before any is detected."""
    if isinstance(format, Wrapped):
        return replace(format, inner=adapting(format.inner, host, declared))
    if isinstance(format, Adaptive):
        return replace(format, host=host or format.host, declared=tuple(declared))
    # Headers or the operator's own key map say it all, and a collector's client could write a layout of its own.
    is_fixed = not isinstance(format, TextFormat | KeyedFormat) or format.name in ("json", "collector")
    return format if is_fixed else Adaptive(format, host, tuple(declared))


@dataclass(frozen=True)
class Adaptive(LogFormat):
    inner: LogFormat
    host: str = ""
    declared: tuple[LogFormat, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.inner.name)

    @property
    def spec(self) -> str:
        return f"auto{'@' if self.host else ''}{self.host}+{self.inner.spec}"

    def recognises(self, text: pl.Expr) -> pl.Expr:
        return self.inner.recognises(text)

    def parse(self, lines: Lines, zone: str) -> Parsed:
        inner = _with_new_keys(self.inner, lines)
        parsed = inner.exact.parse(lines, zone)
        rows, rejects = [parsed.rows], []
        used = [inner] if parsed.rows.height else []
        if swapped := self._swapped(lines, parsed.rows, zone):
            rows = [parsed.rows.join(swapped[1], "line", "anti", maintain_order="left"), swapped[1]]
            used.append(swapped[0])
        left = parsed.rejects["line"]
        for format, read in self._changes(lines, left, zone):
            rows.append(read)
            used.append(format)
            left = left.filter(~left.is_in(read["line"].implode()))
        if len(left):
            rest = inner.parse(take(lines, left), zone)
            rows.append(renumbered(rest.rows, left))
            rejects.append(renumbered(rest.rejects, left))
        whole = merged(rows, rejects)
        notes = tuple(
            note for format in used for note in (format.inner if isinstance(format, Wrapped) else format).notes
        )
        return Parsed(self._finished(whole.rows), whole.rejects, notes)

    def after(self, lines: Lines) -> Self:
        """The format of the last line, so that later batches need not find it again."""
        tail = last_lines(lines, SAMPLE_LINES)
        last = tail.text.rstrip(b"\n").rpartition(b"\n")[2].decode()
        if (wider := _with_new_keys(self.inner, tail, last)) is not self.inner:
            return replace(self, inner=wider)
        text = pl.lit(last)
        if pl.select(self.inner.exact.recognises(text) | ~text.str.contains(LIKE_REQUEST)).item():
            return self
        tail = take(tail, filled_lines(tail))
        changes = self._changes(tail, self.inner.exact.parse(tail, "UTC").rejects["line"], "UTC")
        final = next((format for format, read in changes if read["line"][-1] == tail.count - 1), None)
        return replace(self, inner=final) if isinstance(final, TextFormat | KeyedFormat) else self

    def _changes(self, lines: Lines, unread: pl.Series, zone: str) -> Iterator[tuple[LogFormat, pl.DataFrame]]:
        """Other formats, each with the rows that it gives of the unread lines."""
        if unread.is_empty():
            return
        if len(kept := filled_lines(lines)) < lines.count:  # blank lines do not end a run
            changes = self._changes(take(lines, kept), kept.search_sorted(unread), zone)
            yield from ((format, renumbered(read, kept)) for format, read in changes)
            return
        left = self._suspects(lines, unread)
        declared = [each for each in self.declared if each.spec != self.inner.spec]
        for attempt in range(len(declared) + MAX_CHANGES):
            if left.is_empty():
                return
            format = declared[attempt] if attempt < len(declared) else self._detected(lines, left)
            if format is None:
                return
            read = renumbered(format.exact.parse(take(lines, left), zone).rows, left)
            if read.is_empty() and attempt >= len(declared):
                return
            left = left.filter(~left.is_in(read["line"].implode()))
            read = read if attempt < len(declared) else self._believable(format, read, lines)
            if read.height:
                yield format, read

    def _suspects(self, lines: Lines, unread: pl.Series) -> pl.Series:
        """The lines that are worth a search for their format."""
        texts = take(lines, unread).series.to_frame("text").with_columns(line=unread)
        if isinstance(self.inner, TextFormat) and (layout := self.inner.with_separators_in_urls):
            texts = texts.filter(_is_lasting(lines) | ~TEXT.str.contains(layout.regex))
        is_cut_off = TEXT.str.replace_all(r"\\.", "").str.count_matches('"', literal=True) % 2 == 1
        return texts.filter(TEXT.str.contains(LIKE_REQUEST), ~is_cut_off)["line"]

    def _detected(self, lines: Lines, numbers: pl.Series) -> LogFormat | None:
        [found] = detect([take(lines, spread(numbers, SAMPLE_LINES))], earlier=self.inner)
        return None if isinstance(found, NoFormat) or found.spec == self.inner.spec else found

    def _believable(self, format: LogFormat, rows: pl.DataFrame, lines: Lines) -> pl.DataFrame:
        """The rows that show a change. A cut-off line loses fields, and two lines run together gain unknown ones."""
        is_at_edge = (_is_last(lines) | (_RUN == 0)) & (_RUN_LENGTH >= _FEW_LINES)
        if _kinds(self.inner) - _kinds(format):
            return rows.filter(((_RUN_LENGTH >= _LONG_RUN) | is_at_edge).any())
        if len(format.field_names) > len(self.inner.field_names) and self._may_be_separators(take(lines, rows["line"])):
            return rows.filter(_is_lasting(lines) | (pl.len() == lines.count))
        if _unknown(format) > _unknown(self.inner):
            return rows.filter((pl.len() >= _FEW_LINES) | _is_last(lines))
        return rows

    def _may_be_separators(self, lines: Lines) -> bool:
        """A URL or an agent without quotes may hold the separator, and then looks like one more field."""
        if not isinstance(self.inner, TextFormat) or not self.inner.with_separators_in_urls:
            return False
        tail = last_lines(lines, SAMPLE_LINES)
        return self.inner.parse(tail, "UTC").rows.height == tail.count

    def _swapped(self, lines: Lines, rows: pl.DataFrame, zone: str) -> tuple[LogFormat, pl.DataFrame] | None:
        """Two fields may change places, and the lines still fit. A client can fake that, so none may be gained."""
        if self.inner in self.declared or not isinstance(self.inner, TextFormat):
            return None
        if plausibility.misplaced(pl.concat([rows.gather_every(rows.height // 500 + 1), rows.tail(100)])).is_empty():
            return None
        odd = plausibility.misplaced(rows)
        format = self._detected(lines, odd)
        if format is None or (format.name == INFERRED and _kinds(format) - _kinds(self.inner)):
            return None
        return format, renumbered(format.exact.parse(take(lines, odd), zone).rows, odd)

    def _finished(self, rows: pl.DataFrame) -> pl.DataFrame:
        blanks = [name for name in rows.columns if name.startswith(EXTRA_PREFIX + BLANK) and not rows[name].count()]
        rows = rows.drop(blanks)
        if not self.host:
            return rows
        return rows.with_columns(host=pl.col("host").fill_null(self.host) if "host" in rows else pl.lit(self.host))


def _with_new_keys(format: LogFormat, lines: Lines, if_in: str | None = None) -> LogFormat:
    """`if_in` is a line that must have one of them."""
    if not has_open_keys(format):
        return format
    from footfall.formats.inference.new_keys import new_keys, with_new_keys

    return with_new_keys(format, lines) if if_in is None or new_keys(format, if_in) else format


def _is_last(lines: Lines) -> pl.Expr:
    return (pl.col("line").max() == lines.count - 1).over(_RUN)


def _is_lasting(lines: Lines) -> pl.Expr:
    """Longer than the requests that one page's URL refers, or not yet over."""
    return (_RUN_LENGTH >= 5 * _LONG_RUN) | (_is_last(lines) & (_RUN_LENGTH >= _FEW_LINES))


def _kinds(format: LogFormat) -> set[str]:
    kinds = {"target" if role(name) == "request" else role(name) for name in format.field_names}
    return {kind for kind in _VALUED if kind in kinds}


def _unknown(format: LogFormat) -> int:
    return sum(name.startswith((UNKNOWN, BLANK)) for name in format.field_names)
