"""Stored summaries. A block holds those of some files, and counts only while nothing that they rest on has changed.

Readers check that for themselves, so no writer can leave them a wrong figure: at worst they read more files.
"""

import collections
import datetime as dt
import functools
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from footfall.analytics.site_snapshot import SiteSnapshot, compact
from footfall.analytics.summaries import session_digests
from footfall.analytics.summaries.catalogue import SITE, SUMMARIES, Summary, Table
from footfall.base.settings import Settings, gap_of
from footfall.base.zones import site_zone
from footfall.derived.periods import day_of
from footfall.enrich import probes
from footfall.model.schema import SUMMARY_BLOCKS, SUMMARY_ROWS, TABLES, WAITING
from footfall.model.sites import Sites
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile, time_span

_REVISION = 1  # raise it when a key or a weight comes to be worked out differently
_HOUR = 3_600_000_000
_AS_JSON = ("files", "sessions")
_SHOWN = ""  # among a block's zones, that of its hours and days
# How each table of later verdicts is cut in time.
_PLACE_IN_TIME = {"posers": pl.col("day").cast(pl.Int64), "verdicts": pl.col("ts").dt.epoch() // _HOUR}


@dataclass(frozen=True)
class Block:
    table: Table
    is_large: bool
    sources: frozenset[str]  # the files that it stands for
    definition: int
    zones: str  # JSON, by site
    days: Sequence[int] = field(compare=False)  # the first and the last on which its rows are judged, since 1970
    judged: int  # a digest of the verdicts on its rows
    sessions: Mapping[str, int] = field(compare=False)  # see `session_digests`
    files: Mapping[str, Sequence[str]] = field(compare=False)  # by summary

    @property
    def file_names(self) -> set[str]:
        return {name for names in self.files.values() for name in names}

    @property
    def zone(self) -> str:
        return str(json.loads(self.zones)[_SHOWN])


@dataclass(frozen=True)
class Plan:
    """A block that is yet to be made."""

    table: Table
    is_large: bool
    sources: Sequence[DataFile]
    parts: Sequence[Block] = ()  # the small blocks that a large one of hits is made from
    replaces: Sequence[Block] = ()


@functools.cache
def definition() -> int:
    """Digests and `_session` rest on Polars' hashes, which another release may change."""
    shapes = [(each.name, each.keys, each.weights, each.only) for each in SUMMARIES]
    return zlib.crc32(repr((_REVISION, pl.__version__, shapes)).encode() + probes.PATTERNS.read_bytes())


def zones_of(settings: Settings) -> str:
    own = {name: str(zone) for zone, names in Sites(settings).own_zones().items() for name in names}
    return json.dumps({_SHOWN: str(site_zone(settings)), **own}, sort_keys=True)


def listed(snapshot: Snapshot) -> list[Block]:
    files = snapshot.tables[SUMMARY_BLOCKS].files
    blocks: list[Block]
    read, blocks = snapshot.cache.get(SUMMARY_BLOCKS, ((), []))
    if read != files:
        blocks = list(map(_from_row, snapshot.scan(SUMMARY_BLOCKS).collect().iter_rows(named=True)))
        snapshot.cache[SUMMARY_BLOCKS] = files, blocks
    return blocks


def _from_row(row: dict[str, Any]) -> Block:
    row |= {"sources": frozenset(row["sources"]), **{name: json.loads(row[name]) for name in _AS_JSON}}
    return Block(**row)


def as_rows(blocks: Iterable[Block]) -> pl.DataFrame:
    rows = [
        vars(each) | {"sources": sorted(each.sources), **{name: json.dumps(vars(each)[name]) for name in _AS_JSON}}
        for each in blocks
    ]
    return pl.DataFrame(rows, TABLES[SUMMARY_BLOCKS].schema)


def intact(snapshot: Snapshot, blocks: Sequence[Block]) -> list[Block]:
    """Those whose sources and own files are all there."""
    if not blocks:
        return []
    held = {table: {file.name for file in snapshot.tables[table].files} for table in ("hits", "sessions", SUMMARY_ROWS)}
    return [each for each in blocks if each.sources <= held[each.table] and each.file_names <= held[SUMMARY_ROWS]]


def sources_of(snapshot: Snapshot, block: Block) -> list[DataFile]:
    return [file for file in snapshot.tables[block.table].files if file.name in block.sources]


def holding(snapshot: Snapshot, settings: Settings) -> list[Block]:
    """The blocks that are as they would be made now."""
    whole = _whole(snapshot)
    if not (blocks := intact(whole, listed(whole))):
        return []
    zones, current = zones_of(settings), definition()

    def has_these_days(block: Block) -> bool:
        if isinstance(snapshot, SiteSnapshot):
            return bool(json.loads(block.zones).get(snapshot.site, block.zone) == json.loads(zones)[_SHOWN])
        return block.zones == zones

    blocks = [each for each in blocks if each.definition == current and has_these_days(each)]
    state = [whole.tables[table].files for table in _PLACE_IN_TIME]
    checked, digests = whole.cache.get(__name__, (None, {}))
    digests = {each: digests[each] for each in blocks if each in digests} if checked == state else {}
    for each in blocks:
        if each not in digests:
            digests[each] = verdicts_on(whole, each.table, sources_of(whole, each), each.days)
    whole.cache[__name__] = state, digests
    return [each for each in blocks if digests[each] == each.judged]


def verdicts_on(snapshot: Snapshot, table: Table, files: Sequence[DataFile], days: Sequence[int]) -> int:
    """A digest of the posers on the days of these files, and of the kinds that neighbours gave in their hours."""
    low, high = time_span(files) or (0, 0)
    first, last = days
    spans = {"posers": (first, last)} | ({"verdicts": (low // _HOUR, high // _HOUR)} if table == "hits" else {})
    found = (
        digest
        for name, (since, until) in spans.items()
        for place, digest in _digests_by_time(snapshot, name).items()
        if since <= place <= until
    )
    return sum(found) % 2**63


def judged_days(files: Sequence[DataFile], settings: Settings) -> list[int]:
    zones = [site_zone(settings), *Sites(settings).own_zones()]
    days = [(day_of(moment, zone) - dt.date(1970, 1, 1)).days for zone in zones for moment in time_span(files) or [0]]
    return [min(days), max(days)]


def _digests_by_time(snapshot: Snapshot, table: str) -> dict[int, int]:
    """Sums of the rows' hashes, so the way in which rows lie in files does not matter. Each file is read once."""
    files, topic = snapshot.tables[table].files, f"{__name__} {table}"
    totals: dict[int, int]
    by_file, totals = snapshot.cache.get(topic, ({}, {}))
    if by_file.keys() != set(files):
        columns = ("visitor_id", "day") if table == "posers" else ("visitor_id", "ts", "position", "kind", "reason")
        digest = pl.struct(columns).hash().reinterpret(signed=True).sum()

        def read(file: DataFile) -> list[tuple[int, int]]:
            return snapshot.scan(table, [file]).group_by(place=_PLACE_IN_TIME[table]).agg(digest).collect().rows()

        by_file, totals = {file: by_file.get(file) or read(file) for file in files}, collections.Counter()
        for sums in by_file.values():
            totals.update(dict(sums))
        snapshot.cache[topic] = by_file, totals
    return totals


def with_current_visits(snapshot: Snapshot, settings: Settings, small: Iterable[Block]) -> list[Block]:
    """Those whose rows still name the right sessions."""
    whole, topic = _whole(snapshot), f"{__name__} sessions"
    state = [gap_of(settings), *(whole.tables[table].files for table in ("sessions", WAITING))]
    checked, known = whole.cache.get(topic, (None, {}))
    known = known if checked == state else {}
    for each in (small := list(small)):
        if (key := (each, *each.file_names)) not in known:
            now = session_digests.by_file(whole, settings, sources_of(whole, each), each.sessions)
            known[key] = session_digests.total(now.values()) == session_digests.total(each.sessions.values())
    whole.cache[topic] = state, known
    return [each for each in small if known[each, *each.file_names]]


def whole_rows(snapshot: Snapshot, blocks: Iterable[Block], summary: Summary) -> tuple[pl.LazyFrame, int]:
    """What these blocks hold of a summary, for all sites, and how many rows that is."""
    names = {name for each in blocks for name in each.files.get(summary.name, each.files.get(summary.within or "", ()))}
    files = [file for file in _whole(snapshot).tables[SUMMARY_ROWS].files if file.name in names]
    rows = _whole(snapshot).scan(SUMMARY_ROWS, files)
    return rows.with_columns(page=pl.coalesce("page", "path")), sum(file.rows for file in files)


def stored_rows(snapshot: Snapshot, blocks: Sequence[Block], summary: Summary) -> tuple[pl.LazyFrame, int]:
    """As `whole_rows`, for the snapshot's own site. There may be fewer rows than it says."""
    rows, size = whole_rows(snapshot, blocks, summary)
    if not isinstance(snapshot, SiteSnapshot):
        return rows, size
    rows = rows.filter(pl.col(SITE) == snapshot.site)
    if not snapshot.is_small or not size:
        return rows, min(size, snapshot.tables["hits"].rows)
    # As a small site's hits are, its rows are kept, since a dozen cards would each open the files again.
    topic, names = f"{__name__} {summary.name}", [block.file_names for block in blocks]
    read, kept = snapshot.cache.get(topic, (None, None))
    if read != names:
        kept = compact(rows.select(SITE, *summary.keys, *summary.weights).collect())
        snapshot.cache[topic] = names, kept
    return kept.lazy(), kept.height


def _whole(snapshot: Snapshot) -> Snapshot:
    return snapshot.whole if isinstance(snapshot, SiteSnapshot) else snapshot
