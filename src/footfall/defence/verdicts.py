"""From strikes to offences: an address's points are added up over a week, so that going slowly does not help."""

from collections.abc import Callable

import numpy as np
import polars as pl

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.defence.indicators import Windows
from footfall.defence.login import SCRIPTED
from footfall.defence.offences import offences
from footfall.defence.scanner import DESCRIPTIONS, UNLESS_SERVED
from footfall.defence.settings import SCANNER, defence_settings
from footfall.defence.strikes import SHARED
from footfall.derived.arrays import Flags, Numbers, flags_of
from footfall.derived.periods import MINUTE, Periods
from footfall.model.schema import OFFENCES

DAY = 24 * 60 * MINUTE
WINDOW, SERVED_FOR = 7 * DAY, 30 * DAY
_LISTED_AT, _HELD_ABOVE = 100, 50
# No reader asks for these by accident, so even one holds an address that shows no sign of use.
_TELLING = ("software", SCRIPTED)
# Which of these paths were served in these periods, and on which days.
Served = Callable[[pl.Series, Periods], pl.DataFrame]


def strike_offences(strikes: pl.DataFrame, periods: Periods, served: Served, settings: Settings) -> pl.DataFrame:
    """The offences in `periods`. `strikes` are all those of some addresses, from a `WINDOW` before."""
    most = pl.col("points") * pl.when(pl.col("target").is_null()).then("requests").otherwise(1)
    may_fire = (most.sum() > _HELD_ABOVE - 1) | pl.col("sign").is_in(_TELLING).any()
    strikes = strikes.filter(may_fire.over("ip", "policy"))
    strikes = _without_served(strikes.with_columns(pl.col("first_at", "last_at").dt.epoch()), served, settings)
    found = [OFFENCES.to_frame()]
    for name, policy in defence_settings(settings).defaults.items():
        if len(own := strikes.filter(policy=name)):
            fired = _fired(own).filter(periods.holds("t"))
            found.append(offences(fired, _evidence(name), name, policy.minutes, settings))
    return pl.concat(found)


def _without_served(strikes: pl.DataFrame, served: Served, settings: Settings) -> pl.DataFrame:
    is_doubtful = pl.col("sign").is_in(UNLESS_SERVED)
    if (asked := strikes.filter(is_doubtful)).is_empty():
        return strikes
    periods = Periods.around(asked["first_at"]).widened(before=SERVED_FOR).whole_days(site_zone(settings))
    days = served(asked["path"].unique(), periods).sort("day_start")
    latest = strikes.sort("first_at").join_asof(
        days, left_on="first_at", right_on="day_start", by="path", tolerance=SERVED_FOR, check_sortedness=False
    )
    return latest.remove(is_doubtful & pl.col("day_start").is_not_null()).drop("day_start")


def _fired(strikes: pl.DataFrame) -> pl.DataFrame:
    """Each strike that lists or holds its address, at the first and the last of its requests."""
    rows = strikes.sort("ip", "first_at", "points", "sign", "path", "target", "doubt", "claim")
    windows = Windows(rows["ip"], rows["first_at"], WINDOW)
    doubt, everything = rows["doubt"], np.ones(rows.height, np.bool_)
    is_clear, is_unclaimed = flags_of(doubt.is_null()), flags_of(rows["claim"].is_null())
    rows = rows.with_columns(
        **_points(windows, rows, total=everything, clear=is_clear, unclaimed=is_clear & is_unclaimed),
        count=_count(windows, rows, everything),
        last_doubt=windows.latest(doubt),
        last_claim=windows.latest(rows["claim"]),
        shared=windows.latest(pl.select(pl.when(doubt.str.starts_with(SHARED)).then(doubt)).to_series()),
    )
    total, clear = pl.col("total"), pl.col("clear")
    too_few = pl.when(total >= _LISTED_AT).then("last_doubt").otherwise(pl.lit("too few to be sure"))
    is_telling = pl.col("sign").is_in(_TELLING) & pl.col("doubt").is_null() & pl.col("claim").is_null()
    fired = rows.filter((total >= _LISTED_AT) | (clear > _HELD_ABOVE) | is_telling).select(
        *("ip", "sign", "path", "target", "count"),
        t=pl.concat_list("first_at", "last_at"),
        score=total.clip(upper_bound=_LISTED_AT).round(1),
        doubt=pl.coalesce("shared", "doubt", pl.when(clear < _LISTED_AT).then(too_few)),
        claim=pl.when(pl.col("unclaimed") < _LISTED_AT).then("last_claim"),
    )
    return fired.explode("t")


def _points(windows: Windows, rows: pl.DataFrame, **counted: Flags) -> dict[str, pl.Series]:
    """The points in each window, for each choice of strikes. Few weights occur, so each is counted by itself."""
    totals, weights = {name: np.zeros(rows.height) for name in counted}, rows["points"].to_numpy()
    for points in np.unique(weights):
        # Each choice is within the one before, so the same number of strikes is the same strikes.
        by_size: dict[int, Numbers | float] = {0: 0.0}
        for name, counts in counted.items():
            chosen = counts & (weights == points)
            if (size := int(chosen.sum())) not in by_size:
                by_size[size] = points * _count(windows, rows, chosen)
            totals[name] += by_size[size]
    return {name: pl.Series(total).round(6) for name, total in totals.items()}


def _count(windows: Windows, rows: pl.DataFrame, chosen: Flags) -> Numbers:
    """Probes count once for each target. Logins have none, and count by their requests."""
    if rows["target"].filter(chosen).count():
        return windows.distinct(rows["target"], chosen)
    return windows.count(rows["requests"].to_numpy() * chosen)


def _evidence(policy: str) -> pl.Expr:
    count, sign = pl.col("count"), pl.col("sign")
    plural = pl.when(count > 1).then(pl.lit("s")).otherwise(pl.lit(""))
    if policy == SCANNER:
        shown = pl.when(sign == "attack").then("target").otherwise("path").str.head(100)
        return pl.format("{} probe{}, such as {}: {}", count, plural, sign.replace_strict(DESCRIPTIONS), shown)
    return pl.format("{} login attempt{}, such as at {}", count, plural, pl.col("path").str.head(100))
