"""Summaries of files, made in one pass and in bounded memory."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from footfall.analytics.period_tables import ENDED, STARTED
from footfall.analytics.rows import Rows
from footfall.analytics.summaries import viewers
from footfall.analytics.summaries.catalogue import BY_NAME, CLICKS, WORKED_OUT, Summary
from footfall.analytics.summaries.tally import WORTH_GROUPING, Tally, grouping
from footfall.model.schema import SUMMARY_ROWS, TABLES
from footfall.store.table import DataFile, time_span
from footfall.store.transaction import in_groups

PIECE_HITS = 2_500_000  # they share one plan, and one reading of the sessions around them
_BATCH_ROWS = 400_000
_MOST_CLICKS_HELD = 2_500_000
_OF_A_CLICK = ("visitor_id", "ts", "device_id", "session_cookie")  # what tells its session
Wanted = Mapping[Summary, Collection[str]]  # the columns of each


@dataclass
class Scanned:
    tallies: dict[Summary, Tally]
    viewers: list[tuple[pl.DataFrame, list[DataFile]]] = field(default_factory=list)
    visits: list[pl.DataFrame] = field(default_factory=list)  # the sessions that hold one of the clicks


def scan_hits(rows: Rows, files: Sequence[DataFile], wanted: Wanted, with_visits: bool = False) -> Scanned:
    of_viewers = list(wanted.get(viewers.VIEWERS, ()))
    wanted = {summary: names for summary, names in wanted.items() if summary != viewers.VIEWERS}
    of_clicks = list(dict.fromkeys([*of_viewers, *(_OF_A_CLICK if with_visits else ())]))
    found = Scanned(_empty_tallies(wanted))
    for piece in in_groups(files, PIECE_HITS) if wanted or of_clicks else ():
        part, clicks = of_piece(rows, piece), []
        here = {summary: names for summary, names in wanted.items() if _may_have_rows(summary, rows, piece)}
        hits = part.hits.with_columns(**WORKED_OUT)
        for batch in _batches(hits, piece, here, [*of_clicks, CLICKS] if of_clicks else []):
            _add(batch, here, found.tallies)
            if of_clicks:
                clicks.append(batch.select(of_clicks).filter(batch[CLICKS] > 0))
        if clicks and with_visits:
            found.visits.append(visits_of(part, pl.concat(clicks).lazy()))
        if clicks and of_viewers:
            kept = pl.concat(clicks).select(of_viewers)
            is_much = kept.height + sum(each.height for each, _ in found.viewers) > _MOST_CLICKS_HELD
            found.viewers.append((viewers.of_top_pages(kept) if is_much else kept, piece))
    return found


def scan_sessions(sessions: pl.LazyFrame, files: Sequence[DataFile], wanted: Wanted) -> Scanned:
    found = Scanned(_empty_tallies(wanted))
    for batch in _batches(sessions, files, wanted, []):
        _add(batch, wanted, found.tallies)
    return found


def visits_of(rows: Rows, clicks: pl.LazyFrame) -> pl.DataFrame:
    """`visitor_id` and `_visit` of each click's session."""
    found = clicks.select(_OF_A_CLICK).collect()
    theirs = rows.candidates.filter(pl.col("visitor_id").is_in(found["visitor_id"].implode()) if len(found) else False)
    return rows.in_sessions(found.lazy(), theirs, ["_visit"]).select("visitor_id", "_visit").unique().collect()


def of_piece(rows: Rows, files: list[DataFile]) -> Rows:
    """With only the sessions that these hits may belong to."""
    low, high = time_span(files) or rows.span.microseconds
    near = [file for file in rows.tables.session_files if file.overlaps(low - rows.gap, high)]
    return rows.of_files(files, near, (high >= STARTED) & (low - rows.gap <= ENDED))


def _may_have_rows(summary: Summary, rows: Rows, files: list[DataFile]) -> bool:
    """Telling response times from other durations reads several columns, and most logs have no durations."""
    if summary != BY_NAME["timed"]:
        return True
    return bool(rows.tables.snapshot.scan("hits", files).select(pl.col("duration_ms").count()).collect().item())


def _empty_tallies(wanted: Wanted) -> dict[Summary, Tally]:
    types = TABLES[SUMMARY_ROWS].schema
    return {
        summary: Tally(pl.Schema({name: types[name] for name in names}), summary.weights)
        for summary, names in wanted.items()
    }


def _batches(rows: pl.LazyFrame, files: Iterable[DataFile], wanted: Wanted, more: list[str]) -> Iterator[pl.DataFrame]:
    if columns := list(dict.fromkeys([*more, *(name for names in wanted.values() for name in names)])):
        tests = {f"_in_{summary.name}": summary.rows for summary in wanted if summary.rows is not None}
        rows = rows.select(*columns, **tests)
        is_large = sum(file.rows for file in files) > _BATCH_ROWS
        yield from rows.collect_batches(chunk_size=_BATCH_ROWS) if is_large else [rows.collect()]


def _add(batch: pl.DataFrame, wanted: Wanted, tallies: Mapping[Summary, Tally]) -> None:
    whole = grouping(batch) if batch.height >= WORTH_GROUPING else batch
    for summary, names in wanted.items():
        tallies[summary].add(whole if summary.rows is None else batch[list(names)].filter(batch[f"_in_{summary.name}"]))
