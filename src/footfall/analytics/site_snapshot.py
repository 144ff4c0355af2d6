"""A snapshot that holds one site's rows, and no others. A table that is not named here is empty in it."""

import collections
import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import polars as pl

from footfall.analytics.site_bans import earned_on
from footfall.analytics.site_census import census, remember
from footfall.enrich.addresses import BAN_TARGET
from footfall.model.schema import EXTRA_PREFIX, LINE_COUNTS, READS, SUMMARY_BLOCKS, WAITING
from footfall.model.sites import CLAIM, NAMES, SALT, are_apart, salts_of, site_names
from footfall.store.snapshot import Cache, Snapshot
from footfall.store.store import LEDGER
from footfall.store.table import Contents, DataFile

_BY_CLAIM = ("hits", "events", "sessions", WAITING, "route_changes")
_BY_SALT = ("posers", "verdicts")
_BY_SOURCE = (LEDGER, "rejects", "filtered")
_LOOKED_UP = ("decisions", "looked_up_users", "looked_up_provinces")  # only ever joined to the site's own rows
SMALL_SITE_HITS = 200_000  # its rows stay in memory, so that later questions do not read the other sites' files
_SITES_KEPT = 8
_mutex = threading.Lock()


@dataclass(frozen=True, kw_only=True)
class SiteSnapshot(Snapshot):
    whole: Snapshot
    site: str
    held: pl.DataFrame = field(compare=False)  # the site's rows of the census
    own_sources: tuple[str, ...] = ()  # logs that hold no other site
    is_sparing: bool = False  # a scan reads nothing until it is collected

    def scan(self, table: str, files: Iterable[DataFile] | None = None) -> pl.LazyFrame:  # type: ignore[override]
        files, schema = list(self.tables[table].files if files is None else files), self.tables[table].schema
        rows = self.whole.scan(table, files)
        if not files or table in _LOOKED_UP:
            return rows.select(*schema)
        if table == LEDGER:
            return pl.concat([self._of_own_sources(rows), self._shared_reads().lazy()])
        if table == "rejects":
            # Nothing says whose a line is that could not be read, unless the operator gave its log a host.
            given = self.held.filter("host_given")["source"].implode()
            return self._of_own_sources(rows).with_columns(line=pl.when(pl.col("source").is_in(given)).then("line"))
        if table in _BY_SOURCE:
            return self._of_own_sources(rows)
        if table == "listings":
            return self._earned_here(rows)
        if table in _BY_SALT and not are_apart(self.facts):
            return rows.join(self.scan("hits").select("visitor_id"), "visitor_id", "semi")
        if self.is_small and (not self.is_sparing or self._has_read(table, files)):
            return self._remembered(table, files).select(*schema)
        return rows.filter(self._test(table)).select(*schema)

    @property
    def is_small(self) -> bool:
        return self.tables["hits"].rows <= SMALL_SITE_HITS

    def condition(self, table: str) -> tuple[str, str | int | None] | bool:
        if table in _BY_CLAIM:
            return "claimed_site", self.site
        if table in _BY_SALT:
            return "site_salt", salts_of([self.site])[0] if are_apart(self.facts) else None
        return table in _LOOKED_UP

    def _test(self, table: str) -> pl.Expr:
        return CLAIM.eq(self.site) if table in _BY_CLAIM else SALT.eq(salts_of([self.site])[0])

    def _has_read(self, table: str, files: list[DataFile]) -> bool:
        return bool(set(self.whole.paths(table, files)) <= self.cache.get(f"rows of {table}", (set(), None))[0])

    def _remembered(self, table: str, files: list[DataFile]) -> pl.LazyFrame:
        current = set(self.whole.paths(table))
        rows: pl.DataFrame | None
        read, rows = self.cache.get(f"rows of {table}", (set(), None))
        paths = self.whole.paths(table, files)
        schema = self.whole.tables[table].schema
        if rows is None or rows.columns[:-1] != schema.names():
            read, rows = set(), schema.to_frame().with_columns(_file=pl.lit(None, pl.String))
        if not set(paths) <= read <= current:
            missing = [file for file, path in zip(files, paths, strict=True) if path not in read]
            fresh = self.whole.scan(table, missing, "_file").filter(self._test(table)).collect()
            kept = rows.filter(pl.col("_file").is_in(list(current)))
            read, rows = (read & current) | set(paths), compact(pl.concat([kept, fresh], how="diagonal"))
            self.cache[f"rows of {table}"] = (read, rows)
        return rows.lazy() if read == set(paths) else rows.lazy().filter(pl.col("_file").is_in(paths))

    def _of_own_sources(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(pl.col("source").is_in(self.own_sources))

    def _shared_reads(self) -> pl.DataFrame:
        """One row stands for the site's lines in logs that it shares, whose names and sizes are not its own."""
        shared = self.held.filter(~pl.col("source").is_in(self.own_sources))
        if shared.is_empty():
            return READS.to_frame()
        counts = dict.fromkeys((*LINE_COUNTS, "import_id", "start", "end"), 0)
        counts |= dict.fromkeys(("lines", "stored"), int(shared["hits"].sum()))
        row = {"source": self.site, "name": self.site, "read_at": shared["high"].max(), "provisional": False, **counts}
        return pl.DataFrame([{name: row.get(name) for name in READS}]).cast(READS)

    def _earned_here(self, listings: pl.LazyFrame) -> pl.LazyFrame:
        seen = listings.join(self.scan("hits").select("ip").unique().select(BAN_TARGET), "ip", "semi").collect()
        entries = earned_on(self.whole, seen).filter(pl.col("sites").list.contains(self.site))
        # The evidence quotes paths, which may be another site's.
        is_only_here = pl.col("sites").list.len() == 1
        return entries.with_columns(evidence=pl.when(is_only_here).then("evidence")).drop("sites").lazy()


def sparing(snapshot: Snapshot) -> Snapshot:
    """For questions that summaries mostly answer: a small site then reads only the files that it is told to `keep`."""
    is_summarised = isinstance(snapshot, SiteSnapshot) and snapshot.whole.tables[SUMMARY_BLOCKS].files
    return replace(snapshot, is_sparing=True) if isinstance(snapshot, SiteSnapshot) and is_summarised else snapshot


def keep(snapshot: Snapshot, table: str, files: Iterable[DataFile]) -> None:
    if isinstance(snapshot, SiteSnapshot) and snapshot.is_sparing:
        replace(snapshot, is_sparing=False).scan(table, files)


def of_site(whole: Snapshot, site: str, facts: dict[str, str]) -> SiteSnapshot:
    """A name that is no site gives a snapshot with no rows. `facts` take the place of the whole warehouse's."""
    if isinstance(whole, SiteSnapshot) and whole.site == site:
        return whole
    everything, names = census(whole), site_names(whole)
    held = everything.filter(CLAIM.eq(site), site in names)
    spans = held.group_by("file").agg(pl.sum("hits"), pl.min("low"), pl.max("high")).rows_by_key("file", unique=True)
    files = tuple(
        DataFile(file.name, file.size, *spans[file.name]) for file in whole.tables["hits"].files if file.name in spans
    )
    shown = (*_BY_CLAIM, *_BY_SALT, *_BY_SOURCE, *_LOOKED_UP, "listings") if site in names else ()
    tables = {name: table if name in shown else table.only(()) for name, table in whole.tables.items()}
    cache = _cache_of(whole, site)
    tables["hits"] = Contents(_own_columns(whole, site, files, cache), files)
    narrowed = SiteSnapshot(
        whole.storage,
        whole.version,
        tables,
        {**whole.facts, **facts, NAMES: json.dumps([site] if site in names else [])},
        cache,
        whole=whole,
        site=site,
        held=held,
        own_sources=_own_sources(everything.filter(pl.col("source").is_in(held["source"].implode())), site, names),
    )
    remember(narrowed, held)
    return narrowed


def _own_sources(rows: pl.DataFrame, site: str, names: list[str]) -> tuple[str, ...]:
    is_ours, hits = CLAIM.eq_missing(site), pl.col("hits")
    is_own = ~(CLAIM.is_in(names) & ~is_ours).any() & (2 * hits.filter(is_ours).sum() > hits.sum())
    return tuple(rows.group_by("source").agg(is_own=is_own).filter("is_own")["source"])


def _own_columns(whole: Snapshot, site: str, files: tuple[DataFile, ...], cache: Cache) -> pl.Schema:
    """Without the fields that only other sites log."""
    schema = whole.tables["hits"].schema
    if not (extras := [name for name in schema if name.startswith(EXTRA_PREFIX)]):
        return schema
    known: dict[str, set[str]] = cache.get("fields", {})
    missing = [file for file in files if file.name not in known]
    counts = pl.collect_all(whole.scan("hits", [f]).filter(CLAIM.eq(site)).select(extras).count() for f in missing)
    known |= {file.name: {c.name for c in found if c.item()} for file, found in zip(missing, counts, strict=True)}
    cache["fields"] = known = {file.name: known[file.name] for file in files}
    foreign = set(extras).difference(*known.values())
    return pl.Schema({name: dtype for name, dtype in schema.items() if name not in foreign})


def _cache_of(whole: Snapshot, site: str) -> Cache:
    with _mutex:
        caches: collections.OrderedDict[str, Cache] = whole.cache.setdefault(__name__, collections.OrderedDict())
        caches[site] = caches.pop(site, Cache())
        if len(caches) > _SITES_KEPT:
            caches.popitem(last=False)
        return caches[site]


def compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Filtered text would keep whole pages of the other sites' text alive."""
    return pl.read_ipc(rows.rechunk().write_ipc(None).getvalue())
