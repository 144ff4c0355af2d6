"""Keeping `sessions` up to date.

Each batch is reduced to fragments while it is in memory, and an update joins those with the stored sessions. That
rewrites every open session. So a stream mostly only stores its fragments, and until it joins them, readers do.
"""

import time
from collections.abc import Iterator

import numpy as np
import polars as pl

from footfall.analytics.broken_sessions import BrokenSessions
from footfall.analytics.fragments import OWNER, Joined, join, lean, stacked, summarise
from footfall.base.frames import stack
from footfall.base.parallel import side_by_side
from footfall.base.settings import Settings, gap_of
from footfall.derived import Update
from footfall.derived.arrays import flags_of, numbers_of
from footfall.derived.hit_arrays import HitArrays
from footfall.derived.periods import Periods
from footfall.model.clicks import IS_CLICK, JUDGED
from footfall.model.schema import WAITING
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.table import DataFile
from footfall.store.transaction import FULL_FILE_ROWS, SMALL_FILE_ROWS, Transaction

TABLES = ("sessions", WAITING)
_JOINED = "sessions.joined_at"
_SETTLED_FILE_ROWS = 4096
_REMADE = "made again"  # no rule can make a column of this name
_DAY = 86_400_000_000


def fingerprint(settings: Settings) -> str:
    return str(gap_of(settings))


def update(update: Update) -> None:
    transaction, settings = update.transaction, update.settings
    fresh, (routed, unrouted) = update.summaries(summarise), update.added_and_removed("route_changes")
    if len(routed):
        fresh.append(summarise(HitArrays(routed), settings))
    rows = sum(fragments.height for fragments in fresh)
    # Storing many fragments, and reading them again, costs more than joining them now.
    is_many = transaction.snapshot.tables[WAITING].rows + 4 * rows > FULL_FILE_ROWS
    if (doubted := _doubted(update, unrouted)).height:
        mend(update, doubted, *fresh)
    elif not update.can_put_off(_JOINED) or (is_many and not update.must_wait):
        settle(transaction, settings, *fresh)
    elif rows:
        transaction.append(WAITING, waiting := stack(fresh))
        transaction.append("sessions", waiting.clear())  # it gains the columns of new rules


def mend(update: Update, doubted: pl.DataFrame, *fresh: pl.DataFrame) -> None:
    """As `settle`, but the sessions that hold a doubted `visitor_id` and `ts` are made again from their clicks."""
    snapshot, gap = update.transaction.snapshot, gap_of(update.settings)
    parts = [*_waiting(snapshot), *fresh]
    broken = BrokenSessions(snapshot, parts, doubted, gap)
    remade = [summarise(HitArrays(clicks), update.settings) for clicks in broken.clicks(update.snapshot_with(*JUDGED))]
    stored = _take_out(update.transaction, [*parts, *remade, broken.sessions], gap)
    marked = (each.with_columns(pl.lit(True).alias(_REMADE)) for each in remade)
    fragments = stacked([stored, *parts, *marked])
    is_broken = broken.include(fragments) & flags_of(fragments[_REMADE].is_null())
    _store(update.transaction, join(fragments.drop(_REMADE), gap, left_out=is_broken), gap)


def settle(transaction: Transaction, settings: Settings, *fresh: pl.DataFrame) -> None:
    """Join the waiting fragments, and these, to the stored sessions."""
    parts, gap = [*_waiting(transaction.snapshot), *fresh], gap_of(settings)
    if any(part.height for part in parts):
        _store(transaction, join(stacked([_take_out(transaction, parts, gap), *parts]), gap), gap)


def _take_out(transaction: Transaction, parts: list[pl.DataFrame], gap: int) -> pl.DataFrame:
    """Remove and return stored sessions, among them all that these fragments may continue.

    Small files go whole, which keeps them few. Of a large one, most rows only stream through to a new file.
    """
    snapshot = transaction.snapshot
    touched, is_near = _touched(snapshot, parts, gap)
    small, large = ([file for file in touched if (file.rows > SMALL_FILE_ROWS) == size] for size in (False, True))
    transaction.remove("sessions", small)
    if not large:
        return lean(snapshot.scan("sessions", small).collect())
    transaction.delete("sessions", is_near, large)
    rows = pl.concat([snapshot.scan("sessions", small), snapshot.scan("sessions", large).filter(is_near)])
    return lean(rows.collect())


def _store(transaction: Transaction, sessions: Joined, gap: int) -> None:
    transaction.remove(WAITING, transaction.snapshot.tables[WAITING].files)
    for staged in stage_sessions(transaction.stager, sessions, gap, transaction.snapshot.tables["sessions"].schema):
        transaction.add(staged)


def with_waiting(snapshot: Snapshot, gap: int) -> tuple[list[DataFile], pl.DataFrame]:
    """The files of sessions that waiting fragments may continue, and the rows of both."""
    touched, _ = _touched(snapshot, parts := _waiting(snapshot), gap)
    return touched, stack([lean(snapshot.scan("sessions", touched).collect()), *parts])


def _waiting(snapshot: Snapshot) -> list[pl.DataFrame]:
    return [lean(snapshot.scan(WAITING).collect())] if snapshot.tables[WAITING].files else []


def stage_sessions(stager: Stager, sessions: Joined, gap: int, known: pl.Schema) -> list[Staged]:
    """Those that may still grow get a file of their own, so that the next update rewrites only that."""
    ends = numbers_of(sessions.fragments["ended_at"]).take(sessions.exits)
    # One that ends in the future comes from a wrong clock, and says nothing of which those are.
    latest = ends.max(initial=0, where=ends <= time.time_ns() // 1000 + gap)
    is_open = (ends >= latest - 2 * gap) & (ends <= latest)
    is_large = len(ends) - np.count_nonzero(is_open) > _SETTLED_FILE_ROWS
    parts = [sessions.rows(~is_open), sessions.rows(is_open)] if is_large else [sessions.rows()]
    pieces = [rows for part in parts for rows in part.iter_slices(FULL_FILE_ROWS)]
    return side_by_side(lambda rows: stager.stage("sessions", rows, known), pieces)


def _doubted(update: Update, unrouted: pl.DataFrame) -> pl.DataFrame:
    """`visitor_id` and `ts` of the clicks that are gone, and of those that have been judged anew."""
    lost = [update.snapshot.scan("hits", gone).filter(IS_CLICK)] if (gone := update.gone["hits"]) else []
    changed = (rows.lazy() for rows in (unrouted, update.changed_rows("verdicts")))
    return pl.concat(rows.select("visitor_id", "ts") for rows in (*lost, *changed)).collect()


def _touched(snapshot: Snapshot, parts: list[pl.DataFrame], gap: int) -> tuple[list[DataFile], pl.Expr]:
    """The files with the same visitors at about the same time, or with the same session cookie at any time.

    With them comes a rough test that all such sessions pass.
    """
    if not (files := snapshot.tables["sessions"].files):
        return [], pl.lit(False)
    fresh = stack([part.select(*OWNER, "started_at", "ended_at") for part in parts])
    # By day, because one wrong clock would stretch a single period over all of history.
    start, end = pl.col("started_at").dt.epoch(), pl.col("ended_at").dt.epoch()
    spans = fresh.group_by("visitor_id", day=start // _DAY).agg(low=start.min() - gap, high=end.max() + gap)
    periods = spans.group_by("day").agg(pl.min("low"), pl.max("high")).drop("day").rows()
    named = fresh.select(OWNER).drop_nulls().cast({"session_cookie": pl.String}).unique()

    def matches(file: DataFile) -> Iterator[pl.LazyFrame]:
        stored = snapshot.scan("sessions", [file])
        if any(file.overlaps(*period) for period in periods):
            yield stored.join(spans.lazy(), "visitor_id").filter(start <= pl.col("high"), end >= pl.col("low"))
        if len(named):
            yield stored.join(named.lazy(), OWNER, "semi")

    tests = [(file, rows.select(pl.len())) for file in files for rows in matches(file)]
    counts = pl.collect_all(test for _, test in tests)
    touched = list(dict.fromkeys(file for (file, _), count in zip(tests, counts, strict=True) if count.item()))
    is_named = pl.col("session_cookie").is_not_null() & pl.col("visitor_id").is_in(named["visitor_id"].implode())
    return touched, pl.any_horizontal(
        is_named, *((start <= high) & (end >= low) for low, high in Periods.of(periods).spans)
    )
