"""What a reader would call a page: its decoded path, with the parameters that choose its content."""

import functools
import re
import tomllib
import unicodedata
import urllib.parse
from pathlib import Path

import polars as pl

from footfall.base.frames import per_category, with_dictionary
from footfall.base.settings import Section, Settings

# One script serves many pages, so any parameter that is not known as noise may choose among them.
_SCRIPT = r"(?i-u)\.(?:php[0-9]?|aspx?|jspx?|cgi|pl|cfm|do|action)$"
_HOME = r"(?i-u)^/(?:index\.[a-z]+)?$"
# A timestamp, a random fraction, a hash or a masked value names no page that two people would share.
_UNSHARED = r"=(?:1[0-9]{9}(?:[0-9]{3})?|0\.[0-9]+|[0-9a-fA-F]{32,}|)$"
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_MOST_CHARACTERS = 1000
NAMED_BY = "pages.named_by"  # a fact: the `naming` of the stored hits


class PageSettings(Section, frozen=True):
    """Names of parameters, in any case. `*` stands for any text."""

    keep_parameters: tuple[str, ...] = ()
    drop_parameters: tuple[str, ...] = ()


def naming(settings: Settings) -> str:
    """Differs where the names of pages would."""
    chosen = settings.section("pages", PageSettings)
    return "" if chosen == PageSettings() else repr(chosen)


class PageNames:
    def __init__(self, settings: Settings) -> None:
        chosen = settings.section("pages", PageSettings)
        self._keep, self._drop = (
            _named([re.escape(name).replace(r"\*", ".*") for name in names] or [r"\b\B"])
            for names in (chosen.keep_parameters, chosen.drop_parameters)
        )

    def where_not_the_path(self, paths: pl.Series, queries: pl.Series) -> pl.Series:
        """Each page's name, or NULL where that is its path as logged."""
        path, query = pl.col("path"), pl.col("query")
        urls = pl.DataFrame({"path": paths, "query": queries.cast(pl.String)})
        coded, texts = with_dictionary(paths)
        is_script, is_encoded = (
            texts.str.contains(pattern).gather(coded.to_physical()) for pattern in (f"{_SCRIPT}|{_HOME}", "[%;]")
        )
        names_content = query.str.contains(f"(?:^|&)(?:{_list('content')}|{self._keep})")
        rows = urls.select((names_content | (query.is_not_null() & is_script) | is_encoded).arg_true()).to_series()
        names = pl.Series("page_name", dtype=pl.String).extend_constant(None, urls.height)
        if rows.is_empty():
            return names
        chosen = urls.gather(rows).cast(pl.String)
        pairs = chosen.unique()
        named = pairs.with_columns(name=self._names(pairs))
        found = chosen.join(named, ["path", "query"], "left", nulls_equal=True, maintain_order="left")
        return names.scatter(rows, found.select(pl.when(pl.col("name") != path).then("name")).to_series())

    def _names(self, urls: pl.DataFrame) -> pl.Series:
        parameter, path = pl.element(), pl.col("path").str.replace(r"(?i);jsessionid=[^/]*$", "")

        def is_one_of(names: str) -> pl.Expr:
            return parameter.str.contains(f"^{names}")

        def kept(guess: pl.Expr) -> pl.Expr:
            is_plain = parameter.str.contains("=") & ~is_one_of(_list("noise")) & ~parameter.str.contains(_UNSHARED)
            wanted = is_one_of(self._keep) | (guess & is_plain & ~is_one_of(self._drop))
            return pl.col("query").str.split("&").list.filter(wanted).list.join("&")

        content = is_one_of(_list("content"))
        query = (
            pl.when(path.str.contains(_SCRIPT))
            .then(kept(pl.lit(True)))
            .when(path.str.contains(_HOME))
            .then(kept(content | is_one_of(_list("home"))))
            .otherwise(kept(content))
        )
        names = urls.select(pl.concat_str(path, query.replace("", None), separator="?", ignore_nulls=True))
        return per_category(names.to_series().str.head(_MOST_CHARACTERS), _decoded).cast(pl.String)


def _decoded(names: pl.Series) -> pl.Series:
    rows = names.str.contains("%", literal=True).arg_true()
    return names.clone().scatter(rows, [_ESCAPES.sub(_readable, name) for name in names.gather(rows)])


def _readable(escapes: re.Match[str]) -> str:
    """Older Chinese sites encode in GBK. What would change a URL's meaning, or cannot be seen, stays encoded."""
    encoded = urllib.parse.unquote_to_bytes(escapes[0])
    for encoding in ("utf-8", "gb2312"):
        try:
            text = encoded.decode(encoding)
        except UnicodeDecodeError:
            continue
        return "".join(urllib.parse.quote(each, safe="") if _stays_encoded(each) else each for each in text)
    return escapes[0].upper()


def _stays_encoded(character: str) -> bool:
    return character in "%/?#&=+" or unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")


def _named(patterns: list[str]) -> str:
    """A pattern for the start of a parameter that has one of these names."""
    return f"(?i:{'|'.join(patterns).replace('.*', '[^&=]*')})="


@functools.cache
def _list(name: str) -> str:
    return _named(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))[name].split())
