"""The fast way to read a layout: cut at its delimiters, and leave every line in doubt to its regex.

Polars' CSV reader cuts the batch at one separator, usually the quote. Fields are then taken off the front of each
piece. A line is accepted only if the fixed text is in place and each value fits its field, so the regex would read
it alike.
"""

import operator
import re
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import polars as pl

from footfall.base.frames import categorised
from footfall.formats.fields import role
from footfall.formats.layout import (
    BARE_HOST,
    CLIENT,
    HOPS,
    INTEGER,
    LISTS,
    PADDING,
    QUOTED,
    STATUS,
    USER,
    Field,
    Layout,
)
from footfall.formats.lines import Lines

_Piece = list[tuple[int, Field | str]]  # the parts between two separators, each with its place in the layout
_WIDTHS = {"time_local": 26, "time_iso8601": 25}  # the usual ones; typing refuses a value that is no time
# What these patterns accept in the usual case, as characters to look for: that is far cheaper than a regex.
_USUAL = {USER: '[^ "]*', HOPS: "[^ ]*"}
_EXCLUDING = re.compile(r"\[\^((?:\\\W|[^\\\]-])+)\]([*+])\??")
_PIECE, _REST, _AT = pl.col(" piece"), pl.col(" rest"), pl.col(" at")
_FITS = " fits"
_OF_THE_CLIENT = ("peer", "user_id", "host", "forwarded_for")


def splittable(layout: Layout) -> bool:
    """Two fields with nothing between them need the regex, unless the first shows where it ends."""
    pairs = zip(pairwise(layout.parts), layout.patterns, strict=False)
    return all(
        pattern in (PADDING, BARE_HOST) for (a, b), pattern in pairs if isinstance(a, Field) and isinstance(b, Field)
    )


class Splitter:
    def __init__(self, layout: Layout, has_backslashes: bool) -> None:
        self._layout, self._separator = layout, _separator(layout)
        pieces = _pieces(layout, self._separator)
        self._cutters = [_Cutter(layout, piece, has_backslashes, last=piece is pieces[-1]) for piece in pieces]

    def read(self, lines: Lines) -> pl.DataFrame:
        """`line` and the fields, for the lines that split cleanly."""
        *pieces, is_whole = self._cut_at_separators(lines)
        found = [cutter.cut(piece, is_whole) for cutter, piece in zip(self._cutters, pieces, strict=True)]
        fits = reduce(operator.and_, (each[_FITS] for each in found)).fill_null(False)
        values = {column.name: column for each in found for column in each}
        fields = pl.DataFrame([values[name] for name in self._layout.kept.values()]).with_row_index("line")
        return fields if fits.all() else fields.filter(fits)

    def _cut_at_separators(self, lines: Lines) -> pl.DataFrame:
        """The pieces, and whether they make up the whole line: the reader shows a missing piece as an empty one."""
        if not self._separator:
            return lines.series.to_frame().with_columns(pl.repeat(True, lines.count, eager=True))
        reader = partial(
            pl.read_csv,
            separator=self._separator,
            quote_char=None,
            has_header=False,
            schema={str(number): pl.String for number in range(len(self._cutters))},
            empty_string_is_null=False,
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
        )
        pieces = lines.read_with(reader)
        length = pieces.select(pl.sum_horizontal(pl.all().str.len_bytes()) + pieces.width).to_series()
        pieces = pieces.with_columns(pl.Series("whole", length.to_numpy() == np.diff(lines.ends, prepend=0)))
        return pieces.clear() if b"\r" in lines.text else pieces  # it drops a CR that comes before a separator


class _Cutter:
    """Takes one piece of a line apart."""

    def __init__(self, layout: Layout, piece: _Piece, has_backslashes: bool, last: bool) -> None:
        self._layout, self._has_backslashes, self._last = layout, has_backslashes, last
        self._separator = _separator(layout)
        self._times = sum(role(field.name) == "ts" for field in layout.fields)
        self._steps: list[list[pl.Expr]] = []  # each needs the columns of those before it
        self._checks: list[pl.Expr] = []
        self._texts: dict[int, pl.Expr] = {}  # each field, by its place
        self._client: _Cutter | None = None
        if before := _before_time(layout, piece, last):
            self._client = _Cutter(layout, before, has_backslashes, last=False)
            self._plan_time(piece[len(before) :])
        else:
            self._plan(piece, last)
        values = [text.alias(layout.kept[place]) for place, text in self._texts.items() if place in layout.kept]
        self._results = [*values, pl.all_horizontal(self._checks).alias(_FITS)]

    def cut(self, texts: pl.Series, is_whole: pl.Series | None = None) -> pl.DataFrame:
        """The fields, and whether each line fits."""
        frame = pl.DataFrame({" piece": texts} | ({" whole": is_whole} if self._last else {}))
        frame = reduce(pl.DataFrame.with_columns, self._steps, frame)
        found = frame.select(self._results)
        if self._client is None:
            return found
        coded, distinct = categorised(frame[" client"])
        clients = self._client.cut(distinct).gather(coded.to_physical())
        return found.with_columns(*clients.drop(_FITS), found[_FITS] & clients[_FITS])

    def _plan_time(self, piece: _Piece) -> None:
        (_, opening), (place, _), (_, closing) = piece
        width = self._width(place)
        assert isinstance(opening, str) and isinstance(closing, str) and width
        size = len(opening) + width + len(closing)
        self._steps.append([_PIECE.str.head(-size).alias(" client"), _PIECE.str.tail(size).alias(" rest")])
        self._steps.append([_REST.str.slice(len(opening), width).alias(f" {place}")])
        self._checks += [_REST.str.starts_with(opening), _REST.str.ends_with(closing)]
        self._checks.append(self._keep(place, pl.col(f" {place}"), closing))

    def _plan(self, piece: _Piece, last: bool) -> None:
        if len(piece) == 1 and not last:
            place, part = piece[0]
            self._checks.append(_PIECE.eq(part) if isinstance(part, str) else self._keep(place, _PIECE, ""))
            return
        open_ended = last and self._layout.open_ended
        rest = _PIECE
        if len(piece) > 1 and isinstance(suffix := piece[-1][1], str) and not open_ended:
            self._check_now(rest.str.ends_with(suffix))
            rest, piece = self._remaining(rest.str.head(-len(suffix))), piece[:-1]
        if piece and isinstance(prefix := piece[0][1], str):
            self._check_now(rest.str.starts_with(prefix))
            rest, piece = self._remaining(rest.str.slice(len(prefix))), piece[1:]
        for index, (place, part) in enumerate(piece):
            if isinstance(part, Field):
                rest = self._cut(rest, place, piece[index + 1 :], open_ended)
        ended = (rest == "") & pl.col(" whole") if last else rest == ""
        self._check_now(ended | rest.str.starts_with(" ") if open_ended else ended)

    def _cut(self, rest: pl.Expr, place: int, tail: _Piece, open_ended: bool) -> pl.Expr:
        """Plan to take one field and the fixed text after it from `rest`. Gives what then remains."""
        value, remains = rest, pl.lit("")
        after = tail[0][1] if tail and isinstance(tail[0][1], str) else ""
        if (after or open_ended) and (width := self._width(place)):
            rest = self._remaining(rest)
            self._check_now(rest.str.slice(width, len(after)) == after)
            value, remains = rest.str.head(width), rest.str.slice(width + len(after))
        elif tail or open_ended:
            # Bytes are faster than characters, and a cut at a delimiter never falls inside one.
            data, delimiter = self._remaining(rest).cast(pl.Binary).bin, after.encode()
            found = self._end(place, after, tail) if tail else data.find(b" ").fill_null(data.size())
            self._steps.append([found.cast(pl.Int64).alias(" at")])
            value, remains = data.head(_AT).cast(pl.String), data.slice(_AT + len(delimiter)).cast(pl.String)
        self._steps.append([value.alias(f" {place}"), remains.alias(" rest")])
        self._checks.append(self._keep(place, pl.col(f" {place}"), after))
        if self._layout.patterns[place] == HOPS:
            self._check_now(~_REST.str.starts_with(": "))
        if place == len(self._layout.parts) - 1:
            self._checks.append(~pl.col(f" {place}").str.ends_with(" "))
        return _REST

    def _end(self, place: int, after: str, tail: _Piece) -> pl.Expr:
        """Where a field ends. Only one that usually holds its own delimiter needs a regex."""
        field, patterns = self._layout.parts[place], self._layout.patterns
        assert isinstance(field, Field)
        kind, pattern = role(field.name), patterns[place]
        if pattern == PADDING and not after:
            return _REST.str.len_bytes() - _REST.str.strip_chars_start(" ").str.len_bytes()
        if pattern == BARE_HOST and not after:
            return _REST.cast(pl.Binary).bin.find(b"/")
        if (mark := _list_mark(pattern, after, kind)) and not field.may_be_quoted:
            return _without_lists(_REST, mark).bin.find(after.encode())
        if kind in ("user_agent", "request") and after == " " and pattern == ".*?":
            following = (pl.escape_regex(part) if isinstance(part, str) else patterns[at] for at, part in tail)
            taken = _REST.str.extract("".join(f"(?:{each})" for each in following) + "$", 0)
            return _REST.str.len_bytes() - taken.str.len_bytes()
        holds_blanks = kind in ("ts", "request", "cookie", "response_type") and field.name not in ("msec", "clock")
        holds_lists = kind in ("user_agent", "forwarded_for", "cookie", "response_type")
        if field.may_be_quoted or (holds_blanks and after[0] == " ") or (holds_lists and after[0] in ",;"):
            taken = _REST.str.extract(f"^(?:{pattern}){pl.escape_regex(after)}", 0)
            return taken.str.len_bytes() - len(after.encode())
        return _REST.cast(pl.Binary).bin.find(after.encode())

    def _width(self, place: int) -> int | None:
        field = self._layout.parts[place]
        if self._layout.patterns[place] == STATUS:
            return 3
        return _WIDTHS.get(field.name) if isinstance(field, Field) and not field.pattern else None

    def _keep(self, place: int, text: pl.Expr, after: str) -> pl.Expr:
        """Note a field's value. Gives a cheap test that it fits its pattern, which may refuse a rare one that does."""
        self._texts[place], field, pattern = text, self._layout.parts[place], self._layout.patterns[place]
        if pattern in (STATUS, INTEGER):
            return self._keep_number(place, text, pattern)
        if pattern == QUOTED and self._separator == '"':
            return ~text.str.ends_with("\\") if self._has_backslashes else text.is_not_null()
        if pattern == ".*?" or (after and isinstance(field, Field) and field.may_be_quoted):
            return text.is_not_null()
        if (width := self._width(place)) and self._times == 1:  # typing checks only the time that it uses
            return text.str.len_bytes() == width
        if pattern in LISTS:
            return _without_lists(text, LISTS[pattern]).bin.find(LISTS[pattern].encode()).is_null()
        if pattern == CLIENT:
            return text.str.contains(r"^[0-9A-Za-z_.:\[\]-]+$")
        if not (excluding := _EXCLUDING.fullmatch(_USUAL.get(pattern, pattern))):
            return text.str.contains(f"^(?:{pattern})$")
        checks = [text != "" if excluding[2] == "+" else text.is_not_null()]
        if pattern == HOPS:  # the list would go on
            checks.append(~text.str.ends_with(","))
        excluded = set(re.sub(r"\\(.)", r"\1", excluding[1])) - {after, self._separator}
        checks += [text.cast(pl.Binary).bin.find(character.encode()).is_null() for character in sorted(excluded)]
        return pl.all_horizontal(checks)

    def _keep_number(self, place: int, text: pl.Expr, pattern: str) -> pl.Expr:
        self._steps.append([text.cast(pl.Int64, strict=False).alias(name := f" number {place}")])
        if role(self._layout.kept.get(place, "")) in ("status", "bytes"):
            self._texts[place] = pl.col(name)  # which spares typing the same work
        digits = (text >= "0") & pl.col(name).is_not_null()  # the cast alone allows a sign
        return (text.str.len_bytes() == 3) & digits if pattern == STATUS else (text == "-") | digits

    def _remaining(self, rest: pl.Expr) -> pl.Expr:
        if rest is not _REST:
            self._steps.append([rest.alias(" rest")])
        return _REST

    def _check_now(self, condition: pl.Expr) -> None:
        """Test something that later steps overwrite."""
        name = f" check {len(self._checks)}"
        self._steps.append([condition.alias(name)])
        self._checks.append(pl.col(name))


def _before_time(layout: Layout, piece: _Piece, last: bool) -> _Piece:
    """The parts before a piece's closing `[time]`, if they only say who asked. Those repeat, and are cut once each."""
    parts = [part for _, part in piece]
    match parts:
        case [*before, str(opening), Field("time_local", None, False), str(closing)] if not last:
            fields = [part.name for part in before if isinstance(part, Field)]
            is_bracketed = opening.endswith("[") and closing.startswith("]")
            if is_bracketed and all(role(name) in _OF_THE_CLIENT for name in fields):
                return piece[:-3]
    return []


def _list_mark(pattern: str, after: str, kind: str | None) -> str | None:
    """What stands before the blank between a list's items, if the list's own delimiter is one of the two."""
    if pattern == HOPS and kind == "forwarded_for" and after == " ":
        return ","
    return LISTS[pattern] if pattern in LISTS and after[:1] == LISTS[pattern] else None


def _without_lists(text: pl.Expr, mark: str) -> pl.Expr:
    return text.str.replace_all(mark + " ", "__", literal=True).cast(pl.Binary)


def _separator(layout: Layout) -> str:
    """A character that stands between fields, and is not usual inside them."""
    fixed = "".join(part for part in layout.parts if isinstance(part, str))
    if any(field.may_be_quoted for field in layout.fields):
        return "\t" * ("\t" in fixed)
    texts = ("ts", "request", "user_agent", "cookie", "response_type")
    has_blanks = any(role(field.name) in texts for field in layout.fields) or PADDING in layout.patterns
    return next((character for character in '"\t|\x01' + " " * (not has_blanks) if character in fixed), "")


def _pieces(layout: Layout, separator: str) -> list[_Piece]:
    pieces: list[_Piece] = [[]]
    for place, part in enumerate(layout.parts):
        texts: list[Field | str] = [*part.split(separator)] if isinstance(part, str) and separator else [part]
        pieces[-1] += [(place, texts[0])] if texts[0] else []
        pieces += [[(place, text)] if text else [] for text in texts[1:]]
    return pieces
