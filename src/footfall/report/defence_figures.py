"""The figures on crawlers and the blocklist that the HTML report shows."""

import logging

import polars as pl

from footfall.admin.crawler_audit import audit, robots_of
from footfall.analytics.summaries.reading import Reading
from footfall.base.errors import UsageError
from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.defence.settings import defence_settings
from footfall.derived.periods import ALL_TIME, Periods
from footfall.store.snapshot import Snapshot

_TOP = 50


def figures(snapshot: Snapshot, settings: Settings, start: int, end: int) -> dict[str, pl.DataFrame]:
    """The reports that have something to show from `start` up to `end`, in microseconds."""
    period = Periods(((max(start, 0), min(end, ALL_TIME.spans[0][1])),))
    days = period.whole_days(site_zone(settings))
    posers = snapshot.scan("posers", days.files(snapshot.tables["posers"].files)).filter(days.holds("day_start"))
    by_reason = posers.group_by("reason").agg(visitors=pl.col("visitor_id").n_unique())
    overlaps = (pl.col("expires_at").dt.epoch() > start) & (pl.col("listed_at").dt.epoch() < end)
    entries = (
        snapshot.scan("listings", period.files(snapshot.tables["listings"].files))
        .filter(overlaps)
        .collect(engine="in-memory")
    )
    addresses = {kind: pl.col("ip").filter(pl.col("status") == kind).n_unique() for kind in ("listed", "held")}
    found = {
        "totals": entries.select(**addresses) if len(entries) else entries,
        "listings": entries.sort("score", "listed_at", "ip", "policy", descending=[True, True, False, False]).head(
            _TOP
        ),
        "posers": by_reason.sort("visitors", "reason", descending=[True, False]).collect(engine="in-memory"),
        **_by_label(snapshot, settings, period),
    }
    return {name: rows for name, rows in found.items() if len(rows)}


def crawlers(reading: Reading, settings: Settings) -> dict[str, pl.DataFrame]:
    """The busiest rows of the crawler audit, if there are any."""
    try:
        found = audit(reading, robots_of(settings), _TOP)
    except UsageError as error:  # a robots.txt that has moved must not cost the whole report
        logging.getLogger("footfall").warning("%s", error)
        found = audit(reading, None, _TOP)
    return {"crawlers": found} if len(found) else {}


def _by_label(snapshot: Snapshot, settings: Settings, period: Periods) -> dict[str, pl.DataFrame]:
    labels = defence_settings(settings).reports
    orders = {
        "scraped_routes": (labels.route, f"crawler_hits DESC, route LIMIT {_TOP}"),
        "look_to_book": (labels.action, "segment, audience"),
        "conversion": (labels.stage if labels.stages else "", "segment, audience, step"),
    }
    wanted = {name: order for name, (label, order) in orders.items() if label in snapshot.tables["hits"].schema}
    if not wanted:
        return {}
    from footfall.defence.report_views import report_queries
    from footfall.views.catalogue import open_database

    with open_database(snapshot, settings) as database:
        hits, clicks = (f"(FROM {view} WHERE {period.sql('ts')})" for view in ("judged_hits", "clicks"))
        queries = report_queries(database, labels, hits, clicks)
        return {name: database.query(f"FROM ({queries[name]}) ORDER BY {order}") for name, order in wanted.items()}
