"""The standard figures: totals, trends and every card. The report and the dashboard both show them."""

import dataclasses
import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import polars.selectors as cs

from footfall.analytics.answers import SIZE, answer, answer_one
from footfall.analytics.cards import Card, all_cards, by_hits
from footfall.analytics.filters import Filter
from footfall.analytics.periods import COMPARISONS, Span, graph_span
from footfall.analytics.query import Query
from footfall.analytics.rows import Rows, site_now
from footfall.analytics.site_snapshot import sparing
from footfall.analytics.summaries.reading import Reading
from footfall.analytics.terms import METRICS, Dimension
from footfall.base.errors import UsageError, suggest
from footfall.base.settings import Settings
from footfall.model.schema import WAITING
from footfall.store.snapshot import Snapshot

HEADLINE = ("visitors", "page_views", "sessions", "bounce_rate", "duration", "hits", "ips", "bytes")
WITHOUT_PAGES = ("clients", "hits", "errors", "downloads", "ips", "bytes")  # the headline of an API or a mirror
TOTALS = tuple(dict.fromkeys(HEADLINE + WITHOUT_PAGES))
_HITS_PER_SESSION, _CLIENTS_PER_VISITOR = 50, 10
# The lengths, in days, for which each interval makes a readable graph; and the longest for which it is the default.
_INTERVALS = {"minute": (0, 0.25, 0.125), "hour": (0.125, 93, 4), "day": (1, 2200, 400), "month": (62, 4e6, 4e6)}
CRAWLING = ("crawler_hits", "human_hits")
DASHBOARD_ROWS, DASHBOARD_COLUMNS = 9, 2
Figures = dict[str, Any]


def intervals(span: Span) -> list[str]:
    days = span.length / dt.timedelta(days=1)
    return [name for name, (least, most, _) in _INTERVALS.items() if least < days <= most] or ["minute"]


def usual_interval(span: Span) -> str:
    return next(name for name, (*_, most) in _INTERVALS.items() if span.length <= dt.timedelta(days=most))


def dashboard(
    snapshot: Snapshot, settings: Settings, query: Query, metric: str | None, interval: str | None, compare: str | None
) -> Figures:
    """The figures for one audience, with the trend of the metric."""
    if compare not in (None, *COMPARISONS):
        raise UsageError(f"Unknown comparison '{compare}'. {suggest(str(compare), COMPARISONS)}")
    if interval not in (None, *_INTERVALS):
        raise UsageError(f"Unknown interval '{interval}'. {suggest(str(interval), _INTERVALS)}")
    leading = headline(snapshot := sparing(snapshot), settings)
    query = dataclasses.replace(query, metrics=(metric or opening_metric(leading),))
    totals = HEADLINE if leading == HEADLINE else TOTALS
    rows, now = Rows.select(snapshot, settings, query), site_now(settings)
    drawn = graph_span(snapshot, query.period, rows.span)
    interval = interval if interval in intervals(drawn) else usual_interval(drawn)
    shown = all_cards(snapshot.tables["hits"].schema, settings)
    if METRICS[query.metrics[0]].source == "hits":
        shown = [by_hits(card) for card in shown]
    brief = [dataclasses.replace(card, metrics=card.metrics[:DASHBOARD_COLUMNS]) for card in shown]
    found = figures(rows, [query.bots], brief, DASHBOARD_ROWS, [str(interval)], query.metrics, totals)[query.bots]
    if compare and query.period != "all":
        earlier = Rows.select(snapshot, settings, query, rows.span.earlier(compare, now))
        found["before"] = figures(earlier, [query.bots], [], 0, [str(interval)], query.metrics, totals)[query.bots]
    found["period"]["now"] = local_text(now)
    found["graph"] = period(drawn)
    return found | {
        "interval": interval,
        "intervals": intervals(drawn),
        "layout": layout(shown, rows.dimensions, leading) | {"metric": query.metrics[0]},
    }


def headline(snapshot: Snapshot, settings: Settings) -> tuple[str, ...]:
    """It follows from all the data, so that no filter or period changes the page's shape."""
    sessions = pl.concat(snapshot.scan(table).select("is_bot") for table in ("sessions", WAITING))
    visits = sessions.select((~pl.col("is_bot")).sum()).collect(engine="in-memory").item()
    if visits * _HITS_PER_SESSION >= snapshot.tables["hits"].rows:
        return HEADLINE
    visitors, clients = answer_one(snapshot, settings, Query(("visitors", "clients"))).row(0)
    return HEADLINE if visitors * _CLIENTS_PER_VISITOR > clients else WITHOUT_PAGES


def opening_metric(leading: tuple[str, ...]) -> str:
    return "visitors" if leading == HEADLINE else "hits"


def layout(cards: Sequence[Card], dimensions: Mapping[str, Dimension], leading: tuple[str, ...]) -> Figures:
    """What the front end needs to label the figures."""
    shown = ("label", "about", "unit", "source", "lower_is_better")
    return {
        "headline": leading,
        "metric": opening_metric(leading),
        "metrics": {name: {key: getattr(metric, key) for key in shown} for name, metric in METRICS.items()},
        "dimensions": {name: dimension.label for name, dimension in dimensions.items()},
        "cards": [dataclasses.asdict(card) for card in cards],
    }


def figures(
    rows: Rows | Reading,
    audiences: Sequence[bool],
    cards: Sequence[Card],
    card_rows: int,
    trend_intervals: Sequence[str],
    trend_metrics: tuple[str, ...],
    total_metrics: tuple[str, ...] = HEADLINE,
) -> dict[bool, Figures]:
    """The figures of people (False), of people and bots (True), or both."""
    queries = [
        Query(total_metrics),
        *(Query(trend_metrics, (interval,)) for interval in trend_intervals),
        *(card_query(card, None if card.is_map else card_rows) for card in cards),
    ]
    reading = rows if isinstance(rows, Reading) else Reading(rows)
    totals, *others = answer(reading, queries, audiences)
    trends, listed = others[: len(trend_intervals)], others[len(trend_intervals) :]
    return {
        bots: {
            "period": period(reading.rows.span),
            "totals": totals[bots].row(0, named=True),
            "trends": {name: records(trend[bots]) for name, trend in zip(trend_intervals, trends, strict=True)},
            **card_figures(cards, [found[bots] for found in listed]),
        }
        for bots in audiences
    }


def card_figures(cards: Sequence[Card], answers: Sequence[pl.DataFrame]) -> Figures:
    pairs = list(zip(cards, answers, strict=True))
    return {
        "cards": {card.name: _kept(card, found) for card, found in pairs},
        "card_sizes": {card.name: max(found[SIZE].head(1), default=0) for card, found in pairs if not card.above},
    }


def card_query(card: Card, limit: int | None) -> Query:
    return Query(card.metrics, card.dimensions, tuple(map(Filter.parse, card.filters)), limit=limit, is_counted=True)


def _kept(card: Card, frame: pl.DataFrame) -> list[Figures]:
    return records((frame.filter(pl.col(card.metrics[0]) > card.above) if card.above else frame).drop(SIZE))


def local_text(moment: dt.datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "seconds")


def period(span: Span) -> Figures:
    return {"start": local_text(span.start), "end": local_text(span.end)} if span.length else {}


def records(frame: pl.DataFrame) -> list[Figures]:
    """Rows for JSON. A visitor's id has more digits than JavaScript's numbers hold, so it goes as text."""
    if "visitor_id" in frame.columns or any(dtype.is_temporal() for dtype in frame.dtypes):
        frame = frame.with_columns(
            cs.by_name("visitor_id", require_all=False).cast(pl.String),
            cs.datetime().dt.to_string("%F %T"),
            cs.date().cast(pl.String),
        )
    return frame.to_dicts()
