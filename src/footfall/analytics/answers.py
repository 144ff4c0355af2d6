"""Queries answered together, so that they share one reading of the rows."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import polars as pl

from footfall.analytics import goal_figures
from footfall.analytics.filters import Filter
from footfall.analytics.periods import bucket_number, bucket_start
from footfall.analytics.query import Query
from footfall.analytics.rows import Rows
from footfall.analytics.site_snapshot import sparing
from footfall.analytics.summaries import aggregating
from footfall.analytics.summaries.catalogue import Need
from footfall.analytics.summaries.reading import Reading
from footfall.analytics.terms import METRICS, Source
from footfall.base.parallel import side_by_side
from footfall.base.settings import Settings
from footfall.store.snapshot import Snapshot

# Below this many rows, starting the streaming engine costs more than it saves.
_STREAM_FROM = 100_000
_MOST_TIMES_HELD = 2_500_000  # for percentiles; of more hits, each distinct time is counted
_MANY_GROUPS = 2000
_DAY = 86_400_000_000
_BUCKETED_FROM = {"minute": "_clock", "hour": "_hour", "day": "_day", "week": "_day", "month": "_day"}
Engine = Literal["streaming", "in-memory"]
SIZE = "_size"  # the column that a counted query adds
Answer = dict[bool, pl.DataFrame]  # by whether visitor figures include bots


def answer_one(snapshot: Snapshot, settings: Settings, query: Query) -> pl.DataFrame:
    rows = Rows.select(sparing(snapshot), settings, query)
    return answer(rows, [replace(query, filters=())], [query.bots])[0][query.bots]


def answer(rows: Rows | Reading, queries: Sequence[Query], audiences: Sequence[bool]) -> list[Answer]:
    """The rows' period and filters hold for every query, and each query adds its own filters."""
    reading = rows if isinstance(rows, Reading) else Reading(rows)
    shared = reading.rows.shared()
    plans = [_Plan(query, reading, shared, audiences) for query in queries]
    for plan in plans:
        plan.announce()
    reading.read()
    # Those that read single rows do so together.
    unsummed = [plan for plan in plans if plan.reads_single_rows]
    engine: Engine = "streaming" if shared.size >= _STREAM_FROM else "in-memory"
    early = dict(zip(unsummed, pl.collect_all([plan.early() for plan in unsummed], engine=engine), strict=True))

    def finish(plan: _Plan) -> Answer:
        grouped = plan.with_late(early[plan] if plan in early else plan.early().collect(engine="in-memory"), engine)
        ranked = {bots: plan.ranked(grouped, bots).collect(engine="in-memory") for bots in plan.audiences}
        return {bots: ranked.get(bots, ranked[plan.audiences[0]]) for bots in audiences}

    return side_by_side(finish, plans)


def _shown(metric: str, figure: pl.Expr) -> pl.Expr:
    """A count or a sum that a group lacks is zero."""
    if METRICS[metric].is_whole:
        return figure.fill_null(0).cast(pl.Int64)
    return figure.fill_null(0) if METRICS[metric].is_sparse else figure


class _Part(NamedTuple):
    """Metrics that are taken from the same rows. `need` is None if no summary has those."""

    source: Source
    metrics: Sequence[str]
    need: Need | None


class _Plan:
    """Distinct values are counted late: only for the rows that rank high enough by the other metrics."""

    def __init__(self, query: Query, reading: Reading, rows: Rows, audiences: Sequence[bool]) -> None:
        self.query, self.reading, self.rows = query, reading, rows
        is_of_load = all(METRICS[name].source == "hits" for name in query.metrics)  # every hit counts, for anyone
        self.audiences = audiences[:1] if is_of_load else audiences
        late = [name for name in query.metrics if METRICS[name].is_distinct]
        if not (query.dimensions and query.limit) or query.metrics[0] in late or self._by_time:
            late = []
        self._early = self._parts([name for name in query.metrics if name not in late])
        self._late = self._parts(late)
        self._counts_viewers = False

    @property
    def reads_single_rows(self) -> bool:
        return not all(part.need or self._counts_times(part) for part in self._early)

    def announce(self) -> None:
        self.reading.want(part.need for part in [*self._early, *self._late] if part.need)
        if self._late == [_Part("clicks", ["visitors"], None)] and self.query.names == ("page",):
            self._counts_viewers = self.reading.want_viewers(self.query.limit or 0)

    def early(self) -> pl.LazyFrame:
        """A column for each metric and audience."""
        query, metrics = self.query, [name for part in self._early for name in part.metrics]
        grouped = self._joined([self._aggregate(part) for part in self._early])
        if query.is_counted:
            grouped = grouped.with_columns(**{f"{SIZE}{b}": self._is_there(metrics, b).sum() for b in self.audiences})
        return grouped

    def with_late(self, early: pl.DataFrame, engine: Engine) -> pl.DataFrame:
        if not self._late:
            return early
        firsts = dict.fromkeys(self._figure(self.query.metrics[0], bots) for bots in self.audiences)
        by = self.query.dimensions
        top = (
            pl.concat([self._sorted(early.lazy(), first, early.height) for first in firsts])
            .unique(by)
            .collect(engine="in-memory")
        )
        late = self._joined([self._aggregate(part, top.select(by)) for part in self._late])
        is_summed = self._counts_viewers or all(part.need for part in self._late)
        return top.lazy().join(late, by, "left", nulls_equal=True).collect(engine="in-memory" if is_summed else engine)

    def ranked(self, rows: pl.DataFrame, bots: bool) -> pl.LazyFrame:
        query, by, grouped = self.query, self.query.dimensions, rows.lazy()
        if by:
            # A group may hold only bots, or only sessions that started before the period.
            there = grouped.filter(self._is_there(query.metrics, bots))
            grouped = self._sorted(there, self._figure(query.metrics[0], bots), rows.height)
        keys = (bucket_start(pl.col(name), name).alias(name) if name in self._times else name for name in by)
        figures = {name: _shown(name, pl.col(self._figure(name, bots))) for name in query.metrics}
        return grouped.select(*keys, **figures, **({SIZE: f"{SIZE}{bots}"} if query.is_counted else {}))

    def _is_there(self, metrics: Sequence[str], bots: bool) -> pl.Expr:
        return pl.any_horizontal(METRICS[name].has_rows(pl.col(self._figure(name, bots))) for name in metrics)

    @property
    def _times(self) -> list[str]:
        return [name for name in self.query.dimensions if self.rows.dimensions[name].of == "time"]

    @property
    def _by_time(self) -> bool:
        return self.query.dimensions[0] in self._times

    def _figure(self, metric: str, bots: bool) -> str:
        return f"{metric}+bots" if bots and METRICS[metric].source != "hits" else metric

    def _sorted(self, grouped: pl.LazyFrame, first: str, height: int) -> pl.LazyFrame:
        by = self.query.dimensions
        order = [by[0], first, *by[1:]] if self._by_time else [first, *by]
        # A count that a group lacks is zero, and ranks as zero.
        keys = [_shown(self.query.metrics[0], pl.col(name)) if name == first else pl.col(name) for name in order]
        if self.query.limit and height > _MANY_GROUPS and not self._by_time:  # this spares sorting most of the texts
            grouped = grouped.filter(
                (keys[0] >= keys[0].top_k(self.query.limit).min()) | (keys[0].count() < self.query.limit)
            )
        ordered = grouped.sort(keys, descending=[name == first for name in order], nulls_last=True)
        return ordered.head(self.query.limit) if self.query.limit else ordered

    def _source(self, metric: str) -> Source:
        """Visitors are counted in the far smaller `sessions`, where it has all the dimensions."""
        in_sessions = all(
            self.rows.dimensions[name].of in ("session", "both", "goal") for name in self.query.dimensions
        )
        return "sessions" if metric == "visitors" and in_sessions else METRICS[metric].source

    def _parts(self, metrics: Sequence[str]) -> list[_Part]:
        """Where one metric needs single rows, the others of its source take those too."""
        parts = []
        for source in dict.fromkeys(map(self._source, metrics)):
            alike = [name for name in metrics if self._source(name) == source]
            sums = [name for name in alike if not METRICS[name].is_distinct]
            groups = [group for group in [sums, *([name] for name in alike if name not in sums)] if group]
            summed = [_Part(source, group, self._need(source, group)) for group in groups]
            parts += summed if all(part.need for part in summed) else [_Part(source, alike, None)]
        return parts

    def _need(self, source: Source, metrics: Sequence[str]) -> Need | None:
        by = self.query.dimensions
        if source in ("conversions", "completions") or any(self.rows.dimensions[name].of == "goal" for name in by):
            return None
        keys = (_BUCKETED_FROM[name] if name in self._times else name for name in by)
        read = (column for value in self._values(metrics).values() for column in value.meta.root_names())
        among = tuple(map(Filter.parse, METRICS[metrics[0]].among))
        need = Need(source, frozenset([*keys, *read]), self.query.filters, among)
        return need if self.reading.can_answer(need) else None

    def _values(self, metrics: Sequence[str]) -> dict[str, pl.Expr]:
        return {self._figure(name, bots): _value(name, bots) for name in metrics for bots in self.audiences}

    def _aggregate(self, part: _Part, only: pl.DataFrame | None = None) -> pl.LazyFrame:
        by, values, size = self.query.dimensions, self._values(part.metrics), 0
        if only is not None and self._counts_viewers:
            frame, size = self.reading.viewers(only["page"])
        else:
            if part.need:
                frame, size = self.reading.get(part.need)
                frame = frame.with_columns(_bucket(name) for name in self._times)
            else:
                rows = self.reading.rows if self._counts_times(part) else self.rows
                frame = goal_figures.frame(rows.where(self.query.filters), part.source, by)
            frame = frame if only is None else frame.join(only.lazy(), by, "semi", nulls_equal=True)
        if self._counts_times(part):
            shares = {name: share for name in part.metrics if (share := METRICS[name].share)}
            others = {name: value for name, value in values.items() if name not in shares}
            return aggregating.with_percentiles(frame, by, others, shares).lazy()
        if size <= _STREAM_FROM:
            return aggregating.grouped(frame, by, values)
        if distinct := METRICS[name := part.metrics[0]].distinct:
            counted = {self._figure(name, bots): distinct(_counted(bots)) for bots in self.audiences}
            return aggregating.distinct_counts(frame, size, by, counted).lazy()
        amounts = {
            self._figure(name, bots): amount(_counted(bots))
            for name in part.metrics
            if (amount := METRICS[name].amount)
            for bots in self.audiences
        }
        if by and amounts.keys() == values.keys():
            return aggregating.sums(frame, size, by, amounts).lazy()
        return aggregating.in_parts(frame, size, by, values).lazy()

    def _counts_times(self, part: _Part) -> bool:
        return self.rows.size > _MOST_TIMES_HELD and any(METRICS[name].share for name in part.metrics)

    def _joined(self, parts: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
        if not (by := self.query.dimensions):
            return pl.concat(parts, how="horizontal")
        return functools.reduce(
            lambda left, right: left.join(right, by, "full", nulls_equal=True, coalesce=True), parts
        )


@functools.cache
def _value(metric: str, bots: bool) -> pl.Expr:
    return METRICS[metric].value(_counted(bots))


def _counted(bots: bool) -> pl.Expr:
    return pl.col("is_bot").is_not_null() if bots else ~pl.col("is_bot")


def _bucket(interval: str) -> pl.Expr:
    column = pl.col(_BUCKETED_FROM[interval])
    return (column if interval in ("hour", "day") else bucket_number(column * _DAY, interval)).alias(interval)
