"""What a suspect request is a sign of, and what sort of client sent it from where."""

import polars as pl

from footfall.derived.periods import MINUTE
from footfall.enrich import probes
from footfall.enrich.crawler_identity import CRAWLER_PURPOSES
from footfall.enrich.memo import Memo

COLUMNS = (
    *("ip", "user_agent", "method", "path", "query", "status", "bytes", "referrer", "channel"),
    *("is_bot", "bot_purpose", "bot_name"),
)
_STATUS, _METHOD, _PATH, _KIND = pl.col("status"), pl.col("method"), pl.col("plain"), pl.col("probe")
SUCCEEDED = _STATUS.is_between(200, 299) | (_STATUS == 304)
NONE = pl.DataFrame(
    schema={
        **{"day_start": pl.Int64, "ip": pl.String, "visitor_id": pl.Int64},
        **dict.fromkeys(("path", "sign", "payload"), pl.String),
        **{"may_exist": pl.Boolean, "size": pl.Int32},
        **dict.fromkeys(("client", "claim", "origin"), pl.String),
        **dict.fromkeys(("minute", "first_at", "last_at", "requests"), pl.Int64),
    }
)


def described(hits: pl.DataFrame) -> pl.DataFrame:
    """A row for each minute of requests that tell the same.

    Beside `COLUMNS`, the hits have `day_start`, `visitor_id`, `t`, their path's `probe`, and the flags `is_attempt`,
    `has_attack` and `is_always_suspect`.
    """
    hits = hits.with_columns(*_BY_AGENT(hits["user_agent"]), plain=probes.plain_path(pl.col("path")))
    # Patterns cost as much on a row that does not need them, and most runs of hits have no login to judge.
    has_attempts, has_referrers = hits["is_attempt"].any(), hits["referrer"].count() > 0
    # A redirect or a demand to log in may mean that the path exists, though not for a dot file at the root.
    is_sent_on = ((_STATUS // 100 == 3) | (_STATUS == 401)) & ~_PATH.str.starts_with("/.")
    rows = hits.lazy().select(
        *("day_start", "ip", "visitor_id", "t"),
        path=pl.col("path").fill_null("").str.head(200),
        sign=pl.when("is_attempt").then(_login_outcome()).otherwise(_PROBE_SIGN) if has_attempts else _PROBE_SIGN,
        # Each different payload is another probe.
        payload=pl.when("has_attack").then(pl.col("query").str.head(200)),
        may_exist=(SUCCEEDED | is_sent_on).fill_null(False),
        # Sizes within a quarter of each other are mostly one page.
        size=pl.when("is_attempt", SUCCEEDED).then((pl.col("bytes").clip(1).log(1.25)).cast(pl.Int32)),
        client=_CLIENT,
        claim=pl.when(pl.col("bot_purpose").is_in(CRAWLER_PURPOSES)).then("bot_name"),
        origin=_origin(has_attempts) if has_referrers else pl.lit(None, pl.String),
    )
    return (
        rows.drop_nulls("sign")
        .group_by(pl.exclude("t"), minute=pl.col("t") // MINUTE)
        .agg(first_at=pl.col("t").min(), last_at=pl.col("t").max(), requests=pl.len().cast(pl.Int64))
        .collect(engine="in-memory")
    )


def _describe_agents(agents: pl.Series) -> pl.DataFrame:
    agent = pl.col("agent")
    return (
        agents.str.to_lowercase()
        .to_frame("agent")
        .select(
            says_app=probes.matches(agent, "apps"),
            says_browser=agent.str.starts_with("mozilla/") | agent.str.starts_with("opera/"),
            says_link_checker=probes.matches(agent, "link_checkers"),
            says_scanner=probes.matches(agent, "scanners"),
            says_crawler=agent.str.contains("bot|spider|crawl|archiv|https?:|@"),
            says_mozilla=agent.str.starts_with("mozilla"),
        )
    )


_BY_AGENT = Memo(_describe_agents)
_CLIENT = (
    pl.when(pl.col("says_app") | pl.col("query").str.starts_with("for=jetpack"))
    .then(pl.lit("app"))
    .when(~pl.col("is_bot"), "says_browser")
    .then(pl.lit("browser"))
    .when("says_link_checker")
    .then(pl.lit("crawler"))
    .when(
        (pl.col("is_bot") & pl.col("bot_name").is_null()) | (pl.col("bot_purpose") == "tool") | pl.col("says_scanner")
    )
    .then(pl.lit("tool"))
    .when(pl.col("user_agent").is_null())
    .then(pl.lit("not logged"))
    .when("is_bot", "says_crawler")
    .then(pl.lit("crawler"))
    .when("says_mozilla")  # a poor copy of a browser's
    .then(pl.lit("tool"))
    .otherwise(pl.lit("other"))
)
# To a client that stores files, `.env` is a file like any other.
_READS = _METHOD.is_in(["GET", "HEAD", "POST"]).fill_null(True)
_PROBE_SIGN = (
    pl.when("has_attack")
    .then(pl.lit("attack"))
    .when(_METHOD == "CONNECT", _STATUS.is_in([400, 404, 405]))
    .then(pl.lit("tunnel"))
    .when(_READS, _KIND == "software", _STATUS.is_between(200, 399))
    .then(pl.lit("sweep"))
    .when(_KIND == "guess", pl.col("query").str.ends_with("go-get=1"))  # Go tries each prefix of a module's name
    .then(None)
    .when(_READS, pl.col("is_always_suspect") | (_KIND == "software") | _STATUS.is_in([404, 406, 410, 444]))
    .then(_KIND)
)


def _origin(has_attempts: bool) -> pl.Expr:
    referrer = pl.col("referrer")
    is_referred = referrer.str.contains("^https?://") & ~probes.refers_to_itself(referrer, pl.col("path"))
    is_its_own = ~is_referred.fill_null(False)
    if has_attempts:
        # A login form is often on another path than its action, and the site's own host may not be known yet.
        is_its_own |= pl.col("is_attempt") & probes.matches(referrer.str.replace("[?#].*", ""), "login", "endpoints")
    return (
        pl.when(referrer.is_null())
        .then(None)
        .when(is_its_own)
        .then(pl.lit("itself"))
        .when(pl.col("channel") != "internal")
        .then(pl.lit("another site"))
        .when(referrer.str.contains("^https?://[^/]+/."))
        .then(pl.lit("page"))
        .otherwise(pl.lit("home"))
    )


def _login_outcome() -> pl.Expr:
    """`failed`, `accepted`, or `unsure` where sites answer a right and a wrong password alike."""
    is_wrong = (
        (_STATUS >= 400)
        | probes.matches(_PATH, "login", "for_programs")
        | (probes.matches(_PATH, "login", "redirects_when_right") & ~_STATUS.is_in([302, 303]))
        | ((_STATUS == 200) & ~probes.matches(_PATH, "login", "api"))
    )
    return (
        pl.when(_STATUS >= 500)  # while a site is down, everyone tries again
        .then(None)
        .when(is_wrong)
        .then(pl.lit("failed"))
        .when(_STATUS.is_in([201, 204]) | probes.matches(_PATH, "login", "redirects_when_right"))
        .then(pl.lit("accepted"))
        .otherwise(pl.lit("unsure"))
    )
