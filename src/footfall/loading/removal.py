"""Taking rows out: what has expired, or what an undo or erasure names. Derived tables follow by themselves."""

import datetime as dt
import json
import time
from pathlib import Path

import polars as pl

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.derived.periods import day_of
from footfall.derived.thinning import delete_hits
from footfall.model.schema import FED_TABLES
from footfall.store.snapshot import Snapshot
from footfall.store.transaction import Transaction
from footfall.store.writer import LOCKS, StoreSettings

_DAY = 86_400
_QUARTER_HOUR = 900_000_000  # in microseconds; a day starts on one in every zone
_REMOVALS = "days with removals"


def import_lock(warehouse: Path, import_id: int) -> Path:
    return warehouse / LOCKS / f"import-{import_id}"


def expire(transaction: Transaction, settings: Settings) -> int:
    """Delete whole UTC days, so that files are rewritten once a day. Positions stay, so nothing is read again."""
    days = settings.section("store", StoreSettings).retention_days
    if days is None:
        return 0
    cutoff = (int(time.time()) // _DAY - days) * _DAY * 1_000_000
    deleted = {}
    for table in FED_TABLES:
        old = [file for file in transaction.snapshot.tables[table].files if file.low is not None and file.low < cutoff]
        if old:
            deleted[table] = transaction.delete(
                table, pl.col(transaction.stager.times(table)[0]).dt.epoch() < cutoff, old
            )
    return deleted.get("hits", 0)


def days_with_removals(snapshot: Snapshot, after: int) -> list[dt.date]:
    """The days that lost hits or events to `erase` or `undo` after this version, so that a copy can follow."""
    versions = json.loads(snapshot.facts.get(_REMOVALS, "{}"))
    return [dt.date.fromisoformat(day) for day, version in sorted(versions.items()) if version > after]


def delete(transaction: Transaction, settings: Settings, table: str, where: pl.Expr) -> int:
    # The note goes with every later commit, so it is kept only where something reads it.
    if table in ("hits", "events") and "search" in settings.tables.get("live", {}):
        quarters = (
            transaction.snapshot.scan(table).filter(where).select((pl.col("ts").dt.epoch() // _QUARTER_HOUR).unique())
        )
        zone = site_zone(settings)
        if days := {str(day_of(quarter * _QUARTER_HOUR, zone)) for quarter in quarters.collect().to_series()}:
            versions = json.loads(transaction.facts.get(_REMOVALS, "{}"))
            transaction.facts[_REMOVALS] = json.dumps(
                versions | dict.fromkeys(sorted(days), transaction.before.version + 1)
            )
    return delete_hits(transaction, where) if table == "hits" else transaction.delete(table, where)
