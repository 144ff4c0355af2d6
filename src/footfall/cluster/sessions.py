"""Sessions on the cluster.

Each task reduces its hits to fragments before the shuffle by visitor. So a visitor with half of all hits sends a few
rows from each task, and its share is no larger than another.
"""

import functools

import polars as pl

from footfall.analytics import sessions
from footfall.analytics.fragments import join, summarise
from footfall.base.frames import stack
from footfall.base.settings import Settings, gap_of
from footfall.cluster import task_division
from footfall.cluster.file_exchange import Remote
from footfall.cluster.spark import Cluster
from footfall.derived import Update
from footfall.derived.hit_arrays import HitArrays
from footfall.derived.periods import MINUTE, Periods
from footfall.model import schema
from footfall.model.clicks import IS_CLICK, JUDGED, judged_hits
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged
from footfall.store.table import time_span
from footfall.store.transaction import FULL_FILE_ROWS, in_groups

_FILE = "stored in"  # no rule can make a column of this name


def update_sessions(cluster: Cluster, remote: Remote, update: Update) -> None:
    """New hits may change the verdicts on stored ones, mostly of the last day. The driver mends those visitors."""
    if update.gone["hits"]:
        _add(cluster, remote, update, update.transaction.snapshot.scan("route_changes").collect())
        return
    older = set(update.snapshot.tables["hits"].files) - set(update.new["hits"])
    is_older = Periods.of((file.low or 0, file.high or 0) for file in older).widened(MINUTE, MINUTE).holds("ts")
    changed = {table: update.changed_rows(table) for table in JUDGED}
    _add(cluster, remote, update, changed["route_changes"].remove(is_older))
    if len(doubted := pl.concat(rows.filter(is_older).select("visitor_id", "ts") for rows in changed.values())):
        sessions.mend(update, doubted)


def _add(cluster: Cluster, remote: Remote, update: Update, route_changes: pl.DataFrame) -> None:
    transaction, settings = update.transaction, update.settings
    sessions.settle(transaction, settings)
    snapshot, new = transaction.snapshot, update.new["hits"]
    stored = snapshot.tables["sessions"].files
    if update.gone["hits"]:
        # Finding what remains of the visitors who lost clicks would read all hits too.
        transaction.remove("sessions", stored)
        new, stored = list(snapshot.tables["hits"].files), ()
    if not (span := time_span(new)):
        return
    gap = gap_of(settings)
    touched = {file for file in stored if file.overlaps(span[0] - gap, span[1] + gap)}
    count = task_division.count_for([*new, *touched])
    verdicts = snapshot.tables["verdicts"]
    tasks = [task.with_table("verdicts", verdicts) for task in task_division.in_tasks(snapshot, "hits", new)]
    fresh = cluster.split(
        functools.partial(_fragments, settings, count), [*tasks, *route_changes.iter_slices(FULL_FILE_ROWS)]
    )
    finish = functools.partial(_finish, remote, settings, snapshot.tables["sessions"].schema)
    with cluster.kept(fresh, needed=len(touched) < len(stored)) as fresh:
        if far := set(stored) - touched:
            names = cluster.split(functools.partial(_named, count), task_division.in_tasks(snapshot, "sessions", far))
            continued = set().union(*cluster.gather(_continued, count, fresh, names))
            touched |= {file for file in far if file.name in continued}
        old = cluster.split(functools.partial(_stored, count), task_division.in_tasks(snapshot, "sessions", touched))
        results = cluster.gather(finish, count, fresh, *([old] if touched else []))
    transaction.remove("sessions", touched)
    for staged in (staged for result in results for staged in result):
        transaction.add(staged)


def _fragments(settings: Settings, count: int, task: Snapshot | pl.DataFrame) -> pl.DataFrame:
    if isinstance(task, pl.DataFrame):
        return task_division.by_visitor(summarise(HitArrays(task), settings), count)
    groups = in_groups(task.tables["hits"].files, FULL_FILE_ROWS // 2)
    clicks = (judged_hits(task, files).filter(IS_CLICK).collect() for files in groups)
    return task_division.by_visitor(stack([summarise(HitArrays(hits), settings) for hits in clicks]), count)


def _stored(count: int, snapshot: Snapshot) -> pl.DataFrame:
    return task_division.by_visitor(snapshot.scan("sessions").collect(), count)


def _named(count: int, snapshot: Snapshot) -> pl.DataFrame:
    """Sessions with a cookie, which a click of any time may continue."""
    rows = pl.concat(
        snapshot.scan("sessions", [file]).select("visitor_id", "session_cookie", pl.lit(file.name).alias(_FILE))
        for file in snapshot.tables["sessions"].files
    )
    return task_division.by_visitor(rows.drop_nulls("session_cookie").collect(), count)


def _continued(frames: list[pl.DataFrame]) -> set[str]:
    owner = ["visitor_id", "session_cookie"]
    stored = [frame for frame in frames if _FILE in frame]
    fresh = [frame.select(owner) for frame in frames if _FILE not in frame]
    return set(pl.concat(stored).join(pl.concat(fresh), owner, "semi")[_FILE].unique()) if stored and fresh else set()


def _finish(remote: Remote, settings: Settings, known: pl.Schema, frames: list[pl.DataFrame]) -> list[Staged]:
    joined = join(stack([schema.SESSIONS.to_frame(), *frames]), gap := gap_of(settings))
    return sessions.stage_sessions(remote.stager(), joined, gap, known)
