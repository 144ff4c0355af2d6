"""Times as servers write them."""

import datetime as dt
import re
import time
from collections.abc import Callable
from functools import lru_cache

import polars as pl

from footfall.base.zones import parse_zone

UTC_TIME = pl.Datetime("us", "UTC")
_TEXT = pl.col("text")
# Anything else is a damaged time, and would stretch every chart.
_PLAUSIBLE = pl.when(pl.col("ts").cast(pl.Int64).is_between(0, 7_258_118_400 * 10**6)).then("ts")  # 1970 to 2200


def _strptime(text: pl.Expr, pattern: str, zone: str) -> pl.Expr:
    time = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    if re.search(r"%[:#]*z", pattern):
        return time
    if "%s" in pattern:
        return time.dt.replace_time_zone("UTC")
    tz = parse_zone(zone)
    if isinstance(tz, dt.timezone):
        return (time - tz.utcoffset(None)).dt.replace_time_zone("UTC")

    def placed(local: pl.Expr) -> pl.Expr:
        return local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.convert_time_zone("UTC")

    hour = dt.timedelta(hours=1)
    return pl.coalesce(placed(time), placed(time - hour) + hour)  # the second is for the hour that spring skips


def _common(zone: str) -> pl.Expr:
    # Reading the offset apart is several times faster than `%z`.
    offset = _TEXT.str.tail(5).cast(pl.Int64)
    local = _strptime(_TEXT.str.head(-6), "%d/%b/%Y:%H:%M:%S", "+00:00")
    minutes = offset - (offset / 100).cast(pl.Int64) * 40
    return (local.cast(pl.Int64) - minutes * 60_000_000).cast(UTC_TIME)


def _syslog(zone: str) -> pl.Expr:
    """With no year logged, the latest that does not put the time in the future."""
    tomorrow = dt.datetime.now(dt.UTC) + dt.timedelta(days=1)
    times = (_strptime(f"{tomorrow.year - back} " + _TEXT, "%Y %b %e %H:%M:%S", zone) for back in range(5))
    return pl.coalesce(pl.when(time <= tomorrow).then(time) for time in times)


def _epoch(zone: str) -> pl.Expr:
    """Seconds, milliseconds, microseconds or nanoseconds: the number of digits tells which."""
    parts = _TEXT.str.splitn(".", 2)
    whole, digits = parts.struct[0], parts.struct[0].str.len_bytes()
    scaled = (whole + parts.struct[1].fill_null("")).str.pad_end(16, "0").str.head(16).cast(pl.Int64, strict=False)
    return pl.when(digits.is_in([10, 13, 16, 19])).then(scaled.cast(UTC_TIME))


def _written(pattern: str) -> Callable[[str], pl.Expr]:
    return lambda zone: _strptime(_TEXT, pattern, zone)


def _iso(zone: str) -> pl.Expr:
    return _strptime(_TEXT, "%Y-%m-%dT%H:%M:%S%.f%#z", zone)


def _iso_local(zone: str) -> pl.Expr:
    return _strptime(_TEXT.str.replace_many(["T", "/", ","], [" ", "-", "."]), "%Y-%m-%d %H:%M:%S%.f", zone)


def _in_pieces(pieces: str) -> Callable[[str], pl.Expr]:
    """For the rarer forms. The regex has groups named `year`, `month`, `day` and `clock`, and may end in a zone."""

    def read(zone: str) -> pl.Expr:
        text = _TEXT.str.replace_many(_MONTHS, [f"{month:02}" for month in range(1, 13)])
        text = text.str.replace(f"^{pieces}", "${year}-${month}-${day} ${clock}").str.replace(",", ".", literal=True)
        text = text.str.replace(f" ?({_ZONE})(?: [A-Z]+)?$", " $1").str.replace("(?:Z| UTC| GMT)$", " +0000")
        stated = _strptime(text, "%Y-%m-%d %H:%M:%S%.f %z", zone)
        return pl.coalesce(stated, _strptime(text, "%Y-%m-%d %H:%M:%S%.f", zone))

    return read


def with_year_first(texts: pl.Expr, day_first: bool) -> pl.Expr:
    """From `03/10/2025 12:00:07`, whose order the text alone does not tell."""
    return texts.str.replace("^([0-9]+)[/-]([0-9]+)[/-]([0-9]{4})[ :T]", "$3-$2-$1 " if day_first else "$3-$1-$2 ")


_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_CLOCK = "[0-9]{2}:[0-9]{2}:[0-9]{2}"
_FRACTION = r"(?:\.[0-9]+)?"
_ZONE = "[+-][01][0-9]:?[0-5][0-9]"
_DAY_FIRST = f"[0-9]{{1,2}}/[A-Za-z]{{3}}/[0-9]{{4}}:{_CLOCK}"
_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_TIME = f"{_ISO_DATE}T{_CLOCK}{_FRACTION}(?:Z|{_ZONE})"
SYSLOG_TIME = f"[A-Z][a-z]{{2}} [ 0-9]?[0-9] {_CLOCK}"
CLOCK = f"{_CLOCK}{_FRACTION}"
DATE = "[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|[0-9]{1,2}[-/][A-Za-z]{3}[-/][0-9]{4}"
_ANY_ZONE = f"(?:Z| UTC| GMT| ?{_ZONE}(?: UTC)?)?"
YEAR_LAST = f"[0-9]{{2}}[/-][0-9]{{2}}[/-][0-9]{{4}}[ :T]{CLOCK}{_ANY_ZONE}"
_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
# Each shape with its reader. The first that fits a text reads it.
_FORMS: dict[str, Callable[[str], pl.Expr]] = {
    f"{_DAY_FIRST} [+-][01][0-9][0-5][0-9]": _common,
    ISO_TIME: _iso,
    f"{_DAY_FIRST}{_FRACTION} {_ZONE}": _written("%d/%b/%Y:%H:%M:%S%.f %z"),
    f"{_DAY_FIRST}{_FRACTION}": _written("%d/%b/%Y:%H:%M:%S%.f"),
    f"{_ISO_DATE} {_CLOCK}{_FRACTION} ?{_ZONE}": _written("%Y-%m-%d %H:%M:%S%.f %z"),
    f"[0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}}[T ]{_CLOCK}(?:[.,][0-9]+)?": _iso_local,
    f"[0-9]{{10}}(?:[0-9]{{3}}){{0,3}}{_FRACTION}": _epoch,
    f"[A-Z][a-z]+ [0-9]{{1,2}}, [0-9]{{4}}T{_CLOCK} {_ZONE}": _written("%B %d, %YT%H:%M:%S %z"),
    SYSLOG_TIME: _syslog,
    "20[0-9]{12}": _written("%Y%m%d%H%M%S"),
    f"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}(?:[T :_]| - ){_CLOCK}(?:[.,][0-9]+)?{_ANY_ZONE}": _in_pieces(
        "(?P<year>[0-9]+).(?P<month>[0-9]+).(?P<day>[0-9]+)[^0-9]+(?P<clock>.)"
    ),
    f"(?:{_WEEKDAY}, )?[0-9]{{1,2}}(?:[-/ ][A-Z][a-z]{{2}}[-/ ]|\\.[0-9]{{2}}\\.)[0-9]{{4}}[ :]{CLOCK}{_ANY_ZONE}": (
        _in_pieces("[^0-9]*(?P<day>[0-9]+).(?P<month>[0-9]+).(?P<year>[0-9]+).(?P<clock>.)")
    ),
    f"{_WEEKDAY} [A-Z][a-z]{{2}} [ 0-9]?[0-9] {CLOCK} [0-9]{{4}}": _in_pieces(
        "... (?P<month>[0-9]+) +(?P<day>[0-9]+) (?P<clock>[^ ]+) (?P<year>[0-9]+)"
    ),
}
ANY_TIME = "|".join(reversed(_FORMS))  # the general forms first, as they take in any zone that follows


@lru_cache(maxsize=256)
def _reader(shape: str, zone: str, hour: int) -> pl.Expr:
    """`hour` only renews the cache, as syslog's year depends on the date."""
    return _FORMS[shape](zone)


def read_times(texts: pl.Series, zone: str, pattern: str | None = None) -> pl.Series:
    """UTC times, NULL where unreadable. Without a strftime `pattern`, each text may have any usual form."""
    frame = texts.to_frame("text")
    times = frame.select(_strptime(_TEXT, pattern, zone)).to_series() if pattern else _any_form(frame, zone)
    return times.to_frame("ts").select(_PLAUSIBLE).to_series()


def _any_form(unread: pl.DataFrame, zone: str) -> pl.Series:
    hour = int(time.time() // 3600)
    times = pl.Series(dtype=UTC_TIME).clear(unread.height)
    unread = unread.with_row_index("row").drop_nulls()
    for shape in _FORMS:
        if unread.is_empty():
            break
        fits = unread["text"].str.contains(f"^(?:{shape})$")
        if fits.any():
            read = unread.filter(fits)
            found = read.select(_reader(shape, zone, hour)).to_series()
            if len(found) == len(times):
                return found
            times.scatter(read["row"], found)
            unread = unread.filter(~fits)
    return times
