"""All that is decided about some days: their posers, their overruled hits and their route changes."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from footfall.audience.parts import overruled
from footfall.audience.posers import find_posers
from footfall.audience.route_changes import route_changes
from footfall.audience.site_groups import SiteGroup
from footfall.audience.steps import SECOND, Steps
from footfall.audience.trails import Trails
from footfall.audience.url_keys import Referrers, split_urls
from footfall.base.settings import Settings
from footfall.derived.arrays import Flags, Numbers, first_that_holds
from footfall.derived.hit_arrays import Coded
from footfall.derived.periods import Periods, day_of, day_starts
from footfall.enrich.addresses import BAN_TARGET, Networks
from footfall.enrich.pages import PageNames
from footfall.model.schema import POSERS, ROUTE_CHANGES, VERDICTS
from footfall.store.snapshot import Snapshot
from footfall.store.table import TIMESTAMP

# These policies list an address for what one client did there, and that client is told by its own behaviour.
_OF_ONE_CLIENT = ["scanner", "login"]
_WHOLE_SECOND = pl.col("ts").dt.epoch() // SECOND * SECOND


@dataclass(frozen=True)
class Judgement:
    """Rows of the tables with these names."""

    posers: pl.DataFrame
    verdicts: pl.DataFrame
    route_changes: pl.DataFrame


NOTHING = Judgement(POSERS.to_frame(), VERDICTS.to_frame(), ROUTE_CHANGES.to_frame())


def together(parts: Sequence[Judgement]) -> Judgement:
    tables = zip(*(vars(part).values() for part in (NOTHING, *parts)), strict=True)
    return Judgement(*(pl.concat(frames) for frames in tables))


def judges_posers(settings: Settings) -> bool:
    return settings.tables.get("defence", {}).get("posers") is not False


def judge(snapshot: Snapshot, settings: Settings, group: SiteGroup, days: Periods, steps: Sequence[Steps]) -> Judgement:
    """What the hits show by themselves. `steps` covers the days and their margins."""
    trails = Trails(steps, group, days)
    if not len(trails.t):
        return NOTHING
    is_poser, posers = np.zeros(len(trails.firsts), np.bool_), NOTHING.posers
    if judges_posers(settings):
        is_poser, reasons = _first_reasons(find_posers(trails))
        posers = _posers_among(trails, np.flatnonzero(is_poser), reasons, group.zone)
    by_poser = trails.for_steps(is_poser)
    is_part, reasons = _first_reasons(overruled(trails, by_poser))
    changes = _route_change_rows(snapshot, settings, route_changes(trails, by_poser, is_part))
    return Judgement(posers, _verdict_rows(trails, np.flatnonzero(is_part), reasons), changes)


def with_listed_addresses(judged: Judgement, snapshot: Snapshot, group: SiteGroup, days: Periods) -> Judgement:
    """Whoever is at an address that a policy of indicators lists is a poser that day."""
    zone = group.zone
    if not (files := days.files(snapshot.tables["offences"].files)):
        return judged
    offences = indicator_offences(snapshot.scan("offences", files)).filter(days.holds("first_at")).collect()
    if offences.is_empty():
        return judged
    listed = offences.select("ip", day_start=day_starts(offences["first_at"], zone)).unique()
    listed = listed.filter(~is_allowed(snapshot, listed["ip"]))
    hits = snapshot.scan("hits", days.files(snapshot.tables["hits"].files))
    hits = hits.with_columns(BAN_TARGET)
    theirs = hits.filter(pl.col("ip").is_in(listed["ip"].implode()), ~pl.col("is_bot"), days.holds("ts"))
    rows = theirs.filter(group.members).select("ts", "visitor_id", "site_salt", "ip").collect()
    rows = rows.with_columns(day_start=day_starts(rows["ts"], zone)).join(listed, ["ip", "day_start"], "semi")
    found = _poser_rows(rows.with_columns(reason=pl.lit("listed address")), zone)
    posers = pl.concat([found, judged.posers]).unique(["day_start", "visitor_id"], keep="first")
    return replace(judged, posers=posers.sort("day_start", "visitor_id"))


def indicator_offences(offences: pl.LazyFrame) -> pl.LazyFrame:
    return offences.filter(~pl.col("policy").is_in(_OF_ONE_CLIENT), "bannable").select("ip", "first_at")


def is_allowed(snapshot: Snapshot, ips: pl.Series) -> pl.Series:
    return Networks(snapshot.scan("decisions").filter(action="allow").collect()["target"]).touches(ips)


def _first_reasons(tests: Mapping[Any, Flags]) -> tuple[Flags, pl.DataFrame]:
    """Which rows pass a test, and for each of those the first one's `reason`, with its `kind` if it has one."""
    first = first_that_holds(list(tests.values()))
    passes = first < len(tests)
    reasons = {"reason": [str(each) for each in tests], "kind": [getattr(each, "kind", None) for each in tests]}
    return passes, pl.DataFrame(reasons).gather(first.compress(passes).astype(np.uint32))


def _owners(trails: Trails, chosen: Numbers) -> pl.DataFrame:
    owners = pl.DataFrame({"visitor_id": trails.visitor_id.take(chosen), "site_salt": trails.site_salt.take(chosen)})
    return owners.with_columns(pl.when(pl.col("site_salt") != 0).then("site_salt"))


def _posers_among(trails: Trails, chosen: Numbers, reasons: pl.DataFrame, zone: dt.tzinfo) -> pl.DataFrame:
    if not len(chosen):
        return NOTHING.posers
    found = _owners(trails, chosen).with_columns(reasons["reason"], day_start=trails.day_start.take(chosen))
    return _poser_rows(found, zone).sort("day_start", "visitor_id")


def _poser_rows(found: pl.DataFrame, zone: dt.tzinfo) -> pl.DataFrame:
    dates = {start: day_of(start, zone) for start in found["day_start"].unique()}
    day = pl.col("day_start").replace_strict(dates, default=None, return_dtype=pl.Date)
    return found.with_columns(pl.col("day_start").cast(TIMESTAMP), day=day).select(*POSERS)


def _verdict_rows(trails: Trails, rows: Numbers, reasons: pl.DataFrame) -> pl.DataFrame:
    if not len(rows):
        return NOTHING.verdicts
    times = pl.Series("ts", trails.t.take(rows) + trails.column("microsecond", rows)).cast(TIMESTAMP)
    found = _owners(trails, trails.trail.take(rows)).with_columns(
        times, *reasons, position=trails.column("position", rows)
    )
    return found.filter(trails.in_day.take(rows)).select(*VERDICTS).unique(["visitor_id", "ts", "position"])


def _route_change_rows(snapshot: Snapshot, settings: Settings, changes: pl.DataFrame) -> pl.DataFrame:
    """Each is a view of the referrer, by the client of the request that gave it away."""
    if changes.is_empty():
        return NOTHING.route_changes
    hits = snapshot.scan("hits", Periods.around(changes["t"]).files(snapshot.tables["hits"].files))
    is_near = (pl.col("visitor_id") ^ _WHOLE_SECOND).is_in((changes["visitor_id"] ^ changes["t"]).implode())
    witnesses = hits.filter(is_near, pl.col("referrer").is_not_null()).select(*ROUTE_CHANGES).collect()
    referrers = Coded.of(witnesses["referrer"])
    witnesses = (
        witnesses.with_columns(from_url=referrers.spread(Referrers(referrers.texts).url), t=_WHOLE_SECOND)
        .join(changes, ["visitor_id", "t", "from_url"], "inner")
        .sort("ts", "referrer", "source", "position")
        .unique(["visitor_id", "t", "from_url"], keep="first", maintain_order=True)
    )
    *_, paths, queries = split_urls(witnesses["referrer"].str.replace("#.*", ""))
    return witnesses.with_columns(
        paths,
        queries,
        PageNames(settings).where_not_the_path(paths, queries),
        referrer=pl.lit(None, pl.String),
        channel=pl.lit("internal"),
        kind=pl.lit("page"),
        kind_reason="reason",
        # It came before another page that the same second shows.
        ts=pl.when("is_earlier").then((pl.col("t") - 1).cast(TIMESTAMP)).otherwise("ts"),
    ).select(*ROUTE_CHANGES)
