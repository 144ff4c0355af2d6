"""Page views that loaded no document: the referrer of a visitor's requests changes, with no page in between."""

import numpy as np
import polars as pl

from footfall.audience.referred_steps import ReferredSteps
from footfall.audience.steps import SECOND
from footfall.audience.trails import Trails
from footfall.derived.arrays import Flags, Numbers, changes, is_among, preceding, run_lengths, run_numbers
from footfall.model.kinds import Reason

_IDLE = 1800 * SECOND  # after this long, a new referrer is more likely an old tab
_TABS_OPEN_WITHIN = 10 * SECOND
_LONGEST_BURST = 10 * SECOND
_PASSES = 4


def route_changes(trails: Trails, is_poser: Flags, is_part: Flags) -> pl.DataFrame:
    """`visitor_id`, `t`, `from_url` and `reason` of the first request from each such page. With none, no columns.

    `is_part` marks the steps that are no views after all. `is_earlier` says that the page came before another that
    the same second shows.
    """
    steps = ReferredSteps(trails, is_poser, is_part)
    if not len(steps.rows):
        return pl.DataFrame()
    seen = _Sightings(trails, steps)
    is_outcome, before, has_before = seen.outcomes()
    pause = seen.t - seen.last_t.take(before)
    # Many pages take the tracking parameters out of their own address.
    is_tidied = seen.loads.take(before) & (trails.path.take(seen.row.take(before)) == seen.place)
    has_moved = has_before & (seen.place.take(before) != seen.place) & (pause <= _IDLE) & ~is_tidied
    has_moved &= ~np.logical_or.reduceat(seen.loads, seen.starts).take(seen.burst)
    # Where every page is loaded each time, going back to an earlier referrer is a second tab.
    is_cached = steps.has_cache.take(seen.trail) & seen.by_next_page & (pause >= _TABS_OPEN_WITHIN)
    is_routed, is_earlier = steps.is_routed.take(seen.trail), seen.by_next_page | ~is_outcome
    in_day = trails.in_day.take(seen.row) & (~is_earlier | (trails.day_start.take(seen.trail) < seen.t))
    views = pl.DataFrame(
        {
            "visitor_id": trails.visitor_id.take(seen.trail),
            "t": seen.t,
            "from_url": seen.place,
            "is_earlier": is_earlier,
            "reason": pl.Series([Reason.CACHED.value, Reason.ROUTE_CHANGE.value]).gather(is_routed.astype(np.uint32)),
        }
    )
    return views.filter(has_moved & (is_routed | is_cached) & in_day)


class _Sightings:
    """The places at which each burst of requests shows the visitor, in order of burst and place.

    A document also shows where it was clicked. That sighting is `by_next_page`, and a burst of its own just before.
    """

    def __init__(self, trails: Trails, steps: ReferredSteps) -> None:
        rows = steps.rows
        t, loads, path, referrer = (each.take(rows) for each in (trails.t, steps.loads, trails.path, trails.from_url))
        is_first, is_shown = changes(trails.trail.take(rows)), loads & trails.is_view.take(rows)
        opens = _opens_a_burst(t, is_first)
        burst, starts = run_numbers(opens), np.flatnonzero(opens)
        last_t = t.take(starts + run_lengths(starts, len(t)) - 1).take(burst)
        # A reload sends the referrer of the first load again.
        is_reload = preceding(np.where(loads, path, trails.from_path.take(rows))) == path
        clicks = np.flatnonzero(is_shown & opens & ~is_first & ~is_reload & steps.from_own_page.take(rows))

        origin = np.append(np.arange(len(rows)), clicks)
        by_next_page = np.arange(len(origin)) >= len(rows)
        burst = 2 * burst.take(origin) + ~by_next_page
        place = np.append(np.where(loads, trails.url.take(rows), referrer), referrer.take(clicks))
        rank = (loads.astype(np.int64) + is_shown).take(origin) * ~by_next_page
        # Of a burst's sightings at one place, the earliest of the highest rank stands for all.
        order = np.argsort((burst << 32 | place) << 2 | (2 - rank), kind="stable")
        kept = order.compress(changes(burst.take(order), place.take(order)))
        origin = origin.take(kept)

        self.row, self.t = rows.take(origin), t.take(origin)
        self.trail, self.place, self._rank = trails.trail.take(self.row), place.take(kept), rank.take(kept)
        self.by_next_page, self.loads = by_next_page.take(kept), self._rank > 0
        self.last_t = np.where(self.by_next_page, self.t, last_t.take(origin))
        opens = changes(burst.take(kept))
        self.burst, self.starts = run_numbers(opens), np.flatnonzero(opens)

    def outcomes(self) -> tuple[Flags, Numbers, Flags]:
        """Whether each sighting is where its burst ends; where the burst before ended; and whether there is one.

        While a route changes, requests name the old page and the new in any order. So a burst ends at a place that is
        not where the one before ended. Each pass settles one more of a run of those.
        """
        is_later = ~changes(self.trail.take(self.starts))
        has_before, places = is_later.take(self.burst), self.burst << 32 | self.place
        goes_on = is_among(places + 2**32, places.compress(has_before))
        seconds = (self.t - np.minimum.reduceat(self.t, self.starts).take(self.burst)) // SECOND
        # The highest of these wins. By weight: rank, having moved, going on there, time, and last the place itself.
        merit = self._rank << 42 | goes_on.astype(np.int64) << 40 | seconds << 32 | np.arange(len(places))
        has_moved = np.ones(len(places), np.bool_)
        for _ in range(_PASSES):
            outcomes = np.maximum.reduceat(merit | has_moved.astype(np.int64) << 41, self.starts) & (2**32 - 1)
            before = preceding(outcomes).take(self.burst)
            has_moved = ~has_before | (self.place != self.place.take(before))
        return outcomes.take(self.burst) == np.arange(len(places)), before, has_before


def _opens_a_burst(times: Numbers, is_first: Flags) -> Flags:
    """Requests that follow each other within a second are one burst, up to a length."""
    follows_a_pause = is_first | (times - preceding(times) > SECOND)
    began = times.compress(follows_a_pause).take(run_numbers(follows_a_pause))
    return follows_a_pause | changes((times - began) // _LONGEST_BURST)
