"""The UTC offsets that a log states, and the time zone that they amount to."""

import collections
import datetime as dt
import itertools
import zoneinfo
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from footfall.base.errors import UsageError
from footfall.base.frames import run_starts
from footfall.base.zones import SteppedZone, machine_zone, offset_at, offset_name, parse_zone

_MINUTE = 60_000_000
_DAY = 1440 * _MINUTE
_FARTHEST = 14 * 60  # no place is further from UTC
_MOST_CHANGES = 200  # more are no clock's, but those of logs from several zones that take turns
_STATED = r"[0-9]:[0-9]{2}(?:[.,][0-9]+)? ?([+-][0-9]{2}:?[0-5][0-9])$"
# A place for each rule of summer time. A name tells SQL and schedules of the changes that no log has shown yet.
_PLACES = """
    Europe/Berlin Europe/London Europe/Athens Europe/Chisinau Atlantic/Azores America/New_York America/Chicago
    America/Denver America/Los_Angeles America/Anchorage America/Adak America/Halifax America/St_Johns America/Havana
    America/Nuuk America/Miquelon America/Santiago America/Sao_Paulo America/Mexico_City America/Asuncion
    Australia/Sydney Australia/Adelaide Australia/Lord_Howe Pacific/Auckland Pacific/Chatham Pacific/Norfolk
    Asia/Jerusalem Asia/Beirut Asia/Gaza Asia/Tehran Africa/Cairo Africa/Casablanca Europe/Moscow
""".split()  # noqa: SIM905


class Sighting(NamedTuple):
    """Hits with one offset in minutes, from `first` to `last` in microseconds since 1970."""

    first: int
    last: int
    offset: int


def stated_offsets(texts: pl.Series) -> pl.Series:
    """`utc_offset` for each logged time. A `Z` says how a log is kept and not where the site is, so it gives NULL."""
    # The offset is within the last six bytes, which seldom change from one line to the next.
    starts = run_starts(texts.cast(pl.Binary).bin.tail(6))
    number = pl.col("text").str.extract(_STATED).str.replace(":", "", literal=True).cast(pl.Int16)
    minutes = number - number.sign() * (number.abs() // 100) * 40
    offsets = texts.filter(starts).to_frame("text").select(utc_offset=pl.when(minutes.abs() <= _FARTHEST).then(minutes))
    if offsets.height == 1:
        return offsets.to_series().new_from_index(0, len(texts))
    return offsets.to_series().gather(starts.cum_sum() - 1)


def sightings(hits: pl.LazyFrame) -> list[Sighting]:
    """One for each offset on each day."""
    if "utc_offset" not in hits.collect_schema():
        return []
    time = pl.col("ts").dt.epoch("us")
    stated = hits.select("ts", "utc_offset").drop_nulls()
    offset_and_day = (time // _DAY) * (1 << 16) + pl.col("utc_offset")  # one key groups faster than two
    days = stated.group_by(key=offset_and_day).agg(pl.first("utc_offset"), first=time.min(), last=time.max())
    return [Sighting(*row) for row in days.select("first", "last", "utc_offset").collect(engine="streaming").rows()]


def shows(zone: dt.tzinfo, seen: Iterable[Sighting]) -> bool:
    """Whether the zone's clocks show what the log does."""
    changes = [change * _MINUTE for change in zone.changes] if isinstance(zone, SteppedZone) else []
    return all(
        offset_at(zone, first) == offset == offset_at(zone, last) and not any(first < at <= last for at in changes)
        for first, last, offset in seen
    )


def zone_shown(seen: Iterable[Sighting]) -> str | None:
    """The zone as `log_timezone` holds it, whatever the order of the sightings. None if there are none."""
    days = _by_day(seen)
    if not days:
        return None
    covered = collections.Counter[int]()
    for first, last, offset in days:
        covered[offset] += last - first
    # A site has one clock. Of logs that disagree, the longest decides; many servers keep UTC wherever they stand.
    rank = {offset: (time * (2 if offset else 1) // _DAY, abs(offset), offset) for offset, time in covered.items()}
    kept = _without_rivals(days, rank)
    runs = [list(run) for _, run in itertools.groupby(kept, lambda each: each.offset)]
    if not 1 < len(runs) <= _MOST_CHANGES:
        return offset_name(max((each.offset for each in kept), key=rank.__getitem__))
    if place := next((name for name in (machine_zone(), *_PLACES) if _is_shown_in(name, kept)), None):
        return place
    changes = (_change_between(before[-1], after[0]) for before, after in itertools.pairwise(runs))
    return str(SteppedZone(tuple(run[0].offset for run in runs), tuple(changes)))


def _by_day(seen: Iterable[Sighting]) -> list[Sighting]:
    """In order, with those that several files gave for one day joined."""
    days: dict[tuple[int, int], Sighting] = {}
    for each in sorted(seen):
        earliest = days.get(key := (each.first // _DAY, each.offset), each)
        days[key] = earliest._replace(last=max(earliest.last, each.last))
    return sorted(days.values())


def _without_rivals(days: Sequence[Sighting], rank: dict[int, tuple[int, int, int]]) -> list[Sighting]:
    kept: list[Sighting] = []
    for _, group in itertools.groupby(days, lambda each: each.first // _DAY):
        winners: list[Sighting] = []
        for each in sorted(group, key=lambda each: rank[each.offset], reverse=True):
            if not any(each.first <= other.last and other.first <= each.last for other in winners):
                winners.append(each)
        kept += sorted(winners)
    return kept


def _is_shown_in(name: str, seen: Sequence[Sighting]) -> bool:
    try:
        zone = parse_zone(name)
    except UsageError:  # the machine's database of zones is older than the name
        return False
    return isinstance(zone, zoneinfo.ZoneInfo) and shows(zone, seen)


def _change_between(before: Sighting, after: Sighting) -> int:
    """In minutes since 1970: the hour in which the new offset first shows, unless the old one showed in it too."""
    minute = after.first // _MINUTE
    hour = minute - (minute + after.offset) % 60
    return hour if hour * _MINUTE > before.last else minute
