"""A step is what judging needs of a hit: who, when, its role, and numbers that stand for its URL and its referrer.

Each page is a step. Other hits share one where they tell the same, so a run of hits is reduced while it is in memory.
"""

from collections.abc import Mapping

import numpy as np

from footfall.audience.url_keys import Referrers, keys_of, query_keys, query_shapes
from footfall.base.settings import Settings
from footfall.derived.arrays import Flags, Numbers, as_bits, changes, first_that_holds, flags_of, run_lengths
from footfall.derived.hit_arrays import HitArrays
from footfall.model.kinds import CERTAIN, Reason
from footfall.store.table import DataFile

INPUTS = (
    *("ts", "visitor_id", "position", "method", "path", "query", "status", "bytes", "referrer"),
    *("kind", "kind_reason", "is_bot", "user_agent", "device_id", "channel", "site_salt"),
)
SECOND = 1_000_000
_LARGEST_SIZE = 2**16 - 1
_ID = r"[0-9a-fA-F-]{16,}|[0-9]+"
_HTML = r"(?i-u)\.[sx]?html?$"
_ICON = r"(?i-u)icon|\.webmanifest$|/browserconfig"
_LOGIN = r"(?i-u)login|\blog_?[io]n\b|\bsign[-_]?in\b|xmlrpc|/administrator/(?:index\.php)?$"
_EDITORS_LOGIN = r"(?i-u)/wp-login\.php$|/administrator/(?:index\.php)?$"


class Role:
    """Plain numbers, since NumPy would widen a whole array to compare it with a member of an enum."""

    VIEW = 0  # a page view, as far as its line tells
    FAILED = 1  # a page that answered with a redirect or an error
    FRAME = 2
    PIECE = 3  # of a file with no telling name; the last role with a URL
    ASSET = 4
    ICON = 5
    ROBOTS_TXT = 6
    FOR_PROGRAMS = 7  # feeds, site maps and the like
    LOGIN = 8  # a POST that is no page
    OTHER = 9


class Sign:
    """The bits of a step's `signs`. With no agent, it says neither that it is a browser nor that it is not."""

    SAYS_BROWSER, SAYS_OTHER, HAS_COOKIE, FROM_HOME, INTERNAL, MISSING = (2**bit for bit in range(6))
    OF_EVERY_STEP = 2**6 - 1  # only steps with a URL have the rest
    FROM_NO_PATH, INTRODUCED, REDIRECT, UNMODIFIED, POST = (2**bit for bit in range(6, 11))
    CERTAIN, FETCHED, HTML, LOGIN, BACK_DOOR = (2**bit for bit in range(11, 16))


class Steps:
    """Those of one run of hits. They wait for the commit, so each column takes as few bytes as its range allows."""

    def __init__(self, visitors: Mapping[str, Numbers], steps: Mapping[str, Numbers]) -> None:
        """`visitors` has a row for each visitor, with the `count` of its steps, which lie side by side."""
        self._visitors = visitors
        self._offsets, self._lowest = dict(steps), {}
        for name in ("second", "microsecond", "position", "hits"):
            values = steps[name].astype(np.int64, copy=False)
            low, high = (values.min(), values.max()) if len(values) else (0, 0)
            self._offsets[name], self._lowest[name] = (values - low).astype(np.min_scalar_type(high - low)), low

    def __getitem__(self, name: str) -> Numbers:
        if name in self._visitors:
            return np.repeat(self._visitors[name], self._visitors["count"])
        offsets = self._offsets[name]
        return offsets.astype(np.int64) + self._lowest[name] if name in self._lowest else offsets

    @property
    def has_sites(self) -> bool:
        return bool(self._visitors["site_salt"].any())

    def estimated_size(self) -> int:
        return sum(values.nbytes for values in (*self._visitors.values(), *self._offsets.values()))


def summary_basis(settings: Settings, file: DataFile) -> None:
    """Steps depend on no setting, so they outlast a zone that turns out to have summer time."""


def summarise(hits: HitArrays, settings: Settings) -> Steps:
    """The steps of all who do not say that they are bots."""
    is_judged = ~hits.flags("is_bot") & ~hits.is_in("kind_reason", Reason.PRERENDER)
    role, referrers = _roles(hits), Referrers(hits.coded("referrer").texts)
    from_url, from_origin = (hits.coded("referrer").spread(keys) for keys in (referrers.url, referrers.origin))
    has_url = role <= Role.PIECE
    signs = _signs(hits, referrers) & (as_bits({2**16 - 1: has_url}) | Sign.OF_EVERY_STEP)

    # A call that comes from no page says nothing.
    rows = hits.by_visitor(is_judged & ((role != Role.OTHER) | (from_url != 0) | (hits.status == 404)))
    visitors, second = hits.numbers("visitor_id"), hits.moments // SECOND
    told = {"second": second, "role": role, "signs": signs, "from_url": from_url, "from_origin": from_origin}
    starts = np.flatnonzero(changes(*(each.take(rows) for each in (visitors, *told.values()))) | has_url.take(rows))
    counts, rows = run_lengths(starts, len(rows)), rows.take(starts)
    steps = {name: values.take(rows) for name, values in told.items()}
    steps |= {
        "hits": counts,
        "from_path": hits.coded("referrer").spread(referrers.path).take(rows),
        "microsecond": hits.moments.take(rows) - steps["second"] * SECOND,
        "position": hits.numbers("position").take(rows),
        "size": hits.numbers("bytes").take(rows).clip(0, _LARGEST_SIZE).astype(np.uint16),
        "has_size": ((hits.status == 200) & hits.has("bytes")).take(rows),
    }
    pages = np.flatnonzero(has_url.take(rows))
    for name, values in _of_urls(hits, rows.take(pages)).items():
        steps.setdefault(name, np.zeros(len(rows), values.dtype))[pages] |= values
    starts = np.flatnonzero(changes(visitors.take(rows)))
    owners = {name: hits.numbers(name).take(rows.take(starts)) for name in ("visitor_id", "site_salt")}
    return Steps(owners | {"count": run_lengths(starts, len(rows))}, steps)


def _roles(hits: HitArrays) -> Numbers:
    is_page = hits.is_in("kind", "page")
    tests = {
        Role.VIEW: hits.is_click,
        Role.FAILED: is_page,
        Role.ICON: _path_has(hits, hits.is_asset, _ICON),
        Role.ASSET: hits.is_asset,
        Role.FRAME: hits.is_in("kind_reason", Reason.FRAME),
        Role.PIECE: hits.is_in("kind_reason", Reason.PIECE),
        Role.ROBOTS_TXT: _path_has(hits, hits.is_in("kind", "other"), r"^/robots\.txt$"),
        Role.FOR_PROGRAMS: hits.is_in("kind", "feed") | hits.is_in("kind_reason", Reason.FOR_ROBOTS),
        Role.LOGIN: _path_has(hits, hits.is_post & ~is_page, _LOGIN),
    }
    return np.array([*tests, Role.OTHER], np.uint8).take(first_that_holds(list(tests.values())))


def _path_has(hits: HitArrays, among: Flags, pattern: str) -> Flags:
    found = np.zeros(len(hits), np.bool_)
    if len(rows := np.flatnonzero(among)):
        found[rows] = hits.coded("path").at(rows).where(lambda paths: paths.str.contains(pattern))
    return found


def _signs(hits: HitArrays, referrers: Referrers) -> Numbers:
    """All but those that follow from the path."""
    agents, status = hits.listed("user_agent"), hits.status
    says_browser = flags_of(agents.texts.str.starts_with("Mozilla/") | agents.texts.str.starts_with("Opera/"))
    own = {
        Sign.HAS_COOKIE: hits.has("device_id"),
        Sign.INTERNAL: hits.is_internal,
        Sign.INTRODUCED: hits.has("channel") & ~hits.is_in("channel", "direct", "internal", "other"),
        Sign.MISSING: status == 404,
        Sign.REDIRECT: (status >= 300) & (status <= 399) & (status != 304),
        Sign.UNMODIFIED: status == 304,
        Sign.POST: hits.is_post,
        Sign.CERTAIN: hits.is_in("kind_reason", *CERTAIN),
        Sign.FETCHED: hits.is_in("kind_reason", Reason.FETCHED_HTML),
    }
    of_referrer = {Sign.FROM_HOME: referrers.is_home, Sign.FROM_NO_PATH: referrers.lacks_path}
    signs: Numbers = (
        as_bits(own)
        | agents.spread(as_bits({Sign.SAYS_BROWSER: says_browser, Sign.SAYS_OTHER: ~says_browser}))
        | hits.coded("referrer").spread(as_bits(of_referrer))
    )
    return signs


def _of_urls(hits: HitArrays, rows: Numbers) -> dict[str, Numbers]:
    """`path`, `url`, `route` and further `signs`. A route is a URL without its ids."""
    paths = hits.coded("path").at(rows)
    patterns = {Sign.HTML: _HTML, Sign.LOGIN: _LOGIN, Sign.BACK_DOOR: _EDITORS_LOGIN}
    signs = as_bits({sign: flags_of(paths.texts.str.contains(pattern)) for sign, pattern in patterns.items()})
    path, route = (paths.spread(keys_of(texts)) for texts in (paths.texts, paths.texts.str.replace_all(_ID, "0")))
    url = path
    if len((queries := hits.listed("query").at(rows)).texts):
        url = path ^ queries.spread(query_keys(queries.texts))
        route ^= queries.spread(query_shapes(queries.texts))
    return {"path": path, "url": url, "route": route, "signs": paths.spread(signs)}
