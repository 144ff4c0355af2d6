"""What a request asks for, as far as its own line tells. `audience` then hears its neighbours."""

import functools
import tomllib
from pathlib import Path
from typing import Any

import polars as pl

from footfall.base.frames import per_category, text_column
from footfall.model.kinds import Reason
from footfall.model.schema import FETCH_COLUMNS

_REASONS = list(Reason)
_KINDS = pl.Series("kind", [reason.kind for reason in _REASONS], pl.Categorical(pl.Categories("kind")))
_TEXTS = pl.Series("kind_reason", [str(reason) for reason in _REASONS], pl.Categorical(pl.Categories("kind reason")))

_LEAST_PAGE_BYTES = 400  # of the answer to a form
_TYPES = {
    Reason.HTML: r"^(text/html|application/xhtml)",
    Reason.FEED_TYPE: r"(rss|atom|rdf)\+xml|feed\+json",
    Reason.ASSET_TYPE: r"^(image|font|video)/|css|script|font|wasm|mpegurl|manifest",
    Reason.DATA_TYPE: r"json|xml$|xml;|event-stream|x-component|turbo-stream|protobuf|grpc|^text/plain",
    Reason.FILE_TYPE: r"^(application|audio|text)/",
}
_FRAMES = ["iframe", "frame", "fencedframe", "embed", "object"]
SHAPE_COLUMNS = [" shape", " is html", " is home"]  # no rule can have such names
_SHAPE, _IS_HTML, _IS_HOME = map(pl.col, SHAPE_COLUMNS)
_TYPE, _DEST = pl.col("type"), pl.col("fetch_dest")
Tests = list[tuple[pl.Expr, Reason | pl.Expr]]


def path_shapes(paths: pl.Series) -> pl.DataFrame:
    """What `classify` needs to know of each path."""
    path = pl.col("path").str.replace(";[^/]*$", "")
    is_html = path.str.contains(r"(?i-u)\.[sx]?html?$")
    tests: Tests = [
        (path.str.contains(_pattern("paths", "beacons")), Reason.REPORTED),
        (is_html, Reason.PAGE),
        (path.str.contains(_pattern("paths", "robots")), Reason.FOR_ROBOTS),
        (path.str.contains(_extensions("assets")), Reason.ASSET_NAME),
        (path.str.contains(_extensions("downloads")), Reason.FILE_NAME),
        (path.str.contains(_pattern("paths", "feeds")), Reason.FEED_NAME),
        (path.str.contains(_pattern("paths", "calls")) | path.str.contains(_extensions("data")), Reason.CALL_NAME),
        (path.str.contains(_pattern("paths", "assets")), Reason.ASSET_NAME),
    ]
    return paths.to_frame("path").select(
        map(pl.Expr.alias, (_first(tests, Reason.PAGE), is_html, path == "/"), SHAPE_COLUMNS)
    )


def is_app(agents: pl.Series) -> pl.Series:
    """An app's own HTTP client shows no page. Its web view has a browser's agent."""
    return (agents.str.contains(_pattern("agents", "apps")) & ~agents.str.starts_with("Mozilla/")).alias("is_app")


def is_document_name(paths: pl.Series) -> pl.Series:
    """Whether a browser could be showing this path. A style sheet or a script is a referrer too."""
    return ~paths.str.contains(rf"{_extensions('assets')}|/(?:css|js|load|load-styles)\.php$")


def classify(rows: pl.DataFrame, shapes: pl.DataFrame | None = None) -> list[pl.Series]:
    """`kind` and `kind_reason`. Any column that the rows lack is taken as not logged."""
    shapes = path_shapes(text_column(rows, "path")) if shapes is None else shapes
    if "is_app" not in rows:
        rows = rows.with_columns(is_app(text_column(rows, "user_agent")))
    optional = {"status": pl.Int16, "bytes": pl.Int64, "is_bot": pl.Boolean, "is_app": pl.Boolean}
    known = shapes.with_columns(
        text_column(rows, "method"),
        *(rows[name] if name in rows else pl.lit(None, dtype).alias(name) for name, dtype in optional.items()),
        has_referrer=rows["referrer"].is_not_null() if "referrer" in rows else pl.lit(False),
    )
    if "query" in rows:
        known = known.with_columns(_with_queries(known[SHAPE_COLUMNS[0]], text_column(rows, "query")))
    method = pl.col("method")
    tests: Tests = [(~(method.is_null() | method.is_in(["GET", "POST"])), _of_other_methods())]
    if "server" in rows:  # a collector sends only what the site's own pages asked for
        tests.append((rows["server"].is_not_null() & (_code(Reason.ASSET_NAME) != _SHAPE), Reason.REPORTED))
    tests.append((_code(Reason.REPORTED) == _SHAPE, Reason.REPORTED))
    if any(name in rows and rows[name].count() for name in FETCH_COLUMNS):
        known = known.with_columns(_headers(rows))
        tests += _by_headers()
    codes = known.select(_first([*tests, *_by_shape()], Reason.PAGE)).to_series()
    return [_KINDS.gather(codes), _TEXTS.gather(codes)]


def _of_other_methods() -> pl.Expr:
    """An asset stays one under HEAD."""
    is_call = pl.col("method").is_in(["PUT", "PATCH", "DELETE"])
    return _first([(is_call, Reason.PROGRAM_POST), (_is(Reason.ASSET_NAME), Reason.ASSET_NAME)], Reason.NO_FETCH)


def _headers(rows: pl.DataFrame) -> list[pl.Series]:
    lowered = [per_category(text_column(rows, name), lambda texts: texts.str.to_lowercase()) for name in FETCH_COLUMNS]
    *requested, types = (values.cast(pl.String) for values in lowered)
    tests: Tests = [(pl.col("response_type").str.contains(pattern), reason) for reason, pattern in _TYPES.items()]
    distinct = types.unique().drop_nulls()
    codes = distinct.to_frame().select(_first(tests, None)).to_series()
    return [*requested, types.replace_strict(distinct, codes, default=None, return_dtype=pl.UInt8).alias("type")]


def _by_headers() -> Tests:
    # An error or a redirect is HTML whatever was asked for.
    is_typed = pl.col("status").fill_null(200).is_between(200, 299) & _TYPE.is_not_null()
    is_html = is_typed & (_code(Reason.HTML) == _TYPE)
    is_named = _is(Reason.FOR_ROBOTS, Reason.FEED_NAME, Reason.FILE_NAME)
    # A service worker passes a navigation on with an empty destination.
    navigates = (_DEST == "document") | ((_DEST == "empty") & (pl.col("fetch_mode") == "navigate"))
    # Android's web views put their app's name in this header.
    is_script = pl.col("requested_with").is_not_null() & ~pl.col("requested_with").str.contains(".", literal=True)
    is_whole_page = is_html & (pl.col("method") == "GET") & _is(Reason.PAGE)
    return [
        (pl.col("prefetch").str.contains("prerender"), Reason.PRERENDER),
        (pl.col("prefetch").is_not_null() & ~_is(Reason.ASSET_NAME), Reason.PREFETCH),
        (_DEST.is_not_null() & ~_DEST.is_in(["document", "empty", *_FRAMES]), Reason.SUBRESOURCE),
        (is_named & ~is_html, _SHAPE),
        (is_typed & ~is_html, _TYPE),
        (_DEST.is_in(_FRAMES), Reason.FRAME),
        (navigates & (pl.col("status") == 204), Reason.NO_CONTENT),
        (navigates & (is_html | _is(Reason.PAGE)), Reason.DOCUMENT),
        # Turbo, htmx and their like fetch the next page so, and fragments too.
        (((_DEST == "empty") | is_script) & is_whole_page, Reason.FETCHED_HTML),
        (((_DEST == "empty") | is_script) & _is(Reason.PAGE), Reason.SCRIPT),
        (is_html & (pl.col("method") == "GET") & ~_is(Reason.CALL_NAME) & (pl.col("status") != 206), Reason.HTML),
    ]


def _by_shape() -> Tests:
    status, is_post = pl.col("status"), pl.col("method") == "POST"
    is_unlike_a_form = ~pl.col("has_referrer") | ((status == 200) & (pl.col("bytes") < _LEAST_PAGE_BYTES))
    return [
        (_SHAPE.is_null(), Reason.NO_FETCH),
        (~_is(Reason.PAGE), _SHAPE),
        ((status == 206) & (_IS_HTML | _IS_HOME), Reason.PAGE_PIECE),
        (status == 206, Reason.PIECE),
        (status.is_in([101, 201, 202, 204, 205]), Reason.NO_CONTENT),
        (pl.col("is_app") & ~_IS_HTML, Reason.APP_CALL),
        (is_post & (pl.col("is_bot") | (is_unlike_a_form & ~_IS_HTML)), Reason.PROGRAM_POST),
        (is_post, Reason.FORM),
    ]


def _with_queries(shapes: pl.Series, queries: pl.Series) -> pl.Series:
    """A parameter can make something else of a page's path."""
    reasons = {"feeds": Reason.FEED_NAME, "calls": Reason.CALL_NAME, "assets": Reason.ASSET_NAME}
    patterns = {name: f"(?:^|&){_pattern('queries', name)}" for name in reasons}
    rows = ((shapes == _REASONS.index(Reason.PAGE)) & queries.is_not_null()).arg_true()
    rows = rows.filter(queries.gather(rows).str.contains("|".join(patterns.values())))
    if rows.is_empty():
        return shapes
    tests: Tests = [(pl.col("query").str.contains(patterns[name]), reason) for name, reason in reasons.items()]
    return shapes.clone().scatter(rows, queries.gather(rows).to_frame().select(_first(tests, None)).to_series())


def _first(tests: Tests, otherwise: Reason | None) -> pl.Expr:
    """The code of the reason whose test is the first to hold."""
    found = pl.lit(None, pl.UInt8) if otherwise is None else _code(otherwise)
    for test, reason in reversed(tests):
        found = pl.when(test).then(_code(reason) if isinstance(reason, Reason) else reason).otherwise(found)
    return found


def _code(reason: Reason) -> pl.Expr:
    return pl.lit(_REASONS.index(reason), pl.UInt8)


def _is(*reasons: Reason) -> pl.Expr:
    return pl.any_horizontal(_code(reason) == _SHAPE for reason in reasons)


@functools.cache
def _names() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _pattern(table: str, name: str) -> str:
    return f"(?i:{'|'.join(_names()[table][name])})"


def _extensions(name: str) -> str:
    return rf"(?i-u)\.(?:{'|'.join(_names()['extensions'][name].split())})$"
