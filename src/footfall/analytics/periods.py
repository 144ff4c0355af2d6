"""Periods, in the site's time zone: `7d`, `yesterday`, `2026-03`, `2026-03-02..2026-03-08`."""

import datetime as dt
import itertools
import re
from dataclasses import dataclass

import polars as pl
import polars.selectors as cs

from footfall.base.errors import UsageError
from footfall.base.zones import SteppedZone, offset_name
from footfall.store.snapshot import Snapshot

_EPOCH = dt.datetime.fromtimestamp(0, dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)
_DAY = dt.timedelta(days=1)
_MOMENT = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d)(?::(\d\d))?)?)?)?")
_RECENT = re.compile(r"([1-9]\d{0,4})(min|h|d)")
_CALENDAR_WORDS = {"today": 3, "month": 2, "year": 1}
_BUCKETS = {"minute": 60_000_000, "hour": 3_600_000_000, "day": 86_400_000_000}
_STRAY_GAP, _STRAY_SHARE = 31 * _BUCKETS["day"], 0.02
COMPARISONS = ("previous", "year")


@dataclass(frozen=True)
class Span:
    """From `start` up to `end`. Both are in the site's zone, so arithmetic on them follows its clocks."""

    start: dt.datetime
    end: dt.datetime

    @classmethod
    def around(cls, bounds: tuple[int, int], zone: dt.tzinfo) -> "Span":
        """The whole seconds that hold two times in microseconds since 1970."""
        seconds = bounds[0] // 1_000_000, bounds[1] // 1_000_000 + 1
        return cls(*((_EPOCH + dt.timedelta(seconds=second)).astimezone(zone) for second in seconds))

    @property
    def microseconds(self) -> tuple[int, int]:
        return (self.start - _EPOCH) // _MICROSECOND, (self.end - _EPOCH) // _MICROSECOND

    @property
    def length(self) -> dt.timedelta:
        return self.end - self.start

    def earlier(self, comparison: str, now: dt.datetime) -> "Span":
        """The period to compare with. An unfinished period is compared with the same part of the earlier one."""
        months = (self.end.year - self.start.year) * 12 + self.end.month - self.start.month
        is_whole_months = all((edge.day, edge.time()) == (1, dt.time()) for edge in (self.start, self.end))
        if comparison == "year" or is_whole_months:
            start, end = (_add_months(t, -12 if comparison == "year" else -months) for t in (self.start, self.end))
        else:
            start, end = self.start - self.length, self.start
        return Span(start, min(end, start + (now - self.start)) if self.start < now < self.end else end)


def parse_period(text: str, now: dt.datetime) -> Span | None:
    """None stands for all the data. `now` gives the zone."""
    if text == "all":
        return None
    try:
        span = _parse(text, now)
        # A period too near the ends of the calendar overflows here, and not in the middle of a query.
        for edge in (span.end, *(span.earlier(comparison, now).start for comparison in COMPARISONS)):
            edge.astimezone(dt.UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"Unknown period '{text}'. Give all, today, yesterday, month, year, a length such as 7d, 24h or 30min, "
            "a date such as 2026-03-02 or 2026-03, or a range such as 2026-03-02..2026-03-08."
        ) from None
    if span.start >= span.end:
        raise UsageError(f"The period '{text}' ends before it starts. Put the earlier date first.")
    return span


def graph_span(snapshot: Snapshot, period: str, span: Span) -> Span:
    """The part of a period to draw. All time leaves out a few hits far from the rest, as from a wrong clock."""
    if period != "all" or span.length <= _STRAY_GAP * _MICROSECOND:
        return span
    files = snapshot.tables["hits"].files
    read, bounds = snapshot.cache.get(__name__, (None, (0, 0)))
    if read != files:
        snapshot.cache[__name__] = files, (bounds := _without_strays(snapshot))
    return Span.around(bounds, span.start.tzinfo or dt.UTC)


def _without_strays(snapshot: Snapshot) -> tuple[int, int]:
    # A file that spans less than the gap cannot hide one, so it need not be read.
    files = snapshot.tables["hits"].files
    brief = {f: (f.low, f.high, f.rows) for f in files if f.low and f.high and f.high - f.low <= _STRAY_GAP}
    time, low, high, hits = pl.col("ts").dt.epoch("us"), pl.col("low"), pl.col("high"), pl.col("hits")
    others = snapshot.scan("hits", (file for file in files if file not in brief))
    days = others.group_by(day=time // _BUCKETS["day"]).agg(low=time.min(), high=time.max(), hits=pl.len())
    known = pl.LazyFrame(list(brief.values()), dict.fromkeys(("low", "high", "hits"), pl.Int64), orient="row")
    few = _STRAY_SHARE * hits.sum()
    bounds = (
        pl.concat([known, days.drop("day")], how="vertical_relaxed")
        .sort(low)
        .group_by(run=(low - high.cum_max().shift() > _STRAY_GAP).fill_null(True).cum_sum())
        .agg(low.min(), high.max(), hits.sum())
        .sort(low)
        .filter(hits.cum_sum() > few, hits.cum_sum(reverse=True) > few)
        .select(low.min(), high.max())
    )
    first, last = bounds.collect().row(0)
    return first, last


def _parse(text: str, now: dt.datetime) -> Span:
    if text == "yesterday":
        return _calendar(now - _DAY, 3)
    if text in _CALENDAR_WORDS:
        return _calendar(now, _CALENDAR_WORDS[text])
    if recent := _RECENT.fullmatch(text):
        current = _calendar(now, {"d": 3, "h": 4, "min": 5}[recent[2]])
        return Span(current.end - int(recent[1]) * current.length, current.end)
    first, _, last = text.partition("..")
    return Span(_named(first, now).start, _named(last or first, now).end)


def _named(text: str, now: dt.datetime) -> Span:
    if not (match := _MOMENT.fullmatch(text)):
        raise ValueError(text)
    year, month, day, hour, minute = (int(part) for part in match.groups("-1"))
    moment = dt.datetime(year, abs(month), abs(day), max(hour, 0), max(minute, 0), tzinfo=now.tzinfo)
    return _calendar(moment, match.lastindex or 1)


def _calendar(moment: dt.datetime, fields: int) -> Span:
    """The year (1 field), month, day, hour or minute (5 fields) that holds a moment."""
    cleared = [("month", 1), ("day", 1), ("hour", 0), ("minute", 0), ("second", 0), ("microsecond", 0)][fields - 1 :]
    start = moment.replace(**dict(cleared))  # type: ignore[arg-type]
    if fields <= 2:
        return Span(start, _add_months(start, 12 if fields == 1 else 1))
    return Span(start, start + {3: _DAY, 4: _DAY / 24, 5: _DAY / 1440}[fields])


def _add_months(moment: dt.datetime, months: int) -> dt.datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year=year, month=month + 1, day=1) + (moment.day - 1) * _DAY


def local_clock(times: pl.Expr, span: Span) -> pl.Expr:
    """Microseconds since 1970 on the site's clocks. Adding one offset is far cheaper than a look-up for each row."""
    if isinstance(zone := span.start.tzinfo, SteppedZone):
        return times.dt.epoch("us") + _minutes_east(times, zone) * _BUCKETS["minute"]
    days = range(span.length.days + 1) if span.length.days < 5000 else range(0, span.length.days, 61)
    offsets = {moment.utcoffset() for moment in [span.end, *(span.start + day * _DAY for day in days)]}
    if len(offsets) == 1:
        return times.dt.epoch("us") + (offsets.pop() or dt.timedelta()) // _MICROSECOND
    return times.dt.convert_time_zone(str(span.start.tzinfo)).dt.replace_time_zone(None).dt.epoch("us")


def _minutes_east(times: pl.Expr, zone: SteppedZone) -> pl.Expr:
    minute = times.dt.epoch("us") // _BUCKETS["minute"]
    steps = zip(zone.changes, itertools.pairwise(zone.offsets), strict=True)
    return pl.sum_horizontal((minute >= at).cast(pl.Int64) * (new - old) for at, (old, new) in steps) + zone.offsets[0]


def in_zone(frame: pl.DataFrame, zone: dt.tzinfo | None) -> pl.DataFrame:
    """The frame with its moments as ISO 8601 text, with the zone's offset."""
    moments = cs.datetime(time_zone="*").as_expr()
    if isinstance(zone, SteppedZone):
        names = {offset: offset_name(offset) for offset in zone.offsets}
        offsets = {name: _minutes_east(pl.col(name), zone) for name in frame.select(moments).columns}
        return frame.with_columns(
            (pl.col(name) + pl.duration(minutes=east)).dt.to_string("%FT%T%.f") + east.replace_strict(names)
            for name, east in offsets.items()
        )
    if isinstance(zone, dt.timezone):
        offset = zone.utcoffset(None)
        pattern = "%FT%T%.f" + offset_name(offset // dt.timedelta(minutes=1))
        return frame.with_columns((moments + offset).dt.to_string(pattern))
    return frame.with_columns(moments.dt.convert_time_zone(str(zone)).dt.to_string("%FT%T%.f%:z"))


def bucket_number(clock: pl.Expr, interval: str) -> pl.Expr:
    """Which minute, hour, day, week or month a reading of `local_clock` is in. Weeks start on Monday."""
    if interval == "week":
        return (clock // _BUCKETS["day"] + 3) // 7
    if interval == "month":
        date = (clock // _BUCKETS["day"]).cast(pl.Date)
        return date.dt.year().cast(pl.Int64) * 12 + date.dt.month() - 1
    return clock // _BUCKETS[interval]


def bucket_start(number: pl.Expr, interval: str) -> pl.Expr:
    """A local time for a minute or an hour, and a date for the others."""
    if interval == "week":
        return (number * 7 - 3).cast(pl.Date)
    if interval == "month":
        return pl.date(number // 12, number % 12 + 1, 1)
    return number.cast(pl.Date) if interval == "day" else (number * _BUCKETS[interval]).cast(pl.Datetime("us"))
