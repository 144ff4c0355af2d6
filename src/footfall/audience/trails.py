"""A trail is one visitor's steps on one day, in order, with a margin on either side.

Nothing that is said of a day depends on more than its trails, nor on the order of lines within a second. So neither
batches nor the order of arrival can change a verdict.
"""

import datetime as dt
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from footfall.audience.site_groups import SiteGroup
from footfall.audience.steps import SECOND, Role, Sign, Steps
from footfall.derived.arrays import (
    Flags,
    Groups,
    Numbers,
    changes,
    is_among,
    order_by,
    preceding,
    run_lengths,
    run_numbers,
    succeeding,
)
from footfall.derived.periods import Periods, midnights_around

BEFORE, AFTER = 3600 * SECOND, 60 * SECOND
MOMENT = 2 * SECOND  # times that are logged to the second may be this far apart, and belong together


def days_reached(moments: Periods, zone: dt.tzinfo) -> Periods:
    """The days whose trails hold any of these moments."""
    return moments.widened(before=AFTER, after=BEFORE).whole_days(zone)


def with_margins(days: Periods) -> Periods:
    return days.widened(before=BEFORE, after=AFTER)


class Trails:
    """The steps of some days, laid out trail after trail. Each array has a row for each step, unless it says not."""

    def __init__(self, summaries: Sequence[Steps], group: SiteGroup, days: Periods) -> None:
        self._summaries = summaries
        self._lay_out(group, days)
        self.signs, hits = self.column("signs"), self.column("hits")
        self._hits = hits.astype(np.min_scalar_type(hits.max(initial=0)))
        self.from_origin, self.from_path = self.column("from_origin"), self.column("from_path")
        self.path, self.is_view = self.column("path"), self.role == Role.VIEW
        # `last` is the trail's latest earlier view, where it has one. `from_last` says that it is the step's referrer.
        self.last, self.has_last = self.latest_earlier(self.is_view)
        self.from_last = self.has_last & (self.url.take(self.last) == self.from_url) & (self.from_url != 0)
        self._forget_bare_origins()
        self.from_itself = (self.url == self.from_url) & (self.url != 0)
        self.is_named = self._is_named()
        # These pages were asked for within a second of their referrer, and within a moment.
        self.is_at_once, self.is_soon = self._follow_their_referrers(SECOND, MOMENT)

    def column(self, name: str, rows: Numbers | None = None) -> Numbers:
        """A column of the steps, or some rows of it."""
        return self._joined(name).take(self._sources if rows is None else self._sources.take(rows))

    def has(self, sign: int) -> Flags:
        found: Flags = self.signs & sign != 0
        return found

    def in_trail(self, keys: Numbers, rows: Numbers) -> Numbers:
        """For these rows, one number for the key within its trail."""
        joined: Numbers = self.trail.take(rows) << 32 | keys.take(rows)
        return joined

    def for_steps(self, values: Numbers) -> Numbers:
        """From a value for each trail to one for each step."""
        return values.take(self.trail)

    def holding(self, rows: Numbers) -> Flags:
        """For each trail, whether it holds any of these steps."""
        holds = np.zeros(len(self.firsts), np.bool_)
        holds[self.trail.take(rows)] = True
        return holds

    def count(self, chosen: Flags) -> NDArray[np.int32]:
        """For each trail, how many hits these steps stand for."""
        if np.count_nonzero(chosen) > len(self.firsts):
            return np.add.reduceat(self._hits * chosen, self.firsts, dtype=np.int32)
        rows = np.flatnonzero(chosen)
        return np.bincount(self.trail.take(rows), self._hits.take(rows), len(self.firsts)).astype(np.int32)

    def latest_earlier(self, chosen: Flags) -> tuple[Numbers, Flags]:
        """The last chosen step before each step, and whether that is of the same trail."""
        starts = np.append(0, np.flatnonzero(chosen) + 1)
        latest = np.repeat(starts - 1, run_lengths(starts, len(chosen)))
        return latest, latest >= self.for_steps(self.firsts)

    def _joined(self, name: str) -> Numbers:
        return np.concatenate([steps[name] for steps in self._summaries])

    def _lay_out(self, group: SiteGroup, days: Periods) -> None:
        times, visitors = self._joined("second") * SECOND, self._joined("visitor_id")
        salts = self._joined("site_salt") if group.salts or any(each.has_sites for each in self._summaries) else None
        rows, day_start, day_end = _in_days(times, days, group.zone)
        if salts is not None and group.salts:
            members = np.flatnonzero(np.isin(salts.take(rows), group.salts) != group.is_the_rest)
            rows, day_start, day_end = (each.take(members) for each in (rows, day_start, day_end))
        times, visitors = times.take(rows), visitors.take(rows)
        role, url, from_url = (self._joined(name).take(rows) for name in ("role", "url", "from_url"))
        within_second = role.astype(np.uint32) << 14 | (url ^ from_url) & (2**14 - 1)
        order, self.is_first = order_by(visitors ^ day_start, (times - day_start) // SECOND << 18 | within_second)
        self._sources = rows.take(order)
        self.t, self.role, self.url, self.from_url = (each.take(order) for each in (times, role, url, from_url))
        self.in_day = ((times >= day_start) & (times < day_end)).take(order)  # false in the margins
        self.trail, self.firsts = run_numbers(self.is_first), np.flatnonzero(self.is_first)
        # These have a row for each trail. `site_day` numbers each day of each site, within which trails are compared.
        firsts = order.take(self.firsts)
        self.visitor_id, self.day_start = visitors.take(firsts), day_start.take(firsts)
        self.site_salt = np.zeros(len(firsts), np.int64) if salts is None else salts.take(rows.take(firsts))
        site_days = Groups(self.day_start ^ self.site_salt)
        self.site_days = len(site_days.sizes)
        self.site_day = site_days.spread(np.arange(self.site_days))

    def per_site_day(self, trails: Numbers) -> Numbers:
        """How many of these trails, which may repeat, each site has on each day."""
        return np.bincount(self.site_day.take(trails), minlength=self.site_days)

    def _forget_bare_origins(self) -> None:
        """Under `Referrer-Policy: origin` every page passes for `/`, and such a referrer says nothing of the page.

        It shows after a visitor arrives at another page: what follows names `/`, where it would name that page.
        """
        from_home = self.has(Sign.FROM_HOME)
        is_second = self.has_last & ~self.has_last.take(self.last)
        is_own = self.has(Sign.INTERNAL) | (self.role == Role.ASSET)
        hidden = np.flatnonzero(is_second & from_home & ~self.from_last & is_own)
        hidden = hidden.compress(self.from_origin.take(hidden) != self.from_origin.take(self.last.take(hidden)))
        if not len(hidden):
            return
        shown = self.trail.compress(is_second & self.from_last & ~from_home)
        withholds = self.per_site_day(self.trail.take(hidden)) > 4 * self.per_site_day(shown)
        tells = ~(from_home & self.for_steps(withholds.take(self.site_day)))
        self.from_url, self.from_path = self.from_url * tells, self.from_path * tells
        self.from_last &= tells

    def _is_named(self) -> Flags:
        """The visitor gives this page as a referrer. Most steps name the view before them, so few need a look-up."""
        is_naming = (self.from_url != 0) & ~self.from_itself
        is_named = np.zeros(len(self.t), np.bool_)
        is_named[self.last.compress(is_naming & self.from_last)] = True
        named = self.in_trail(self.url, np.flatnonzero(is_named))
        also_named = self.in_trail(self.from_url, np.flatnonzero(is_naming & ~self.from_last))
        unsure = np.flatnonzero(~is_named & (self.role <= Role.FRAME))
        is_named[unsure] = is_among(self.in_trail(self.url, unsure), np.append(named, also_named))
        return is_named

    def _follow_their_referrers(self, *within: int) -> list[Flags]:
        shown = np.flatnonzero((self.role <= Role.FRAME) & ~self.has(Sign.REDIRECT))
        times = self.t.take(shown)
        gaps = times - preceding(times)
        is_close = (gaps <= MOMENT) & ~changes(self.trail.take(shown))
        near = np.flatnonzero(is_close | succeeding(is_close))
        # On this clock, whatever is not close is just too far apart. So its seconds fit beside a URL's key.
        clock = np.cumsum(np.where(is_close.take(near), gaps.take(near), MOMENT + SECOND) // SECOND)
        rows = shown.take(near)
        loads, referrers = clock << 32 | self.url.take(rows), clock << 32 | self.from_url.take(rows)
        is_referred = (self.from_url.take(rows) != 0) & ~self.from_itself.take(rows)
        found = [np.zeros(len(self.t), np.bool_) for _ in within]
        for seconds in range(max(within) // SECOND + 1):
            following = rows.compress(is_referred & is_among(referrers - (seconds << 32), loads))
            for flags, limit in zip(found, within, strict=True):
                flags[following] |= seconds * SECOND <= limit
        return found


def _in_days(times: Numbers, days: Periods, zone: dt.tzinfo) -> tuple[Numbers, Numbers, Numbers]:
    """Each row once for each of these days whose trails hold it, with that day's start and end."""
    low, high = (int(times.min()) - AFTER, int(times.max()) + BEFORE) if len(times) else (0, 0)
    bounds: list[tuple[int, int]] = []
    for start, end in days.spans:
        midnights = midnights_around(max(start, low), min(end, high + 48 * BEFORE), zone)
        bounds += itertools.pairwise(midnights)
    if not bounds:
        return (np.zeros(0, np.int64),) * 3
    starts, ends = np.array(bounds, np.int64).T
    # Margins overlap, so a step may belong to the last day that it reaches, and to the one before that.
    reached = np.searchsorted(starts - BEFORE, times, side="right")
    limits = np.append([-(2**63)] * 2, ends + AFTER)
    latest, earlier = np.flatnonzero(times < limits[1:].take(reached)), np.flatnonzero(times < limits.take(reached))
    day = np.append(reached.take(earlier) - 2, reached.take(latest) - 1)
    return np.append(earlier, latest), starts.take(day), ends.take(day)
