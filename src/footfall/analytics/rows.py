"""The hits, clicks and sessions that a query's period and filters leave, as lazy frames."""

import datetime as dt
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from footfall.analytics.filters import Filter, all_of
from footfall.analytics.goal_hits import HIT, GoalHits
from footfall.analytics.period_tables import COOKIE_HASH, ENDED, STARTED, TS, PeriodTables
from footfall.analytics.periods import Span, bucket_number, parse_period
from footfall.analytics.query import Query
from footfall.analytics.routes import Router
from footfall.analytics.segments import without_segments
from footfall.analytics.terms import Dimension, Source, dimensions
from footfall.analytics.typed_values import with_masked
from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.model.clicks import SESSION_KEY, page_views
from footfall.store.snapshot import Snapshot
from footfall.store.table import time_span


def site_now(settings: Settings) -> dt.datetime:
    return dt.datetime.now(site_zone(settings))


@dataclass(frozen=True)
class Rows:
    """The frames have the columns that `PeriodTables` gives them."""

    tables: PeriodTables
    hits: pl.LazyFrame
    route_changes: pl.LazyFrame  # page views that are no hits, with the same columns
    sessions: pl.LazyFrame  # those with a matching click in the period
    candidates: pl.LazyFrame  # the sessions that a hit may belong to
    schema: pl.Schema  # of both tables
    dimensions: Mapping[str, Dimension]
    goals: "GoalHits[Rows]"
    router: Router | None  # None once the hits have their `route`
    goal_filters: tuple[Sequence[Filter], ...] = ()  # a group for each call of `where`
    other_filters: tuple[Sequence[Filter], ...] = ()
    goal_aside: "Rows | None" = None  # these rows without `goal_filters`, if there are any

    @classmethod
    def select(cls, snapshot: Snapshot, settings: Settings, query: Query, span: Span | None = None) -> "Rows":
        """`span` takes the place of the query's period."""
        table, now = snapshot.tables["hits"], site_now(settings)
        known = dimensions(table.schema)
        query, segments = without_segments(query, settings, known)
        query.check(known)
        bounds = time_span(table.files)
        everything = Span.around(bounds, now.tzinfo or dt.UTC) if bounds else Span(now, now)
        span = span or parse_period(query.period, now) or everything
        start, end = span.microseconds
        is_part = start > everything.microseconds[0] or end < everything.microseconds[1]
        tables = PeriodTables(snapshot, settings, span, is_part)
        hits, changes = tables.all_hits, tables.route_changes
        sessions, schema = tables.sessions(tables.session_files), pl.Schema(tables.schema)
        paths = pl.concat(frame.select("path") for frame in (hits, changes))
        router = None if isinstance(schema.get("route"), pl.List) else Router(snapshot, paths)
        schema.update({"route": pl.String()} if router else {})

        def around() -> "Rows":
            return cls.select(snapshot, settings, Query(), whole._with_whole_sessions()) if is_part else whole

        goals = GoalHits(snapshot, settings, around)
        whole = cls(tables, hits, changes, sessions, sessions, schema, known, goals, router)
        rows = whole.where(with_masked(query.filters, snapshot, settings), is_part)
        for filters in segments:
            rows = rows.where(with_masked(filters, snapshot, settings))
        return rows

    @property
    def span(self) -> Span:
        return self.tables.span

    @property
    def gap(self) -> int:
        """The pause that ends a session, in microseconds."""
        return self.tables.gap

    @property
    def size(self) -> int:
        """Hits in the files that are read."""
        return sum(file.rows for file in self.tables.hit_files)

    def within(self, hits: pl.LazyFrame, sessions: pl.LazyFrame) -> "Rows":
        """What the same filters leave of a part of `tables`. They must not ask for a goal or a route."""
        tables = self.tables
        rows = replace(
            self,
            hits=hits,
            route_changes=tables.route_changes,
            sessions=sessions,
            candidates=sessions,
            other_filters=(),
        )
        for number, filters in enumerate(self.other_filters):
            rows = rows._where(filters, tables.is_part and not number)
        return rows

    def having(self, names: Iterable[str]) -> "Rows":
        """The same rows, with a column for each of these dimensions of a hit. Only `route` is not there already."""
        if self.router is None or "route" not in names:
            return self
        if self.goal_aside:
            return self.goal_aside.having(["route"])._meeting(self.goal_filters)
        return replace(self, hits=self.router(self.hits), route_changes=self.router(self.route_changes), router=None)

    def _with_whole_sessions(self) -> Span:
        """The period, widened to every hit that its sessions may hold."""
        (start, end), (first, last) = (
            self.span.microseconds,
            self.sessions.select(STARTED.min(), ENDED.max()).collect().row(0),
        )
        bounds = min(start, first or start) - self.gap, max(end, last or end) + self.gap
        return Span.around(bounds, self.span.start.tzinfo or dt.UTC)

    def where(self, filters: Collection[Filter], is_part: bool = False) -> "Rows":
        """`is_part` says that the period leaves some of the data out."""
        of_goal = [each for each in filters if self.dimensions[each.dimension].of == "goal"]
        rows = (self.goal_aside or self).having(each.dimension for each in filters)
        rows = rows._where([each for each in filters if each not in of_goal], is_part)
        return rows._meeting((*self.goal_filters, of_goal) if of_goal else self.goal_filters)

    def _meeting(self, filters: tuple[Sequence[Filter], ...]) -> "Rows":
        """The hits that met a goal, and the sessions that did, with all their page views."""
        if not filters:
            return self
        sessions, candidates = (self.goals.passing(f, ["_visit"], filters) for f in (self.sessions, self.candidates))
        hits = self.goals.passing(self.hits, HIT, filters)
        return replace(self, hits=hits, sessions=sessions, candidates=candidates, goal_filters=filters, goal_aside=self)

    def _where(self, filters: Sequence[Filter], is_part: bool) -> "Rows":
        of_hit, of_both, of_session = (
            all_of((each for each in filters if self.dimensions[each.dimension].of == of), self.schema)
            for of in ("hit", "both", "session")
        )
        hits, changes, sessions, candidates = self.hits, self.route_changes, self.sessions, self.candidates
        if of_hit or of_both:
            hits, changes = (frame.filter(*of_hit, *of_both) for frame in (hits, changes))
        if of_session or of_both:
            sessions, candidates = (frame.filter(*of_session, *of_both) for frame in (sessions, candidates))
        if of_hit:
            sessions = self.with_a_click(sessions, page_views(hits, changes))
        elif is_part:
            start, end = self.span.microseconds
            is_sure = pl.col("_is_new") | ENDED.is_between(start, end, "left")
            sessions, around = sessions.filter(is_sure), sessions.filter(~is_sure, end <= ENDED)
            if self.tables.may_be_spanned:
                sessions = pl.concat([sessions, self.with_a_click(around, page_views(hits, changes))])
        if of_session:
            hits, changes = (self.in_sessions(frame, candidates, []) for frame in (hits, changes))
        applied = (*self.other_filters, filters)
        return replace(
            self, hits=hits, route_changes=changes, sessions=sessions, candidates=candidates, other_filters=applied
        )

    @property
    def clicks(self) -> pl.LazyFrame:
        if self.goal_aside:
            return self.in_sessions(self.goal_aside.clicks, self.candidates, [])
        return page_views(self.hits, self.route_changes)

    def shared(self) -> "Rows":
        """The same rows, read once however many plans use them."""
        if self.goal_aside:
            return self.goal_aside.shared()._meeting(self.goal_filters)
        return replace(self, hits=self.hits.cache(), sessions=self.sessions.cache())

    def frame(self, source: Source, names: Sequence[str]) -> pl.LazyFrame:
        """The source's rows with a column for each dimension. A list gives one row for each of its values."""
        if (routed := self.having(names)) is not self:
            return routed.frame(source, names)
        of_hit, of_session, times = (
            [name for name in names if self.dimensions[name].of == of] for of in ("hit", "session", "time")
        )
        if source != "sessions":
            frame = self.hits if source == "hits" else self.clicks
            frame = self.in_sessions(frame, self.candidates, of_session) if of_session else frame
            frame = self.exploded(frame, of_hit)
        elif of_hit:
            clicks = self.in_sessions(self.clicks, self.sessions, ["_visit"]).select("_visit", *of_hit)
            frame = self.sessions.drop(of_hit, strict=False).join(self.exploded(clicks, of_hit).unique(), on="_visit")
        else:
            frame = self.sessions
        return frame.with_columns(bucket_number(pl.col("_clock"), name).alias(name) for name in times)

    def exploded(self, frame: pl.LazyFrame, names: Iterable[str]) -> pl.LazyFrame:
        for name in names:
            if isinstance(self.schema[name], pl.List):
                frame = frame.with_columns(pl.col(name).list.unique()).explode(name, empty_as_null=True)
        return frame

    def with_a_click(self, sessions: pl.LazyFrame, clicks: pl.LazyFrame) -> pl.LazyFrame:
        visits = self.in_sessions(clicks, sessions, ["_visit"]).select("_visit")
        return sessions.join(visits, on="_visit", how="semi")

    def in_sessions(self, hits: pl.LazyFrame, sessions: pl.LazyFrame, columns: Sequence[str]) -> pl.LazyFrame:
        """The hits that belong to one of the sessions, with these columns of it.

        A session holds its visitor's hits until `gap` after its last click, so a page keeps its assets. Joining on
        the visitor alone would pair each hit with all of that visitor's sessions. Time is therefore cut into slots
        of one gap, and no slot meets more than two of them. A session cookie takes the place of the slot.
        """
        until = ENDED + self.gap
        slots = pl.int_ranges(
            pl.when(SESSION_KEY.is_null()).then(STARTED // self.gap).otherwise(0),
            pl.when(SESSION_KEY.is_null()).then(until // self.gap + 1).otherwise(1),
        )
        spread = sessions.select(*columns, "visitor_id", _since=STARTED, _until=until, _cookie=COOKIE_HASH, _slot=slots)
        keyed = spread.explode("_slot").select(
            *columns, "_since", "_until", _key=pl.col("visitor_id") ^ pl.coalesce("_cookie", "_slot")
        )
        return (
            hits.drop(columns, strict=False)
            .with_columns(_key=pl.col("visitor_id") ^ pl.coalesce(COOKIE_HASH, TS // self.gap))
            .join(keyed, on="_key")
            .filter(TS.is_between(pl.col("_since"), pl.col("_until")))
            .drop("_key", "_since", "_until")
        )
