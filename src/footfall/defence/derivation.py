"""Keeps its tables equal to a rebuild, by judging again whatever time a changed hit can reach."""

import functools
import hashlib
import logging
from collections.abc import Iterable

import msgspec
import polars as pl

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.defence.days import with_day_after
from footfall.defence.exemptions import exempt_ranges, keeps_addresses
from footfall.defence.judge import Judge
from footfall.defence.listings import listings
from footfall.defence.policies import fewest_requests, unknown_field
from footfall.defence.scanner import UNLESS_SERVED
from footfall.defence.settings import SCANNER, DefenceSettings, defence_settings
from footfall.defence.summaries import summarise
from footfall.defence.verdicts import SERVED_FOR, WINDOW, strike_offences
from footfall.derived import Update
from footfall.derived.periods import ALL_TIME, MINUTE, Periods
from footfall.derived.replacing import replace_rows
from footfall.enrich.addresses import Networks
from footfall.enrich.probes import PATTERNS
from footfall.store.transaction import Transaction

__all__ = ["TABLES", "Judge", "fingerprint", "follow_decision", "indicators_may_fire", "summarise", "update"]

TABLES = ("offences", "listings", "strikes")
# Set once any hit has been critical. Until then, a policy that needs critical pages costs nothing.
_HAS_CRITICAL = "defence.has_critical"
_warn_once = functools.cache(logging.getLogger("footfall").warning)


def fingerprint(settings: Settings) -> str:
    defence = defence_settings(settings)
    patterns = PATTERNS.read_bytes()
    inputs = (defence.policies, defence.defaults, patterns, exempt_ranges(settings), keeps_addresses(settings))
    return hashlib.sha256(msgspec.json.encode((inputs, str(site_zone(settings))), order="sorted")).hexdigest()[:16]


def indicators_may_fire(judge: Judge) -> bool:
    """If not, there are no offences but those of the default policies, before the update or after it."""
    update = judge.update
    policies = defence_settings(update.settings).policies.values()
    if _HAS_CRITICAL in update.transaction.facts or not all(fewest_requests(each, critical=True) for each in policies):
        return True
    return bool(judge.files and judge.changed()["critical"].sum())


def update(update: Update, judge: Judge | None = None) -> None:
    if (judge := judge or Judge(update)).files:
        _update_offences(update.transaction, judge)
        judge.finish()


def _update_offences(transaction: Transaction, judge: Judge) -> None:
    update, defence = judge.update, defence_settings(judge.update.settings)
    changed = judge.changed()
    if changed["critical"].sum():
        transaction.facts[_HAS_CRITICAL] = "yes"
    judged = _judged_periods(judge, defence)
    found = [judge.policy_offences(name, periods) for name, periods in judged.items()]
    replaced = [(pl.col("policy") == name) & periods.holds("first_at") for name, periods in judged.items()]
    if defence.defaults:
        # Signs of use count on the next day too.
        zone = site_zone(update.settings)
        days = with_day_after(changed["day_start"], zone)
        reach = days.widened(after=SERVED_FOR + WINDOW).whole_days(zone)
        if len(ips := _update_strikes(transaction, judge, days, reach)):
            theirs = pl.col("ip").is_in(ips.implode())
            strikes = _strikes(transaction, reach.widened(before=WINDOW)).filter(theirs).collect()
            found.append(strike_offences(strikes, reach, functools.partial(_served, judge), update.settings))
            replaced.append(pl.col("policy").is_in(list(defence.defaults)) & theirs & reach.holds("first_at"))
            judged[SCANNER] = reach
    if judged:
        periods = functools.reduce(Periods.widened_to, judged.values())
        moved = replace_rows(transaction, "offences", periods, pl.any_horizontal(replaced), pl.concat(found))
        _relist(transaction, update.settings, moved["ip"])


def _update_strikes(transaction: Transaction, judge: Judge, days: Periods, reach: Periods) -> pl.Series:
    """Returns the addresses whose strikes changed, or who asked for a path that the changed hits show served."""
    asked = _strikes(transaction, reach).filter(pl.col("sign").is_in(UNLESS_SERVED)).select("ip", "path").collect()
    if len(asked):
        asked = asked.join(judge.served(asked["path"].unique(), judge.files), on="path", how="semi")
    rows, theirs = judge.strikes(days)
    moved = replace_rows(transaction, "strikes", days, theirs & days.holds("first_at"), rows)
    return pl.concat([moved["ip"], asked["ip"]]).unique()


def _strikes(transaction: Transaction, periods: Periods) -> pl.LazyFrame:
    files = periods.files(transaction.snapshot.tables["strikes"].files)
    return transaction.snapshot.scan("strikes", files).filter(periods.holds("first_at"))


def _served(judge: Judge, paths: pl.Series, periods: Periods) -> pl.DataFrame:
    return judge.served(paths, periods.files(judge.update.snapshot.tables["hits"].files))


def _judged_periods(judge: Judge, defence: DefenceSettings) -> dict[str, Periods]:
    """For each policy of indicators that can fire, the minutes whose windows hold a changed hit."""
    windows = {}
    for name, policy in defence.policies.items():
        if problem := unknown_field(judge.update.snapshot, policy):
            _warn_once("In the policy '%s', %s", name, problem)
        if _HAS_CRITICAL in judge.update.transaction.facts or not fewest_requests(policy, critical=True):
            windows[name] = policy.window_minutes * MINUTE
    if not windows:
        return {}
    changed = judge.changed_minutes()
    return {name: changed.widened(after=window) for name, window in windows.items()}


def follow_decision(transaction: Transaction, settings: Settings, targets: Iterable[str]) -> None:
    """Bring the entries of these addresses or ranges in line with `decisions`."""
    ips = transaction.snapshot.scan("offences").select(pl.col("ip").unique()).collect().to_series()
    _relist(transaction, settings, ips.filter(Networks(targets).touches(ips)))


def _relist(transaction: Transaction, settings: Settings, ips: pl.Series) -> None:
    if len(ips):
        theirs, snapshot = pl.col("ip").is_in(ips.unique().implode()), transaction.snapshot
        offences, decisions = snapshot.scan("offences").filter(theirs).collect(), snapshot.scan("decisions").collect()
        rows = listings(offences, decisions, defence_settings(settings).defaults)
        replace_rows(transaction, "listings", ALL_TIME, theirs, rows)
