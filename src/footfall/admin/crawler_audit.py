"""Who takes the site's content, whether they are who they say, and whether they obey."""

from pathlib import Path

import polars as pl

from footfall.analytics.filters import Filter
from footfall.analytics.query import Names, Query
from footfall.analytics.rows import Rows
from footfall.analytics.summaries.catalogue import Need
from footfall.analytics.summaries.reading import Reading
from footfall.analytics.weights import COUNT, count_of
from footfall.base.errors import UsageError, suggest
from footfall.base.files import PathLike, several
from footfall.base.settings import Settings
from footfall.defence.settings import defence_settings
from footfall.enrich.bot_companies import company_of
from footfall.model.sizes import total_bytes
from footfall.workspace import Workspace

_STATUS, _NAME = pl.col("status"), pl.col("bot_name")
# `crawler_status` is NULL for a visitor that only behaves like a bot.
_IS_CRAWLER = pl.col("crawler_status").is_not_null()
_WASTE = {
    "error_hits": _STATUS >= 400,
    "redirect_hits": _STATUS.is_in([301, 302, 303, 307, 308]),
    "parameter_hits": pl.col("_has_parameters") & (pl.col("kind") != "asset"),  # an asset's query is its version
}
_OF_BOTS = ("bot_name", "bot_purpose", "crawler_status", "kind", "status", "_has_parameters", "_count", "_bytes")
_CRAWLED = Need("hits", frozenset(_OF_BOTS), among=(Filter.parse("is_bot=true"),))
_ARRIVALS = Need.to("sessions", ("referrer_name", "visitor_id", "channel", "_is_new", "is_bot"))
AUDIT_NEEDS = (_CRAWLED, _ARRIVALS)


def crawlers(
    workspace: Workspace,
    robots: PathLike | None = None,
    robots_text: str | None = None,
    period: str = "all",
    filters: Names = (),
) -> pl.DataFrame:
    settings = workspace.settings
    rows = Rows.select(workspace.snapshot(), settings, Query.of(filters=filters, period=period))
    return audit(Reading(rows), robots_text if robots_text is not None else robots_of(settings, robots))


def robots_of(settings: Settings, given: PathLike | None = None) -> str | None:
    saved = defence_settings(settings).robots
    if given is None and saved is None:
        return None
    from footfall.defence.robots import read_robots

    return read_robots(Path(given) if given else settings.folder / Path(saved or "").expanduser())


def audit(reading: Reading, robots: str | None, limit: int | None = None) -> pl.DataFrame:
    """One row for each named bot, the busiest first."""
    reading.want(AUDIT_NEEDS)
    hits, status = reading.get(_CRAWLED).rows.filter(_IS_CRAWLER), pl.col("crawler_status")
    # What a fake asks for costs the search engine nothing.
    waste = {
        name: test & (status != "fake")
        for name, test in (_WASTE | {"wasted_hits": pl.any_horizontal(_WASTE.values())}).items()
    }
    by_purpose = hits.group_by("bot_name", "bot_purpose").agg(
        pl.sum("_bytes"),
        hits=COUNT.sum(),
        verified_hits=count_of(status == "verified"),
        fake_hits=count_of(status == "fake"),
        **{name: count_of(test) for name, test in waste.items()},
    )
    bots = by_purpose.group_by("bot_name").agg(
        pl.col("bot_purpose").filter(pl.col("hits") == pl.max("hits")).min(),
        pl.sum("hits", "verified_hits", "fake_hits", *waste),
        bytes=total_bytes(pl.col("_bytes")),
    )
    found = (
        bots.drop_nulls("bot_name")
        .sort("hits", "bot_name", descending=[True, False])
        .slice(0, limit)
        .collect(engine="in-memory")
    )
    arrivals = reading.get(_ARRIVALS).rows.filter("_is_new", ~pl.col("is_bot"), pl.col("channel") != "internal")
    return (
        found.join(_companies(found["bot_name"], arrivals), on="bot_name")
        .join(_disallowed(reading.rows.hits.filter(_IS_CRAWLER), robots), on="bot_name", how="left")
        .select(
            *("bot_name", "bot_purpose", "company", "hits", "bytes", "verified_hits", "fake_hits"),
            pl.col("disallowed_hits") if robots is None else pl.col("disallowed_hits").fill_null(0),
            "visitors_sent",
            pl.when(pl.col("bot_purpose") == "search").then(pl.col(*waste)),
        )
        .cast({pl.UInt32: pl.Int64})
        .sort("hits", "bot_name", descending=[True, False])
    )


def _companies(names: pl.Series, arrivals: pl.LazyFrame) -> pl.DataFrame:
    companies = {name: company_of(name) for name in names}
    senders = {company for company in companies.values() if company and company.referrers}
    referrer = pl.col("referrer_name")
    known = arrivals.filter(referrer.is_in([name for each in senders for name in each.referrers]))
    referred = known.select(referrer, "visitor_id").collect()
    sent = {
        each: referred["visitor_id"].filter(referred["referrer_name"].is_in(each.referrers)).n_unique()
        for each in senders
    }
    rows = [(name, each.name, sent.get(each)) if each else (name, None, None) for name, each in companies.items()]
    return pl.DataFrame(rows, {"bot_name": pl.String, "company": pl.String, "visitors_sent": pl.Int64}, orient="row")


def _disallowed(hits: pl.LazyFrame, robots: str | None) -> pl.DataFrame:
    if robots is None:
        return pl.DataFrame(schema={"bot_name": pl.String, "disallowed_hits": pl.UInt32})
    from footfall.defence.robots import disallowed

    url = pl.concat_str("path", pl.col("query").replace("", None), separator="?", ignore_nulls=True)
    asked = hits.filter(pl.col("path").str.starts_with("/"), pl.col("path") != "/robots.txt")
    requests = asked.group_by("bot_name", url=url).len().collect()
    return requests.filter(disallowed(robots, requests)).group_by("bot_name").agg(disallowed_hits=pl.col("len").sum())


def refuse_crawlers(workspace: Workspace, purposes: Names, kind: str = "robots") -> str:
    from footfall.defence.robots import REFUSABLE, refusal

    chosen = several(purposes)
    for purpose in chosen:
        if purpose not in REFUSABLE:
            raise UsageError(f"There is no purpose '{purpose}'. {suggest(purpose, REFUSABLE)}")
    hits = workspace.snapshot().scan("hits")
    theirs = pl.col("bot_purpose").is_in(chosen)
    seen = hits.filter(theirs).group_by(_NAME).len().drop_nulls().sort("len", _NAME, descending=[True, False])
    # Neither people nor crawlers with another purpose may be caught by a name.
    others = hits.filter(~theirs.fill_null(False)).select(pl.col("user_agent").drop_nulls().unique())
    return refusal(kind, chosen, seen.collect()["bot_name"], others.collect().to_series())
