"""Writing one block's summaries as staged files."""

from collections.abc import Iterator, Sequence

import polars as pl

from footfall.analytics.period_tables import ENDED, STARTED
from footfall.analytics.query import Query
from footfall.analytics.rows import Rows
from footfall.analytics.summaries import blocks, scanning, session_digests, viewers
from footfall.analytics.summaries.aggregating import in_passes
from footfall.analytics.summaries.blocks import Block, Plan
from footfall.analytics.summaries.catalogue import (
    OF_404S,
    PATHS,
    PRESENCE,
    SITE,
    VIEWERS,
    Choice,
    Summary,
    Way,
    usable_summaries,
)
from footfall.analytics.summaries.links import Linked, LinkedBatch, Linker
from footfall.analytics.summaries.tally import Batch, Tally, tally
from footfall.base.settings import Settings
from footfall.model.schema import SUMMARY_ROWS, WAITING
from footfall.store.snapshot import Snapshot
from footfall.store.staging import Staged, Stager

PASS_ROWS = 600_000  # of small blocks, added up at once
_ROW_GROUP = {False: 200_000, True: 32_768}  # by whether there are several sites: the least that one has to read
Made = Iterator[tuple[Summary, pl.DataFrame]]


def stage(stager: Stager, snapshot: Snapshot, settings: Settings, plan: Plan) -> tuple[Block, list[Staged]]:
    # Readers add DNS verdicts, and the sessions that a stream has yet to store.
    aside = ["decisions", *([WAITING] if plan.table == "sessions" else [])]
    for table, files in {plan.table: plan.sources, **dict.fromkeys(aside, ())}.items():
        snapshot = snapshot.with_table(table, snapshot.tables[table].only(files))
    rows, size = Rows.select(snapshot, settings, Query()), "large" if plan.is_large else "small"
    usable = usable_summaries(snapshot.tables["hits"].schema)
    own = [each for each in usable if each.table == plan.table and size in each.kept_in]
    make = _of_sessions if plan.table == "sessions" else _of_parts if plan.is_large else _of_hits
    staged = [(summary.name, _write(stager, frame)) for summary, frame in make(rows, plan, own) if frame.height]
    days = blocks.judged_days(plan.sources, settings)
    block = Block(
        table=plan.table,
        is_large=plan.is_large,
        sources=frozenset(file.name for file in plan.sources),
        definition=blocks.definition(),
        zones=blocks.zones_of(settings),
        days=days,
        judged=blocks.verdicts_on(snapshot, plan.table, plan.sources, days),
        sessions={} if plan.is_large else session_digests.by_file(snapshot, settings, plan.sources, {}),
        files={name: [each.files[0].name for other, each in staged if other == name] for name, _ in staged},
    )
    return block, [each for _, each in staged]


def _columns(summary: Summary) -> list[str]:
    return [SITE, *summary.keys, *summary.weights]


def _tallies(summaries: Sequence[Summary]) -> dict[Choice, Tally]:
    return {Choice(each, Way.SCANNED): Tally(scanning.schema_of(_columns(each)), each.weights) for each in summaries}


def _of_hits(rows: Rows, plan: Plan, summaries: list[Summary]) -> Made:
    sides = {each: _columns(each) for each in (PATHS, PRESENCE)}
    if any(set(OF_404S) <= set(each.keys) for each in summaries):
        sides[PATHS] += OF_404S
    wanted = _tallies([each for each in summaries if each not in sides])
    piece, linker = scanning.Piece(rows, list(plan.sources)), Linker(sides)
    sessions = piece.candidates.select(scanning.OF_A_SESSION).collect()

    def link(hits: Batch) -> LinkedBatch:
        times = hits.rows["ts"].dt.epoch()
        near = sessions.lazy().filter(times.max() >= STARTED, ENDED + rows.gap >= times.min())
        added = [scanning.sessions_of(rows, hits.rows, near)]
        if OF_404S[0] in sides[PATHS]:
            added.extend(hits.rows.select(pl.concat_str(pl.when(pl.col("status") == 404).then(OF_404S[0]), pl.lit(""))))
        return linker.batch(hits.hashed.with_columns(added))

    more = [*scanning.OF_A_CLICK, *(name for names in sides.values() for name in names if name != "_session")]
    batches = piece.scan(wanted, more, link)
    for choice in list(wanted):
        yield choice.summary, wanted.pop(choice).folded()
    yield from linker.finish(batches)


def _of_sessions(rows: Rows, plan: Plan, summaries: list[Summary]) -> Made:
    for summary in summaries:
        scanning.scan_sessions(scanning.session_parts(rows, plan.sources), wanted := _tallies([summary]))
        yield summary, wanted.popitem()[1].folded()


def _of_parts(rows: Rows, plan: Plan, summaries: list[Summary]) -> Made:
    snapshot = rows.tables.snapshot
    for summary in summaries:
        stored, size = blocks.stored_rows(snapshot, plan.parts, summary)
        key = next((key for key in summary.keys if key in ("visitor_id", "path")), summary.keys[0])
        for share in in_passes(stored.select(_columns(summary)), size, pl.col(key), PASS_ROWS):
            yield summary, tally(share.collect(), summary.weights)
    is_kept, left_out = viewers.top_pages(blocks.stored_rows(snapshot, plan.parts, PATHS)[0])
    kept = _tallies([VIEWERS]).popitem()[1]
    for part in plan.parts:
        kept.extend(Linked(snapshot, part, {PATHS: [is_kept]}).summed(VIEWERS, kept.columns))
    yield VIEWERS, pl.concat([kept.folded(), left_out], how="diagonal").sort("page")


def _write(stager: Stager, rows: pl.DataFrame) -> Staged:
    if has_sites := SITE in rows and rows[SITE].n_unique() > 1:
        rows = rows.sort(SITE, maintain_order=True)  # links count on the order of rows that are sorted already
    if "page" in rows and "path" in rows:  # most pages are called by their paths
        rows = rows.with_columns(pl.when(pl.col("page").ne_missing(pl.col("path"))).then("page"))
    present = pl.DataFrame([column for column in rows if column.null_count() < rows.height] or [rows[SITE]])
    path = stager.new_path(SUMMARY_ROWS)
    try:
        present.write_parquet(path, compression_level=1, statistics=SITE in rows, row_group_size=_ROW_GROUP[has_sites])
    except pl.exceptions.ComputeError as error:  # as Polars reports a full disk
        raise OSError(str(error)) from error
    return stager.adopt(SUMMARY_ROWS, path)
