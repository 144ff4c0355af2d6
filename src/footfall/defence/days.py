"""Helpers for judging a day together with the one before it."""

import datetime as dt
from collections.abc import Callable, Iterable

import polars as pl

from footfall.derived.periods import Periods, day_of, midnight
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile

# An address on a day, and one visitor there. Rows group by one number far more quickly than by several columns.
ADDRESS, VISITOR = "address_day", "visitor_day"


def numbered(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Adds `ADDRESS` and `VISITOR`, which hold only within this process."""
    address = pl.col("ip").hash().reinterpret(signed=True) ^ pl.col("day_start")
    return rows.with_columns(
        address.alias(ADDRESS), (address.hash().reinterpret(signed=True) ^ pl.col("visitor_id")).alias(VISITOR)
    )


def with_day_before(days: Periods, zone: dt.tzinfo) -> Periods:
    return days.widened(before=1).whole_days(zone)


def with_day_after(day_starts: pl.Series, zone: dt.tzinfo) -> Periods:
    return Periods.around(day_starts).whole_days(zone).widened(after=1).whole_days(zone)


def lasting_two_days(rows: pl.DataFrame, zone: dt.tzinfo) -> pl.DataFrame:
    """Each row again, with the next day's `day_start`."""
    following = {start: midnight(day_of(start, zone) + dt.timedelta(1), zone) for start in rows["day_start"].unique()}
    moved = pl.col("day_start").replace_strict(following, default=None, return_dtype=pl.Int64)
    return pl.concat([rows, rows.with_columns(moved)])


def counted_once(
    topic: str,
    count: Callable[[Snapshot, DataFile, dt.tzinfo], pl.DataFrame],
    snapshot: Snapshot,
    files: Iterable[DataFile],
    zone: dt.tzinfo,
) -> list[pl.DataFrame]:
    """Each file's daily counts. They are kept while the file lasts, so that a stream reads it once."""
    stored = {file.name for file in snapshot.tables["hits"].files}
    earlier = snapshot.cache.get(topic, {})
    kept = snapshot.cache[topic] = {key: rows for key, rows in earlier.items() if key[0] in stored}
    found = []
    for file in files:
        if (key := (file.name, str(zone))) not in kept:
            kept[key] = count(snapshot, file, zone)
        found.append(kept[key])
    return found
