"""Every summary, and which questions each can answer."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import polars as pl

from footfall.analytics.filters import Filter
from footfall.analytics.weights import LONGEST
from footfall.model.clicks import IS_CLICK
from footfall.model.schema import rule_columns

Table = Literal["hits", "sessions"]
Counted = Literal["hits", "clicks", "sessions"]
CLICKS = "_clicks"  # a weight: how many of a row's hits are page views
SITE = "claimed_site"  # every stored summary has it, and is in its order
TIMES = ("_hour", "_day")
# The columns that only summaries have.
WORKED_OUT = {
    CLICKS: IS_CLICK.fill_null(False).cast(pl.Int64),
    "_has_parameters": (pl.col("query") != "").fill_null(False),
}

_CLIENT = ("country", "province", "city", "isp", "browser", "os", "device")
_BOT = ("is_bot", "bot_class", "bot_purpose", "bot_name")
_SOURCE = ("channel", "referrer_name", "utm_source", "utm_campaign")
_LOAD = ("_count", "_bytes", CLICKS)
_VISITS = ("_count", "_bounces", "_microseconds", "_views")


@dataclass(frozen=True)
class Need:
    """Rows that pass some filters, with some columns."""

    of: Counted
    columns: frozenset[str]
    filters: tuple[Filter, ...] = ()
    among: tuple[Filter, ...] = ()  # rows that fail these add nothing, and may be left out

    @classmethod
    def to(cls, of: Counted, columns: Iterable[str], *filters: str) -> "Need":
        return cls(of, frozenset(columns), tuple(map(Filter.parse, filters)))

    @property
    def table(self) -> Table:
        return "sessions" if self.of == "sessions" else "hits"


@dataclass(frozen=True, eq=False)
class Summary:
    """A history is stored in small blocks, for any period, and again in large ones, for all time."""

    name: str
    table: Table
    keys: tuple[str, ...]
    weights: tuple[str, ...]
    only: str | None = None  # a filter that a question must have
    rows: pl.Expr | None = None  # the rows that it holds: all that pass `only`
    kept_in: tuple[Literal["small", "large"], ...] = ("small", "large")
    within: str | None = None  # a summary with more keys, which stands in for it in small blocks
    is_of_clicks: bool = False

    def columns_for(self, need: Need) -> frozenset[str] | None:
        """Those that answer the need, if it has them all."""
        alike = [each for each in (*need.filters, *need.among) if each.dimension == self._narrowed_by]
        if need.table != self.table or (self.only and {*map(str, alike)} != {self.only}):
            return None
        names = {*need.columns, *(each.dimension for each in self.to_apply(need))}
        if need.of == "clicks":
            names = names - {"_count"} | {CLICKS}
        names = {SITE if name == "site" else name for name in names}
        return frozenset(names) if names <= {SITE, *self.keys, *self.weights} else None

    @functools.cached_property
    def _narrowed_by(self) -> str | None:
        return self.only and Filter.parse(self.only).dimension

    def to_apply(self, need: Need) -> list[Filter]:
        return [each for each in need.filters if str(each) != self.only or each.dimension in self.keys]


class Way(IntEnum):
    """How a summary is had, the quickest first."""

    STORED, LINKED, SCANNED = 1, 2, 3


class Choice(NamedTuple):
    summary: Summary
    way: Way


PATHS = Summary("paths", "hits", ("path", "page", "kind", "kind_reason", "status", "is_bot"), _LOAD)
PRESENCE = Summary(
    "presence",
    "hits",
    (*TIMES, "_judged_day", "_session", "visitor_id", "ip", "host", *_CLIENT, *_BOT),
    _LOAD,
    kept_in=("small",),
)
LINKS = Summary("links", "hits", (), ())
LINKED_COLUMNS = {SITE, *PATHS.keys, *PRESENCE.keys, *_LOAD}
OF_404S = ("linked_from", "not_found_cause")  # in a small block, `paths` has these too
VIEWERS = Summary("viewers", "hits", ("page", "visitor_id", "is_bot"), (), is_of_clicks=True)
VISITS = Summary("visits", "hits", ("visitor_id", "_session"), (), is_of_clicks=True)  # it is never stored

# Those that a `Need` may get, the smallest first.
SUMMARIES = (
    Summary("hours", "hits", (*TIMES, "kind", "kind_reason", "status", "is_bot"), _LOAD),
    Summary(
        "downloads",
        "hits",
        ("_day", "path", "kind", "status", "visitor_id", "is_bot", "bot_class"),
        _LOAD,
        "kind=download",
        pl.col("kind") == "download",
        kept_in=("small",),
    ),
    Summary(
        "timed",
        "hits",
        ("path",),
        ("_count", "_timed", "_total_ms", LONGEST),
        "duration_ms!=",
        pl.col("duration_ms").is_not_null(),
    ),
    Summary(
        "missing",
        "hits",
        ("_day", "path", "page", "kind", *OF_404S, "ip", *_CLIENT, "is_bot"),
        ("_count",),
        "status=404",
        pl.col("status") == 404,
        kept_in=("small",),
    ),
    PATHS,
    Summary(
        "bots",
        "hits",
        ("_judged_day", "visitor_id", "ip", "kind", "status", "crawler_status", "_has_parameters", *_BOT),
        _LOAD,
        "is_bot=true",
        pl.col("is_bot") | pl.col("crawler_status").is_not_null(),
        kept_in=("small",),
    ),
    Summary(
        "clients", "hits", ("visitor_id", "ip", "host", *_CLIENT, *_BOT), _LOAD, kept_in=("large",), within="presence"
    ),
    PRESENCE,
    Summary("starts", "sessions", (*TIMES, "_is_new", "is_bot"), _VISITS, kept_in=("large",)),
    Summary("entries", "sessions", ("entry_page", "_is_new", "is_bot"), _VISITS, kept_in=("large",)),
    Summary("exits", "sessions", ("exit_page", "_is_new", "is_bot"), _VISITS, kept_in=("large",)),
    Summary("referrals", "sessions", (*_SOURCE, "_is_new", "is_bot"), _VISITS, kept_in=("large",)),
    Summary("visitors", "sessions", ("visitor_id", *_CLIENT, *_BOT), (), kept_in=("large",)),
    Summary(
        "arrivals",
        "sessions",
        ("visitor_id", *_SOURCE, "_is_new", *_CLIENT, *_BOT),
        ("_count", "_bounces"),
        kept_in=("large",),
    ),
)


def usable_summaries(hits: pl.Schema) -> list[Summary]:
    """A rule's column may have taken the name of a key, with any type."""
    taken = set(rule_columns(hits)) - {"page"}
    return [summary for summary in SUMMARIES if taken.isdisjoint(summary.keys)]
