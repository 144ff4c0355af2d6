"""What the screen shows, from the same queries as the dashboard's."""

import datetime as dt
from dataclasses import dataclass

import polars as pl

from footfall.analytics import overview
from footfall.analytics.answers import answer
from footfall.analytics.periods import Span, graph_span
from footfall.analytics.query import Query
from footfall.analytics.rows import Rows, site_now
from footfall.model.latency import has_durations
from footfall.workspace import Workspace

HEADLINE = ("hits", "visitors", "bytes", "server_errors", "error_rate", "p50_ms", "p95_ms")
_MOST_ROWS = 50
_STEPS = {"minute": "1m", "hour": "1h", "day": "1d", "month": "1mo"}


@dataclass(frozen=True)
class Entry:
    label: str | None
    filters: list[str]
    figures: dict[str, float | None]


@dataclass(frozen=True)
class Figures:
    span: Span
    totals: dict[str, float | None]
    interval: str
    trend: pl.DataFrame  # a row for every bucket
    panels: dict[str, list[Entry]]


def figures(warehouse: Workspace, query: Query) -> Figures:
    snapshot, settings = warehouse.snapshot(), warehouse.settings
    rows = Rows.select(snapshot, settings, query).having(["route"])
    drawn, now = graph_span(snapshot, query.period, rows.span), site_now(settings)
    drawn = Span(drawn.start, now) if drawn.start < now < drawn.end else drawn
    interval, is_timed = overview.usual_interval(drawn), has_durations(snapshot)
    metrics = tuple(name for name in HEADLINE if is_timed or not name.endswith("_ms"))
    queries = [
        Query(metrics),
        Query(metrics, (interval,)),
        Query(("hits", "p95_ms" if is_timed else "server_errors"), ("route",), limit=_MOST_ROWS),
        Query(("hits", "errors"), ("ip",), limit=_MOST_ROWS),
        Query(("hits",), ("status",), limit=_MOST_ROWS),
        Query(("hits", "errors"), ("bot_name", "browser")),
    ]
    totals, trend, routes, addresses, statuses, agents = (
        each[query.bots] for each in answer(rows, queries, [query.bots])
    )
    panels = {"Routes": routes, "Addresses": addresses, "Statuses": statuses}
    entries = {title: _entries(frame) for title, frame in panels.items()} | {"Agents": _agents(agents)}
    return Figures(drawn, totals.row(0, named=True), interval, _without_gaps(trend, interval, drawn), entries)


def _entries(frame: pl.DataFrame) -> list[Entry]:
    name, *metrics = frame.columns
    return [
        Entry(value, [f"{name}={value or ''}"], dict(zip(metrics, numbers, strict=True)))
        for value, *numbers in frame.cast({name: pl.String}).rows()
    ]


def _agents(frame: pl.DataFrame) -> list[Entry]:
    """Bots by name and people by browser: the first 30 characters of most user agents are the same."""
    is_bot = pl.col("bot_name").is_not_null()
    bots = _entries(frame.filter(is_bot).drop("browser").group_by("bot_name").sum())
    people = [
        Entry(each.label, [*each.filters, "bot_name="], each.figures)
        for each in _entries(frame.filter(~is_bot).drop("bot_name"))
    ]
    return sorted(bots + people, key=lambda each: (-(each.figures["hits"] or 0), each.label or ""))[:_MOST_ROWS]


def _without_gaps(trend: pl.DataFrame, interval: str, span: Span) -> pl.DataFrame:
    start, end = (moment.replace(tzinfo=None) for moment in (span.start, span.end))
    first: dt.datetime = pl.select(pl.lit(start).dt.truncate(_STEPS[interval])).item()
    buckets = pl.datetime_range(first, end, _STEPS[interval], closed="left", eager=True).to_frame(interval)
    return buckets.join(trend.cast({interval: pl.Datetime("us")}), interval, "left", maintain_order="left")
