"""What a request's path and query say by themselves: a probe, a login, or nothing. See `probes.toml`."""

import functools
import operator
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from footfall.enrich.memo import Memo

Text = TypeVar("Text", pl.Expr, pl.Series)
PATTERNS = Path(__file__).with_suffix(".toml")
KNOWN_PROBES = ("attack", "secret", "exploit", "software")
_ESCAPES = {f"%{ord(character):02x}": character for character in " \"$'()*/:;<=>?@\\`{|}#"} | {"+": " "}
# Every attack holds one of these, and few other queries do.
_ODD = (
    r"[ +$'(;<\\`|]|\.\.|://|%(?:2[0245789eE]|3[bBcC]|5[cC]|7[cC]|60|%|[cC]0)|(?i:etc(?:/|%2f)|allow_url|classloader)"
)
# Unicode's classes take many times as long to compile.
_ASCII = {r"\w": "[[:word:]]", r"\d": "[0-9]", r"\s": "[[:space:]]", r"\b": r"(?-u:\b)"}


@functools.cache
def _pattern(*name: str) -> str:
    entry: Any = functools.reduce(dict.__getitem__, name, _patterns())
    pattern = "|".join(entry)
    for short, plain in _ASCII.items():
        pattern = pattern.replace(short, plain)
    return pattern


@functools.cache
def _patterns() -> dict[str, Any]:
    return tomllib.loads(PATTERNS.read_text("utf-8"))


def matches(text: pl.Expr, *name: str) -> pl.Expr:
    """Whether lower-case text holds a pattern of this entry, such as "login", "endpoints"."""
    return text.str.contains(_pattern(*name))


def plain_path(path: Text) -> Text:
    return path.str.to_lowercase().str.replace_all("//+", "/")


def holds(texts: pl.Series, *name: str, among: pl.Series | None = None) -> pl.Series:
    """As `matches`. Only the texts that `among` picks are searched, and with none the pattern is not even compiled."""
    if among is None:
        return texts.str.contains(_pattern(*name))
    if (places := among.arg_true()).is_empty():
        return among
    return among.clone().scatter(places, holds(texts.gather(places), *name))


def probe_kinds(paths: pl.Series) -> pl.Series:
    """One of `KNOWN_PROBES`, `script`, `guess` or NULL, for each `plain_path`."""
    is_no_picture = ~holds(paths, "except", "pictures")
    found = {kind: holds(paths, kind) for kind in ("secret", "exploit")}
    found |= {kind: holds(paths, kind, among=is_no_picture) for kind in ("software", "script", "guess")}
    is_routine = holds(paths, "except", "routine", among=functools.reduce(operator.or_, found.values()))
    tests = [holds(paths.str.replace_many(_ESCAPES), "attack"), is_routine, *found.values()]
    first = pl.coalesce(pl.when(test).then(pl.lit(place, pl.UInt32)) for place, test in enumerate(tests))
    return pl.Series("probe", ["attack", None, *found]).gather(pl.select(first).to_series())


def is_attack(queries: pl.Series) -> pl.Series:
    """Whether each query carries a traversal or an injection."""
    text = _unescaped(pl.col("query").str.to_lowercase())
    is_odd = queries.str.contains(_ODD)
    return _confirmed(queries, is_odd, matches(text, "attack") & ~matches(text, "except", "code_query"))


def names_a_login(queries: pl.Series) -> pl.Series:
    """Whether each query names a login page."""
    is_likely = queries.cast(pl.Binary).bin.contains(b"ogin")
    return _confirmed(queries, is_likely, matches(pl.col("query").str.to_lowercase(), "login", "queries"))


def _confirmed(queries: pl.Series, is_candidate: pl.Series, test: pl.Expr) -> pl.Series:
    if not is_candidate.any():
        return is_candidate
    passed = queries.filter(is_candidate).unique().to_frame("query").filter(test).to_series()
    return queries.is_in(passed.implode()) if len(passed) else is_candidate & False


def refers_to_itself(referrer: pl.Expr, path: pl.Expr) -> pl.Expr:
    """Scanners often give the address that they ask for as its own referrer."""
    return referrer.str.replace(r"[?#].*", "").str.ends_with(path) & (path != "/")


def not_found_cause() -> pl.Expr:
    """For a hit with status 404: `probe`, `link` if a person followed one, or else `other`."""
    return pl.struct("status", "path", "referrer", "is_bot").map_batches(_causes, pl.String, is_elementwise=True)


_KIND_BY_PATH = Memo(lambda paths: probe_kinds(plain_path(paths)).to_frame("kind"))


def _causes(hits: pl.Series) -> pl.Series:
    """Patterns cost as much on a NULL as on a path, so they see only the few hits that they are for."""
    causes = pl.repeat(None, len(hits), dtype=pl.String, eager=True)
    is_missing = hits.struct.field("status") == 404
    if (places := is_missing.arg_true()).is_empty():
        return causes
    missing = hits.struct.unnest().filter(is_missing)
    missing = missing.with_columns(_KIND_BY_PATH(missing["path"]).cast(pl.String))
    kind, referrer = pl.col("kind"), pl.col("referrer")
    is_linked = referrer.str.contains("^https?://") & ~refers_to_itself(referrer, pl.col("path"))
    # A page may really link to an admin page or a backup that has gone, though a home page seldom does.
    is_from_a_page = (is_linked & referrer.str.contains("^https?://[^/]+/.")).fill_null(False)
    cause = (
        pl.when(kind.is_in(KNOWN_PROBES) & ((kind != "software") | ~is_from_a_page))
        .then(pl.lit("probe"))
        .when(is_linked & ~pl.col("is_bot"))
        .then(pl.lit("link"))
        .otherwise(pl.lit("other"))
    )
    return causes.scatter(places, missing.select(cause).to_series())


def _unescaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many(_ESCAPES)
