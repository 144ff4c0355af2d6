"""The steps whose referrers say where the visitor was, in the few trails that can hold a route change."""

import numpy as np

from footfall.audience.steps import SECOND, Role, Sign
from footfall.audience.trails import AFTER, MOMENT, Trails
from footfall.derived.arrays import (
    Flags,
    Numbers,
    changes,
    first_match,
    is_among,
    order_by,
    preceding,
    run_numbers,
    succeeding,
)

_FRAME_LOADS_WITHIN = 3 * SECOND
_CACHED_SHARE = 0.01
_NEVER = 2**62


class ReferredSteps:
    """`rows` are the documents that were shown, and the steps that come from one of the site's own pages.

    `loads` marks the former and `from_own_page` the latter, among all steps. For each trail, `is_routed` says that it
    names a page that never loaded, and `has_cache` that it may have seen pages from the browser's cache.
    """

    def __init__(self, trails: Trails, is_poser: Flags, is_part: Flags) -> None:
        self._trails, self._is_part = trails, is_part
        is_failed = trails.role == Role.FAILED
        self.loads = (trails.is_view & ~is_part) | (is_failed & trails.is_named)
        is_cached = _site_is_cached(trails, is_poser)
        rows = _without_polls(trails, self._in_doubted_trails((self.loads | ~is_failed) & ~is_poser, is_cached))
        loaded = self._first_times(trails.path, rows.compress(self.loads.take(rows)), trails.from_path, rows)
        is_own = self._from_own_page(rows, loaded)
        self.from_own_page = np.zeros(len(trails.t), np.bool_)
        self.from_own_page[rows] = is_own
        # A slow document is logged after its assets.
        is_unloaded = is_own & ~self.loads.take(rows) & (loaded > trails.t.take(rows) + AFTER)
        self.is_routed = trails.holding(self._found_after_a_load(rows, rows.compress(is_unloaded)))
        self.has_cache = is_cached & _assets_name_several_pages(trails, self.from_own_page)
        is_telling = (self.is_routed | self.has_cache).take(trails.trail.take(rows))
        self.rows = rows.compress(is_telling & (self.loads.take(rows) | is_own))

    def _in_doubted_trails(self, among: Flags, is_cached: Flags) -> Numbers:
        """Most trails go from one loaded page to the next. In these, some request comes from elsewhere."""
        trails = self._trails
        last_load, has_loaded = trails.latest_earlier(self.loads)
        from_last_load = has_loaded & (trails.path.take(last_load) == trails.from_path)
        is_elsewhere = among & (trails.from_path != 0) & ~from_last_load
        is_doubted = trails.holding(np.flatnonzero(is_elsewhere & ~self.loads))
        if is_cached.any():
            has_several = _assets_name_several_pages(trails, among)
            is_doubted |= is_cached & has_several & trails.holding(np.flatnonzero(is_elsewhere))
        return np.flatnonzero(among & trails.for_steps(is_doubted))

    def _first_times(self, keys: Numbers, among: Numbers, wanted: Numbers, rows: Numbers) -> Numbers:
        """For each of `rows`, when its trail first had a step of `among` with the wanted key."""
        trails = self._trails
        among = among.compress(keys.take(among) != 0)
        first = first_match(trails.in_trail(wanted, rows), trails.in_trail(keys, among))
        return np.append(trails.t.take(among), _NEVER).take(first)

    def _from_own_page(self, rows: Numbers, loaded: Numbers) -> Flags:
        trails = self._trails
        from_home, was_loaded = trails.has(Sign.FROM_HOME).take(rows), loaded != _NEVER
        # Every site has a `/`, and a strict referrer policy names nothing else.
        proves = was_loaded & (~from_home | (~self.loads.take(rows) & (loaded <= trails.t.take(rows))))
        origins = trails.in_trail(trails.from_origin, rows)
        is_own = is_among(origins, origins.compress(proves))
        names_pages = trails.holding(rows.compress(is_own & ~from_home)).take(trails.trail.take(rows))
        is_own &= names_pages & (trails.from_url.take(rows) != 0)
        unloaded = np.flatnonzero(is_own & ~was_loaded)
        is_own[unloaded] = ~is_among(trails.in_trail(trails.from_url, rows.take(unloaded)), self._frames(rows))
        return is_own

    def _frames(self, rows: Numbers) -> Numbers:
        """A frame fetches its assets at once. A prefetched page does so only when it is shown."""
        trails = self._trails
        parts = rows.compress(self._is_part.take(rows) | (trails.role.take(rows) == Role.FRAME))
        if not len(parts):
            return parts
        delay = self._first_times(trails.from_url, rows, trails.url, parts) - trails.t.take(parts)
        is_frame = (trails.role.take(parts) == Role.FRAME) | ((delay >= -MOMENT) & (delay <= _FRAME_LOADS_WITHIN))
        return trails.in_trail(trails.url, parts.compress(is_frame))

    def _found_after_a_load(self, rows: Numbers, unloaded: Numbers) -> Numbers:
        """A tab that was open before the first page is no route."""
        trails = self._trails
        if not len(unloaded):
            return unloaded
        first_named = self._first_times(trails.from_path, rows, trails.from_path, unloaded)
        loads = rows.compress(self.loads.take(rows))
        first = first_match(trails.trail.take(unloaded), trails.trail.take(loads))
        return unloaded.compress(first_named >= np.append(trails.t.take(loads), _NEVER).take(first))


def _site_is_cached(trails: Trails, is_poser: Flags) -> Flags:
    """For each trail, whether browsers keep its site's pages: they ask whether some have changed."""
    is_view = trails.is_view & ~is_poser
    views = np.bincount(trails.site_day, trails.count(is_view))
    checked = np.bincount(trails.site_day, trails.count(is_view & trails.has(Sign.UNMODIFIED)))
    is_cached: Flags = (checked / views.clip(1) >= _CACHED_SHARE) & (checked > 1)
    return is_cached.take(trails.site_day)


def _assets_name_several_pages(trails: Trails, among: Flags) -> Flags:
    """Only in such a trail do referrers say where the visitor was."""
    assets = np.flatnonzero(among & (trails.role == Role.ASSET) & (trails.from_url != 0))
    return trails.holding(assets.compress(changes(trails.from_url.take(assets)) & ~changes(trails.trail.take(assets))))


def _without_polls(trails: Trails, rows: Numbers) -> Numbers:
    """A tab in the background goes on calling at a steady pace, wherever the visitor is."""
    calls = np.flatnonzero((trails.role.take(rows) > Role.ICON) & (trails.from_url.take(rows) != 0))
    order, is_first = order_by(trails.in_trail(trails.from_url, rows.take(calls)))
    calls = calls.take(order)
    times = trails.t.take(rows.take(calls))
    is_new = is_first | changes(times)  # the calls of one second count as one
    times, has_gap = times.compress(is_new), ~is_first.compress(is_new)
    gaps = times - preceding(times)
    is_as_before = has_gap & preceding(has_gap) & (np.abs(gaps - preceding(gaps)) <= SECOND)
    is_steady = (is_as_before | succeeding(is_as_before)) & (gaps > MOMENT)
    return np.delete(rows, calls.compress(is_steady.take(run_numbers(is_new))))
