"""The Operations view, of which the report holds a summary."""

from dataclasses import replace

import polars as pl

from footfall.analytics import overview
from footfall.analytics.answers import answer
from footfall.analytics.cards import Card
from footfall.analytics.overview import Figures
from footfall.analytics.periods import graph_span
from footfall.analytics.query import Query
from footfall.analytics.routes import Router
from footfall.analytics.rows import Rows, site_now
from footfall.analytics.summaries.catalogue import Need
from footfall.analytics.summaries.reading import Reading
from footfall.base.errors import UsageError, suggest
from footfall.base.settings import Settings
from footfall.enrich import upstreams
from footfall.model.full_format import NGINX_LINES
from footfall.model.latency import has_durations
from footfall.store.snapshot import Snapshot

_ERRORS, _TIMES = ("server_errors", "error_rate"), ("p50_ms", "p95_ms", "p99_ms")
_ROWS, _REPORT_ROWS = 100, 10
_MOST_HITS_FOR_ROUTES = 100_000  # learning them reads every path
SUMMARY_NEEDS = tuple(Need.to("hits", ("status", "_count", *keys)) for keys in (["_hour", "_day"], ["path"]))
# The combined format, with what this view needs at its end.
LOG_FORMATS = {
    "nginx": NGINX_LINES,
    "Apache": 'LogFormat "%h %l %u %t \\"%r\\" %>s %b \\"%{Referer}i\\" \\"%{User-Agent}i\\" %D" timed\n'
    "CustomLog ${APACHE_LOG_DIR}/access.log timed",
}


def view(snapshot: Snapshot, settings: Settings, query: Query, metric: str | None, interval: str | None) -> Figures:
    """The shape follows from all the data, so that no filter or period changes it."""
    rows, is_timed = Rows.select(snapshot, settings, query), has_durations(snapshot)
    found = _figures(
        snapshot, Reading(rows.having(["route"])), query.period, interval, _cards(snapshot, is_timed), _ROWS, is_timed
    )
    if metric not in (None, *(shown := found["layout"]["headline"])):
        raise UsageError(f"The Operations view does not plot '{metric}'. {suggest(str(metric), shown)}")
    found["layout"]["metric"] = metric or "hits"
    if found["period"]:
        found["period"]["now"] = overview.local_text(site_now(settings))
    return found


def summary(snapshot: Snapshot, reading: Reading, period: str) -> Figures:
    rows, cards = reading.rows, _cards(snapshot, is_timed := has_durations(snapshot))
    if is_timed or len(cards) > 1:
        return _figures(snapshot, Reading(rows.having(["route"])), period, None, cards, _REPORT_ROWS, is_timed)
    # A log with statuses and no more is the usual one, and its report must not wait: only failures get a route.
    found = _figures(snapshot, reading, period, None, [], _REPORT_ROWS, False)
    [(interval, trend)] = found["trends"].items()
    failing = [{name: row[name] for name in (interval, "server_errors")} for row in trend if row["server_errors"]]
    if failing:
        card = replace(cards[0], metrics=("server_errors",))
        if rows.size > _MOST_HITS_FOR_ROUTES:
            card = replace(card, label="Paths by errors", dimensions=("path",), filters=())
        elif rows.router:
            reading = Reading(replace(rows, router=Router(snapshot, rows.hits.filter(pl.col("status") >= 500))))
        asked = overview.card_query(replace(card, filters=(*card.filters, "status>=500")), _REPORT_ROWS)
        found |= overview.card_figures([card], [answer(reading, [asked], [True])[0][True]])
        found["layout"] = overview.layout([card], rows.dimensions, found["layout"]["headline"])
        _drop_empty_rows(found, [card], _REPORT_ROWS)
    return found | {"trends": {interval: failing}}


def _cards(snapshot: Snapshot, is_timed: bool) -> list[Card]:
    logged = upstreams.logged_dimensions(snapshot.tables["hits"].schema)
    slowest = ("p95_ms",) if is_timed else ()

    def card(name: str, label: str, dimension: str, *metrics: str) -> Card:
        return Card("Operations", name, label, (dimension,), metrics, (f"{dimension}!=",))

    cards = [
        card("slow_routes", "Routes by total time", "route", "total_ms", "hits", *_TIMES),
        card("failing_routes", "Routes by errors", "route", *_ERRORS, "hits"),
        card("upstreams", "Upstreams", "upstream", "hits", *_ERRORS, *slowest),
        card("failed_upstreams", "Failed attempts", "failed_upstream", "hits", "retries", "server_errors"),
        card("cache", "Cache", "cache", "hits", "bytes", *slowest),
    ]
    shown = {"route", *logged}
    return [each for each in cards[not is_timed :] if each.dimensions[0] in shown]


def _figures(
    snapshot: Snapshot,
    reading: Reading,
    period: str,
    interval: str | None,
    cards: list[Card],
    limit: int,
    is_timed: bool,
) -> Figures:
    rows = reading.rows
    drawn = graph_span(snapshot, period, rows.span)
    interval = interval if interval and interval in overview.intervals(drawn) else overview.usual_interval(drawn)
    has_cache = any(card.name == "cache" for card in cards)
    metrics = ("hits", *_ERRORS, *(_TIMES if is_timed else ()), *(("cache_hit_rate",) if has_cache else ()))
    found = overview.figures(reading, [True], cards, limit, [interval], metrics, metrics)[True]
    _drop_empty_rows(found, cards, limit)
    return found | {
        "bots": True,
        "graph": overview.period(drawn),
        "interval": interval,
        "intervals": overview.intervals(drawn),
        "layout": overview.layout(cards, rows.dimensions, metrics),
        "log_formats": {} if is_timed else LOG_FORMATS,
    }


def _drop_empty_rows(found: Figures, cards: list[Card], limit: int) -> None:
    for card in cards:
        listed = found["cards"][card.name]
        if len(kept := [row for row in listed if row[card.metrics[0]]]) < len(listed):
            found["cards"][card.name], found["card_sizes"][card.name] = kept, len(kept)
        elif len(kept) == limit and card.metrics[0] == "server_errors":
            del found["card_sizes"][card.name]  # it also counts the routes without errors
