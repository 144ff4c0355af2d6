"""What each visitor did on a day, beside what is usual on the site that day."""

import numpy as np
import polars as pl

from footfall.audience.steps import SECOND, Role, Sign
from footfall.audience.trails import MOMENT, Trails
from footfall.derived.arrays import Flags, Numbers, changes, is_among

_ENOUGH_VISITORS = 5


class Habits:
    """For each trail, how many of its hits were of each sort."""

    def __init__(self, trails: Trails) -> None:
        role, has, count, last = trails.role, trails.has, trails.count, trails.last
        is_view, in_day, from_last, is_soon = trails.is_view, trails.in_day, trails.from_last, trails.is_soon
        is_page, is_internal, is_missing = role <= Role.FAILED, has(Sign.INTERNAL), has(Sign.MISSING)
        has_origin, has_referrer = trails.from_origin != 0, trails.from_url != 0
        is_post = is_page & has(Sign.POST)
        is_asset, is_login = (role == Role.ASSET) & (~is_missing | has_origin), is_post & has(Sign.LOGIN)
        from_itself = trails.from_itself & is_internal & ~is_post

        self.in_day = count(in_day)
        self.steps = count(np.ones_like(in_day))
        self.cookies = count(has(Sign.HAS_COOKIE))
        self.agents = count(has(Sign.SAYS_BROWSER))
        self.apps = count(has(Sign.SAYS_OTHER))
        self.with_referrer = count(has_referrer)

        self.page_assets = count(is_asset)
        self.assets = self.page_assets + count(role == Role.ICON)
        self.assets_of_pages = count(is_asset & (from_last | is_internal))
        # A browser names the page on its assets, and not the site that it came from.
        self.echoes = count(is_asset & has_referrer & trails.has_last & (trails.from_url == trails.from_url.take(last)))

        self.pages = count(is_view & in_day)
        self.internal = count(is_page & is_internal)
        self.links = count(is_view & from_last & ~is_soon & ~trails.from_itself)
        self.introduced = count(is_view & has(Sign.INTRODUCED))
        self.parts = count(is_view & is_soon & in_day)
        # It was fetched at once from another page, and was at once searched for links in its turn.
        self.descents = count(is_view & is_soon & trails.is_named & in_day)
        self.missing = count(is_page & is_missing & in_day)
        self.guesses = count(is_missing & ~has_origin & (role != Role.ICON) & (role != Role.ROBOTS_TXT) & in_day)
        self.for_programs = count(((role == Role.FOR_PROGRAMS) | (role == Role.ROBOTS_TXT)) & in_day)

        self.logins = count(((role == Role.LOGIN) | is_login) & in_day)
        self.form_logins = count(is_login & in_day)
        self.blind_logins = count(is_login & trails.is_first)
        self.bare_logins = count((role == Role.LOGIN) & has_origin)
        self.knocks = count(has(Sign.BACK_DOOR) & ~is_post)
        is_hasty = trails.t - trails.t.take(last) <= SECOND
        self.hasty_posts = count(is_post & from_last & is_hasty & ~trails.has_last.take(last))

        self.forged = count(from_itself & ~from_last & in_day)
        # No browser leaves out the path of the site's own page, or first comes from the very page that redirects it.
        is_circular = from_itself & ~trails.has_last & has(Sign.REDIRECT)
        self.impossible = count((is_internal & has(Sign.FROM_NO_PATH)) | is_circular)

        self.robots_delay = _time_until(trails, (role == Role.ROBOTS_TXT) & in_day)
        # A reader came from a search engine or the like, or went on by a link.
        self.is_reader = (self.introduced > 0) | (self.links > 0)
        self.is_plausible = self.is_reader | _follows_a_real_link(trails, (self.page_assets > 0) & (self.in_day > 0))


class Usual:
    """For each trail, what holds of its site's visitors on its day."""

    def __init__(self, trails: Trails, habits: Habits) -> None:
        is_counted = (habits.pages > 0) & (habits.apps == 0)
        is_loader, is_bare = habits.page_assets > 0, habits.assets == 0

        def count(chosen: Flags) -> Numbers:
            return trails.per_site_day(np.flatnonzero(is_counted & chosen))

        visitors, loaders, readers = count(is_counted), count(is_loader), count(habits.is_reader)
        most_load = np.where(
            readers >= 3, 3 * count(is_loader & habits.is_reader) >= 2 * readers, 2 * loaders >= visitors
        )
        # People with warm caches load no assets either, but then the plausible ones are about as many.
        expected = np.maximum(2 * count(is_bare & habits.is_plausible), _ENOUGH_VISITORS - 1)
        is_swarm = count(is_bare & ~habits.is_plausible) > expected
        sends_referrers = 2 * count(is_loader & (habits.with_referrer > 0)) > loaders
        with_agent = count(habits.agents > 0)

        self.serves_assets = ((loaders >= _ENOUGH_VISITORS) & most_load).take(trails.site_day)
        self.swarm = (is_swarm & sends_referrers).take(trails.site_day)
        self.sends_referrers = sends_referrers.take(trails.site_day)
        self.logs_agents = ((with_agent >= _ENOUGH_VISITORS) & (2 * with_agent >= visitors)).take(trails.site_day)


class Paces:
    """How the wanted trails went from page to page. For the others, counts are 0 and flags false."""

    def __init__(self, trails: Trails, wanted: Flags, least_steady: int) -> None:
        """Only a trail with `least_steady` clicks can count as steady."""
        self._trails, count = trails, len(wanted)
        # What came with a page is no click.
        is_click = trails.is_view & trails.in_day & (~trails.is_soon | trails.is_named)
        self._rows = np.flatnonzero(is_click & trails.for_steps(wanted))
        trail, times = trails.trail.take(self._rows), trails.t.take(self._rows)
        self.clicks = np.bincount(trail, minlength=count)
        later = np.flatnonzero(~changes(trail))
        trail, gaps = trail.take(later), times.take(later) - times.take(later - 1)
        self.length = np.bincount(trail, gaps, count)
        # Quantiles are costly, and most trails have too many long gaps to be fast.
        may_be_fast = 2 * np.bincount(trail.compress(gaps <= MOMENT), minlength=count) >= self.clicks - 1
        short_gap, long_gap = np.full((2, count), np.nan)
        if (is_timed := (may_be_fast | (self.clicks >= least_steady)).take(trail)).any():
            timed = pl.DataFrame({"trail": trail, "gap": gaps}).filter(is_timed).group_by("trail")
            found = timed.agg(pl.quantile("gap", share, "linear").alias(str(share)) for share in (0.1, 0.9))
            short_gap[found["trail"]], long_gap[found["trail"]] = found.drop("trail")
        self.is_fast = long_gap <= MOMENT
        self.is_steady = (long_gap <= 1.2 * short_gap) & (self.clicks >= least_steady)

    def distinct(self, keys: Numbers, wanted: Flags) -> Numbers:
        """How many different keys the clicks of these trails have."""
        rows = self._rows.compress(wanted.take(self._trails.trail.take(self._rows)))
        pairs = np.sort(self._trails.in_trail(keys, rows))
        return np.bincount(pairs.compress(changes(pairs)) >> 32, minlength=len(wanted))


def _time_until(trails: Trails, chosen: Flags) -> Numbers:
    """From each trail's first step to its first chosen one, which may take for ever."""
    delays = np.full(len(trails.firsts), np.inf)
    rows = np.flatnonzero(chosen)
    rows = rows.compress(changes(trails.trail.take(rows)))
    trail = trails.trail.take(rows)
    delays[trail] = trails.t.take(rows) - trails.t.take(trails.firsts.take(trail))
    return delays


def _follows_a_real_link(trails: Trails, is_browser: Flags) -> Flags:
    """Anyone can name any site as a referrer. One that has sent a real browser does link here."""
    origins = np.maximum.reduceat(trails.from_origin * (trails.is_view & ~trails.has(Sign.INTERNAL)), trails.firsts)
    links = trails.site_day << 32 | origins
    unsure = np.flatnonzero((origins != 0) & ~is_browser)
    does_link: Flags = (origins != 0) & is_browser
    does_link[unsure] = is_among(links.take(unsure), links.compress(does_link))
    return does_link
