"""The stored hits and sessions of one period, with every column that queries work out. Any files can be read alone."""

import functools
from collections.abc import Sequence

import polars as pl

from footfall.analytics import weights
from footfall.analytics.current_sessions import current_sessions
from footfall.analytics.periods import Span
from footfall.analytics.site_days import clocks
from footfall.base.settings import Settings, gap_of
from footfall.enrich import upstreams
from footfall.enrich.crawler_identity import with_dns_verdicts
from footfall.enrich.probes import not_found_cause
from footfall.model.clicks import PAGE, SESSION_KEY, judged_hits, route_changes, verdicts_beside
from footfall.model.sites import believed_site
from footfall.store.snapshot import Snapshot
from footfall.store.table import DataFile, time_span

TS, STARTED, ENDED = (pl.col(name).dt.epoch("us") for name in ("ts", "started_at", "ended_at"))
# These numbers never leave a query, so Polars' own hash will do.
COOKIE_HASH = pl.when(SESSION_KEY.is_not_null()).then(SESSION_KEY.hash().reinterpret(signed=True))
VISIT = pl.col("visitor_id") ^ COOKIE_HASH.fill_null(0) ^ STARTED
_DAY = 86_400_000_000


class PeriodTables:
    """Each frame has the local `_clock`, `_hour` and `_day`. `_is_new` marks the sessions that start in the period."""

    def __init__(self, snapshot: Snapshot, settings: Settings, span: Span, is_part: bool) -> None:
        """`is_part` says that the period leaves some of the data out."""
        self.snapshot, self.settings, self.span, self.is_part = snapshot, settings, span, is_part
        self.gap = gap_of(settings)
        self.start, self.end = span.microseconds
        stored = snapshot.tables["hits"]
        self.hit_files = [file for file in stored.files if file.overlaps(self.start, self.end)]
        sessions, self.joined = current_sessions(snapshot, settings)
        self.session_files = [file for file in sessions if file.overlaps(self.start - self.gap, self.end)]

        # A rule's own column keeps its name.
        of_links = {"linked_from": pl.col("referrer"), "not_found_cause": not_found_cause()}
        of_links |= upstreams.columns(stored.schema)
        self.site = {} if "site" in stored.schema else {"site": believed_site(snapshot)}
        page = pl.coalesce(pl.col("page").cast(pl.String), PAGE) if "page" in stored.schema else PAGE
        self._worked_out = {"page": page} | {n: value for n, value in of_links.items() if n not in stored.schema}
        types: dict[str, pl.DataType] = dict.fromkeys(self._worked_out | self.site, pl.String())
        types |= {name: pl.List(pl.String) for name in ("upstream", "failed_upstream") if name in self._worked_out}
        self.schema = pl.Schema({**snapshot.tables["sessions"].schema, **stored.schema, **types})
        self._hit_clocks, self._session_clocks = (clocks(pl.col(name), span, settings) for name in ("ts", "started_at"))

    def hits(self, files: Sequence[DataFile]) -> pl.LazyFrame:
        checked = judged_hits(self.snapshot, files, self._verdicts)
        checked = self.with_dns_verdicts(checked)
        return self._as_hits(checked, time_span(files))

    @functools.cached_property
    def all_hits(self) -> pl.LazyFrame:
        return self.hits(self.hit_files)

    @functools.cached_property
    def route_changes(self) -> pl.LazyFrame:
        bounds = self.start, self.end
        return self._as_hits(route_changes(self.snapshot, bounds), bounds if self.has_route_changes else None)

    @property
    def has_route_changes(self) -> bool:
        return any(file.overlaps(self.start, self.end) for file in self.snapshot.tables["route_changes"].files)

    def sessions(self, files: Sequence[DataFile], with_waiting: bool = True) -> pl.LazyFrame:
        """Those of the files, and those that a stream has yet to store."""
        sessions, bounds = self.snapshot.scan("sessions", files), [*(time_span(files) or ())]
        if self.joined.height and with_waiting:
            sessions = pl.concat([self.joined.lazy(), sessions])
            bounds += self.joined.select(first=STARTED.min(), last=STARTED.max()).row(0)
        if self.is_part:
            sessions = sessions.filter(self.end > STARTED, self.start - self.gap <= ENDED)
        sessions = sessions.with_columns(
            *(pl.coalesce(f"{end}_page", f"{end}_path") for end in ("entry", "exit")),
            _is_new=self.start <= STARTED,
            _visit=VISIT,
            **self.site,
            **self._session_clocks,
            **weights.OF_A_SESSION,
        )
        return self._with_posers_as_bots(sessions, (min(bounds), max(bounds)) if bounds else None)

    @functools.cached_property
    def may_be_spanned(self) -> bool:
        """Whether some session may start before the period and end after it. Only hits tell if it counts."""
        files = [f for f in self.session_files if f.overlaps(self.end, 2**62) and f.overlaps(-(2**62), self.start)]
        if self.joined.height or not files:
            return bool(self.joined.height)
        is_around = (self.start > STARTED) & (self.end <= ENDED)
        return bool(self.snapshot.scan("sessions", files).select(is_around.any()).collect().item())

    def with_dns_verdicts(self, hits: pl.LazyFrame) -> pl.LazyFrame:
        return with_dns_verdicts(hits, self._decisions) if self.snapshot.tables["decisions"].files else hits

    @functools.cached_property
    def _decisions(self) -> pl.LazyFrame:
        return self.snapshot.scan("decisions").collect().lazy()

    @functools.cached_property
    def _verdicts(self) -> pl.DataFrame:
        return verdicts_beside(self.snapshot, self.hit_files)

    def _as_hits(self, rows: pl.LazyFrame, bounds: tuple[int, int] | None) -> pl.LazyFrame:
        if self.is_part and not (bounds and self.start <= bounds[0] and bounds[1] < self.end):
            # A test of the column itself lets Polars skip row groups.
            since, until = (pl.lit(edge).cast(self.schema["ts"]) for edge in (self.start, self.end))
            rows = rows.filter(pl.col("ts").is_between(since, until, closed="left"))
        rows = rows.with_columns(**self._worked_out, **self.site, **self._hit_clocks, **weights.OF_A_HIT)
        return self._with_posers_as_bots(rows, bounds)

    def _with_posers_as_bots(self, rows: pl.LazyFrame, bounds: tuple[int, int] | None) -> pl.LazyFrame:
        """As in the SQL view `judged_hits`. `bounds` hold the times of the rows."""
        if bounds is None or self._posers.is_empty():
            return rows
        posers = self._posers.filter(pl.col("day").is_between(bounds[0] // _DAY - 1, bounds[1] // _DAY + 1))["mixed"]
        poses = (pl.col("visitor_id") ^ pl.col("_judged_day")).is_in(posers.implode()) & ~pl.col("is_bot")
        posed = rows.with_columns(_poses=poses).with_columns(
            is_bot=pl.col("is_bot") | pl.col("_poses"),
            bot_class=pl.when("_poses").then(pl.lit("other")).otherwise("bot_class"),
            bot_purpose=pl.when("_poses").then(pl.lit("other")).otherwise("bot_purpose"),
            bot_name=pl.when("_poses").then(pl.lit("Posing as a browser")).otherwise("bot_name"),
        )
        return posed.drop("_poses")

    @functools.cached_property
    def _posers(self) -> pl.DataFrame:
        """Each visitor's id, mixed with the day on which it posed."""
        first = -(2**62) if self.joined.height else min(self.start, *(time_span(self.session_files) or (self.start,)))
        files = [f for f in self.snapshot.tables["posers"].files if f.overlaps(first - 3 * _DAY, self.end + 3 * _DAY)]
        day = pl.col("day").cast(pl.Int64)
        return self.snapshot.scan("posers", files).select(day, mixed=pl.col("visitor_id") ^ day).collect()
