"""The built-in tables. Rules and log formats may add columns to `hits`, and the store widens it for them."""

import polars as pl

from footfall.store.table import TIMESTAMP, Declared

FORMAT_1_FACT = "footfall.analytics.sessions"  # a warehouse has it until it is upgraded
SCRIPT_TABLE_FACT = "jobs.table."  # a table is a script's if it has this fact, which lists its partition columns
EXTRA_PREFIX = "extra_"  # a logged field that Footfall has no column for
CAMPAIGN_COLUMNS = ("utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content")
FETCH_COLUMNS = ("fetch_dest", "fetch_mode", "prefetch", "requested_with", "response_type")  # logged headers


def _text(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


# Where a row came from. `position` is a byte offset or a Kafka offset.
ORIGIN = {"source": pl.String(), "position": pl.Int64(), "import_id": pl.Int32()}

# Which site a row is on: see `model.sites`. `host_given` marks a host that the operator gave for the line's log.
PLACEMENT = {"host_given": pl.Boolean(), "claimed_site": pl.String(), "site_salt": pl.Int64()}

# What a session or a daily active takes from its first hit, together with any columns that rules make.
ATTRIBUTES = {
    **_text("ip", "host", "claimed_site", "user_agent", "device_id", "user_id", "country", "province", "city", "isp"),
    **_text("browser", "os", "device"),
    "is_bot": pl.Boolean(),
    **_text("bot_class", "bot_purpose", "bot_name", "referrer", "channel", "referrer_name", *CAMPAIGN_COLUMNS),
}

HITS = pl.Schema(
    {
        "ts": TIMESTAMP,
        **_text("ip", "method", "host", "path", "query"),
        "status": pl.Int16(),
        "bytes": pl.Int64(),
        "duration_ms": pl.Float64(),
        **_text("referrer", "user_agent", "kind", "kind_reason"),
        "page_name": pl.String(),  # NULL where the page is called by its path
        **_text(*FETCH_COLUMNS),
        "visitor_id": pl.Int64(),
        **ATTRIBUTES,
        **_text("session_cookie", "login_cookie", "peer", "forwarded_for", "server"),
        **_text("crawler_status", "cdn"),  # `cdn` is one that forwarded the hit, and that the operator has not named
        "cdn_trusted": pl.Boolean(),
        "connections": pl.Int32(),
        "critical": pl.Boolean(),
        "utc_offset": pl.Int16(),  # minutes east of UTC, as the line states them
        **PLACEMENT,
        **_text("rules_version"),
        **ORIGIN,
    }
)

# The view of this name adds `session_id`, which follows from the other columns and would be a fifth of their size.
SESSIONS = pl.Schema(
    {
        "visitor_id": pl.Int64(),
        "started_at": TIMESTAMP,
        "ended_at": TIMESTAMP,
        "page_views": pl.Int64(),
        **_text("entry_path", "exit_path", "session_cookie"),
        **_text("entry_page", "exit_page"),  # NULL as `page_name` is
        **ATTRIBUTES,
        "entry_source": pl.String(),
        "entry_position": pl.Int64(),
        "exit_source": pl.String(),
        "exit_position": pl.Int64(),
    }
)

LINKS = pl.Schema(
    {
        **ORIGIN,
        "server": pl.String(),
        "minute": TIMESTAMP,
        "messages": pl.Int64(),
        "connections": pl.Int32(),
        "last_ts": TIMESTAMP,
    }
)

# One row for each start, page, display, action and error that an app reports. `nth` is its place in its list, from 0.
EVENTS = pl.Schema(
    {
        "ts": TIMESTAMP,
        "type": pl.String(),
        "visitor_id": pl.Int64(),
        **_text("device_id", "user_id", "province_id", "app_channel", "brand", "model", "os", "os_version"),
        "app_version": pl.String(),
        "is_new": pl.Boolean(),
        **_text("page_id", "last_page_id", "item", "item_type", "source_type", "entry", "open_ad_id"),
        **_text("display_type", "pos_id", "action_id", "error_code", "error_message"),
        **dict.fromkeys(("during_time", "loading_time", "open_ad_ms", "open_ad_skip_ms", "display_order"), pl.Int64()),
        "host": pl.String(),
        **PLACEMENT,
        **ORIGIN,
        "nth": pl.Int64(),
    }
)

LINE_COUNTS = ("lines", "stored", "filtered", "rejected", "skipped", "copies")

# The ledger: one row for each stretch of a source that was read, from `start` up to `end`.
READS = pl.Schema(
    {
        **_text("source", "name"),
        "import_id": pl.Int32(),
        "read_at": TIMESTAMP,
        "start": pl.Int64(),
        "end": pl.Int64(),
        # A last line without a newline: it counts until the whole line replaces it, and the position stays at `start`.
        "provisional": pl.Boolean(),
        **dict.fromkeys(LINE_COUNTS, pl.Int64()),
        **_text("format", "format_spec", "next_format_spec"),
        # Digests by which a file is recognised: its first line, the bytes before `end`, its archive.
        **_text("head", "tail", "archive"),
        # `label` is a digest of `--source`. `state` is NULL unless a repair has left the stretch to be read again.
        **_text("encoding", "label", "state"),
    }
)

# Probes and failed logins, by address and minute. A `target` counts once, however often it is asked for.
STRIKES = pl.Schema(
    {
        **_text("ip", "policy", "sign", "target", "path"),
        **dict.fromkeys(("first_at", "last_at"), TIMESTAMP),
        "requests": pl.Int64(),
        "points": pl.Float64(),
        **_text("doubt", "claim"),
    }
)

# One row for each policy, address and minute in which the policy fired. One with a `doubt` bans nobody.
OFFENCES = pl.Schema(
    {
        **_text("ip", "policy"),
        "bannable": pl.Boolean(),
        **dict.fromkeys(("first_at", "last_at", "expires_at"), TIMESTAMP),
        "score": pl.Float64(),
        **_text("evidence", "claim", "doubt"),
    }
)

# Each stretch of time for which a policy listed an address. Only the status `listed` is ever exported.
LISTINGS = pl.Schema(
    {
        **_text("ip", "policy", "status"),
        "score": pl.Float64(),
        "evidence": pl.String(),
        **dict.fromkeys(("listed_at", "expires_at"), TIMESTAMP),
        **_text("claims_to_be", "reason"),
    }
)

# Visitors taken for bots on a day by their behaviour. `day_start` is when that day began in the site's zone.
POSERS = pl.Schema(
    {"visitor_id": pl.Int64(), "day": pl.Date(), "reason": pl.String(), "day_start": TIMESTAMP, "site_salt": pl.Int64()}
)

# Hits that look like page views, and that their neighbours show to be of another kind.
VERDICTS = pl.Schema(
    {
        "ts": TIMESTAMP,
        "visitor_id": pl.Int64(),
        "position": pl.Int64(),
        **_text("kind", "reason"),
        "site_salt": pl.Int64(),
    }
)

# Page views that loaded no document. `source` and `position` are those of the request that gave each away.
ROUTE_CHANGES = pl.Schema(
    {
        name: HITS[name]
        for name in (
            *("ts", "visitor_id", "path", "query", "page_name", "kind", "kind_reason", "session_cookie"),
            *(name for name in ATTRIBUTES if name not in ("referrer_name", *CAMPAIGN_COLUMNS)),
            *("source", "position", "site_salt"),
        )
    }
)

# What operators and DNS checks said of an address or range: allow, unlist, confirmed, verified or refuted.
DECISIONS = pl.Schema({"decided_at": TIMESTAMP, **_text("action", "target", "name")})

# Who was erased, as keyed digests: each person up to a time, and each of their lines. It cannot be derived.
ERASURES = pl.Schema({**_text("kind", "digest"), "until": TIMESTAMP, "source": pl.String(), "position": pl.Int64()})

# What each large file of hits holds of each source and host. `low` and `high` are microseconds since 1970.
SITE_CENSUS = pl.Schema(
    {
        **_text("file", "source", "host"),
        **PLACEMENT,
        **dict.fromkeys(("hits", "errors", "served", "people", "low", "high"), pl.Int64()),
        "is_browsed": pl.Boolean(),
        "callers": pl.List(pl.String()),
    }
)

# The stored summaries of `analytics.summaries`. A file holds one summary, and has only that one's columns.
SUMMARY_ROWS, SUMMARY_BLOCKS = "summary_rows", "summary_blocks"
_SUMMED = pl.Schema(
    {
        **_text("claimed_site", "host", "path", "page", "kind", "kind_reason", "linked_from", "not_found_cause"),
        **_text("entry_page", "exit_page", "channel", "referrer_name", "utm_source", "utm_campaign"),
        **_text("ip", "country", "province", "city", "isp", "browser", "os", "device"),
        **_text("bot_class", "bot_purpose", "bot_name", "crawler_status"),
        "status": pl.Int16(),
        **dict.fromkeys(("is_bot", "_is_new", "_has_parameters"), pl.Boolean()),
        **dict.fromkeys(("visitor_id", "_hour", "_day", "_judged_day", "_session"), pl.Int64()),
        **dict.fromkeys(("_count", "_clicks", "_timed", "_bounces", "_views"), pl.Int64()),
        **dict.fromkeys(("_bytes", "_total_ms", "_longest_ms", "_microseconds"), pl.Float64()),
        **dict.fromkeys(("_path_rows", "_sizes"), pl.Binary()),
    }
)
_BLOCKS = pl.Schema(
    {
        **_text("table", "zones", "files", "sessions"),
        "is_large": pl.Boolean(),
        "sources": pl.List(pl.String()),
        "days": pl.List(pl.Int64()),
        **dict.fromkeys(("definition", "judged"), pl.Int64()),
    }
)

WAITING = "session_fragments"  # what a stream has yet to join to `sessions`

TABLES = {
    "reads": Declared(READS),
    "hits": Declared(HITS, ("ts",)),
    "rejects": Declared(pl.Schema({**ORIGIN, "read_at": TIMESTAMP, **_text("reason", "line")}), ("read_at",)),
    # Counts for a stretch of lines, which is at `position`: hits that each filter dropped, and each server's messages.
    "filtered": Declared(pl.Schema({**ORIGIN, "rule": pl.String(), "hits": pl.Int64()})),
    "links": Declared(LINKS, ("minute",)),
    "events": Declared(EVENTS, ("ts",)),
    # Lines that count once because another log holds them too, each with the place of the hit that stands for it.
    "copies": Declared(
        pl.Schema({**ORIGIN, "ts": TIMESTAMP, "original_source": pl.String(), "original_position": pl.Int64()}), ("ts",)
    ),
    # The digests of idempotency keys that came with posted lines.
    "receipts": Declared(pl.Schema({**ORIGIN, "read_at": TIMESTAMP, "key": pl.String()}), ("read_at",)),
    "looked_up_users": Declared(pl.Schema({**_text("user_id", "gender"), "birthday": pl.Date()})),
    "looked_up_provinces": Declared(pl.Schema(_text("province_id", "name", "area_code", "iso_code", "iso_3166_2"))),
    "sessions": Declared(SESSIONS, ("started_at", "ended_at")),
    WAITING: Declared(SESSIONS, ("started_at", "ended_at")),
    "strikes": Declared(STRIKES, ("first_at",)),
    "offences": Declared(OFFENCES, ("first_at",)),
    "listings": Declared(LISTINGS, ("listed_at", "expires_at")),
    "posers": Declared(POSERS, ("day_start",)),
    "verdicts": Declared(VERDICTS, ("ts",)),
    "route_changes": Declared(ROUTE_CHANGES, ("ts",)),
    "site_census": Declared(SITE_CENSUS),
    SUMMARY_ROWS: Declared(_SUMMED, keeps_files=True),
    SUMMARY_BLOCKS: Declared(_BLOCKS),
    "decisions": Declared(DECISIONS),
    "erasures": Declared(ERASURES),
}


# The tables whose rows come straight from lines, and carry their `ORIGIN`.
FED_TABLES = tuple(name for name, table in TABLES.items() if ORIGIN.keys() <= table.schema.keys())


def rule_columns(schema: pl.Schema) -> list[str]:
    """The labels and extracted fields among the columns of `hits`."""
    return [name for name in schema if name not in HITS and not name.startswith(EXTRA_PREFIX)]
