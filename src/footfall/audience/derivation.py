"""Keeps its tables equal to a rebuild, by judging again each day that a changed hit reaches."""

from collections.abc import Callable

import msgspec
import polars as pl

from footfall.audience.judgement import (
    Judgement,
    indicator_offences,
    is_allowed,
    judge,
    judges_posers,
    together,
    with_listed_addresses,
)
from footfall.audience.site_groups import SiteGroup, site_groups
from footfall.audience.steps import INPUTS, Steps, summarise
from footfall.audience.trails import days_reached, with_margins
from footfall.base.parallel import side_by_side
from footfall.base.settings import Settings
from footfall.derived import UNSETTLED, Update
from footfall.derived.landmarks import landmarks
from footfall.derived.periods import Periods
from footfall.derived.replacing import replace_rows
from footfall.derived.summaries import FileSummaries
from footfall.store.snapshot import Snapshot
from footfall.store.transaction import Transaction

__all__ = ["TABLES", "fingerprint", "follow_decision", "judge_days", "summarise", "update"]

TABLES = ("verdicts", "route_changes", "posers")
_OWED_DAYS, _JUDGED_AT = "audience.owed_days", "audience.judged_at"
_LARGE_DAY_HITS = 20_000
_PART_HITS = 350_000  # days are judged about so many hits at a time, which the processor's cache can hold
# A stream waits a second for each so many hits of the day, so that judging it takes a small share of the time.
_HITS_PER_SECOND, _LONGEST_WAIT = 20_000, 600
Runner = Callable[[Snapshot, SiteGroup, list[Periods]], list[Judgement]]


def fingerprint(settings: Settings) -> str:
    zones = [(str(group.zone), sorted(group.salts)) for group in site_groups(settings)]
    return str((judges_posers(settings), zones, settings.tables.get("pages")))


def update(update: Update, runner: Runner | None = None) -> None:
    """A `runner` judges each part of the days elsewhere."""
    summaries = FileSummaries(update.snapshot, update.settings, summarise, INPUTS, update.ready)
    changed = _changed_minutes(update)
    for group in site_groups(update.settings):
        _update_group(update, group, changed, summaries, runner)
    if not update.may_wait:
        summaries.forget_all_but(days=1)


def _update_group(
    update: Update, group: SiteGroup, changed: Periods, summaries: FileSummaries[Steps], runner: Runner | None
) -> None:
    transaction, snapshot, zone = update.transaction, update.snapshot_with("offences"), group.zone
    owed = msgspec.json.decode(transaction.facts.pop(group.fact(_OWED_DAYS), "[]"), type=list[tuple[int, int]])
    days = days_reached(changed, zone).widened_to(Periods.of(owed)).whole_days(zone)
    days, later = days.split_at(_start_of_what_waits(update, group, days))
    if later:
        transaction.facts |= {group.fact(_OWED_DAYS): msgspec.json.encode(later.spans).decode(), UNSETTLED: "yes"}
        summaries.keep(with_margins(later).files(snapshot.tables["hits"].files))
    if days:
        judged = judge_days(snapshot, update.settings, group, days, summaries, runner)
        replace_rows(transaction, "posers", days, days.holds("day_start") & group.members, judged.posers)
        replace_rows(transaction, "verdicts", days, days.holds("ts") & group.members, judged.verdicts)
        replace_rows(transaction, "route_changes", days, days.holds("ts") & group.members, judged.route_changes)


def follow_decision(transaction: Transaction, settings: Settings) -> None:
    """Allowing an address makes people of the visitors there, and taking that back makes bots of them again."""
    snapshot = transaction.snapshot
    offences = indicator_offences(snapshot.scan("offences")).collect()
    changed = offences.filter(is_allowed(snapshot, offences["ip"]) != is_allowed(transaction.before, offences["ip"]))
    for group in site_groups(settings):
        days = Periods.around(changed["first_at"].dt.epoch()).whole_days(group.zone)
        for part in days.in_parts(snapshot.tables["hits"].files, group.zone):
            posers = judge_days(snapshot, settings, group, part).posers
            replace_rows(transaction, "posers", part, part.holds("day_start") & group.members, posers)


def judge_days(
    snapshot: Snapshot,
    settings: Settings,
    group: SiteGroup,
    days: Periods,
    summaries: FileSummaries[Steps] | None = None,
    runner: Runner | None = None,
) -> Judgement:
    files = snapshot.tables["hits"].files
    if runner:
        return together(runner(snapshot, group, list(days.in_parts(files, group.zone))))
    summaries = summaries or FileSummaries(snapshot, settings, summarise, INPUTS, {})
    summaries.of(with_margins(days).files(files))
    parts = [
        (part, summaries.of(with_margins(part).files(files))) for part in days.in_parts(files, group.zone, _PART_HITS)
    ]
    judged = together(side_by_side(lambda part: judge(snapshot, settings, group, *part), parts))
    return with_listed_addresses(judged, snapshot, group, days) if judges_posers(settings) else judged


def _changed_minutes(update: Update) -> Periods:
    hits = landmarks(update.snapshot, update.new["hits"] + update.gone["hits"], update.ready).select("ts")
    offences = indicator_offences(update.changed_rows("offences").lazy()).select(ts="first_at")
    return Periods.around_all(pl.concat([hits, offences]))


def _start_of_what_waits(update: Update, group: SiteGroup, days: Periods) -> int | None:
    """A visitor is judged against the rest of its day, which on a large site is too much work for every commit."""
    if not days or update.gone["hits"]:
        return None
    hits = sum(file.rows for file in days.files(update.snapshot.tables["hits"].files))
    can_wait = update.can_put_off(group.fact(_JUDGED_AT), min(hits / _HITS_PER_SECOND, _LONGEST_WAIT))
    if can_wait and (hits > _LARGE_DAY_HITS or update.must_wait):
        return days.spans[0][0]
    if update.more_follow and update.new["hits"]:  # most likely of the latest day
        latest = max(file.high or 0 for file in update.new["hits"])
        return Periods(((latest, latest + 1),)).whole_days(group.zone).spans[0][0]
    return None
