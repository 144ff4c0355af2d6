"""Stretches of event time, and the hits in them."""

import datetime as dt
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self, cast

import polars as pl

from footfall.store.table import DataFile
from footfall.store.transaction import in_groups

MINUTE = 60_000_000
_MOST_SPANS = 32
_PART_ROWS = 1_000_000
_FOREVER = 2**33 * 1_000_000
_EPOCH = dt.datetime.fromtimestamp(0, dt.UTC)


@dataclass(frozen=True)
class Periods:
    """Sorted spans that do not touch, each from a microsecond up to but not including another."""

    spans: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, spans: Iterable[tuple[int, int]], bridge: int = 0) -> Self:
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1] + bridge:
                merged[-1] = (merged[-1][0], max(merged[-1][1], end))
            else:
                merged.append((start, end))
        # Each span is a term in a query. Judging some more time again does no harm.
        return cls(tuple(merged)) if len(merged) <= _MOST_SPANS else cls.of(merged, 4 * bridge + MINUTE)

    @classmethod
    def around(cls, moments: pl.Series) -> Self:
        """The whole minutes that hold these microseconds, and perhaps some between them."""
        minutes = (moments // MINUTE).unique().sort()
        gaps = minutes.diff()
        # Only the widest gaps are kept, since each span is a term in a query.
        narrowest = gaps.top_k(_MOST_SPANS).min() if gaps.count() >= _MOST_SPANS else 1
        starts = (gaps > narrowest).fill_null(True)
        ends = starts.shift(-1).fill_null(True)
        return cls(tuple(zip(minutes.filter(starts) * MINUTE, (minutes.filter(ends) + 1) * MINUTE, strict=True)))

    @classmethod
    def around_all(cls, rows: pl.LazyFrame) -> Self:
        """The whole minutes that hold the rows' `ts`."""
        return cls.around(rows.select((pl.col("ts").dt.epoch() // MINUTE).unique() * MINUTE).collect().to_series())

    def __bool__(self) -> bool:
        return bool(self.spans)

    def widened(self, before: int = 0, after: int = 0) -> "Periods":
        return Periods.of((start - before, end + after) for start, end in self.spans)

    def widened_to(self, other: "Periods") -> "Periods":
        return Periods.of(self.spans + other.spans)

    def split_at(self, moment: int | None) -> tuple["Periods", "Periods"]:
        """What lies before the moment, and the rest. With no moment, all lies before."""
        cut = _FOREVER if moment is None else moment
        before = tuple((start, min(end, cut)) for start, end in self.spans if start < cut)
        return Periods(before), Periods(tuple((max(start, cut), end) for start, end in self.spans if end > cut))

    def whole_days(self, zone: dt.tzinfo) -> "Periods":
        days = ((day_of(start, zone), day_of(end - 1, zone) + dt.timedelta(1)) for start, end in self.spans)
        return Periods.of((midnight(first, zone), midnight(after, zone)) for first, after in days)

    def files(self, files: Iterable[DataFile]) -> list[DataFile]:
        return [file for file in files if any(file.overlaps(start, end - 1) for start, end in self.spans)]

    def in_parts(
        self, files: Iterable[DataFile], zone: dt.tzinfo | None = None, rows: int | None = None
    ) -> Iterator["Periods"]:
        """Cut between minutes, or between the zone's days, so that no part holds too many of the files' rows."""
        lows = [group[0].low or 0 for group in in_groups(self.files(files), rows or _PART_ROWS)][1:]
        cuts = {midnight(day_of(low, zone), zone) if zone else low - low % MINUTE for low in lows}
        for first, after in itertools.pairwise([-_FOREVER, *sorted(cuts), _FOREVER]):
            if spans := [
                (max(start, first), min(end, after)) for start, end in self.spans if start < after and end > first
            ]:
                yield Periods(tuple(spans))

    def holds(self, column: str) -> pl.Expr:
        moment = pl.col(column).cast(pl.Int64)
        return pl.any_horizontal(False, *(moment.is_between(start, end, closed="left") for start, end in self.spans))

    def sql(self, column: str) -> str:
        def moment(microseconds: int) -> str:
            return f"TIMESTAMPTZ '{_EPOCH + dt.timedelta(microseconds=microseconds)}'"

        terms = (f"({column} >= {moment(start)} AND {column} < {moment(end)})" for start, end in self.spans)
        return f"({' OR '.join(terms)})"


ALL_TIME = Periods(((0, _FOREVER),))


def day_of(moment: int, zone: dt.tzinfo) -> dt.date:
    return (_EPOCH + dt.timedelta(microseconds=moment)).astimezone(zone).date()


def midnight(day: dt.date, zone: dt.tzinfo) -> int:
    return int(dt.datetime.combine(day, dt.time(), zone).timestamp()) * 1_000_000


def midnights_around(first: int, last: int, zone: dt.tzinfo) -> list[int]:
    """When each local day began, from that of the first microsecond to that of the last."""
    days = range(day_of(first, zone).toordinal(), day_of(last, zone).toordinal() + 1)
    return [midnight(dt.date.fromordinal(day), zone) for day in days]


def day_starts(times: pl.Series, zone: dt.tzinfo) -> pl.Series:
    """The microsecond at which each time's local day began."""
    moments = times.cast(pl.Int64)
    first, last = (cast(int, moment or 0) for moment in (moments.min(), moments.max()))
    midnights = pl.Series(midnights_around(first, last, zone), dtype=pl.Int64)
    if len(midnights) == 1:
        return midnights.new_from_index(0, len(moments))
    return midnights.gather(midnights.search_sorted(moments, side="right") - 1)
