"""Running policies over history without storing anything."""

import tomllib

import polars as pl

from footfall.base.errors import UsageError
from footfall.base.settings import Settings, checked
from footfall.base.zones import site_zone
from footfall.defence import derivation
from footfall.defence.days import with_day_before
from footfall.defence.listings import listings
from footfall.defence.policies import policy_offences, requests, scores, unknown_field
from footfall.defence.served import served_days
from footfall.defence.settings import DefenceSettings, Policy, defence_settings
from footfall.defence.strikes import find_strikes
from footfall.defence.summaries import inputs, summarise
from footfall.defence.verdicts import strike_offences
from footfall.derived import fact_of
from footfall.derived.periods import ALL_TIME, MINUTE, Periods
from footfall.derived.summaries import FileSummaries
from footfall.model.schema import OFFENCES, STRIKES
from footfall.store.snapshot import Snapshot
from footfall.store.table import TIMESTAMP


def with_policies(settings: Settings, toml: str) -> Settings:
    """The settings with the `[defence]` section of this text in place of their own, whose allow list stays."""
    try:
        section = tomllib.loads(toml.removeprefix("\ufeff"))["defence"]
    except KeyError:
        raise UsageError("The policies to try have no [defence] section. Start with [defence.policies.NAME].") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The policies to try are not valid TOML: {error}.") from error
    tried = checked(section, DefenceSettings, "The policies to try, section [defence]")
    allow = [*defence_settings(settings).allow, *tried.allow]
    return Settings(settings.folder, settings.tables | {"defence": section | {"allow": allow}})


def dry_run(snapshot: Snapshot, settings: Settings, in_force: Settings | None = None) -> pl.DataFrame:
    """The rows that `listings` would have under these settings. What they share with those `in_force` is stored."""
    defence, files = defence_settings(settings), snapshot.tables["hits"].files
    for policy in defence.policies.values():
        _check_fields(snapshot, policy)
    offences = [
        OFFENCES.to_frame(),
        *(policy_offences(snapshot, settings, name, ALL_TIME) for name in defence.policies),
    ]
    if in_force and _has_default_offences(snapshot, in_force, settings):
        offences.append(snapshot.scan("offences").filter(pl.col("policy").is_in(list(defence.defaults))).collect())
    elif defence.defaults:
        zone, columns, strikes = site_zone(settings), inputs(snapshot.tables["hits"].schema), [STRIKES.to_frame()]
        for days in ALL_TIME.in_parts(files, zone):
            summaries = FileSummaries(snapshot, settings, summarise, columns, {})
            strikes.append(find_strikes(summaries.of(with_day_before(days, zone).files(files)), days, settings))

        def served(paths: pl.Series, periods: Periods) -> pl.DataFrame:
            return served_days(snapshot, periods.files(files), paths, zone)

        offences.append(strike_offences(pl.concat(strikes), ALL_TIME, served, settings))
    return listings(pl.concat(offences), snapshot.scan("decisions").collect(), defence.defaults)


def _has_default_offences(snapshot: Snapshot, in_force: Settings, tried: Settings) -> bool:
    """Whether the default policies would find just what they have found."""
    ours, theirs = (defence_settings(each) for each in (in_force, tried))
    is_current = snapshot.facts.get(fact_of(derivation)) == derivation.fingerprint(in_force)
    is_whole = snapshot.condition("hits") is True
    return is_current and is_whole and (ours.defaults, set(ours.allow)) == (theirs.defaults, set(theirs.allow))


def indicators(snapshot: Snapshot, policy: Policy, ip: str) -> pl.DataFrame:
    _check_fields(snapshot, policy)
    times = requests(snapshot, ALL_TIME).filter(ip=ip).select(pl.col("ts").dt.epoch()).collect().to_series()
    if times.is_empty():
        raise UsageError(f"{ip} made no request, assets aside. Check the address.")
    parts = [
        scores(requests(snapshot, part.widened(before=policy.window_minutes * MINUTE)), pl.Series([ip]), policy).filter(
            part.holds("t")
        )
        for part in Periods.around(times).in_parts(snapshot.tables["hits"].files)
    ]
    return pl.concat(parts).select(pl.col("t").cast(TIMESTAMP).alias("ts"), *policy.indicators, "score")


def _check_fields(snapshot: Snapshot, policy: Policy) -> None:
    if problem := unknown_field(snapshot, policy):
        raise UsageError(problem)
