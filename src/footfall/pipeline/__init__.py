"""Lines in, frames out. Imports, streams and cluster tasks all run this one pipeline."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl
import polars.selectors as cs

from footfall import formats
from footfall.base.frames import per_category, text_column
from footfall.base.parallel import side_by_side
from footfall.base.settings import Settings
from footfall.base.zones import site_zone_name
from footfall.enrich.app_events import AppEvents
from footfall.enrich.enricher import MASKED, Enricher
from footfall.enrich.masking import Masker, MaskSettings
from footfall.enrich.pages import PageNames
from footfall.formats import app
from footfall.formats.lines import Lines
from footfall.model import schema
from footfall.pipeline.log_hosts import LogHosts
from footfall.pipeline.rejects import Rejects
from footfall.rules import links
from footfall.sources.batch import Batch, Piece
from footfall.sources.line_index import LineIndex

if TYPE_CHECKING:
    from footfall.rules.engine import Rules

_FREE_TEXT = ("host", "query", "user_id", "server", *schema.FETCH_COLUMNS)
_LINK_INPUTS = ("ts", "server", "connections")
_WORKING_COLUMNS = ("agent_digest", "is_app", "cookie", "body", "content_type")
_Step = Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True)
class Output:
    tables: dict[str, pl.DataFrame]  # each row with its source and position
    counts: pl.DataFrame  # `schema.LINE_COUNTS`, a row for each piece
    notes: tuple[str, ...] = ()  # for the operator, on how the lines were read


class Pipeline:
    """Safe to share between threads. A copy in another process starts with empty caches."""

    def __init__(
        self,
        settings: Settings,
        key: bytes,
        hosts: Sequence[str] = (),
        sites_apart: bool | None = None,
        log_host: str | None = None,
    ) -> None:
        self._arguments = (settings, key, hosts, sites_apart, log_host)
        self.settings = settings
        self.zone = site_zone_name(settings)
        self.masker = Masker(key, settings.section("mask", MaskSettings))
        self.enricher = enricher = Enricher(settings, key, self.masker, settings.site.hosts or hosts, sites_apart)
        self._log_hosts = LogHosts(enricher.place_on_site.sites.log_hosts, log_host)
        self.rejects = Rejects(settings, self.masker)
        self._page_names = PageNames(settings)
        self._app_events = AppEvents(self.masker)
        self._lookups: tuple[_Step, ...] = (enricher.describe_client, enricher.describe_path, enricher.locate)
        self._enrichments: tuple[_Step, ...] = (
            enricher.check_crawlers,
            enricher.classify_request,
            enricher.read_cookies,
            self._app_events.mask_user,
            enricher.place_on_site,
            enricher.identify,
            enricher.classify_referrer,
            enricher.read_campaign,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, self._arguments

    def process(self, batch: Batch, rules: "Rules | None" = None) -> Output:
        index = LineIndex(batch.pieces)
        rows, rejects, notes = self._read(batch, index, rules)
        batch.let_go()
        tables, parsed = {"rejects": rejects}, rows["line"]
        if "server" in rows:
            counts = links.count(index.locate(rows.select("line", cs.by_name(_LINK_INPUTS, require_all=False))))
            tables["links"] = counts.with_columns(self.masker.text(counts["server"]))
        if rules is None:
            rows = self.enriched(rows, is_final=True)
        else:
            early = rules.drop_early(rows)
            applied = rules.apply(self.enriched(early.rows), self.masker)
            rows = applied.rows
            tables["filtered"] = index.count_by_rule(pl.concat([early.dropped, applied.dropped]))
        rows = add_campaign(self.mask(rows)).drop(*_WORKING_COLUMNS, cs.starts_with(MASKED), strict=False)
        counts = index.tally(parsed, rows["line"], tables["rejects"]["line"])
        if app.RECORD in rows:
            rows, events = self._app_events.split(rows)
            tables["events"] = index.locate(events)
        # With a site's rows side by side, reading one site skips most of each file.
        tables["hits"] = index.locate(rows.sort("site_salt", maintain_order=True) if "site_salt" in rows else rows)
        tables["rejects"] = index.locate(tables["rejects"]).rename({"text": "line"})
        return Output(tables, counts, notes)

    def _read(
        self, batch: Batch, index: LineIndex, rules: "Rules | None"
    ) -> tuple[pl.DataFrame, pl.DataFrame, tuple[str, ...]]:
        """The rows, the rejects, and any notes."""
        lines = Lines.join([self._without_cut_value(p) if p.stretch.provisional else p.lines for p in batch.pieces])
        parsed = batch.format.parse(lines, self.zone)
        rows = self._log_hosts.fill(_with_stored_names(parsed.rows), batch.pieces)
        return rows, self.rejects.collect(parsed.rejects, lines, index, rules), parsed.notes

    def enriched(self, rows: pl.DataFrame, is_final: bool = False) -> pl.DataFrame:
        """The rows as rules see them. `is_final` says that no rule will, so that masking can start early."""
        rows = _with_stored_names(rows)
        lookups = (*self._lookups, self._masked_urls if is_final else self.enricher.describe_referrer)
        rows = rows.with_columns(itertools.chain(*side_by_side(lambda step: step(rows), lookups)))
        for step in self._enrichments:
            rows = step(rows)
        return rows

    def mask(self, rows: pl.DataFrame) -> pl.DataFrame:
        names = [name for name in _FREE_TEXT if rows.schema.get(name) == pl.String]
        names += ["referrer", "path"] if "referrer" in rows else ["path"]
        masked = side_by_side(partial(self._masked, rows), names)
        masked += [
            self.masker.addresses_in(self.masker.named(column.name.removeprefix(schema.EXTRA_PREFIX), column))
            for column in rows
            if column.name.startswith(schema.EXTRA_PREFIX)
        ]
        if not self.masker.keeps_addresses:
            masked += [self.masker.address(rows[name].cast(pl.String)) for name in ("ip", "peer", "forwarded_for")]
        return self.name_pages(rows.with_columns(masked))

    def _masked_urls(self, rows: pl.DataFrame) -> pl.DataFrame:
        described = self.enricher.describe_referrer(rows)
        rows = rows.with_columns(described)
        return described.with_columns(
            self._masked(rows, n).alias(MASKED + n) for n in ("referrer", "query") if n in rows
        )

    def _masked(self, rows: pl.DataFrame, name: str) -> pl.Series:
        if MASKED + name in rows:
            return rows[MASKED + name].alias(name)
        return (
            per_category(rows[name], self.masker.text) if name in ("path", "referrer") else self.masker.text(rows[name])
        )

    def name_pages(self, masked: pl.DataFrame) -> pl.DataFrame:
        queries = masked.select(pl.when(pl.col("kind") == "page").then(text_column(masked, "query"))).to_series()
        return masked.with_columns(self._page_names.where_not_the_path(masked["path"], queries))

    def _without_cut_value(self, piece: Piece) -> Lines:
        text: str = self.masker.without_cut_value(piece.lines.series).item() or ""
        return Lines(text.encode() + b"\n")


def _with_stored_names(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.rename(
        lambda name: name.replace(formats.EXTRA_PREFIX, schema.EXTRA_PREFIX).lower() if "." in name else name
    )


def add_campaign(rows: pl.DataFrame) -> pl.DataFrame:
    if "query" not in rows or not (tagged := rows["query"].str.contains("utm_", literal=True)).any():
        return rows
    query = pl.when(tagged).then(pl.col("query"))
    return rows.with_columns(query.str.extract(f"(?:^|[&;]){n}=([^&#]+)").alias(n) for n in schema.CAMPAIGN_COLUMNS)
