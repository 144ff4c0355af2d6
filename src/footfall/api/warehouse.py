"""The Python API. Each method imports what it calls, so that a command loads only the libraries that it needs."""

import contextlib
import datetime as dt
import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from footfall.analytics import summaries
from footfall.api.site_filter import within_site
from footfall.base.errors import UsageError
from footfall.base.files import PathLike, several
from footfall.enrich.pages import NAMED_BY, naming
from footfall.jobs.listener import Listener, Outcome
from footfall.model.schema import FORMAT_1_FACT
from footfall.model.sites import is_arranged
from footfall.store.snapshot import Snapshot
from footfall.store.writer import Writer
from footfall.workspace import Workspace
from footfall.workspace.one_site import OneSite

if TYPE_CHECKING:
    from footfall.api.messaging import Messaging
    from footfall.jobs.direct_select import Parameters
    from footfall.jobs.language.script import Dialect, Script
    from footfall.jobs.scheduler import Scheduler
    from footfall.live.http_ingest import Inbox
    from footfall.loading.files import Progress, Summary
    from footfall.loading.recovery.backup import Backup
    from footfall.notify.message import Message
    from footfall.operations.changes import Changes

Names = str | Iterable[str]
Logs = PathLike | Iterable[PathLike]
Day = dt.date | str | None
Moment = dt.datetime | str | None
Draft = PathLike | None  # the text of a rule file, or its path; None stands for the warehouse's own


class Warehouse(Workspace):
    """A folder of tables and settings. Methods that answer a question return Polars frames."""

    def __init__(self, path: PathLike = "footfall-data") -> None:
        super().__init__(path)
        self._inbox: Inbox | None = None
        self._making_inbox = threading.Lock()
        self._may_summarise = True  # until it has failed

    def snapshot(self) -> Snapshot:
        """The tables as they are now. A warehouse of an earlier format is upgraded first."""
        if FORMAT_1_FACT not in (snapshot := super().snapshot()).facts:
            return snapshot
        from footfall.loading import upgrade

        upgrade.from_format_1(Workspace(self.path))
        return super().snapshot()

    def writer(self) -> contextlib.AbstractContextManager[Writer]:  # type: ignore[override]
        if self.exists:
            self.snapshot()  # an upgrade cannot start later, under the commit lock
        return super().writer()

    def _named_snapshot(self) -> Snapshot:
        """A change to `[pages]`, `[sites]` or `[log_hosts]` takes effect at once, and on all history."""
        if not is_arranged(snapshot := self.snapshot(), self.settings):
            from footfall.loading.site_settings import rearrange

            rearrange(self)
            snapshot = self.snapshot()
        if snapshot.tables["hits"].files and snapshot.facts.get(NAMED_BY, "") != naming(self.settings):
            from footfall.loading import upgrade

            upgrade.rename_pages(self)
            snapshot = self.snapshot()
        if self._may_summarise and summaries.lacking_hits(snapshot, self.settings):
            from footfall.loading.upgrade import add_summaries

            add_summaries(self)
            snapshot = self.snapshot()
            self._may_summarise = not summaries.lacking_hits(snapshot, self.settings)
        return snapshot

    # Adding logs, and looking after the tables

    def ingest(
        self,
        logs: Logs = (),
        *,
        nginx: PathLike | None = None,
        apache: PathLike | None = None,
        format: str | None = None,
        encoding: str | None = None,
        log_host: str | None = None,
        timezone: str | None = None,
        geo: Sequence[PathLike] = (),
        site: Sequence[str] = (),
        trusted_proxy: Sequence[str] = (),
        source: str | None = None,
        spark: object = None,
        progress: "Progress | None" = None,
    ) -> "Summary":
        """Add what is new in these files, folders or patterns; `-` is standard input.

        `nginx` and `apache` are a server's configuration file, which gives formats, hosts and proxies, and the logs
        unless some are named. `source` marks the files as distinct from others with the same content. `spark` is a
        Spark master, a Spark Connect URL or a SparkSession, whose executors then do the work.
        """
        from footfall.loading.ingest import ingest
        from footfall.loading.server_logs import read_servers
        from footfall.loading.site_settings import remember_hosts
        from footfall.sources.content import checked_encoding
        from footfall.sources.discovery import find_logs

        encoding = checked_encoding(encoding)
        paths = several(logs)
        if servers := read_servers(nginx, apache):
            paths, trusted_proxy = paths or servers.paths(), servers.trusted_proxies(trusted_proxy, self.settings)
        found = find_logs(paths, outside=self.path)
        self.configure(timezone=timezone, geo=geo, site=site, trusted_proxy=trusted_proxy)
        log_host = remember_hosts(self, paths if log_host else [log.path for log in found], log_host, servers)
        if spark is None:
            return ingest(self, found, format, encoding, source, progress, servers=servers, log_host=log_host)
        from footfall.cluster.importing import SparkImport

        return ingest(
            self,
            found,
            format,
            encoding,
            source,
            progress,
            lambda plan: SparkImport(plan, encoding, spark, source).run(found),
            servers,
        )

    def configure(
        self,
        *,
        timezone: str | None = None,
        geo: Sequence[PathLike] = (),
        site: Sequence[str] = (),
        trusted_proxy: Sequence[str] = (),
    ) -> None:
        from footfall.loading import site_options

        site_options.configure(self, timezone=timezone, geo=geo, site=site, trusted_proxy=trusted_proxy)

    def status(self) -> pl.DataFrame:
        """For each source, what became of its lines, and why most of its rejects were rejected."""
        from footfall.loading import status

        return status.sources(self.snapshot())

    def imports(self) -> pl.DataFrame:
        """Each import that stored something, with the number that `undo` takes."""
        from footfall.loading import status

        return status.imports(self.snapshot())

    def reject_reasons(self, import_id: int | None = None) -> pl.DataFrame:
        """Why lines were rejected, commonest first, with a masked example."""
        from footfall.loading import status

        return status.reject_reasons(self.snapshot(), import_id)

    def filter_counts(self, import_id: int | None = None) -> pl.DataFrame:
        """How many hits each filter rule dropped."""
        from footfall.loading import status

        return status.filter_counts(self.snapshot(), import_id)

    def notices(self) -> list[str]:
        """What the operator should change in the server to get true figures."""
        from footfall.loading import status

        return status.notices(self.snapshot(), self.settings)

    def undo(self, import_id: int | None = None) -> pl.DataFrame:
        """Take back an import, by default the last, so that its lines count as unread. Returns its row of `imports`."""
        from footfall.loading import upkeep

        return upkeep.undo(self, import_id)

    def erase(
        self, *, ip: str | None = None, visitor: int | None = None, device: str | None = None, user: str | None = None
    ) -> dict[str, int]:
        """Delete all rows of an address, visitor, device or user. Returns how many, by table.

        The files that held them go at the first write after the grace period.
        """
        from footfall.loading import upkeep

        return upkeep.erase(self, ip, visitor, device, user)

    def compact(self, now: bool = False) -> pl.DataFrame:
        """Apply the retention setting, merge small files and delete unused ones. Returns each table's size.

        With `now`, replaced files get no grace period, and a query that is running may fail.
        """
        from footfall.loading import upkeep

        return upkeep.compact(self, now)

    def check(self, repair: bool = False) -> pl.DataFrame:
        """Verify every file. A row for each fault: its `place`, `problem`, whether it was `mended`, and the `outcome`.

        `repair` sets damaged files aside, rebuilds derived tables, and leaves lost lines for `ingest` to bring back.
        """
        from footfall.loading.recovery.check import check

        return check(self, repair)

    def backup(self, folder: PathLike) -> "Backup":
        """Make or update a consistent copy, which is a warehouse itself. Writers may go on meanwhile."""
        from footfall.loading.recovery.backup import backup

        return backup(Workspace(self.path), folder)

    def reprocess(self, progress: "Progress | None" = None) -> tuple[int, int]:
        """Apply today's rules, place databases, proxies and masks to stored hits. Returns hits kept and dropped."""
        from footfall.loading.loader import start_import
        from footfall.loading.reprocessing import reprocess

        self.snapshot()
        with start_import(self) as loader:
            return reprocess(loader, progress)

    # Sites

    def site(self, name: str) -> "Warehouse":
        """One site, by its name or a host, to be read as if the warehouse held nothing else."""
        return _SiteWarehouse(self, name)

    def sites(self, period: str = "all") -> pl.DataFrame:
        """Each site's `visitors`, `hits` and `errors`, and the `trend` of its visitors by `interval`."""
        from footfall.analytics.site_list import site_list

        return site_list(self._named_snapshot(), self.settings, period)

    def site_reports(self, folder: PathLike, **options: Any) -> dict[Path, dict[str, Any]]:
        """Write `NAME.html` for each site, and return each file's totals. Options are `report`'s."""
        from footfall.report.site_reports import write_each

        return write_each(self._named_snapshot(), folder, lambda name, path: self.site(name).report(path, **options))

    # Visitors. docs/metrics.md lists the names that these take.

    @within_site
    def query(
        self,
        metrics: Names = ("visitors", "page_views"),
        dimensions: Names = (),
        *,
        filters: Names = (),
        period: str = "all",
        bots: bool = False,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Metrics, with a row for each value of the dimensions. Visitor figures leave out bots unless asked."""
        from footfall.analytics.answers import answer_one
        from footfall.analytics.query import Query

        return answer_one(
            self._named_snapshot(), self.settings, Query.of(metrics, dimensions, filters, period, bots, limit)
        )

    @within_site
    def overview(
        self,
        *,
        filters: Names = (),
        period: str = "all",
        bots: bool = False,
        metric: str | None = None,
        interval: str | None = None,
        compare: str | None = None,
    ) -> dict[str, Any]:
        """What the dashboard shows: totals, one metric's trend, and the top of each card.

        The default metric is `visitors`, or `hits` where the log has no pages. `compare` is `previous` or `year`.
        """
        from footfall.analytics.overview import dashboard
        from footfall.analytics.query import Query

        snapshot, settings = self._named_snapshot(), self.settings
        return dashboard(
            snapshot, settings, Query.of(filters=filters, period=period, bots=bots), metric, interval, compare
        )

    @within_site
    def timeline(self, filters: Names = (), *, period: str = "all", limit: int = 200) -> pl.DataFrame:
        """The latest requests that pass the filters, newest first. `time` is in the site's zone."""
        from footfall.analytics.query import Query
        from footfall.analytics.timeline import timeline

        return timeline(self._named_snapshot(), self.settings, Query.of(filters=filters, period=period, limit=limit))

    @within_site
    def explain(self, *, filters: Names = (), period: str = "all") -> dict[str, Any]:
        """How lines became hits, page views and people: what each reason took away, and how sure the result is."""
        from footfall.analytics.query import Query
        from footfall.analytics.rows import Rows
        from footfall.analytics.summaries.reading import Reading
        from footfall.report.explanation import explanation

        snapshot = self._named_snapshot()
        rows = Rows.select(snapshot, self.settings, Query.of(filters=filters, period=period))
        return explanation(snapshot, Reading(rows))

    @within_site
    def explain_requests(
        self,
        *,
        ip: str | None = None,
        visitor: int | None = None,
        filters: Names = (),
        period: str = "all",
        limit: int = 200,
    ) -> pl.DataFrame:
        """The latest requests of an address or a visitor, oldest first, each with its verdict and the reason."""
        from footfall.analytics.query import Query, as_tuple
        from footfall.analytics.rows import Rows
        from footfall.report.explanation import request_verdicts, whose

        query = Query.of(filters=[*as_tuple(filters), *whose(ip, visitor)], period=period, limit=limit)
        snapshot = self._named_snapshot()
        return request_verdicts(snapshot, Rows.select(snapshot, self.settings, query), limit)

    @within_site
    def funnel(
        self,
        steps: Names,
        *,
        by: Names = (),
        filters: Names = (),
        period: str = "all",
        bots: bool = False,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Passes, sessions and visitors at each step: a regex that is searched in the path, or `label=value`.

        `limit` keeps only the largest groups of a split funnel.
        """
        from footfall.analytics.funnels import funnel
        from footfall.analytics.query import Query, as_tuple

        query = Query.of(dimensions=by, filters=filters, period=period, bots=bots, limit=limit)
        return funnel(self._named_snapshot(), self.settings, as_tuple(steps), query)

    @within_site
    def retention(
        self, by: str = "day", *, periods: int = 12, filters: Names = (), period: str = "all", bots: bool = False
    ) -> pl.DataFrame:
        """For each cohort of new visitors by `day`, `week` or `month`, how many came back in each later one."""
        from footfall.analytics.query import Query
        from footfall.analytics.retention import retention

        query = Query.of(filters=filters, period=period, bots=bots)
        return retention(self._named_snapshot(), self.settings, by, periods, query)

    @within_site
    def paths(
        self,
        page: str | None = None,
        *,
        depth: int = 2,
        limit: int | None = 5,
        filters: Names = (),
        period: str = "all",
        bots: bool = False,
    ) -> pl.DataFrame:
        """The pages after and before a page, by default the most viewed. `via` lists the pages in between."""
        from footfall.analytics.paths import paths
        from footfall.analytics.query import Query

        query = Query.of(filters=filters, period=period, bots=bots, limit=limit)
        return paths(self._named_snapshot(), self.settings, page, depth, query)

    def actives(self, since: Day = None, until: Day = None) -> pl.DataFrame:
        """For each day with actives: `daily`, and `weekly` and `monthly` for the 7 and 30 days that end on it."""
        from footfall.report import actives

        self._named_snapshot()
        return actives.actives(self, since, until)

    def dau_realtime(self, day: Day = None) -> dict[str, Any]:
        """A day's total, and actives by the hour first seen on that day and the day before. The default is today."""
        from footfall.report import actives

        return actives.dau_realtime(self, day)

    # Operations

    @within_site
    def operations(
        self, *, filters: Names = (), period: str = "all", metric: str | None = None, interval: str | None = None
    ) -> dict[str, Any]:
        """What the Operations view shows: errors and percentiles over time, routes, upstreams and the cache."""
        from footfall.analytics.query import Query
        from footfall.operations.overview import view

        return view(self._named_snapshot(), self.settings, Query.of(filters=filters, period=period), metric, interval)

    @within_site
    def compare(
        self, metric: str, *, period: str = "all", against: str | None = None, filters: Names = (), bots: bool = False
    ) -> "Changes":
        """A metric against its usual level or another period: both figures, a `summary`, and the `causes`.

        The period `all` stands for the log's last 24 hours.
        """
        from footfall.analytics.query import Query
        from footfall.operations.changes import changes

        query = Query.of(metric, (), filters, period, bots)
        return changes(self._named_snapshot(), self.settings, query, against=against)

    @within_site
    def changes(
        self, metric: str, *, period: str = "all", against: str | None = None, filters: Names = (), bots: bool = False
    ) -> pl.DataFrame:
        """The slices that account for a rise or a fall, best first. It has no rows when nothing stands out."""
        return self.compare(metric, period=period, against=against, filters=filters, bots=bots).causes

    @within_site
    def unusual(
        self, metric: str, interval: str = "hour", *, period: str = "all", filters: Names = (), bots: bool = False
    ) -> pl.DataFrame:
        """`start`, `value` and `usual` of each unusual `minute`, `hour` or `day`."""
        from footfall.analytics.query import Query
        from footfall.operations.unusual import unusual_points

        query = Query.of(metric, (), filters, period, bots)
        return unusual_points(self._named_snapshot(), self.settings, query, interval)

    # Goals and segments

    def goals(self) -> pl.DataFrame:
        """A row for each goal: `name`, `filters`, the field that is its `value`, and its `site` if it has one."""
        from footfall.admin import saved_filters

        return saved_filters.listed(self, "goals")

    def save_goal(self, name: str, filters: Names, value: str | None = None) -> None:
        """Check a goal and add it to the settings. With a filter `site=NAME`, it is that site's own."""
        from footfall.admin import saved_filters

        saved_filters.save(self, "goals", name, several(filters), value)

    def delete_goal(self, name: str, site: str | None = None) -> None:
        from footfall.admin import saved_filters

        saved_filters.delete(self, "goals", name, site)

    def segments(self) -> pl.DataFrame:
        """A row for each segment: `name`, `filters` and `site`."""
        from footfall.admin import saved_filters

        return saved_filters.listed(self, "segments").drop("value")

    def save_segment(self, name: str, filters: Names) -> None:
        """Name some filters, for use as `segment=NAME`."""
        from footfall.admin import saved_filters

        saved_filters.save(self, "segments", name, several(filters))

    def delete_segment(self, name: str, site: str | None = None) -> None:
        from footfall.admin import saved_filters

        saved_filters.delete(self, "segments", name, site)

    # The report

    @within_site
    def report(
        self, path: PathLike | None = None, *, filters: Names = (), period: str = "all", anonymous: bool = False
    ) -> dict[str, Any]:
        """The standard report's figures. With a path, they are also written there, as `.html` or `.json`."""
        from footfall.report import figures

        self._named_snapshot()
        return figures.report(self, path, filters=filters, period=period, anonymous=anonymous)

    def crawling(self, period: str = "all") -> dict[str, Any]:
        """The report's part on crawlers: their trend against people's, and what defence has found."""
        from footfall.report import figures

        return figures.crawling(self, period)

    def about(self) -> dict[str, Any]:
        """The site's name and zone, and what to say beside its figures."""
        from footfall.report import figures

        self._named_snapshot()
        return figures.about(self)

    def reading(self) -> dict[str, Any]:
        """Lines stored, filtered, rejected and skipped: in all, and by source. It quotes no line."""
        from footfall.report import figures

        return figures.reading(self)

    # Rules

    def rules_text(self) -> str:
        """The warehouse's rule file, or nothing if it has none."""
        from footfall.admin import rule_files

        return rule_files.rules_text(self)

    def check_rules(self, draft: Draft = None) -> pl.DataFrame:
        """A row for each rule. A wrong one raises `UsageError` with its place."""
        from footfall.admin import rule_files

        return rule_files.check_rules(self, draft)

    def explain_rules(self, lines: Iterable[str], draft: Draft = None, format: str | None = None) -> pl.DataFrame:
        """What the rules make of these log lines, and which rule decided. Nothing is stored."""
        from footfall.admin import rule_files

        return rule_files.explain_rules(self, lines, draft, format)

    def preview_rules(self, draft: Draft = None, sample: int = 10_000) -> pl.DataFrame:
        """What would change in the newest `sample` hits: `column`, `before`, `after`, `hits` and an `example` path."""
        from footfall.admin import rule_files

        return rule_files.preview_rules(self, draft, sample)

    def save_rules(self, text: str, replaces: str | None = None) -> str:
        """Check and save the rule file, and return its version. With `replaces`, only if it still holds that text."""
        from footfall.admin import rule_files

        return rule_files.save_rules(self, text, replaces)

    def use_rules(self, file: PathLike) -> str:
        """Check a rule file, make the warehouse follow it where it is, and return its version."""
        from footfall.admin import rule_files

        return rule_files.use_rules(self, file)

    def links(self) -> pl.DataFrame:
        """A row for each collecting server: its messages, last connection count, and whether it has fallen silent."""
        from footfall.admin import rule_files

        return rule_files.links(self)

    # The blocklist

    def blocklist(self, at: Moment = None, everything: bool = False, held: bool = False) -> pl.DataFrame:
        """The entries in force now or `at` a moment, or all there have been. `held` gives those held back instead."""
        from footfall.admin import blocklist
        from footfall.analytics.site_bans import with_sites

        return with_sites(self.snapshot(), blocklist.blocklist(self, at, everything, held))

    def bans(self, at: Moment = None, everything: bool = False) -> pl.DataFrame:
        """`ip` and `expires_at` of each address to refuse, whichever policies list it."""
        from footfall.admin import blocklist

        return blocklist.bans(self, at, everything)

    def export_blocklist(
        self, kind: str, file: PathLike | None = None, at: Moment = None, everything: bool = False
    ) -> str:
        """The bans for `nginx`, `ipset` or `nftables`, or as a `plain` list. A `file` is replaced in one step."""
        from footfall.admin import blocklist

        return blocklist.export_blocklist(self, kind, file, at, everything)

    def dry_run(self, toml: str | None = None) -> pl.DataFrame:
        """What the `[defence]` section in this text would have listed over all history. Nothing is changed."""
        from footfall.admin import blocklist

        return blocklist.dry_run(self, toml)

    def indicators(self, ip: str, policy: str | None = None) -> pl.DataFrame:
        """A policy's indicators and score at each of an address's requests. The default is the first policy."""
        from footfall.admin import blocklist

        return blocklist.indicators(self, ip, policy)

    def allow(self, cidr: str) -> None:
        """Never list this address or range, and withdraw its entries."""
        from footfall.admin import blocklist

        blocklist.allow(self, cidr)

    def disallow(self, cidr: str) -> None:
        """Take back `allow`."""
        from footfall.admin import blocklist

        blocklist.disallow(self, cidr)

    def allowed(self) -> pl.DataFrame:
        """The allow list: `target`, and `decided_at`, which is NULL for those in footfall.toml."""
        from footfall.admin import blocklist

        return blocklist.allowed(self)

    def unlist(self, ip: str) -> None:
        """End this address's entries now. A new offence lists it again."""
        from footfall.admin import blocklist

        blocklist.unlist(self, ip)

    def confirm(self, ip: str) -> None:
        """Set aside the doubt about a held address, so that its entries are exported."""
        from footfall.admin import blocklist

        blocklist.confirm(self, ip)

    def strikes(self, ip: str) -> pl.DataFrame:
        """The requests that count against an address under the policies `scanner` and `login`."""
        from footfall.admin import blocklist

        return blocklist.strikes(self, ip)

    def verify_crawlers(self, everything: bool = False, *, held_only: bool = True) -> pl.DataFrame:
        """Check by DNS the held addresses that are in force, or all of them. Returns `ip`, `verdict` and `name`.

        Without `held_only`, it checks the crawlers in the log instead.
        """
        from footfall.admin import crawler_checks

        return crawler_checks.verify_held(self, everything) if held_only else crawler_checks.verify_seen(self)

    @within_site
    def crawlers(
        self,
        robots: PathLike | None = None,
        *,
        robots_text: str | None = None,
        period: str = "all",
        filters: Names = (),
    ) -> pl.DataFrame:
        """The crawler audit, with a row for each named bot. `robots` is the path of a robots.txt."""
        from footfall.admin import crawler_audit

        return crawler_audit.crawlers(self, robots, robots_text, period, filters)

    def refuse_crawlers(self, purposes: Names, kind: str = "robots") -> str:
        """Lines for `robots` or `nginx` that refuse the crawlers with these purposes."""
        from footfall.admin import crawler_audit

        return crawler_audit.refuse_crawlers(self, purposes, kind)

    def ranges(self) -> pl.DataFrame:
        """The published ranges of CDNs and crawlers that are in use: `name`, `date`, `ranges` and `source`."""
        from footfall.admin import crawler_checks

        return crawler_checks.ranges(self)

    def fetch_ranges(self, mirror: str | None = None) -> dict[str, str]:
        """Download the current ranges. Returns why each list failed that did; it stays as it was."""
        from footfall.admin import crawler_checks

        return crawler_checks.fetch_ranges(self, mirror)

    # Live data

    def follow(self, logs: Logs = (), **options: Any) -> contextlib.AbstractContextManager[None]:
        """Follow these files, folders or patterns in the background until the block ends. Options are `ingest`'s."""
        from footfall.live import streams

        return streams.follow(self, logs, **options)

    @contextlib.contextmanager
    def stream(self, logs: Logs = (), *, metrics_port: int | None = None, **options: Any) -> Iterator[None]:
        """As `follow`, with the alerts, and the sources and sinks in `[live]`. It finishes the batch in hand."""
        from footfall.base.repeating import repeating
        from footfall.live import streams

        with (
            streams.stream(self, logs, metrics_port=metrics_port, **options),
            repeating("Alerts", *self._messaging().chores(with_reports=False)),
        ):
            yield

    def catch_up(self, logs: Logs = (), *, stop: threading.Event | None = None, **options: Any) -> None:
        """Store what the sources hold now, bring the sinks up to date, and return. `stop` ends it early."""
        from footfall.live import streams

        streams.catch_up(self, logs, stop=stop, **options)

    def receive(
        self, body: bytes, *, source: str = "http", key: str | None = None, format: str | None = None
    ) -> dict[str, int]:
        """Store lines, or a JSON object or array, and say what became of them. A `key` seen before stores nothing."""
        from footfall.live.http_ingest import Inbox

        with self._making_inbox:
            self._inbox = self._inbox or Inbox(self)
        return self._inbox.receive(body, source, key, format)

    def lag(self) -> pl.DataFrame:
        """How far `behind` each source and sink is, and its `problem`, over all streams that run on this warehouse."""
        from footfall.live.metrics import lag

        return lag(self.path)

    def metrics(self) -> str:
        """Lines, rejects, lag and batch times, in Prometheus' text format."""
        from footfall.live.metrics import Metrics

        return Metrics(self).text()

    # SQL and jobs

    def sql(self, query: str, parameters: "Parameters" = None, dialect: "Dialect" = "duckdb") -> pl.DataFrame:
        """The result of a query. `?` takes its value from a list of `parameters`, and `$name` from a mapping.

        Any other statement works too. Of several results, the last is returned.
        """
        outcome = Outcome()
        self.stream_sql(query, outcome, parameters, dialect)
        return outcome.results[-1] if outcome.results else pl.DataFrame()

    def stream_sql(
        self, query: str, listener: Listener, parameters: "Parameters" = None, dialect: "Dialect" = "duckdb"
    ) -> None:
        """As `sql`, for results that are too large to hold: `listener.result` gets each a frame at a time."""
        from footfall.jobs import scripts

        if self.exists:
            self._named_snapshot()
        scripts.stream_sql(self, query, listener, parameters, dialect)

    def run(
        self,
        script: "PathLike | Script",
        *,
        dialect: "Dialect" = "odps",
        parameters: Mapping[str, Any] | None = None,
        connect: Mapping[str, str] | None = None,
        memory: str | None = None,
        retries: int | None = None,
        wait: bool = True,
        resume: bool = False,
        listener: Listener | None = None,
        clock: Callable[[], dt.datetime] | None = None,
        spark: object = None,
    ) -> Outcome:
        """Run a script: its text, or the path of its file. A run that does not succeed raises `RunFailed`.

        With a `listener`, results and notices go there and not into the outcome. With `spark`, a master, a Spark
        Connect URL or a SparkSession, the queries run there.
        """
        from footfall.jobs import scripts

        run = functools.partial(
            scripts.run,
            self,
            script,
            dialect=dialect,
            parameters=parameters,
            connect=connect,
            memory=memory,
            retries=retries,
            wait=wait,
            resume=resume,
            listener=listener,
            clock=clock,
        )
        if spark is None:
            return run()
        if not wait:
            raise UsageError("A run on Spark ends with its driver, so it cannot go to the background. Wait for it.")
        from footfall.cluster.sql.session import run_on_spark

        return run_on_spark(spark, run)

    def backfill(self, script: "PathLike | Script", first: dt.date, last: dt.date, **options: Any) -> list[Outcome]:
        """Run the script for each `${bizdate}` from `first` to `last`, until one fails. Options are `run`'s."""
        from footfall.jobs.scripts import days

        parameters = options.pop("parameters", None) or {}
        return [self.run(script, parameters={**parameters, "bizdate": day}, **options) for day in days(first, last)]

    def runs(self) -> pl.DataFrame:
        """The latest runs."""
        return self.sql("SHOW RUNS")

    def run_steps(self, run_id: int) -> pl.DataFrame:
        return self.sql(f"DESCRIBE RUN {run_id:d}")

    def wait_for_run(self, run_id: int) -> None:
        self.sql(f"WAIT RUN {run_id:d}")

    def cancel_run(self, run_id: int) -> None:
        self.sql(f"CANCEL RUN {run_id:d}")

    def resume_run(self, run_id: int, **options: Any) -> Outcome:
        """Do the steps that have not succeeded. Options are `run`'s."""
        return self.run(f"RESUME RUN {run_id:d}", **options)

    def scheduler(self, clock: Callable[[], dt.datetime] | None = None) -> "Scheduler":
        from footfall.jobs.scheduler import Scheduler

        return Scheduler(self, clock, self._messaging(clock).chores(with_reports=True))

    # Scheduled reports and alerts

    def summary(
        self, name: str | None = None, *, day: dt.date | None = None, send: bool = False, **settings: Any
    ) -> "Message":
        """A scheduled report for the period that holds `day`. `settings` take the place of those under [reports]."""
        from footfall.report.summary_schedule import preview

        return preview(self, self._messaging().of_site, name, day, send, **settings)

    def alerts(self, names: Names = ()) -> pl.DataFrame:
        """Each alert with its `condition`, its `state` and its last `value`."""
        from footfall.alerts import listing

        return listing.listed(self, self._messaging().of_site, several(names))

    def alert_history(self, names: Names = (), *, period: str = "all") -> pl.DataFrame:
        """When each alert would have `fired` and `cleared`. Nothing is sent."""
        from footfall.alerts import listing

        return listing.dry_run(self, self._messaging().of_site, several(names), period)

    def _messaging(self, clock: Callable[[], dt.datetime] | None = None) -> "Messaging":
        from footfall.api.messaging import Messaging

        return Messaging(self, self._named_snapshot, clock)


class _SiteWarehouse(OneSite, Warehouse):
    """It overrides whatever a warehouse does not answer from its snapshot."""

    _whole: Warehouse

    def snapshot(self) -> Snapshot:
        return self._of(self._whole._named_snapshot())

    def _named_snapshot(self) -> Snapshot:
        return self.snapshot()

    def lag(self) -> pl.DataFrame:
        return self._whole.lag().clear()

    def metrics(self) -> str:
        from footfall.live.site_metrics import LineCounters

        return LineCounters(self).text()
