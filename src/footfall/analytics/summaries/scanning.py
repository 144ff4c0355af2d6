"""Summaries of files, made in one pass and in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from footfall.analytics.period_tables import ENDED, STARTED
from footfall.analytics.rows import Rows
from footfall.analytics.summaries import viewers
from footfall.analytics.summaries.catalogue import CLICKS, VIEWERS, VISITS, WORKED_OUT, Choice, Summary
from footfall.analytics.summaries.tally import WORTH_GROUPING, Tally, grouping
from footfall.model.latency import has_durations
from footfall.model.schema import SUMMARY_ROWS, TABLES
from footfall.store.table import DataFile, time_span
from footfall.store.transaction import in_groups

PIECE_HITS = 2_500_000  # they share one plan, and one reading of the sessions around them
BATCH_ROWS = 400_000
MOST_CLICKS_HELD = 2_500_000
OF_A_CLICK = ("visitor_id", "ts", "device_id", "session_cookie")  # what tells its session
# `_session` is `_visit` with the visitor's id mixed out of it again, which leaves far less to store.
VISIT_OF_A_ROW = pl.col("visitor_id") ^ pl.col("_session")
_SESSION = (pl.col("visitor_id") ^ pl.col("_visit")).alias("_session")
Wanted = Mapping[Choice, Tally]


def schema_of(columns: Iterable[str]) -> pl.Schema:
    return pl.Schema({name: TABLES[SUMMARY_ROWS].schema[name] for name in columns})


def scan_hits(rows: Rows, files: Sequence[DataFile], wanted: Wanted) -> list[tuple[pl.DataFrame, list[DataFile]]]:
    """Add the files' hits to the tallies. Viewers are returned instead, for each piece of the files."""
    of_clicks = {choice.summary: tally for choice, tally in wanted.items() if choice.summary.is_of_clicks}
    columns = [*(VIEWERS.keys if VIEWERS in of_clicks else ()), *(OF_A_CLICK if VISITS in of_clicks else ())]
    columns = list(dict.fromkeys(columns))
    viewed: list[tuple[pl.DataFrame, list[DataFile]]] = []
    for piece in in_groups(files, PIECE_HITS):
        part, clicks = of_piece(rows, piece), []
        here = {
            c: tally
            for c, tally in wanted.items()
            if not c.summary.is_of_clicks and may_have_rows(c.summary, rows, piece)
        }
        for batch in batches(part.hits.with_columns(**WORKED_OUT), piece, here, [*columns, CLICKS] if columns else []):
            add(batch, here)
            if columns:
                clicks.append(batch[columns].filter(batch[CLICKS] > 0))
        if clicks and VISITS in of_clicks:
            of_clicks[VISITS].add(_visits_of(part, pl.concat(clicks)))
        if clicks and VIEWERS in of_clicks:
            kept = pl.concat(clicks)[list(VIEWERS.keys)]
            is_much = kept.height + sum(each.height for each, _ in viewed) > MOST_CLICKS_HELD
            viewed.append((viewers.of_top_pages(kept) if is_much else kept, piece))
    return viewed


def scan_sessions(sessions: pl.LazyFrame, files: Sequence[DataFile], wanted: Wanted) -> None:
    for batch in batches(sessions, files, wanted, []):
        add(batch, wanted)


def with_these_visits(rows: Rows, visits: pl.DataFrame) -> pl.LazyFrame:
    """The sessions that hold a click: one of those that gave these `VISITS`, or a route change."""
    if rows.tables.has_route_changes:
        visits = pl.concat([visits, _visits_of(rows, rows.route_changes.select(OF_A_CLICK).collect())[visits.columns]])
    found = visits.select("visitor_id", _visit=VISIT_OF_A_ROW)
    return rows.candidates.filter(pl.col(column.name).is_in(column.implode()) for column in found)


def sessions_of(rows: Rows, hits: pl.DataFrame, sessions: pl.LazyFrame) -> pl.Series:
    """Each hit's `_session`, or NULL."""
    placed = rows.in_sessions(hits.lazy().select(OF_A_CLICK).with_row_index(), sessions, ["_visit"])
    found = placed.select("index", _SESSION).collect()
    return pl.repeat(None, hits.height, dtype=pl.Int64, eager=True).scatter(*found).alias("_session")


def _visits_of(rows: Rows, clicks: pl.DataFrame) -> pl.DataFrame:
    theirs = pl.col("visitor_id").is_in(clicks["visitor_id"].implode()) if len(clicks) else False
    return pl.DataFrame([clicks["visitor_id"], sessions_of(rows, clicks, rows.candidates.filter(theirs))])


def of_piece(rows: Rows, files: list[DataFile]) -> Rows:
    """With only the sessions that these hits may belong to."""
    low, high = time_span(files) or rows.span.microseconds
    near = [file for file in rows.tables.session_files if file.overlaps(low - rows.gap, high)]
    return rows.of_files(files, near, is_near(rows, files))


def is_near(rows: Rows, files: list[DataFile]) -> pl.Expr:
    """Whether a session may hold hits of these files."""
    low, high = time_span(files) or rows.span.microseconds
    return (high >= STARTED) & (low - rows.gap <= ENDED)


def may_have_rows(summary: Summary, rows: Rows, files: list[DataFile]) -> bool:
    """Telling response times from other durations reads several columns, and most logs have no durations."""
    return summary.name != "timed" or has_durations(rows.tables.snapshot, files)


def batches(rows: pl.LazyFrame, files: Iterable[DataFile], wanted: Wanted, more: list[str]) -> Iterator[pl.DataFrame]:
    if columns := list(dict.fromkeys([*more, *(name for tally in wanted.values() for name in tally.columns)])):
        tests = {f"_in_{each.summary.name}": each.summary.rows for each in wanted if each.summary.rows is not None}
        rows = rows.select(*columns, **tests)
        is_large = sum(file.rows for file in files) > BATCH_ROWS
        yield from rows.collect_batches(chunk_size=BATCH_ROWS) if is_large else [rows.collect()]


def add(batch: pl.DataFrame, wanted: Wanted) -> None:
    whole = grouping(batch) if batch.height >= WORTH_GROUPING else batch

    for (summary, _), tally in wanted.items():
        tally.add(whole if summary.rows is None else batch[tally.columns].filter(batch[f"_in_{summary.name}"]))
