"""From offences, and what was decided about their addresses, to rows of `listings`."""

from collections.abc import Collection

import polars as pl

from footfall.enrich.addresses import Networks, ban_targets
from footfall.model.schema import LISTINGS

_IP, _POLICY, _STATUS, _EXPIRY = pl.col("ip"), pl.col("policy"), pl.col("status"), pl.col("expires_at")
_SERIES = ("ip", "policy", "status")
_REMEMBERED = "30d"  # for so long an entry makes the next ones longer
_MOST_DOUBLINGS = 6


def listings(offences: pl.DataFrame, decisions: pl.DataFrame, defaults: Collection[str]) -> pl.DataFrame:
    """`offences` are all those of some addresses. Offences that begin before the last one expires make one entry.

    `defaults` names the policies that weigh strikes.
    """
    if offences.is_empty():
        return LISTINGS.to_frame()
    cleared = Networks(decisions.filter(pl.col("action").is_in(["allow", "verified"]))["target"])
    decisions = decisions.with_columns(ip=ban_targets(decisions["target"]))
    is_default = _POLICY.is_in(list(defaults))
    rows = _with_status(offences.filter(~cleared.touches(offences["ip"])).lazy(), decisions, is_default)
    # An unlisting ends what came before it. A later offence lists the address again.
    unlistings = decisions.lazy().filter(action="unlist").select("ip", "decided_at").sort("decided_at")
    rows = rows.sort("last_at").join_asof(
        unlistings, left_on="last_at", right_on="decided_at", by="ip", strategy="forward", check_sortedness=False
    )
    rows = _lengthened(rows.sort(*_SERIES, "first_at"), is_default & (_STATUS == "listed"))
    rows = _without_preludes(rows.with_columns(expires_at=pl.min_horizontal(_EXPIRY, "decided_at")))
    return (
        rows.sort(*_SERIES, "first_at")
        .with_columns(entry=_opens().cum_sum())
        .group_by("entry")
        .agg(
            pl.col(_SERIES).first(),
            pl.col("score", "expires_at").max(),
            pl.col("evidence", "reason").sort_by("score", "first_at").last(),
            claims_to_be=pl.col("claim").max(),
            listed_at=pl.col("first_at").min(),
        )
        .select(LISTINGS.names())
        .sort("listed_at", "ip", "policy", "status")
        .collect(engine="in-memory")
    )


def _with_status(offences: pl.LazyFrame, decisions: pl.DataFrame, is_default: pl.Expr) -> pl.LazyFrame:
    def was(*actions: str) -> pl.Expr:
        return _IP.is_in(decisions.filter(pl.col("action").is_in(actions))["ip"].implode())

    # Indicators see only a few minutes, so for them a claim made at any time counts.
    claim = pl.when(is_default).then("claim").otherwise(pl.col("claim").max().over("ip"))
    unchecked = pl.when(~was("refuted")).then(pl.format("it claims to be {}, which has not been checked", "claim"))
    reason = (
        pl.when(~pl.col("bannable"))
        .then(pl.lit("the address is masked, or is a host name"))
        .when(~was("confirmed"))
        .then(pl.coalesce("doubt", unchecked))
    )
    status = (
        pl.when(~pl.col("bannable")).then(pl.lit("no address")).when(pl.col("reason").is_null()).then(pl.lit("listed"))
    )
    rows = offences.with_columns(claim=claim).with_columns(reason=reason)
    return rows.with_columns(status=status.otherwise(pl.lit("held")))


def _opens() -> pl.Expr:
    return (pl.col("first_at") >= _EXPIRY.cum_max().shift()).over(_SERIES).fill_null(True)


def _lengthened(offences: pl.LazyFrame, applies: pl.Expr) -> pl.LazyFrame:
    """Each return doubles the ban. An unlisting is a pardon, and starts the count again."""
    returns = pl.col("opens").rolling_sum_by("first_at", _REMEMBERED).over(*_SERIES, "decided_at")
    factor = pl.lit(2, pl.Int64).pow((returns - 1).clip(0, _MOST_DOUBLINGS))
    longer = pl.col("last_at") + pl.duration(
        microseconds=(_EXPIRY - pl.col("last_at")).dt.total_microseconds() * factor
    )
    rows = offences.with_columns(opens=_opens().cast(pl.Int64))
    return rows.with_columns(expires_at=pl.when(applies).then(longer).otherwise(_EXPIRY))


def _without_preludes(offences: pl.LazyFrame) -> pl.LazyFrame:
    """A hold that would only run into a ban is not an entry of its own."""
    ban = pl.when(_STATUS == "listed").then("first_at").backward_fill().over("ip", "policy")
    return offences.sort("ip", "policy", "first_at").remove((_STATUS == "held") & (ban < _EXPIRY))
