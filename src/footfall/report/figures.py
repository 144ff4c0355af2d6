"""The figures of the standard report."""

import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from footfall.admin.crawler_audit import AUDIT_NEEDS
from footfall.analytics import overview
from footfall.analytics.cards import all_cards, by_hits
from footfall.analytics.periods import graph_span, in_zone
from footfall.analytics.query import Names, Query
from footfall.analytics.rows import Rows
from footfall.analytics.summaries.reading import Reading
from footfall.base.errors import FootfallError, UsageError
from footfall.base.files import write_atomically
from footfall.base.parallel import side_by_side
from footfall.base.settings import Settings
from footfall.base.zones import site_zone_name
from footfall.enrich.places import Places
from footfall.loading import status
from footfall.loading.loader import guessed_hosts
from footfall.model.schema import LINE_COUNTS
from footfall.model.sites import are_apart, site_names
from footfall.operations import overview as operations
from footfall.report import defence_figures
from footfall.report.explanation import EXPLANATION_NEEDS, explanation
from footfall.report.long_values import shorten_rows
from footfall.report.page import report_page
from footfall.report.site_anonymity import anonymised, public_cards
from footfall.store.snapshot import Snapshot
from footfall.workspace import Workspace

REPORT_ROWS = 100


def checked_target(path: str | os.PathLike[str]) -> Path:
    """Refuse a report's file name before any long work starts."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in (".html", ".htm", ".json"):
        raise UsageError(f"The report's name must end in .html or .json, and '{target}' does not.")
    if not target.parent.is_dir() or target.is_dir():
        cause = "it is a folder" if target.is_dir() else f"there is no folder {target.parent}"
        raise UsageError(f"The report cannot be written to {target}: {cause}. Choose another name with -o.")
    return target


def _defence(snapshot: Snapshot, settings: Settings, shared: Reading) -> dict[str, Any]:
    rows = shared.rows
    found = defence_figures.figures(snapshot, settings, *rows.span.microseconds)
    found |= defence_figures.crawlers(shared, settings)
    return {name: overview.records(in_zone(frame, rows.span.start.tzinfo)) for name, frame in found.items()}


def _all_of(*parts: Callable[[], Any]) -> list[Any]:
    return side_by_side(operator.call, parts)


def _with_trends(figures: dict[str, Any], intervals: list[str]) -> dict[str, Any]:
    """Only the trends that the page can draw: a year of hours would be most of the file."""
    kept = {"trends": {name: figures["trends"][name] for name in intervals}}
    return (
        figures
        | kept
        | ({"with_bots": _with_trends(figures["with_bots"], intervals)} if "with_bots" in figures else {})
    )


def report(
    workspace: Workspace,
    path: str | os.PathLike[str] | None = None,
    *,
    filters: Names = (),
    period: str = "all",
    anonymous: bool = False,
) -> dict[str, Any]:
    target = None if path is None else checked_target(path)
    snapshot, settings = workspace.snapshot(), workspace.settings
    query = Query.of(filters=filters, period=period)
    rows = Rows.select(snapshot, settings, query)
    if not snapshot.tables["hits"].rows:
        raise FootfallError("There are no hits to report on. Name a log that has some: footfall report LOG")
    drawn = graph_span(snapshot, period, rows.span)
    cards, intervals = all_cards(snapshot.tables["hits"].schema, settings), overview.intervals(drawn)
    trends = list(dict.fromkeys(["hour", "day", *intervals]))
    leading = overview.headline(snapshot, settings)
    if leading == overview.WITHOUT_PAGES:
        cards = [by_hits(card) for card in cards]
    cards = public_cards(cards) if anonymous else cards
    plotted = tuple(dict.fromkeys(overview.HEADLINE + leading + overview.CRAWLING))
    shared = Reading(rows)
    shared.want([*EXPLANATION_NEEDS, *AUDIT_NEEDS, *operations.SUMMARY_NEEDS])

    def from_hits() -> list[Any]:
        found = overview.figures(shared, [False, True], cards, REPORT_ROWS, trends, plotted, overview.TOTALS)
        return [
            found,
            *_all_of(
                lambda: explanation(snapshot, shared, found[False]["totals"]["visitors"]),
                lambda: _defence(snapshot, settings, shared),
                lambda: operations.summary(snapshot, shared, period),
            ),
        ]

    (found, explained, defence, service), site, read = _all_of(
        from_hits, lambda: _about(snapshot, settings), lambda: _reading(snapshot)
    )
    people, everyone = found[False], found[True]
    everyone["cards"] = {name: card for name, card in everyone["cards"].items() if card != people["cards"][name]}
    report = {
        **site,
        "filters": [str(each) for each in query.filters],
        **people,
        "graph": overview.period(drawn),
        "with_bots": everyone,
        "defence": defence,
        "operations": service,
        "read": read,
        "explain": explained,
    }
    shorten_rows(report)
    report = anonymised(report) if anonymous else report
    if target and target.suffix.lower() == ".json":
        write_atomically(target, msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    elif target:
        layout = overview.layout(cards, rows.dimensions, leading)
        layout |= {"intervals": intervals, "interval": overview.usual_interval(drawn)}
        write_atomically(target, report_page({"layout": layout, "report": _with_trends(report, intervals)}))
    return report


def crawling(workspace: Workspace, period: str = "all") -> dict[str, Any]:
    snapshot, settings = workspace.snapshot(), workspace.settings
    rows = Rows.select(snapshot, settings, Query(period=period))
    drawn = graph_span(snapshot, period, rows.span)
    shared = Reading(rows)
    shared.want(AUDIT_NEEDS)
    found = overview.figures(shared, [True], [], 0, [overview.usual_interval(drawn)], overview.CRAWLING)[True]
    return {
        "period": found["period"],
        "graph": overview.period(drawn),
        "trends": found["trends"],
        "defence": _defence(snapshot, settings, shared),
    }


def about(workspace: Workspace) -> dict[str, Any]:
    return _about(workspace.snapshot(), workspace.settings)


def _about(snapshot: Snapshot, settings: Settings) -> dict[str, Any]:
    site = settings.site
    names = site_names(snapshot) if are_apart(snapshot.facts) else []
    hosts = names or site.hosts or guessed_hosts(snapshot)
    try:
        places = Places(settings.geo_files)
    except FootfallError:
        places = Places()  # stored hits have their places, even if the database has since gone
    return {
        "site": None if names[3:] else ", ".join(hosts[:3]) or None,
        "timezone": site_zone_name(settings),
        "has_cities": places.has_cities,
        "credit": places.credit,
        "notices": status.notices(snapshot, settings),
    }


def reading(workspace: Workspace) -> dict[str, Any]:
    return _reading(workspace.snapshot())


def _reading(snapshot: Snapshot) -> dict[str, Any]:
    sources = status.sources(snapshot).select("name", "format", *LINE_COUNTS)
    return {
        **sources.select(LINE_COUNTS).sum().row(0, named=True),
        "sources": sources.sort("name").head(1000).to_dicts(),
        "reasons": status.reject_reasons(snapshot, None).select("reason", "lines").head(20).to_dicts(),
    }
