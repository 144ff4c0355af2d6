"""From named pieces of text to typed columns.

Every format names its fields as nginx names its variables, so that each is typed in one place.
"""

from collections.abc import Collection
from functools import lru_cache, reduce

import polars as pl

from footfall.base.frames import for_each_distinct, run_starts
from footfall.base.log_offsets import stated_offsets
from footfall.formats.log_format import COLUMNS, EXTRA_PREFIX
from footfall.formats.times import read_times, with_year_first

# A field called `time:%d.%m.%Y %T` holds a time in that strftime pattern.
TIME_PREFIX = "time:"
ZONED_TIMES = ("time_iso8601", "time_local")
_MILLISECONDS = {"request_time": 1e3, "duration_ms": 1.0, "duration_us": 1e-3, "duration_ns": 1e-6, "duration_s": 1e3}
# Inference names a field that it cannot tell by its place: `field_9`, or `blank_9` if it saw no value there.
UNKNOWN, BLANK = "field_", "blank_"
_UNITS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1.0, "s": 1e3}
DURATION_TEXT = rf"[0-9]+(?:\.[0-9]+)? ?(?:{'|'.join(_UNITS)})"
# The fields that can fill each column, best first. `request` and `target` are taken apart further.
SOURCES = {
    "ts": ("msec", "time_iso8601", "time_local", "ts", "time", "timestamp", "time_dmy", "time_mdy", "clock"),
    "peer": ("remote_addr", "ip", "peer", "client_ip", "realip_remote_addr", "proxy_protocol_addr"),
    "forwarded_for": ("http_x_forwarded_for", "proxy_add_x_forwarded_for", "forwarded_for"),
    "request": ("request",),
    "method": ("request_method", "method"),
    "host": ("host", "http_host", "server_name"),
    "target": ("request_uri", "url", "path", "uri", "document_uri"),
    "query": ("args", "query_string", "query"),
    "status": ("status",),
    "bytes": ("body_bytes_sent", "bytes", "bytes_sent"),
    "duration_ms": ("duration_ns", "duration_us", "duration_ms", "request_time", "duration_s", "duration_text"),
    "referrer": ("http_referer", "referrer", "referer"),
    "user_agent": ("http_user_agent", "user_agent", "encoded_user_agent"),
    "user_id": ("remote_user", "user_id"),
    "cookie": ("http_cookie", "cookie"),
    "body": ("request_body", "body"),
    "content_type": ("content_type", "http_content_type"),
    "response_type": ("sent_http_content_type", "response_type", "upstream_http_content_type"),
    "fetch_dest": ("http_sec_fetch_dest", "fetch_dest"),
    "fetch_mode": ("http_sec_fetch_mode", "fetch_mode"),
    "prefetch": (
        "http_sec_purpose", "http_purpose", "http_x_purpose", "http_x_moz", "http_next_router_prefetch",
        "http_x_sec_purpose", "prefetch", "is_prefetch", "purpose",
    ),
    "requested_with": ("http_x_requested_with", "http_hx_request", "http_turbo_frame", "requested_with"),
    "server": ("server_addr", "server"),
    "connections": ("connections_active", "connections"),
}  # fmt: skip
# The request headers that tell a page from what it loads, by the fields that hold them.
FETCH_HEADERS = {
    "http_" + header.lower().replace("-", "_"): header
    for header in (
        "Sec-Fetch-Dest", "Sec-Fetch-Mode", "Sec-Purpose", "Purpose", "X-Purpose", "X-Moz", "Next-Router-Prefetch",
        "X-Sec-Purpose", "X-Requested-With", "Hx-Request", "Turbo-Frame",
    )
}  # fmt: skip
# These stand in for X-Forwarded-For, and any of them does for the client column if that is not logged.
_CLIENT_HEADERS = ("http_cf_connecting_ip", "http_true_client_ip", "http_x_real_ip")
ROLES = {field: role for role, fields in SOURCES.items() for field in fields}
_METHOD = r"[A-Z][A-Z_-]{1,23}"
_REQUEST = rf"^(?P<method>{_METHOD}) +(?P<target>[^ ].*?)(?: +HTTP/[0-9.]+)? *$"
# A number outside is a placeholder, or damage that would overflow a sum.
_RANGES = {"status": (100, 999), "bytes": (0, 2**50), "connections": (0, 2**30), "duration_ms": (0, 1e16)}
# Crawlers put a real plus before their address.
_AGENT_CODES = {"++http": " +http", "(+http": "(+http", "%20+http": " +http", "+": " ", "%2520": " "} | {
    f"%{ord(character):02X}": character for character in " ()/;,:+"
}
BAD_TIME = "the time is not a valid date and time"
READY = ("line",)  # columns that are typed already


def role(field: str) -> str | None:
    return "ts" if field.startswith(TIME_PREFIX) else ROLES.get(field)


def has_time(fields: Collection[str]) -> bool:
    return any(role(field) == "ts" and (field != "clock" or "date" in fields) for field in fields)


def present(text: pl.Expr) -> pl.Expr:
    return pl.when((text != "-") & (text != "")).then(text)


def typed(raw: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Columns of `log_format.COLUMNS` from `line` and text fields. `ts` is NULL where the time is unreadable."""
    casts, columns = _plan(tuple(raw.columns))
    rows = raw.with_columns(casts).select(columns)
    rows = rows.with_columns(_times(raw, rows, zone))
    match urls := [name for name in ("request", "target") if name in rows.columns]:
        case [name]:
            rows = _fill(rows.drop(name), for_each_distinct(rows[name], lambda texts: _split_urls(texts.to_frame())))
        case [_, _]:
            rows = _fill(rows.drop(urls), _split_urls(rows.select(urls)))
    if "host" in rows.columns:
        hosts = rows["host"].unique().to_frame().with_columns(_BARE_HOST)
        if not hosts["host"].equals(hosts["bare"]):
            rows = rows.with_columns(rows["host"].replace_strict(hosts["host"], hosts["bare"]))
    return rows


def _times(raw: pl.DataFrame, rows: pl.DataFrame, zone: str) -> list[pl.Series]:
    """`ts`, and `utc_offset` if any is stated."""
    field = "ts" if "ts" in rows.columns else next(name for name in raw.columns if name.startswith(TIME_PREFIX))
    texts = rows["ts"] if field == "ts" else raw[field]
    starts = run_starts(texts)  # neighbours often share their second, so each run of equal texts is read once
    distinct, runs = texts.filter(starts), starts.cum_sum() - 1
    times = read_times(distinct, zone, None if field == "ts" else field.removeprefix(TIME_PREFIX))
    if "msec" in raw.columns:  # which gives the time, but no offset
        zoned = raw.select(pl.coalesce(*(name for name in ZONED_TIMES if name in raw.columns), texts)).to_series()
        distinct = zoned.filter(starts)
    offsets = stated_offsets(distinct.set(times.is_null(), None) if times.has_nulls() else distinct)
    return [column.gather(runs) for column in ([times, offsets] if offsets.count() else [times])]


@lru_cache(maxsize=256)
def _plan(names: tuple[str, ...]) -> tuple[list[pl.Expr], list[pl.Expr]]:
    """Two steps, because Polars would repeat a cast wherever one expression mentions it."""
    casts = [_number(name).alias(name) for name in names if role(name) in _RANGES]
    if "clock" in names and "date" in names:
        casts.append((pl.col("date") + " " + pl.col("clock")).alias("clock"))
        names = tuple(name for name in names if name != "date")
    columns = [pl.col(name) for name in names if name in READY]
    roles = {role(name) for name in names}
    if told := next((name for name in (*SOURCES["forwarded_for"], *_CLIENT_HEADERS) if name in names), None):
        if "peer" not in roles:
            columns.append(present(pl.col(told)).alias("peer"))
        elif "forwarded_for" not in roles:
            columns.append(present(pl.col(told)).alias("forwarded_for"))
    for column, fields in SOURCES.items():
        if logged := [field for field in fields if field in names]:
            columns.append(pl.coalesce(_value(column, field) for field in logged).alias(column))
    unknown = [name for name in names if not role(name) and name not in READY and not name.startswith("_")]
    return casts, columns + [present(pl.col(name)).alias(EXTRA_PREFIX + name) for name in unknown]


def _number(field: str) -> pl.Expr:
    text = pl.col(field)
    if field != "duration_text":
        return text.cast(COLUMNS[ROLES[field]], strict=False)
    scale = text.str.strip_chars_start("0123456789. ").replace_strict(_UNITS, default=None)
    return text.str.strip_chars_end(" " + "".join(_UNITS)).cast(pl.Float64, strict=False) * scale


def _value(column: str, field: str) -> pl.Expr:
    value = pl.col(field)
    if column == "user_id":
        return pl.when(value != '""').then(present(value))  # Apache's empty name
    if field in ("time_dmy", "time_mdy"):
        return with_year_first(value, day_first=field == "time_dmy")
    if field == "args":  # which may have been logged with its mark
        return present(value.str.strip_prefix("?"))
    if field == "encoded_user_agent":
        return present(value.str.replace_many(_AGENT_CODES, leftmost=True))
    if column == "prefetch":  # several headers may be joined, each with its dash; a variable may say no
        return pl.when(~value.str.contains("^(?:[-,;| ]*|0|false|no)$")).then(value.str.strip_chars("-,;| "))
    if column not in _RANGES:
        return present(value)
    scaled = (value * _MILLISECONDS.get(field, 1.0)).round(6) if column == "duration_ms" else value
    return pl.when(value.is_between(*_RANGES[column])).then(scaled)


def _fill(rows: pl.DataFrame, better: pl.DataFrame) -> pl.DataFrame:
    """Add columns; one that is there already only fills the gaps."""
    return rows.with_columns(
        column.fill_null(rows[column.name]) if column.name in rows.columns else column for column in better
    )


_request, _method, _target, _at = pl.col("request"), pl.col("method"), pl.col("target"), pl.col("at")
# Bytes are faster than characters, and a cut at a delimiter never falls inside one.
_FIND_BLANK = _request.cast(pl.Binary).bin.find(b" ").cast(pl.Int64).alias("at")
_CUT_REQUEST = [
    _request.cast(pl.Binary).bin.head(_at).cast(pl.String).alias("method"),
    _request.str.head(-len(" HTTP/1.1")).cast(pl.Binary).bin.slice(_at + 1).cast(pl.String).alias("target"),
]
_USUAL_REQUEST = (
    _method.is_in(["GET", "POST", "HEAD", "PUT", "DELETE", "OPTIONS", "PATCH"])
    & _request.str.tail(9).is_in([" HTTP/1.1", " HTTP/2.0", " HTTP/1.0", " HTTP/3.0"])
    & (_target >= "/")  # not empty, and no blank first
    & ~_target.str.ends_with(" ")
).fill_null(False)
_FIND_QUERY = _target.cast(pl.Binary).bin.find(b"?").cast(pl.Int64).alias("at")
_CUT_TARGET = [
    _target.cast(pl.Binary).bin.head(_at.fill_null(2**31)).cast(pl.String).alias("path"),
    _target.cast(pl.Binary).bin.slice(_at + 1).cast(pl.String).alias("query"),
]
_PATH_AND_QUERY = [present(pl.col("path")), present(pl.col("query"))]
_origin, _rest = pl.col("origin"), pl.col("rest")
_CUT_ABSOLUTE = [
    [_target.str.extract(r"^[A-Za-z][A-Za-z0-9+.-]*://[^/?]*", 0).alias("origin")],
    [_target.str.slice(_origin.str.len_chars()).alias("rest")],
    [
        _origin.str.replace(r"^.*[/@]", "").alias("host"),
        pl.when(_rest.str.starts_with("/")).then(_rest).otherwise("/" + _rest).fill_null(_target).alias("target"),
    ],
]
_bare = pl.col("host").str.to_lowercase().str.replace(r"^(\[[^\]]*\]|[^:]*):[0-9]*$", "$1")
_BARE_HOST = present(pl.when(_bare != "_").then(_bare)).alias("bare")  # `_` is nginx's name for any host


def _split_urls(urls: pl.DataFrame) -> pl.DataFrame:
    if "request" in urls.columns:
        urls = _fill(urls.drop("request"), _split_request(urls.select("request")))
    return _split_target(urls)


def _split_request(requests: pl.DataFrame) -> pl.DataFrame:
    cut = requests.with_columns(_FIND_BLANK).with_columns(_CUT_REQUEST)
    odd = cut.select(~_USUAL_REQUEST).to_series().arg_true()
    if odd.is_empty():
        return cut.select("method", "target")
    captured = requests["request"].gather(odd).str.extract_groups(_REQUEST).struct.unnest()
    return pl.DataFrame([cut[column.name].scatter(odd, column) for column in captured])


def _split_target(rows: pl.DataFrame) -> pl.DataFrame:
    targets = rows["target"]
    unrooted = targets.str.starts_with("/").not_().arg_true()
    if len(unrooted):
        absolute = reduce(pl.DataFrame.with_columns, _CUT_ABSOLUTE, targets.gather(unrooted).to_frame())
        targets = targets.clone().scatter(unrooted, absolute["target"])
        if absolute["host"].count():
            rows = _fill(rows, targets.clear(len(targets)).scatter(unrooted, absolute["host"]).to_frame("host"))
    cut = targets.to_frame().with_columns(_FIND_QUERY).select(_CUT_TARGET)
    return _fill(rows.drop("target"), cut.select(_PATH_AND_QUERY))
