"""The scanner policy: what each probe weighs, and when it is in doubt. A hundred points list an address."""

import polars as pl

from footfall.defence.days import ADDRESS, VISITOR, numbered
from footfall.defence.settings import Scanner
from footfall.enrich.probes import plain_path

DESCRIPTIONS = {
    "attack": "traversal or injection",
    "secret": "a secret file",
    "exploit": "a web shell or a known hole",
    "tunnel": "a request to relay",
    "software": "software that the site does not serve",
    "sweep": "a search for installed software",
    "script": "a program that is not there",
    "guess": "an unrelated guess",
}
# These are no probes if the site serves the path to anyone.
UNLESS_SERVED = ("software", "script", "guess")
USES_THE_SITE = (pl.col("browsed") > 0) | (pl.col("served") > 1) | (pl.col("signed_in") > 0)
_SIGN, _PATH, _CLIENT, _ORIGIN = pl.col("sign"), pl.col("path"), pl.col("client"), pl.col("origin")
_PAST_CURIOSITY = 500  # points in a day that nobody gathers by trying a few addresses
_LONG_VISIT = 25  # assets and followed links
_READERS = 5
_SWEEP = 6  # kinds of software that no site has, and no client wants, all at once
_WORDPRESS_ADMIN = (
    r"/wp-(?:login\.php|admin(?:/(?:index|admin|edit|post|upload|plugins|themes|users|profile|options)[a-z-]*\.php)?)$"
)
_MIRRORED = 10  # pages for each odd file, when a client copies a whole folder
_BURST = 10  # different missing pages in a minute


def weigh(requested: pl.DataFrame, scanner: Scanner) -> pl.LazyFrame:
    """Adds `target`, `points` and `doubt`, and leaves out the requests that have an innocent explanation."""
    # Each sign has its own patterns, which only its own requests need to see.
    by_sign = requested.partition_by("sign", as_dict=True).items()
    probes = pl.concat(
        rows.lazy().with_columns(target=_target(sign), points=_points(sign, scanner)) for (sign,), rows in by_sign
    )
    probes = probes.filter(pl.col("points") > 0)
    probes = _without_dead_links(probes, scanner)
    # A site that seems to serve secrets and all software answers everything, so its answers are no sign of use.
    is_answered = (_SIGN == "sweep") | ((_SIGN == "secret") & pl.col("may_exist") & _PATH.str.starts_with("/."))
    answered = pl.col("target").filter(is_answered).n_unique().over(VISITOR)
    answers_all = (answered >= _SWEEP // 2) & (pl.col("served") < _MIRRORED * answered)
    probes = probes.with_columns(served=pl.when(answers_all).then(0).otherwise("served"))
    most = pl.col("points").max().over(ADDRESS, "target") / pl.len().over(ADDRESS, "target")
    probes = probes.with_columns(share=most).with_columns(total=pl.col("share").sum().over(ADDRESS).round(6))
    is_slight = pl.col("total") < _PAST_CURIOSITY
    is_mostly_use = (pl.col("served") >= 2 * pl.col("requests").sum().over(VISITOR)) | (
        pl.col("browsed") >= _LONG_VISIT
    )
    is_linked = (_CLIENT == "browser") & (
        (_ORIGIN == "page") | ((_ORIGIN == "home") & (pl.col("pages") > 0) & is_slight)
    )
    return probes.with_columns(
        doubt=pl.when(pl.col("signed_in") > 0)
        .then(pl.lit("its logged-in requests succeed"))
        .when(_CLIENT == "crawler", pl.col("claim").is_null(), _SIGN.is_in([*UNLESS_SERVED, "sweep"]))
        .then(pl.lit("it may be a crawler that follows old links"))
        .when(_CLIENT == "not logged", _SIGN == "guess")
        .then(pl.lit("it may be a crawler that follows old links"))
        .when(_CLIENT == "app", _SIGN.is_in(UNLESS_SERVED) | (pl.col("may_exist") & (_SIGN != "attack")))
        .then(pl.lit("it may be an app that looks for its own files"))
        .when("in_office")
        .then(pl.lit("several people may have followed dead links"))
        .when(is_linked)
        .then(pl.lit("a browser followed the site's own links"))
        .when(USES_THE_SITE & (is_slight | is_mostly_use))
        .then(pl.lit("it also uses the site"))
    )


def without_own_software(suspects: pl.DataFrame) -> pl.DataFrame:
    """Software that was not refused is the site's own, unless one visitor asks for many kinds."""
    if (sweeps := suspects.filter(sign="sweep")).is_empty():
        return suspects
    wide = numbered(sweeps.lazy()).filter(_software().n_unique().over(VISITOR) >= _SWEEP).select(suspects.columns)
    return pl.concat([suspects.filter(_SIGN != "sweep"), wide.collect(engine="in-memory")])


def _software() -> pl.Expr:
    path = plain_path(_PATH)
    return pl.coalesce(path.str.extract(r"(/[^/]*\.php)$"), path.str.extract("^(/[^/]*)"))


def _target(sign: str) -> pl.Expr:
    """What makes two requests the same probe. Numbered pages are one guess, as is everything in one folder."""
    path = plain_path(_PATH).str.strip_suffix("/")
    whole = pl.concat_str(path, "payload", separator="?", ignore_nulls=True)
    bookmark = path.str.replace(_WORDPRESS_ADMIN, "/wp-admin")  # an editor has several
    targets = {
        "guess": path.str.extract("^(/[^/]*)").str.replace_all("[0-9]+", "0"),
        "sweep": _software(),
        "software": pl.when(_CLIENT == "browser").then(bookmark).otherwise(whole),
        "script": path.str.replace_all("([/_,-])[0-9]+", "${1}0"),
    }
    return targets.get(sign, whole)


def _points(sign: str, scanner: Scanner) -> pl.Expr:
    """A path that may exist weighs less: this may be a search for such words, or a file in a repository."""

    def weight(if_it_may_exist: float, otherwise: float) -> pl.Expr:
        return pl.when("may_exist").then(if_it_may_exist).otherwise(otherwise)

    guess, is_deep = 100 / (scanner.missing_pages + 1), _PATH.str.contains("(?:/+[^/]+){4}")
    points = {
        "attack": weight(25.0, 100.0),
        "secret": pl.when(is_deep).then(weight(0.0, 34.0)).otherwise(weight(60.0, 100.0)),
        "exploit": weight(60.0, 100.0),
        "sweep": pl.lit(100 / _SWEEP),
        "tunnel": pl.lit(60.0),
        "software": pl.lit(34.0),
        "script": pl.lit(min(100.0, 2 * guess)),
        "guess": pl.lit(guess),
    }
    return points[sign]


def _without_dead_links(probes: pl.LazyFrame, scanner: Scanner) -> pl.LazyFrame:
    """A missing page of no known kind counts only if nothing suggests that a link led to it."""
    is_weak = _SIGN.is_in(["script", "guess"])
    is_linked = (_ORIGIN == "page") | ((_SIGN == "guess") & _ORIGIN.is_in(["home", "another site"]))
    is_crawler = (
        (pl.col("robots") > 0) | pl.col("claim").is_not_null() | ~_CLIENT.is_in(["browser", "tool", "not logged"])
    )
    probes = probes.remove(is_weak & (is_linked | (pl.col("signed_in") > 0))).remove((_SIGN == "guess") & is_crawler)
    probes = probes.with_columns(misses=pl.col("target").filter(is_weak).n_unique().over(VISITOR))
    # A crawler or an app finds most of what it asks for. In an office, each reader meets a dead link or two.
    finds_much = pl.col("served") * pl.when(_SIGN == "guess").then(5).otherwise(1) >= pl.col("misses")
    is_reader = is_weak & (_CLIENT == "browser") & (pl.col("misses") <= 2)
    in_office = is_reader & (pl.col("visitor_id").filter(is_reader).n_unique().over(ADDRESS) >= _READERS)
    # A scanner that changes its agent looks the same, but is faster.
    is_burst = pl.col("target").filter(is_weak).n_unique().over("ip", "minute") >= _BURST
    probes = probes.with_columns(in_office=in_office).remove(is_weak & (finds_much | (pl.col("in_office") & ~is_burst)))
    guesses = pl.col("target").filter(_SIGN == "guess").n_unique().over(ADDRESS)
    return probes.remove((_SIGN == "guess") & (2 * guesses <= scanner.missing_pages + 1))
