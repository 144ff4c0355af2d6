"""Visitors who do not say that they are programs, and behave like one. docs/counting.md gives the reasons."""

# NumPy's stubs give `==` the type Any.
# mypy: no-warn-return-any

import numpy as np

from footfall.audience.habits import Habits, Paces, Usual
from footfall.audience.steps import SECOND
from footfall.audience.trails import MOMENT, Trails
from footfall.derived.arrays import Flags

_FEW, _MANY, _VERY_MANY = 5, 10, 20


def find_posers(trails: Trails) -> dict[str, Flags]:
    """Each reason with the trails to which it applies. Of several, the first is given."""
    tests = _Tests(trails)
    own, usual = tests.own, tests.usual
    is_stranger = tests.lacks_assets & ~own.is_plausible
    reasons = {
        "guesses passwords": tests.guesses_passwords(),
        "missing pages": tests.is_lost(),
        "machine pace": tests.has_machine_pace(),
        "reads robots.txt": tests.reads_robots_txt(),
        "copies the site": (own.descents >= _FEW) & (4 * own.parts >= 3 * own.pages),
        "reads feeds": (own.for_programs > 0) & (is_stranger | (own.pages + own.assets == 0)),
        "form spam": tests.lacks_assets & (own.hasty_posts > 0),
        "forged referrer": tests.forges_referrers(),
        "no agent": tests.is_bare & (own.agents == 0) & usual.logs_agents,
        "no assets": tests.lacks_assets & (own.pages > 0) & tests.is_unlike_browsing(),
    }
    # An app's own client claims to be no browser, but no app comes for a login page and nothing else.
    is_judged = (own.in_day > 0) & ((own.apps == 0) | (own.bare_logins + own.knocks == own.steps))
    return {reason: applies & is_judged for reason, applies in reasons.items()}


class _Tests:
    """Each gives a flag for each trail."""

    def __init__(self, trails: Trails) -> None:
        self.own = own = Habits(trails)
        self.usual = Usual(trails, own)
        self.is_bare = (own.assets == 0) & (own.cookies == 0)
        self.lacks_assets = self.is_bare & self.usual.serves_assets  # it is evidence only where people load them
        self.follows_links = own.internal > 0
        # No test below asks for the pace of any other trail.
        is_timed = (own.assets == 0) & (own.pages > 2) & (self.lacks_assets | (own.pages >= _MANY))
        self.pace = pace = Paces(trails, is_timed & (self.usual.serves_assets | ~self.follows_links), _VERY_MANY)
        self.paths = pace.distinct(trails.url, self.lacks_assets | pace.is_fast | pace.is_steady)
        self.referrers = pace.distinct(trails.from_url, self.lacks_assets)

    def guesses_passwords(self) -> Flags:
        """Someone who logs in with a warm cache has fetched the form, and goes on to other pages."""
        own = self.own
        is_blind = (own.blind_logins > 0) | (own.bare_logins == own.steps)
        is_odd = self.usual.serves_assets | (own.form_logins >= 3) | is_blind
        only_logs_in = self.is_bare & (own.logins > 0) & (own.links == 0)
        # No reader comes for the editors' login, and an editor goes through it.
        only_knocks: Flags = own.knocks == own.steps
        return only_knocks | ((own.logins >= _VERY_MANY) & (own.logins > 4 * own.assets)) | (only_logs_in & is_odd)

    def is_lost(self) -> Flags:
        own = self.own
        only_guesses = (own.guesses >= _FEW) & (own.guesses >= own.pages) & (own.with_referrer == 0)
        mostly_misses = (own.missing > _MANY) & (own.missing >= own.pages + own.assets)
        return mostly_misses | (only_guesses & self.usual.sends_referrers)

    def reads_robots_txt(self) -> Flags:
        """A crawler asks before it goes on. A person who looks at the file does so later, or reads little else."""
        own, delay = self.own, self.own.robots_delay
        return (delay <= SECOND) | ((delay <= _FEW * SECOND) & ((own.assets == 0) | (own.pages >= _FEW)))

    def forges_referrers(self) -> Flags:
        own = self.own
        return (
            (self.lacks_assets & (own.forged > 0))
            | ((own.forged >= 3) & (2 * own.forged >= own.pages))
            | (self.is_bare & (own.impossible > 0))
            | ((own.echoes >= 3) & (own.assets_of_pages == 0) & self.usual.serves_assets)
        )

    def has_machine_pace(self) -> Flags:
        """Faster than anyone reads, or steadier than anyone clicks. Polling one path is what a page's script does."""
        pace = self.pace
        # A browser that restores its tabs is fast too, but is done at once.
        is_long = (pace.clicks >= np.where(self.lacks_assets, _FEW, _MANY)) & (pace.length > MOMENT)
        keeps_on = pace.is_steady | (pace.is_fast & (is_long | (pace.clicks >= _VERY_MANY)))
        return keeps_on & (2 * self.paths >= pace.clicks) & (self.usual.serves_assets | ~self.follows_links)

    def is_unlike_browsing(self) -> Flags:
        own, usual = self.own, self.usual
        return (
            (usual.swarm & ~own.is_plausible & (self.referrers < 3))
            | (usual.sends_referrers & (own.pages >= _MANY) & ~self.follows_links)
            | (usual.sends_referrers & (self.paths >= _MANY) & (self.referrers == 1))
        )
