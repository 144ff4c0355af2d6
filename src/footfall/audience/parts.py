"""Requests that look like pages, and that their neighbours show to be none."""

import numpy as np
import polars as pl

from footfall.audience.steps import SECOND, Role, Sign
from footfall.audience.trails import MOMENT, Trails
from footfall.derived.arrays import Flags, Groups, Numbers, is_among, preceding, succeeding
from footfall.model.kinds import Reason

_NEARLY_ALWAYS, _MOSTLY, _NEARLY_NEVER = 0.8, 0.6, 0.02
_POLLS, _ENOUGH_WITHOUT_REFERRERS = 4, 5
_BY_CHANCE = 0.01
_SMALL_BYTES = 1500


def overruled(trails: Trails, is_poser: Flags) -> dict[Reason, Flags]:
    """Each reason with the steps that it makes no page view after all. Of several, the first is given."""
    is_certain, is_post, is_html = (trails.has(sign) for sign in (Sign.CERTAIN, Sign.POST, Sign.HTML))
    is_named, is_soon, by_people = trails.is_named, trails.is_soon, trails.is_view & ~is_poser
    around = _Neighbours(trails)
    size, has_size = trails.column("size"), trails.column("has_size")
    is_much_smaller = trails.from_last & has_size & has_size.take(trails.last) & (size < size.take(trails.last) // 3)
    # A page that a form brings back has the site's layout around it, as the page with the form had.
    is_fragment = is_post & ~is_html & is_much_smaller & ~around.has_assets
    has_pieces = _has_pieces(trails)
    # Most views are named by what follows them, and come long after the page before.
    is_doubted = by_people & ~is_certain & (~is_named | is_soon | has_pieces | is_fragment)

    posted = {Reason.POSER_POST: trails.is_view & is_poser & is_post & ~is_certain}
    if not is_doubted.any():
        return posted

    routes = _Routes(trails, around, np.flatnonzero(by_people))
    is_unnamed = ~is_named & routes.is_unnamed
    # A form's answer or a fetched fragment is a page only if something says that it was shown.
    is_unproven = trails.has(Sign.FETCHED) | (is_post & ~is_html & (around.stays | (has_size & (size < _SMALL_BYTES))))
    tests = {
        Reason.FIRST_PIECE: has_pieces,
        Reason.PART: trails.is_at_once | (is_unnamed & is_soon),
        Reason.PART_ROUTE: routes.is_part,
        Reason.NEVER_SHOWN: is_unnamed & (routes.is_unseen | ((trails.from_url != 0) & is_unproven)),
        Reason.FRAGMENT: is_fragment,
        Reason.POLLED: is_unnamed & _is_repeated(trails, around, np.flatnonzero(is_doubted & ~is_html)),
        Reason.UNUSED_PREFETCH: _is_unused_prefetch(trails, around, by_people, is_doubted),
    }
    return {reason: test & is_doubted for reason, test in tests.items()} | posted


class _Neighbours:
    """What the steps just before and after each step say of it."""

    def __init__(self, trails: Trails) -> None:
        referrer, has_referrer, is_later = trails.from_url, trails.from_url != 0, ~trails.is_first
        gap, self.route = trails.t - preceding(trails.t), trails.column("route")
        is_close, is_alike = is_later & (gap <= MOMENT), is_later & (referrer == preceding(referrer))
        # A site may withhold its referrers, and then only the time is left to go by.
        is_related = has_referrer | (self.route != preceding(self.route))
        # The next request still comes from the page before, so the browser did not leave it.
        self.stays = has_referrer & succeeding(is_alike)
        self.in_burst = trails.is_soon | (is_close & is_alike & is_related) | (self.stays & succeeding(gap <= SECOND))
        self.has_assets = succeeding(is_close & has_referrer & (referrer == preceding(trails.url)))


class _Routes:
    """What the day's views say of each step's route."""

    def __init__(self, trails: Trails, around: _Neighbours, views: Numbers) -> None:
        site_day = trails.for_steps(trails.site_day)
        routes = Groups(site_day << 32 | around.route, rows=views)
        count, named = routes.sizes, routes.count(trails.is_named | trails.has(Sign.CERTAIN))
        is_named, is_referred = named > _NEARLY_NEVER * count, routes.share(trails.from_url != 0) >= _NEARLY_ALWAYS
        is_shared = trails.trail.take(routes.firsts) != trails.trail.take(routes.lasts)
        is_common = (is_referred & (count > 1)) | (is_shared & (count >= _ENOUGH_WITHOUT_REFERRERS))
        # How often this site's pages turn up as referrers says what it means that a route never does.
        # A host that only answers another host's pages has none to go by.
        site_day = site_day.take(routes.firsts)
        seen, of_all = (np.bincount(site_day, each * is_named).take(site_day) for each in (named, count))
        usual = np.divide(seen, of_all, out=np.full(len(seen), 0.5), where=of_all > 0).clip(0, 0.9)
        is_striking = (1 - usual) ** count < _BY_CHANCE
        is_html = routes.count(trails.has(Sign.HTML)) == count
        mostly_stays = routes.share(around.stays) >= _MOSTLY

        self.is_unnamed = routes.spread(~is_named)
        self.is_part = routes.spread(~is_named & is_common & (routes.share(around.in_burst) >= _NEARLY_ALWAYS))
        self.is_unseen = routes.spread(~is_named & ~is_html & is_referred & mostly_stays & is_striking)


def _has_pieces(trails: Trails) -> Flags:
    found = np.zeros(len(trails.t), np.bool_)
    if len(pieces := np.flatnonzero(trails.role == Role.PIECE)):
        views = np.flatnonzero(trails.is_view)
        found[views] = is_among(trails.in_trail(trails.path, views), trails.in_trail(trails.path, pieces))
    return found


def _is_repeated(trails: Trails, around: _Neighbours, rows: Numbers) -> Flags:
    """One page asked for the path again and again, and the visitor mostly stayed on it."""
    staying = rows.compress(around.stays.take(rows))
    may_repeat = np.bincount(trails.trail.take(staying), minlength=len(trails.firsts)) >= _MOSTLY * _POLLS
    rows = rows.compress(may_repeat.take(trails.trail.take(rows)))
    calls = Groups(trails.trail << 32 | trails.path, trails.from_url, rows=rows)
    return calls.spread((calls.sizes >= _POLLS) & (calls.share(around.stays) >= _MOSTLY))


def _is_unused_prefetch(trails: Trails, around: _Neighbours, by_people: Flags, is_doubted: Flags) -> Flags:
    """Whoever sees this page asks for its assets. This browser did not, and stayed where it was."""
    is_left = ~trails.is_named & around.stays & ~trails.has(Sign.POST)
    found = np.zeros(len(is_left), np.bool_)
    if not len(left := np.flatnonzero(is_left & is_doubted)) or not around.has_assets.any():
        return found
    shown = np.flatnonzero(by_people & ~is_left)
    shown = shown.compress(pl.Series(trails.url.take(shown)).is_in(pl.Series(trails.url.take(left)).implode()))
    firsts = Groups(trails.trail << 32 | trails.url, rows=shown).firsts
    page = trails.for_steps(trails.site_day) << 32 | trails.url
    pages = Groups(page, rows=firsts)
    is_busy = (pages.share(around.has_assets) >= _NEARLY_ALWAYS) & (pages.sizes > 1)
    found[left] = is_among(page.take(left), page.take(pages.firsts.compress(is_busy)))
    return found
