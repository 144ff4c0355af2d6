"""Every metric and dimension. One that is declared here is in the commands, the API, the report and the dashboard."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import polars as pl

from footfall.analytics.weights import COUNT, LONGEST, count_of, ratio
from footfall.model.latency import LATENCY
from footfall.model.schema import CAMPAIGN_COLUMNS, HITS, rule_columns
from footfall.model.sizes import as_whole

Source = Literal["hits", "clicks", "sessions", "conversions", "completions"]  # see goal_figures.py for the last two


@dataclass(frozen=True)
class Metric:
    """`value` aggregates the rows of `source`, given a test for those that count. Every hit counts."""

    label: str
    about: str
    source: Source
    value: Callable[[pl.Expr], pl.Expr]
    unit: Literal["count", "bytes", "mean", "share", "seconds", "ms", "amount"] = "count"
    lower_is_better: bool = False
    distinct: Callable[[pl.Expr], pl.Expr] | None = None  # the values, if it counts the distinct ones
    is_sparse: bool = False  # most hits add nothing to it, so a group with 0 is not shown
    amount: Callable[[pl.Expr], pl.Expr] | None = None  # what each row adds, if it is a plain sum
    share: float | None = None  # of a percentile, whose `value` is for single hits only
    among: tuple[str, ...] = ()  # filters that every row which adds to a sparse metric passes

    @property
    def is_distinct(self) -> bool:
        """It costs memory for each value in each group."""
        return self.distinct is not None

    @property
    def is_whole(self) -> bool:
        return self.unit in ("count", "bytes")

    def has_rows(self, figure: pl.Expr) -> pl.Expr:
        """Whether a group with this figure has any row that counts."""
        return figure != 0 if self.is_sparse or (self.is_whole and self.source != "hits") else figure.is_not_null()


def _distinct(values: pl.Expr) -> pl.Expr:
    """NULL is no value."""
    return values.n_unique() - values.is_null().any()


def _counting(label: str, about: str, source: Source, values: Callable[[pl.Expr], pl.Expr], **more: Any) -> Metric:
    return Metric(label, about, source, lambda counted: _distinct(values(counted)), distinct=values, **more)


def _adding(label: str, about: str, source: Source, amount: Callable[[pl.Expr], pl.Expr], **more: Any) -> Metric:
    return Metric(label, about, source, lambda counted: as_whole(amount(counted).sum()), amount=amount, **more)


def _per_session(amount: pl.Expr, unit: float = 1) -> Callable[[pl.Expr], pl.Expr]:
    def mean(counted: pl.Expr) -> pl.Expr:
        is_new = counted & pl.col("_is_new")
        return ratio((is_new * amount).sum() / unit, count_of(is_new))

    return mean


def _time(label: str, about: str, value: pl.Expr) -> Metric:
    return Metric(label, about, "hits", lambda _: value, "ms", lower_is_better=True)


def _percentile(label: str, about: str, share: float) -> Metric:
    """By nearest rank, so it is a time that some request took."""
    return replace(_time(label, about, LATENCY.quantile(share, "equiprobable")), share=share)


_FAILED = (pl.col("status") >= 500).fill_null(False)
_NO_ASSET = pl.col("kind") != "asset"
_IS_DOWNLOAD = (
    (pl.col("kind") == "download")
    & pl.col("status").fill_null(200).is_in([200, 206])
    & (~pl.col("is_bot") | (pl.col("bot_class") == "tool"))
)
_DOWNLOAD = pl.col("visitor_id") ^ pl.col("path").hash().reinterpret(signed=True) ^ pl.col("_day")
_COMPLETION = (
    pl.when(pl.col("kind") == "download")
    .then(_DOWNLOAD)
    .otherwise(pl.struct("source", "position", "_is_hit").hash().reinterpret(signed=True))
)
_TIMED, _TOTAL_MS = pl.col("_timed").sum(), pl.col("_total_ms").sum()

METRICS = {
    "visitors": _counting(
        "Visitors",
        "Devices, or pairs of address and user agent, that viewed a page.",
        "clicks",
        lambda counted: pl.when(counted).then("visitor_id"),
    ),
    "page_views": _adding("Page views", "Pages that a browser showed.", "clicks", lambda counted: counted * COUNT),
    "sessions": _adding(
        "Sessions",
        "Visits that started in the period.",
        "sessions",
        lambda counted: (counted & pl.col("_is_new")) * COUNT,
    ),
    "bounce_rate": Metric(
        "Bounce rate",
        "The share of sessions with one page view.",
        "sessions",
        _per_session(pl.col("_bounces")),
        "share",
        lower_is_better=True,
    ),
    "duration": Metric(
        "Session length",
        "The mean time from first to last page view.",
        "sessions",
        _per_session(pl.col("_microseconds"), 1e6),
        "seconds",
    ),
    "views_per_session": Metric(
        "Views per session", "The mean page views in a session.", "sessions", _per_session(pl.col("_views")), "mean"
    ),
    "conversions": Metric(
        "Conversions",
        "Sessions that met a goal.",
        "conversions",
        lambda counted: (counted & pl.col("_is_new") & pl.col("_converted")).sum(),
    ),
    "conversion_rate": Metric(
        "Conversion rate",
        "The share of sessions that met a goal.",
        "conversions",
        _per_session(pl.col("_converted").cast(pl.Int64)),
        "share",
    ),
    "completions": Metric(
        "Completions",
        "Each time that a person met a goal, with or without a session.",
        "completions",
        lambda counted: _distinct(pl.when(counted).then(_COMPLETION)),
    ),
    "revenue": Metric(
        "Revenue",
        "The sum of the goals' values.",
        "completions",
        lambda counted: pl.when(counted).then("_value").sum().round(6),
        "amount",
        is_sparse=True,
    ),
    "clients": _counting(
        "Clients",
        "Visitors that are no bots, with any request.",
        "hits",
        lambda _: pl.when(~pl.col("is_bot")).then("visitor_id"),
    ),
    "downloads": _counting(
        "Downloads",
        "Files fetched by people and their tools: once for each visitor, file and day, in however many pieces.",
        "hits",
        lambda _: pl.when(_IS_DOWNLOAD).then(_DOWNLOAD),
        is_sparse=True,
        among=("kind=download",),
    ),
    "hits": _adding("Hits", "All requests, from bots too.", "hits", lambda _: COUNT),
    "ips": _counting(
        "Addresses",
        "Distinct addresses, of bots too.",
        "hits",
        lambda _: pl.when(pl.col("ip").is_not_null()).then(pl.col("ip").hash()),  # counted in half the time of text
    ),
    "bytes": _adding("Traffic", "Bytes sent, to bots too.", "hits", lambda _: pl.col("_bytes"), unit="bytes"),
    "errors": Metric(
        "Errors",
        "Responses with a status of 400 or more.",
        "hits",
        lambda _: count_of(pl.col("status") >= 400),
        lower_is_better=True,
    ),
    "crawler_hits": Metric(
        "Crawler hits", "Requests by bots, assets aside.", "hits", lambda _: count_of(_NO_ASSET & pl.col("is_bot"))
    ),
    "human_hits": Metric(
        "Human hits", "Requests by people, assets aside.", "hits", lambda _: count_of(_NO_ASSET & ~pl.col("is_bot"))
    ),
    "server_errors": Metric(
        "Server errors", "Responses with a status of 500 or more.", "hits", lambda _: count_of(_FAILED), "count", True
    ),
    "error_rate": Metric(
        "Error rate",
        "The share of hits that are server errors.",
        "hits",
        lambda _: ratio(count_of(_FAILED), COUNT.sum()),
        "share",
        True,
    ),
    "retries": Metric(
        "Retries",
        "Requests that were passed on to another upstream.",
        "hits",
        lambda _: count_of(pl.col("_is_retried")),
        lower_is_better=True,
    ),
    "cache_hit_rate": Metric(
        "Cache hit rate",
        "The share of hits with a cache result that the cache answered.",
        "hits",
        lambda _: ratio(count_of(pl.col("_is_from_cache")), count_of(pl.col("_is_from_cache").is_not_null())),
        "share",
    ),
    "mean_ms": _time("Mean time", "The mean time to respond.", ratio(_TOTAL_MS, _TIMED)),
    "max_ms": _time("Longest time", "The longest time to respond.", pl.col(LONGEST).max()),
    "p50_ms": _percentile("Median time", "Half of the responses took no longer.", 0.5),
    "p95_ms": _percentile("95th percentile", "95% of the responses took no longer.", 0.95),
    "p99_ms": _percentile("99th percentile", "99% of the responses took no longer.", 0.99),
    "total_ms": _time("Total time", "The time spent on all responses.", pl.when(_TIMED > 0).then(_TOTAL_MS)),
}


@dataclass(frozen=True)
class Dimension:
    """`of` says what has a value: each hit, each session (by its first click), or both, as for a browser."""

    label: str
    of: Literal["hit", "session", "both", "time", "goal"]


def _dimensions(of: Literal["hit", "session", "both", "time"], **labels: str) -> dict[str, Dimension]:
    return {name: Dimension(label, of) for name, label in labels.items()}


DIMENSIONS = {
    **_dimensions("time", minute="Minute", hour="Hour", day="Day", week="Week", month="Month"),
    **_dimensions("hit", page="Page", kind_reason="Reason for the kind"),
    **_dimensions("hit", path="Path", host="Host", query="Query", method="Method", status="Status", kind="Kind"),
    **_dimensions("hit", ip="Address", user_id="User", server="Server", duration_ms="Response time"),
    **_dimensions("hit", route="Route", upstream="Upstream", failed_upstream="Failed upstream", cache="Cache result"),
    **_dimensions("hit", critical="Critical page", source="Log"),
    **_dimensions("hit", linked_from="Linked from", not_found_cause="Cause of the 404", crawler_status="Crawler check"),
    **_dimensions("session", entry_page="Entry page", exit_page="Exit page"),
    **_dimensions("session", entry_path="Entry path", exit_path="Exit path"),
    **_dimensions("session", channel="Channel", referrer_name="Referrer", referrer="Referring page"),
    **{name: Dimension(f"UTM {name.removeprefix('utm_')}", "session") for name in CAMPAIGN_COLUMNS},
    **_dimensions("both", country="Country or region", province="Province", city="City", isp="Network"),
    **_dimensions("both", browser="Browser", os="System", device="Device", user_agent="User agent"),
    **_dimensions(
        "both", is_bot="Bot or person", bot_class="Kind of bot", bot_purpose="Purpose of bot", bot_name="Bot"
    ),
    **_dimensions("both", site="Site"),
    **_dimensions("both", visitor_id="Visitor", device_id="Device id"),
    "goal": Dimension("Goal", "goal"),  # those that a hit met, or that a session met with any of its hits
}


def dimensions(hits: pl.Schema) -> dict[str, Dimension]:
    """The built-in dimensions, and the columns that rules and log formats have added to `hits`."""
    added = [name for name in hits if name not in HITS and name not in METRICS and name not in DIMENSIONS]
    added += [name for name in ("goal", "site") if name in hits]  # a rule's own column keeps its name
    return DIMENSIONS | {name: Dimension(name, "hit") for name in added}


def rule_dimensions(hits: pl.Schema) -> list[str]:
    built_in = DIMENSIONS.keys() - {"route", "upstream", "cache"}  # a rule's column of these names keeps its card
    return [name for name in rule_columns(hits) if name not in METRICS and name not in built_in]
