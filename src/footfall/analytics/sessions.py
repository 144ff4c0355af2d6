"""Keeping `sessions` up to date.

Each batch is reduced to fragments while it is in memory, and an update joins those with the stored sessions. That
rewrites every open session. So a stream mostly only stores its fragments, and until it joins them, readers do.
"""

import time
from collections.abc import Iterable, Iterator

import polars as pl

from footfall.analytics.fragments import OWNER, inputs, join, lean, summarise
from footfall.base.frames import stack
from footfall.base.settings import Settings, gap_of
from footfall.derived import Update, note_done
from footfall.derived.hit_arrays import HitArrays
from footfall.model.clicks import IS_CLICK, JUDGED, SESSION_KEY, judged_hits, page_views, route_changes
from footfall.model.schema import WAITING
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.table import DataFile, time_span
from footfall.store.transaction import FULL_FILE_ROWS, Transaction
from footfall.store.writer import Writer

TABLES = ("sessions", WAITING)
_JOINED = "sessions.joined_at"
_SETTLED_FILE_ROWS = 4096
_DAY = 86_400_000_000


def fingerprint(settings: Settings) -> str:
    return str(gap_of(settings))


def update(update: Update) -> None:
    transaction, settings = update.transaction, update.settings
    fresh = update.summaries(summarise)
    rows = sum(fragments.height for fragments in fresh)
    is_many = transaction.snapshot.tables[WAITING].rows + rows > FULL_FILE_ROWS
    if (doubted := _doubted(update)).height:
        is_theirs = pl.col("visitor_id").is_in(doubted["visitor_id"].implode())
        mend(update, doubted, *(each.remove(is_theirs) for each in fresh))
    elif not update.can_put_off(_JOINED) or (is_many and not update.must_wait):
        settle(transaction, settings, *fresh)
    elif rows:
        transaction.append(WAITING, waiting := stack(fresh))
        transaction.append("sessions", waiting.clear())  # it gains the columns of new rules


def mend(update: Update, doubted: pl.DataFrame, *others: pl.DataFrame) -> None:
    """Make these visitors' sessions again, around each `ts` and the new hits. `others` are fresh fragments."""
    settle(update.transaction, update.settings)
    settle(update.transaction, update.settings, *others, *_take_apart(update, doubted))


def settle(transaction: Transaction, settings: Settings, *fresh: pl.DataFrame) -> None:
    """Join the waiting fragments, and these, to the stored sessions."""
    waiting = transaction.snapshot.tables[WAITING].files
    if waiting or any(fragments.height for fragments in fresh):
        touched, fragments = with_touched(transaction.snapshot, gap_of(settings), fresh)
        transaction.remove("sessions", touched)
        transaction.remove(WAITING, waiting)
        for part in finished(fragments, settings):
            transaction.append("sessions", part)


def settle_aside(writer: Writer, settings: Settings) -> None:
    """As `settle`, while other commits go on. If one of them replaces a file that this read, nothing changes."""
    snapshot = writer.store.snapshot()
    stored, waiting = snapshot.tables["sessions"], snapshot.tables[WAITING].files
    touched, fragments = with_touched(snapshot, gap_of(settings), ())
    staged = stage_finished(writer, fragments, settings, stored.schema)
    with writer.transaction() as transaction:
        tables = transaction.snapshot.tables
        if tables["sessions"] == stored and set(waiting) <= set(tables[WAITING].files):
            transaction.remove("sessions", touched)
            transaction.remove(WAITING, waiting)
            for each in staged:
                transaction.add(each)
            note_done(transaction, _JOINED)
        else:
            for each in staged:
                writer.discard("sessions", *each.files)


def with_touched(snapshot: Snapshot, gap: int, fresh: Iterable[pl.DataFrame]) -> tuple[list[DataFile], pl.DataFrame]:
    """The files of sessions that waiting or fresh fragments may continue, and the rows of all three."""
    parts = [lean(snapshot.scan(WAITING).collect()), *fresh]
    touched = _touched_files(snapshot, stack([part.select(*OWNER, "started_at", "ended_at") for part in parts]), gap)
    return touched, stack([lean(snapshot.scan("sessions", touched).collect()), *parts])


def finished(fragments: pl.DataFrame, settings: Settings) -> list[pl.DataFrame]:
    """The sessions that these fragments make, in parts that are best stored apart."""
    gap = gap_of(settings)
    sessions = join(fragments, gap)
    # Sessions that may still grow get a file of their own, so that the next update rewrites only that.
    # One that ends in the future comes from a wrong clock, and says nothing of which those are.
    end = pl.col("ended_at").dt.epoch()
    latest = end.filter(end <= time.time_ns() // 1000 + gap).max().fill_null(0)
    is_open = sessions.select(end.is_between(latest - 2 * gap, latest)).to_series()
    is_large = sessions.height - is_open.sum() > _SETTLED_FILE_ROWS
    return [sessions.filter(~is_open), sessions.filter(is_open)] if is_large else [sessions]


def stage_finished(stager: Stager, fragments: pl.DataFrame, settings: Settings, known: pl.Schema) -> list[Staged]:
    parts = finished(fragments, settings)
    return [stager.stage("sessions", rows, known) for part in parts for rows in part.iter_slices(FULL_FILE_ROWS)]


def _doubted(update: Update) -> pl.DataFrame:
    """`visitor_id` and `ts` of the clicks that are gone, and of those that have been judged anew."""
    lost = update.snapshot.scan("hits", update.gone["hits"]).filter(IS_CLICK).select("visitor_id", "ts").collect()
    return pl.concat([lost, *(update.changed_rows(table).select(lost.columns) for table in JUDGED)])


def _take_apart(update: Update, doubted: pl.DataFrame) -> list[pl.DataFrame]:
    """Delete these visitors' sessions around the change, and give the fragments of the clicks that they now have."""
    transaction, snapshot = update.transaction, update.snapshot_with(*JUDGED)
    bounds = [*doubted.select(pl.col("ts").dt.epoch().min().alias("low"), pl.col("ts").dt.epoch().max()).row(0)]
    bounds += time_span(update.new["hits"]) or ()
    low, high = min(bounds), max(bounds)
    is_theirs = pl.col("visitor_id").is_in(doubted["visitor_id"].unique().implode())
    is_broken = is_theirs & (pl.col("started_at").dt.epoch() <= high) & (pl.col("ended_at").dt.epoch() >= low)
    files = _overlapping(transaction.snapshot.tables["sessions"].files, (low, high))
    broken = transaction.snapshot.scan("sessions", files).filter(is_broken)
    spans = broken.group_by("visitor_id", key="session_cookie").agg(pl.min("started_at"), pl.max("ended_at")).collect()
    transaction.delete("sessions", is_broken, files)
    earliest, latest = _period(spans) or (low, high)
    reach = (min(earliest, low), max(latest, high))
    hits = judged_hits(snapshot, _overlapping(snapshot.tables["hits"].files, reach))
    clicks = (
        page_views(hits, route_changes(snapshot, reach))
        .filter(is_theirs)
        .with_columns(key=SESSION_KEY)
        .join(spans.lazy(), ["visitor_id", "key"], "left", nulls_equal=True)
        .filter(pl.col("ts").is_between("started_at", "ended_at") | pl.col("ts").dt.epoch().is_between(low, high))
        .select(inputs(snapshot.tables["hits"].schema))
    )
    return [summarise(HitArrays(each), update.settings) for each in clicks.collect_batches()]


def _touched_files(snapshot: Snapshot, fresh: pl.DataFrame, gap: int) -> list[DataFile]:
    """Those with the same visitors at about the same time, and those with the same session cookie at any time."""
    if not (files := snapshot.tables["sessions"].files):
        return []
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
    return list(dict.fromkeys(file for (file, _), count in zip(tests, counts, strict=True) if count.item()))


def _period(sessions: pl.DataFrame) -> tuple[int, int] | None:
    bounds = sessions.select(pl.col("started_at").dt.epoch().min(), pl.col("ended_at").dt.epoch().max())
    return (bounds.item(0, 0), bounds.item(0, 1)) if sessions.height else None


def _overlapping(files: Iterable[DataFile], period: tuple[int, int] | None) -> list[DataFile]:
    return [file for file in files if period and file.overlaps(*period)]
