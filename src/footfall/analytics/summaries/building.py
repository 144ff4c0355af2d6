"""Writing one block's summaries as staged files."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from footfall.analytics.query import Query
from footfall.analytics.rows import Rows
from footfall.analytics.summaries import blocks, scanning, viewers
from footfall.analytics.summaries.blocks import Block
from footfall.analytics.summaries.catalogue import BY_NAME, SITE, Summary, Table
from footfall.analytics.summaries.reading import Reading, usable_summaries
from footfall.analytics.summaries.tally import Tally, tally
from footfall.analytics.summaries.viewers import VIEWERS
from footfall.base.settings import Settings
from footfall.model.schema import SUMMARY_ROWS, WAITING
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager
from footfall.store.table import DataFile

_PASS_ROWS = 800_000  # of small blocks, added up at once
_ROW_GROUP = 200_000  # with its statistics, the least that a site or a page has to read
_LEFT_TO_READERS = ("decisions", "route_changes", WAITING)


@dataclass(frozen=True)
class Plan:
    table: Table
    is_large: bool
    sources: Sequence[DataFile]
    parts: Sequence[Block] = ()  # the small blocks that a large one of hits is made from
    replaces: Sequence[Block] = ()


def stage(stager: Stager, snapshot: Snapshot, settings: Settings, plan: Plan) -> tuple[Block, list[Staged]]:
    for table, files in {plan.table: plan.sources, **dict.fromkeys(_LEFT_TO_READERS, ())}.items():
        snapshot = snapshot.with_table(table, snapshot.tables[table].only(files))
    rows, size = Rows.select(snapshot, settings, Query()), "large" if plan.is_large else "small"
    usable = [each for each in usable_summaries(snapshot.tables["hits"].schema) if each.table == plan.table]
    own = [each for each in usable if size in each.kept_in]
    made = (
        _of_parts(rows, plan, own)
        if plan.parts
        else _of_hits(rows, own)
        if plan.table == "hits"
        else _of_sessions(rows, own)
    )
    staged = [(summary.name, _write(stager, frame)) for summary, frame in made if frame.height]
    files = {each.name: [] for each in [*own, VIEWERS]} if plan.table == "hits" else {}
    for name, each in staged:
        files.setdefault(name, []).extend(file.name for file in each.files)
    for summary in (each for each in usable if each not in own):  # adding these up again would spare few rows
        if shared := [name for part in plan.parts for name in part.files.get(summary.name, ())]:
            files[summary.name] = shared
    days = blocks.judged_days(plan.sources, settings)
    block = Block(
        table=plan.table,
        is_large=plan.is_large,
        sources=frozenset(file.name for file in plan.sources),
        definition=blocks.definition(),
        zones=blocks.zones_of(settings),
        days=days,
        judged=blocks.verdicts_on(snapshot, plan.table, plan.sources, days),
        files=files,
    )
    return block, [each for _, each in staged]


def _columns(summary: Summary) -> list[str]:
    return [SITE, *summary.keys, *summary.weights]


def _of_hits(rows: Rows, summaries: list[Summary]) -> Iterator[tuple[Summary, pl.DataFrame]]:
    found = scanning.scan_hits(rows, rows.tables.hit_files, {each: _columns(each) for each in [*summaries, VIEWERS]})
    for summary in summaries:
        yield summary, found.tallies.pop(summary).folded()
    for clicks, _ in found.viewers:
        yield VIEWERS, viewers.of_top_pages(clicks).sort("page")


def _of_sessions(rows: Rows, summaries: list[Summary]) -> Iterator[tuple[Summary, pl.DataFrame]]:
    for summary in summaries:
        found = scanning.scan_sessions(rows.sessions, rows.tables.session_files, {summary: _columns(summary)})
        yield summary, found.tallies[summary].folded()


def _of_parts(rows: Rows, plan: Plan, summaries: list[Summary]) -> Iterator[tuple[Summary, pl.DataFrame]]:
    snapshot = rows.tables.snapshot
    for summary in summaries:
        stored, size = blocks.stored_rows(snapshot, plan.parts, summary)
        passes = math.ceil(size / _PASS_ROWS)
        share = pl.col(next((key for key in summary.keys if key in ("visitor_id", "path")), summary.keys[0])).hash()
        for number in range(passes):
            part = stored.filter(share % passes == number).select(_columns(summary)).collect()
            yield summary, tally(part, summary.weights)
    is_kept, left_out = viewers.top_pages(blocks.stored_rows(snapshot, plan.parts, BY_NAME["paths"])[0])
    reading = Reading(rows, plan.parts)
    reading.want_viewers(_columns(VIEWERS))
    clicks = reading.viewers(is_kept).rows
    kept = Tally(clicks.collect_schema(), [])
    for batch in clicks.collect_batches(chunk_size=_PASS_ROWS):
        kept.add(batch)
    yield VIEWERS, pl.concat([kept.folded(), left_out], how="diagonal").sort("page")


def _write(stager: Stager, rows: pl.DataFrame) -> Staged:
    if rows[SITE].n_unique() > 1:
        rows = rows.sort(SITE, maintain_order=True)
    present = pl.DataFrame([column for column in rows if column.null_count() < rows.height] or [rows[SITE]])
    path = stager.new_path(SUMMARY_ROWS)
    try:
        present.write_parquet(path, compression_level=2, row_group_size=_ROW_GROUP)
    except pl.exceptions.ComputeError as error:  # as Polars reports a full disk
        raise OSError(str(error)) from error
    return stager.adopt(SUMMARY_ROWS, path)
