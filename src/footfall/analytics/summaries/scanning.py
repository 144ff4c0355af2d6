"""Summaries of files, made in one pass and in bounded memory."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import polars as pl

from footfall.analytics.period_tables import ENDED, STARTED
from footfall.analytics.rows import Rows
from footfall.analytics.site_snapshot import keep
from footfall.analytics.summaries import viewers
from footfall.analytics.summaries.catalogue import CLICKS, VIEWERS, VISITS, WORKED_OUT, Choice, Summary
from footfall.analytics.summaries.tally import Batch, Tally
from footfall.base.parallel import side_by_side
from footfall.model.latency import has_durations
from footfall.model.schema import SUMMARY_ROWS, TABLES
from footfall.store.table import DataFile, time_span
from footfall.store.transaction import FULL_FILE_ROWS, in_groups

PIECE_HITS = 2_500_000  # they share one reading of the sessions around them
BATCH_ROWS = 320_000
MOST_CLICKS_HELD = 2_500_000
OF_A_CLICK = ("visitor_id", "ts", "device_id", "session_cookie")  # what tells its session
OF_A_SESSION = ("_visit", "_is_new", "visitor_id", "started_at", "ended_at", "device_id", "session_cookie")
# `_session` is `_visit` with the visitor's id mixed out of it again, which leaves far less to store.
VISIT_OF_A_ROW = pl.col("visitor_id") ^ pl.col("_session")
_SESSION = (pl.col("visitor_id") ^ pl.col("_visit")).alias("_session")
T = TypeVar("T")
Wanted = Mapping[Choice, Tally]


def schema_of(columns: Iterable[str]) -> pl.Schema:
    return pl.Schema({name: TABLES[SUMMARY_ROWS].schema[name] for name in columns})


def scan_hits(rows: Rows, files: Sequence[DataFile], wanted: Wanted) -> list[tuple[pl.DataFrame, list[DataFile]]]:
    """Add the files' hits to the tallies. Viewers are returned instead, for each piece of the files."""
    of_clicks = {choice.summary: tally for choice, tally in wanted.items() if choice.summary.is_of_clicks}
    columns = [*(VIEWERS.keys if VIEWERS in of_clicks else ()), *(OF_A_CLICK if VISITS in of_clicks else ())]
    columns = list(dict.fromkeys(columns))
    viewed: list[tuple[pl.DataFrame, list[DataFile]]] = []
    for piece in (Piece(rows, group) for group in in_groups(files, PIECE_HITS)):
        summed = {choice: tally for choice, tally in wanted.items() if not choice.summary.is_of_clicks}
        found = piece.scan(summed, [*columns, CLICKS] if columns else [], lambda hits: _clicks(hits.rows, columns))
        if not columns:
            continue
        clicks = pl.concat(found)
        if VISITS in of_clicks:
            of_clicks[VISITS].add(Batch(_visits_of(rows, clicks, piece.candidates)))
        if VIEWERS in of_clicks:
            kept = clicks[list(VIEWERS.keys)]
            is_much = kept.height + sum(each.height for each, _ in viewed) > MOST_CLICKS_HELD
            viewed.append((viewers.of_top_pages(kept) if is_much else kept, piece.files))
    return viewed


def _clicks(hits: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    return hits[columns].filter(hits[CLICKS] > 0) if columns else pl.DataFrame()


class Piece:
    """Some files of hits, with only the sessions that those may belong to."""

    def __init__(self, rows: Rows, files: list[DataFile]) -> None:
        self._rows, self._tables, self.files = rows, rows.tables, files
        keep(rows.tables.snapshot, "hits", files)

    @functools.cached_property
    def candidates(self) -> pl.LazyFrame:
        """Those that pass the filters."""
        return self._rows.within(self._tables.route_changes, self._sessions).candidates

    def hits(self, files: Sequence[DataFile]) -> pl.LazyFrame:
        if not any(self._rows.other_filters):
            return self._tables.hits(files)
        return self._rows.within(self._tables.hits(files), self._sessions.filter(is_near(self._rows, files))).hits

    def scan(self, wanted: Wanted, more: list[str], then: Callable[[Batch], T]) -> list[T]:
        """Add each batch to the tallies, and give what `then` makes of it and of its further columns."""
        if not has_durations(self._tables.snapshot, self.files):  # telling response times would read several columns
            wanted = {choice: tally for choice, tally in wanted.items() if choice.summary.name != "timed"}
        if not (wanted or more):
            return []
        plans = [
            _selected(self.hits(group).with_columns(**WORKED_OUT), wanted, more)
            for group in in_groups(self.files, BATCH_ROWS)
        ]

        def work(plan: pl.LazyFrame) -> T:
            hits = Batch(plan.collect())
            for choice, tally in wanted.items():
                _add(hits, choice.summary, tally)
            return then(hits)

        return side_by_side(work, plans)

    @functools.cached_property
    def _sessions(self) -> pl.LazyFrame:
        rows = self._rows
        low, high = time_span(self.files) or rows.span.microseconds
        near = [file for file in self._tables.session_files if file.overlaps(low - rows.gap, high)]
        keep(self._tables.snapshot, "sessions", near)
        sessions = self._tables.sessions(near).filter(is_near(rows, self.files))
        return held_if_tested(rows, sessions)


def held_if_tested(rows: Rows, sessions: pl.LazyFrame) -> pl.LazyFrame:
    """Under a filter on sessions, each reading of hits is joined to them. They are then read only once."""
    kinds = {each.dimension: rows.dimensions[each.dimension].of for group in rows.other_filters for each in group}
    if "session" not in kinds.values():
        return sessions
    tested = (name for name, of in kinds.items() if of in ("session", "both"))
    return sessions.select(*dict.fromkeys([*OF_A_SESSION, *tested])).collect().lazy()


def scan_sessions(parts: Iterable[pl.LazyFrame], wanted: Wanted) -> None:
    for part in parts:
        for rows in _selected(part, wanted, []).collect().iter_slices(FULL_FILE_ROWS):
            side_by_side(functools.partial(Tally.add, batch=Batch(rows)), wanted.values())


def session_parts(rows: Rows, files: Sequence[DataFile]) -> Iterator[pl.LazyFrame]:
    """A file at a time, since Polars would read far ahead. Not so if each would have to read the hits."""
    tables = rows.tables
    keep(tables.snapshot, "sessions", files)
    reads_hits = any(rows.dimensions[each.dimension].of == "hit" for group in rows.other_filters for each in group)
    for number, group in enumerate([list(files)] if reads_hits else [*in_groups(files, FULL_FILE_ROWS)] or [[]]):
        yield rows.within(tables.all_hits, tables.sessions(group, with_waiting=not number)).sessions


def with_these_visits(rows: Rows, visits: pl.DataFrame) -> pl.LazyFrame:
    """The sessions that hold a click: one of those that gave these `VISITS`, or a route change."""
    if rows.tables.has_route_changes:
        visits = pl.concat(
            [visits, _visits_of(rows, rows.route_changes.select(OF_A_CLICK).collect(), rows.candidates)[visits.columns]]
        )
    found = visits.select("visitor_id", _visit=VISIT_OF_A_ROW)
    return rows.candidates.filter(pl.col(column.name).is_in(column.implode()) for column in found)


def sessions_of(rows: Rows, hits: pl.DataFrame, sessions: pl.LazyFrame) -> pl.Series:
    """Each hit's `_session`, or NULL."""
    placed = rows.in_sessions(hits.lazy().select(OF_A_CLICK).with_row_index(), sessions, ["_visit"])
    found = placed.select("index", _SESSION).collect()
    return pl.repeat(None, hits.height, dtype=pl.Int64, eager=True).scatter(*found).alias("_session")


def _visits_of(rows: Rows, clicks: pl.DataFrame, sessions: pl.LazyFrame) -> pl.DataFrame:
    theirs = pl.col("visitor_id").is_in(clicks["visitor_id"].implode()) if len(clicks) else False
    return pl.DataFrame([clicks["visitor_id"], sessions_of(rows, clicks, sessions.filter(theirs))])


def is_near(rows: Rows, files: Sequence[DataFile]) -> pl.Expr:
    """Whether a session may hold hits of these files."""
    low, high = time_span(files) or rows.span.microseconds
    return (high >= STARTED) & (low - rows.gap <= ENDED)


def _selected(rows: pl.LazyFrame, wanted: Wanted, more: list[str]) -> pl.LazyFrame:
    columns = dict.fromkeys([*more, *(name for tally in wanted.values() for name in tally.columns)])
    tests = {f"_in_{each.summary.name}": each.summary.rows for each in wanted if each.summary.rows is not None}
    return rows.select(*columns, **tests)


def _add(hits: Batch, summary: Summary, tally: Tally) -> None:
    if summary.rows is None:
        tally.add(hits)
    elif (is_in := hits.rows[f"_in_{summary.name}"]).any():
        few = hits.rows[tally.columns].filter(is_in)
        if "linked_from" in few:  # without a copy, these would keep all the batch's referrers in memory
            few = few.with_columns(pl.concat_str("linked_from", pl.lit("")))
        tally.add(Batch(few))
