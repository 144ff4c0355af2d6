"""From summaries to rows of `strikes`: suspect requests, weighed against the signs of real use at their address."""

from collections.abc import Sequence

import polars as pl

from footfall.base.settings import Settings
from footfall.base.zones import site_zone
from footfall.defence import login, scanner
from footfall.defence.days import ADDRESS, VISITOR, lasting_two_days, numbered
from footfall.defence.exemptions import exempt_networks
from footfall.defence.settings import LOGIN, SCANNER, defence_settings
from footfall.defence.summaries import USE, Summary
from footfall.derived.periods import Periods
from footfall.enrich.probes import KNOWN_PROBES
from footfall.model.schema import STRIKES
from footfall.store.table import TIMESTAMP

SHARED = "shared"  # how a doubt begins that is about the address, and so outlasts the day
_CROWD = 5  # visitors who got anything at all
_PROXY_CLIENTS = 3


def find_strikes(
    summaries: Sequence[Summary], days: Periods, settings: Settings, ips: pl.Series | None = None
) -> pl.DataFrame:
    """The strikes on these days, of everyone or of `ips`. `summaries` cover the days and the day before each."""
    suspects = pl.concat(summary.suspects for summary in summaries)
    if suspects.is_empty():
        return STRIKES.to_frame()
    suspects = suspects.filter(days.holds("day_start"))
    if ips is not None:
        suspects = suspects.filter(pl.col("ip").is_in(ips.implode()))
    suspects = scanner.without_own_software(suspects)
    addresses = suspects["ip"].unique()
    if len(addresses):
        addresses = addresses.filter(~exempt_networks(settings).touches(addresses))
    if addresses.is_empty():
        return STRIKES.to_frame()
    theirs, defence = pl.col("ip").is_in(addresses.implode()), defence_settings(settings)
    # An office is still an office in the hours after midnight.
    use = lasting_two_days(pl.concat(summary.use for summary in summaries).filter(theirs), site_zone(settings))
    requests = _with_use(numbered(suspects.filter(theirs).lazy()), numbered(use.lazy())).collect(engine="in-memory")
    is_attempt = pl.col("sign").is_in(login.OUTCOMES)
    weighed = {}
    if SCANNER in defence.defaults and len(probes := requests.filter(~is_attempt)):
        weighed[SCANNER] = scanner.weigh(probes, defence.scanner)
    if LOGIN in defence.defaults and len(attempts := requests.filter(is_attempt)):
        weighed[LOGIN] = login.weigh(attempts, defence.login)
    found = pl.collect_all((_as_strikes(rows, policy) for policy, rows in weighed.items()), engine="in-memory")
    return pl.concat([STRIKES.to_frame(), *found])


def _with_use(suspects: pl.LazyFrame, use: pl.LazyFrame) -> pl.LazyFrame:
    """Adds the counts of each visitor's own use, and as `crowd` the doubt that others at its address raise."""
    visitors = use.group_by(VISITOR).agg(pl.first(ADDRESS), pl.col(*USE).sum().cast(pl.Int64), pl.col("is_bot").any())
    accused = suspects.filter(pl.col("sign").is_in([*KNOWN_PROBES, "script", "sweep", "failed", "unsure"]))
    bystanders = visitors.filter(~pl.col("is_bot"), pl.col("pages") + pl.col("served") > 0).join(
        accused, on=VISITOR, how="anti"
    )
    people = bystanders.group_by(ADDRESS).agg(others=pl.len(), has_person=scanner.USES_THE_SITE.any())
    clients = use.filter(pl.col("pages") + pl.col("served") > 0).group_by(ADDRESS)
    forwarding = clients.agg(clients=pl.col("forwarded").drop_nulls().n_unique())
    crowd = (
        pl.when(pl.col("clients") >= _PROXY_CLIENTS)
        .then(
            pl.format(f"{SHARED} by {{}} clients of a proxy; if it is yours, add --trusted-proxy {{}}", "clients", "ip")
        )
        .when(pl.col("others") >= _CROWD)
        .then(
            pl.format(
                f"{SHARED} with {{}} other visitors; if it is your proxy, add --trusted-proxy {{}}", "others", "ip"
            )
        )
        .when("has_person")
        .then(pl.lit(f"{SHARED} with someone who uses the site"))
    )
    return (
        suspects.join(visitors.drop("is_bot", ADDRESS), on=VISITOR, how="left")
        .join(people, on=ADDRESS, how="left")
        .join(forwarding, on=ADDRESS, how="left")
        .with_columns(pl.col(*USE).fill_null(0), crowd=crowd)
    )


def _as_strikes(weighed: pl.LazyFrame, policy: str) -> pl.LazyFrame:
    """`weighed` has the `points` of one request."""
    is_forged = (pl.col("client") == "browser") & (pl.col("origin") == "another site")
    doubt = pl.coalesce(
        "crowd", pl.when(is_forged).then(pl.lit("a browser sent these from another site's page")), "doubt"
    )
    return (
        weighed.with_columns(doubt=doubt)
        .group_by("ip", "minute", "sign", "target", "path", "points", "doubt", "claim")
        .agg(
            pl.col("first_at").min().cast(TIMESTAMP), pl.col("last_at").max().cast(TIMESTAMP), pl.col("requests").sum()
        )
        .with_columns(policy=pl.lit(policy))
        .select(STRIKES.names())
        .sort("first_at", "ip")
    )
