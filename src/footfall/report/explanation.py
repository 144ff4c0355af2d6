"""How lines became hits, page views and people, and how far to believe the result."""

from typing import Any

import polars as pl

from footfall.analytics.answers import answer
from footfall.analytics.query import Query
from footfall.analytics.rows import Rows
from footfall.analytics.summaries.catalogue import Need
from footfall.analytics.summaries.reading import Reading
from footfall.base.frames import latest
from footfall.enrich.addresses import clean
from footfall.model.clicks import IS_CLICK, SUCCEEDED
from footfall.model.full_format import NGINX_LINES
from footfall.model.kinds import Reason
from footfall.store.snapshot import Snapshot
from footfall.store.store import LEDGER

_EXAMPLES, _EXAMPLE_CHARACTERS = 3, 200
_FEW, _SOME, _MOST = 0.02, 0.05, 0.5
_SAMPLE_HITS = 100_000
_NOT_STORED = {
    "rejected": "could not be read",
    "skipped": "blank lines and comments",
    "filtered": "dropped by a filter rule",
    "copies": "stored already from another log",
}
_UNLOADED = [Reason.ROUTE_CHANGE.value, Reason.CACHED.value]
_FAILED = pl.when(pl.col("status") < 400).then(pl.lit("a redirect")).otherwise(pl.lit("a page that failed"))
_WHY_NO_VIEW = pl.when(pl.col("kind") != "page").then("kind_reason").when(~SUCCEEDED).then(_FAILED)
_OF_A_BOT = ("bot_name", "ip", "visitor_id", "_judged_day")
_SAYS_SO = "says that it is a bot"
_OF_A_KIND = ("kind", "kind_reason", "status", "is_bot")
_BY_KIND = Need.to("hits", (*_OF_A_KIND, "_count"))
_BY_PATH = Need.to("hits", (*_OF_A_KIND, "path", "_count"))
_VIEWS_BY_BOTS = Need.to("clicks", (*_OF_A_BOT, "_count"), "is_bot=true")
EXPLANATION_NEEDS = (_BY_KIND, _BY_PATH, _VIEWS_BY_BOTS)
Figures = dict[str, Any]


def explanation(snapshot: Snapshot, reading: Reading, people: int | None = None) -> Figures:
    """`stages` each have a `count`, and the `changes` that lead to it from the stage before."""
    rows, is_bot, reason, count = reading.rows, pl.col("is_bot"), pl.col("kind_reason"), pl.col("count")
    reading.want(EXPLANATION_NEEDS)
    if people is None:
        people = answer(reading, [Query(("visitors",))], [False])[0][False].item()

    def counted(rows: pl.LazyFrame, *keys: str) -> pl.LazyFrame:
        return rows.group_by(keys).agg(count=pl.sum("_count"))

    hits = counted(reading.get(_BY_KIND).rows, *_OF_A_KIND).collect(engine="in-memory")
    unloaded = counted(reading.route_changes, "kind", "kind_reason", "is_bot", "page").collect(engine="in-memory")
    views = pl.concat([hits.filter(IS_CLICK), unloaded], how="diagonal")
    others = reading.get(_BY_PATH).rows.filter(~IS_CLICK.fill_null(False))
    no_views = others.select("kind", reason=_WHY_NO_VIEW, example="path", count="_count").drop_nulls("reason")
    bots = _with_poser_reasons(snapshot, counted(reading.get(_VIEWS_BY_BOTS).rows, *_OF_A_BOT)).select(
        count,
        kind=pl.lit("bot"),
        reason=pl.col("poser").fill_null(_SAYS_SO),
        example=pl.when(pl.col("poser").is_null()).then("bot_name").otherwise("ip"),
    )
    by_people = views.filter(~is_bot)
    lines, unstored = _lines(snapshot, int(hits["count"].sum()))
    added = _changes(unloaded.lazy().with_columns(reason=reason, example="page"), 1)
    stages = [
        ("lines", lines, []),
        ("hits", hits["count"].sum(), unstored),
        ("page views", views["count"].sum(), _changes(no_views, -1) + added),
        ("page views by people", by_people["count"].sum(), _changes(bots, -1)),
        ("people", people, []),
    ]
    return {
        "stages": [{"name": name, "count": int(total), "changes": changes} for name, total, changes in stages],
        **_confidence(by_people, rows),
    }


def whose(ip: str | None, visitor: int | None) -> list[str]:
    """Filters for an address, in any spelling, and for a visitor."""
    address = [] if ip is None else [f"ip={clean(pl.Series([ip])).item()}"]
    return address + ([] if visitor is None else [f"visitor_id={visitor}"])


def request_verdicts(snapshot: Snapshot, rows: Rows, limit: int) -> pl.DataFrame:
    """The latest requests and route changes, oldest first, each with whether it counts and why."""
    steps = _with_poser_reasons(snapshot, latest(pl.concat([rows.route_changes, rows.hits]), limit))
    return (
        steps.sort("ts", "source", "position", pl.col("kind_reason").is_in(_UNLOADED))
        .tail(limit)
        .select(
            pl.col("_clock").cast(pl.Datetime("us")).alias("time"),
            *("ip", "visitor_id", "method", "path", "query", "status", "kind"),
            reason=pl.coalesce(_WHY_NO_VIEW, "kind_reason"),
            page_view=pl.when(_WHY_NO_VIEW.is_null()).then("page"),
            who=pl.when("is_bot").then(pl.lit("bot")).otherwise(pl.lit("person")),
            why=pl.when("is_bot").then(pl.col("poser").fill_null(_SAYS_SO)),
        )
        .collect()
    )


def _with_poser_reasons(snapshot: Snapshot, rows: pl.LazyFrame) -> pl.LazyFrame:
    posers = snapshot.scan("posers").select("visitor_id", _judged_day=pl.col("day").cast(pl.Int64), poser="reason")
    return rows.join(posers, ["visitor_id", "_judged_day"], "left")


def _lines(snapshot: Snapshot, hits: int) -> tuple[int, list[Figures]]:
    """Lines have no time, so they are those of the whole warehouse."""
    counts = snapshot.scan(LEDGER).select("lines", *_NOT_STORED).sum().collect(engine="in-memory").row(0, named=True)
    lost = {reason: counts[name] for name, reason in _NOT_STORED.items()}
    lost["outside this selection, removed since, or no request"] = counts["lines"] - sum(lost.values()) - hits
    return counts["lines"], [
        {"reason": reason, "kind": None, "change": -count, "examples": []} for reason, count in lost.items() if count
    ]


def _changes(counted: pl.LazyFrame, sign: int) -> list[Figures]:
    """From `count` by `kind`, `reason` and `example`: each reason's sum with its top examples, the largest first."""
    count = pl.col("count")
    examples = counted.group_by("kind", "reason", "example").agg(count.sum().cast(pl.Int64)).collect()
    found = []
    for (kind, reason), rows in examples.group_by("kind", "reason"):
        best = (
            rows.drop_nulls("example")
            .top_k(_EXAMPLES, by=[count, "example"], reverse=[False, True])
            .sort(-count, "example")
        )
        shown = [{"text": text[:_EXAMPLE_CHARACTERS], "count": n} for text, n in best.select("example", count).rows()]
        found.append({"reason": reason, "kind": kind, "change": sign * int(rows["count"].sum()), "examples": shown})
    return sorted(found, key=lambda each: (-abs(each["change"]), each["reason"] or "", each["kind"] or ""))


def _confidence(views: pl.DataFrame, rows: Rows) -> Figures:
    """`confidence` is high, medium or low. `doubts` say what the log cannot show. `views` are those by people."""

    def share(reasons: list[str]) -> float:
        return int(views.filter(pl.col("kind_reason").is_in(reasons))["count"].sum()) / max(
            int(views["count"].sum()), 1
        )

    unloaded = share(_UNLOADED)
    guessed = share([each.value for each in Reason if each.kind == "page" and each.evidence == "shape"])
    nameless, referred, bare = _gaps_in_the_log(rows)
    is_guessed = guessed > _SOME
    doubts = [
        (True, nameless > _MOST, "The log has no user agents, so few bots can be told from people."),
        (
            True,
            guessed > _MOST and referred < _FEW,
            "The log has almost no referrers, so a page's own requests may count as pages.",
        ),
        (
            True,
            bare > _MOST,
            f"{bare:.0%} of page views are by visitors who loaded no asset from this log. If a CDN or another host "
            "serves the assets, bots that pose as browsers are hard to tell, and people are counted too high.",
        ),
        (
            False,
            is_guessed,
            f"{guessed:.0%} of page views were told by their shape and their neighbours, and not by a header.",
        ),
        (
            False,
            unloaded > _FEW,
            f"{unloaded:.0%} of page views loaded no document. Such a view shows only if a later request names it, so "
            "the true count may be higher.",
        ),
    ]
    found = {text: is_grave for is_grave, holds, text in doubts if holds}
    return {
        "confidence": "low" if any(found.values()) else "medium" if found else "high",
        "doubts": list(found),
        "log_format": NGINX_LINES if is_guessed else None,
    }


def _gaps_in_the_log(rows: Rows) -> tuple[float, float, float]:
    """In the first hits, the shares of views with no agent, with a referrer, and by visitors without assets."""
    tests = {"nameless": pl.col("user_agent").is_null(), "referred": pl.col("referrer").is_not_null()}
    is_judged = ~pl.col("is_bot") & (pl.col("kind_reason") != Reason.REPORTED.value)
    marks = {"is_judged": is_judged, "is_click": IS_CLICK, "is_asset": pl.col("kind") == "asset"}
    people = rows.hits.select("visitor_id", **tests, **marks).head(_SAMPLE_HITS).collect().filter("is_judged")
    bare = ~pl.col("visitor_id").is_in(people["visitor_id"].filter(people["is_asset"]).implode())
    nameless, referred, without = people.filter("is_click").select(*tests, bare).mean().fill_null(0).row(0)
    return nameless, referred, without
